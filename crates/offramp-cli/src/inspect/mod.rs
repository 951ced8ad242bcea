//! `offramp inspect`: what a file holds, as one JSON shape for every format.

mod outline;
mod portable;

use std::path::Path;

use anyhow::Result;
use offramp_binary::{Format, Hook, Image, Kernel, Param, Variable};
use serde_json::{Value, json};

pub(crate) use self::outline::text;
use crate::input;

pub(crate) fn report(path: &Path) -> Result<Value> {
    let bytes = input::read(path)?;
    let binary = offramp_binary::inspect(&bytes)?;
    let images = match binary.format {
        Format::SpirV => vec![portable::image(&bytes)?],
        _ => binary.images.iter().map(image).collect(),
    };
    Ok(json!({ "format": binary.format.to_string(), "images": images }))
}

fn image(image: &Image<'_>) -> Value {
    let hook = |hook: &Option<Hook>| hook.as_ref().map(|hook| hook.kernel.clone());
    let variable = |v: &Variable| json!({ "name": v.name, "size": v.size, "writable": v.writable });
    json!({
        "format": image.format.to_string(),
        "architecture": image.target.architecture,
        "target": image.target.id(),
        "kernels": Value::from_iter(image.kernels.iter().map(kernel)),
        "variables": Value::from_iter(image.variables.iter().map(variable)),
        "constructor": hook(&image.constructor),
        "destructor": hook(&image.destructor),
    })
}

fn kernel(kernel: &Kernel) -> Value {
    let param = |p: &Param| json!({ "offset": p.offset, "size": p.size, "align": p.align });
    json!({
        "name": kernel.name,
        "params": Value::from_iter(kernel.params.iter().map(param)),
        "static_local_bytes": kernel.static_local_bytes,
        "private_bytes": kernel.private_bytes,
        "registers": kernel.registers,
        "max_group_size": kernel.max_group_size,
        "required_group_size": kernel.required_group_size,
    })
}
