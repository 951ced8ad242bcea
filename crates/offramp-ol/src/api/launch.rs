//! Launches and occupancy.

use offramp_core::Handle;
use offramp_runtime::{Device, Kernel, ParamKind, Range};

use super::queue;
use crate::abi::{Code, LaunchSize};
use crate::objects::{DeviceObject, Object as _, QueueObject, SymbolObject};
use crate::pointer::{self, In, Out};
use crate::status::{Failure, Result};

/// The kernel that `symbol` stands for, which must be one of `device`.
#[inline]
fn kernel_on(device: Device, symbol: SymbolObject) -> Result<Kernel> {
    match symbol {
        SymbolObject::Kernel(kernel) if kernel.device() == device => Ok(kernel),
        SymbolObject::Kernel(kernel) => {
            let (name, owner) = (kernel.name(), kernel.device());
            let details = format!("`{name}` is loaded on {owner}, but Device is {device}");
            Err(Failure::new(Code::INVALID_DEVICE, details))
        }
        SymbolObject::Variable(_) => {
            Err(Failure::new(Code::SYMBOL_KIND, "the symbol is a variable, not a kernel"))
        }
    }
}

/// # Safety
/// `args` is null or has `args_size` bytes, and the kernel is sound for them and for `sizes`.
#[inline]
pub(crate) unsafe fn launch(
    queue: Handle<QueueObject>,
    device: Handle<DeviceObject>,
    kernel: Handle<SymbolObject>,
    args: *const u8,
    args_size: usize,
    sizes: In<LaunchSize>,
) -> Result {
    let args = match args_size {
        0 => &[],
        _ if args.is_null() => {
            let details = format!("ArgumentsSize is {args_size}, but ArgumentsData is null");
            return Err(Failure::new(Code::INVALID_ARGUMENT, details));
        }
        // SAFETY: the caller vouches for the bytes.
        _ => unsafe { pointer::array(args, args_size, "ArgumentsData") }?,
    };
    let queue = QueueObject::get_optional(queue);
    let device = match &queue {
        // The handle of a live queue's device is live.
        Ok(Some(object)) if object.device == device => object.queue.device(),
        _ => DeviceObject::get(device)?.device,
    };
    let symbol = SymbolObject::get(kernel)?;
    let sizes = sizes.read("LaunchSizeArgs")?;
    let queue = queue?;
    let kernel = kernel_on(device, symbol)?;

    let range = Range::groups(sizes.num_groups, sizes.group_size);
    // A portable kernel gets the memory through a `local` pointer parameter, if it has one.
    let takes_local =
        kernel.is_native() || kernel.params().iter().any(|p| p.kind == ParamKind::Local);
    let local = takes_local.then_some(sizes.dyn_shared_memory);
    queue::submit(queue, device, |queue| {
        // SAFETY: the caller vouches for the kernel, and freed memory is kept while queues are busy.
        Ok(unsafe { queue.launch_packed(&kernel, &range, args, local.as_slice(), &[]) }?)
    })
}

/// The header says that `shared` is for each work-item, but upstream takes it for each group.
pub(crate) fn occupancy(
    device: Handle<DeviceObject>,
    kernel: Handle<SymbolObject>,
    shared: usize,
    out: Out<usize>,
) -> Result {
    let device = DeviceObject::get(device)?.device;
    let symbol = SymbolObject::get(kernel)?;
    let out = out.check("GroupSize")?;
    out.finish(kernel_on(device, symbol)?.occupancy(shared)?.group_size as usize)
}
