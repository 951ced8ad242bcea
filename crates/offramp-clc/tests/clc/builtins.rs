//! Built-in functions become the right operations, and none is left as an import.

use std::fmt::Write;
use std::process::Command;

use offramp_clc::{Clang, Keep, Profile};
use offramp_ir::{
    AtomicOp, Combine, Conversion, ExtOp, Fences, GroupOp, Linkage, Op, Order, Query, Rounding,
    Scope, Space,
};

use crate::{compile, versions};

/// The type of a parameter, which the header sometimes gives a name.
fn unnamed(param: &str) -> &str {
    let param = param.trim();
    match (param.rfind('*'), param.rsplit_once(' ')) {
        (Some(star), _) => &param[..=star],
        (None, Some((_, last))) if last.ends_with("_t") => param,
        (None, Some((ty, _))) if !matches!(ty, "unsigned" | "const") => ty,
        _ => param,
    }
}

/// A function for each built-in that clang's full header declares under our profile. To save
/// time, of the vectors only those of three and four lanes are taken, except for images.
fn calls_of_all(clang: &Clang, standard: &str) -> Vec<String> {
    let profile = Profile::default();
    let names = [profile.extensions, profile.features].concat().join(",+");
    let mut command = Command::new(clang.program());
    command.args(["-cc1", "-triple=spir64", "-xcl", "-E", "-P", "-include", "opencl-c.h"]);
    command.args([standard, &format!("-cl-ext=-all,+{names}"), "/dev/null"]);
    let header = String::from_utf8(command.output().unwrap().stdout).unwrap();
    let header: Vec<_> = header.lines().filter(|line| !line.trim().starts_with('#')).collect();
    let header = header.join(" ");

    let mut functions = Vec::new();
    for declaration in header.split(';').filter(|text| text.contains("overloadable")) {
        let mut declaration = declaration.to_owned();
        for attribute in ["overloadable", "const", "pure", "convergent"] {
            declaration = declaration.replace(&format!("__attribute__(({attribute}))"), " ");
        }
        let (before, params) = declaration.trim().trim_end_matches(')').split_once('(').unwrap();
        let (ret, name) = before.trim().rsplit_once(' ').unwrap();
        let is_absent = ["clk_event_t", "queue_t", "ndrange_t", "reserve_id"];
        let is_skipped = ["2,", "8,", "16,", "2 ", "8 ", "16 "];
        let types = format!("{ret}, {params},");
        if is_absent.iter().any(|word| declaration.contains(word))
            || !name.contains("image") && is_skipped.iter().any(|lanes| types.contains(lanes))
        {
            continue;
        }
        let params: Vec<_> =
            params.split(',').filter(|p| !matches!(p.trim(), "" | "void")).collect();
        let typed = params.iter().enumerate().map(|(n, param)| format!("{} a{n}", unnamed(param)));
        let args: Vec<_> = (0..params.len()).map(|index| format!("a{index}")).collect();
        let (typed, args) = (typed.collect::<Vec<_>>().join(","), args.join(","));
        functions.push(format!("void f{}({typed}) {{ {name}({args}); }}", functions.len()));
    }
    functions
}

#[test]
fn every_built_in_of_the_profile_is_resolved() {
    let [old, new] = versions();
    for (clang, standard) in [(&old, "-cl-std=CL1.2"), (&new, "-cl-std=CL3.0")] {
        let functions = calls_of_all(clang, standard);
        assert!(functions.len() > 4000, "{}", functions.len());
        let source = format!(
            "{}\n{}",
            "#pragma OPENCL EXTENSION cl_khr_fp16 : enable",
            functions.join("\n")
        );
        let module = compile(clang, &source, &format!("{standard} -w"), Keep::Exports);
        let module = module.unwrap_or_else(|error| panic!("{error}"));
        let imports = module.functions.iter().filter(|func| func.linkage == Linkage::Import);
        assert_eq!(imports.map(|func| func.name.as_str()).collect::<Vec<_>>(), [""; 0]);
    }
}

fn convert(from_signed: bool, to_signed: bool, saturate: bool, rounding: Rounding) -> Op {
    Op::Convert(Conversion { from_signed, to_signed, saturate, rounding })
}

fn barrier(execution: Scope, memory: Scope, fences: Fences) -> Op {
    Op::Barrier { execution, memory, fences }
}

