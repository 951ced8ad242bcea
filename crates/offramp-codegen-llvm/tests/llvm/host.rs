//! Memory, lanes and control flow on the host.

use offramp_ir::{Arch, CodeGenerator, ConstantData, CpuOp, LoweredKernel};

use crate::support::{LIBRARIES, host_configurations, parse, run};

/// A kernel with `v3` as its input and `v4` as its output.
fn kernel(body: &str) -> LoweredKernel {
    parse(&format!(
        "global @table constant 8 align 4
        func @test(v0: constant*, v1: constant*) {{
        b0:
            v2: constant* = ptradd v0, i64 8
            v3: global* = load(8) v0
            v4: global* = load(8) v2
            {body}
            return
        }}"
    ))
}

/// Runs `kernel` on the numbers from 0 to 127, with an output full of 999.
fn expect(kernel: &LoweredKernel, expected: &[u32]) {
    let input: Vec<u32> = (0..128).collect();
    for (llvm, processor) in host_configurations() {
        let mut output = vec![999; expected.len()];
        // SAFETY: each test's kernel reads within the input, and writes within what it expects.
        unsafe { run(llvm, processor, kernel, &input, &mut output) };
        assert_eq!(output, expected, "{} {processor}", llvm.path().display());
    }
}

#[test]
fn masked_accesses_leave_the_other_lanes() {
    let body = "v5: i32x64 = load(4) v3
        v6: i1x64 = icmp(ult) v5, i32x64 37
        v7: i1x64 = icmp(ugt) v5, i32x64 4
        v8: i32x64 = masked_load(4) v3, v6
        masked_store(4) v4, v8, v7";
    let lane = |i| match i {
        0..=4 => 999,
        5..37 => i,
        _ => 0,
    };
    expect(&kernel(body), &(0..64).map(lane).collect::<Vec<_>>());
}

#[test]
fn a_masked_load_stays_before_a_store() {
    let body = "v5: i32x4 = load(4) v3
        v6: i1x4 = icmp(ult) v5, i32x4 2
        v7: i32x4 = masked_load(4) v4, v6
        store(4) v4, v5
        v8: i32x4 = select v6, v7, v5
        v9: global* = ptradd v4, i64 16
        store(4) v9, v8";
    expect(&kernel(body), &[0, 1, 2, 3, 999, 999, 2, 3]);
}

#[test]
fn gathers_take_negative_indices_and_scatters_write_in_order() {
    let body = "v5: i32x32 = load(4) v3
        v6: i32x32 = sub i32x32 0, v5
        v7: global* = ptradd v3, i64 400
        v8: i1x32 = icmp(ne) v5, i32x32 3
        v9: i32x32 = gather(4 12) v7, v6, v8
        v10: i32x32 = lshr v5, i32x32 1
        v11: i1x32 = icmp(ult) v5, i32x32 7
        scatter(4 4) v4, v10, v9, v11";
    expect(&kernel(body), &[97, 0, 85, 82, 999]);
}

#[test]
fn a_buffer_need_not_be_aligned_for_its_vectors() {
    let body = "v5: global* = ptradd v3, i64 4
        v6: global* = ptradd v4, i64 4
        v7: i32x4 = load(16) v5
        store(16) v6, v7";
    expect(&kernel(body), &[999, 1, 2, 3, 4]);
}

#[test]
fn lanes_move_and_combine() {
    let body = "v5: i32x4 = load(4) v3
        v6: i32 = extract(3) v5
        v7: i32x4 = splat v6
        v8: i1x4 = icmp(eq) v5, v7
        v9: i1 = any v8
        v10: i1 = all v8
        v11: i32 = zext v9
        v12: i32 = zext v10
        v13: i32x4 = build v11, v12, v6, i32 50
        v14: i32x4 = insert(2) v13, i32 40
        v15: i32x5 = shuffle(0 1 2 3 6) v14, v5
        store(4) v4, v15";
    expect(&kernel(body), &[1, 0, 40, 50, 2, 999]);
}

#[test]
fn loops_switches_slots_and_constants() {
    let body = "v5: private* = slot(40000 4)
        v6: i32 = load(4) v3
        jump(b1)
    b1:
        v7: i32 = phi(b0 b2) v6, v10
        v8: i64 = zext v7
        v9: i64 = mul v8, i64 4
        v11: private* = ptradd v5, v9
        store(4) v11, v7 +volatile
        v10: i32 = add v7, i32 1
        v12: i1 = icmp(ult) v10, i32 10000
        branch(b2 b3) v12
    b2:
        jump(b1)
    b3:
        v13: i32 = load(4) v11 +volatile
        v14: constant* = ptradd constant* @table, i64 4
        v15: i32 = load(4) v14
        v16: i32 = add v13, v15
        store(4) v4, v16";
    let mut kernel = kernel(body);
    kernel.constants.push(ConstantData { bytes: b"\"\\\0\n\x01\0\0\0".to_vec(), align: 4 });
    expect(&kernel, &[10_000]);
}

