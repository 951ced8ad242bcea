//! Tables that pair SPIR-V's words with the IR's. The reader searches them by the left column and
//! the writer by the right; the first match wins.

use offramp_ir::image::{Addressing, Filter};
use offramp_ir::{
    Access, AtomicOp, BinaryOp, Combine, ExtOp, Fences, Flags, FloatCmp, GroupOp, ImageOp,
    ImageShape, IntCmp, Linkage, Op, Order, Query, Rounding, Scope, Space, UnaryOp,
};
use spirv::{
    AccessQualifier, BuiltIn, Dim, FPFastMathMode, FPRoundingMode, GroupOperation, LinkageType,
    MemorySemantics, Op as Spv, SamplerAddressingMode, SamplerFilterMode, StorageClass,
};

pub(crate) struct Table<S: 'static, I: 'static>(pub(crate) &'static [(S, I)]);

impl<S: Clone + PartialEq, I: Clone + PartialEq> Table<S, I> {
    pub(crate) fn ir(&self, spirv: S) -> Option<I> {
        self.0.iter().find(|row| row.0 == spirv).map(|row| row.1.clone())
    }

    pub(crate) fn spirv(&self, ir: I) -> Option<S> {
        self.0.iter().find(|row| row.1 == ir).map(|row| row.0.clone())
    }
}

pub(crate) const SPACES: Table<StorageClass, Space> = Table(&[
    (StorageClass::Function, Space::Private),
    (StorageClass::CrossWorkgroup, Space::Global),
    (StorageClass::UniformConstant, Space::Constant),
    (StorageClass::Workgroup, Space::Local),
    (StorageClass::Generic, Space::Generic),
    // A built-in variable whose address is taken is copied to a stack slot.
    (StorageClass::Input, Space::Private),
]);

pub(crate) const LINKAGES: Table<LinkageType, Linkage> = Table(&[
    (LinkageType::Export, Linkage::Export),
    (LinkageType::Import, Linkage::Import),
    (LinkageType::LinkOnceODR, Linkage::Weak),
]);

/// Instructions whose operands are those of the IR's operation.
pub(crate) const PLAIN: Table<Spv, Op> = Table(&[
    (Spv::IAdd, Op::Binary(BinaryOp::Add)),
    (Spv::ISub, Op::Binary(BinaryOp::Sub)),
    (Spv::IMul, Op::Binary(BinaryOp::Mul)),
    (Spv::SDiv, Op::Binary(BinaryOp::SDiv)),
    (Spv::UDiv, Op::Binary(BinaryOp::UDiv)),
    (Spv::SRem, Op::Binary(BinaryOp::SRem)),
    (Spv::UMod, Op::Binary(BinaryOp::URem)),
    (Spv::BitwiseAnd, Op::Binary(BinaryOp::And)),
    (Spv::BitwiseOr, Op::Binary(BinaryOp::Or)),
    (Spv::BitwiseXor, Op::Binary(BinaryOp::Xor)),
    (Spv::ShiftLeftLogical, Op::Binary(BinaryOp::Shl)),
    (Spv::ShiftRightLogical, Op::Binary(BinaryOp::LShr)),
    (Spv::ShiftRightArithmetic, Op::Binary(BinaryOp::AShr)),
    (Spv::FAdd, Op::Binary(BinaryOp::FAdd)),
    (Spv::FSub, Op::Binary(BinaryOp::FSub)),
    (Spv::FMul, Op::Binary(BinaryOp::FMul)),
    (Spv::FDiv, Op::Binary(BinaryOp::FDiv)),
    (Spv::FNegate, Op::Unary(UnaryOp::FNeg)),
    (Spv::IEqual, Op::ICmp(IntCmp::Eq)),
    (Spv::INotEqual, Op::ICmp(IntCmp::Ne)),
    (Spv::SLessThan, Op::ICmp(IntCmp::Slt)),
    (Spv::SLessThanEqual, Op::ICmp(IntCmp::Sle)),
    (Spv::SGreaterThan, Op::ICmp(IntCmp::Sgt)),
    (Spv::SGreaterThanEqual, Op::ICmp(IntCmp::Sge)),
    (Spv::ULessThan, Op::ICmp(IntCmp::Ult)),
    (Spv::ULessThanEqual, Op::ICmp(IntCmp::Ule)),
    (Spv::UGreaterThan, Op::ICmp(IntCmp::Ugt)),
    (Spv::UGreaterThanEqual, Op::ICmp(IntCmp::Uge)),
    (Spv::PtrEqual, Op::ICmp(IntCmp::Eq)),
    (Spv::PtrNotEqual, Op::ICmp(IntCmp::Ne)),
    (Spv::FOrdEqual, Op::FCmp(FloatCmp::Oeq)),
    (Spv::FOrdNotEqual, Op::FCmp(FloatCmp::One)),
    (Spv::LessOrGreater, Op::FCmp(FloatCmp::One)),
    (Spv::FOrdLessThan, Op::FCmp(FloatCmp::Olt)),
    (Spv::FOrdLessThanEqual, Op::FCmp(FloatCmp::Ole)),
    (Spv::FOrdGreaterThan, Op::FCmp(FloatCmp::Ogt)),
    (Spv::FOrdGreaterThanEqual, Op::FCmp(FloatCmp::Oge)),
    (Spv::Ordered, Op::FCmp(FloatCmp::Ord)),
    (Spv::Unordered, Op::FCmp(FloatCmp::Uno)),
    (Spv::FUnordEqual, Op::FCmp(FloatCmp::Ueq)),
    (Spv::FUnordNotEqual, Op::FCmp(FloatCmp::Une)),
    (Spv::FUnordLessThan, Op::FCmp(FloatCmp::Ult)),
    (Spv::FUnordLessThanEqual, Op::FCmp(FloatCmp::Ule)),
    (Spv::FUnordGreaterThan, Op::FCmp(FloatCmp::Ugt)),
    (Spv::FUnordGreaterThanEqual, Op::FCmp(FloatCmp::Uge)),
    (Spv::Dot, Op::Dot),
    (Spv::VectorExtractDynamic, Op::ExtractDynamic),
    (Spv::VectorInsertDynamic, Op::InsertDynamic),
]);

/// As [`PLAIN`], for truth values.
pub(crate) const LOGICAL: Table<Spv, Op> = Table(&[
    (Spv::LogicalAnd, Op::Binary(BinaryOp::And)),
    (Spv::LogicalOr, Op::Binary(BinaryOp::Or)),
    (Spv::LogicalNotEqual, Op::Binary(BinaryOp::Xor)),
]);

/// The instructions of `OpenCL.std` that are core operations of the IR.
pub(crate) const CORE_EXTENDED: Table<ExtOp, Op> = Table(&[
    (ExtOp::Fabs, Op::Unary(UnaryOp::FAbs)),
    (ExtOp::Sqrt, Op::Unary(UnaryOp::Sqrt)),
    (ExtOp::Floor, Op::Unary(UnaryOp::Floor)),
    (ExtOp::Ceil, Op::Unary(UnaryOp::Ceil)),
    (ExtOp::Trunc, Op::Unary(UnaryOp::FTrunc)),
    (ExtOp::Rint, Op::Unary(UnaryOp::Rint)),
    (ExtOp::Clz, Op::Unary(UnaryOp::Clz)),
    (ExtOp::Ctz, Op::Unary(UnaryOp::Ctz)),
    (ExtOp::Popcount, Op::Unary(UnaryOp::Popcount)),
    (ExtOp::Rotate, Op::Binary(BinaryOp::RotL)),
    (ExtOp::SMin, Op::Binary(BinaryOp::SMin)),
    (ExtOp::SMax, Op::Binary(BinaryOp::SMax)),
    (ExtOp::UMin, Op::Binary(BinaryOp::UMin)),
    (ExtOp::UMax, Op::Binary(BinaryOp::UMax)),
    (ExtOp::SMulHi, Op::Binary(BinaryOp::SMulHi)),
    (ExtOp::UMulHi, Op::Binary(BinaryOp::UMulHi)),
    (ExtOp::Fmin, Op::Binary(BinaryOp::FMin)),
    (ExtOp::Fmax, Op::Binary(BinaryOp::FMax)),
    (ExtOp::Copysign, Op::Binary(BinaryOp::CopySign)),
    (ExtOp::Fma, Op::Fma),
    (ExtOp::Mad, Op::MulAdd),
]);

/// Whether the last operand of an instruction of `OpenCL.std` is a literal rather than an id.
pub(crate) fn ends_in_literal(op: ExtOp) -> bool {
    matches!(op, ExtOp::Vloadn | ExtOp::VloadHalfn | ExtOp::VloadaHalfn)
        || matches!(op, ExtOp::VstoreHalfR | ExtOp::VstoreHalfnR | ExtOp::VstoreaHalfnR)
}

pub(crate) const FAST_MATH: Table<FPFastMathMode, Flags> = Table(&[
    (FPFastMathMode::NOT_NAN, Flags::NO_NAN),
    (FPFastMathMode::NOT_INF, Flags::NO_INF),
    (FPFastMathMode::NSZ, Flags::NO_SIGNED_ZERO),
    (FPFastMathMode::ALLOW_RECIP, Flags::RECIPROCAL),
    (FPFastMathMode::FAST, Flags::FAST),
]);

pub(crate) const ROUNDINGS: Table<FPRoundingMode, Rounding> = Table(&[
    (FPRoundingMode::RTE, Rounding::NearestEven),
    (FPRoundingMode::RTZ, Rounding::Zero),
    (FPRoundingMode::RTP, Rounding::Up),
    (FPRoundingMode::RTN, Rounding::Down),
]);

pub(crate) const SCOPES: Table<spirv::Scope, Scope> = Table(&[
    (spirv::Scope::CrossDevice, Scope::System),
    (spirv::Scope::Device, Scope::Device),
    (spirv::Scope::Workgroup, Scope::WorkGroup),
    (spirv::Scope::Subgroup, Scope::SubGroup),
    (spirv::Scope::Invocation, Scope::WorkItem),
]);

/// Strongest first. With none of these bits the order is relaxed.
pub(crate) const ORDERS: Table<MemorySemantics, Order> = Table(&[
    (MemorySemantics::SEQUENTIALLY_CONSISTENT, Order::SeqCst),
    (MemorySemantics::ACQUIRE_RELEASE, Order::AcqRel),
    (MemorySemantics::ACQUIRE.union(MemorySemantics::RELEASE), Order::AcqRel),
    (MemorySemantics::RELEASE, Order::Release),
    (MemorySemantics::ACQUIRE, Order::Acquire),
]);

pub(crate) const FENCES: Table<MemorySemantics, Fences> = Table(&[
    (MemorySemantics::WORKGROUP_MEMORY, Fences::LOCAL),
    (MemorySemantics::CROSS_WORKGROUP_MEMORY, Fences::GLOBAL),
    (MemorySemantics::IMAGE_MEMORY, Fences::IMAGE),
]);

pub(crate) const ATOMICS: Table<Spv, AtomicOp> = Table(&[
    (Spv::AtomicLoad, AtomicOp::Load),
    (Spv::AtomicStore, AtomicOp::Store),
    (Spv::AtomicFlagClear, AtomicOp::Store),
    (Spv::AtomicExchange, AtomicOp::Exchange),
    (Spv::AtomicFlagTestAndSet, AtomicOp::Exchange),
    (Spv::AtomicCompareExchange, AtomicOp::CompareExchange),
    (Spv::AtomicCompareExchangeWeak, AtomicOp::CompareExchange),
    (Spv::AtomicIAdd, AtomicOp::Add),
    (Spv::AtomicIIncrement, AtomicOp::Add),
    (Spv::AtomicISub, AtomicOp::Sub),
    (Spv::AtomicIDecrement, AtomicOp::Sub),
    (Spv::AtomicAnd, AtomicOp::And),
    (Spv::AtomicOr, AtomicOp::Or),
    (Spv::AtomicXor, AtomicOp::Xor),
    (Spv::AtomicSMin, AtomicOp::SMin),
    (Spv::AtomicSMax, AtomicOp::SMax),
    (Spv::AtomicUMin, AtomicOp::UMin),
    (Spv::AtomicUMax, AtomicOp::UMax),
    (Spv::AtomicFAddEXT, AtomicOp::FAdd),
    (Spv::AtomicFMinEXT, AtomicOp::FMin),
    (Spv::AtomicFMaxEXT, AtomicOp::FMax),
]);

pub(crate) const QUERIES: Table<BuiltIn, Query> = Table(&[
    (BuiltIn::GlobalInvocationId, Query::GlobalId),
    (BuiltIn::LocalInvocationId, Query::LocalId),
    (BuiltIn::WorkgroupId, Query::GroupId),
    (BuiltIn::GlobalSize, Query::GlobalSize),
    (BuiltIn::WorkgroupSize, Query::LocalSize),
    (BuiltIn::EnqueuedWorkgroupSize, Query::EnqueuedLocalSize),
    (BuiltIn::NumWorkgroups, Query::NumGroups),
    (BuiltIn::GlobalOffset, Query::GlobalOffset),
    (BuiltIn::GlobalLinearId, Query::GlobalLinearId),
    (BuiltIn::LocalInvocationIndex, Query::LocalLinearId),
    (BuiltIn::WorkDim, Query::WorkDim),
    (BuiltIn::SubgroupSize, Query::SubGroupSize),
    (BuiltIn::SubgroupMaxSize, Query::MaxSubGroupSize),
    (BuiltIn::NumSubgroups, Query::NumSubGroups),
    (BuiltIn::NumEnqueuedSubgroups, Query::EnqueuedNumSubGroups),
    (BuiltIn::SubgroupId, Query::SubGroupId),
    (BuiltIn::SubgroupLocalInvocationId, Query::SubGroupLocalId),
]);

pub(crate) const LANE_MASKS: Table<BuiltIn, GroupOp> = Table(&[
    (BuiltIn::SubgroupEqMask, GroupOp::EqMask),
    (BuiltIn::SubgroupGeMask, GroupOp::GeMask),
    (BuiltIn::SubgroupGtMask, GroupOp::GtMask),
    (BuiltIn::SubgroupLeMask, GroupOp::LeMask),
    (BuiltIn::SubgroupLtMask, GroupOp::LtMask),
]);

/// Collectives that every work-item of the group reaches.
pub(crate) const UNIFORM_GROUP_OPS: Table<Spv, GroupOp> = Table(&[
    (Spv::GroupAll, GroupOp::All),
    (Spv::GroupAny, GroupOp::Any),
    (Spv::GroupBroadcast, GroupOp::Broadcast),
]);

/// Collectives of the active work-items of a sub-group.
pub(crate) const NON_UNIFORM_GROUP_OPS: Table<Spv, GroupOp> = Table(&[
    (Spv::GroupNonUniformElect, GroupOp::Elect),
    (Spv::GroupNonUniformAll, GroupOp::All),
    (Spv::GroupNonUniformAny, GroupOp::Any),
    (Spv::GroupNonUniformAllEqual, GroupOp::AllEqual),
    (Spv::GroupNonUniformBroadcast, GroupOp::Broadcast),
    (Spv::GroupNonUniformBroadcastFirst, GroupOp::BroadcastFirst),
    (Spv::GroupNonUniformBallot, GroupOp::Ballot),
    (Spv::GroupNonUniformInverseBallot, GroupOp::InverseBallot),
    (Spv::GroupNonUniformBallotBitExtract, GroupOp::BallotBitExtract),
    (Spv::GroupNonUniformBallotFindLSB, GroupOp::BallotFindLsb),
    (Spv::GroupNonUniformBallotFindMSB, GroupOp::BallotFindMsb),
    (Spv::GroupNonUniformShuffle, GroupOp::Shuffle),
    (Spv::GroupNonUniformShuffleXor, GroupOp::ShuffleXor),
    (Spv::GroupNonUniformShuffleUp, GroupOp::ShuffleUp),
    (Spv::GroupNonUniformShuffleDown, GroupOp::ShuffleDown),
    (Spv::GroupNonUniformRotateKHR, GroupOp::Rotate),
]);

pub(crate) const SCANS: Table<GroupOperation, GroupOp> = Table(&[
    (GroupOperation::Reduce, GroupOp::Reduce),
    (GroupOperation::InclusiveScan, GroupOp::InclusiveScan),
    (GroupOperation::ExclusiveScan, GroupOp::ExclusiveScan),
    (GroupOperation::ClusteredReduce, GroupOp::ClusteredReduce),
]);

/// The forms of `OpGroupNonUniformBallotBitCount`.
pub(crate) const BALLOT_COUNTS: Table<GroupOperation, GroupOp> = Table(&[
    (GroupOperation::Reduce, GroupOp::BallotBitCount),
    (GroupOperation::InclusiveScan, GroupOp::BallotInclusiveCount),
    (GroupOperation::ExclusiveScan, GroupOp::BallotExclusiveCount),
]);

/// A way to combine, and whether it combines truth values.
pub(crate) type Combiner = (Combine, bool);

pub(crate) const UNIFORM_COMBINERS: Table<Spv, Combiner> = Table(&[
    (Spv::GroupIAdd, (Combine::Add, false)),
    (Spv::GroupFAdd, (Combine::FAdd, false)),
    (Spv::GroupSMin, (Combine::SMin, false)),
    (Spv::GroupUMin, (Combine::UMin, false)),
    (Spv::GroupFMin, (Combine::FMin, false)),
    (Spv::GroupSMax, (Combine::SMax, false)),
    (Spv::GroupUMax, (Combine::UMax, false)),
    (Spv::GroupFMax, (Combine::FMax, false)),
    (Spv::GroupIMulKHR, (Combine::Mul, false)),
    (Spv::GroupFMulKHR, (Combine::FMul, false)),
    (Spv::GroupBitwiseAndKHR, (Combine::And, false)),
    (Spv::GroupBitwiseOrKHR, (Combine::Or, false)),
    (Spv::GroupBitwiseXorKHR, (Combine::Xor, false)),
    (Spv::GroupLogicalAndKHR, (Combine::And, true)),
    (Spv::GroupLogicalOrKHR, (Combine::Or, true)),
    (Spv::GroupLogicalXorKHR, (Combine::Xor, true)),
]);

pub(crate) const NON_UNIFORM_COMBINERS: Table<Spv, Combiner> = Table(&[
    (Spv::GroupNonUniformIAdd, (Combine::Add, false)),
    (Spv::GroupNonUniformFAdd, (Combine::FAdd, false)),
    (Spv::GroupNonUniformSMin, (Combine::SMin, false)),
    (Spv::GroupNonUniformUMin, (Combine::UMin, false)),
    (Spv::GroupNonUniformFMin, (Combine::FMin, false)),
    (Spv::GroupNonUniformSMax, (Combine::SMax, false)),
    (Spv::GroupNonUniformUMax, (Combine::UMax, false)),
    (Spv::GroupNonUniformFMax, (Combine::FMax, false)),
    (Spv::GroupNonUniformIMul, (Combine::Mul, false)),
    (Spv::GroupNonUniformFMul, (Combine::FMul, false)),
    (Spv::GroupNonUniformBitwiseAnd, (Combine::And, false)),
    (Spv::GroupNonUniformBitwiseOr, (Combine::Or, false)),
    (Spv::GroupNonUniformBitwiseXor, (Combine::Xor, false)),
    (Spv::GroupNonUniformLogicalAnd, (Combine::And, true)),
    (Spv::GroupNonUniformLogicalOr, (Combine::Or, true)),
    (Spv::GroupNonUniformLogicalXor, (Combine::Xor, true)),
]);

/// The lane counts that a vector may have.
pub(crate) const VECTOR_LANES: [u16; 5] = [2, 3, 4, 8, 16];

/// The element types of the `VecTypeHint` execution mode, by their number.
pub(crate) const HINT_TYPES: [&str; 7] =
    ["char", "short", "int", "long", "half", "float", "double"];

/// By an image's `Dim`, and whether it is arrayed.
pub(crate) const IMAGE_SHAPES: Table<(Dim, bool), ImageShape> = Table(&[
    ((Dim::Dim1D, false), ImageShape::D1),
    ((Dim::Dim1D, true), ImageShape::D1Array),
    ((Dim::DimBuffer, false), ImageShape::D1Buffer),
    ((Dim::Dim2D, false), ImageShape::D2),
    ((Dim::Dim2D, true), ImageShape::D2Array),
    ((Dim::Dim3D, false), ImageShape::D3),
]);

pub(crate) const ACCESSES: Table<AccessQualifier, Access> = Table(&[
    (AccessQualifier::ReadOnly, Access::ReadOnly),
    (AccessQualifier::WriteOnly, Access::WriteOnly),
    (AccessQualifier::ReadWrite, Access::ReadWrite),
]);

pub(crate) const ADDRESSING: Table<SamplerAddressingMode, Addressing> = Table(&[
    (SamplerAddressingMode::None, Addressing::None),
    (SamplerAddressingMode::ClampToEdge, Addressing::ClampToEdge),
    (SamplerAddressingMode::Clamp, Addressing::Border),
    (SamplerAddressingMode::Repeat, Addressing::Repeat),
    (SamplerAddressingMode::RepeatMirrored, Addressing::MirroredRepeat),
]);

pub(crate) const FILTERS: Table<SamplerFilterMode, Filter> = Table(&[
    (SamplerFilterMode::Nearest, Filter::Nearest),
    (SamplerFilterMode::Linear, Filter::Linear),
]);

/// The image instructions that have a result.
pub(crate) const IMAGE_OPS: Table<Spv, ImageOp> = Table(&[
    (Spv::ImageRead, ImageOp::Read),
    (Spv::ImageSampleExplicitLod, ImageOp::Sample),
    (Spv::ImageQuerySizeLod, ImageOp::Size),
    (Spv::ImageQuerySize, ImageOp::Size),
    (Spv::ImageQueryOrder, ImageOp::ChannelOrder),
    (Spv::ImageQueryFormat, ImageOp::ChannelType),
]);
