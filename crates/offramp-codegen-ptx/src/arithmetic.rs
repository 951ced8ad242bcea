//! Arithmetic, comparisons and selection.

use offramp_ir::{
    BinaryOp, CastOp, Flags, FloatCmp, Function, Inst, IntCmp, Op, Type, UnaryOp, Value,
};

use crate::emitter::{Emitter, define};
use crate::operand::{Class, Operand, is_short_pointer, number_type};

/// Marks the values that are used by anything but floating-point arithmetic, which treats all NaNs
/// alike.
pub(crate) fn values_whose_bits_matter(func: &Function) -> Vec<bool> {
    let mut matter = vec![false; func.value_count()];
    for user in func.placed().map(|value| &func[value]) {
        let is_arithmetic = match user.op {
            Op::Unary(op) => !matches!(op, UnaryOp::FNeg | UnaryOp::FAbs),
            Op::Binary(op) => op != BinaryOp::CopySign,
            Op::Cast(op) => op != CastOp::Bitcast,
            Op::Fma | Op::MulAdd | Op::FCmp(_) | Op::Convert(_) => true,
            _ => false,
        };
        if !is_arithmetic {
            user.args.iter().for_each(|arg| matter[arg.index()] = true);
        }
    }
    matter
}

/// Whether an `f32` division or square root may be a few units off in the last place.
fn may_approximate(inst: &Inst) -> bool {
    inst.ty == Type::F32 && inst.flags.intersects(Flags::RELAXED | Flags::APPROX)
}

