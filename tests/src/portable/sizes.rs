//! Kernels that use more memory than the host's stacks and caches hold.

use offramp::{Device, Range};

use crate::context::{assert_same, skip};
use crate::{Context, Outcome, cases};

cases!(sizes: private_arrays_larger_than_a_stack, an_output_larger_than_the_cache);

/// The most that a test allocates.
const MAX_BYTES: u64 = 512 << 20;

fn private_arrays_larger_than_a_stack(context: &Context) -> Outcome {
    if context.device != Device::host()? {
        return skip("a GPU refuses 16 MiB of private memory");
    }
    let (words, step) = (4_u32 << 20, 4096_u32);
    let mut out = context.queue.buffer::<u32>(6)?;
    let kernel = context.portable_kernel("huge_private_array")?;
    context.run(&kernel, Range::groups(2, 3), (&mut out, step))?;
    assert_same(
        &context.queue.download(&out)?,
        &Vec::from_iter((0..6).map(|id| id * (words / step))),
    );
    Ok(())
}

/// The host writes such an output round its cache, but for the last, partial vector.
fn an_output_larger_than_the_cache(context: &Context) -> Outcome {
    let bytes = context.device.info().cache_size;
    if bytes > MAX_BYTES {
        return skip("the cache is larger than a test may allocate");
    }
    let groups = bytes as usize / (256 * size_of::<u32>()) + 1;
    let count = groups as u32 * 256 - 3;
    let mut out = context.queue.buffer::<u32>(groups * 256)?;
    let kernel = context.portable_kernel("fill_with_ids")?;
    context.run(&kernel, Range::groups(groups, 256), (&mut out, count))?;
    let found = context.queue.download(&out)?;
    let (written, rest) = found.split_at(count as usize);
    assert!(written.iter().copied().eq(0..count) && rest == [0; 3]);
    Ok(())
}
