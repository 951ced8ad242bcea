//! The tests at run time under which a value is affine.

use super::guess::clamps;
use super::shape::{Affine, Basis};
use super::values::{Form, Vectorizer};
use crate::{BinaryOp, CastOp, Flags, IntCmp, Op, Type, Value};

impl Vectorizer<'_> {
    /// `x && y`, with no instruction if either is known to hold.
    pub(super) fn both(&mut self, x: Value, y: Value) -> Value {
        match [x, y].map(|each| self.b.func.as_const(each)) {
            [Some(1), _] => y,
            [_, Some(1)] => x,
            _ => self.b.binary(BinaryOp::And, x, y),
        }
    }

    /// Whether no lane is idle.
    pub(super) fn all_active(&mut self) -> Value {
        match self.b.func.as_const(self.mask) {
            Some(bits) => self.b.constant(Type::I1, bits),
            None => self.b.push(Op::All, Type::I1, &[self.mask]),
        }
    }

    /// Whether `condition` holds in no active lane.
    pub(super) fn nowhere(&mut self, condition: Value) -> Value {
        let active = self.both(self.mask, condition);
        let somewhere = self.b.push(Op::Any, Type::I1, &[active]);
        self.b.not(somewhere)
    }

    /// Whether the active lanes of `value` follow from its scalar forms.
    pub(super) fn guard(&mut self, value: Value) -> Value {
        let mut holds = self.b.constant(Type::I1, 1);
        let Some(affine) = self.divergence.shape(value).affine() else { return holds };
        let basis = self.divergence.basis(self.body, value);
        if basis == Basis::Tested {
            return self.lanes_follow(value, affine);
        }
        for &arg in &self.body[value].args {
            let inherited = self.get(arg, Form::Guard);
            holds = self.both(holds, inherited);
        }
        for row in 0..if affine.per_row { self.tile.rows } else { 1 } {
            let own = match basis {
                Basis::Unclamped(side) => self.is_unclamped(value, side, affine, row),
                _ => self.extends_evenly(value, row),
            };
            holds = own.map_or(holds, |own| self.both(holds, own));
        }
        holds
    }

    /// The vector that has each row's scalar form of `value`, plus `offset`, all along that row.
    fn along_rows(&mut self, value: Value, offset: i64) -> Value {
        let rows = 0..self.tile.rows;
        let row = |row: u16| {
            let first = self.get(value, Form::Scalar(row));
            let moved = self.b.binary_imm(BinaryOp::Add, first, offset as u64);
            self.b.splat(moved, self.tile.width)
        };
        let rows = rows.map(row).collect();
        super::memory::concatenate(&mut self.b, rows)
    }

    fn lanes_follow(&mut self, value: Value, affine: Affine) -> Value {
        let (found, firsts) = (self.get(value, Form::Vector(0)), self.along_rows(value, 0));
        let step = |lane: u16| (affine.stride * i64::from(lane % self.tile.width)) as u64;
        let steps: Vec<_> = (0..self.width).map(step).collect();
        let steps = self.b.func.constant_lanes(self.b.ty(found), &steps);
        let expected = self.b.binary(BinaryOp::Add, firsts, steps);
        let differs = self.b.icmp(IntCmp::Ne, found, expected);
        self.nowhere(differs)
    }

    /// Whether a minimum or maximum leaves all of a row as it is, and the row does not wrap.
    fn is_unclamped(&mut self, value: Value, side: usize, x: Affine, row: u16) -> Option<Value> {
        let inst = &self.body[value];
        let Op::Binary(op) = inst.op else { return None };
        let at_most = if clamps(op)? == Flags::NSW { IntCmp::Sle } else { IntCmp::Ule };
        let [first, bound] = [side, 1 - side].map(|at| self.get(inst.args[at], Form::Scalar(row)));
        let last = self.b.binary_imm(BinaryOp::Add, first, x.span(self.tile) as u64);
        let [low, high] = if x.stride > 0 { [first, last] } else { [last, first] };
        let is_minimum = matches!(op, BinaryOp::SMin | BinaryOp::UMin);
        let [below, above] = if is_minimum { [high, bound] } else { [bound, low] };
        let (inside, in_order) =
            (self.b.icmp(at_most, below, above), self.b.icmp(at_most, low, high));
        Some(self.both(inside, in_order))
    }

    /// For an extension whose operand may wrap: its kind, and the span of a row.
    fn risky_extension(&self, value: Value) -> Option<(CastOp, i64)> {
        let inst = &self.body[value];
        let Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)) = inst.op else { return None };
        let narrow = self.divergence.shape(inst.args[0]).affine()?;
        narrow.may_wrap(op, self.divergence.lanes).then(|| (op, narrow.span(self.tile)))
    }

    /// For such an extension, whether the lanes are as far apart as they would be with more bits.
    fn extends_evenly(&mut self, value: Value, row: u16) -> Option<Value> {
        let (op, span) = self.risky_extension(value)?;
        if self.counts_back(value) {
            let narrow = self.body[value].args[0];
            let (all, last) = (self.get(narrow, Form::Vector(0)), self.along_rows(narrow, span));
            let before_wrap = self.b.icmp(IntCmp::Ugt, all, last);
            return Some(self.nowhere(before_wrap));
        }
        let (cmp, bound): (_, i64) = match (op, span > 0) {
            (CastOp::SExt, true) => (IntCmp::Sle, i32::MAX.into()),
            (CastOp::SExt, false) => (IntCmp::Sge, i32::MIN.into()),
            (_, true) => (IntCmp::Sle, u32::MAX.into()),
            (_, false) => (IntCmp::Sge, 0),
        };
        let first = self.get(value, Form::Scalar(row));
        Some(self.b.icmp_imm(cmp, first, (bound - span) as u64))
    }

    /// Whether `value` is the zero extension of an index such as `id - 1`, whose lanes before the
    /// wrap are usually idle. Its lane 0 is then reckoned from its last.
    fn counts_back(&self, value: Value) -> bool {
        let Some((CastOp::ZExt, 1..)) = self.risky_extension(value) else { return false };
        let narrow = &self.body[self.body[value].args[0]];
        let is_negative =
            |&arg: &Value| self.body.as_const(arg).is_some_and(|bits| narrow.ty.signed(bits) < 0);
        match narrow.op {
            Op::Binary(BinaryOp::Sub) => true,
            Op::Binary(BinaryOp::Add) => narrow.args.iter().any(is_negative),
            _ => false,
        }
    }

    /// The scalar form of an extension that [`counts_back`](Self::counts_back).
    pub(super) fn extension_from_last(&mut self, value: Value, row: u16) -> Option<Value> {
        let (_, span) = self.risky_extension(value).filter(|_| self.counts_back(value))?;
        let first = self.get(self.body[value].args[0], Form::Scalar(row));
        let last = self.b.binary_imm(BinaryOp::Add, first, span as u64);
        let wide = self.b.cast(CastOp::ZExt, last, self.body.ty(value));
        Some(self.b.binary_imm(BinaryOp::Sub, wide, span as u64))
    }
}
