//! Functions, their control flow and their arithmetic.

use offramp_ir::{
    ArgKind, BinaryOp, Block, CastOp, Conversion, Flags, FuncId, Function, Inst, Linkage, Loc, Op,
    Space, Type, Value,
};
use spirv::{Decoration, FPFastMathMode, FunctionControl, Op as Spv};

use super::Writer;
use super::encode::{Id, Section, literal};
use super::types::{self, storage_class};
use crate::error::{Result, bail};
use crate::mapping;

/// A function being written.
pub(super) struct Body<'a, 'm> {
    pub(super) writer: &'a mut Writer<'m>,
    function: FuncId,
    pub(super) func: &'m Function,
    /// The id of each value.
    ids: Vec<Id>,
    labels: Vec<Id>,
    /// The variable that holds the event of the latest asynchronous copy, if there are any.
    pub(super) event: Id,
}

impl Writer<'_> {
    pub(super) fn write_function(&mut self, id: FuncId) -> Result<()> {
        let func = &self.module[id];
        types::check(func.ret)?;
        func.values().try_for_each(|value| types::check(func.ty(value)))?;
        let ids = func.values().map(|value| self.value_id(&func[value])).collect();
        let labels = func.blocks().map(|_| self.out.id()).collect();
        let event = self.out.id();
        let mut body = Body { writer: self, function: id, func, ids, labels, event };
        let structs = body.header();
        for block in func.blocks() {
            body.emit(Spv::Label, &[body.labels[block.index()]]);
            if block == Block::ENTRY {
                body.prologue(&structs);
            }
            body.block(block)?;
        }
        body.emit(Spv::FunctionEnd, &[]);
        Ok(())
    }

    fn value_id(&mut self, inst: &Inst) -> Id {
        match &inst.op {
            Op::Const(bits) => self.out.constant(inst.ty, *bits),
            Op::ConstVector(lanes) => self.out.vector(inst.ty, lanes),
            Op::Undef if !inst.ty.is_void() => {
                let ty = self.out.ty(inst.ty);
                self.out.declare_constant(Spv::Undef, ty, &[])
            }
            _ => self.out.id(),
        }
    }
}

impl Body<'_, '_> {
    pub(super) fn id(&self, value: Value) -> Id {
        self.ids[value.index()]
    }

    pub(super) fn args(&self, inst: &Inst) -> Vec<Id> {
        inst.args.iter().map(|&arg| self.id(arg)).collect()
    }

    fn type_of(&mut self, value: Value) -> Id {
        match self.writer.handles.get((self.function, value)) {
            Some(handle) => self.writer.out.handle_type(handle),
            None => self.writer.out.ty(self.func.ty(value)),
        }
    }

    /// The operands of `user`, among which a constant may stand for a sampler.
    fn typed_args(&mut self, user: Value) -> Vec<Id> {
        let mut ids = self.args(&self.func[user]);
        let Writer { module, handles, out, .. } = &mut *self.writer;
        for (position, &arg) in self.func[user].args.iter().enumerate() {
            let constant = Some(&self.func[arg].op).filter(|op| op.is_constant());
            let handle = handles.operand(module, (self.function, user), position);
            if let Some((handle, constant)) = handle.zip(constant) {
                ids[position] = out.handle_constant(handle, constant);
            }
        }
        ids
    }

    /// Appends an instruction that has no result.
    pub(super) fn emit(&mut self, op: Spv, operands: &[u32]) {
        self.writer.out.push(Section::Functions, op, operands);
    }

    /// Appends the instruction that computes `value`.
    pub(super) fn define(&mut self, value: Value, op: Spv, operands: &[u32]) {
        let (ty, id) = (self.type_of(value), self.id(value));
        self.writer.out.define(Section::Functions, op, ty, id, operands);
    }

    /// Appends an instruction whose result has no value in the IR.
    pub(super) fn temporary(&mut self, ty: Id, op: Spv, operands: &[u32]) -> Id {
        let id = self.writer.out.id();
        self.writer.out.define(Section::Functions, op, ty, id, operands);
        id
    }

