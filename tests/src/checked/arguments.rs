//! Bounds that come with a launch, pointers that come from elsewhere, and how faults surface.

use offramp::{Check, ErrorKind, Format, Local, Range, Shape};
use offramp_runtime::{MemoryKind, free_raw};

use super::{Suspect, finish};
use crate::context::{assert_error, assert_same};
use crate::{Context, Outcome};

crate::cases!(checked_arguments:
    every_kind_has_its_bounds, ranges_name_their_work_items, reports_are_exact, raw_pointers,
    pointers_from_memory, escaped_variables, pixels, faults_surface_once, no_fault_is_lost, replays_are_checked,
);

pub(super) fn load<'a>(context: &'a Context<'a>) -> Outcome<Suspect<'a>> {
    Suspect::load(context, "arguments", Check::Bounds)
}

fn every_kind_has_its_bounds(context: &Context) -> Outcome {
    let (suspect, queue) = (load(context)?, &context.queue);
    let (mut data, table) = (queue.buffer::<i32>(64)?, queue.buffer::<i32>(63)?);
    let range = Range::groups(1, 64);

    let outcome = suspect.try_run("stage", range, (&mut data, Local::of::<i32>(63)))?;
    suspect.assert_fault(
        "stage",
        outcome,
        &["offset 252 of argument 1 (`tile`), which has 252"],
    )?;
    suspect.try_run("stage", range, (&mut data, Local::of::<i32>(64)))??;

    let outcome = suspect.try_run("look_up", range, (&mut data, &table))?;
    suspect.assert_fault("look_up", outcome, &["offset 252 of argument 1 (`table`)"])?;

    let outcome = suspect.try_run("choose", 1, (&mut data, [3i32, 0, 0, 0]))?;
    suspect.assert_fault("choose", outcome, &["offset 16 of the private variable `choice`"])?;
    suspect.try_run("choose", 1, (&mut data, [2i32, 0, 0, 0]))??;

    let outcome = suspect.try_run("fill", 64, (&data, 1i32))?;
    suspect.assert_fault("fill", outcome, &["write to read-only memory", "may only be read"])?;
    let outcome = suspect.try_run("fill", 1, (data.slice_mut(5..5)?, 1i32))?;
    suspect.assert_fault("fill", outcome, &["which has 0 bytes"])?;
    assert_same(&queue.download(&data)?, &[0; 64]);

    let mut bytes = queue.buffer::<u8>(64)?;
    let outcome = suspect.try_run("fill", 1, (bytes.slice_mut(2..)?, 1i32))?;
    suspect.assert_fault("fill", outcome, &["misaligned write", "at offset 0"])
}

fn ranges_name_their_work_items(context: &Context) -> Outcome {
    let suspect = load(context)?;
    let mut data = context.queue.buffer::<i32>(13 * 20 + 10)?;
    // The work-item is the last of a group that is partial along both axes.
    let range = Range::new([9, 11]).group([4, 8]).offset([2, 3]);
    let outcome = suspect.try_run("fill_plane", range, (&mut data, 20i32))?;
    suspect.assert_fault(
        "fill_plane",
        outcome,
        &["work-item (10, 13) (local id (0, 2) in group (2, 1))"],
    )
}

/// The offset, size and alignment of what work-item `item` of `forms` writes.
fn write_of(form: i32, item: i32, scale: i32, shift: i32) -> (i64, i64, i64) {
    let index = item * scale + shift;
    let wide = i64::from(index);
    match form {
        0 => (wide, 1, 1),
        1 => ((wide - 3) * 4, 4, 4),
        2 => (i64::from(index as u32) * 2, 2, 2),
        3 => ((wide + 2) * 8, 8, 8),
        4 => (wide * 3, 3, 1),
        5 => (i64::from(item * 6 + shift * 2), 2, 2),
        6 => (wide, 2, 2),
        _ => (i64::from(index as i8) * 4, 4, 4),
    }
}

