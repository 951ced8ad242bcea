//! AMD code objects, as LLVM's tools read them. Nothing here runs on a GPU.

use offramp_ir::{Arch, CodeGenerator, LoweredKernel};

use crate::support::{LIBRARIES, parse, report};

/// Uses every operation that is core only on GPUs, and pointers of 32 bits.
const KERNEL: &str = "func @everything() {
b0:
    v0: global* = argument(0)
    v1: i32 = argument(8)
    v2: i32 = register(local_id 0)
    v3: i32 = register(group_id 1)
    v4: i32 = register(group_size 2)
    v5: i32 = register(group_count 0)
    v6: local* = static_local
    v7: local* = dynamic_local
    v8: i64 = zext v2
    v9: local* = ptradd v6, v8
    store(8) v9, v7
    v10: i32 = atomic(add relaxed work_group) v7, v3
    barrier(work_group work_group local)
    v11: local* = load(8) v6
    v12: i1 = icmp(eq) v11, local* 0
    v13: i64 = lane_ballot v12
    v14: i32 = lane_shuffle v4, v5
    barrier(sub_group sub_group local)
    v15: generic* = load(8) v0
    v16: i1 = is_space(global) v15
    v17: i32 = select v16, v14, v1
    v18: f32 = sitofp v17
    v19: f32 = rsqrt_estimate v18
    v20: f32 = exp2_estimate v19
    v21: f32 = log2_estimate v20
    v22: f32 = sin_estimate v21
    v23: f32 = cos_estimate v22
    v24: f32 = atomic(fadd seq_cst device) v0, v23
    v25: local* = inttoptr v13
    v26: f16 = fptrunc v24
    v27: f16 = fma v26, v26, v26
    store(2) v25, v27
    return
}";

fn kernel() -> LoweredKernel {
    LoweredKernel { arg_bytes: 12, static_local_bytes: 512, static_local_align: 8, ..parse(KERNEL) }
}

#[test]
fn code_objects_describe_their_kernel() {
    for llvm in LIBRARIES.iter() {
        for (id, wave) in [("gfx90a:sramecc+:xnack-", 64), ("gfx942", 64), ("gfx1100", 32)] {
            let target = llvm.target(Arch::Amdgcn, id).unwrap();
            assert_eq!(target.sub_group_size, wave);
            let code = llvm.generate(&kernel(), &target).unwrap();
            let text = report("llvm-readelf-22 --file-header --notes --dyn-syms in", &code);
            for expected in [
                "ABI Version: 3 Type: DYN",
                &format!("amdgcn-amd-amdhsa--{}", target.processor),
                "- .offset: 0 .size: 12 .value_kind: by_value",
                "hidden_group_size_z",
                ".group_segment_fixed_size: 512",
                ".max_flat_workgroup_size: 1024",
                ".symbol: everything.kd",
                &format!(".wavefront_size: {wave}"),
            ] {
                let text = text.replace(".name: args ", "");
                assert!(text.contains(expected), "no `{expected}` in {text}");
            }
            let text = report("llvm-objdump-22 --disassemble in", &code);
            for expected in ["s_barrier", "ds_bpermute_b32", "v_rsq_f32", "v_sin_f32", "s_endpgm"] {
                assert!(text.contains(expected), "no `{expected}` in {text}");
            }
        }
    }
}

#[test]
fn a_fixed_group_size_reaches_the_assembly() {
    let llvm = &LIBRARIES[0];
    let kernel = LoweredKernel { group_size: Some([16, 8, 1]), ..kernel() };
    let text = llvm.listing(&kernel, &llvm.target(Arch::Amdgcn, "gfx942").unwrap()).unwrap();
    assert!(text.contains(".amdhsa_kernel everything"), "{text}");
    assert!(text.contains(".max_flat_workgroup_size: 128"), "{text}");
}

#[test]
fn the_implicit_arguments_address_never_passes_through_a_phi() {
    let kernel = parse(
        "func @paths() {
        b0:
            v0: global* = argument(0)
            v1: i32 = argument(8)
            v2: i1 = icmp(eq) v1, i32 0
            branch(b1 b2) v2
        b1:
            v3: i32 = register(group_size 0)
            store(4) v0, v3 +volatile
            barrier(work_group work_group local)
            jump(b3)
        b2:
            v4: i32 = register(group_size 1)
            v5: i32 = atomic(add relaxed device) v0, v4
            jump(b3)
        b3:
            v6: i32 = register(group_count 0)
            store(4) v0, v6
            return
        }",
    );
    let llvm = &LIBRARIES[0];
    let text = llvm.ir_text(&kernel, &llvm.target(Arch::Amdgcn, "gfx942").unwrap()).unwrap();
    assert_eq!(text.matches("= tail call ptr addrspace(4) @llvm.amdgcn.implicitarg").count(), 1);
    assert!(!text.contains("phi ptr"), "{text}");
}

#[test]
fn a_limit_of_the_gpu_is_an_error() {
    let kernel = LoweredKernel { static_local_bytes: 1 << 20, ..kernel() };
    for llvm in LIBRARIES.iter() {
        let error = llvm.generate(&kernel, &llvm.target(Arch::Amdgcn, "gfx942").unwrap());
        assert!(error.unwrap_err().to_string().contains("local memory"));
    }
}

#[test]
fn a_processor_must_be_known() {
    let old = &LIBRARIES[1];
    assert_eq!(old.target(Arch::Amdgcn, "gfx9999"), None);
    let error = old.generate(&kernel(), &old.target(Arch::Amdgcn, "gfx950").unwrap()).unwrap_err();
    assert!(error.to_string().contains("needs LLVM 20"), "{error}");
}
