//! What a module says about itself and its ids: capabilities, entry points, names, decorations.

use rustc_hash::FxHashMap;
use spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, LinkageType,
    MemoryModel, Op,
};

use super::decode::{Id, Instruction, Operands};
use crate::error::{Result, bail, ensure};
use crate::limits;

/// The extensions whose meaning the reader knows.
pub const EXTENSIONS: &[&str] = &[
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max",
    "SPV_INTEL_arbitrary_precision_integers",
    "SPV_KHR_bit_instructions",
    "SPV_KHR_expect_assume",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_linkonce_odr",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_subgroup_rotate",
    "SPV_KHR_uniform_group_instructions",
];

/// A set of extended instructions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum InstructionSet {
    OpenCl,
    /// Debug information and the like, which has no effect on what a program computes.
    Ignored,
}

pub(super) struct EntryPoint {
    pub(super) function: Id,
    pub(super) name: String,
}

#[derive(Default)]
pub(super) struct Preamble<'w> {
    pub(super) entry_points: Vec<EntryPoint>,
    pub(super) modes: FxHashMap<Id, Vec<(ExecutionMode, Operands<'w>)>>,
    pub(super) instruction_sets: FxHashMap<Id, InstructionSet>,
    pub(super) names: FxHashMap<Id, String>,
    pub(super) strings: FxHashMap<Id, String>,
    decorations: FxHashMap<Id, Vec<(Decoration, Operands<'w>)>>,
    decoration_count: usize,
    is_kernel_module: bool,
    has_memory_model: bool,
}

impl<'w> Preamble<'w> {
    /// Reads the preamble's instructions, wherever they stand, and returns the others.
    pub(super) fn read(instructions: Vec<Instruction<'w>>) -> Result<(Self, Vec<Instruction<'w>>)> {
        let mut preamble = Self::default();
        let mut others = Vec::with_capacity(instructions.len());
        for instruction in instructions {
            if !instruction.read(|operands| preamble.take(instruction.op, operands))? {
                others.push(instruction);
            }
        }
        ensure!(preamble.is_kernel_module, Invalid, "the module lacks the Kernel capability");
        ensure!(preamble.has_memory_model, Invalid, "the module has no OpMemoryModel");
        Ok((preamble, others))
    }

    /// Says whether the instruction belongs to the preamble.
    fn take(&mut self, op: Op, operands: &mut Operands<'w>) -> Result<bool> {
        match op {
            Op::Capability => {
                let capability = operands.enumerant(Capability::from_u32)?;
                self.is_kernel_module |= capability == Capability::Kernel;
                check_capability(capability)?;
            }
            Op::Extension => {
                let name = operands.string()?;
                ensure!(EXTENSIONS.contains(&&*name), Unsupported, "the extension {name:?}");
            }
            Op::ExtInstImport => {
                let id = operands.word()?;
                self.instruction_sets.insert(id, instruction_set(&operands.string()?)?);
            }
            Op::MemoryModel => {
                check_memory_model(operands)?;
                self.has_memory_model = true;
            }
            Op::EntryPoint => self.entry_points.push(entry_point(operands)?),
            Op::ExecutionMode | Op::ExecutionModeId => {
                let function = operands.word()?;
                let mode = operands.enumerant(ExecutionMode::from_u32)?;
                self.modes.entry(function).or_default().push((mode, *operands));
            }
            Op::Name => _ = self.names.insert(operands.word()?, operands.string()?),
            Op::String => _ = self.strings.insert(operands.word()?, operands.string()?),
            Op::Decorate | Op::DecorateId | Op::DecorateString => {
                let target = operands.word()?;
                let decoration = operands.enumerant(Decoration::from_u32)?;
                self.decorate(target, &[(decoration, *operands)])?;
            }
            Op::GroupDecorate => {
                let group = self.decorations.get(&operands.word()?).cloned().unwrap_or_default();
                ensure!(!operands.is_empty(), Invalid, "the group is applied to nothing");
                for &target in operands.rest() {
                    self.decorate(target, &group)?;
                }
            }
            Op::Nop
            | Op::Source
            | Op::SourceContinued
            | Op::SourceExtension
            | Op::ModuleProcessed
            | Op::MemberName
            | Op::MemberDecorate
            | Op::MemberDecorateString
            | Op::GroupMemberDecorate
            | Op::DecorationGroup => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn decorate(&mut self, target: Id, decorations: &[(Decoration, Operands<'w>)]) -> Result<()> {
        let limit = limits::DECORATIONS;
        self.decoration_count += decorations.len();
        ensure!(self.decoration_count <= limit, TooLarge, "more than {limit} decorations");
        self.decorations.entry(target).or_default().extend_from_slice(decorations);
        Ok(())
    }

    /// The operands of each decoration of one kind on `target`.
    pub(super) fn decorations(
        &self,
        target: Id,
        wanted: Decoration,
    ) -> impl Iterator<Item = Operands<'w>> {
        let all = self.decorations.get(&target).into_iter().flatten();
        all.filter(move |(decoration, _)| *decoration == wanted).map(|(_, operands)| *operands)
    }

    pub(super) fn decoration(&self, target: Id, wanted: Decoration) -> Option<Operands<'w>> {
        self.decorations(target, wanted).next()
    }

    pub(super) fn has(&self, target: Id, wanted: Decoration) -> bool {
        self.decoration(target, wanted).is_some()
    }

    /// The name under which `target` is imported or exported, if it is.
    pub(super) fn linkage(&self, target: Id) -> Result<Option<(String, LinkageType)>> {
        self.decoration(target, Decoration::LinkageAttributes)
            .map(|mut operands| {
                Ok((operands.string()?, operands.enumerant(LinkageType::from_u32)?))
            })
            .transpose()
    }
}

fn check_capability(capability: Capability) -> Result<()> {
    use Capability as C;
    match capability {
        C::Addresses
        | C::ArbitraryPrecisionIntegersINTEL
        | C::AtomicFloat32AddEXT
        | C::AtomicFloat32MinMaxEXT
        | C::AtomicFloat64AddEXT
        | C::AtomicFloat64MinMaxEXT
        | C::BitInstructions
        | C::DotProduct
        | C::DotProductInput4x8Bit
        | C::DotProductInput4x8BitPacked
        | C::DotProductInputAll
        | C::ExpectAssumeKHR
        | C::Float16
        | C::Float16Buffer
        | C::Float64
        | C::GenericPointer
        | C::GroupNonUniform
        | C::GroupNonUniformArithmetic
        | C::GroupNonUniformBallot
        | C::GroupNonUniformClustered
        | C::GroupNonUniformRotateKHR
        | C::GroupNonUniformShuffle
        | C::GroupNonUniformShuffleRelative
        | C::GroupNonUniformVote
        | C::GroupUniformArithmeticKHR
        | C::Groups
        | C::Image1D
        | C::ImageBasic
        | C::ImageBuffer
        | C::ImageReadWrite
        | C::Int16
        | C::Int64
        | C::Int64Atomics
        | C::Int8
        | C::Kernel
        | C::Linkage
        | C::LiteralSampler
        | C::Sampled1D
        | C::SampledBuffer
        | C::SubgroupDispatch
        | C::Vector16 => Ok(()),
        C::Shader | C::Matrix | C::Geometry | C::Tessellation | C::VulkanMemoryModel => bail!(
            Unsupported,
            "the {capability:?} capability marks a Vulkan or OpenGL shader; offramp runs OpenCL \
             kernels, which `offramp compile` makes from OpenCL C"
        ),
        _ => bail!(Unsupported, "the {capability:?} capability"),
    }
}

fn check_memory_model(operands: &mut Operands<'_>) -> Result<()> {
    let addressing = operands.enumerant(AddressingModel::from_u32)?;
    ensure!(
        addressing == AddressingModel::Physical64,
        Unsupported,
        "{addressing:?} addressing; offramp needs Physical64, so compile for spirv64"
    );
    let model = operands.enumerant(MemoryModel::from_u32)?;
    ensure!(model == MemoryModel::OpenCL, Unsupported, "the {model:?} memory model, not OpenCL's");
    Ok(())
}

fn instruction_set(name: &str) -> Result<InstructionSet> {
    match name {
        "OpenCL.std" => Ok(InstructionSet::OpenCl),
        "DebugInfo" | "OpenCL.DebugInfo.100" | "SPIRV.debug" => Ok(InstructionSet::Ignored),
        _ if name.starts_with("NonSemantic.") => Ok(InstructionSet::Ignored),
        _ => bail!(Unsupported, "the extended instruction set {name:?}"),
    }
}

fn entry_point(operands: &mut Operands<'_>) -> Result<EntryPoint> {
    let model = operands.enumerant(ExecutionModel::from_u32)?;
    let (function, name) = (operands.word()?, operands.string()?);
    ensure!(
        model == ExecutionModel::Kernel,
        Unsupported,
        "`{name}` is a {model:?} shader, not an OpenCL kernel"
    );
    Ok(EntryPoint { function, name })
}
