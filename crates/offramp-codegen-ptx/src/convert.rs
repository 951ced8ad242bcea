//! Casts and conversions.

use offramp_ir::{CastOp, Conversion, Inst, Op, Rounding, Space, Type, Value};

use crate::emitter::{Emitter, define};
use crate::operand::{Class, Operand, SHORT_NULL, is_short_pointer, number_type, state_space};

impl Emitter<'_> {
    pub(crate) fn cast(&mut self, inst: &Inst, op: CastOp) -> Option<Operand> {
        let (source, to) = (inst.args[0], inst.ty);
        let plain = |signed, rounding| Conversion {
            from_signed: signed,
            to_signed: signed,
            saturate: false,
            rounding,
        };
        Some(match op {
            CastOp::Trunc => {
                let x = self.operand(source);
                self.truncate(x, to)
            }
            CastOp::ZExt | CastOp::SExt => self.extend(source, to, op == CastOp::SExt),
            CastOp::FpToSi | CastOp::FpToUi => {
                self.convert(inst, plain(op == CastOp::FpToSi, Rounding::Zero))?
            }
            CastOp::FpExt | CastOp::FpTrunc | CastOp::SiToFp | CastOp::UiToFp => {
                self.convert(inst, plain(op == CastOp::SiToFp, Rounding::NearestEven))?
            }
            CastOp::Bitcast | CastOp::PtrToInt | CastOp::IntToPtr => {
                let x = self.operand(source);
                let bits = self.bits_of(self.func.ty(source), x);
                self.reinterpret(bits, to)
            }
            CastOp::Space => self.change_space(source, to.space()?)?,
        })
    }

    /// `None` between two integers.
    pub(crate) fn convert(&mut self, inst: &Inst, how: Conversion) -> Option<Operand> {
        let (source, class) = (inst.args[0], Class::of(inst.ty));
        let (from, to) = (self.func.ty(source), inst.ty);
        let rounding = match how.rounding {
            Rounding::NearestEven => "rn",
            Rounding::Zero => "rz",
            Rounding::Up => "rp",
            Rounding::Down => "rm",
        };
        let to_type = number_type(to, how.to_signed);
        if !from.is_float() {
            let x = self.widen(source, how.from_signed);
            let wide = if from == Type::I64 { from } else { Type::I32 };
            let from_type = number_type(wide, how.from_signed);
            let convert = || define!(self, class, "cvt.{rounding}.{to_type}.{from_type}", "{x}");
            return to.is_float().then(convert);
        }
        let (x, from_type) = (self.in_register(source), number_type(from, false));
        Some(if to.is_bool() {
            let whole = define!(self, Class::B32, "cvt.{rounding}i.s32.{from_type}", "{x}");
            self.truncate(whole, to)
        } else if to.is_int() {
            // The instruction clamps, but turns NaN into 0 only when neither side has 64 bits.
            let whole = define!(self, class, "cvt.{rounding}i.{to_type}.{from_type}", "{x}");
            if how.saturate && from.bits().max(to.bits()) == 64 {
                let x = self.widen_half(from, x);
                let ty = number_type(if from == Type::F64 { from } else { Type::F32 }, false);
                let is_nan = define!(self, Class::Pred, "setp.nan.{ty}", "{x}, {x}");
                return Some(define!(self, class, "selp.{class}", "0, {whole}, {is_nan}"));
            }
            whole
        } else if to == from {
            x
        } else if to.bits() > from.bits() {
            define!(self, class, "cvt.{to_type}.{from_type}", "{x}")
        } else {
            define!(self, class, "cvt.{rounding}.{to_type}.{from_type}", "{x}")
        })
    }

    /// For a comparison, which the oldest processors lack on `f16`.
    fn widen_half(&mut self, ty: Type, x: Operand) -> Operand {
        if ty == Type::F16 { define!(self, Class::B32, "cvt.f32.f16", "{x}") } else { x }
    }

    /// An integer extended to at least 32 bits. A pointer stays as it is.
    pub(crate) fn widen(&mut self, value: Value, signed: bool) -> Operand {
        let ty = self.func.ty(value);
        let (x, from) = (self.operand(value), number_type(ty, signed));
        match (ty.bits(), x) {
            (32.., _) => x,
            (1, _) => {
                define!(self, Class::B32, "selp.b32", "{}, 0, {x}", if signed { -1 } else { 1 })
            }
            (_, Operand::Int(bits)) if signed => Operand::Int((ty.signed(bits) as u32).into()),
            (_, Operand::Int(bits)) => Operand::Int(bits & ty.mask()),
            _ => {
                let to = number_type(Type::I32, signed);
                define!(self, Class::B32, "cvt.{to}.{from}", "{x}")
            }
        }
    }

    fn extend(&mut self, value: Value, to: Type, signed: bool) -> Operand {
        let word = self.widen(value, signed);
        match (Class::of(to), signed) {
            (Class::B64, true) => define!(self, Class::B64, "cvt.s64.s32", "{word}"),
            (Class::B64, false) => define!(self, Class::B64, "cvt.u64.u32", "{word}"),
            _ => word,
        }
    }

    fn truncate(&mut self, x: Operand, to: Type) -> Operand {
        let word = self.low_word(x);
        if !to.is_bool() {
            return word;
        }
        let bit = define!(self, Class::B32, "and.b32", "{word}, 1");
        define!(self, Class::Pred, "setp.ne.b32", "{bit}, 0")
    }

    /// The low 32 bits of an integer.
    pub(crate) fn low_word(&mut self, x: Operand) -> Operand {
        match x {
            Operand::Register(Class::B64, _) => define!(self, Class::B32, "cvt.u32.u64", "{x}"),
            Operand::Int(bits) => Operand::Int(bits & u64::from(u32::MAX)),
            _ => x,
        }
    }

    /// A value as the integer that has the same bytes in memory.
    pub(crate) fn bits_of(&mut self, ty: Type, x: Operand) -> Operand {
        if is_short_pointer(ty) {
            let flipped = define!(self, Class::B32, "xor.b32", "{x}, {SHORT_NULL}");
            define!(self, Class::B64, "cvt.u64.u32", "{flipped}")
        } else if ty == Type::F16 {
            define!(self, Class::B32, "cvt.u32.u16", "{x}")
        } else {
            x.as_int()
        }
    }

    /// The inverse of [`Self::bits_of`].
    pub(crate) fn reinterpret(&mut self, bits: Operand, ty: Type) -> Operand {
        match bits {
            Operand::Int(bits) => self.constant(ty, bits & ty.mask()),
            _ if is_short_pointer(ty) => {
                let word = self.low_word(bits);
                define!(self, Class::B32, "xor.b32", "{word}, {SHORT_NULL}")
            }
            _ if ty == Type::F16 => define!(self, Class::B16, "cvt.u16.u32", "{bits}"),
            _ => bits,
        }
    }

    /// `None` between two spaces that cannot hold the same object.
    fn change_space(&mut self, pointer: Value, to: Space) -> Option<Operand> {
        let from = self.func.ty(pointer).space()?;
        let x = self.in_register(pointer);
        match (from, to) {
            (Space::Local | Space::Private, Space::Generic) => {
                let space = state_space(from);
                let wide = define!(self, Class::B64, "cvt.u64.u32", "{x}");
                let generic = define!(self, Class::B64, "cvta{space}.u64", "{wide}");
                if self.is_never_null(pointer) {
                    return Some(generic);
                }
                let is_null = define!(self, Class::Pred, "setp.eq.b32", "{x}, {SHORT_NULL}");
                Some(define!(self, Class::B64, "selp.b64", "0, {generic}, {is_null}"))
            }
            (Space::Generic, Space::Local | Space::Private) => {
                let space = state_space(to);
                let wide = define!(self, Class::B64, "cvta.to{space}.u64", "{x}");
                let short = self.low_word(wide);
                let is_null = define!(self, Class::Pred, "setp.eq.b64", "{x}, 0");
                Some(define!(self, Class::B32, "selp.b32", "{SHORT_NULL}, {short}, {is_null}"))
            }
            (Space::Local | Space::Private, _) | (_, Space::Local | Space::Private) => {
                (from == to).then_some(x)
            }
            // A global address is its own generic address.
            _ => Some(x),
        }
    }

    fn is_never_null(&self, pointer: Value) -> bool {
        let is_object = |value: Value| {
            matches!(self.func[value].op, Op::Slot { .. } | Op::StaticLocal | Op::DynamicLocal)
        };
        let inst = &self.func[pointer];
        is_object(pointer) || (inst.op == Op::PtrAdd && is_object(inst.args[0]))
    }
}