#[test]
fn signs_modes_orders_and_scopes_are_kept() {
    use Order::{AcqRel, Acquire, Relaxed, Release, SeqCst};
    use Scope::{Device, SubGroup, System, WorkGroup};
    let cases = [
        ("max(i, i)", Op::Ext(ExtOp::SMax)),
        ("max((uint4)u, u)", Op::Ext(ExtOp::UMax)),
        ("max(f, 1.0f)", Op::Ext(ExtOp::FmaxCommon)),
        ("upsample((char)i, (uchar)u)", Op::Ext(ExtOp::SUpsample)),
        ("dot(f, f)", Op::Dot),
        ("convert_uchar_sat(i)", convert(true, false, true, Rounding::Zero)),
        ("convert_int4_sat_rtp(f)", convert(false, true, true, Rounding::Up)),
        ("convert_float_rtn(u)", convert(false, false, false, Rounding::Down)),
        ("convert_float(i)", convert(true, false, false, Rounding::NearestEven)),
        ("vstorea_half4_rtz(f, 0, (global half *)g)", Op::Ext(ExtOp::VstoreaHalfnR)),
        ("get_num_groups(2)", Op::Query(Query::NumGroups, 2)),
        ("to_local((int *)g)", Op::IsSpace(Space::Local)),
        ("printf(\"%d\", i)", Op::Ext(ExtOp::Printf)),
        (
            "async_work_group_copy((local short3 *)l, (global short3 *)g, 1, 0)",
            Op::AsyncCopy { element_bytes: 8 },
        ),
        ("barrier(CLK_LOCAL_MEM_FENCE)", barrier(WorkGroup, WorkGroup, Fences::LOCAL)),
        ("barrier(u)", barrier(WorkGroup, WorkGroup, Fences::all())),
        (
            "sub_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device)",
            barrier(SubGroup, Device, Fences::GLOBAL),
        ),
        ("write_mem_fence(CLK_GLOBAL_MEM_FENCE)", Op::Fence(Release, WorkGroup, Fences::GLOBAL)),
        ("atomic_min(g, i)", Op::Atomic(AtomicOp::SMin, Relaxed, Device)),
        ("atom_dec(l)", Op::Atomic(AtomicOp::Sub, Relaxed, WorkGroup)),
        ("atomic_exchange(a, u)", Op::Atomic(AtomicOp::Exchange, SeqCst, Device)),
        (
            "atomic_fetch_max_explicit(a, u, memory_order_acquire, memory_scope_sub_group)",
            Op::Atomic(AtomicOp::UMax, Acquire, SubGroup),
        ),
        (
            "atomic_load_explicit(a, (memory_order)i, (memory_scope)u)",
            Op::Atomic(AtomicOp::Load, SeqCst, System),
        ),
        (
            "atomic_compare_exchange_weak_explicit(a, &u, 1, memory_order_release, \
             memory_order_acquire, memory_scope_work_group)",
            Op::Atomic(AtomicOp::CompareExchange, AcqRel, WorkGroup),
        ),
        (
            "__sync_bool_compare_and_swap(g, 1, 2)",
            Op::Atomic(AtomicOp::CompareExchange, SeqCst, System),
        ),
        (
            "work_group_scan_exclusive_min(u)",
            Op::Group(WorkGroup, GroupOp::ExclusiveScan, Some(Combine::UMin)),
        ),
        (
            "sub_group_clustered_reduce_logical_xor(i, 4)",
            Op::Group(SubGroup, GroupOp::ClusteredReduce, Some(Combine::Xor)),
        ),
        ("get_sub_group_lt_mask()", Op::Group(SubGroup, GroupOp::LtMask, None)),
    ];
    let params = "int i, uint u, float4 f, global int *g, local int *l, global atomic_uint *a";
    let mut source = String::new();
    for (index, (call, _)) in cases.iter().enumerate() {
        writeln!(source, "kernel void k{index}({params}) {{ {call}; }}").unwrap();
    }
    for module in crate::modules(&source) {
        assert_eq!(module.functions.len(), cases.len());
        for (func, (call, op)) in module.functions.iter().zip(&cases) {
            assert!(func.placed().any(|value| func[value].op == *op), "{call}");
        }
    }
}

#[test]
fn a_users_own_overloads_are_left_alone() {
    let source = "typedef struct { float x; } Point;
        __attribute__((overloadable)) float length(Point);
        __attribute__((overloadable)) int sqrt(int x) { return x; }
        kernel void k(global float *out, Point p) { *out = length(p) + sqrt(4) + sqrt(p.x); }";
    for module in crate::modules(source) {
        let mut names: Vec<_> = module.functions.iter().map(|func| func.name.as_str()).collect();
        names.sort_unstable();
        assert_eq!(names, ["_Z4sqrti", "_Z6length5Point", "k"]);
    }
}
