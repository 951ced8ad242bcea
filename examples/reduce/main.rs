//! A reduction in local memory: the sum, the least and the greatest of a million numbers.
//!
//! `Summary` is the struct of `reduce.cl`.

use offramp::{Device, Local, Range};

offramp::include_kernels!("reduce");

const COUNT: i32 = 1_000_003;
const GROUPS: usize = 128;
const GROUP_SIZE: usize = 256;

fn main() -> offramp::Result<()> {
    let device = Device::best()?;
    let (kernels, queue) = (Kernels::new(device)?, device.queue()?);

    let numbers: Vec<i32> = (1..=COUNT).map(|i| i.wrapping_mul(i).rotate_left(13)).collect();
    let values = queue.upload(&numbers)?;
    let mut parts = queue.buffer::<Summary>(GROUPS)?;
    let mut total = queue.buffer::<Summary>(1)?;

    let (range, scratch) = (Range::groups(GROUPS, GROUP_SIZE), Local::of::<Summary>(GROUP_SIZE));
    kernels.summarize(&queue, range, &values, values.len() as u64, scratch, &mut parts)?;
    let (range, scratch) = (Range::groups(1, GROUPS), Local::of::<Summary>(GROUPS));
    kernels.finish(&queue, range, &parts, scratch, &mut total)?;
    let total = queue.download(&total)?[0];

    assert_eq!(total.sum, numbers.iter().copied().map(i64::from).sum::<i64>());
    assert_eq!(Some(&total.min), numbers.iter().min());
    assert_eq!(Some(&total.max), numbers.iter().max());
    println!("{total:?} on {device}");
    Ok(())
}
