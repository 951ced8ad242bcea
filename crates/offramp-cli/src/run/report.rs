//! What `offramp run` prints: the launch, and a glimpse of each array that the kernel may have written.

use std::path::PathBuf;
use std::time::Duration;

use offramp_runtime::{Check, Kernel, Range};
use serde_json::{Value, json};

use super::argument::Buffer;
use super::array::{Array, type_name};
use super::bind::Bound;
use super::number;
use super::parameter::Parameter;
use crate::output::{STRONG, inert};
use crate::table::Table;
use crate::units;

/// How many numbers are shown from the start of an array, and from its end.
const FIRST: usize = 6;
const LAST: usize = 2;

pub(super) struct Report<'a> {
    pub(super) kernel: &'a Kernel,
    pub(super) range: Range,
    pub(super) time: Duration,
    pub(super) bound: &'a Bound<'a>,
    pub(super) outputs: &'a [(usize, PathBuf)],
}

impl Report<'_> {
    fn written(&self) -> impl Iterator<Item = (&Parameter, &Buffer)> {
        self.bound.buffers().filter(|(parameter, _)| parameter.may_be_written)
    }

    fn file(&self, parameter: &Parameter) -> Option<String> {
        let output = self.outputs.iter().find(|(index, _)| *index == parameter.index);
        output.map(|(_, path)| path.display().to_string())
    }

    fn global(&self) -> &[u64] {
        &self.range.items[..self.range.dimensions as usize]
    }

    fn is_checked(&self) -> bool {
        self.kernel.check() != Check::Off
    }

    pub(super) fn text(&self) -> String {
        let (name, device) = (inert(self.kernel.name()), self.kernel.device());
        let (items, time) = (crossed(self.global()), units::time(self.time.as_secs_f64()));
        let mode = if self.is_checked() { "checked" } else { "unchecked" };
        let headline =
            format!("{STRONG}{name}{STRONG:#} on {device}: {items} work-items in {time}, {mode}\n");

        let saved = if self.outputs.is_empty() { "" } else { "saved as" };
        let mut table = Table::new(&["array", "type", "shape", "values", saved], &[]);
        for (parameter, Buffer { array, .. }) in self.written() {
            let (name, file) = (parameter.name.clone(), self.file(parameter).unwrap_or_default());
            table.push([
                name,
                type_name(&array.dtype),
                crossed(&array.shape),
                glimpse(array),
                file,
            ]);
        }
        if self.written().next().is_some() { format!("{headline}\n{table}") } else { headline }
    }

    pub(super) fn json(&self) -> Value {
        let array = |(parameter, Buffer { array, .. }): (&Parameter, &Buffer)| {
            // JSON has no infinities, which stay text.
            let value = |text: String| text.parse().unwrap_or(Value::String(text));
            json!({
                "name": parameter.name,
                "type": type_name(&array.dtype),
                "shape": array.shape,
                "first": Value::from_iter(numbers(array, 0..FIRST).map(value)),
                "file": self.file(parameter),
            })
        };
        json!({
            "kernel": self.kernel.name(),
            "device": self.kernel.device().id(),
            "global": self.global(),
            "checked": self.is_checked(),
            "seconds": self.time.as_secs_f64(),
            "arrays": Value::from_iter(self.written().map(array)),
        })
    }
}

fn crossed(sizes: &[u64]) -> String {
    sizes.iter().map(u64::to_string).collect::<Vec<_>>().join("x")
}

/// Those of the array's numbers whose indices are in `range`.
fn numbers(array: &Array, range: std::ops::Range<usize>) -> impl Iterator<Item = String> {
    array.scalar().into_iter().flat_map(move |scalar| {
        let all = array.bytes.chunks_exact(scalar.size.into());
        all.skip(range.start).take(range.len()).map(move |bytes| number::format(scalar, bytes))
    })
}

fn glimpse(array: &Array) -> String {
    let len = array.scalar().map_or(0, |scalar| array.bytes.len() / usize::from(scalar.size));
    let gap = (len > FIRST + LAST).then(|| "…".to_owned());
    let last = numbers(array, len.saturating_sub(LAST).max(FIRST)..len);
    numbers(array, 0..FIRST).chain(gap).chain(last).collect::<Vec<_>>().join(" ")
}
