//! Packing a list of arguments into the block that a kernel takes.

use offramp_compiler::ir::image::Sampler;
use offramp_core::{Address, Error, Result};
use smallvec::SmallVec;

use super::{Bounds, Check, Kernel, Packed, Param, ParamKind, Range};
use crate::memory::INLINE_USES;
use crate::{Access, Image, ImageArg, Memory, Queue, Use};

const POINTER_BYTES: usize = size_of::<Address>();
/// An argument block of up to this size is built without allocating.
const INLINE_BYTES: usize = 384;

/// The bytes that a kernel's arguments are written to. They start as zeros.
pub(super) struct ArgBlock {
    inline: [u8; INLINE_BYTES],
    spilled: Vec<u8>,
}

impl ArgBlock {
    #[inline]
    pub(super) fn new() -> Self {
        Self { inline: [0; INLINE_BYTES], spilled: Vec::new() }
    }

    /// The first `len` bytes.
    #[inline]
    pub(super) fn first(&mut self, len: usize) -> &mut [u8] {
        if len <= INLINE_BYTES && self.spilled.is_empty() {
            &mut self.inline[..len]
        } else {
            self.spill(len)
        }
    }

    #[cold]
    fn spill(&mut self, len: usize) -> &mut [u8] {
        if self.spilled.is_empty() {
            self.spilled.extend(self.inline);
        }
        self.spilled.resize(self.spilled.len().max(len), 0);
        &mut self.spilled[..len]
    }
}

/// One argument of a launch.
#[derive(Clone, Copy, Debug)]
pub enum Arg<'a> {
    /// The parameter's bytes.
    Value(&'a [u8]),
    /// A pointer into tracked memory.
    Memory {
        /// The allocation.
        memory: &'a Memory,
        /// Where in it the pointer points.
        offset: usize,
        /// How many bytes from there the kernel may touch.
        len: usize,
        /// What the kernel does to it.
        access: Access,
    },
    /// Bytes of local memory for each group: a `local` pointer parameter's, or a native kernel's
    /// dynamic shared memory, which is not a parameter.
    Local(usize),
    /// An image in tracked memory.
    Image {
        /// Its layout.
        image: &'a Image,
        /// The allocation that holds all its pixels.
        memory: &'a Memory,
        /// What the kernel does to it.
        access: Access,
    },
    /// A sampler.
    Sampler(Sampler),
}

