//! The launch itself, with the copies around it.

use std::time::Duration;

use anyhow::Result;
use offramp_runtime::{
    Access, Arg, Blocking, EventKind, Image, Kernel, Location, Memory, MemoryKind, Queue, Range,
    Use,
};

use super::argument::{Argument, Buffer};
use super::bind::Bound;
use super::parameter::Parameter;

/// An array on the device.
struct Resident {
    index: usize,
    memory: Memory,
    image: Option<Image>,
    access: Access,
}

impl Resident {
    fn new(queue: &Queue, parameter: &Parameter, buffer: &Buffer) -> Result<Self> {
        let memory = upload(queue, &buffer.array.bytes)?;
        let start = memory.at(0, memory.size())?;
        let image = buffer.layout.map(|layout| Image::new(queue.device(), start, layout));
        let access = if parameter.may_be_written { Access::Write } else { Access::Read };
        Ok(Self { index: parameter.index, image: image.transpose()?, memory, access })
    }

    fn arg(&self) -> Arg<'_> {
        let (memory, access) = (&self.memory, self.access);
        match &self.image {
            Some(image) => Arg::Image { image, memory, access },
            None => Arg::Memory { memory, offset: 0, len: memory.size(), access },
        }
    }
}

/// Runs `kernel`, leaves its results in the arrays of `bound`, and gives its time on the device.
pub(super) fn launch(kernel: &Kernel, range: &Range, bound: &mut Bound<'_>) -> Result<Duration> {
    let queue = kernel.device().queue()?;
    let residents = bound.buffers().map(|(parameter, one)| Resident::new(&queue, parameter, one));
    let residents = residents.collect::<Result<Vec<_>>>()?;
    let mut next = residents.iter();
    let args = bound.arguments.iter().filter_map(|argument| match argument {
        Argument::Value(bytes) => Some(Arg::Value(bytes)),
        Argument::Local(bytes) => Some(Arg::Local(*bytes)),
        Argument::Sampler(sampler) => Some(Arg::Sampler(*sampler)),
        Argument::Buffer(_) => next.next().map(Resident::arg),
    });
    let args: Vec<Arg<'_>> = args.collect();

    // This compiles the kernel for these very arguments, which keeps that out of its time.
    // SAFETY: the recording is never replayed.
    unsafe { kernel.device().recorder().launch(kernel, range, &args) }?;
    let start = queue.event(EventKind::Timed)?;
    // SAFETY: the kernel's accesses are checked, unless the user has taken that upon themselves.
    unsafe { queue.launch(kernel, range, &args) }?;
    let end = queue.event(EventKind::Timed)?;
    queue.sync(None)?;

    for resident in residents.iter().filter(|resident| resident.access == Access::Write) {
        if let Argument::Buffer(buffer) = &mut bound.arguments[resident.index] {
            download(&queue, &resident.memory, &mut buffer.array.bytes)?;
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
