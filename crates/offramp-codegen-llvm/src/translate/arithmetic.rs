//! Operations that work lane by lane.

use offramp_ir::{BinaryOp, CastOp, Flags, Inst, Op, Scalar, Space, Type, UnaryOp};

use super::Writer;
use super::operand::{Operand, shape, splat};

/// The errors that [`Flags::RELAXED`] allows a division and a square root, in ulp.
pub(super) const METADATA: &str = "!10 = !{float 2.5}\n!11 = !{float 3.0}\n";
const RELAXED_DIVISION: &str = ", !fpmath !10";
const RELAXED_ROOT: &str = ", !fpmath !11";

const FAST_MATH: [(Flags, &str); 7] = [
    (Flags::CONTRACT, " contract"),
    (Flags::NO_NAN, " nnan"),
    (Flags::NO_INF, " ninf"),
    (Flags::NO_SIGNED_ZERO, " nsz"),
    (Flags::RECIPROCAL, " arcp"),
    (Flags::REASSOCIATE, " reassoc"),
    (Flags::APPROX, " afn"),
];
const NO_WRAP: [(Flags, &str); 2] = [(Flags::NSW, " nsw"), (Flags::NUW, " nuw")];

fn keywords(table: &[(Flags, &str)], flags: Flags) -> String {
    table.iter().filter(|(flag, _)| flags.contains(*flag)).map(|(_, keyword)| *keyword).collect()
}

fn fast_math(inst: &Inst) -> String {
    keywords(&FAST_MATH, inst.flags)
}

