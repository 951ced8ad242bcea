//! Answers work-item queries from registers and hidden arguments.

use super::launch::{Hidden, Launch, Variant};
use crate::host::{LINEAR_AXIS, SUB_GROUP_AXIS};
use crate::{BinaryOp, Builder, Flags, Function, Op, Query, Register, Target, Type, Value};

/// Answers the queries that `func` has so far.
pub(crate) fn answer_queries(
    func: &mut Function,
    variant: &Variant,
    target: &Target,
    launch: &mut Launch,
) {
    func.rewrite(|b, value| {
        let Op::Query(query, axis) = b.func[value].op else { return None };
        let mut queries = Queries { b, variant, target, launch };
        Some(queries.answer(query, axis))
    });
}

/// `x * y + z`, known not to overflow.
pub(crate) fn exact_mul_add(b: &mut Builder<'_>, x: Value, y: Value, z: Value) -> Value {
    let (ty, exact) = (b.ty(x), Flags::NSW | Flags::NUW);
    let product = b.push_with(Op::Binary(BinaryOp::Mul), ty, &[x, y], exact);
    b.push_with(Op::Binary(BinaryOp::Add), ty, &[product, z], exact)
}

/// Reads a register, or gives its value if the group size decides it.
pub(crate) fn register(
    b: &mut Builder<'_>,
    register: Register,
    axis: u8,
    group_size: Option<[u32; 3]>,
) -> Value {
    match (register, group_size.map(|size| size[usize::from(axis)])) {
        (Register::GroupSize, Some(size)) => b.constant(Type::I32, size.into()),
        (Register::LocalId, Some(1)) => b.constant(Type::I32, 0),
        _ => b.push(Op::Register(register, axis), Type::I32, &[]),
    }
}

/// The `i32` position of the work-item in its group.
pub(crate) fn linear_id(b: &mut Builder<'_>, group_size: Option<[u32; 3]>) -> Value {
    let outermost = register(b, Register::LocalId, 2, group_size);
    [1, 0].into_iter().fold(outermost, |outer, axis| {
        let [size, id] = [Register::GroupSize, Register::LocalId]
            .map(|each| register(b, each, axis, group_size));
        exact_mul_add(b, outer, size, id)
    })
}

/// The `i32` number of work-items in the group.
pub(crate) fn group_items(b: &mut Builder<'_>, group_size: Option<[u32; 3]>) -> Value {
    let [x, y, z] = [0, 1, 2].map(|axis| register(b, Register::GroupSize, axis, group_size));
    let plane = b.binary(BinaryOp::Mul, x, y);
    b.binary(BinaryOp::Mul, plane, z)
}

struct Queries<'a, 'f> {
    b: &'a mut Builder<'f>,
    variant: &'a Variant,
    target: &'a Target,
    launch: &'a mut Launch,
}

