//! Every kind of argument reaches a portable kernel.

use offramp::{Local, Pod, Range, Zeroable};

use crate::context::assert_same;
use crate::{Context, Outcome, cases};

cases!(arguments: scalars, vectors, a_struct_by_value, local_and_constant_memory);

fn scalars(context: &Context) -> Outcome {
    const HALF_ONE_AND_A_HALF: u16 = 0x3e00;
    let mut out = context.queue.buffer::<f64>(8)?;
    let args = (-1i8, 0.1f64, -300i16, HALF_ONE_AND_A_HALF, -1i64 << 40, 200u8, 2.5f32, &mut out);
    context.run(&context.portable_kernel("scalars")?, 1, args)?;
    let expected = [-1.0, 0.1, -300.0, 1.5, -(2f64.powi(40)), 200.0, 2.5, 0.0];
    assert_same(&context.queue.download(&out)?, &expected);
    Ok(())
}

fn vectors(context: &Context) -> Outcome {
    let mut out = context.queue.buffer::<f64>(8)?;
    let longs: [i64; 16] = std::array::from_fn(|lane| 100 + lane as i64);
    let shorts: [i16; 8] = std::array::from_fn(|lane| -(lane as i16));
    let args = (9i8, [1f32, 2.0, 3.0, f32::NAN], [4u8, 5], longs, shorts, &mut out);
    context.run(&context.portable_kernel("vectors")?, 1, args)?;
    assert_same(&context.queue.download(&out)?, &[9.0, 1.0, 3.0, 5.0, 100.0, 115.0, -7.0, 0.0]);
    Ok(())
}

fn a_struct_by_value(context: &Context) -> Outcome {
    #[derive(Clone, Copy, Pod, Zeroable)]
    #[repr(C)]
    struct Settings {
        tag: i16,
        padding: i16,
        table: [i32; 5],
        scale: f64,
    }
    let table = [10, 20, 30, 40, 50];
    let settings = Settings { tag: -3, padding: 77, table, scale: 0.5 };
    let mut out = context.queue.buffer::<f64>(80)?;
    let kernel = context.portable_kernel("structure")?;
    context.run(&kernel, Range::groups(2, 40), (6i8, settings, 7i8, &mut out))?;
    let expected =
        |id: usize| f64::from(table[id % 5] + id as i32 + table[(id + 1) % 5]) * 0.5 + 39.0;
    assert_same(&context.queue.download(&out)?, &Vec::from_iter((0..80).map(expected)));
    Ok(())
}

fn local_and_constant_memory(context: &Context) -> Outcome {
    const SIZE: usize = 51;
    let table = context.queue.upload(&Vec::from_iter((0..2 * SIZE as u32).map(|id| id << 20)))?;
    let mut out = context.queue.buffer::<u32>(2 * SIZE)?;
    let args = (Local::of::<u8>(SIZE), Local::of::<[i64; 4]>(SIZE), &table, &mut out);
    context.run(&context.portable_kernel("memories")?, Range::groups(2, SIZE), args)?;
    let expected = (0..2 * SIZE).map(|id| {
        let other = SIZE - 1 - id % SIZE;
        (1001 * other + ((id / SIZE * SIZE + other) << 20)) as u32
    });
    assert_same(&context.queue.download(&out)?, &Vec::from_iter(expected));
    Ok(())
}
