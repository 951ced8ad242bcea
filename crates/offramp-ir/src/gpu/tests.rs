//! Each pass must leave a function's result as it was, as an interpreter finds it.

use super::{addresses, branches, divide, loads, stride, sums};
use crate::{Block, Function, IntCmp, Op, Type, Value, fold_lane, parse, verify_function};

/// More blocks than any loop over an `i8` passes, unless it never ends.
const FUEL: usize = 1500;

fn function(text: &str) -> Function {
    parse(text).unwrap().functions.remove(0)
}

fn after(pass: impl FnOnce(&mut Function), before: &Function) -> Function {
    let mut func = before.clone();
    pass(&mut func);
    func.compact();
    verify_function(&func).unwrap();
    func
}

fn count(func: &Function, is_wanted: impl Fn(&Op) -> bool) -> usize {
    func.placed().filter(|&value| is_wanted(&func[value].op)).count()
}

/// Runs a function on numbers, where a load gives its address; `None` if it does not end or its result is unspecified.
fn run(func: &Function, args: &[u64]) -> Option<u64> {
    let initial = |value: Value| match func[value].op {
        Op::Param(index) => args[index as usize],
        _ => func.as_const(value).unwrap_or(0),
    };
    let mut bits: Vec<_> = func.values().map(initial).collect();
    let (mut from, mut block) = (Block::ENTRY, Block::ENTRY);
    for _ in 0..FUEL {
        let phis = func.phis(block);
        let entering = |&phi: &Value| bits[func[phi].incoming_from(from).unwrap().index()];
        let entered: Vec<_> = phis.iter().map(entering).collect();
        phis.iter().zip(entered).for_each(|(phi, value)| bits[phi.index()] = value);
        from = block;
        for &value in &func[from].insts[phis.len()..] {
            let inst = &func[value];
            let args: Vec<_> = inst.args.iter().map(|arg| bits[arg.index()]).collect();
            match inst.op {
                Op::Jump(to) => block = to,
                Op::Branch(to) => block = to[usize::from(args[0] == 0)],
                Op::Load { .. } => bits[value.index()] = args[0],
                Op::Return => return Some(args[0]),
                _ => {
                    bits[value.index()] =
                        fold_lane(&inst.op, func.ty(inst.args[0]), inst.ty, &args)?
                }
            }
        }
    }
    None
}

#[test]
fn division_by_a_constant_is_exact_and_divides_nothing() {
    for ty in [Type::I8, Type::I32, Type::I64] {
        let near_powers = (0..ty.bits()).step_by(ty.bits() as usize / 8).chain([ty.bits() - 1]);
        let near_powers = near_powers.flat_map(|log| [(1 << log) - 1, 1 << log, (1 << log) + 1]);
        let odd = [3, 6, 7, 10, 14, 19, 100, 641, 1_000_000_007, 0x9e37_79b9_7f4a_7c15_u64];
        let numbers = near_powers.chain(odd).flat_map(|bits| [bits, bits.wrapping_neg()]);
        let numbers: Vec<_> = numbers.map(|bits| bits & ty.mask()).collect();
        for op in ["sdiv", "udiv", "srem", "urem"] {
            for &divisor in numbers.iter().filter(|&&bits| ty.signed(bits).unsigned_abs() > 1) {
                let by = ty.signed(divisor);
                let before = function(&format!(
                    "func @f(v0: {ty}) -> {ty} {{\nb0:\n v1: {ty} = {op} v0, {ty} {by}\n return v1\n}}"
                ));
                let func = after(divide::divide_by_multiplying, &before);
                assert_eq!(count(&func, |op| matches!(op, Op::Binary(op) if op.is_division())), 0);
                let last_multiple = ty.mask() / divisor * divisor;
                for &x in numbers.iter().chain(&[last_multiple - 1, last_multiple]) {
                    assert_eq!(run(&func, &[x]), run(&before, &[x]), "{op} {ty} {x}, {by}");
                }
            }
        }
    }
}

/// Hashes the counter's values, with a branch in the body and two phis that trade places.
fn counted_loop(cmp: IntCmp, extra: &str) -> Function {
    function(&format!(
        "func @f(v0: i8, v1: i8, v2: i8) -> i32 {{
        b0:
            jump(b1)
        b1:
            v3: i8 = phi(b0 b4) v0, v12
            v4: i32 = phi(b0 b4) i32 1, v11
            v5: i32 = phi(b0 b4) i32 2, v4
            v6: i1 = icmp({cmp}) v3, v1
            branch(b2 b5) v6
        b2:
            v7: i32 = zext v3
            v8: i1 = trunc v3
            {extra}
            branch(b3 b4) v8
        b3:
            v9: i32 = mul v5, i32 31
            jump(b4)
        b4:
            v10: i32 = phi(b2 b3) v5, v9
            v11: i32 = add v10, v7
            v12: i8 = add v3, v2
            jump(b1)
        b5:
            v13: i32 = mul v4, i32 7
            v14: i32 = xor v13, v5
            return v14
        }}"
    ))
}