/// A launch fails exactly if some work-item strays, and never writes outside its slice.
fn reports_are_exact(context: &Context) -> Outcome {
    const ROOM: usize = 1024;
    let (suspect, queue) = (load(context)?, &context.queue);
    let safe = suspect.program.kernel("forms")?.checked()?;
    let (mut random, mut faults) = (fastrand::Rng::with_seed(7), 0);
    for round in 0..400 {
        let (form, scale, shift, limit) =
            (round % 8, random.i32(-1..3), random.i32(-2..40), random.i32(1..40));
        let writes: Vec<_> = (0..limit).map(|item| write_of(form, item, scale, shift)).collect();
        let farthest = writes.iter().map(|(offset, size, _)| offset + size).max().unwrap_or(0);
        let start = 64 + [0, 0, 0, 1, 2, 4][random.usize(..6)];
        let len = (farthest + random.i64(-2..6)).clamp(0, 900) as usize;
        let is_good = writes.iter().all(|&(offset, size, align)| {
            offset >= 0 && offset + size <= len as i64 && (start as i64 + offset) % align == 0
        });
        let mut buffer = queue.buffer::<u8>(ROOM)?;
        let args = (buffer.slice_mut(start..start + len)?, form, scale, shift, limit);
        let outcome = match round % 16 < 8 {
            true => suspect.try_run("forms", Range::groups(2, 32), args)?,
            false => finish(context, queue.run(&safe, Range::groups(2, 32), args))?,
        };
        let case =
            format!("form {form}, {scale} * id + {shift} below {limit}, {len} bytes at {start}");
        assert_eq!(outcome.is_ok(), is_good, "{case}: {outcome:?}");
        faults += usize::from(!is_good);
        for (at, byte) in queue.download(&buffer)?.into_iter().enumerate() {
            let at = at as i64 - start as i64;
            let is_meant =
                writes.iter().any(|&(offset, size, _)| (offset..offset + size).contains(&at));
            let may_be_written = is_meant && (0..len as i64).contains(&at);
            assert!(
                if is_good { (byte == 1) == is_meant } else { byte == 0 || may_be_written },
                "{case}"
            );
        }
    }
    assert!((100..300).contains(&faults), "{faults} launches were bad");
    Ok(())
}

fn allocate_raw(context: &Context, size: usize) -> Outcome<u64> {
    Ok(offramp::runtime().device(&context.device.id())?.allocate_raw(MemoryKind::Device, size)?)
}

fn raw_pointers(context: &Context) -> Outcome {
    let suspect = load(context)?;
    let address = allocate_raw(context, 400)?;
    suspect.try_run("put", 1, (address + 40, -10i64))??;
    suspect.try_run("put", 1, (address + 400, -1i64))??;
    let outcome = suspect.try_run("put", 1, (address + 40, 90i64))?;
    suspect.assert_fault(
        "put",
        outcome,
        &["offset 360", "40 bytes into an allocation of 400 bytes"],
    )?;
    let outcome = suspect.try_run("put", 1, (0u64, 3i64))?;
    suspect.assert_fault(
        "put",
        outcome,
        &["null pointer write", "argument 0 (`data`), which is null"],
    )?;

    free_raw(address)?;
    // Without the quarantine, this would take the freed block.
    let other = allocate_raw(context, 400)?;
    let outcome = suspect.try_run("put", 1, (address, 0i64))?;
    suspect.assert_fault("put", outcome, &["write after free", "400 bytes and has been freed"])?;
    Ok(free_raw(other)?)
}

fn pointers_from_memory(context: &Context) -> Outcome {
    let suspect = load(context)?;
    let follow = |address: u64, index: i64| {
        suspect.try_run("follow", 1, (&context.queue.upload(&[address])?, index))
    };
    let address = allocate_raw(context, 400)?;
    follow(address, 99)??;
    follow(address - 4000, 1000)??;
    suspect.assert_fault(
        "follow",
        follow(address, 100)?,
        &["out-of-bounds write", "offset 400 of the allocation at"],
    )?;
    suspect.assert_fault("follow", follow(address + 1, 0)?, &["misaligned write"])?;
    suspect.assert_fault("follow", follow(0, 2)?, &["null pointer write", "at offset 8"])?;
    suspect.assert_fault(
        "follow",
        follow(0xdead_beef_0000, 0)?,
        &["0xdeadbeef0000", "in no buffer"],
    )?;
    free_raw(address)?;
    suspect.assert_fault("follow", follow(address, 0)?, &["write after free"])
}

fn escaped_variables(context: &Context) -> Outcome {
    let (suspect, name) = (load(context)?, "through_private_table");
    let mut data = context.queue.upload(&[0, 0, 0, 6])?;
    suspect.try_run(name, 1, (&mut data, 3i32))??;
    assert_eq!(context.queue.download(&data)?, [4, 5, 6, 6]);
    let outcome = suspect.try_run(name, 1, (&mut data, 1i32 << 20))?;
    suspect.assert_fault(name, outcome, &["read"])
}

