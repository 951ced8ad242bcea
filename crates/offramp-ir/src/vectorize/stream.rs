//! Stores that go round the cache, for outputs that would not fit in it. They spare the processor
//! reading each line before it overwrites it.

use super::Plan;
use super::memory::{CACHE_LINE, Pattern};
use super::prefetch::Sources;
use super::values::Vectorizer;
use crate::{BinaryOp, CpuOp, Function, IntCmp, Op, Register, Space, Target, Type, Value};

/// The most stores of one body that stream. A core has few buffers for them.
const MAX_STORES: usize = 4;

/// For each store that may stream, the number of groups from which it does.
#[derive(Default)]
pub(super) struct Streaming(Vec<(Value, u64)>);

/// What `pointer` is an offset from.
fn root(body: &Function, mut pointer: Value) -> Value {
    while body[pointer].op == Op::PtrAdd {
        pointer = body[pointer].args[0];
    }
    pointer
}

impl Streaming {
    /// Finds the stores with which one-dimensional groups fill a buffer that they do not read.
    pub(super) fn new(plan: &Plan, group_size: Option<[u32; 3]>, target: &Target) -> Self {
        let body = &plan.body;
        let Some([items, 1, 1]) = group_size else { return Self::default() };
        if target.cache_bytes == 0 || !target.cpu_ops.contains(&CpuOp::StreamStore) {
            return Self::default();
        }
        let loads = body.placed().filter(|&value| matches!(body[value].op, Op::Load { .. }));
        let read: Vec<_> = loads.map(|load| root(body, body[load].args[0])).collect();
        let loops = &plan.divergence.loops;
        let once = loops.order().iter().filter(|&&block| loops.innermost(block).is_none());
        let streams = once.flat_map(|&block| &body[block].insts).filter_map(|&store| {
            let (Op::Store { .. }, &[pointer, data]) = (&body[store].op, &body[store].args[..])
            else {
                return None;
            };
            let ty = body.ty(data);
            let fills_lines = plan.pattern(store) == Some(Pattern::Strided { step: ty.lanes })
                && ty.lanes.is_power_of_two()
                && ty.bytes() * u32::from(plan.tile.width) * 8 >= target.vector_bits;
            let is_output = body.ty(pointer).space() == Some(Space::Global)
                && !read.contains(&root(body, pointer))
                && Sources::of(body, pointer).find(body, Register::GroupId, 0).is_some();
            let groups = target.cache_bytes / (u64::from(items) * u64::from(ty.bytes()));
            (fills_lines && is_output).then_some((store, groups))
        });
        Self(
            Some(streams.collect::<Vec<_>>())
                .filter(|all| all.len() <= MAX_STORES)
                .unwrap_or_default(),
        )
    }
}

impl Vectorizer<'_> {
    /// Whether `store`, whose first address is `pointer`, streams this time; `None` if it never does.
    pub(super) fn streams(&mut self, store: Value, pointer: Value) -> Option<Value> {
        let &(_, least) = self.streaming.0.iter().find(|entry| entry.0 == store)?;
        let b = &mut self.b;
        let one = b.constant(Type::I64, 1);
        let groups = (0..3).fold(one, |product, axis| {
            let count = b.push(Op::Register(Register::GroupCount, axis), Type::I32, &[]);
            let count = b.resize(count, Type::I64, false);
            b.binary(BinaryOp::Mul, product, count)
        });
        let is_large = b.icmp_imm(IntCmp::Uge, groups, least);
        let address = b.reinterpret(pointer, Type::I64);
        let bytes = self.body.ty(self.body[store].args[1]).bytes() * u32::from(self.tile.width);
        let misalignment =
            b.binary_imm(BinaryOp::And, address, u64::from(bytes.min(CACHE_LINE as u32)) - 1);
        let is_aligned = b.icmp_imm(IntCmp::Eq, misalignment, 0);
        let (is_possible, is_full) = (self.both(is_large, is_aligned), self.all_active());
        Some(self.both(is_possible, is_full))
    }
}
