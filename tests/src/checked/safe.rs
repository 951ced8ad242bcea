//! What the safe launch refuses, and kernels that try to get past it.

use offramp::{ErrorKind, Format, Range, Shape};

use super::arguments::load;
use super::finish;
use crate::context::{assert_error, assert_same, skip};
use crate::{Context, Outcome};

crate::cases!(checked_safe:
    what_cannot_be_held_is_refused, a_racing_index_stays_checked, undefined_indices_stay_checked,
    a_wrong_cast_reaches_nothing_else, a_viewed_variable_is_not_written,
    each_keeps_its_own_trip, a_write_that_reports_a_fault_is_kept,
);

fn what_cannot_be_held_is_refused(context: &Context) -> Outcome {
    let (suspect, queue) = (load(context)?, &context.queue);
    let safe = |name| suspect.program.kernel(name)?.checked();
    for name in ["follow", "through_private_table"] {
        let place = suspect.place(name, "here")?.replace(',', " ");
        assert_error(safe(name), ErrorKind::Unsupported, &[name, &place, "from memory"]);
    }
    let data = queue.buffer::<i32>(1)?;
    let forged = queue.run(&safe("fill")?, 1, (data.address(), 1i32));
    assert_error(forged, ErrorKind::InvalidArguments, &["argument 0 (`data`)", "only a buffer"]);

    let mut flat = context.device.image(Shape::d1(8), Format::R32F)?;
    let shape = queue.run(&safe("write_pixel")?, 1, (&mut flat, 0i32, 0i32));
    assert_error(shape, ErrorKind::InvalidArguments, &["image1d_t", "image2d_t"]);
    let canvas = context.device.image(Shape::d2(8, 8), Format::R32F)?;
    let shared = queue.run(&safe("write_pixel")?, 1, (&canvas, 0i32, 0i32));
    assert_error(shared, ErrorKind::InvalidArguments, &["`canvas`", "for reading only"]);
    Ok(())
}

fn a_racing_index_stays_checked(context: &Context) -> Outcome {
    let (kernel, queue) =
        (load(context)?.program.kernel("racing_index")?.checked()?, &context.queue);
    let (mut index, mut data) = (queue.upload(&[3i32; 64])?, queue.buffer::<i32>(4)?);
    finish(context, queue.run(&kernel, Range::groups(256, 64), (&mut index, &mut data)))??;
    assert_same(&queue.download(&data)?[..3], &[0; 3]);
    Ok(())
}

fn undefined_indices_stay_checked(context: &Context) -> Outcome {
    let kernel = load(context)?.program.kernel("undefined_indices")?.checked()?;
    let (queue, mut buffer) = (&context.queue, context.queue.buffer::<i32>(2052)?);
    for which in 0..7i32 {
        let args = (buffer.slice_mut(1024..1028)?, which, i32::MAX - 20);
        match finish(context, queue.run(&kernel, Range::groups(2, 64), args))? {
            // The sum wraps, whatever the program has promised.
            Ok(()) => assert_ne!(which, 3),
            Err(error) => assert_eq!(error.kind(), ErrorKind::KernelFault, "{error}"),
        }
        let after = queue.download(&buffer)?;
        assert_same(&[&after[..1024], &after[1028..]].concat(), &[0; 2048]);
    }
    Ok(())
}

fn a_wrong_cast_reaches_nothing_else(context: &Context) -> Outcome {
    let (kernel, queue) =
        (load(context)?.program.kernel("wrong_space")?.checked()?, &context.queue);
    for which in [0i32, 1] {
        let mut data = queue.buffer::<i32>(64)?;
        finish(context, queue.run(&kernel, Range::groups(1, 64), (&mut data, which)))??;
        assert_same(&queue.download(&data)?, &[2; 64]);
    }
    Ok(())
}

fn each_keeps_its_own_trip(context: &Context) -> Outcome {
    let kernel = load(context)?.program.kernel("barrier_on_own_trip")?.checked()?;
    let (queue, mut data) = (&context.queue, context.queue.buffer::<i32>(33)?);
    finish(context, queue.run(&kernel, Range::groups(1, 32), (&mut data, 1i32 << 16)))??;
    assert_same(&queue.download(&data)?, &Vec::from_iter((0..33).map(|at| 2 - at % 2 * 2)));
    Ok(())
}

fn a_viewed_variable_is_not_written(context: &Context) -> Outcome {
    let (program, queue) = (load(context)?.program, &context.queue);
    let (count, counter) =
        (program.kernel("count")?.checked()?, program.variable::<i32>("counter")?);
    if counter.view().is_err() {
        return skip("the host cannot view this device's variables");
    }
    queue.run(&count, 1000, ())?;
    let view = counter.view()?;
    assert_eq!(view[0], 1000);
    assert_error(queue.run(&count, 1, ()), ErrorKind::Busy, &["view"]);
    Ok(())
}

fn a_write_that_reports_a_fault_is_kept(context: &Context) -> Outcome {
    let (fill, queue) = (load(context)?.program.kernel("fill")?.checked()?, &context.queue);
    let (mut short, mut new) = (queue.buffer::<i32>(1)?, queue.buffer::<i32>(3)?);
    finish(context, queue.run(&fill, 1, (&mut short, 1i32)))??;
    queue.run(&fill, 2, (&mut short, 1i32))?;
    assert_error(queue.write(&mut new, &[1, 2, 3]), ErrorKind::KernelFault, &["`fill`"]);
    assert_same(&queue.download(&new)?, &[1, 2, 3]);
    Ok(())
}
