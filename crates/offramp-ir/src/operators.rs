//! The operators and modes that an [`Op`](crate::Op) carries.
//!
//! Arithmetic works lane by lane. Floating point follows IEEE 754, rounds to nearest even and keeps
//! subnormals, unless the instruction's [`Flags`](crate::Flags) allow less.

use serde::{Deserialize, Serialize};

named_enum! {
    /// An operator whose operand and result have one type.
    UnaryOp {
        /// Flips the sign bit.
        FNeg: "fneg",
        /// Clears the sign bit.
        FAbs: "fabs",
        /// Correctly rounded, unless flagged `RELAXED` or `APPROX`.
        Sqrt: "sqrt",
        Floor: "floor",
        Ceil: "ceil",
        /// Rounds towards zero.
        FTrunc: "ftrunc",
        /// Rounds to the nearest integer, ties to even.
        Rint: "rint",
        /// Leading zeros; the width for 0.
        Clz: "clz",
        /// Trailing zeros; the width for 0.
        Ctz: "ctz",
        Popcount: "popcount",
        /// The hardware's `f32` estimate. Only with [`Target::estimates`](crate::Target).
        RsqrtEstimate: "rsqrt_estimate",
        /// As `rsqrt_estimate`.
        Exp2Estimate: "exp2_estimate",
        /// As `rsqrt_estimate`.
        Log2Estimate: "log2_estimate",
        /// As `rsqrt_estimate`; the operand is in radians.
        SinEstimate: "sin_estimate",
        /// As `sin_estimate`.
        CosEstimate: "cos_estimate",
    }
}

impl UnaryOp {
    /// Whether the operand is floating-point.
    pub fn is_float(self) -> bool {
        !matches!(self, Self::Clz | Self::Ctz | Self::Popcount)
    }
}

named_enum! {
    /// An operator whose two operands and result have one type. Only `and`, `or` and `xor` take
    /// truth values.
    BinaryOp {
        /// Wraps, as `sub` and `mul` do.
        Add: "add",
        Sub: "sub",
        Mul: "mul",
        /// Rounds towards zero. Division by zero and `MIN / -1` give an unspecified value; lowering
        /// for the host guards the operands, so a generator may use an instruction that traps.
        SDiv: "sdiv",
        UDiv: "udiv",
        /// Takes the sign of the dividend.
        SRem: "srem",
        URem: "urem",
        And: "and",
        Or: "or",
        Xor: "xor",
        /// The amount is taken modulo the width, as in every shift and rotation.
        Shl: "shl",
        LShr: "lshr",
        AShr: "ashr",
        RotL: "rotl",
        SMin: "smin",
        SMax: "smax",
        UMin: "umin",
        UMax: "umax",
        /// The high half of the signed product.
        SMulHi: "smulhi",
        /// The high half of the unsigned product.
        UMulHi: "umulhi",
        FAdd: "fadd",
        FSub: "fsub",
        FMul: "fmul",
        /// Correctly rounded, unless flagged `RELAXED` or `APPROX`.
        FDiv: "fdiv",
        /// If one operand is NaN, the other. Of two zeros, either.
        FMin: "fmin",
        /// As `fmin`.
        FMax: "fmax",
        /// The first operand with the sign of the second.
        CopySign: "copysign",
    }
}

impl BinaryOp {
    /// Whether the operands are floating-point.
    pub fn is_float(self) -> bool {
        self >= Self::FAdd
    }

    /// Whether this is an integer division or remainder.
    pub fn is_division(self) -> bool {
        matches!(self, Self::SDiv | Self::UDiv | Self::SRem | Self::URem)
    }

    /// Whether the operands may be exchanged.
    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::And | Self::Or | Self::Xor)
            || matches!(self, Self::SMin | Self::SMax | Self::UMin | Self::UMax)
            || matches!(self, Self::SMulHi | Self::UMulHi | Self::FAdd | Self::FMul)
    }
}

named_enum! {
    /// A comparison of integers or pointers.
    IntCmp {
        Eq: "eq",
        Ne: "ne",
        Slt: "slt",
        Sle: "sle",
        Sgt: "sgt",
        Sge: "sge",
        Ult: "ult",
        Ule: "ule",
        Ugt: "ugt",
        Uge: "uge",
    }
}

