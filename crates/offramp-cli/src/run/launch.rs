//! The launch itself, with the copies around it.

use std::time::Duration;

use anyhow::Result;
use offramp_runtime::{
    Access, Arg, Blocking, EventKind, Kernel, Location, Memory, MemoryKind, Queue, Range, Use,
};

use super::argument::Argument;
use super::bind::Bound;

/// Runs `kernel`, leaves its results in the arrays of `bound`, and gives its time on the device.
pub(super) fn launch(kernel: &Kernel, range: &Range, bound: &mut Bound<'_>) -> Result<Duration> {
    let queue = kernel.device().queue()?;
    let mut memories = Vec::new();
    for (parameter, buffer) in bound.buffers() {
        let access = if parameter.may_be_written() { Access::Write } else { Access::Read };
        memories.push((parameter.index, upload(&queue, &buffer.array.bytes)?, access));
    }
    let mut next = memories.iter();
    let args = bound.arguments.iter().filter_map(|argument| match argument {
        Argument::Value(bytes) => Some(Arg::Value(bytes)),
        Argument::Local(bytes) => Some(Arg::Local(*bytes)),
        Argument::Buffer(_) => next.next().map(|(_, memory, access)| Arg::Memory {
            memory,
            offset: 0,
            len: memory.size(),
            access: *access,
        }),
    });
    let args: Vec<Arg<'_>> = args.collect();

    kernel.prepare(range)?;
    let start = queue.event(EventKind::Timed)?;
    // SAFETY: the kernel's accesses are checked, unless the user has taken that upon themselves.
    unsafe { queue.launch(kernel, range, &args) }?;
    let end = queue.event(EventKind::Timed)?;
    queue.sync(None)?;

    for (index, memory, _) in memories.iter().filter(|(.., access)| *access == Access::Write) {
        if let Argument::Buffer(buffer) = &mut bound.arguments[*index] {
            download(&queue, memory, &mut buffer.array.bytes)?;
        }
    }
    Ok(end.since(&start)?)
}

fn upload(queue: &Queue, bytes: &[u8]) -> Result<Memory> {
    let memory = queue.allocate(MemoryKind::Device, bytes.len())?;
    let (dst, src) = (memory.at(0, bytes.len())?, Location::host(bytes.as_ptr()));
    let uses = [Use { memory: &memory, access: Access::Overwrite }];
    // SAFETY: `at` has checked one side, and the other is borrowed until the copy is done.
    unsafe { queue.copy(dst, src, bytes.len(), &uses, Blocking::Yes) }?;
    Ok(memory)
}

fn download(queue: &Queue, memory: &Memory, bytes: &mut [u8]) -> Result<()> {
    let (dst, src) = (Location::host(bytes.as_mut_ptr()), memory.at(0, bytes.len())?);
    let uses = [Use { memory, access: Access::Read }];
    // SAFETY: `at` has checked one side, and the other is borrowed until the copy is done.
    Ok(unsafe { queue.copy(dst, src, bytes.len(), &uses, Blocking::Yes) }?)
}
