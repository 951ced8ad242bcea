//! Every high operation of the IR is written as valid SPIR-V and read back as itself.

use offramp_ir::{
    AtomicOp, Builder, Combine, Conversion, ExtOp, Function, GroupOp, Module, Op, Order, Query,
    Rounding, Scope, Space, Type,
};

use crate::tools::round_trip;

const GLOBAL: Type = Type::ptr(Space::Global);
const FLOATS: Type = Type::F32.with_lanes(4);
const INTS: Type = Type::I32.with_lanes(4);

/// A function that holds only `op`. Its `i32` operands are the constant 4 or, for a rounding
/// mode, 1; the others are parameters.
fn function(op: &Op, ty: Type, operands: &[Type]) -> Function {
    let mut func = Function::new("f", operands, Type::VOID);
    let is_store = matches!(op, Op::Ext(_)) && ty.is_void();
    let constant = func.constant(Type::I32, if is_store { 1 } else { 4 });
    let params = func.params().iter().zip(operands);
    let args: Vec<_> =
        params.map(|(&param, &ty)| if ty == Type::I32 { constant } else { param }).collect();
    let mut builder = Builder::new(&mut func);
    builder.push(op.clone(), ty, &args);
    builder.ret(None);
    func
}

/// Gives each operation the first signature that the verifier accepts, and gives what comes back.
fn read_back(ops: &[Op], signatures: &[(Type, &[Type])]) -> Vec<Vec<Op>> {
    let functions = ops.iter().map(|op| {
        let mut candidates = signatures.iter().map(|&(ty, operands)| function(op, ty, operands));
        let valid = candidates.find(|func| offramp_ir::verify_function(func).is_ok());
        valid.unwrap_or_else(|| panic!("no signature fits {op:?}"))
    });
    let module =
        round_trip(&Module { functions: functions.collect(), ..Module::default() }, "spv1.3");
    let ops = |func: &Function| func.placed().map(|value| func[value].op.clone()).collect();
    module.functions.iter().map(ops).collect()
}

fn assert_kept(ops: &[Op], signatures: &[(Type, &[Type])]) {
    for (op, found) in ops.iter().zip(read_back(ops, signatures)) {
        assert!(found.contains(op), "{op:?} came back as {found:?}");
    }
}

#[test]
fn all_of_opencl_std() {
    let (void, offset, literal) = (Type::VOID, Type::I64, Type::I32);
    let signatures: &[(Type, &[Type])] = &[
        (FLOATS, &[FLOATS, FLOATS, INTS]),
        (FLOATS, &[FLOATS, INTS]),
        (FLOATS, &[FLOATS]),
        (FLOATS, &[FLOATS; 2]),
        (FLOATS, &[FLOATS; 3]),
        (FLOATS, &[FLOATS, GLOBAL]),
        (FLOATS, &[FLOATS, FLOATS, GLOBAL]),
        (FLOATS, &[INTS]),
        (FLOATS, &[offset, GLOBAL, literal]),
        (Type::F32, &[FLOATS]),
        (Type::F32, &[FLOATS; 2]),
        (Type::F32, &[offset, GLOBAL]),
        (INTS, &[FLOATS]),
        (INTS, &[INTS]),
        (INTS, &[INTS; 2]),
        (INTS, &[INTS; 3]),
        (INTS, &[Type::I16.with_lanes(4); 2]),
        (Type::I32, &[Type::ptr(Space::Constant), FLOATS]),
        (void, &[FLOATS, offset, GLOBAL]),
        (void, &[FLOATS, offset, GLOBAL, literal]),
    ];
    let special = [ExtOp::Prefetch, ExtOp::VstoreHalf, ExtOp::VstoreHalfR];
    let ops: Vec<_> =
        ExtOp::ALL.iter().filter(|op| !special.contains(op)).map(|&op| Op::Ext(op)).collect();
    for (op, found) in ops.iter().zip(read_back(&ops, signatures)) {
        // Some, such as `fabs`, are core operations of the IR.
        let same = found[0] == *op || found[0].is_core() && !found[0].is_terminator();
        assert!(same && found.len() == 2, "{op:?} came back as {found:?}");
    }
    let stores: &[(Type, &[Type])] =
        &[(void, &[Type::F32, offset, GLOBAL]), (void, &[Type::F32, offset, GLOBAL, literal])];
    assert_kept(&[Op::Ext(ExtOp::VstoreHalf), Op::Ext(ExtOp::VstoreHalfR)], stores);
    assert_eq!(
        read_back(&[Op::Ext(ExtOp::Prefetch)], &[(void, &[GLOBAL, offset])]),
        [[Op::Return]]
    );
}

