//! What the writer makes of IR that front ends rarely give it.

use offramp_ir::{ExtOp, Flags, Global, GlobalId, Module, Op, Relocation, Space, UnaryOp};
use offramp_spirv::ErrorKind;

use crate::tools::{assert_has, round_trip};

fn kernel(body: &str) -> Module {
    let text = format!(
        "kernel @k(v0: global*, v1: i32, v2: f32) {{
            arg pointer(global) \"p\" \"int*\" none
            arg value(4 4) \"n\" \"int\" none
            arg value(4 4) \"x\" \"float\" none
        b0:
            {body}
            return
        }}"
    );
    offramp_ir::parse(&text).unwrap()
}

#[test]
fn plain_code_comes_back_as_it_was() {
    let module = kernel(
        "v3: i32 = load(4) v0 +volatile
        v4: i32 = smulhi v3, v1
        v5: i32 = add v4, i32 -5 +nsw
        v6: f32 = fdiv v2, f32 3.0
        v7: f32 = fsub v6, v2 +no_nan
        v8: i32 = atomic(compare_exchange acq_rel work_group) v0, v5, v1
        barrier(work_group device global)
        store(2) v0, v7",
    );
    let normal = |mut module: Module| {
        module.functions[0].compact();
        module.to_string()
    };
    assert_eq!(normal(round_trip(&module, "opencl2.0")), normal(module));
}

#[test]
fn what_spirv_leaves_undefined_is_spelled_out() {
    let module = kernel(
        "v3: i32 = shl v1, v1
        v4: i1 = trunc v3
        v5: i64 = sext v4
        v6: i1 = icmp(ult) v0, global* 8
        v7: i32x2 = select v6, i32x2 (1 2), i32x2 (3 4)
        v8: constant* = spacecast v0
        memset(4) v0, i8 0, i64 64
        memset(4) v0, i8 7, v5",
    );
    let expected = [
        "and v, i32 31",
        "icmp(ne)",
        "select v, i64 -1, i64 0",
        "icmp(ult)",
        "splat",
        "inttoptr",
        "memset(4) v, i8 0, i64 64",
        "store(1) v, i8 7",
    ];
    assert_has(&round_trip(&module, "opencl1.2"), &expected);
}

#[test]
fn a_kernel_may_be_called() {
    let text = "kernel @inner() {\nb0:\nreturn\n}\nkernel @outer() {\nb0:\ncall(@inner)\nreturn\n}";
    let again = round_trip(&offramp_ir::parse(text).unwrap(), "opencl1.2");
    assert_has(
        &again,
        &["kernel @outer", "call(@inner.body)", "kernel @inner", "call(@inner.body)"],
    );
}

fn pointing_at(target: u32) -> Global {
    let relocations = vec![Relocation { offset: 3, target: GlobalId(target), addend: -4 }];
    Global { relocations, init: vec![1, 2, 3], ..Global::new("pointer", Space::Global, 16, 8) }
}

#[test]
fn initial_values_may_be_long_and_point_forward() {
    let init: Vec<_> = (0..70_000_u32).map(|index| (index % 251 + 1) as u8).collect();
    let table = Global { init, ..Global::new("table", Space::Constant, 1 << 20, 64) };
    let module = Module { globals: vec![pointing_at(1), table.clone()], ..Module::default() };
    assert_eq!(round_trip(&module, "opencl2.0").globals, [table, pointing_at(0)]);
}

#[test]
fn what_spirv_cannot_say_is_named() {
    let cases = [
        (
            Module { globals: vec![pointing_at(0)], ..Module::default() },
            "`pointer` leads to a cycle",
        ),
        (kernel("v3: i64 = lane_ballot i1 1"), "LaneBallot"),
        (
            kernel("v3: global* = load(8) v0\n v4: f32x4 = image(read 1d read_only) v3, v1"),
            "in memory",
        ),
        (kernel("v3: i32x5 = splat v1"), "i32x5"),
    ];
    for (module, words) in cases {
        let error = offramp_spirv::write(&module).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Unwritable && error.to_string().contains(words),
            "{error}"
        );
    }
}

#[test]
fn a_correctly_rounded_root_stays_so_in_both_its_forms() {
    let is_root = |op: &Op| *op == Op::Unary(UnaryOp::Sqrt);
    for form in [Op::Unary(UnaryOp::Sqrt), Op::Ext(ExtOp::Sqrt)] {
        let mut module = kernel("v3: f32 = sqrt v2\n store(4) v0, v3");
        let func = &mut module.functions[0];
        let root = func.placed().find(|&value| is_root(&func[value].op)).unwrap();
        func[root].op = form;
        let back = &round_trip(&module, "opencl2.0").functions[0];
        let root = back.placed().find(|&value| is_root(&back[value].op)).unwrap();
        assert!(!back[root].flags.contains(Flags::RELAXED));
    }
}