impl IntCmp {
    /// The comparison that gives the same result with the operands exchanged.
    pub fn swapped(self) -> Self {
        match self {
            Self::Eq | Self::Ne => self,
            Self::Slt => Self::Sgt,
            Self::Sle => Self::Sge,
            Self::Sgt => Self::Slt,
            Self::Sge => Self::Sle,
            Self::Ult => Self::Ugt,
            Self::Ule => Self::Uge,
            Self::Ugt => Self::Ult,
            Self::Uge => Self::Ule,
        }
    }

    /// The comparison that gives the opposite result.
    pub fn negated(self) -> Self {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Slt => Self::Sge,
            Self::Sle => Self::Sgt,
            Self::Sgt => Self::Sle,
            Self::Sge => Self::Slt,
            Self::Ult => Self::Uge,
            Self::Ule => Self::Ugt,
            Self::Ugt => Self::Ule,
            Self::Uge => Self::Ult,
        }
    }

    /// Whether the operands are read as signed.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Slt | Self::Sle | Self::Sgt | Self::Sge)
    }
}

named_enum! {
    /// A floating-point comparison. With a NaN operand the `o` forms are false, the `u` forms true.
    FloatCmp {
        Oeq: "oeq",
        One: "one",
        Olt: "olt",
        Ole: "ole",
        Ogt: "ogt",
        Oge: "oge",
        /// Neither operand is NaN.
        Ord: "ord",
        /// Either operand is NaN.
        Uno: "uno",
        Ueq: "ueq",
        Une: "une",
        Ult: "ult",
        Ule: "ule",
        Ugt: "ugt",
        Uge: "uge",
    }
}

named_enum! {
    /// A change of type. All but `bitcast` keep the number of lanes.
    CastOp {
        /// To a narrower integer, `i1` included.
        Trunc: "trunc",
        /// To a wider integer, from `i1` too.
        ZExt: "zext",
        /// To a wider integer, from `i1` too.
        SExt: "sext",
        FpExt: "fpext",
        /// Rounds once, to nearest even.
        FpTrunc: "fptrunc",
        /// Rounds towards zero. Out of range the result is unspecified; it never traps.
        FpToSi: "fptosi",
        /// As `fptosi`.
        FpToUi: "fptoui",
        SiToFp: "sitofp",
        UiToFp: "uitofp",
        /// The same bytes, little-endian, as another type. No pointers and no truth values.
        Bitcast: "bitcast",
        /// To `i64`.
        PtrToInt: "ptrtoint",
        /// From `i64`.
        IntToPtr: "inttoptr",
        /// To or from the generic space, or between global and constant. Null stays null.
        Space: "spacecast",
    }
}

named_enum! {
    /// A rounding direction.
    Rounding {
        NearestEven: "rte",
        Zero: "rtz",
        Up: "rtp",
        Down: "rtn",
    }
}

named_enum! {
    /// A memory order of C11.
    Order {
        Relaxed: "relaxed",
        Acquire: "acquire",
        Release: "release",
        AcqRel: "acq_rel",
        SeqCst: "seq_cst",
    }
}

named_enum! {
    /// A set of work-items, narrowest first.
    Scope {
        WorkItem: "work_item",
        SubGroup: "sub_group",
        WorkGroup: "work_group",
        Device: "device",
        /// All devices and the host.
        System: "system",
    }
}

bitflags::bitflags! {
    /// The kinds of memory that a barrier or fence orders.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct Fences: u8 {
        /// Local memory.
        const LOCAL = 1;
        /// Global memory.
        const GLOBAL = 2;
        /// Images.
        const IMAGE = 4;
    }
}

named_enum! {
    /// An atomic access to a scalar of 32 or 64 bits. The operands are `[pointer, value]` and the
    /// result is the old value, except as noted.
    AtomicOp {
        /// `[pointer]`.
        Load: "load",
        /// No result.
        Store: "store",
        Exchange: "exchange",
        /// `[pointer, expected, desired]`, integers only, strong.
        CompareExchange: "compare_exchange",
        Add: "add",
        Sub: "sub",
        And: "and",
        Or: "or",
        Xor: "xor",
        SMin: "smin",
        SMax: "smax",
        UMin: "umin",
        UMax: "umax",
        /// Core only with [`Target::atomic_float_add`](crate::Target).
        FAdd: "fadd",
        /// High.
        FMin: "fmin",
        /// High.
        FMax: "fmax",
    }
}

