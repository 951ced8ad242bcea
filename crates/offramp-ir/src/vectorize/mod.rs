//! Runs several work-items at once, one in each lane of a vector.

mod divergence;
mod shape;

pub(crate) use divergence::{Divergence, Lanes};

/// The dimension of the local id that stands for the work-item's lane in its vector.
pub(crate) const LANE_AXIS: u8 = 3;

use crate::{Builder, Function, Op, Register, Target, Type, Value};

/// The work-items that one run of a body is for.
pub(crate) struct Items {
    /// The local id of the first.
    pub first: [Value; 3],
    /// The size of the group in x, if it may end before the vector does.
    pub row_end: Option<Value>,
}

pub(crate) struct Plan;
impl Plan {
    pub(crate) fn width(&self) -> u16 {
        1
    }
    pub(crate) fn emit(&self, _: &mut Builder<'_>, _: &[Value], _: &Items) -> String {
        String::new()
    }
}
pub(crate) fn plan(_: &Function, _: Option<u32>, _: u64, _: &Target) -> Result<Plan, &'static str> {
    Err("the target has no vectors")
}

/// Copies `body` for the one work-item with the local id `id`, and leaves the builder after it.
pub(crate) fn copy_scalar(b: &mut Builder<'_>, body: &Function, args: &[Value], id: [Value; 3]) {
    for block in crate::passes::splice(b, body, args, crate::Loc::default()).0 {
        for value in b.func[block].insts.clone() {
            if let Op::Register(Register::LocalId, axis) = b.func[value].op {
                let zero = b.constant(Type::I32, 0);
                let id = id.get(usize::from(axis)).copied().unwrap_or(zero);
                b.func[value] =
                    crate::Inst::new(Op::Binary(crate::BinaryOp::Add), Type::I32, &[id, zero]);
            }
        }
    }
}
