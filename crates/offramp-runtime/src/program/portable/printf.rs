//! Output from kernels: they append records to a buffer, and the host prints it after each launch.

use std::io::Write as _;

use offramp_compiler::printf;
use offramp_core::{MemoryKind, Result};

use super::Portable;
use crate::timeline::{Op, Task};
use crate::{Access, Blocking, Memory, Queue, Use};

/// How much one launch can print. What does not fit is lost, and the `printf` call says so.
pub const PRINTF_BUFFER_BYTES: usize = 4 << 20;

impl Portable {
    /// The program's buffer, which is empty between launches.
    pub(super) fn printf_buffer(&self) -> Result<&Memory> {
        if let Some(buffer) = self.printf.get() {
            return Ok(buffer);
        }
        let buffer = self.device.allocate(MemoryKind::Pinned, PRINTF_BUFFER_BYTES)?;
        let access = buffer.host_access(Access::Write)?;
        // SAFETY: the host has the new buffer to itself.
        unsafe { empty(&buffer) };
        drop(access);
        Ok(self.printf.get_or_init(|| buffer))
    }
}

/// # Safety
/// `buffer` is a printf buffer that nothing else is using.
unsafe fn empty(buffer: &Memory) {
    let header = printf::header(buffer.size());
    // SAFETY: pinned memory is the host's to address, and the buffer is larger than its header.
    unsafe {
        (buffer.address() as *mut u8).copy_from_nonoverlapping(header.as_ptr(), header.len())
    };
}

/// Enqueues the printing and emptying of `buffer`.
pub(super) fn flush(queue: &Queue, buffer: &Memory) -> Result<()> {
    let owned = buffer.clone();
    let task = Task::slow(move |turn| {
        turn.drain()?;
        // SAFETY: the task is ordered as a write of the buffer, and the work before it is done.
        let output = unsafe {
            let bytes = std::slice::from_raw_parts(owned.address() as *const u8, owned.size());
            let output = printf::decode(&bytes[..printf::used_bytes(bytes).min(bytes.len())]);
            empty(&owned);
            output
        };
        if output.truncated {
            tracing::warn!("a kernel printed more than {PRINTF_BUFFER_BYTES} bytes");
        }
        // As in C, a program goes on when its standard output is closed.
        let mut stdout = std::io::stdout().lock();
        let _ = stdout.write_all(&output.text).and_then(|()| stdout.flush());
        Ok(())
    });
    // SAFETY: the task touches only the buffer, which is listed.
    unsafe {
        queue.push(Op::Task(task), &[Use { memory: buffer, access: Access::Write }], Blocking::No)
    }
}
