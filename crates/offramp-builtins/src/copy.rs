//! Asynchronous copies. They finish at once, so waiting for one is a barrier.

use offramp_ir::{BinaryOp, Builder, IntCmp, Op, Query, Space, Target, Type, Value};

use crate::emit::Emit;

/// Copies `[to, from, count, stride, event]` and gives the event.
pub(crate) fn async_copy(
    b: &mut Builder<'_>,
    target: &Target,
    element_bytes: u32,
    [to, from, count, stride, event]: [Value; 5],
) -> Value {
    let align = 1 << element_bytes.max(1).trailing_zeros();
    let one = b.constant(Type::I64, 1);
    let strides =
        if b.ty(to).space() == Some(Space::Local) { [one, stride] } else { [stride, one] };
    let copy_element = |b: &mut Builder<'_>, index| {
        let [to, from] = [(to, strides[0]), (from, strides[1])].map(|(base, stride)| {
            let position = b.binary(BinaryOp::Mul, index, stride);
            b.ptr_index(base, position, element_bytes.into())
        });
        b.mem_copy(to, from, element_bytes.into(), align);
    };
    let item = b.query(Query::LocalLinearId, 0);
    if target.is_host() {
        // A group runs on one thread, so nothing is gained by sharing the copy out.
        let is_first = b.icmp_imm(IntCmp::Eq, item, 0);
        b.when(is_first, |b| {
            if b.func.as_const(stride) == Some(1) {
                // A size that wrapped could pass for one that is in bounds.
                let count =
                    b.binary_imm(BinaryOp::UMin, count, u64::MAX / u64::from(element_bytes));
                let bytes = b.binary_imm(BinaryOp::Mul, count, element_bytes.into());
                b.push(Op::MemCopy { align }, Type::VOID, &[to, from, bytes]);
            } else {
                let zero = b.constant(Type::I64, 0);
                b.counted_loop(zero, count, one, copy_element);
            }
        });
    } else {
        let [x, y, z] = [0, 1, 2].map(|dimension| b.query(Query::LocalSize, dimension));
        let plane = b.binary(BinaryOp::Mul, x, y);
        let items = b.binary(BinaryOp::Mul, plane, z);
        b.counted_loop(item, count, items, copy_element);
    }
    event
}
