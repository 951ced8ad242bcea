//! Each kind of argument, and the difference between the two functions.

use offramp::vector::{Float3, Half4, Int2, Uchar16};
use offramp::{
    Addressing, Error, Filter, Format, Local, Queue, Range, Result, Sampler, Shape, SliceMut, f16,
};

use crate::{output, queue};

offramp::include_kernels!("arguments");

mod refused {
    offramp::include_kernels!("refused");
}

fn start() -> (Kernels, Queue) {
    let queue = queue();
    (Kernels::new(queue.device()).unwrap(), queue)
}

#[test]
fn every_number_has_its_own_type_even_past_sixteen_arguments() {
    let (kernels, queue) = start();
    let constants = queue.upload(&[0i16, -16]).unwrap();
    let half = f16::from_f32;
    let found: Vec<f64> = output(&queue, 16, |out| {
        kernels.numbers(
            &queue,
            1,
            -1i8,
            2u8,
            -3i16,
            4u16,
            -5i32,
            6u32,
            -7i64,
            8u64,
            half(9.0),
            10f32,
            11f64,
            Int2([0, 12]),
            Float3::from([0.0, 0.0, 13.0]),
            Uchar16([14; 16]),
            Half4([half(15.0); 4]),
            &constants,
            out,
        )
    });
    let wanted = [-1, 2, -3, 4, -5, 6, -7, 8, 9, 10, 11, 12, 13, 14, 15, -16];
    assert_eq!(found, wanted.map(f64::from));
}

#[test]
fn a_borrow_follows_what_the_code_does_and_not_const() {
    let (kernels, queue) = start();
    let source = queue.upload(&[1.0, 2.0]).unwrap();
    assert_eq!(output(&queue, 2, |out| kernels.scale(&queue, 2, &source, out)), [3.0, 6.0]);
    assert_eq!(output(&queue, 1, |out| kernels.cast_away(&queue, 1, out)), [7]);
}

#[test]
fn slices_are_arguments_and_bound_the_kernel() {
    let (kernels, queue) = start();
    let source = queue.upload(&[1.0, 2.0, 3.0]).unwrap();
    let mut result = queue.buffer(3).unwrap();
    let scale = |count: usize, result: Result<SliceMut<'_, f32>>| {
        kernels.scale(&queue, count, &source, result?).and_then(|()| queue.sync())
    };
    scale(1, result.slice_mut(1..2)).unwrap();
    let error = scale(2, result.slice_mut(1..2)).unwrap_err();
    assert!(matches!(error, Error::KernelFault(_)), "{error}");
    assert!(error.to_string().contains("kernels/arguments.cl:15"), "{error}");
    // As a `main` that returns it shows it.
    assert_eq!(format!("{error:?}"), format!("KernelFault: {error}"));
    assert_eq!(queue.download(&result).unwrap(), [0.0, 3.0, 0.0]);
}

#[test]
fn the_unchecked_twin_gives_the_same_result() {
    let (kernels, queue) = start();
    let source = queue.upload(&[1.0, 2.0]).unwrap();
    // SAFETY: both buffers have an element for each work-item.
    let found =
        output(&queue, 2, |out| unsafe { kernels.scale_unchecked(&queue, 2, &source, out) });
    assert_eq!(found, [3.0, 6.0]);
}

#[test]
fn a_kernel_that_cannot_be_checked_keeps_its_unchecked_function() {
    let queue = queue();
    let kernels = refused::Kernels::new(queue.device()).unwrap();
    let target = queue.upload(&[0]).unwrap();
    let addresses = queue.upload(&[target.address()]).unwrap();
    // SAFETY: the address is that of an `int`, which nothing else uses until the launch is done.
    unsafe { kernels.poke_unchecked(&queue, 1, &addresses) }.unwrap();
    assert_eq!(queue.download(&target).unwrap(), [9]);
}

#[test]
fn pointers_to_void_and_to_arrays() {
    let (kernels, queue) = start();
    assert_eq!(output::<u8>(&queue, 4, |out| kernels.untyped(&queue, 1, out)), [4, 3, 2, 1]);
    let matrix = queue.upload(&[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]).unwrap();
    assert_eq!(output(&queue, 1, |out| kernels.rows(&queue, 1, &matrix, out)), [6.0]);
}

#[test]
fn local_memory() {
    let (kernels, queue) = start();
    let mut values = queue.upload(&[1, 2, 3, 4]).unwrap();
    kernels.reverse(&queue, Range::new(4), Local::of::<i32>(4), &mut values).unwrap();
    assert_eq!(queue.download(&values).unwrap(), [4, 3, 2, 1]);
}

#[test]
fn images_and_samplers() {
    let (kernels, queue) = start();
    let source = queue.upload_image(Shape::d2(2, 1), Format::R32F, &[1f32, 3.0]).unwrap();
    let mut result = queue.device().image(Shape::d2(1, 1), Format::R32F).unwrap();
    let sampler = Sampler::pixels(Addressing::ClampToEdge, Filter::Linear);
    kernels.halve(&queue, 1, &source, sampler, &mut result).unwrap();
    assert_eq!(queue.download_image::<f32>(&result).unwrap(), [2.0]);
}

#[test]
fn kernels_and_programs_can_be_reached() {
    let (kernels, queue) = start();
    assert_eq!(kernels.call.name(), "call");
    // SAFETY: one work-item writes the variable, and it is read only after that on this queue.
    unsafe { kernels.call_unchecked(&queue, 1) }.unwrap();
    let calls = kernels.programs()[0].variable::<i32>("calls").unwrap();
    assert_eq!(queue.download(&calls).unwrap(), [1]);
}
