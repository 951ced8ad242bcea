//! How a body's work-items are numbered and laid over the lanes of vectors.

use crate::lower::{group_items, linear_id, register};
use crate::vectorize::{LANE_AXIS, Tile, needs_lockstep};
use crate::{BinaryOp, Builder, Function, Op, Register, Target, Type, Value, passes};

/// The dimension of the local id that stands for the work-item's position in its group.
pub(crate) const LINEAR_AXIS: u8 = 4;
/// The one that stands for its position in its sub-group.
pub(crate) const SUB_GROUP_AXIS: u8 = 5;

/// A tile of a sub-group has rows of at least this many work-items.
const MIN_ROW: u32 = 4;

/// The loops over the work-items of one body.
pub(super) struct Layout {
    group_size: Option<[u32; 3]>,
    /// Whether the group runs as one long row, and the body works out its local ids from that.
    is_flat: bool,
    /// The shape of a sub-group, if its work-items must run in lockstep.
    pub sub_group: Option<Tile>,
}

impl Layout {
    /// Chooses for `body`, and rewrites its ids to suit.
    pub(super) fn apply(
        body: &mut Function,
        group_size: Option<[u32; 3]>,
        target: &Target,
    ) -> Self {
        let lanes = target.sub_group_size;
        let in_lockstep = body.placed().any(|value| needs_lockstep(&body[value].op));
        let in_rows = group_size.and_then(|size| sub_group_in_rows(size, lanes));
        let is_column = target.vector_bits > 0 && group_size.is_some_and(|size| size[0] == 1);
        let this = Self {
            group_size,
            is_flat: if in_lockstep { in_rows.is_none() } else { is_column },
            sub_group: in_lockstep
                .then(|| in_rows.unwrap_or(Tile { width: lanes as u16, rows: 1 })),
        };
        body.rewrite(|b, value| match b.func[value].op {
            Op::Register(Register::LocalId, axis) => this.id(b, axis, lanes),
            _ => None,
        });
        passes::clean_up(body, &[]);
        this
    }

    /// The trip counts of the three loops, if they are known.
    pub(super) fn known_sizes(&self) -> Option<[u32; 3]> {
        let flat = |size: [u32; 3]| [size.into_iter().fold(1, u32::saturating_mul), 1, 1];
        self.group_size.map(|size| if self.is_flat { flat(size) } else { size })
    }

    /// The trip counts of the three loops.
    pub(super) fn sizes(&self, b: &mut Builder<'_>) -> [Value; 3] {
        match self.known_sizes() {
            None if self.is_flat => {
                let one = b.constant(Type::I32, 1);
                [group_items(b, None), one, one]
            }
            known => [0, 1, 2].map(|axis| register(b, Register::GroupSize, axis, known)),
        }
    }

    /// What stands for the local id in `axis`, unless it stays.
    fn id(&self, b: &mut Builder<'_>, axis: u8, lanes: u32) -> Option<Value> {
        match axis {
            LINEAR_AXIS => Some(self.linear(b)),
            SUB_GROUP_AXIS if self.sub_group.is_some() => {
                Some(b.push(Op::Register(Register::LocalId, LANE_AXIS), Type::I32, &[]))
            }
            SUB_GROUP_AXIS => {
                let linear = self.linear(b);
                Some(b.binary_imm(BinaryOp::URem, linear, lanes.into()))
            }
            0..=2 if self.is_flat => Some(self.unflatten(b, axis)),
            _ => None,
        }
    }

    fn linear(&self, b: &mut Builder<'_>) -> Value {
        match self.is_flat {
            true => b.push(Op::Register(Register::LocalId, 0), Type::I32, &[]),
            false => linear_id(b, self.group_size),
        }
    }

    fn unflatten(&self, b: &mut Builder<'_>, axis: u8) -> Value {
        let mut id = self.linear(b);
        for inner in 0..axis {
            let size = register(b, Register::GroupSize, inner, self.group_size);
            id = b.binary(BinaryOp::UDiv, id, size);
        }
        let outer = usize::from(axis) + 1..;
        if self.group_size.is_some_and(|size| size[outer].iter().all(|&extent| extent == 1)) {
            return id;
        }
        let size = register(b, Register::GroupSize, axis, self.group_size);
        b.binary(BinaryOp::URem, id, size)
    }
}

/// The shape of every sub-group of `lanes` work-items, if that is one rectangle.
fn sub_group_in_rows([row, height, _]: [u32; 3], lanes: u32) -> Option<Tile> {
    let (width, rows) = (row.min(lanes), lanes / row.clamp(1, lanes));
    let is_whole =
        width * rows == lanes && row.is_multiple_of(width) && height.is_multiple_of(rows);
    (is_whole && width >= MIN_ROW.min(lanes))
        .then_some(Tile { width: width as u16, rows: rows as u16 })
}
