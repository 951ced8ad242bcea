//! Launches along several axes, with offsets, and with groups that do not divide them.

use offramp::Range;

use crate::context::assert_same;
use crate::{Context, Outcome, cases};

cases!(ranges: queries, queries_with_an_offset, uneven_groups, a_tiled_product);

/// The position of each work-item, in the order of its linear id.
fn positions([width, height, depth]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..width * height * depth)
        .map(move |id| [id % width, id / width % height, id / width / height])
}

fn check_queries(
    context: &Context,
    items: [usize; 3],
    group: [usize; 3],
    offset: [usize; 3],
) -> Outcome {
    const NO_DIMENSION: [usize; 8] = [0, 0, 0, 1, 1, 1, 0, 3];
    let answers = |position: [usize; 3], axis: usize| {
        let Some(&at) = position.get(axis) else { return NO_DIMENSION };
        let (items, group, offset) = (items[axis], group[axis], offset[axis]);
        let own_size = group.min(items - at / group * group);
        [at + offset, at % group, at / group, items, own_size, items.div_ceil(group), offset, 3]
    };
    let expected =
        positions(items).flat_map(|position| [0, 1, 2, 3].map(|axis| answers(position, axis)));
    let expected = Vec::from_iter(expected);

    let mut out = context.queue.buffer::<[usize; 8]>(expected.len())?;
    let range = Range::new(items).group(group).offset(offset);
    context.run(&context.portable_kernel("queries")?, range, (&mut out,))?;
    assert_same(&context.queue.download(&out)?, &expected);
    Ok(())
}

fn queries(context: &Context) -> Outcome {
    check_queries(context, [40, 6, 4], [20, 3, 2], [0; 3])
}

fn queries_with_an_offset(context: &Context) -> Outcome {
    check_queries(context, [21, 5, 3], [8, 2, 2], [1 << 33, 7, 100])
}

fn uneven_groups(context: &Context) -> Outcome {
    let (items, group) = ([37, 7, 1], [16, 4, 1]);
    let group_of = |position: [usize; 3]| [0, 1].map(|axis| position[axis] / group[axis]);
    let expected = Vec::from_iter(positions(items).map(|own| {
        let peers =
            positions(items).zip(0..).filter(|&(other, _)| group_of(other) == group_of(own));
        peers.map(|(_, id)| id + 1).sum::<u32>()
    }));
    let mut out = context.queue.buffer::<u32>(expected.len())?;
    context.run(
        &context.portable_kernel("group_sums")?,
        Range::new(items).group(group),
        (&mut out,),
    )?;
    assert_same(&context.queue.download(&out)?, &expected);
    Ok(())
}

/// The kernel requires its group size, so the launch need not give one.
fn a_tiled_product(context: &Context) -> Outcome {
    const N: usize = 40;
    let matrix = |modulus| Vec::from_iter((0..N * N).map(|index| (index * 7 % modulus) as f32));
    let (a, b) = (matrix(13), matrix(11));
    let element = |index: usize| (0..N).map(|k| a[index / N * N + k] * b[k * N + index % N]).sum();
    let expected: Vec<f32> = (0..N * N).map(element).collect();

    let queue = &context.queue;
    let (a, b, mut product) = (queue.upload(&a)?, queue.upload(&b)?, queue.buffer::<f32>(N * N)?);
    context.run(&context.portable_kernel("multiply")?, [N, N], (N as i32, &a, &b, &mut product))?;
    assert_same(&queue.download(&product)?, &expected);
    Ok(())
}