#[test]
fn an_unrolled_loop_makes_the_same_trips_at_every_edge_of_its_range() {
    let ends = [0, 3, 29, 100, 127, 128, 131, 250, 255];
    for &cmp in IntCmp::ALL.iter().filter(|&&cmp| cmp != IntCmp::Eq) {
        let before = counted_loop(cmp, "");
        let func = after(|func| stride::unroll_counted_loops(func, &stride::STAGES), &before);
        assert_eq!(count(&func, |op| matches!(op, Op::Cast(_))), 2 * (8 + 4 + 2 + 1));
        for (start, bound) in ends.into_iter().flat_map(|start| ends.map(|bound| (start, bound))) {
            for step in [1, 3, 15, 37, 241, 255] {
                let args = [start, bound, step];
                if let Some(expected) = run(&before, &args) {
                    assert_eq!(run(&func, &args), Some(expected), "{cmp} {args:?}");
                }
            }
        }
    }
}

#[test]
fn a_loop_in_which_work_items_meet_is_not_unrolled() {
    for meeting in ["barrier(work_group work_group local)", "v20: i64 = lane_ballot v8"] {
        let before = counted_loop(IntCmp::Slt, meeting);
        let func = after(|func| stride::unroll_counted_loops(func, &stride::STAGES), &before);
        assert_eq!(func.placed().count(), before.placed().count());
    }
}

#[test]
fn a_bound_is_loaded_once_unless_the_loop_may_change_it() {
    let cases = [
        ("", "", true),
        ("", "store(4) v1, v4", true),
        ("+invariant", "store(4) v0, v4", true),
        ("+volatile", "", false),
        ("", "store(4) v0, v4", false),
        ("", "store(4) v2, v4", false),
        ("", "barrier(work_group work_group global)", false),
        ("", "v9: i32 = atomic(load acquire device) v1", false),
    ];
    for (flags, body, moves) in cases {
        let mut func = function(&format!(
            "func @f(v0: global*, v1: local*, v2: generic*) {{
            b0:
                jump(b1)
            b1:
                v3: i32 = phi(b0 b2) i32 0, v6
                v4: i32 = load(4) v0 {flags}
                v5: i1 = icmp(slt) v3, v4
                branch(b2 b3) v5
            b2:
                {body}
                v6: i32 = add v3, i32 1
                jump(b1)
            b3:
                return
            }}"
        ));
        assert_eq!(loads::hoist_loop_tests(&mut func), moves, "{flags} {body}");
        assert_eq!(func[Block::ENTRY].insts.len(), 1 + usize::from(moves));
        verify_function(&func).unwrap();
    }
}

/// Hashes the addresses of `a[(y + c) * n + (x - c)]` for three values of `c`.
fn neighbours(cast: &str, flags: &str, read: &str) -> Function {
    let access = |c: usize| {
        let [a, b, d, e, f, g, h, i, j, k] = std::array::from_fn(|at| format!("v{}", c * 10 + at));
        let before = c * 10 - 1;
        format!(
            "{a}: i32 = add v1, i32 {c} {flags}
            {b}: i32 = mul {a}, v2 {flags}
            {d}: i32 = sub v3, i32 {c} {flags}
            {e}: i32 = add {b}, {d} {flags}
            {f}: i64 = {cast} {e}
            {g}: i64 = shl {f}, i64 2
            {h}: global* = ptradd v0, {g}
            {i}: i64 = {read} {h}
            {j}: i64 = mul v{before}, i64 31
            {k}: i64 = add {j}, {i}\n"
        )
    };
    let accesses: String = (1..=3).map(access).collect();
    function(&format!(
        "func @f(v0: global*, v1: i32, v2: i32, v3: i32) -> i64 {{
        b0:
            v9: i64 = ptrtoint v0
            {accesses} return v39
        }}"
    ))
}

#[test]
fn neighbours_share_an_address_only_if_their_indices_cannot_wrap() {
    let minus = |number: u32| u64::from(number.wrapping_neg());
    let most = i32::MAX as u64;
    let cases = [
        ("sext", "+nsw", true, [minus(9), 1000, minus(5)]),
        ("sext", "+nsw", true, [most - 3, minus(1), 3]),
        // Without its constants, this index would wrap.
        ("sext", "+nsw", true, [minus(2), minus(1), most]),
        ("sext", "+nsw", true, [1, 0, most]),
        ("zext", "+nuw", true, [2, most / 4, most / 2]),
        ("sext", "+nuw", false, [1, most / 2, 77]),
        ("zext", "+nsw", false, [minus(2), 8, 1]),
    ];
    for (cast, flags, is_shared, [y, n, x]) in cases {
        let before = neighbours(cast, flags, "load(4)");
        let func = after(addresses::share_addresses, &before);
        assert_eq!(count(&func, |op| *op == Op::PtrAdd) > 3, is_shared, "{cast} {flags}");
        let args = [1 << 40, y, n, x];
        assert_eq!(run(&func, &args).unwrap(), run(&before, &args).unwrap(), "{cast} {args:?}");
    }
    // An address that is not accessed may have been worked out from an index that wrapped.
    let unread = after(addresses::share_addresses, &neighbours("sext", "+nsw", "ptrtoint"));
    assert_eq!(count(&unread, |op| *op == Op::PtrAdd), 3);
}

