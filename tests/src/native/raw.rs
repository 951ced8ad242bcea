//! The untyped calls that only the C libraries use.

use offramp::ErrorKind;
use offramp_runtime::{Blocking, Device, Location, MemoryKind, Pitched, Region, free_raw};

use super::words;
use crate::context::{assert_error, assert_same};
use crate::{Context, Outcome};

crate::cases!(raw: addresses_are_checked, a_free_waits_for_every_busy_queue, boxes_are_copied, overlaps_are_refused);

fn device(context: &Context) -> Outcome<Device> {
    Ok(offramp::runtime().device(&context.device.id())?)
}

fn place(address: u64) -> Outcome<Location> {
    Ok(Region::find(address)?.ok_or("no region")?.at(address, 1)?)
}

fn addresses_are_checked(context: &Context) -> Outcome {
    let kind = ErrorKind::InvalidAddress;
    let base = device(context)?.allocate_raw(MemoryKind::Device, 100)?;
    let region = Region::find(base + 99)?.ok_or("no region")?;
    assert_eq!((region.base, region.size, region.device), (base, 100, device(context)?));
    assert_error(
        region.at(base + 90, 11),
        ErrorKind::OutOfBounds,
        &["11 bytes at offset 90", "100 bytes"],
    );
    assert_error(region.at(base + 1, usize::MAX), ErrorKind::OutOfBounds, &[]);
    assert_error(Region::find(base + 100), kind, &["past the end"]);
    assert!(Region::find(std::ptr::from_ref(&base) as u64)?.is_none());
    assert_error(free_raw(base + 1), kind, &["inside"]);
    assert_error(free_raw(8), kind, &["not a live allocation"]);
    free_raw(base)?;
    assert_error(free_raw(base), kind, &["already been freed"]);
    assert_error(Region::find(base), kind, &["freed"]);
    Ok(())
}

fn a_free_waits_for_every_busy_queue(context: &Context) -> Outcome {
    let device = device(context)?;
    let allocate = || device.allocate_raw(MemoryKind::Device, 123_456);
    let first = allocate()?;
    let gate = super::Gate::on(&context.queue)?;
    free_raw(first)?;
    let second = allocate()?;
    assert_ne!(second, first);
    drop(gate);
    context.queue.sync()?;
    super::eventually("the reuse", || allocate() == Ok(first));
    Ok(())
}

fn boxes_are_copied(context: &Context) -> Outcome {
    let (queue, extent) = (device(context)?.queue()?, [10, 7, 3]);
    let data = words(1000, 9);
    let data: &[u8] = bytemuck::cast_slice(&data);
    let mut back = vec![0u8; data.len()];
    let pitched = |start, row_pitch, slice_pitch| Pitched { start, row_pitch, slice_pitch };
    let allocate = |device: Device| place(device.allocate_raw(MemoryKind::Device, data.len())?);
    let mut stops = vec![
        pitched(Location::host(data.as_ptr()), 13, 100),
        pitched(allocate(queue.device())?, 16, 160),
    ];
    for (other, pitch) in offramp::runtime().devices().zip(11..) {
        stops.push(pitched(allocate(other)?.add(3), pitch, 300));
    }
    stops.push(pitched(Location::host(back.as_mut_ptr()), 10, 80));
    for pair in stops.windows(2) {
        // SAFETY: every box lies inside its own 4000 bytes, which live until the sync.
        unsafe { queue.copy_rect(pair[1], pair[0], extent, &[], Blocking::No) }?;
    }
    queue.sync(None)?;
    let mut expected = vec![0; data.len()];
    for (slice, row) in (0..3).flat_map(|slice| (0..7).map(move |row| (slice, row))) {
        expected[slice * 80 + row * 10..][..10]
            .copy_from_slice(&data[slice * 100 + row * 13..][..10]);
    }
    assert_same(&back, &expected);
    Ok(())
}

fn overlaps_are_refused(context: &Context) -> Outcome {
    let start = place(device(context)?.allocate_raw(MemoryKind::Device, 100)?)?;
    // SAFETY: both ranges are inside the allocation.
    let result =
        unsafe { device(context)?.queue()?.copy(start.add(9), start, 10, &[], Blocking::Yes) };
    assert_error(result, ErrorKind::InvalidValue, &["overlap"]);
    Ok(())
}
