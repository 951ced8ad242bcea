//! What an instruction does. Operands are listed in brackets.

use serde::{Deserialize, Serialize};

use crate::host::op::CpuOp;
use crate::{
    AtomicOp, BinaryOp, Block, CastOp, Combine, ExtOp, Fences, FloatCmp, FuncId, GlobalId, GroupOp,
    ImageOp, ImageType, IntCmp, Order, Query, Register, Rounding, Scope, Space, UnaryOp,
};

/// The modes of an [`Op::Convert`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Conversion {
    /// Whether an integer operand is signed.
    pub from_signed: bool,
    /// Whether an integer result is signed.
    pub to_signed: bool,
    /// Whether an integer result is clamped to its range, with NaN giving 0.
    pub saturate: bool,
    /// How an inexact result is rounded.
    pub rounding: Rounding,
}

/// The destinations of an [`Op::Switch`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SwitchTable {
    /// Distinct values, zero-extended.
    pub cases: Vec<u64>,
    /// The block for each case, and then the default block.
    pub targets: Vec<Block>,
}

/// An operation. Those down to [`Op::Unreachable`] are *core*; the rest are *high* unless they say
/// otherwise.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    /// Floats. The function's parameter of this number.
    Param(u32),
    /// Floats. These bits, zero-extended, in every lane. A pointer of 0 is null.
    Const(u64),
    /// Floats. The bits of each lane, which are not all equal.
    ConstVector(Box<[u64]>),
    /// Floats. An unspecified value; zero will do.
    Undef,
    /// Floats. The address of a global, in its space. In a lowered kernel the index is into
    /// [`LoweredKernel::constants`](crate::LoweredKernel).
    GlobalAddr(GlobalId),
    /// Floats. The private address of uninitialised memory that lives as long as the call. Each
    /// such instruction is a slot of its own.
    Slot {
        /// In bytes.
        size: u64,
        /// A power of two.
        align: u32,
    },

    /// `[one value for each block]`: one entry for each distinct predecessor.
    Phi(Vec<Block>),
    /// `[x]`.
    Unary(UnaryOp),
    /// `[x, y]`.
    Binary(BinaryOp),
    /// `[x, y, z]`: `x * y + z`, rounded once.
    Fma,
    /// `[x, y, z]`: `x * y + z`, rounded once or twice, whichever is faster.
    MulAdd,
    /// `[x, y]`: one `i1` for each lane.
    ICmp(IntCmp),
    /// `[x, y]`: one `i1` for each lane.
    FCmp(FloatCmp),
    /// `[condition, if true, if false]`. The condition is one `i1`, or one for each lane.
    Select,
    /// `[x]`.
    Cast(CastOp),
    /// `[pointer, i64 bytes]`, lane by lane. The result may lie outside the object.
    PtrAdd,

    /// `[scalar]`: that value in every lane.
    Splat,
    /// `[one scalar for each lane]`.
    Build,
    /// `[vector]`: this lane.
    Extract(u16),
    /// `[vector, scalar]`: the vector with this lane replaced.
    Insert(u16),
    /// `[x, y]`, vectors of one type: two or more lanes picked from `x` followed by `y`.
    Shuffle(Box<[u16]>),
    /// `[vector of i1]`: whether any lane is true.
    Any,
    /// `[vector of i1]`: whether every lane is true.
    All,

    /// `[pointer]`. Touches exactly [`Type::bytes`](crate::Type::bytes).
    Load {
        /// What the address is a multiple of. May be less than a lane, for packed structs.
        align: u32,
    },
    /// `[pointer, value]`.
    Store {
        /// As for a load.
        align: u32,
    },
    /// `[pointer, mask]`: consecutive lanes. One that is masked off is not read and gives zero.
    MaskedLoad {
        /// As for a load.
        align: u32,
    },
    /// `[pointer, value, mask]`: consecutive lanes. One that is masked off is not written.
    MaskedStore {
        /// As for a load.
        align: u32,
    },
    /// `[base, indices, mask]`: each lane from `base + sign_extend(index) * scale`, or zero if
    /// masked off. The base is one pointer, or one for each lane; the indices are `i32` or `i64`.
    Gather {
        /// Of each lane's address.
        align: u32,
        /// Bytes for each step of an index.
        scale: u32,
    },
    /// `[base, indices, value, mask]`, addressed as a gather. Lanes are written lowest first.
    Scatter {
        /// Of each lane's address.
        align: u32,
        /// Bytes for each step of an index.
        scale: u32,
    },
    /// An atomic access through a naturally aligned pointer. A front end that meets an order or
    /// scope that is not a constant uses the strongest.
    Atomic(AtomicOp, Order, Scope),
    /// `[]`: orders this work-item's accesses as seen within the scope.
    Fence(Order, Scope, Fences),

    /// `[]`: waits for the work-group or sub-group. Core on GPUs only, as are the next seven.
    Barrier {
        /// Who waits: [`Scope::WorkGroup`] or [`Scope::SubGroup`].
        execution: Scope,
        /// Who sees the accesses made before it.
        memory: Scope,
        /// Which accesses.
        fences: Fences,
    },
    /// `[]`: the scalar at this byte offset of the argument block, naturally aligned.
    Arg(u32),
    /// `[]`: a register's value in a dimension from 0 to 2.
    Register(Register, u8),
    /// `[]`: the local address of the kernel's own local variables.
    StaticLocal,
    /// `[]`: the local address of the launch's dynamic local bytes, aligned to 128.
    DynamicLocal,
    /// `[generic pointer]`: whether it points into this space (private, local or global).
    IsSpace(Space),
    /// `[i32 value, i32 lane]`: that lane's value, among the sub-group's active work-items.
    /// Sub-groups are runs of consecutive linear local ids.
    LaneShuffle,
    /// `[i1]`: an `i64` with a bit for each active work-item of the sub-group that passed true.
    LaneBallot,

    /// `[]`.
    Jump(Block),
    /// `[i1]`: to the first block if true, else to the second.
    Branch([Block; 2]),
    /// `[integer]`.
    Switch(Box<SwitchTable>),
    /// `[]` or `[value]`.
    Return,
    /// `[]`. Lowering turns it into a return, so generators never see it.
    Unreachable,

    /// `[arguments]`. A struct goes by private pointer, and the front end makes the copy.
    Call(FuncId),
    /// An instruction of `OpenCL.std`, with its operands in SPIR-V's order. Literal operands are
    /// `i32` constants: the `n` of `vloadn`, and the rounding mode of `vstore_half_r` in SPIR-V's
    /// numbering. The operands of `printf` are `[format, arguments...]`.
    Ext(ExtOp),
    /// `[x]`: between any two numeric types of equal lane count. With
    /// [`Target::rounding_conversions`](crate::Target), generators see those that involve a float.
    Convert(Conversion),
    /// `[x, y]`: the dot product of two floating-point vectors.
    Dot,
    /// `[]`: in a dimension from 0 to 2, which is 0 for a query that has none.
    Query(Query, u8),
    /// A collective of a work-group or sub-group. Reductions and scans say how they combine.
    Group(Scope, GroupOp, Option<Combine>),
    /// `[to, from, i64 count, i64 stride, i64 event] -> i64 event`: the work-group copies elements
    /// between local and global memory. The stride, in elements, applies to the global side.
    AsyncCopy {
        /// The size of an element, padding included.
        element_bytes: u32,
    },
    /// `[]`: waits for the work-group's asynchronous copies.
    WaitEvents,
    /// `[vector, integer]`. An index out of range gives an unspecified value.
    ExtractDynamic,
    /// `[vector, scalar, integer]`.
    InsertDynamic,
    /// `[to, from, i64 bytes]`. The ranges are disjoint or the same.
    MemCopy {
        /// Of both addresses.
        align: u32,
    },
    /// `[to, i8 byte, i64 bytes]`.
    MemSet {
        /// Of the address.
        align: u32,
    },
    /// Reads, writes or asks about an image of this type.
    Image(ImageOp, ImageType),
    /// `[] -> i64`: the texture object that reads one of the kernel's images through a sampler.
    TextureHandle {
        /// The image's position among the kernel's arguments.
        arg: u16,
        /// OpenCL C's `CLK_` bits.
        sampler: u8,
    },
    /// `[i64 texture object, f32 x, f32 y, f32 z?]`: this channel of what a texture unit reads, as
    /// an `f32`. Core on NVIDIA only.
    Texture(u8),
    /// Core on the host only.
    Cpu(CpuOp),
    /// `[i1 failed, integers...]`: where the first holds, the launch has failed at this site: the
    /// integers go in its report and the work-item ends (on the host, its group). Only checked
    /// lowering makes it, and removes it.
    Check(u32),
}

