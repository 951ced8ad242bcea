//! SPIR-V to IR: the preamble, then types, constants and variables, then function bodies.

mod body;
mod constants;
mod decode;
mod evaluate;
mod functions;
mod handles;
mod kernels;
mod preamble;
mod types;
mod variables;

use offramp_ir::{GlobalId, Module};
use rustc_hash::FxHashMap;
use spirv::{BuiltIn, ExecutionMode, Op};

use self::constants::Constant;
use self::decode::{Id, Instruction, Operands, Words};
use self::functions::Callee;
pub use self::preamble::EXTENSIONS;
use self::preamble::{InstructionSet, Preamble};
use self::types::Types;
use crate::error::{Result, bail, ensure, error};
use crate::notes;

/// What the user of a module chooses when it is built.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ReadOptions {
    /// Values for specialisation constants. Of two for one id, the later counts.
    pub specializations: Vec<Specialization>,
    /// Whether `float` division and `sqrt` must be correctly rounded, which OpenCL asks only
    /// under `-cl-fp32-correctly-rounded-divide-sqrt`.
    pub correctly_rounded_divide_sqrt: bool,
}

/// A value for a specialisation constant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Specialization {
    /// The constant's `SpecId`.
    pub id: u32,
    /// Little-endian, and as large as the constant. A truth value is one byte, true unless zero.
    pub value: Vec<u8>,
}

/// Reads a module, in either byte order, with its specialisation constants at their defaults.
///
/// # Errors
/// If the module is invalid, needs something that offramp lacks, or is past a limit.
pub fn read(bytes: &[u8]) -> Result<Module> {
    read_with(bytes, &ReadOptions::default())
}

/// Reads a module as [`read`] does, with options.
///
/// # Errors
/// As for [`read`], and if a specialisation names no constant or has the wrong size.
pub fn read_with(bytes: &[u8], options: &ReadOptions) -> Result<Module> {
    let words = Words::new(bytes)?;
    let (preamble, instructions) = Preamble::read(words.instructions()?)?;
    let (declarations, functions) = functions::split(&instructions)?;
    let mut reader = Reader::new(&preamble, options, &words);
    for declaration in declarations {
        declaration.read(|operands| reader.declare(declaration.op, operands))?;
    }
    reader.check_specializations()?;
    reader.initialize_variables()?;
    reader.read_functions(&functions)?;
    reader.mark_kernels()?;
    offramp_ir::verify(&reader.module).map_err(|error| error!(Invalid, "{error}"))?;
    Ok(reader.module)
}

/// A later version of LLVM's back end may have mended what this one gets wrong.
const NEWEST_TESTED_LLVM: u16 = 22;

/// The tool that wrote a module, where it has flaws that the module alone does not show.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Producer {
    KhronosTranslator,
    /// `clang --target=spirv64`.
    LlvmBackEnd,
    Other,
}

impl Producer {
    fn of(words: &Words) -> Self {
        const KHRONOS_TRANSLATOR: u32 = 6;
        const LLVM_BACK_END: u32 = 43;
        match words.generator() {
            KHRONOS_TRANSLATOR => Self::KhronosTranslator,
            LLVM_BACK_END => Self::LlvmBackEnd,
            _ => Self::Other,
        }
    }
}

/// Everything outside function bodies, and the module being built.
struct Reader<'m> {
    preamble: &'m Preamble<'m>,
    producer: Producer,
    /// Whether `OpImageQueryFormat` stands for the whole of `get_image_channel_data_type`.
    omits_format_code: bool,
    specializations: FxHashMap<u32, &'m [u8]>,
    may_contract: bool,
    correctly_rounded: bool,
    module: Module,
    types: Types,
    constants: FxHashMap<Id, Constant>,
    /// The built-in that each input variable stands for, and its pointer type.
    built_ins: FxHashMap<Id, (BuiltIn, Id)>,
    /// Variables and their initial values, which may name variables declared later.
    initializers: Vec<(GlobalId, Id)>,
    /// The globals that hold struct and array constants.
    constant_data: FxHashMap<Id, GlobalId>,
    initial_data_bytes: u64,
    callees: FxHashMap<Id, Callee>,
    /// The index in the module's files of each string that an `OpLine` has named.
    files: FxHashMap<Id, u32>,
}