impl Emitter<'_> {
    pub(crate) fn unary(&mut self, value: Value, op: UnaryOp) -> Operand {
        let inst = &self.func[value];
        let (class, ty) = (Class::of(inst.ty), number_type(inst.ty, false));
        let x = self.operand(inst.args[0]);
        let sign = 1 << (inst.ty.bits() - 1);
        // Flushing saves the three instructions that scale a subnormal operand or result.
        let flush = if inst.flags.contains(Flags::APPROX) { ".ftz" } else { "" };
        match op {
            // `neg` and `abs` are free inside other arithmetic, but may change a NaN.
            UnaryOp::FNeg if self.bits_matter[value.index()] => {
                define!(self, class, "xor.{class}", "{}, {}", x.as_int(), Operand::Int(sign))
            }
            UnaryOp::FAbs if self.bits_matter[value.index()] => {
                define!(self, class, "and.{class}", "{}, {}", x.as_int(), Operand::Int(sign - 1))
            }
            UnaryOp::FNeg => define!(self, class, "neg.{ty}", "{x}"),
            UnaryOp::FAbs => define!(self, class, "abs.{ty}", "{x}"),
            UnaryOp::Sqrt if may_approximate(inst) => {
                define!(self, class, "sqrt.approx.f32", "{x}")
            }
            UnaryOp::Sqrt => define!(self, class, "sqrt.rn.{ty}", "{x}"),
            UnaryOp::Floor => define!(self, class, "cvt.rmi.{ty}.{ty}", "{x}"),
            UnaryOp::Ceil => define!(self, class, "cvt.rpi.{ty}.{ty}", "{x}"),
            UnaryOp::FTrunc => define!(self, class, "cvt.rzi.{ty}.{ty}", "{x}"),
            UnaryOp::Rint => define!(self, class, "cvt.rni.{ty}.{ty}", "{x}"),
            UnaryOp::Clz => self.count_bits("clz", class, x),
            UnaryOp::Ctz => {
                let reversed = define!(self, class, "brev.{class}", "{x}");
                self.count_bits("clz", class, reversed)
            }
            UnaryOp::Popcount => self.count_bits("popc", class, x),
            UnaryOp::RsqrtEstimate => define!(self, class, "rsqrt.approx{flush}.f32", "{x}"),
            UnaryOp::Exp2Estimate => define!(self, class, "ex2.approx{flush}.f32", "{x}"),
            UnaryOp::Log2Estimate => define!(self, class, "lg2.approx{flush}.f32", "{x}"),
            UnaryOp::SinEstimate => define!(self, class, "sin.approx{flush}.f32", "{x}"),
            UnaryOp::CosEstimate => define!(self, class, "cos.approx{flush}.f32", "{x}"),
        }
    }

    fn count_bits(&mut self, mnemonic: &str, class: Class, x: Operand) -> Operand {
        let count = define!(self, Class::B32, "{mnemonic}.{class}", "{x}");
        match class {
            Class::B64 => define!(self, class, "cvt.u64.u32", "{count}"),
            _ => count,
        }
    }

    pub(crate) fn binary(&mut self, inst: &Inst, op: BinaryOp) -> Operand {
        if let Some(product) = self.widening_product(inst, op) {
            return product;
        }
        let class = Class::of(inst.ty);
        let [x, y] = self.operands(&inst.args);
        // The assembler fuses a product and a sum only if neither names its rounding.
        let rounding = if inst.flags.contains(Flags::CONTRACT) { "" } else { ".rn" };
        let (mnemonic, modifier, signed) = match op {
            BinaryOp::And => return define!(self, class, "and.{class}", "{x}, {y}"),
            BinaryOp::Or => return define!(self, class, "or.{class}", "{x}, {y}"),
            BinaryOp::Xor => return define!(self, class, "xor.{class}", "{x}, {y}"),
            BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr | BinaryOp::RotL => {
                return self.shift(op, inst.ty, x, y);
            }
            BinaryOp::FDiv => return self.divide(inst, x, y),
            BinaryOp::CopySign => {
                let ty = number_type(inst.ty, false);
                return define!(self, class, "copysign.{ty}", "{y}, {x}");
            }
            BinaryOp::Add => ("add", "", true),
            BinaryOp::Sub => ("sub", "", true),
            BinaryOp::Mul => ("mul", ".lo", true),
            BinaryOp::SMulHi | BinaryOp::UMulHi => ("mul", ".hi", op == BinaryOp::SMulHi),
            BinaryOp::SDiv | BinaryOp::UDiv => ("div", "", op == BinaryOp::SDiv),
            BinaryOp::SRem | BinaryOp::URem => ("rem", "", op == BinaryOp::SRem),
            BinaryOp::SMin | BinaryOp::UMin | BinaryOp::FMin => ("min", "", op == BinaryOp::SMin),
            BinaryOp::SMax | BinaryOp::UMax | BinaryOp::FMax => ("max", "", op == BinaryOp::SMax),
            BinaryOp::FAdd => ("add", rounding, true),
            BinaryOp::FSub => ("sub", rounding, true),
            BinaryOp::FMul => ("mul", rounding, true),
        };
        let ty = number_type(inst.ty, signed);
        define!(self, class, "{mnemonic}{modifier}.{ty}", "{x}, {y}")
    }

    /// A 64-bit product of 32-bit numbers, as in every array index, is one instruction.
    fn widening_product(&mut self, inst: &Inst, op: BinaryOp) -> Option<Operand> {
        let func = self.func;
        let constant = match (op, func.as_const(inst.args[1])) {
            (BinaryOp::Mul, factor) => factor,
            (BinaryOp::Shl, Some(amount)) => Some(1 << (amount % 64)),
            _ => return None,
        };
        let extended = |value: Value| match func[value].op {
            Op::Cast(op @ (CastOp::SExt | CastOp::ZExt)) if func.ty(value) == Type::I64 => {
                Some((func[value].args[0], op == CastOp::SExt))
            }
            _ => None,
        };
        let (x, signed) = extended(inst.args[0])?;
        let y = match constant {
            Some(factor) => Operand::Int(i32::try_from(factor).ok()? as u64),
            None => {
                let (y, _) = extended(inst.args[1]).filter(|&(_, same)| same == signed)?;
                self.widen(y, signed)
            }
        };
        let (x, ty) = (self.widen(x, signed), number_type(Type::I32, signed));
        Some(define!(self, Class::B64, "mul.wide.{ty}", "{x}, {y}"))
    }

    /// PTX clamps a shift's amount, and takes it as 32 bits.
    fn shift(&mut self, op: BinaryOp, ty: Type, x: Operand, amount: Operand) -> Operand {
        let (class, bits) = (Class::of(ty), ty.bits());
        if op == BinaryOp::RotL && class == Class::B32 {
            return define!(self, class, "shf.l.wrap.b32", "{x}, {x}, {amount}");
        }
        let amount = match amount {
            Operand::Int(amount) => Operand::Int(amount % u64::from(bits)),
            _ => {
                let low = self.low_word(amount);
                define!(self, Class::B32, "and.b32", "{low}, {}", bits - 1)
            }
        };
        match op {
            BinaryOp::LShr => define!(self, class, "shr.u{bits}", "{x}, {amount}"),
            BinaryOp::AShr => define!(self, class, "shr.s{bits}", "{x}, {amount}"),
            BinaryOp::Shl => define!(self, class, "shl.{class}", "{x}, {amount}"),
            _ => {
                let rest = define!(self, Class::B32, "sub.s32", "{bits}, {amount}");
                let high = define!(self, class, "shl.{class}", "{x}, {amount}");
                let low = define!(self, class, "shr.u{bits}", "{x}, {rest}");
                define!(self, class, "or.{class}", "{high}, {low}")
            }
        }
    }

    fn divide(&mut self, inst: &Inst, x: Operand, y: Operand) -> Operand {
        let (class, ty) = (Class::of(inst.ty), number_type(inst.ty, false));
        let is_reciprocal = self.func.as_const(inst.args[0]) == Some(inst.ty.float_to_bits(1.0));
        match (may_approximate(inst), is_reciprocal) {
            (false, false) => define!(self, class, "div.rn.{ty}", "{x}, {y}"),
            (false, true) => define!(self, class, "rcp.rn.{ty}", "{y}"),
            (true, true) => define!(self, class, "rcp.approx.f32", "{y}"),
            // Wrong for divisors above 2^126, which only fast math excuses.
            (true, false) if inst.flags.contains(Flags::APPROX) => {
                define!(self, class, "div.approx.f32", "{x}, {y}")
            }
            (true, false) => define!(self, class, "div.full.f32", "{x}, {y}"),
        }
    }

    pub(crate) fn fma(&mut self, inst: &Inst) -> Operand {
        let ty = number_type(inst.ty, false);
        let [x, y, z] = self.operands(&inst.args);
        define!(self, Class::of(inst.ty), "fma.rn.{ty}", "{x}, {y}, {z}")
    }

    pub(crate) fn compare_ints(&mut self, inst: &Inst, cmp: IntCmp) -> Operand {
        let from = self.func.ty(inst.args[0]);
        // With null as the least signed number, signed order is the order of the addresses.
        let signed = cmp.is_signed() || is_short_pointer(from);
        let ty = number_type(if Class::of(from) == Class::B64 { from } else { Type::I32 }, signed);
        let relation = match cmp {
            IntCmp::Eq => "eq",
            IntCmp::Ne => "ne",
            IntCmp::Slt | IntCmp::Ult => "lt",
            IntCmp::Sle | IntCmp::Ule => "le",
            IntCmp::Sgt | IntCmp::Ugt => "gt",
            IntCmp::Sge | IntCmp::Uge => "ge",
        };
        let (x, y) = (self.widen(inst.args[0], signed), self.widen(inst.args[1], signed));
        define!(self, Class::Pred, "setp.{relation}.{ty}", "{x}, {y}")
    }

    pub(crate) fn compare_floats(&mut self, inst: &Inst, cmp: FloatCmp) -> Operand {
        let relation = match cmp {
            FloatCmp::Oeq => "eq",
            FloatCmp::One => "ne",
            FloatCmp::Olt => "lt",
            FloatCmp::Ole => "le",
            FloatCmp::Ogt => "gt",
            FloatCmp::Oge => "ge",
            FloatCmp::Ord => "num",
            FloatCmp::Uno => "nan",
            FloatCmp::Ueq => "equ",
            FloatCmp::Une => "neu",
            FloatCmp::Ult => "ltu",
            FloatCmp::Ule => "leu",
            FloatCmp::Ugt => "gtu",
            FloatCmp::Uge => "geu",
        };
        let ty = number_type(self.func.ty(inst.args[0]), false);
        let [x, y] = self.operands(&inst.args);
        define!(self, Class::Pred, "setp.{relation}.{ty}", "{x}, {y}")
    }

    pub(crate) fn select(&mut self, inst: &Inst) -> Operand {
        let class = Class::of(inst.ty);
        let [condition, x, y] = self.operands(&inst.args);
        match class {
            Class::Pred => {
                let if_true = define!(self, class, "and.pred", "{condition}, {x}");
                let if_false = define!(self, class, "and.pred", "!{condition}, {y}");
                define!(self, class, "or.pred", "{if_true}, {if_false}")
            }
            _ => {
                define!(self, class, "selp.{class}", "{}, {}, {condition}", x.as_int(), y.as_int())
            }
        }
    }
}