fn pixels(context: &Context) -> Outcome {
    let (suspect, queue) = (load(context)?, &context.queue);
    let mut canvas = context.device.image(Shape::d2(8, 5), Format::R32F)?;
    let outcome = suspect.try_run("write_pixel", 8, (&mut canvas, 1i32, 4i32))?;
    let words = [
        "out-of-range image write",
        "work-item 7",
        "pixel (8, 4) of argument 0 (`canvas`), whose size is 8 x 5",
    ];
    suspect.assert_fault("write_pixel", outcome, &words)?;
    suspect.try_run("write_pixel", 8, (&mut canvas, 0i32, 4i32))??;
    assert_same(&queue.download_image::<f32>(&canvas)?[31..34], &[0.0, 1.0, 1.0]);

    let volume = queue.upload_image(Shape::d3(4, 2, 3), Format::R32F, &[2.0f32; 24])?;
    let mut out = queue.buffer::<f32>(4)?;
    let outcome = suspect.try_run("read_pixel", 1, (&mut out, &volume, -1i32))?;
    let words = [
        "out-of-range image read",
        "pixel (0, 1, -1) of argument 1 (`volume`), whose size is 4 x 2 x 3",
    ];
    suspect.assert_fault("read_pixel", outcome, &words)?;
    suspect.try_run("read_pixel", 4, (&mut out, &volume, 2i32))??;
    suspect.try_run("sample_pixel", 4, (&mut out, &volume, -1i32))??;
    assert_eq!(queue.download(&out)?, [2.0; 4]);
    Ok(())
}

fn faults_surface_once(context: &Context) -> Outcome {
    let (fill, queue) = (load(context)?.program.kernel("fill")?.checked()?, &context.queue);
    let mut data = queue.buffer::<i32>(8)?;
    finish(context, queue.run(&fill, 8, (&mut data, 1i32)))??;

    queue.run(&fill, 9, (&mut data, 2i32))?;
    let event = queue.event()?;
    queue.run(&fill, 8, (&mut data, 3i32))?;
    assert_error(event.wait(), ErrorKind::KernelFault, &["offset 32"]);
    assert_eq!(queue.download(&data)?, [3; 8]);

    queue.run(&fill, 1 << 20, (&mut data, 4i32))?;
    assert_error(queue.download(&data), ErrorKind::KernelFault, &["out-of-bounds write"]);
    Ok(queue.sync()?)
}

/// However many launches follow it, and whatever has become of its queue.
fn no_fault_is_lost(context: &Context) -> Outcome {
    let (fill, queue) = (load(context)?.program.kernel("fill")?.checked()?, &context.queue);
    let mut data = queue.buffer::<i32>(8)?;
    finish(context, queue.run(&fill, 8, (&mut data, 1i32)))??;
    for bad in [0, 63, 64, 65, 199] {
        for launch in 0..200 {
            queue.run(&fill, 8 + usize::from(launch == bad), (&mut data, 2i32))?;
        }
        assert_error(queue.sync(), ErrorKind::KernelFault, &["offset 32"]);
        queue.sync()?;
    }

    let dropped = context.device.queue()?;
    dropped.run(&fill, 9, (&mut data, 3i32))?;
    let event = dropped.event()?;
    drop(dropped);
    assert_error(event.wait(), ErrorKind::KernelFault, &["offset 32"]);

    let mut viewed = context.device.pinned_buffer::<i32>(8)?;
    queue.run(&fill, 9, (&mut viewed, 4i32))?;
    assert_error(viewed.view().map(drop), ErrorKind::KernelFault, &["offset 32"]);
    Ok(queue.sync()?)
}

fn replays_are_checked(context: &Context) -> Outcome {
    let (suspect, queue) = (load(context)?, &context.queue);
    let (mut data, mut addresses) = (queue.buffer::<i32>(4)?, queue.buffer::<u64>(1)?);
    suspect.try_run("fill", 4, (&mut data, 0i32))??;
    let follow = suspect.program.kernel("follow")?;
    // SAFETY: the kernel is checked, and `data` outlives each replay.
    let recording =
        context.device.record(|tape| unsafe { tape.launch(&follow, 1, (&addresses, 3i64)) })?;
    for (shift, is_good) in [(0, true), (4, false), (0, true), (4, false)] {
        queue.write(&mut addresses, &[data.address() + shift])?;
        queue.replay(&recording)?;
        match is_good {
            true => queue.sync()?,
            false => suspect.assert_fault("follow", queue.sync(), &["offset 16"])?,
        }
    }
    Ok(())
}
