//! Tests of what must go right around failures, on every device. `tests/faults` stages the rest.

mod child;
mod forks;
mod tracking;

use offramp::{Buffer, Device, Kernel, Queue};

use crate::kernels::Kernels;
use crate::{Case, Context, Outcome};

pub(crate) const GROUPS: &[&[Case]] = &[forks::CASES, tracking::CASES];

/// The native kernel that turns a state into `state * 31 + value`.
fn load_mix_in(context: &Context, device: Device) -> Outcome<Kernel> {
    let image = context.kernels.read(&Kernels::formats_for(device)[0])?;
    // SAFETY: the suite's own kernels are sound to load.
    Ok(unsafe { device.load_native(&image) }?.kernel("mix_in")?)
}

fn mix_in(queue: &Queue, kernel: &Kernel, state: &mut Buffer<u32>) -> offramp::Result<()> {
    assert!(!state.is_empty());
    // SAFETY: the one work-item touches the first element.
    unsafe { queue.launch(kernel, 1, (state, 1u32)) }
}