#[test]
fn atomics_and_queries() {
    let atomics = AtomicOp::ALL.iter().zip(Scope::ALL.iter().cycle());
    let ops: Vec<_> = atomics.map(|(&op, &scope)| Op::Atomic(op, Order::SeqCst, scope)).collect();
    let (long, float) = (Type::I64, Type::F32);
    let signatures: &[(Type, &[Type])] = &[
        (long, &[GLOBAL]),
        (long, &[GLOBAL, long]),
        (long, &[GLOBAL, long, long]),
        (float, &[GLOBAL, float]),
        (Type::VOID, &[GLOBAL, long]),
    ];
    assert_kept(&ops, signatures);
    let ordered = Order::ALL.iter().map(|&order| Op::Atomic(AtomicOp::Add, order, Scope::Device));
    assert_kept(&Vec::from_iter(ordered), signatures);

    let queries = Query::ALL.iter().filter(|&&query| query != Query::PrintfBuffer);
    let ops = queries.map(|&query| Op::Query(query, if query.has_dimension() { 2 } else { 0 }));
    assert_kept(&Vec::from_iter(ops), &[(Type::I64, &[]), (Type::I32, &[])]);
}

#[test]
fn collectives() {
    let (truth, int, long) = (Type::I1, Type::I32, Type::I64);
    let signatures: &[(Type, &[Type])] = &[
        (truth, &[]),
        (INTS, &[]),
        (long, &[long]),
        (long, &[long, int]),
        (Type::F32, &[Type::F32]),
        (Type::F32, &[Type::F32, int]),
        (truth, &[truth]),
        (INTS, &[truth]),
        (truth, &[INTS]),
        (truth, &[INTS, int]),
        (int, &[INTS]),
    ];
    let combining = GroupOp::Reduce..=GroupOp::ClusteredReduce;
    let mut ops = Vec::new();
    for &op in GroupOp::ALL {
        if !combining.contains(&op) {
            ops.push(Op::Group(Scope::SubGroup, op, None));
            continue;
        }
        for &combine in Combine::ALL {
            ops.push(Op::Group(Scope::SubGroup, op, Some(combine)));
            if op != GroupOp::ClusteredReduce {
                ops.push(Op::Group(Scope::WorkGroup, op, Some(combine)));
            }
        }
    }
    assert_kept(&ops, signatures);
    let logical = [Scope::SubGroup, Scope::WorkGroup]
        .map(|scope| Op::Group(scope, GroupOp::Reduce, Some(Combine::Xor)));
    assert_kept(&logical, &[(truth, &[truth])]);
    assert_kept(&[Op::Group(Scope::WorkGroup, GroupOp::Broadcast, None)], &[(long, &[long; 4])]);
}

#[test]
fn conversions_keep_their_modes() {
    let convert = |from_signed, to_signed, saturate, rounding| {
        Op::Convert(Conversion { from_signed, to_signed, saturate, rounding })
    };
    let signs = [(false, false), (false, true), (true, false), (true, true)];
    let saturating = signs.map(|(from, to)| convert(from, to, true, Rounding::NearestEven));
    assert_kept(&saturating, &[(Type::I8, &[Type::I64])]);
    for signed in [false, true] {
        let to_int = Rounding::ALL.iter().map(|&rounding| convert(false, signed, true, rounding));
        assert_kept(&Vec::from_iter(to_int), &[(INTS, &[FLOATS])]);
        assert_kept(&[convert(signed, false, false, Rounding::Down)], &[(FLOATS, &[INTS])]);
    }
    assert_kept(&[convert(false, false, false, Rounding::Up)], &[(Type::F16, &[Type::F64])]);
}
