//! The walk over a function, and the means by which every instruction is written.

use std::collections::HashMap;
use std::fmt::{Arguments, Write};

use offramp_ir::{Block, Error, Function, Op, Register, Result, Scalar, Type, Value};

use crate::module::{CONSTANT, DYNAMIC_LOCAL, SLOT, STATIC_LOCAL};
use crate::operand::{Class, Operand, is_short_pointer, state_space};
use crate::processor::Processor;
use crate::{arithmetic, logic, sync};

/// Writes an instruction that has no result, from a format string.
macro_rules! emit {
    ($emitter:expr, $($text:tt)+) => { $emitter.instruction(format_args!($($text)+)) };
}

/// Writes `mnemonic result, operands` with a fresh register of the class, and gives that register.
macro_rules! define {
    ($emitter:expr, $class:expr, $mnemonic:literal, $($operands:tt)+) => {
        $emitter.definition($class, format_args!($mnemonic), format_args!($($operands)+))
    };
}

pub(crate) use {define, emit};

/// A kernel's instructions, and how many registers of each [`Class`] they use.
#[derive(Default)]
pub(crate) struct Body {
    pub(crate) text: String,
    pub(crate) registers: [u32; Class::ALL.len()],
}

/// Translates one function. Other modules add the methods for their kinds of instruction.
pub(crate) struct Emitter<'a> {
    pub(crate) func: &'a Function,
    pub(crate) processor: Processor,
    /// The block being written.
    pub(crate) block: Block,
    /// For each value, whether something can tell one NaN in it from another.
    pub(crate) bits_matter: Vec<bool>,
    /// For each block, whether the whole warp runs it together.
    pub(crate) converged: Vec<bool>,
    /// The bitwise operations that head a tree which is one instruction.
    pub(crate) logic_trees: HashMap<Value, logic::Tree>,
    /// The channels that each texture fetch so far has given.
    pub(crate) fetches: HashMap<(Block, Vec<Value>), [Operand; 4]>,
    body: Body,
    scalars: Vec<Option<Operand>>,
    vectors: HashMap<Value, Vec<Operand>>,
    labels: u32,
}

impl<'a> Emitter<'a> {
    pub(crate) fn new(func: &'a Function, processor: Processor) -> Self {
        Self {
            func,
            processor,
            block: Block::ENTRY,
            bits_matter: arithmetic::values_whose_bits_matter(func),
            converged: sync::converged_blocks(func),
            logic_trees: logic::trees(func),
            fetches: HashMap::new(),
            body: Body::default(),
            scalars: vec![None; func.value_count()],
            vectors: HashMap::new(),
            labels: 0,
        }
    }

    pub(crate) fn run(mut self) -> Result<Body> {
        let func = self.func;
        for block in func.blocks() {
            self.block = block;
            self.label(format_args!("${block}"));
            for &value in &func[block].insts {
                self.translate(value).ok_or_else(|| {
                    Error::Codegen(format!("PTX has no form for `{}`", func.display_inst(value)))
                })?;
            }
        }
        Ok(self.body)
    }

    /// `None` for an instruction that lowering should have removed.
    fn translate(&mut self, value: Value) -> Option<()> {
        let inst = &self.func[value];
        let result = match inst.op {
            Op::Load { align } if inst.ty.is_vector() => {
                let lanes = self.load_vector(inst, align);
                self.vectors.insert(value, lanes);
                return Some(());
            }
            Op::Build | Op::Splat => {
                let args = inst.args.iter().cycle().take(inst.ty.lanes.into());
                let lanes = args.map(|&lane| self.operand(lane)).collect();
                self.vectors.insert(value, lanes);
                return Some(());
            }
            _ if inst.ty.is_vector() => return None,
            Op::Phi(_) => return Some(()),
            Op::Atomic(op, order, scope) => self.atomic(inst, op, order, scope)?,
            _ if inst.ty.is_void() => return self.effect(value),
            _ => self.compute(value)?,
        };
        self.scalars[value.index()] = Some(result);
        Some(())
    }

    fn effect(&mut self, value: Value) -> Option<()> {
        let inst = &self.func[value];
        match &inst.op {
            Op::Store { align } => self.store(inst, *align),
            Op::Fence(order, scope, fences) => self.fence(*order, *scope, *fences),
            Op::Barrier { execution, memory, fences } => self.barrier(*execution, *memory, *fences),
            Op::Jump(target) => self.jump(*target),
            Op::Branch(targets) => self.branch(inst.args[0], *targets),
            Op::Switch(table) => self.switch(inst.args[0], table),
            Op::Return => emit!(self, "ret"),
            _ => return None,
        }
        Some(())
    }