#[test]
fn atomics_return_the_old_value() {
    let body = "v5: i32 = atomic(compare_exchange acq_rel device) v4, i32 999, i32 5
        v6: i32 = atomic(smin relaxed work_group) v4, i32 -2
        v7: i32 = atomic(exchange seq_cst system) v4, v5
        v8: i32 = atomic(load acq_rel device) v4
        v9: i32x3 = build v6, v7, v8
        v10: global* = ptradd v4, i64 4
        store(4) v10, v9
        atomic(store acq_rel device) v4, i32 1";
    expect(&kernel(body), &[1, 5, -2i32 as u32, 999]);
}

#[test]
fn the_listing_is_llvm_ir() {
    let llvm = &LIBRARIES[0];
    let target = llvm.target(Arch::Host, "").unwrap();
    let text = llvm.listing(&kernel("store(4) v4, i32 7"), &target).unwrap();
    assert!(text.contains("@offramp_entry_test(") && text.contains("store i32 7"), "{text}");
}

#[test]
fn an_operation_of_another_target_is_an_error() {
    let llvm = &LIBRARIES[0];
    let target = llvm.target(Arch::Host, "").unwrap();
    let error = llvm.generate(&kernel("v5: local* = static_local"), &target).unwrap_err();
    assert!(error.to_string().contains("cannot translate StaticLocal"), "{error}");
}

#[test]
fn a_register_is_permuted_by_indices_that_wrap_around() {
    for (llvm, processor) in host_configurations() {
        let target = llvm.target(Arch::Host, processor).unwrap();
        if !target.cpu_ops.contains(&CpuOp::Permute) {
            continue;
        }
        let lanes = target.vector_bits / u32::BITS;
        let input: Vec<u32> = (0..lanes).map(|lane| lane * 7 + 1002).collect();
        let mut output = vec![0; input.len()];
        // SAFETY: the kernel reads and writes one register.
        unsafe { run(llvm, processor, &permuting(lanes, ""), &input, &mut output) };
        let expected: Vec<_> = input.iter().map(|index| input[(index % lanes) as usize]).collect();
        assert_eq!(output, expected, "{} {processor}", llvm.path().display());
    }
}

/// Stores its input permuted by itself, and goes on with `rest`.
fn permuting(lanes: u32, rest: &str) -> LoweredKernel {
    kernel(&format!(
        "v5: i32x{lanes} = load(4) v3
        v6: i32x{lanes} = cpu(permute) v5, v5
        store(4) v4, v6
        {rest}"
    ))
}

#[test]
fn code_for_arm_uses_neon_and_calls_no_library() {
    let rest = "v7: f32x4 = load(4) v3
        v8: f32x4 = fma v7, v7, v7
        v9: f32x4 = floor v8
        v10: f16x4 = fptrunc v9
        store(2) v3, v10
        v11: i32 = atomic(add seq_cst device) v4, i32 1";
    let llvm = &LIBRARIES[0];
    let target = llvm.target(Arch::Host, "armv8-a").unwrap();
    assert_eq!((target.vector_bits, target.sub_group_size), (128, 4));
    let text = llvm.assembly(&permuting(4, rest), &target).unwrap();
    for instruction in ["tbl", "fmla", "frintm", "fcvtn", "ldaxr"] {
        assert!(text.contains(&format!("\t{instruction}\t")), "no {instruction} in {text}");
    }
    assert!(!text.contains("\tbl\t"), "{text}");
}

#[test]
fn a_signalling_nan_loses_to_a_number_as_a_quiet_one_does() {
    const SIGNALLING: u32 = 0x7f80_0001;
    let [one, two] = [1f32, 2.0].map(f32::to_bits);
    let kernel = kernel(
        "v5: f32x4 = load(4) v3
        v6: f32x4 = shuffle(1 0 3 2) v5, v5
        v7: f32x4 = fmin v5, v6
        v8: f32x4 = fmax v5, f32x4 2.0
        v9: f32x8 = shuffle(0 1 2 3 4 5 6 7) v7, v8
        store(4) v4, v9",
    );
    for (llvm, processor) in host_configurations() {
        let mut output = [0; 8];
        // SAFETY: the kernel reads four words and writes eight.
        unsafe { run(llvm, processor, &kernel, &[SIGNALLING, one, one, two], &mut output) };
        let path = llvm.path().display();
        assert_eq!(output, [[one; 4], [two; 4]].as_flattened(), "{path} {processor}");
    }
}
