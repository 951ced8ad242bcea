//! Translates a lowered kernel to Cranelift's IR, one instruction at a time.

mod arithmetic;
mod casts;
mod control;
mod lanes;
mod masks;
mod memory;
mod parts;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{
    self as clif, AbiParam, ExternalName, GlobalValueData, InstBuilder, Signature, StackSlotData,
    StackSlotKind, UserExternalName, UserFuncName, types,
};
use cranelift_codegen::isa::TargetIsa;
use offramp_ir::{CpuOp, Function, Inst, LoweredKernel, Op, Result, Scalar, Value};

use self::masks::{Quantifier, Summary};
use self::parts::Parts;
use crate::elf::Constants;
use crate::failure;

const POINTER: clif::Type = types::I64;
/// The most that Cranelift aligns a stack frame to.
const STACK_ALIGN: u32 = 16;

pub(crate) fn translate(
    kernel: &LoweredKernel,
    constants: &Constants,
    isa: &dyn TargetIsa,
) -> Result<clif::Function> {
    let source = &kernel.function;
    let mut signature = Signature::new(isa.default_call_conv());
    signature.params = vec![AbiParam::new(POINTER); source.params().len()];
    let name = UserFuncName::testcase(&source.name);
    let mut function = clif::Function::with_name_signature(name, signature);

    let blocks = source.blocks().map(|_| function.dfg.make_block()).collect();
    let mut translator = Translator {
        source,
        constants,
        isa,
        cursor: FuncCursor::new(&mut function),
        blocks,
        values: vec![None; source.value_count()],
        stand_ins: None,
        last_summary: None,
    };
    translator.run()?;
    Ok(function)
}

struct Translator<'a> {
    source: &'a Function,
    constants: &'a Constants,
    isa: &'a dyn TargetIsa,
    cursor: FuncCursor<'a>,
    /// Where each block starts. One may become several.
    blocks: Vec<clif::Block>,
    /// The values translated so far. Constants are not kept, but made again at each use.
    values: Vec<Option<Parts>>,
    stand_ins: Option<memory::StandIns>,
    /// Of the mask last asked about in this block. The accesses of a block tend to share one.
    last_summary: Option<Summary>,
}

impl Translator<'_> {
    fn ins(&mut self) -> impl InstBuilder<'_> {
        self.cursor.ins()
    }

    fn type_of(&self, value: clif::Value) -> clif::Type {
        self.cursor.func.dfg.value_type(value)
    }

    fn run(&mut self) -> Result<()> {
        let source = self.source;
        if source.placed().any(|value| source.ty(value).scalar == Scalar::F16) {
            return Err(failure("half-precision values were not lowered"));
        }
        for block in source.blocks() {
            self.enter(self.blocks[block.index()]);
            self.last_summary = None;
            if block.index() == 0 {
                self.define_params_and_slots()?;
            }
            for &value in &source[block].insts[source.phis(block).len()..] {
                if source[value].op.is_terminator() {
                    self.terminator(block, &source[value]);
                } else {
                    self.values[value.index()] = self.instruction(&source[value])?;
                }
            }
        }
        Ok(())
    }

    /// Places `block` last and continues there.
    fn enter(&mut self, block: clif::Block) {
        self.cursor.func.layout.append_block(block);
        self.cursor.goto_bottom(block);
    }

    fn define_params_and_slots(&mut self) -> Result<()> {
        for param in self.source.params() {
            let value = self.cursor.func.dfg.append_block_param(self.blocks[0], POINTER);
            self.values[param.index()] = Some(Parts::scalar(POINTER, value));
        }
        for slot in self.source.slots() {
            let Op::Slot { size, align } = self.source[slot].op else { continue };
            let slack = align.saturating_sub(STACK_ALIGN);
            let padded = u32::try_from(size.saturating_add(slack.into()))
                .map_err(|_| failure(format!("a private variable of {size} bytes is too large")))?;
            let stack_slot = self.stack_slot(padded, align.min(STACK_ALIGN));
            let mut address = self.ins().stack_addr(POINTER, stack_slot, 0);
            if slack != 0 {
                let beyond = self.ins().iadd_imm_s(address, i64::from(slack));
                address = self.ins().band_imm_s(beyond, -i64::from(align));
            }
            self.values[slot.index()] = Some(Parts::scalar(POINTER, address));
        }
        Ok(())
    }

    fn stack_slot(&mut self, size: u32, align: u32) -> clif::StackSlot {
        let data = StackSlotData::new(StackSlotKind::ExplicitSlot, size, align.ilog2() as u8);
        self.cursor.func.create_sized_stack_slot(data)
    }

    /// The address of a constant. The block of all constants is the function's one external name.
    fn constant_address(&mut self, index: usize) -> clif::Value {
        let function = &mut *self.cursor.func;
        let name = ExternalName::User(
            function.declare_imported_user_function(UserExternalName::new(0, 0)),
        );
        let offset = (self.constants.offsets[index] as i64).into();
        let symbol = GlobalValueData::Symbol { name, offset, colocated: true, tls: false };
        let symbol = function.create_global_value(symbol);
        self.ins().symbol_value(POINTER, symbol)
    }

    /// Translates anything but a phi or a terminator, and returns its result if it has one.
    fn instruction(&mut self, inst: &Inst) -> Result<Option<Parts>> {
        let args = inst.args.as_slice();
        Ok(Some(match &inst.op {
            Op::Unary(op) => self.unary(*op, args[0])?,
            Op::Binary(op) => self.binary(*op, inst),
            Op::PtrAdd => self.binary(offramp_ir::BinaryOp::Add, inst),
            Op::Fma => self.multiply_add(args, true),
            Op::MulAdd => self.multiply_add(args, self.isa.has_native_fma()),
            Op::ICmp(cmp) => self.compare_integers(*cmp, args),
            Op::FCmp(cmp) => self.compare_floats(*cmp, args),
            Op::Select => self.select(args),
            Op::Cast(op) => self.cast(*op, args[0], inst.ty),

            Op::Splat => self.build(inst.ty, &vec![args[0]; inst.ty.lanes.into()]),
            Op::Build => self.build(inst.ty, args),
            Op::Extract(lane) => self.extract(args[0], usize::from(*lane)),
            Op::Insert(lane) => self.insert(args[0], usize::from(*lane), args[1]),
            Op::Shuffle(picks) => self.shuffle(args, picks),
            Op::Any => self.reduce_mask(args[0], Quantifier::Any),
            Op::All => self.reduce_mask(args[0], Quantifier::All),
            Op::Cpu(CpuOp::MaskBits) => self.mask_bits(args[0]),
            Op::Cpu(CpuOp::Permute) => self.look_up(args[0], args[1]),

            _ => return self.memory_instruction(inst),
        }))
    }

    /// The one Cranelift value of a scalar operand.
    fn scalar(&mut self, value: Value) -> clif::Value {
        self.get(value).parts[0]
    }
}