#[test]
fn every_division_of_bytes_is_exact_whatever_is_known_of_the_sign() {
    let dividends = [("add v0, i8 0", false), ("and v0, i8 127", true), ("smax v0, i8 -1", false)];
    for (dividend, is_natural) in dividends {
        for by in (-128..128).filter(|by: &i32| by.abs() > 1) {
            let before = function(&format!(
                "func @f(v0: i8) -> i8 {{\nb0:\n v1: i8 = {dividend}\n v2: i8 = sdiv v1, i8 {by}\n return v2\n}}"
            ));
            let func = after(divide::divide_by_multiplying, &before);
            let takes_sign = count(&func, |op| *op == Op::Binary(crate::BinaryOp::AShr)) > 0;
            assert_eq!(takes_sign, !is_natural || by < 0, "{dividend} / {by}");
            for x in 0..256 {
                assert_eq!(run(&func, &[x]), run(&before, &[x]), "{dividend} of {x} / {by}");
            }
        }
    }
}

#[test]
fn joined_branches_go_where_they_went() {
    for (first, second) in [("b1 b3", "b2 b3"), ("b3 b1", "b2 b3"), ("b1 b3", "b3 b2")] {
        for (skipped, joins) in [("i32 1", true), ("i32 2", false)] {
            let before = function(&format!(
                "func @f(v0: i32, v1: i32) -> i32 {{
                b0:
                    v2: i1 = icmp(ne) v0, i32 0
                    branch({first}) v2
                b1:
                    v3: i1 = icmp(ne) v1, i32 0
                    branch({second}) v3
                b2:
                    v4: i32 = phi(b1) i32 3
                    jump(b3)
                b3:
                    v5: i32 = phi(b0 b1 b2) i32 1, {skipped}, v4
                    return v5
                }}"
            ));
            let func = after(branches::join_branches, &before);
            assert_eq!(count(&func, |op| matches!(op, Op::Branch(_))) == 1, joins);
            for args in [[0, 0], [0, 1], [1, 0], [1, 1]] {
                assert_eq!(run(&func, &args), run(&before, &args), "{first}, {second}: {args:?}");
            }
        }
    }
}

#[test]
fn a_nest_whose_inner_trips_follow_the_outer_counter_is_unrolled_whole() {
    let before = function(
        "func @f(v0: i32) -> i32 {
        b0:
            jump(b1)
        b1:
            v1: i32 = phi(b0 b4) i32 2, v10
            v2: i32 = phi(b0 b4) v0, v5
            v3: i1 = icmp(ule) v1, i32 16
            branch(b2 b5) v3
        b2:
            v4: i32 = phi(b1 b3) v1, v9
            v5: i32 = phi(b1 b3) v2, v8
            v6: i1 = icmp(ugt) v4, i32 0
            branch(b3 b4) v6
        b3:
            v7: i32 = mul v5, v5
            v8: i32 = xor v7, v4
            v9: i32 = lshr v4, i32 1
            jump(b2)
        b4:
            v10: i32 = shl v1, i32 1
            jump(b1)
        b5:
            return v2
        }",
    );
    let func = after(|func| super::optimize(func, &[]), &before);
    assert_eq!(count(&func, |op| matches!(op, Op::Branch(_))), 0);
    assert_eq!(run(&func, &[7]).unwrap(), run(&before, &[7]).unwrap());
}

#[test]
fn sums_that_differ_in_a_constant_share_the_rest() {
    let before = function(
        "func @f(v0: i8, v1: i8) -> i8 {
        b0:
            v2: i8 = add v1, i8 1
            v3: i8 = add v0, v2
            v4: i8 = add v1, i8 2
            v5: i8 = add v4, v0
            v6: i8 = mul v3, v5
            return v6
        }",
    );
    let share = |func: &mut Function| {
        sums::share_sums(func);
        crate::passes::clean_up(func, &[]);
    };
    let func = after(share, &before);
    assert_eq!(func.placed().count(), before.placed().count() - 1);
    assert_eq!(run(&func, &[200, 101]).unwrap(), run(&before, &[200, 101]).unwrap());
}
