//! Packing a list of arguments into the block that a kernel takes.

use offramp_core::{Error, Result};
use smallvec::SmallVec;

use super::{Kernel, Param, ParamKind, Range};
use crate::memory::INLINE_USES;
use crate::{Access, Memory, Queue, Use};

/// An argument block of up to this size is built without allocating.
const INLINE_BYTES: usize = 4096;

pub(super) type ArgBlock = SmallVec<[u8; INLINE_BYTES]>;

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
        /// What the kernel does to it.
        access: Access,
    },
    /// Bytes of local memory for each group: a `local` pointer parameter's, or a native kernel's
    /// dynamic shared memory, which is not a parameter.
    Local(usize),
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
        let takes_param = |arg: &&Arg<'_>| !(kernel.is_native() && matches!(arg, Arg::Local(_)));
        let (given, wanted) = (args.iter().filter(takes_param).count(), kernel.params().len());
        if given != wanted {
            return Err(mismatch(kernel, format!("{given} were given, but it takes {wanted}")));
        }
        let mut block = ArgBlock::new();
        block.resize(kernel.args_size(), 0);
        let mut uses: SmallVec<[Use<'_>; INLINE_USES]> = SmallVec::new();
        for (index, (arg, param)) in
            args.iter().filter(takes_param).zip(kernel.params()).enumerate()
        {
            let slot = &mut block[param.offset..][..param.size];
            match (*arg, param.kind) {
                (Arg::Local(_), ParamKind::Local) => {}
                (Arg::Value(bytes), kind)
                    if kind != ParamKind::Local && bytes.len() == slot.len() =>
                {
                    slot.copy_from_slice(bytes);
                }
                (Arg::Memory { memory, offset, access }, kind)
                    if kind != ParamKind::Value && slot.len() == size_of::<u64>() =>
                {
                    let place = memory.at(offset, 0)?;
                    place.expect_local_to(self.device())?;
                    slot.copy_from_slice(&place.address().to_ne_bytes());
                    uses.push(Use { memory, access });
                }
                _ => return Err(wrong_argument(kernel, index, arg, param)),
            }
        }
        let local = |arg: &Arg<'_>| if let Arg::Local(bytes) = arg { Some(*bytes) } else { None };
        let local: SmallVec<[usize; INLINE_USES]> = args.iter().filter_map(local).collect();
        // SAFETY: the contracts are the same, and `uses` lists the memory in `args`.
        unsafe { self.launch_packed(kernel, range, &block, &local, &uses) }
    }
}

#[cold]
pub(super) fn mismatch(kernel: &Kernel, reason: String) -> Error {
    Error::InvalidArguments { kernel: kernel.name().to_owned(), reason }
}

#[cold]
fn wrong_argument(kernel: &Kernel, index: usize, arg: &Arg<'_>, param: &Param) -> Error {
    let given = match arg {
        Arg::Value(bytes) => format!("a value of {} bytes", bytes.len()),
        Arg::Memory { .. } => "a buffer".to_owned(),
        Arg::Local(_) => "local memory".to_owned(),
    };
    let wanted = match param.kind {
        ParamKind::Opaque => format!("{} bytes", param.size),
        ParamKind::Value => format!("a value of {} bytes", param.size),
        ParamKind::Global | ParamKind::Constant => "a buffer".to_owned(),
        ParamKind::Local => "local memory".to_owned(),
    };
    let name = param.name.as_ref().map_or_else(String::new, |name| format!(" (`{name}`)"));
    mismatch(kernel, format!("argument {index}{name} is {given}, but the parameter takes {wanted}"))
}