    /// Writes up to the first label. Gives the parameters that stand for structs, and their ids.
    fn header(&mut self) -> Vec<(Value, Id)> {
        let (func, id) = (self.func, self.writer.functions[self.function.index()]);
        let kernel = func.kernel.as_ref().filter(|_| !func.is_declaration());
        let linkage = if kernel.is_some() { Linkage::Internal } else { func.linkage };
        self.writer.symbol(id, &func.name, linkage);

        let mut signature = vec![self.writer.out.ty(func.ret)];
        let (mut params, mut structs) = (Vec::new(), Vec::new());
        for (index, &param) in func.params().iter().enumerate() {
            let (mut ty, mut id) = (self.type_of(param), self.id(param));
            if let Some(arg) = kernel.map(|kernel| &kernel.args[index]) {
                let is_pointer = func.ty(param).is_ptr();
                if let (ArgKind::Value { size, .. }, true) = (arg.kind, is_pointer) {
                    (ty, id) = (self.writer.by_value_type(size), self.writer.out.id());
                    structs.push((param, id));
                }
                self.writer.describe_argument(id, arg, is_pointer);
            }
            signature.push(ty);
            params.push([ty, id]);
        }
        let function_type = self.writer.out.declare_type(Spv::TypeFunction, &signature);
        self.emit(Spv::Function, &[signature[0], id, FunctionControl::NONE.bits(), function_type]);
        for param in params {
            self.emit(Spv::FunctionParameter, &param);
        }
        structs
    }

    /// Declares the variables, then casts their addresses and those of globals to byte pointers.
    fn prologue(&mut self, structs: &[(Value, Id)]) {
        let mut addresses = structs.to_vec();
        for value in self.func.values() {
            match self.func[value].op {
                Op::Slot { size, align } => {
                    let (ty, variable) = (self.writer.out.bytes(size), self.writer.out.id());
                    self.variable(variable, ty);
                    self.writer.out.decorate(variable, Decoration::Alignment, &[align]);
                    addresses.push((value, variable));
                }
                Op::GlobalAddr(global) => {
                    addresses.push((value, self.writer.variables[global.index()]))
                }
                _ => {}
            }
        }
        let mut ops = self.func.placed().map(|value| &self.func[value].op);
        if ops.any(|op| matches!(op, Op::AsyncCopy { .. } | Op::WaitEvents)) {
            let event = self.writer.out.declare_type(Spv::TypeEvent, &[]);
            self.variable(self.event, event);
        }
        for (value, address) in addresses {
            self.define(value, Spv::Bitcast, &[address]);
        }
    }

    fn variable(&mut self, id: Id, ty: Id) {
        let pointer = self.writer.out.pointer(Space::Private, ty);
        self.emit(Spv::Variable, &[pointer, id, storage_class(Space::Private)]);
    }

    fn block(&mut self, block: Block) -> Result<()> {
        let mut loc = Loc::default();
        for &value in &self.func[block].insts {
            let inst = &self.func[value];
            if inst.loc != loc && !inst.op.is_phi() {
                loc = inst.loc;
                match self.writer.files.get(loc.file as usize).filter(|_| loc.line != 0) {
                    Some(&file) => self.emit(Spv::Line, &[file, loc.line, 0]),
                    None => self.emit(Spv::NoLine, &[]),
                }
            }
            self.instruction(value, inst)?;
        }
        Ok(())
    }

    fn instruction(&mut self, value: Value, inst: &Inst) -> Result<()> {
        let mut args = self.typed_args(value);
        let logical = mapping::LOGICAL.spirv(inst.op.clone()).filter(|_| inst.ty.is_bool());
        if let Some(op) = logical.or_else(|| mapping::PLAIN.spirv(inst.op.clone())) {
            self.define(value, op, &args);
            self.decorate_flags(value, inst);
            return Ok(());
        }
        if let Some(op) = mapping::CORE_EXTENDED.spirv(inst.op.clone()) {
            return self.extended(value, op, inst);
        }
        let label = |block: &Block| self.labels[block.index()];
        let op = match &inst.op {
            Op::Select => Spv::Select,
            Op::Any => Spv::Any,
            Op::All => Spv::All,
            Op::Build => Spv::CompositeConstruct,
            Op::PtrAdd => Spv::PtrAccessChain,
            Op::Splat => {
                args = args.repeat(inst.ty.lanes.into());
                Spv::CompositeConstruct
            }
            &Op::Extract(lane) => {
                args.push(lane.into());
                Spv::CompositeExtract
            }
            &Op::Insert(lane) => {
                args = vec![args[1], args[0], lane.into()];
                Spv::CompositeInsert
            }
            Op::Shuffle(lanes) => {
                args.extend(lanes.iter().map(|&lane| u32::from(lane)));
                Spv::VectorShuffle
            }
            Op::Phi(blocks) => {
                args =
                    args.iter().zip(blocks).flat_map(|(&arg, from)| [arg, label(from)]).collect();
                Spv::Phi
            }
            Op::Call(callee) => {
                args.insert(0, self.writer.functions[callee.index()]);
                Spv::FunctionCall
            }
            &Op::Cast(cast) => cast_opcode(cast, inst.ty),
            &Op::Convert(modes) => self.conversion(value, modes, self.func.ty(inst.args[0])),
            &Op::Ext(op) => return self.extended(value, op, inst),
            &Op::Image(op, image) => {
                self.image(value, op, image, &args);
                return Ok(());
            }
            op if op.is_terminator() => {
                self.terminator(inst);
                return Ok(());
            }
            _ => return self.effect(value, inst),
        };
        self.define(value, op, &args);
        Ok(())
    }

