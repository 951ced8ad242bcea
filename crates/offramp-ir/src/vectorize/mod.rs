//! Runs several work-items at once, one in each lane of a vector.
//!
//! [`divergence`] finds which values and branches differ between neighbours ([`shape`], [`guess`]),
//! and [`plan`] picks a [`width`] by its [`cost`] or says why not. [`flow`] then emits the blocks under
//! masks, with [`values`] for arithmetic, [`guards`] for what is only likely, and [`memory`] and
//! [`lanes`] for accesses. What all lanes agree on stays scalar, and a block that no lane wants is
//! skipped. [`runs`], [`conditions`] and [`prefetch`] improve a body before that; [`window`] and
//! [`stream`] are ways to access memory that pay only sometimes. A plan may also keep a kernel's
//! own vectors [`packed`], or lay its lanes along the group's [`columns`].

mod columns;
mod combine;
mod conditions;
mod cost;
mod divergence;
mod flow;
mod guards;
mod guess;
mod lanes;
mod memory;
mod packed;
mod plan;
mod prefetch;
mod pressure;
mod row_end;
mod runs;
mod shape;
mod stream;
mod values;
mod width;
mod window;

pub(crate) use columns::plan_along_columns;
pub(crate) use divergence::{Divergence, Lanes};
pub(crate) use memory::concatenate;
pub(crate) use plan::{Plan, plan, plan_sub_group};
pub(crate) use prefetch::Counter;

use crate::{BinaryOp, Builder, Function, Inst, Loc, Op, Register, Type, Value, passes};

/// The dimension of the local id that stands for the work-item's lane in its vector.
pub(crate) const LANE_AXIS: u8 = 3;

/// Whether the work-items of a sub-group have to do `op` together.
pub(crate) fn needs_lockstep(op: &Op) -> bool {
    matches!(op, Op::LaneShuffle | Op::LaneBallot | Op::Barrier { .. })
}

/// The shape of the work-items in one vector, row after row. Both sides are powers of two, and a
/// tile starts at multiples of them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Tile {
    pub width: u16,
    pub rows: u16,
}

impl Tile {
    /// One work-item.
    pub(crate) const SINGLE: Self = Self { width: 1, rows: 1 };

    pub(crate) fn lanes(self) -> u16 {
        self.width * self.rows
    }
}

/// The work-items that one run of a body is for.
pub(crate) struct Items {
    /// The local id of the first.
    pub first: [Value; 3],
    /// The size of the group in x, if it may end before the vector does.
    pub row_end: Option<Value>,
}

/// Copies `body` for the one work-item with the local id `id`, and leaves the builder after it.
pub(crate) fn copy_scalar(b: &mut Builder<'_>, body: &Function, args: &[Value], id: [Value; 3]) {
    let zero = b.constant(Type::I32, 0);
    let (blocks, _) = passes::splice(b, body, args, Loc::default());
    for block in blocks {
        for value in b.func[block].insts.clone() {
            if let Op::Register(Register::LocalId, axis) = b.func[value].op {
                let id = id.get(usize::from(axis)).copied().unwrap_or(zero);
                b.func[value] = Inst::new(Op::Binary(BinaryOp::Add), Type::I32, &[id, zero]);
            }
        }
    }
}