impl Queries<'_, '_> {
    fn answer(&mut self, query: Query, axis: u8) -> Value {
        let general = self.variant.general;
        let answer = match query {
            Query::LocalId => self.register(Register::LocalId, axis),
            Query::LocalLinearId => self.linear_id(),
            Query::GlobalLinearId => self.global_linear_id(),
            Query::WorkDim => self.launch.read(self.b, Hidden::WorkDim),
            Query::PrintfBuffer => return self.launch.read(self.b, Hidden::PrintfBuffer),
            Query::GlobalId if general => {
                let parts =
                    [Query::GroupId, Query::EnqueuedLocalSize, Query::GlobalOffset, Query::LocalId];
                let [group, size, offset, id] = parts.map(|part| self.answer(part, axis));
                let start = self.b.binary(BinaryOp::Mul, group, size);
                let start = self.b.binary(BinaryOp::Add, start, offset);
                self.b.binary(BinaryOp::Add, start, id)
            }
            Query::GroupId if general => {
                let id = self.register(Register::GroupId, axis);
                let id = self.b.resize(id, Type::I64, false);
                let first = self.launch.read(self.b, Hidden::FirstGroup(axis));
                self.b.binary(BinaryOp::Add, first, id)
            }
            Query::GlobalSize if general => self.launch.read(self.b, Hidden::GlobalSize(axis)),
            Query::EnqueuedLocalSize if general => {
                self.launch.read(self.b, Hidden::GroupSize(axis))
            }
            Query::NumGroups if general => self.launch.read(self.b, Hidden::GroupCount(axis)),
            Query::GlobalOffset if general => self.launch.read(self.b, Hidden::GlobalOffset(axis)),
            Query::GlobalId => {
                let parts = [Register::GroupId, Register::GroupSize, Register::LocalId];
                let [group, size, id] = parts.map(|part| self.register(part, axis));
                exact_mul_add(self.b, group, size, id)
            }
            Query::GlobalSize => {
                let [count, size] = [Register::GroupCount, Register::GroupSize]
                    .map(|part| self.register(part, axis));
                self.b.binary(BinaryOp::Mul, count, size)
            }
            Query::GroupId => self.register(Register::GroupId, axis),
            Query::LocalSize | Query::EnqueuedLocalSize => self.register(Register::GroupSize, axis),
            Query::NumGroups => self.register(Register::GroupCount, axis),
            Query::GlobalOffset => self.b.constant(Type::I32, 0),
            _ => self.sub_group(query),
        };
        self.b.resize(answer, query.ty(), false)
    }

    fn register(&mut self, which: Register, axis: u8) -> Value {
        register(self.b, which, axis, self.variant.group_size)
    }

    /// The host works this out for each region, to suit the order in which it runs work-items.
    fn linear_id(&mut self) -> Value {
        match self.target.is_host() {
            true => self.b.push(Op::Register(Register::LocalId, LINEAR_AXIS), Type::I32, &[]),
            false => linear_id(self.b, self.variant.group_size),
        }
    }

    fn global_linear_id(&mut self) -> Value {
        let zero = self.b.constant(Type::I64, 0);
        [2, 1, 0].into_iter().fold(zero, |outer, axis| {
            let parts = [Query::GlobalId, Query::GlobalOffset, Query::GlobalSize];
            let [id, offset, size] = parts.map(|part| self.answer(part, axis));
            let id = self.b.binary(BinaryOp::Sub, id, offset);
            exact_mul_add(self.b, outer, size, id)
        })
    }

    fn enqueued_items(&mut self) -> Value {
        let [x, y, z] = [0, 1, 2].map(|axis| self.answer(Query::EnqueuedLocalSize, axis));
        let plane = self.b.binary(BinaryOp::Mul, x, y);
        let items = self.b.binary(BinaryOp::Mul, plane, z);
        self.b.resize(items, Type::I32, false)
    }

    fn sub_group(&mut self, query: Query) -> Value {
        let (lanes, size) = (u64::from(self.target.sub_group_size), self.variant.group_size);
        let items = match query {
            Query::EnqueuedNumSubGroups | Query::MaxSubGroupSize => self.enqueued_items(),
            _ => group_items(self.b, size),
        };
        let id = self.linear_id();
        let b = &mut *self.b;
        match query {
            Query::SubGroupLocalId if self.target.is_host() && lanes > 1 => {
                b.push(Op::Register(Register::LocalId, SUB_GROUP_AXIS), Type::I32, &[])
            }
            Query::SubGroupId => b.binary_imm(BinaryOp::UDiv, id, lanes),
            Query::SubGroupLocalId => b.binary_imm(BinaryOp::URem, id, lanes),
            Query::SubGroupSize | Query::MaxSubGroupSize if lanes == 1 => b.constant(Type::I32, 1),
            Query::MaxSubGroupSize => b.binary_imm(BinaryOp::UMin, items, lanes),
            Query::SubGroupSize => {
                let first = b.binary_imm(BinaryOp::And, id, !(lanes - 1));
                let left = b.binary(BinaryOp::Sub, items, first);
                b.binary_imm(BinaryOp::UMin, left, lanes)
            }
            _ => {
                let rounded = b.binary_imm(BinaryOp::Add, items, lanes - 1);
                b.binary_imm(BinaryOp::UDiv, rounded, lanes)
            }
        }
    }
}
