//! Cuts slots into the parts that become variables, and accesses pieces of such a part.

use super::Addresses;
use crate::{Builder, Function, Scalar, Type, Value};

/// Overlapping accesses that span more than this stay in memory.
const MAX_PART_BYTES: u64 = 128;

/// The variables of a function: each is a run of a slot that no access crosses.
pub(super) struct Parts {
    /// The type of each variable.
    pub types: Vec<Type>,
    /// For each load and store, by value: its variable and its offset within that.
    pub accesses: Vec<Option<(usize, u32)>>,
}

impl Parts {
    pub(super) fn new(func: &Function, addresses: &Addresses) -> Self {
        let describe =
            |value| addresses.access(func, value).map(|(slot, at, ty)| (slot, at, ty, value));
        let mut all: Vec<_> = func.placed().filter_map(describe).collect();
        all.sort_by_key(|&(slot, offset, ty, _)| (slot, offset, std::cmp::Reverse(ty.bytes())));
        let mut parts = Self { types: Vec::new(), accesses: vec![None; func.value_count()] };
        let mut rest = &all[..];
        while let Some(&(slot, start, widest, _)) = rest.first() {
            let mut end = start + 1;
            let mut overlaps = |access: &&(Value, u64, Type, Value)| {
                let overlaps = access.0 == slot && access.1 < end;
                if overlaps {
                    end = end.max(access.1 + u64::from(access.2.bytes()));
                }
                overlaps
            };
            let run;
            (run, rest) = rest.split_at(rest.iter().take_while(&mut overlaps).count());
            let ty = match end - start {
                bytes if bytes == u64::from(widest.bytes()) => widest,
                bytes @ ..=MAX_PART_BYTES => Type::new(Scalar::I8, bytes as u16),
                _ => continue,
            };
            for &(_, offset, _, value) in run {
                parts.accesses[value.index()] = Some((parts.types.len(), (offset - start) as u32));
            }
            parts.types.push(ty);
        }
        parts
    }
}

/// A lane type that both `whole` and a `piece` at `offset` in it consist of.
fn common_lane(whole: Type, offset: u32, piece: Type) -> Type {
    let bytes = 1 << (offset | whole.bytes() | piece.lane_bytes()).trailing_zeros();
    let lane = [whole, piece].into_iter().find(|ty| ty.lane_bytes() == bytes && !ty.is_ptr());
    lane.map(Type::element).or(Type::int(bytes * 8)).unwrap_or(Type::I8)
}

fn as_lanes(b: &mut Builder<'_>, x: Value, lane: Type) -> Value {
    b.reinterpret(x, lane.with_lanes((b.ty(x).bytes() / lane.bytes()) as u16))
}

/// The `ty` at `offset` in `whole`.
pub(super) fn read(b: &mut Builder<'_>, whole: Value, offset: u32, ty: Type) -> Value {
    if b.ty(whole).bytes() == ty.bytes() {
        return b.reinterpret(whole, ty);
    }
    let lane = common_lane(b.ty(whole), offset, ty);
    let whole = as_lanes(b, whole, lane);
    let lanes = offset / lane.bytes()..(offset + ty.bytes()) / lane.bytes();
    let lanes: Vec<_> = lanes.map(|index| b.extract(whole, index as u16)).collect();
    let piece = b.build(&lanes);
    b.reinterpret(piece, ty)
}

/// `whole` with `piece` written at `offset`.
pub(super) fn write(b: &mut Builder<'_>, whole: Value, offset: u32, piece: Value) -> Value {
    let ty = b.ty(whole);
    if ty.bytes() == b.ty(piece).bytes() {
        return b.reinterpret(piece, ty);
    }
    let lane = common_lane(ty, offset, b.ty(piece));
    let (mut whole, piece) = (as_lanes(b, whole, lane), as_lanes(b, piece, lane));
    for index in 0..b.ty(piece).lanes {
        let element = b.extract(piece, index);
        whole = b.insert(whole, (offset / lane.bytes()) as u16 + index, element);
    }
    b.reinterpret(whole, ty)
}
