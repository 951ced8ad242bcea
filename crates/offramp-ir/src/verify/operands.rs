//! The types that each operation takes and gives.

use super::{Check, ext, images, require};
use crate::{
    AtomicOp, BinaryOp, CastOp, Combine, Function, GroupOp, Module, Op, Scalar, Scope, Space, Type,
    Value,
};

const BALLOT: Type = Type::new(Scalar::I32, 4);

pub(super) fn check(func: &Function, value: Value, module: Option<&Module>) -> Check {
    let inst = &func[value];
    let args: smallvec::SmallVec<[Type; 4]> = inst.args.iter().map(|&arg| func.ty(arg)).collect();
    let usable = args.iter().all(|ty| !ty.is_void() && ty.lanes > 0) && inst.ty.lanes > 0;
    require(usable, "an operand has no value")?;
    let valid = match &inst.op {
        Op::Param(index) => func.params().get(*index as usize) == Some(&value),
        Op::Return => {
            inst.ty.is_void() && args[..] == [func.ret][..usize::from(!func.ret.is_void())]
        }
        Op::GlobalAddr(id) => module.is_none_or(|module| {
            module.globals.get(id.index()).is_some_and(|global| inst.ty == Type::ptr(global.space))
        }),
        Op::Call(id) => module.is_none_or(|module| {
            let callee = module.functions.get(id.index());
            callee.is_some_and(|callee| callee.ret == inst.ty && callee.param_types() == args[..])
        }),
        Op::Ext(op) => ext::accepts(*op, inst.ty, &args),
        op => accepts(op, inst.ty, &args),
    };
    if valid {
        return Ok(());
    }
    Err(format!("`{}` cannot take {args:?} and give {}", inst.op, inst.ty))
}

pub(super) fn is_pointer(ty: Type) -> bool {
    ty.is_ptr() && !ty.is_vector()
}

pub(super) fn is_number(ty: Type) -> bool {
    (ty.is_int() && !ty.is_bool()) || ty.is_float()
}

fn is_index(ty: Type) -> bool {
    ty.is_int() && !ty.is_bool() && !ty.is_vector()
}

fn accepts(op: &Op, ty: Type, args: &[Type]) -> bool {
    let same = args.iter().all(|&arg| arg == ty);
    match (op, args) {
        (Op::Const(bits), []) => bits & !ty.mask() == 0,
        (Op::ConstVector(lanes), []) => {
            let fit = lanes.iter().all(|bits| bits & !ty.mask() == 0);
            fit && ty.is_vector() && lanes.len() == usize::from(ty.lanes)
        }
        (Op::Undef, []) => true,
        (Op::Slot { align, .. }, []) => align.is_power_of_two() && ty == Type::ptr(Space::Private),
        (Op::Phi(blocks), _) => same && blocks.len() == args.len() && !ty.is_void(),
        (Op::Unary(op), [_]) => same && is_number(ty) && op.is_float() == ty.is_float(),
        (Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor), [_, _]) => same && ty.is_int(),
        (Op::Binary(op), [_, _]) => same && is_number(ty) && op.is_float() == ty.is_float(),
        (Op::Fma | Op::MulAdd, [_, _, _]) => same && ty.is_float(),
        (Op::ICmp(_), &[x, y]) => x == y && !x.is_float() && ty == x.as_bool(),
        (Op::FCmp(_), &[x, y]) => x == y && x.is_float() && ty == x.as_bool(),
        (Op::Select, &[c, x, y]) => x == ty && y == ty && (c == Type::I1 || c == ty.as_bool()),
        (Op::Cast(op), &[from]) => accepts_cast(*op, from, ty),
        (Op::Convert(_), &[from]) => is_number(from) && is_number(ty) && from.lanes == ty.lanes,
        (Op::Dot, &[x, y]) => x == y && x.is_float() && ty == x.element(),
        (Op::PtrAdd, &[base, offset]) => base == ty && ty.is_ptr() && offset == ty.as_int(),
        (Op::Arg(_), []) => !ty.is_void() && !ty.is_vector() && !ty.is_bool(),
        (Op::Register(_, 0..3), []) => ty == Type::I32,
        (Op::Query(query, 0..3), []) => ty == query.ty(),
        (Op::StaticLocal | Op::DynamicLocal, []) => ty == Type::ptr(Space::Local),
        (Op::IsSpace(_), &[x]) => x == Type::ptr(Space::Generic) && ty == Type::I1,
        (Op::LaneShuffle, [_, _]) => same && ty == Type::I32,
        (Op::LaneBallot, [Type::I1]) => ty == Type::I64,
        (Op::Atomic(op, ..), &[pointer, ..]) => is_pointer(pointer) && atomic(*op, ty, &args[1..]),
        (Op::Group(Scope::SubGroup | Scope::WorkGroup, op, how), _) => group(*op, *how, ty, args),
        (Op::AsyncCopy { element_bytes: 1.. }, &[to, from, Type::I64, Type::I64, Type::I64]) => {
            is_pointer(to) && is_pointer(from) && ty == Type::I64
        }
        (&Op::Image(op, image), _) => images::accepts(op, image, ty, args),
        (Op::Cpu(op), _) => op.accepts(ty, args),
        (Op::TextureHandle { .. }, []) => ty == Type::I64,
        (
            Op::Texture(0..4),
            [Type::I64, Type::F32, Type::F32] | [Type::I64, Type::F32, Type::F32, Type::F32],
        ) => ty == Type::F32,
        _ if ty.is_void() => accepts_effect(op, args),
        _ => accepts_vector(op, ty, args) || accepts_load(op, ty, args),
    }
}