impl Op {
    /// Whether the instruction belongs to no block.
    pub fn floats(&self) -> bool {
        self.is_constant() || matches!(self, Self::Param(_) | Self::Slot { .. })
    }

    /// Whether this is a literal, `undef` or the address of a global.
    pub fn is_constant(&self) -> bool {
        matches!(self, Self::Const(_) | Self::ConstVector(_) | Self::Undef | Self::GlobalAddr(_))
    }

    /// Whether this is a phi.
    pub fn is_phi(&self) -> bool {
        matches!(self, Self::Phi(_))
    }

    /// Whether this ends a block.
    pub fn is_terminator(&self) -> bool {
        matches!(
            self,
            Self::Jump(_) | Self::Branch(_) | Self::Switch(_) | Self::Return | Self::Unreachable
        )
    }

    /// Whether a code generator can meet this on some target.
    pub fn is_core(&self) -> bool {
        !matches!(
            self,
            Self::Call(_)
                | Self::Ext(_)
                | Self::Dot
                | Self::Query(..)
                | Self::Group(..)
                | Self::AsyncCopy { .. }
                | Self::WaitEvents
                | Self::ExtractDynamic
                | Self::InsertDynamic
                | Self::MemCopy { .. }
                | Self::MemSet { .. }
                | Self::Image(..)
                | Self::Check(_)
                | Self::TextureHandle { .. }
        )
    }