    fn compute(&mut self, value: Value) -> Option<Operand> {
        let inst = &self.func[value];
        if let Op::Extract(lane) = inst.op {
            return self.lanes(inst.args[0]).get(usize::from(lane)).copied();
        }
        if inst.args.iter().any(|&arg| self.func.ty(arg).is_vector()) {
            return None;
        }
        Some(match inst.op {
            Op::Unary(op) => self.unary(value, op),
            Op::Binary(op) => self.logic_tree(value).unwrap_or_else(|| self.binary(inst, op)),
            Op::Fma | Op::MulAdd => self.fma(inst),
            Op::ICmp(cmp) => self.compare_ints(inst, cmp),
            Op::FCmp(cmp) => self.compare_floats(inst, cmp),
            Op::Select => self.select(inst),
            Op::Cast(op) => self.cast(inst, op)?,
            Op::Convert(how) => self.convert(inst, how)?,
            Op::PtrAdd => self.add_to_pointer(inst),
            Op::Load { align } => self.load(inst, align),
            Op::Arg(offset) => self.argument(inst.ty, offset),
            Op::Register(register, axis) => self.special_register(register, axis)?,
            Op::StaticLocal => define!(self, Class::B32, "mov.u32", "{STATIC_LOCAL}"),
            Op::DynamicLocal => define!(self, Class::B32, "mov.u32", "{DYNAMIC_LOCAL}"),
            Op::IsSpace(space) => {
                let (space, pointer) = (state_space(space), self.in_register(inst.args[0]));
                define!(self, Class::Pred, "isspacep{space}", "{pointer}")
            }
            Op::LaneShuffle => self.shuffle(inst),
            Op::LaneBallot => self.ballot(inst),
            Op::Texture(channel) => self.texture(inst, channel),
            _ => return None,
        })
    }

    fn special_register(&mut self, register: Register, axis: u8) -> Option<Operand> {
        let axis = ["x", "y", "z"].get(usize::from(axis))?;
        let name = match register {
            Register::LocalId => "tid",
            Register::GroupId => "ctaid",
            Register::GroupSize => "ntid",
            Register::GroupCount => "nctaid",
        };
        Some(define!(self, Class::B32, "mov.u32", "%{name}.{axis}"))
    }

    /// Where a scalar is. Those that float are made afresh at each use.
    pub(crate) fn operand(&mut self, value: Value) -> Operand {
        let inst = &self.func[value];
        let index = value.index();
        match inst.op {
            Op::Const(bits) => self.constant(inst.ty, bits),
            Op::Undef => self.constant(inst.ty, 0),
            Op::Slot { .. } => define!(self, Class::B32, "mov.u32", "{SLOT}{index}"),
            Op::GlobalAddr(id) => define!(self, Class::B64, "mov.u64", "{CONSTANT}{}", id.index()),
            // Blocks come in reverse post-order, so only a phi is used before it is defined.
            _ => self.scalars[index].unwrap_or_else(|| {
                let register = self.register(Class::of(inst.ty));
                *self.scalars[index].insert(register)
            }),
        }
    }

    /// The first operands of an instruction.
    pub(crate) fn operands<const N: usize>(&mut self, args: &[Value]) -> [Operand; N] {
        std::array::from_fn(|index| self.operand(args[index]))
    }

    /// Where a scalar is, for an instruction that takes no immediate.
    pub(crate) fn in_register(&mut self, value: Value) -> Operand {
        let class = Class::of(self.func.ty(value));
        match self.operand(value) {
            register @ Operand::Register(..) => register,
            immediate => self.copy(class, immediate),
        }
    }

    /// Where each lane of a vector is.
    pub(crate) fn lanes(&mut self, vector: Value) -> Vec<Operand> {
        if let Some(lanes) = self.vectors.get(&vector) {
            return lanes.clone();
        }
        let (func, ty) = (self.func, self.func.ty(vector));
        let bits = (0..ty.lanes.into()).map(|lane| func.const_lane(vector, lane).unwrap_or(0));
        bits.map(|bits| self.constant(ty.element(), bits)).collect()
    }

    pub(crate) fn constant(&mut self, ty: Type, bits: u64) -> Operand {
        match ty.scalar {
            Scalar::I1 | Scalar::F16 => self.copy(Class::of(ty), Operand::Int(bits)),
            Scalar::F32 => Operand::F32(bits as u32),
            Scalar::F64 => Operand::F64(bits),
            _ if is_short_pointer(ty) => Operand::Int((bits as u32 ^ i32::MIN as u32).into()),
            _ => Operand::Int(bits),
        }
    }

    pub(crate) fn copy(&mut self, class: Class, source: Operand) -> Operand {
        define!(self, class, "mov.{class}", "{}", source.as_int())
    }

    pub(crate) fn register(&mut self, class: Class) -> Operand {
        let count = &mut self.body.registers[class as usize];
        *count += 1;
        Operand::Register(class, *count - 1)
    }

    /// A number for a label that belongs to no block.
    pub(crate) fn label_number(&mut self) -> u32 {
        self.labels += 1;
        self.labels
    }

    pub(crate) fn label(&mut self, name: Arguments<'_>) {
        self.line(format_args!("{name}:"));
    }

    pub(crate) fn instruction(&mut self, text: Arguments<'_>) {
        self.line(format_args!("\t{text};"));
    }

    pub(crate) fn definition(
        &mut self,
        class: Class,
        mnemonic: Arguments<'_>,
        operands: Arguments<'_>,
    ) -> Operand {
        let result = self.register(class);
        emit!(self, "{mnemonic} {result}, {operands}");
        result
    }

    fn line(&mut self, text: Arguments<'_>) {
        // Writing to a string cannot fail.
        let _ = writeln!(self.body.text, "{text}");
    }
}