named_enum! {
    /// What a work-item can ask about its launch. The result is `i64` up to `local_linear_id` and
    /// `i32` from there on, except as noted. Only the first eight have a dimension.
    Query {
        GlobalId: "global_id",
        LocalId: "local_id",
        GroupId: "group_id",
        GlobalSize: "global_size",
        /// The size of this group, which is smaller at the edge of a non-uniform launch.
        LocalSize: "local_size",
        EnqueuedLocalSize: "enqueued_local_size",
        NumGroups: "num_groups",
        GlobalOffset: "global_offset",
        GlobalLinearId: "global_linear_id",
        LocalLinearId: "local_linear_id",
        WorkDim: "work_dim",
        SubGroupSize: "sub_group_size",
        MaxSubGroupSize: "max_sub_group_size",
        NumSubGroups: "num_sub_groups",
        EnqueuedNumSubGroups: "enqueued_num_sub_groups",
        SubGroupId: "sub_group_id",
        SubGroupLocalId: "sub_group_local_id",
        /// A global pointer to the launch's buffer for `printf`.
        PrintfBuffer: "printf_buffer",
    }
}

impl Query {
    /// The type of the answer.
    pub fn ty(self) -> crate::Type {
        match self {
            Self::PrintfBuffer => crate::Type::ptr(crate::Space::Global),
            _ if self <= Self::LocalLinearId => crate::Type::I64,
            _ => crate::Type::I32,
        }
    }

    /// Whether the answer depends on a dimension.
    pub fn has_dimension(self) -> bool {
        self <= Self::GlobalOffset
    }
}

named_enum! {
    /// A GPU's own `i32` view of the launch, in one dimension.
    Register {
        LocalId: "local_id",
        GroupId: "group_id",
        GroupSize: "group_size",
        GroupCount: "group_count",
    }
}

named_enum! {
    /// How a reduction or scan combines two values. Logical forms are `and`, `or`, `xor` on `i1`.
    Combine {
        Add: "add",
        Mul: "mul",
        SMin: "smin",
        SMax: "smax",
        UMin: "umin",
        UMax: "umax",
        And: "and",
        Or: "or",
        Xor: "xor",
        FAdd: "fadd",
        FMul: "fmul",
        FMin: "fmin",
        FMax: "fmax",
    }
}

named_enum! {
    /// A collective over a work-group, or over the active work-items of a sub-group. A *ballot* is
    /// an `i32x4` with one bit for each lane.
    GroupOp {
        /// `[i1] -> i1`.
        All: "all",
        /// `[i1] -> i1`.
        Any: "any",
        /// `[value] -> i1`.
        AllEqual: "all_equal",
        /// `[] -> i1`: true in the lowest active lane.
        Elect: "elect",
        /// `[value, id]` with an `i32` lane for a sub-group; `[value, x, y?, z?]` with `i64` local
        /// ids for a work-group, where a lone `x` is a linear id.
        Broadcast: "broadcast",
        /// `[value]`, from the lowest active lane.
        BroadcastFirst: "broadcast_first",
        /// `[value]`.
        Reduce: "reduce",
        /// `[value]`.
        InclusiveScan: "inclusive_scan",
        /// `[value]`.
        ExclusiveScan: "exclusive_scan",
        /// `[value, i32 cluster size]`.
        ClusteredReduce: "clustered_reduce",
        /// `[i1] -> ballot`.
        Ballot: "ballot",
        /// `[ballot] -> i1`.
        InverseBallot: "inverse_ballot",
        /// `[ballot, i32 lane] -> i1`.
        BallotBitExtract: "ballot_bit_extract",
        /// `[ballot] -> i32`.
        BallotBitCount: "ballot_bit_count",
        /// `[ballot] -> i32`.
        BallotInclusiveCount: "ballot_inclusive_count",
        /// `[ballot] -> i32`.
        BallotExclusiveCount: "ballot_exclusive_count",
        /// `[ballot] -> i32`.
        BallotFindLsb: "ballot_find_lsb",
        /// `[ballot] -> i32`.
        BallotFindMsb: "ballot_find_msb",
        /// `[] -> ballot`.
        EqMask: "eq_mask",
        /// `[] -> ballot`.
        GeMask: "ge_mask",
        /// `[] -> ballot`.
        GtMask: "gt_mask",
        /// `[] -> ballot`.
        LeMask: "le_mask",
        /// `[] -> ballot`.
        LtMask: "lt_mask",
        /// `[value, i32 lane]`.
        Shuffle: "shuffle",
        /// `[value, i32 mask]`.
        ShuffleXor: "shuffle_xor",
        /// `[value, i32 delta]`.
        ShuffleUp: "shuffle_up",
        /// `[value, i32 delta]`.
        ShuffleDown: "shuffle_down",
        /// `[value, i32 delta, i32 cluster size?]`.
        Rotate: "rotate",
    }
}