fn accepts_cast(op: CastOp, from: Type, to: Type) -> bool {
    let (ints, floats) = (from.is_int() && to.is_int(), from.is_float() && to.is_float());
    let valid = match op {
        CastOp::Bitcast => return is_number(from) && is_number(to) && from.bytes() == to.bytes(),
        CastOp::Trunc => ints && from.bits() > to.bits(),
        CastOp::ZExt | CastOp::SExt => ints && from.bits() < to.bits(),
        CastOp::FpExt => floats && from.bits() < to.bits(),
        CastOp::FpTrunc => floats && from.bits() > to.bits(),
        CastOp::FpToSi | CastOp::FpToUi => from.is_float() && to.is_int(),
        CastOp::SiToFp | CastOp::UiToFp => from.is_int() && to.is_float(),
        CastOp::PtrToInt => from.is_ptr() && to.scalar == Scalar::I64,
        CastOp::IntToPtr => from.scalar == Scalar::I64 && to.is_ptr(),
        CastOp::Space => from.is_ptr() && to.is_ptr(),
    };
    valid && from.lanes == to.lanes
}

fn accepts_vector(op: &Op, ty: Type, args: &[Type]) -> bool {
    match (op, args) {
        (Op::Splat, &[x]) => ty.is_vector() && x == ty.element(),
        (Op::Build, [_, _, ..]) => {
            args.len() == usize::from(ty.lanes) && args.iter().all(|&arg| arg == ty.element())
        }
        (Op::Extract(lane), &[x]) => x.is_vector() && *lane < x.lanes && ty == x.element(),
        (Op::Insert(lane), &[x, y]) => {
            x == ty && x.is_vector() && *lane < x.lanes && y == x.element()
        }
        (Op::ExtractDynamic, &[x, at]) => x.is_vector() && ty == x.element() && is_index(at),
        (Op::InsertDynamic, &[x, y, at]) => {
            x == ty && x.is_vector() && y == x.element() && is_index(at)
        }
        (Op::Shuffle(lanes), &[x, y]) => {
            let picks = lanes.iter().all(|&lane| lane / 2 < x.lanes);
            let shape = ty.scalar == x.scalar && lanes.len() == usize::from(ty.lanes);
            x == y && x.is_vector() && ty.is_vector() && shape && picks
        }
        (Op::Any | Op::All, &[x]) => x.is_bool() && x.is_vector() && ty == Type::I1,
        _ => false,
    }
}

fn is_access(align: u32, data: Type) -> bool {
    align.is_power_of_two() && !data.is_bool()
}

fn is_masked(align: u32, data: Type, mask: Type) -> bool {
    is_access(align, data) && data.is_vector() && mask == data.as_bool()
}

fn is_indexed(base: Type, indices: Type, data: Type) -> bool {
    let base_fits = base.is_ptr() && (base.lanes == 1 || base.lanes == data.lanes);
    base_fits && indices.lanes == data.lanes && matches!(indices.scalar, Scalar::I32 | Scalar::I64)
}

fn accepts_load(op: &Op, ty: Type, args: &[Type]) -> bool {
    match (op, args) {
        (Op::Load { align }, &[from]) => is_pointer(from) && is_access(*align, ty),
        (Op::MaskedLoad { align }, &[from, mask]) => {
            is_pointer(from) && is_masked(*align, ty, mask)
        }
        (Op::Gather { align, .. }, &[base, indices, mask]) => {
            is_indexed(base, indices, ty) && is_masked(*align, ty, mask)
        }
        _ => false,
    }
}