impl Queue {
    /// Checks `args` against the kernel's parameters and launches it.
    ///
    /// # Safety
    /// As [`Queue::launch_packed`]; the runtime keeps and orders the memory in `args`.
    ///
    /// # Errors
    /// As [`Queue::launch_packed`], and for a wrong count, size or kind of argument.
    #[inline]
    pub unsafe fn launch(&self, kernel: &Kernel, range: &Range, args: &[Arg<'_>]) -> Result<()> {
        let mut block = ArgBlock::new();
        let block = block.first(kernel.args_size());
        let mut uses: SmallVec<[Use<'_>; INLINE_USES]> = SmallVec::new();
        let mut local: SmallVec<[usize; INLINE_USES]> = SmallVec::new();
        let mut images: SmallVec<[ImageArg<'_>; 4]> = SmallVec::new();
        let mut bounds = Vec::new();
        let mut params = kernel.params().iter();
        for arg in args {
            if let Arg::Local(bytes) = *arg {
                local.push(bytes);
                if kernel.is_native() {
                    continue;
                }
            }
            let Some(param) = params.next() else { return Err(refusal(kernel, args)) };
            if !arg.suits(param) {
                return Err(refusal(kernel, args));
            }
            let slot = &mut block[param.offset..][..param.size];
            match *arg {
                Arg::Value(bytes) => slot.copy_from_slice(bytes),
                Arg::Memory { memory, offset, len, mut access } => {
                    let address = memory.pointer_for(self.device(), offset)?;
                    slot[..POINTER_BYTES].copy_from_slice(&address.to_ne_bytes());
                    if kernel.check() != Check::Off {
                        let param = kernel.params().len() - params.len() - 1;
                        bounds.push(bounds_of(param, memory, offset, len, access)?);
                        // It may stop before it has written everything.
                        access = access.min(Access::Write);
                    }
                    uses.push(Use { memory, access });
                }
                Arg::Local(_) => {}
                Arg::Image { image, memory, access } => {
                    image.device().expect_user("image", self.device())?;
                    slot.copy_from_slice(&image.descriptor().to_bytes());
                    images.push(ImageArg { image, revision: Some(memory.writes()) });
                    let most = if kernel.check() == Check::Off { access } else { Access::Write };
                    uses.push(Use { memory, access: access.min(most) });
                }
                Arg::Sampler(sampler) => slot.copy_from_slice(&sampler.to_bits().to_le_bytes()),
            }
        }
        if params.next().is_some() {
            return Err(refusal(kernel, args));
        }
        let packed = Packed {
            args: block,
            local: &local,
            uses: &uses,
            images: &images,
            bounds: &bounds,
            on_fault: None,
        };
        // SAFETY: the contracts are the same, and `uses` lists the memory in `args`.
        unsafe { self.launch_with(kernel, range, &packed) }
    }
}

/// What a checked kernel may do with these bytes of `memory`.
fn bounds_of(
    param: usize,
    memory: &Memory,
    offset: usize,
    size: usize,
    access: Access,
) -> Result<Bounds> {
    let start = memory.at(offset, size)?;
    Ok(Bounds { param, size, writable: access != Access::Read && start.expect_writable().is_ok() })
}

impl Arg<'_> {
    #[inline]
    fn suits(&self, param: &Param) -> bool {
        use ParamKind::{Constant, Global, Opaque, Value};
        match self {
            Self::Value(bytes) => {
                matches!(param.kind, Opaque | Value | Global | Constant)
                    && bytes.len() == param.size
            }
            Self::Memory { .. } => {
                matches!(param.kind, Opaque | Global | Constant) && param.size == POINTER_BYTES
            }
            Self::Local(_) => param.kind == ParamKind::Local,
            Self::Image { .. } => param.kind == ParamKind::Image,
            Self::Sampler(_) => param.kind == ParamKind::Sampler,
        }
    }
}

/// Says why `args` do not match the kernel's parameters.
#[cold]
fn refusal(kernel: &Kernel, args: &[Arg<'_>]) -> Error {
    let takes_param = |arg: &&Arg<'_>| !(kernel.is_native() && matches!(arg, Arg::Local(_)));
    let (given, wanted) = (args.iter().filter(takes_param).count(), kernel.params().len());
    let mut pairs = args.iter().filter(takes_param).zip(kernel.params()).enumerate();
    match pairs.find(|(_, (arg, param))| !arg.suits(param)) {
        Some((index, (arg, param))) if given == wanted => wrong_argument(kernel, index, arg, param),
        _ => mismatch(kernel, format!("{given} were given, but it takes {wanted}")),
    }
}

#[cold]
pub(super) fn mismatch(kernel: &Kernel, reason: String) -> Error {
    Error::InvalidArguments { kernel: kernel.name().to_owned(), reason }
}

fn wrong_argument(kernel: &Kernel, index: usize, arg: &Arg<'_>, param: &Param) -> Error {
    let given = match arg {
        Arg::Value(bytes) => format!("a value of {} bytes", bytes.len()),
        Arg::Memory { .. } => "a buffer".to_owned(),
        Arg::Local(_) => "local memory".to_owned(),
        Arg::Image { .. } => "an image".to_owned(),
        Arg::Sampler(_) => "a sampler".to_owned(),
    };
    let wanted = match param.kind {
        ParamKind::Opaque => format!("{} bytes", param.size),
        ParamKind::Value => format!("a value of {} bytes", param.size),
        ParamKind::Global | ParamKind::Constant => "a buffer".to_owned(),
        ParamKind::Local => "local memory".to_owned(),
        ParamKind::Image => "an image".to_owned(),
        ParamKind::Sampler => "a sampler".to_owned(),
    };
    let name = param.name.as_ref().map_or_else(String::new, |name| format!(" (`{name}`)"));
    mismatch(kernel, format!("argument {index}{name} is {given}, but the parameter takes {wanted}"))
}
