//! Calls the functions that offramp-build generates, on the best device.
//!
//! That this compiles, under the workspace's lints, is half of the test.

mod arguments;
mod layouts;
mod names;

use offramp::{Buffer, Device, Pod, Queue, Result};

fn queue() -> Queue {
    Device::best().and_then(Device::queue).unwrap()
}

/// What `launch` leaves in a new buffer of `len` elements.
fn output<T: Pod>(
    queue: &Queue,
    len: usize,
    launch: impl FnOnce(&mut Buffer<T>) -> Result<()>,
) -> Vec<T> {
    let mut buffer = queue.buffer(len).unwrap();
    launch(&mut buffer).unwrap();
    queue.download(&buffer).unwrap()
}