named_enum! {
    /// The axes of an image.
    ImageShape {
        D1: "1d",
        D1Array: "1d_array",
        /// One axis, over a buffer. It is never sampled.
        D1Buffer: "1d_buffer",
        D2: "2d",
        D2Array: "2d_array",
        D3: "3d",
    }
}

impl ImageShape {
    /// The axes that a sampler addresses and filters.
    pub fn dimensions(self) -> u16 {
        match self {
            Self::D1 | Self::D1Array | Self::D1Buffer => 1,
            Self::D2 | Self::D2Array => 2,
            Self::D3 => 3,
        }
    }

    /// Whether one more coordinate picks a layer.
    pub fn is_array(self) -> bool {
        matches!(self, Self::D1Array | Self::D2Array)
    }

    /// The numbers that name a texel: one for each dimension, and then the layer.
    pub fn coordinates(self) -> u16 {
        self.dimensions() + u16::from(self.is_array())
    }
}

/// What a kernel's source says of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ImageType {
    /// Its axes.
    pub shape: ImageShape,
    /// Whether it is a depth image, whose texel is one number and not four.
    pub depth: bool,
    /// What the kernel may do with it.
    pub access: crate::Access,
}

impl ImageType {
    /// What OpenCL C calls the type, such as `image2d_array_t`.
    pub fn name(self) -> String {
        format!("image{}{}_t", self.shape, if self.depth { "_depth" } else { "" })
    }

    /// The lanes of a texel.
    pub fn texel_lanes(self) -> u16 {
        if self.depth { 1 } else { 4 }
    }
}

named_enum! {
    /// A use of an image, which is the first operand: a kernel's parameter, or a choice among such.
    /// Coordinates have [`ImageShape::coordinates`] lanes. A texel has [`ImageType::texel_lanes`]
    /// of `f32`, `f16` or `i32`, and the image's format says whether integers are signed.
    ImageOp {
        /// `[image, i32 coordinates] -> texel`. Outside the image the result is unspecified.
        Read: "read",
        /// `[image, i32 sampler, i32 or f32 coordinates] -> texel`.
        Sample: "sample",
        /// `[image, i32 coordinates, texel]`. Outside the image it does nothing.
        Write: "write",
        /// `[image]`: the `i32` extent along each coordinate.
        Size: "size",
        /// `[image] -> i32`: one of OpenCL C's `CLK_R` and so on.
        ChannelOrder: "channel_order",
        /// `[image] -> i32`: one of OpenCL C's `CLK_SNORM_INT8` and so on.
        ChannelType: "channel_type",
    }
}

impl ImageOp {
    /// Whether it touches no texel.
    pub fn is_query(self) -> bool {
        self >= Self::Size
    }

    /// What the answer about a format adds to SPIR-V's number: `CLK_R` or `CLK_SNORM_INT8`.
    pub fn first_code(self) -> Option<u64> {
        match self {
            Self::ChannelOrder => Some(0x10B0),
            Self::ChannelType => Some(0x10D0),
            _ => None,
        }
    }
}