    /// Whether each lane of the result depends only on the same lane of the operands.
    pub fn is_lanewise(&self) -> bool {
        matches!(
            self,
            Self::Unary(_)
                | Self::Binary(_)
                | Self::Fma
                | Self::MulAdd
                | Self::ICmp(_)
                | Self::FCmp(_)
                | Self::Select
                | Self::PtrAdd
                | Self::Convert(_)
        ) || matches!(self, Self::Cast(cast) if *cast != CastOp::Bitcast)
    }

    /// Whether the result depends on nothing but the operands and the work-item, with no effect.
    pub fn is_pure(&self) -> bool {
        self.is_lanewise()
            || matches!(
                self,
                Self::Cast(_)
                    | Self::Splat
                    | Self::Build
                    | Self::Extract(_)
                    | Self::Insert(_)
                    | Self::Shuffle(_)
                    | Self::Any
                    | Self::All
                    | Self::Arg(_)
                    | Self::Register(..)
                    | Self::StaticLocal
                    | Self::DynamicLocal
                    | Self::IsSpace(_)
                    | Self::Dot
                    | Self::Query(..)
                    | Self::ExtractDynamic
                    | Self::InsertDynamic
                    | Self::TextureHandle { .. }
                    | Self::Texture(..)
            )
            || matches!(self, Self::Image(op, _) if op.is_query())
            || matches!(self, Self::Cpu(op) if op.is_pure())
    }

    /// The blocks that a terminator may go to, with repeats.
    pub fn targets(&self) -> &[Block] {
        match self {
            Self::Jump(target) => std::slice::from_ref(target),
            Self::Branch(targets) => targets,
            Self::Switch(table) => &table.targets,
            _ => &[],
        }
    }

    /// Every block that the operation names: a terminator's targets or a phi's predecessors.
    pub fn blocks_mut(&mut self) -> &mut [Block] {
        match self {
            Self::Jump(target) => std::slice::from_mut(target),
            Self::Branch(targets) => targets,
            Self::Switch(table) => &mut table.targets,
            Self::Phi(blocks) => blocks,
            _ => &mut [],
        }
    }
}
