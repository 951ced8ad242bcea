//! Vector loads and stores, asynchronous copies, address space queries and `printf`.

use offramp_ir::{CastOp, ExtOp, Fences, Op, Rounding, Space, Type, Value};
use smallvec::SmallVec;

use super::Call;
use super::mangling::Element;
use super::math::split_rounding;

/// `vloadn`, `vstoren` and their forms for `half`.
pub(super) fn vector_access(call: &mut Call<'_, '_>) -> Option<Value> {
    let (name, rounding) = split_rounding(call.name);
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_vector = stem.len() < name.len();
    let lanes = Some(call.ty.lanes.into());
    let mode = rounding.map(|rounding| match rounding {
        Rounding::NearestEven => 0,
        Rounding::Zero => 1,
        Rounding::Up => 2,
        Rounding::Down => 3,
    });
    let (op, literal) = match (stem, is_vector, mode) {
        ("vload", true, None) => (ExtOp::Vloadn, lanes),
        ("vload_half" | "vloada_half", false, None) => (ExtOp::VloadHalf, None),
        ("vload_half", true, None) => (ExtOp::VloadHalfn, lanes),
        ("vloada_half", true, None) => (ExtOp::VloadaHalfn, lanes),
        ("vstore", true, None) => (ExtOp::Vstoren, None),
        ("vstore_half" | "vstorea_half", false, None) => (ExtOp::VstoreHalf, None),
        ("vstore_half" | "vstorea_half", false, _) => (ExtOp::VstoreHalfR, mode),
        ("vstore_half", true, None) => (ExtOp::VstoreHalfn, None),
        ("vstore_half", true, _) => (ExtOp::VstoreHalfnR, mode),
        ("vstorea_half", true, None) => (ExtOp::VstoreaHalfn, None),
        ("vstorea_half", true, _) => (ExtOp::VstoreaHalfnR, mode),
        _ => return None,
    };
    let mut args = SmallVec::<[Value; 4]>::from_slice(call.args);
    args.extend(literal.map(|literal| call.b.constant(Type::I32, literal)));
    Some(call.emit(Op::Ext(op), &args))
}

pub(super) fn miscellaneous(call: &mut Call<'_, '_>) -> Option<Value> {
    Some(match (call.name, call.args) {
        ("printf", [_, ..]) => call.emit(Op::Ext(ExtOp::Printf), call.args),
        ("prefetch", &[pointer, _]) => pointer,
        ("async_work_group_copy", &[to, from, count, event]) => {
            let stride = call.b.constant(Type::I64, 1);
            async_copy(call, [to, from, count, stride], event)?
        }
        ("async_work_group_strided_copy", &[to, from, count, stride, event]) => {
            async_copy(call, [to, from, count, stride], event)?
        }
        ("wait_group_events", [_, _]) => call.emit(Op::WaitEvents, &[]),
        ("__to_global" | "__to_local" | "__to_private", &[pointer]) => {
            let is_there = call.b.push(Op::IsSpace(call.ty.space()?), Type::I1, &[pointer]);
            let narrowed = call.b.cast(CastOp::Space, pointer, call.ty);
            let null = call.b.constant(call.ty, 0);
            call.b.select(is_there, narrowed, null)
        }
        ("get_fence", &[pointer]) => {
            let is_local = call.b.push(Op::IsSpace(Space::Local), Type::I1, &[pointer]);
            let [local, global] = [Fences::LOCAL, Fences::GLOBAL]
                .map(|fence| call.b.constant(call.ty, fence.bits().into()));
            call.b.select(is_local, local, global)
        }
        _ => return None,
    })
}

fn async_copy(call: &mut Call<'_, '_>, operands: [Value; 4], event: Value) -> Option<Value> {
    let pointee = call.params.first()?;
    let Element::Number { scalar, .. } = pointee.element else { return None };
    let element_bytes = Type::new(scalar, pointee.lanes).padded_bytes();
    let [to, from, count, stride] = operands;
    // Before clang 17 an event is a pointer.
    let event = call.b.reinterpret(event, Type::I64);
    let args = [to, from, count, stride, event];
    let event = call.b.push(Op::AsyncCopy { element_bytes }, Type::I64, &args);
    Some(call.b.reinterpret(event, call.ty))
}
