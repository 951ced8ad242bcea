//! The tool's own kernels.

use anyhow::{Result, ensure};
use offramp::{Device, Local, Module, Range};

pub(crate) const SOURCE: &str = include_str!("../kernels/probe.cl");
const SPIRV: &[u8] = include_bytes!("../kernels/probe.spv");

pub(crate) fn module() -> Result<Module> {
    Ok(Module::from_spirv(SPIRV)?)
}

/// Runs a kernel with local memory and barriers on `device`, and checks what it computes.
pub(crate) fn try_out(device: Device, module: &Module) -> Result<()> {
    const GROUPS: u32 = 16;
    const GROUP_SIZE: u32 = 64;

    let (kernel, queue) = (device.program(module)?.kernel("sum_squares")?, device.queue()?);
    let mut sums = queue.upload(&[u32::MAX; GROUPS as usize])?;
    let range = Range::groups(GROUPS as usize, GROUP_SIZE as usize);
    // SAFETY: there is a sum for each group, and an element of scratch for each work-item.
    unsafe { queue.launch(&kernel, range, (&mut sums, Local::of::<u32>(GROUP_SIZE as usize))) }?;
    for (group, found) in (0..).zip(queue.download(&sums)?) {
        let wanted: u32 = (group * GROUP_SIZE..(group + 1) * GROUP_SIZE).map(|id| id * id).sum();
        ensure!(found == wanted, "the test kernel's group {group} gave {found}, not {wanted}");
    }
    Ok(())
}
