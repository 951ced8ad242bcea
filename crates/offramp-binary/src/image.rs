//! What a binary holds, whatever its format.

use std::borrow::Cow;
use std::fmt;

use crate::error::{Parsed, Within as _, flaw};
use crate::{Format, Result, Target};

/// The largest alignment that is inferred from a parameter's offset and size.
const MAX_INFERRED_ALIGN: u32 = 16;

/// A whole file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Binary<'a> {
    /// The file's own format.
    pub format: Format,
    /// The native images: the file itself, or those in a container.
    pub images: Vec<Image<'a>>,
}

/// Native code for one target, with all its bounds checked.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image<'a> {
    /// The format of [`bytes`](Self::bytes); never a container.
    pub format: Format,
    /// What the code was built for.
    pub target: Target,
    /// The unpacked image, at any alignment. PTX is plain ASCII and ends in one NUL.
    pub bytes: Cow<'a, [u8]>,
    /// The kernels, sorted by name, without those of the two hooks.
    pub kernels: Vec<Kernel>,
    /// The global variables that can be looked up, sorted by name.
    pub variables: Vec<Variable>,
    /// How to run a GPU image's global constructors. The host's loader runs its own.
    pub constructor: Option<Hook>,
    /// How to run a GPU image's global destructors.
    pub destructor: Option<Hook>,
}

/// A kernel's signature, and the limits that its image states.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// The linker's name: not demangled, and without AMD's `.kd`.
    pub name: String,
    /// The parameters that the caller passes, in order and without overlap.
    pub params: Vec<Param>,
    /// The local (shared) memory that every group takes.
    pub static_local_bytes: Option<u64>,
    /// The most work-items in a group.
    pub max_group_size: Option<u32>,
    /// The only group size allowed.
    pub required_group_size: Option<[u32; 3]>,
    /// The (vector) registers of each work-item.
    pub registers: Option<u32>,
    /// The stack or scratch memory of each work-item.
    pub private_bytes: Option<u64>,
}

/// The place of one parameter in the argument block. `offset + size` fits in a `u32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Param {
    /// Bytes from the start of the block.
    pub offset: u32,
    /// The size in bytes.
    pub size: u32,
    /// The alignment. Cubins and AMD code objects record none: there it is the largest that the
    /// offset and size allow, up to 16.
    pub align: u32,
}

/// A global variable.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// The linker's name.
    pub name: String,
    /// The size in bytes.
    pub size: u64,
    /// Whether a copy may change it. False only for a host constant, whose pages are read-only.
    pub writable: bool,
}

/// A kernel that runs global constructors or destructors, as one work-item with no arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hook {
    /// The kernel's name.
    pub kernel: String,
    /// The table to build before the launch, where the linker has not.
    pub table: Option<HookTable>,
}

/// An array of function pointers that whoever loads the image must gather in device memory.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HookTable {
    /// The 8-byte variables whose values make up the array, in order.
    pub entries: Vec<String>,
    /// The 8-byte variable that takes the array's address.
    pub start: String,
    /// The 8-byte variable that takes the address just past the array.
    pub end: String,
}

/// What a format's parser finds.
pub(crate) struct Contents {
    pub(crate) target: Target,
    pub(crate) kernels: Vec<Kernel>,
    pub(crate) variables: Vec<Variable>,
}

impl<'a> Image<'a> {
    /// Applies the rules that hold for every format.
    pub(crate) fn new(format: Format, bytes: Cow<'a, [u8]>, contents: Contents) -> Result<Self> {
        let Contents { target, mut kernels, mut variables } = contents;
        kernels.iter().try_for_each(Kernel::check_layout).within(format)?;
        kernels.sort_by(|a, b| a.name.cmp(&b.name));
        variables.sort_by(|a, b| a.name.cmp(&b.name));
        variables.dedup_by(|a, b| a.name == b.name);
        let constructor = Hook::take("init", &mut kernels, &variables).within(format)?;
        let destructor = Hook::take("fini", &mut kernels, &variables).within(format)?;
        Ok(Self { format, target, bytes, kernels, variables, constructor, destructor })
    }

    /// Copies the bytes, if they are borrowed.
    pub fn into_owned(self) -> Image<'static> {
        Image { bytes: Cow::Owned(self.bytes.into_owned()), ..self }
    }
}

