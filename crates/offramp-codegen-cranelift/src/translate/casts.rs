//! Changes of type.

use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use offramp_ir::{CastOp, Type, Value};

use super::Translator;
use super::parts::{Parts, Values, lane_type, lanes_per_part, shape, vector_of};
use crate::arch;

impl Translator<'_> {
    pub(super) fn cast(&mut self, op: CastOp, x: Value, ty: Type) -> Parts {
        let lane = lane_type(ty);
        let signed = matches!(op, CastOp::SExt | CastOp::FpToSi | CastOp::SiToFp);
        match op {
            CastOp::PtrToInt | CastOp::IntToPtr | CastOp::Space => self.get(x),
            CastOp::Bitcast => self.bitcast(x, ty),
            CastOp::Trunc if ty.is_bool() => {
                let x = self.get(x);
                self.each_part([x], |this, [x]| {
                    let low_bit = this.low_bit(x);
                    this.is_nonzero(low_bit)
                })
            }
            CastOp::Trunc | CastOp::ZExt | CastOp::SExt => self.integer_as(x, lane, signed),
            CastOp::FpExt | CastOp::FpTrunc => {
                let x = self.get(x);
                if op == CastOp::FpExt { self.promote(&x) } else { self.demote(&x) }
            }
            CastOp::FpToSi | CastOp::FpToUi => self.float_to_integer(x, lane, signed),
            CastOp::SiToFp | CastOp::UiToFp => self.integer_to_float(x, lane, signed),
        }
    }

    fn low_bit(&mut self, x: clif::Value) -> clif::Value {
        let one = self.constant(self.type_of(x), 1);
        self.ins().band(x, one)
    }

    fn bitcast(&mut self, x: Value, ty: Type) -> Parts {
        let x = self.get(x);
        let (lane, lanes) = (lane_type(ty), usize::from(ty.lanes));
        let convert = |&part: &clif::Value| match (x.is_vector(), ty.is_vector()) {
            (false, false) => self.reinterpret(part, lane),
            (true, true) => self.reinterpret(part, vector_of(lane)),
            (false, true) => {
                let repeated = self.ins().splat(vector_of(x.lane), part);
                self.reinterpret(repeated, vector_of(lane))
            }
            (true, false) => {
                let vector = self.reinterpret(part, vector_of(lane));
                self.ins().extractlane(vector, 0)
            }
        };
        Parts::new(lane, lanes, x.parts.iter().map(convert).collect())
    }

    /// An integer or truth value, truncated or extended to `lane`.
    fn integer_as(&mut self, x: Value, lane: clif::Type, signed: bool) -> Parts {
        let ty = self.source.ty(x);
        if ty.is_bool() && ty.is_vector() {
            let mask = self.get_as(x, lane);
            return if signed { mask } else { self.each_part([mask], |this, [x]| this.low_bit(x)) };
        }
        let x = self.get(x);
        if ty.is_bool() && signed {
            return self.each_part([x], |this, [x]| this.ins().bmask(lane, x));
        }
        self.resize(x, lane, signed)
    }

    fn resize(&mut self, mut x: Parts, lane: clif::Type, signed: bool) -> Parts {
        if !x.is_vector() {
            return Parts::scalar(lane, self.resize_scalar(x.parts[0], lane, signed));
        }
        if x.lane.bits() > lane.bits() {
            let stride = (x.lane.bits() / lane.bits()) as usize;
            let low_end = |index| x.locate(index);
            let picks: Vec<_> =
                (0..x.lanes).map(low_end).map(|(part, at)| (part, at * stride)).collect();
            return self.permute(lane, &picks);
        }
        while x.lane != lane {
            let wider = x.lane.double_width().expect("no lane is wider than the target");
            x = self.split_halves(&x, wider, |this, part, high| match (signed, high) {
                (true, false) => this.ins().swiden_low(part),
                (true, true) => this.ins().swiden_high(part),
                (false, false) => this.ins().uwiden_low(part),
                (false, true) => this.ins().uwiden_high(part),
            });
        }
        x
    }

    pub(super) fn resize_scalar(
        &mut self,
        x: clif::Value,
        ty: clif::Type,
        signed: bool,
    ) -> clif::Value {
        match self.type_of(x).bits() {
            bits if bits == ty.bits() => x,
            bits if bits > ty.bits() => self.ins().ireduce(ty, x),
            _ if signed => self.ins().sextend(ty, x),
            _ => self.ins().uextend(ty, x),
        }
    }

    /// Gives a mask other lanes. Anything that has these lanes already is returned as it is.
    pub(super) fn resize_mask(&mut self, mut mask: Parts, lane: clif::Type) -> Parts {
        while mask.lane.bits() > lane.bits() {
            let narrower = mask.lane.half_width().expect("no lane is narrower than the target");
            mask = if mask.lane == types::I64 {
                self.resize(mask, narrower, true)
            } else {
                let pack = |pair: &[clif::Value]| self.ins().snarrow(pair[0], pair[pair.len() - 1]);
                Parts::new(narrower, mask.lanes, mask.parts.chunks(2).map(pack).collect())
            };
        }
        if mask.lane == lane { mask } else { self.resize(mask, lane, true) }
    }

    /// Doubles the width of the lanes. `widen` converts the low or the high half of a part.
    fn split_halves(
        &mut self,
        x: &Parts,
        lane: clif::Type,
        mut widen: impl FnMut(&mut Self, clif::Value, bool) -> clif::Value,
    ) -> Parts {
        let (_, count) = shape(lane, x.lanes);
        let parts = (0..count).map(|index| widen(self, x.parts[index / 2], index % 2 == 1));
        Parts::new(lane, x.lanes, parts.collect())
    }

    fn promote(&mut self, x: &Parts) -> Parts {
        if !x.is_vector() {
            return Parts::scalar(types::F64, self.ins().fpromote(types::F64, x.parts[0]));
        }
        self.split_halves(x, types::F64, |this, part, high| {
            let first = if high { lanes_per_part(types::F64) } else { 0 };
            let half = this.permute(types::F32, &[(part, first), (part, first + 1)]);
            this.ins().fvpromote_low(half.parts[0])
        })
    }

    fn demote(&mut self, x: &Parts) -> Parts {
        if !x.is_vector() {
            return Parts::scalar(types::F32, self.ins().fdemote(types::F32, x.parts[0]));
        }
        let halves: Values = x.parts.iter().map(|&part| self.ins().fvdemote(part)).collect();
        let picks: Vec<_> = (0..x.lanes).map(|index| (halves[index / 2], index % 2)).collect();
        self.permute(types::F32, &picks)
    }

    /// The saturating conversions are the ones that never trap.
    fn float_to_integer(&mut self, x: Value, lane: clif::Type, signed: bool) -> Parts {
        let wide = if lane == types::I64 { lane } else { types::I32 };
        // Every value of a narrower unsigned type is one of `i32` too.
        let signed = signed || lane != wide;
        let convert = |this: &mut Self, [x]: [clif::Value; 1]| {
            let is_vector = this.type_of(x).is_vector();
            let ty = if is_vector { vector_of(wide) } else { wide };
            match signed {
                true if is_vector => arch::truncate_floats(this.ins(), ty, x),
                true => this.ins().fcvt_to_sint_sat(ty, x),
                false => this.ins().fcvt_to_uint_sat(ty, x),
            }
        };
        let converted = if self.common_lane(&[x]) == types::F32 && wide == types::I32 {
            let x = self.get(x);
            self.each_part([x], convert)
        } else {
            self.each_lane([x], convert)
        };
        self.resize(converted, lane, signed)
    }

    fn integer_to_float(&mut self, x: Value, lane: clif::Type, signed: bool) -> Parts {
        let bits = self.source.ty(x).bits();
        let convert = |this: &mut Self, x: clif::Value, signed: bool| {
            let ty = if this.type_of(x).is_vector() { vector_of(lane) } else { lane };
            if signed { this.ins().fcvt_from_sint(ty, x) } else { this.ins().fcvt_from_uint(ty, x) }
        };
        if bits > lane.bits() {
            return self.each_lane([x], |this, [x]| convert(this, x, signed));
        }
        let x = self.integer_as(x, lane.as_int(), signed);
        // The signed conversion is quicker, and a number that was just extended is in its range.
        self.each_part([x], |this, [x]| convert(this, x, signed || bits < lane.bits()))
    }
}