/// `metadata`, if the instruction may be less than correctly rounded.
fn relaxed(inst: &Inst, metadata: &'static str) -> &'static str {
    let allowed = inst.flags.intersects(Flags::RELAXED | Flags::APPROX);
    if allowed && inst.ty.scalar == Scalar::F32 { metadata } else { "" }
}

impl Writer<'_> {
    pub(super) fn arithmetic(&mut self, inst: &Inst, args: &[Operand]) -> Option<String> {
        Some(match (&inst.op, args) {
            (Op::Unary(op), [x]) => self.unary(inst, *op, x)?,
            (Op::Binary(op), [x, y]) => self.binary(inst, *op, x, y),
            (Op::Fma, _) => self.overloaded(inst, "fma", args),
            (Op::MulAdd, _) => self.overloaded(inst, "fmuladd", args),
            (Op::ICmp(condition), [x, y]) => format!("icmp {condition} {x}, {}", y.name),
            (Op::FCmp(condition), [x, y]) => {
                format!("fcmp{} {condition} {x}, {}", fast_math(inst), y.name)
            }
            (Op::Select, [condition, x, y]) => format!("select {condition}, {x}, {y}"),
            (Op::Cast(op), [x]) => self.cast(*op, x, self.func.ty(inst.args[0]), inst.ty),
            (Op::PtrAdd, [pointer, bytes]) => format!("getelementptr i8, {pointer}, {bytes}"),
            _ => return None,
        })
    }

    /// A call of an intrinsic that is overloaded on the type of the result.
    fn overloaded(&mut self, inst: &Inst, name: &str, args: &[Operand]) -> String {
        let flags = if inst.ty.is_float() { fast_math(inst) } else { String::new() };
        self.call(&flags, &self.ty(inst.ty), &format!("{name}.{}", self.suffix(inst.ty)), args)
    }

    pub(super) fn freeze(&mut self, ty: Type, instruction: String) -> String {
        format!("freeze {}", self.temporary(self.ty(ty), instruction))
    }

    fn unary(&mut self, inst: &Inst, op: UnaryOp, x: &Operand) -> Option<String> {
        let name = match op {
            UnaryOp::FNeg => return Some(format!("fneg{} {x}", fast_math(inst))),
            UnaryOp::Clz | UnaryOp::Ctz => {
                let name = if op == UnaryOp::Clz { "ctlz" } else { "cttz" };
                let zero_is_poison = Operand::new("i1", false);
                return Some(self.overloaded(inst, name, &[x.clone(), zero_is_poison]));
            }
            UnaryOp::FAbs => "fabs",
            UnaryOp::Sqrt => "sqrt",
            UnaryOp::Floor => "floor",
            UnaryOp::Ceil => "ceil",
            UnaryOp::FTrunc => "trunc",
            UnaryOp::Rint => "rint",
            UnaryOp::Popcount => "ctpop",
            _ if !self.target.estimates => return None,
            UnaryOp::RsqrtEstimate => "amdgcn.rsq",
            UnaryOp::Exp2Estimate => "amdgcn.exp2",
            UnaryOp::Log2Estimate => "amdgcn.log",
            // AMDGPU's only sine and cosine are the hardware's.
            UnaryOp::SinEstimate => "sin",
            UnaryOp::CosEstimate => "cos",
        };
        let precision = if op == UnaryOp::Sqrt { relaxed(inst, RELAXED_ROOT) } else { "" };
        Some(self.overloaded(inst, name, std::slice::from_ref(x)) + precision)
    }

    fn binary(&mut self, inst: &Inst, op: BinaryOp, x: &Operand, y: &Operand) -> String {
        let plain = |flags: &str| format!("{op}{flags} {x}, {}", y.name);
        let intrinsic = match op {
            // A lane that is masked off may overflow, and poison would spread from it to the mask.
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul if !inst.ty.is_vector() => {
                return plain(&keywords(&NO_WRAP, inst.flags));
            }
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul => return plain(""),
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => return plain(""),
            BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem => {
                let safe = self.func.as_const(inst.args[1]).is_some_and(|y| inst.ty.signed(y) > 0);
                return if safe { plain("") } else { self.freeze(inst.ty, plain("")) };
            }
            BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr => {
                let mask = self.constant(inst.ty, u64::from(inst.ty.bits()) - 1);
                let amount = self.temporary(&y.ty, format!("and {y}, {}", mask.name));
                return format!("{op} {x}, {}", amount.name);
            }
            BinaryOp::RotL => {
                return self.overloaded(inst, "fshl", &[x.clone(), x.clone(), y.clone()]);
            }
            BinaryOp::SMulHi | BinaryOp::UMulHi if inst.ty.is_vector() && inst.ty.bits() == 64 => {
                return self.multiply_high_by_halves(inst.ty, op == BinaryOp::SMulHi, x, y);
            }
            BinaryOp::SMulHi => return self.multiply_high(inst.ty, "sext", x, y),
            BinaryOp::UMulHi => return self.multiply_high(inst.ty, "zext", x, y),
            BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul => return plain(&fast_math(inst)),
            BinaryOp::FDiv => return plain(&fast_math(inst)) + relaxed(inst, RELAXED_DIVISION),
            BinaryOp::FMin => "minnum",
            BinaryOp::FMax => "maxnum",
            BinaryOp::SMin | BinaryOp::SMax | BinaryOp::UMin | BinaryOp::UMax => op.name(),
            BinaryOp::CopySign => "copysign",
        };
        self.overloaded(inst, intrinsic, &[x.clone(), y.clone()])
    }

    fn multiply_high(&mut self, ty: Type, extend: &str, x: &Operand, y: &Operand) -> String {
        let element = format!("i{}", 2 * ty.bits());
        let wide = shape(&element, ty.lanes);
        let [x, y] =
            [x, y].map(|factor| self.temporary(&wide, format!("{extend} {factor} to {wide}")));
        let product = self.temporary(&wide, format!("mul {x}, {}", y.name));
        let width = splat(Operand::new(element, ty.bits()), ty.lanes);
        let high = self.temporary(&wide, format!("lshr {product}, {}", width.name));
        format!("trunc {high} to {}", self.ty(ty))
    }

    /// From four 32-bit products, which stay in vector registers. LLVM would take a vector of
    /// `i128` apart, and needs quadratic time to allocate registers for the pieces.
    fn multiply_high_by_halves(
        &mut self,
        ty: Type,
        signed: bool,
        x: &Operand,
        y: &Operand,
    ) -> String {
        let [half, low_bits, sign] = [32, u32::MAX.into(), 63].map(|bits| self.constant(ty, bits));
        let mut apply = |op: &str, x: &Operand, y: &Operand| {
            self.temporary(&x.ty, format!("{op} {x}, {}", y.name))
        };
        let [x_low, y_low] = [x, y].map(|factor| apply("and", factor, &low_bits));
        let [x_high, y_high] = [x, y].map(|factor| apply("lshr", factor, &half));

        let lowest = apply("mul", &x_low, &y_low);
        let mut high = apply("mul", &x_high, &y_high);
        let mut carried = apply("lshr", &lowest, &half);
        for (left, right) in [(&x_high, &y_low), (&x_low, &y_high)] {
            let product = apply("mul", left, right);
            let middle = apply("add", &product, &carried);
            let carry = apply("lshr", &middle, &half);
            high = apply("add", &high, &carry);
            carried = apply("and", &middle, &low_bits);
        }
        if signed {
            // Read as unsigned, a negative factor is 2^64 too large.
            for (factor, other) in [(x, y), (y, x)] {
                let negative = apply("ashr", factor, &sign);
                let excess = apply("and", &negative, other);
                high = apply("sub", &high, &excess);
            }
        }
        format!("bitcast {high} to {}", high.ty)
    }

    fn cast(&mut self, op: CastOp, x: &Operand, from: Type, to: Type) -> String {
        let result = self.ty(to);
        match op {
            CastOp::FpToSi | CastOp::FpToUi => self.freeze(to, format!("{op} {x} to {result}")),
            CastOp::PtrToInt => format!("ptrtoint {} to {result}", self.widen_pointer(x, from)),
            CastOp::IntToPtr if self.is_narrow_pointer(to) => {
                let generic = self.ty(to.with_scalar(Scalar::Ptr(Space::Generic)));
                let pointer = self.temporary(&generic, format!("inttoptr {x} to {generic}"));
                format!("addrspacecast {pointer} to {result}")
            }
            CastOp::Space if x.ty == result => format!("bitcast {x} to {result}"),
            CastOp::Space => format!("addrspacecast {x} to {result}"),
            _ => format!("{op} {x} to {result}"),
        }
    }

    /// `x` in the form that it has in memory.
    pub(super) fn widen_pointer(&mut self, x: &Operand, ty: Type) -> Operand {
        if !self.is_narrow_pointer(ty) {
            return x.clone();
        }
        let generic = self.ty(ty.with_scalar(Scalar::Ptr(Space::Generic)));
        self.temporary(&generic, format!("addrspacecast {x} to {generic}"))
    }
}
