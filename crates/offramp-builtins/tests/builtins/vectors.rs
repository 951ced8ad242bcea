//! Vector loads, shuffles, geometric functions and asynchronous copies, from OpenCL C.

use offramp_ir::{Arch, Target, Type};

use crate::machine::{Machine, pack};
use crate::{expanded, from_source, host};

/// What `body` leaves in the first `count` of 64 floats, which start as 0, 1, 2 and so on.
fn run_on(target: &Target, items: u64, body: &str, count: u16) -> Vec<f64> {
    let module = from_source(&format!("kernel void test(global float *p) {{ {body} }}"));
    let module = expanded(module, target);
    let mut machine = Machine::new(&module, target.sub_group_size);
    let numbers: Vec<_> = (0..64).map(|n| Type::F32.float_to_bits(n.into())).collect();
    let buffer = machine.allocate(&pack(&numbers, Type::F32));
    machine.launch(items, &[buffer]);
    let lanes = machine.read(buffer, Type::F32.with_lanes(count));
    lanes.into_iter().map(|bits| Type::F32.float_from_bits(bits)).collect()
}

#[track_caller]
fn assert_leaves(body: &str, expected: &[f64]) {
    assert_eq!(run_on(&host(), 1, body, expected.len() as u16), expected);
}

#[test]
fn three_lanes_are_packed_unless_aligned() {
    assert_leaves("vstore3(vload3(2, p + 1), 0, p + 1);", &[0.0, 7.0, 8.0, 9.0, 4.0]);
    let halves = "global half *h = (global half *)(p + 32); vstore_half8(vload8(1, p), 0, h);";
    assert_leaves(&format!("{halves} vstore3(vload_half3(1, h), 0, p);"), &[11.0, 12.0, 13.0]);
    assert_leaves(&format!("{halves} vstore3(vloada_half3(1, h), 0, p);"), &[12.0, 13.0, 14.0]);
}

#[test]
fn half_stores_round_as_asked() {
    let body = "global half *h = (global half *)(p + 32);
        vstore_half_rtp(2049.0f, 0, h); vstore_half_rtn(-2049.0f, 1, h);
        vstore_half_rtz(1e9f, 2, h); vstore_half_rte(2049.0000001, 3, h);
        vstore4(vload_half4(0, h), 0, p);";
    assert_leaves(body, &[2050.0, -2050.0, 65504.0, 2050.0]);
}

#[test]
fn shuffles_ignore_the_high_bits_of_the_mask() {
    let body = "uint4 mask = (uint4)(7, 8, 2, 13);
        vstore4(shuffle2(vload4(2, p), vload4(5, p), mask), 0, p);
        vstore2(shuffle(vload4(3, p), (uint2)(7, 4)), 2, p);";
    assert_leaves(body, &[23.0, 8.0, 10.0, 21.0, 15.0, 12.0]);
}

#[test]
fn wide_shuffles_pick_from_both_sources() {
    let body = "uint4 mask = (uint4)(31, 32, 17, -30);
        vstore4(shuffle2(vload16(3, p), vload16(1, p), mask), 0, p);";
    assert_leaves(body, &[31.0, 48.0, 17.0, 50.0]);
}

#[test]
fn select_reads_the_top_bit_only_of_vectors() {
    let body = "vstore2(select(vload2(2, p), vload2(4, p), (int2)(1, -1)), 0, p);
        p[2] = select(p[4], p[8], 1);";
    assert_leaves(body, &[4.0, 9.0, 8.0]);
}

#[test]
fn lengths_neither_overflow_nor_underflow() {
    let body = "float2 v = vload2(0, p + 3);
        p[0] = length(v * 0x1p120f) * 0x1p-120f;
        p[1] = distance(v * 0x1p-148f, 0.0f) * 0x1p100f * 0x1p48f;
        vstore2(normalize((float2)(0x1p-149f, 0)), 1, p);
        vstore2(normalize((float2)(7, -INFINITY)), 2, p);
        vstore2(normalize((float2)0), 3, p);
        vstore4(cross(vload4(2, p), (float4)(1, 0, 2, 5)), 2, p);";
    assert_leaves(body, &[5.0, 5.0, 1.0, 0.0, 0.0, -1.0, 0.0, 0.0, 18.0, -6.0, -9.0, 0.0]);
}

#[test]
fn asynchronous_copies_stride_on_the_global_side() {
    let body = "local float tile[5];
        event_t event = async_work_group_strided_copy(tile, p + 10, 5, 3, 0);
        wait_group_events(1, &event);
        event = async_work_group_strided_copy(p, tile, 3, 2, 0);
        event = async_work_group_copy(p + 5, tile + 3, 2, event);
        wait_group_events(1, &event);";
    for target in [host(), Target::baseline(Arch::Nvptx, "")] {
        assert_eq!(run_on(&target, 2, body, 8), [10.0, 1.0, 13.0, 3.0, 16.0, 19.0, 22.0, 7.0]);
    }
}
