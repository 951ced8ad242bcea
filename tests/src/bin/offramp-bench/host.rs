//! The host device.

use std::time::Duration;

use anyhow::{Result, ensure};
use offramp::{Device, Range};
use offramp_tests::kernels::Kernels;

use crate::measure::{alone, core_use, each_of, heading, median, medians, micros, seconds, versus};
use crate::{allocate_and_free, load};

/// Longer than either thread pool spins, so that neither disturbs the other's turn.
const SETTLE: Duration = Duration::from_millis(100);

pub(crate) fn run(kernels: &Kernels) -> Result<()> {
    let device = Device::host()?;
    heading(&format!("{device}, {} threads", device.info().compute_units), "OpenMP");
    let (queue, nothing) = (device.queue()?, load(device, kernels, "suite.so")?.kernel("nothing")?);
    // SAFETY: the kernel does nothing.
    let launch_and_wait =
        || Ok(unsafe { queue.launch(&nothing, 1, ()) }.and_then(|()| queue.sync())?);
    alone("empty launch and wait", "us", micros(median(51, || each_of(2000, launch_and_wait))?));
    let cycle = || allocate_and_free(device, 4096);
    alone("allocate and free 4 KiB", "us", micros(median(51, || each_of(2000, cycle))?));
    large_kernel(device, kernels)?;
    std::thread::sleep(SETTLE);
    let idle = || {
        std::thread::sleep(5 * SETTLE);
        Ok(())
    };
    alone("idle", "% of a core", core_use(idle)?);
    Ok(())
}

fn large_kernel(device: Device, kernels: &Kernels) -> Result<()> {
    const GROUP: usize = 256;
    let groups = 4096 * device.info().compute_units as usize;
    let (queue, kernel) =
        (device.queue()?, load(device, kernels, "logistic.so")?.kernel("logistic")?);
    // SAFETY: the library is the benchmark's own. It is leaked, as OpenMP's threads outlive it.
    let library = Box::leak(Box::new(unsafe {
        libloading::Library::new(kernels.directory().join("logistic-openmp.so"))
    }?));
    // SAFETY: this is the function's type in `openmp.c`.
    let openmp =
        unsafe { library.get::<unsafe extern "C" fn(*const f32, *mut f32, u32, u32)>("logistic") }?;

    let input: Vec<f32> = (0..groups * GROUP).map(|i| (i % 997 + 1) as f32 / 1000.0).collect();
    let input = queue.upload(&input)?;
    let (mut ours, mut theirs) =
        (device.buffer::<f32>(input.len())?, device.buffer::<f32>(input.len())?);
    let turn = |work: &mut dyn FnMut() -> Result<()>| {
        std::thread::sleep(SETTLE);
        median(5, || seconds(&mut *work))
    };
    let mut on_offramp = || {
        // SAFETY: both buffers have an element for each work-item.
        unsafe { queue.launch(&kernel, Range::groups(groups, GROUP), (&input, &mut ours)) }?;
        Ok(queue.sync()?)
    };
    let mut on_openmp = || {
        // SAFETY: as above.
        unsafe {
            openmp(
                input.view()?.as_ptr(),
                theirs.view_mut()?.as_mut_ptr(),
                groups as u32,
                GROUP as u32,
            )
        };
        Ok(())
    };
    let times = medians(9, || turn(&mut on_offramp), || turn(&mut on_openmp))?;
    ensure!(*ours.view()? == *theirs.view()? && ours.view()?[0] > 0.0, "the two results differ");
    versus("large kernel", "ms", times, |seconds| seconds * 1e3);
    Ok(())
}