impl<'m> Reader<'m> {
    fn new(preamble: &'m Preamble<'m>, options: &'m ReadOptions, words: &Words) -> Self {
        let producer = Producer::of(words);
        let mut modes = preamble.modes.values().flatten();
        let contraction_off = modes.any(|(mode, _)| *mode == ExecutionMode::ContractionOff);
        let specializations = options.specializations.iter();
        Self {
            preamble,
            producer,
            omits_format_code: producer == Producer::LlvmBackEnd
                && words.generator_version() <= NEWEST_TESTED_LLVM,
            specializations: specializations.map(|given| (given.id, &*given.value)).collect(),
            // A library cannot know whether the kernels that will call it allow contraction.
            may_contract: !contraction_off && !preamble.entry_points.is_empty(),
            correctly_rounded: options.correctly_rounded_divide_sqrt
                || preamble.strings.values().any(|string| string == notes::CORRECTLY_ROUNDED),
            module: Module::default(),
            types: Types::default(),
            constants: FxHashMap::default(),
            built_ins: FxHashMap::default(),
            initializers: Vec::new(),
            constant_data: FxHashMap::default(),
            initial_data_bytes: 0,
            callees: FxHashMap::default(),
            files: FxHashMap::default(),
        }
    }

    /// Reads an instruction that stands outside any function.
    fn declare(&mut self, op: Op, operands: &mut Operands<'_>) -> Result<()> {
        match op {
            Op::Line | Op::NoLine => Ok(()),
            Op::ExtInst => {
                let [_, _, set] = operands.words()?;
                let is_ignored = self.instruction_set(set)? == InstructionSet::Ignored;
                ensure!(is_ignored, Invalid, "an instruction of OpenCL.std is outside a function");
                Ok(())
            }
            Op::TypeVoid
            | Op::TypeBool
            | Op::TypeInt
            | Op::TypeFloat
            | Op::TypeVector
            | Op::TypeArray
            | Op::TypeStruct
            | Op::TypeOpaque
            | Op::TypePointer
            | Op::TypeForwardPointer
            | Op::TypeFunction
            | Op::TypeImage
            | Op::TypeSampler
            | Op::TypeSampledImage
            | Op::TypeEvent => self.declare_type(op, operands),
            Op::Undef
            | Op::ConstantTrue
            | Op::ConstantFalse
            | Op::Constant
            | Op::ConstantComposite
            | Op::ConstantNull
            | Op::ConstantSampler
            | Op::SpecConstantTrue
            | Op::SpecConstantFalse
            | Op::SpecConstant
            | Op::SpecConstantComposite
            | Op::SpecConstantOp => self.declare_constant(op, operands),
            Op::Variable => self.declare_variable(operands),
            _ => bail!(Unsupported, "Op{op:?} outside a function"),
        }
    }

    fn instruction_set(&self, id: Id) -> Result<InstructionSet> {
        let set = self.preamble.instruction_sets.get(&id).copied();
        set.ok_or_else(|| error!(Invalid, "%{id} is not an extended instruction set"))
    }

    /// The name that debug information gives `id`, or one made from its number.
    fn name_of(&self, id: Id) -> String {
        let name = self.preamble.names.get(&id).filter(|name| !name.is_empty());
        name.cloned().unwrap_or_else(|| format!("anonymous.{id}"))
    }
}

/// A function's instructions, from `OpFunction` up to but without `OpFunctionEnd`.
type FunctionText<'m> = &'m [Instruction<'m>];