impl fmt::Debug for Image<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Image")
            .field("format", &self.format)
            .field("target", &self.target)
            .field("kernels", &self.kernels)
            .field("variables", &self.variables)
            .finish_non_exhaustive()
    }
}

impl Kernel {
    /// The size of the argument block: the end of the last parameter, with no padding after it.
    pub fn args_size(&self) -> u32 {
        self.params.last().map_or(0, |param| param.offset + param.size)
    }

    pub(crate) fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// Adds a parameter where a C structure would have its next member, if the structure
    /// started at the address `base`.
    pub(crate) fn push_param(&mut self, base: u32, size: u32, align: u32) -> Parsed<()> {
        let name = &self.name;
        if !align.is_power_of_two() {
            return Err(flaw!("a parameter of `{name}` has the alignment {align}"));
        }
        let end = self.args_size().checked_add(base);
        let offset = end.and_then(|end| end.checked_next_multiple_of(align)).map(|at| at - base);
        let offset = offset.filter(|offset| offset.checked_add(size).is_some());
        let offset = offset.ok_or_else(|| flaw!("the parameters of `{name}` exceed 4 GiB"))?;
        self.params.push(Param { offset, size, align });
        Ok(())
    }

    fn check_layout(&self) -> Parsed<()> {
        let mut end = 0;
        for (index, &Param { offset, size, .. }) in self.params.iter().enumerate() {
            end = offset.checked_add(size).filter(|_| offset >= end).ok_or_else(|| {
                flaw!("parameter {index} of `{}` has {size} bytes at offset {offset}", self.name)
            })?;
        }
        Ok(())
    }
}

impl Variable {
    /// A GPU variable: the driver can write even to those that are constant for kernels.
    pub(crate) fn on_gpu(name: &str, size: u64) -> Self {
        Self { name: name.to_owned(), size, writable: true }
    }
}

impl Param {
    /// A parameter of a format that records no alignment.
    pub(crate) fn at(offset: u32, size: u32) -> Self {
        Self { offset, size, align: 1 << (offset | size | MAX_INFERRED_ALIGN).trailing_zeros() }
    }
}

impl Hook {
    /// Removes the kernel that LLVM generates for `phase` (`init` or `fini`) from `kernels`.
    fn take(
        phase: &str,
        kernels: &mut Vec<Kernel>,
        variables: &[Variable],
    ) -> Parsed<Option<Self>> {
        let nvidia = format!("nvptx$device${phase}");
        let amd = format!("amdgcn.device.{phase}");
        let Some(index) = kernels.iter().position(|k| k.name == nvidia || k.name == amd) else {
            return Ok(None);
        };
        let Kernel { name, params, .. } = kernels.remove(index);
        if !params.is_empty() {
            return Err(flaw!("`{name}` has parameters"));
        }
        let table = (name == nvidia).then(|| HookTable::gather(phase, variables)).transpose()?;
        Ok(Some(Self { kernel: name, table }))
    }
}

impl HookTable {
    /// NVIDIA's tools have no `.init_array`, so LLVM emits a variable for each function, with the
    /// priority at the end of its name. Both tables ascend: the destructor kernel walks backwards.
    fn gather(phase: &str, variables: &[Variable]) -> Parsed<Self> {
        let pointer = |name: String| {
            let found = variables.binary_search_by(|variable| variable.name.cmp(&name));
            match found.map(|index| variables[index].size) {
                Ok(8) => Ok(name),
                _ => Err(flaw!("`{name}` is missing or is not a pointer")),
            }
        };
        let prefix = format!("__{phase}_array_object_");
        let mut entries = Vec::new();
        for Variable { name, .. } in variables.iter().filter(|v| v.name.starts_with(&prefix)) {
            let priority = name.rsplit('_').next().and_then(|digits| digits.parse::<u32>().ok());
            let priority = priority.ok_or_else(|| flaw!("`{name}` does not end in a priority"))?;
            entries.push((priority, pointer(name.clone())?));
        }
        entries.sort();
        Ok(Self {
            entries: entries.into_iter().map(|(_, name)| name).collect(),
            start: pointer(format!("__{phase}_array_start"))?,
            end: pointer(format!("__{phase}_array_end"))?,
        })
    }
}