    fn terminator(&mut self, inst: &Inst) {
        let mut args = self.args(inst);
        let mut labels: Vec<_> =
            inst.op.targets().iter().map(|to| self.labels[to.index()]).collect();
        let op = match &inst.op {
            Op::Jump(_) => Spv::Branch,
            Op::Branch(_) => Spv::BranchConditional,
            Op::Switch(table) => {
                args.extend(labels.pop());
                for (&case, label) in table.cases.iter().zip(labels.drain(..)) {
                    args.extend(literal(case, self.func.ty(inst.args[0]).bits()).chain([label]));
                }
                Spv::Switch
            }
            Op::Return if args.is_empty() => Spv::Return,
            Op::Return => Spv::ReturnValue,
            _ => Spv::Unreachable,
        };
        args.extend(labels);
        self.emit(op, &args);
    }

    /// Decorates a conversion with its modes, and gives its opcode.
    fn conversion(&mut self, value: Value, modes: Conversion, from: Type) -> Spv {
        let (id, to) = (self.id(value), self.func.ty(value));
        let op = match (from.is_float(), to.is_float()) {
            (false, false) if modes.saturate && modes.from_signed != modes.to_signed => {
                return if modes.from_signed { Spv::SatConvertSToU } else { Spv::SatConvertUToS };
            }
            _ if from == to => return Spv::CopyObject,
            (false, false) if modes.from_signed => Spv::SConvert,
            (false, false) => Spv::UConvert,
            (false, true) if modes.from_signed => Spv::ConvertSToF,
            (false, true) => Spv::ConvertUToF,
            (true, false) if modes.to_signed => Spv::ConvertFToS,
            (true, false) => Spv::ConvertFToU,
            (true, true) => Spv::FConvert,
        };
        if modes.saturate && !to.is_float() {
            self.writer.out.decorate(id, Decoration::SaturatedConversion, &[]);
        }
        let rounding = mapping::ROUNDINGS.spirv(modes.rounding);
        if let Some(mode) = rounding.filter(|_| from.is_float() || to.is_float()) {
            self.writer.out.decorate(id, Decoration::FPRoundingMode, &[mode as u32]);
        }
        op
    }

    fn decorate_flags(&mut self, value: Value, inst: &Inst) {
        let (id, out) = (self.id(value), &mut self.writer.out);
        match inst.op {
            Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl) => {
                let wraps = [
                    (Flags::NSW, Decoration::NoSignedWrap),
                    (Flags::NUW, Decoration::NoUnsignedWrap),
                ];
                for (_, decoration) in wraps.into_iter().filter(|row| inst.flags.contains(row.0)) {
                    out.extension("SPV_KHR_no_integer_wrap_decoration");
                    out.decorate(id, decoration, &[]);
                }
            }
            Op::Binary(op) if op.is_float() => {
                let modes = mapping::FAST_MATH.0.iter().filter(|row| inst.flags.contains(row.1));
                let mode: FPFastMathMode = modes.map(|row| row.0).collect();
                if !mode.is_empty() {
                    out.decorate(id, Decoration::FPFastMathMode, &[mode.bits()]);
                }
            }
            _ => {}
        }
    }

    pub(super) fn refuse<T>(&self, inst: &Inst) -> Result<T> {
        bail!(
            Unwritable,
            "`{}` uses {:?}, for which it has no instruction",
            self.func.name,
            inst.op
        )
    }
}

fn cast_opcode(cast: CastOp, to: Type) -> Spv {
    match cast {
        CastOp::Trunc | CastOp::ZExt => Spv::UConvert,
        CastOp::SExt => Spv::SConvert,
        CastOp::FpExt | CastOp::FpTrunc => Spv::FConvert,
        CastOp::FpToSi => Spv::ConvertFToS,
        CastOp::FpToUi => Spv::ConvertFToU,
        CastOp::SiToFp => Spv::ConvertSToF,
        CastOp::UiToFp => Spv::ConvertUToF,
        CastOp::Bitcast => Spv::Bitcast,
        CastOp::PtrToInt => Spv::ConvertPtrToU,
        CastOp::IntToPtr => Spv::ConvertUToPtr,
        CastOp::Space if to.space() == Some(Space::Generic) => Spv::PtrCastToGeneric,
        CastOp::Space => Spv::GenericCastToPtr,
    }
}
