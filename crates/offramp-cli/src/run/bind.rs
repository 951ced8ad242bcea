//! Matching the words of the command line with a kernel's parameters.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, bail, ensure};

use super::argument::{self, Argument, Buffer, Word};
use super::parameter::{Element, Parameter, Role};

/// A kernel's arguments.
pub(super) struct Bound<'a> {
    pub(super) parameters: &'a [Parameter],
    /// One for each parameter, and then a native kernel's dynamic shared memory.
    pub(super) arguments: Vec<Argument>,
    /// The index of the first array from a file, or else of the first that has a stated shape.
    first: Option<usize>,
}

/// Splits `NAME=REST`. A file whose own name has that form stays whole.
fn named(word: &str) -> (Option<&str>, &str) {
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    match word.split_once('=') {
        Some((name, rest)) if is_name(name.trim()) && !Path::new(word).exists() => {
            (Some(name.trim()), rest)
        }
        _ => (None, word),
    }
}

fn find<'a>(parameters: &'a [Parameter], name: &str) -> Result<&'a Parameter> {
    let found = parameters.iter().find(|parameter| parameter.is_called(name));
    found.ok_or_else(|| misuse(parameters, format!("there is no argument `{name}`")))
}

/// An error that shows what the kernel takes.
fn misuse(parameters: &[Parameter], problem: String) -> anyhow::Error {
    let declarations: Vec<String> = parameters.iter().map(Parameter::declaration).collect();
    anyhow!("{problem}\nhelp: the kernel takes ({})", declarations.join(", "))
}

/// Gives each parameter its word: by name, and the rest in order. An array that the kernel writes
/// may be left out, and is zeros.
fn assign<'a>(parameters: &[Parameter], words: &[&'a str]) -> Result<Vec<Word<'a>>> {
    let mut slots = vec![None; parameters.len()];
    let mut unnamed = Vec::new();
    for (name, word) in words.iter().map(|word| named(word)) {
        match name.map(|name| find(parameters, name)).transpose()? {
            Some(parameter) => {
                let earlier = slots[parameter.index].replace(word);
                ensure!(earlier.is_none(), "{parameter} is given twice");
            }
            None => unnamed.push(word),
        }
    }
    let mut unnamed = unnamed.into_iter();
    let word =
        |(parameter, slot): (&Parameter, Option<&'a str>)| match slot.or_else(|| unnamed.next()) {
            Some(word) => Ok(Word::new(word)),
            None if parameter.may_be_written && !matches!(parameter.role, Role::Opaque(_)) => {
                Ok(Word::Zeros(None, None))
            }
            None => Err(misuse(parameters, format!("{parameter} is missing"))),
        };
    let assigned = parameters.iter().zip(slots).map(word).collect();
    match unnamed.next() {
        Some(extra) => Err(misuse(parameters, format!("`{extra}` is one argument too many"))),
        None => assigned,
    }
}

impl<'a> Bound<'a> {
    pub(super) fn new(
        parameters: &'a [Parameter],
        words: &[String],
        is_native: bool,
    ) -> Result<Self> {
        let is_shared = |word: &&str| is_native && matches!(Word::new(word), Word::Local(..));
        let (shared, words): (Vec<&str>, Vec<&str>) =
            words.iter().map(String::as_str).partition(is_shared);
        let words = assign(parameters, &words)?;

        // Files come first and shapeless zeros last, since those take the shape of another array.
        let mut order: Vec<&Parameter> = parameters.iter().collect();
        order.sort_by_key(|parameter| match words[parameter.index] {
            Word::File(_) => 0,
            Word::Zeros(_, None) => 2,
            _ => 1,
        });
        let (mut made, mut first) = (BTreeMap::new(), None);
        for parameter in order {
            let like = first.and_then(|index| Argument::buffer(&made[&index]));
            let argument = words[parameter.index].make(parameter, like);
            let argument = argument.with_context(|| parameter.to_string())?;
            first = first.or(argument.buffer().map(|_| parameter.index));
            made.insert(parameter.index, argument);
        }

        let mut arguments: Vec<Argument> = made.into_values().collect();
        for word in shared {
            if let Word::Local(ty, len) = Word::new(word) {
                let bytes = argument::local_bytes(&Element::Unknown, ty, len);
                arguments.push(Argument::Local(bytes.with_context(|| format!("`{word}`"))?));
            }
        }
        Ok(Self { parameters, arguments, first })
    }

    /// The array that gives other arrays and the launch their shape.
    pub(super) fn first(&self) -> Option<&Buffer> {
        self.arguments[self.first?].buffer()
    }

    pub(super) fn buffers(&self) -> impl Iterator<Item = (&Parameter, &Buffer)> {
        let pairs = self.parameters.iter().zip(&self.arguments);
        pairs.filter_map(|(parameter, argument)| Some((parameter, argument.buffer()?)))
    }

    /// The index of the buffer and the file for each of `words`, which are `[NAME=]FILE`.
    pub(super) fn outputs(&self, words: &[String]) -> Result<Vec<(usize, PathBuf)>> {
        let mut outputs: Vec<(usize, PathBuf)> = Vec::new();
        for (name, file) in words.iter().map(|word| named(word)) {
            let parameter = match name {
                Some(name) => find(self.parameters, name)?,
                None => self.only_output(file)?,
            };
            let is_buffer = self.arguments[parameter.index].buffer().is_some();
            ensure!(is_buffer, "{parameter} is not an array, and cannot be saved");
            ensure!(parameter.may_be_written, "the kernel does not write {parameter}");
            let path = Path::new(file);
            let absolute = std::path::absolute(path).context("-o needs the name of a file")?;
            ensure!(
                absolute.parent().is_some_and(Path::is_dir),
                "the directory of {file} does not exist"
            );
            let is_taken = |(_, other): &(usize, PathBuf)| {
                std::path::absolute(other).is_ok_and(|other| other == absolute)
            };
            ensure!(!outputs.iter().any(is_taken), "two outputs go to {file}");
            outputs.push((parameter.index, path.to_owned()));
        }
        Ok(outputs)
    }

    fn only_output(&self, file: &str) -> Result<&Parameter> {
        let buffers = self.buffers().map(|(parameter, _)| parameter);
        match buffers.filter(|parameter| parameter.may_be_written).collect::<Vec<_>>()[..] {
            [only] => Ok(only),
            [] => bail!("the kernel writes no array, so there is nothing to save"),
            ref several => {
                let option = |parameter: &&Parameter| format!("`-o {}={file}`", parameter.name);
                let options: Vec<String> = several.iter().map(option).collect();
                bail!(
                    "the kernel may write several arrays\nhelp: choose with {}",
                    options.join(" or ")
                )
            }
        }
    }
}