fn accepts_effect(op: &Op, args: &[Type]) -> bool {
    match (op, args) {
        (Op::Store { align }, &[to, x]) => is_pointer(to) && is_access(*align, x),
        (Op::MaskedStore { align }, &[to, x, mask]) => is_pointer(to) && is_masked(*align, x, mask),
        (Op::Scatter { align, .. }, &[base, indices, x, mask]) => {
            is_indexed(base, indices, x) && is_masked(*align, x, mask)
        }
        (Op::MemCopy { align }, &[to, from, Type::I64]) => {
            is_pointer(to) && is_pointer(from) && align.is_power_of_two()
        }
        (Op::MemSet { align }, &[to, Type::I8, Type::I64]) => {
            is_pointer(to) && align.is_power_of_two()
        }
        (Op::Barrier { execution, .. }, []) => {
            matches!(execution, Scope::SubGroup | Scope::WorkGroup)
        }
        (Op::Fence(..) | Op::WaitEvents | Op::Jump(_) | Op::Unreachable, []) => true,
        (Op::Branch(_), [Type::I1]) => true,
        (Op::Check(_), [failed, facts @ ..]) => {
            failed.is_bool() && facts.iter().all(|fact| fact.is_int())
        }
        (Op::Switch(table), &[x]) => {
            let mut cases = table.cases.clone();
            cases.sort_unstable();
            cases.dedup();
            let fit = cases.last().is_none_or(|&last| last <= x.mask());
            let counts = [cases.len() + 1, table.cases.len() + 1] == [table.targets.len(); 2];
            x.is_int() && !x.is_vector() && fit && counts
        }
        _ => false,
    }
}

fn atomic(op: AtomicOp, ty: Type, values: &[Type]) -> bool {
    let data = values.first().copied().unwrap_or(ty);
    let valid = match op {
        AtomicOp::Load => values.is_empty(),
        AtomicOp::Store => values.len() == 1 && ty.is_void(),
        AtomicOp::Exchange => values == [ty],
        AtomicOp::CompareExchange => values == [ty, ty] && ty.is_int(),
        AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax => values == [ty] && ty.is_float(),
        _ => values == [ty] && ty.is_int(),
    };
    valid && !data.is_vector() && data.bits() >= 32
}

fn group(op: GroupOp, how: Option<Combine>, ty: Type, args: &[Type]) -> bool {
    let combines = how.is_some_and(|how| match how {
        Combine::And | Combine::Or | Combine::Xor => ty.is_int(),
        _ => is_number(ty) && (how >= Combine::FAdd) == ty.is_float(),
    });
    match op {
        GroupOp::All | GroupOp::Any => args == [Type::I1] && ty == Type::I1,
        GroupOp::AllEqual => args.len() == 1 && ty == Type::I1,
        GroupOp::Elect => args.is_empty() && ty == Type::I1,
        GroupOp::Broadcast => {
            (2..=4).contains(&args.len())
                && args[0] == ty
                && args[1..].iter().all(|&id| is_index(id))
        }
        GroupOp::BroadcastFirst => args == [ty],
        GroupOp::Reduce | GroupOp::InclusiveScan | GroupOp::ExclusiveScan => {
            combines && args == [ty]
        }
        GroupOp::ClusteredReduce => combines && args == [ty, Type::I32],
        GroupOp::Ballot => args == [Type::I1] && ty == BALLOT,
        GroupOp::InverseBallot => args == [BALLOT] && ty == Type::I1,
        GroupOp::BallotBitExtract => args == [BALLOT, Type::I32] && ty == Type::I1,
        GroupOp::BallotBitCount
        | GroupOp::BallotInclusiveCount
        | GroupOp::BallotExclusiveCount
        | GroupOp::BallotFindLsb
        | GroupOp::BallotFindMsb => args == [BALLOT] && ty == Type::I32,
        GroupOp::EqMask | GroupOp::GeMask | GroupOp::GtMask | GroupOp::LeMask | GroupOp::LtMask => {
            args.is_empty() && ty == BALLOT
        }
        GroupOp::Shuffle | GroupOp::ShuffleXor | GroupOp::ShuffleUp | GroupOp::ShuffleDown => {
            args == [ty, Type::I32]
        }
        GroupOp::Rotate => args == [ty, Type::I32] || args == [ty, Type::I32, Type::I32],
    }
}
