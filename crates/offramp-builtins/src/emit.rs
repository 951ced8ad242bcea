//! Shorthands for building the expansions.

use offramp_ir::{BinaryOp, Builder, CastOp, FloatCmp, Op, Type, UnaryOp, Value};

/// More ways to append instructions.
pub(crate) trait Emit: Sized {
    /// `x op number`, for a floating-point `x`.
    fn binary_float(&mut self, op: BinaryOp, x: Value, number: f64) -> Value;

    /// Compares the floating-point `x` with a number.
    fn fcmp_float(&mut self, cmp: FloatCmp, x: Value, number: f64) -> Value;

    /// `condition ? bits : otherwise`.
    fn select_imm(&mut self, condition: Value, bits: u64, otherwise: Value) -> Value;

    /// `x * y + z`, rounded once or twice.
    fn mul_add(&mut self, x: Value, y: Value, z: Value) -> Value;

    /// `|x|`, for a floating-point `x`.
    fn fabs(&mut self, x: Value) -> Value;

    /// The bits of `x` as an integer of the same shape.
    fn bits_of(&mut self, x: Value) -> Value;

    /// Extends or rounds the floating-point `x` to the lane type of `ty`.
    fn resize_float(&mut self, x: Value, ty: Type) -> Value;

    /// `x` as `f32` if it is `f16`, and otherwise unchanged.
    fn promote_half(&mut self, x: Value) -> Value;

    /// Every lane of `x`.
    fn lanes_of(&mut self, x: Value) -> Vec<Value>;

    /// The vector of what `each` makes of every lane of `x`.
    fn map_lanes(&mut self, x: Value, each: impl FnMut(&mut Self, Value) -> Value) -> Value;

    /// Runs `body` only if `condition` holds.
    fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self));

    /// Branches to one of two computations, and gives its result.
    fn either(
        &mut self,
        condition: Value,
        if_true: impl FnOnce(&mut Self) -> Value,
        if_false: impl FnOnce(&mut Self) -> Value,
    ) -> Value;
}

impl Emit for Builder<'_> {
    fn binary_float(&mut self, op: BinaryOp, x: Value, number: f64) -> Value {
        let y = self.float(self.ty(x), number);
        self.binary(op, x, y)
    }

    fn fcmp_float(&mut self, cmp: FloatCmp, x: Value, number: f64) -> Value {
        let y = self.float(self.ty(x), number);
        self.fcmp(cmp, x, y)
    }

    fn select_imm(&mut self, condition: Value, bits: u64, otherwise: Value) -> Value {
        let chosen = self.constant(self.ty(otherwise), bits);
        self.select(condition, chosen, otherwise)
    }

    fn mul_add(&mut self, x: Value, y: Value, z: Value) -> Value {
        self.push(Op::MulAdd, self.ty(x), &[x, y, z])
    }

    fn fabs(&mut self, x: Value) -> Value {
        self.unary(UnaryOp::FAbs, x)
    }

    fn bits_of(&mut self, x: Value) -> Value {
        self.reinterpret(x, self.ty(x).as_int())
    }

    fn resize_float(&mut self, x: Value, ty: Type) -> Value {
        let from = self.ty(x);
        let op = if ty.bits() > from.bits() { CastOp::FpExt } else { CastOp::FpTrunc };
        self.cast(op, x, from.with_scalar(ty.scalar))
    }

    fn promote_half(&mut self, x: Value) -> Value {
        if self.ty(x).element() == Type::F16 { self.resize_float(x, Type::F32) } else { x }
    }

    fn lanes_of(&mut self, x: Value) -> Vec<Value> {
        (0..self.ty(x).lanes).map(|lane| self.extract(x, lane)).collect()
    }

    fn map_lanes(&mut self, x: Value, mut each: impl FnMut(&mut Self, Value) -> Value) -> Value {
        let lanes: Vec<_> = self.lanes_of(x).into_iter().map(|lane| each(self, lane)).collect();
        self.build(&lanes)
    }

    fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        let [inside, after] = [(); 2].map(|()| self.add_block());
        self.branch(condition, inside, after);
        self.block = inside;
        body(self);
        self.jump(after);
        self.block = after;
    }

    fn either(
        &mut self,
        condition: Value,
        if_true: impl FnOnce(&mut Self) -> Value,
        if_false: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let [yes, no, after] = [(); 3].map(|()| self.add_block());
        self.branch(condition, yes, no);
        self.block = yes;
        let first = if_true(self);
        let first_end = self.block;
        self.jump(after);
        self.block = no;
        let second = if_false(self);
        let second_end = self.block;
        self.jump(after);
        self.block = after;
        self.phi(self.ty(first), &[(first_end, first), (second_end, second)])
    }
}

/// One lane of the integer type `ty` with only its top bit set.
pub(crate) fn sign_bit(ty: Type) -> u64 {
    1 << (ty.bits() - 1)
}

/// The least and greatest values of the integer type `ty`, as 64-bit two's complement.
pub(crate) fn int_range(ty: Type, signed: bool) -> (u64, u64) {
    if signed { (sign_bit(ty).wrapping_neg(), sign_bit(ty) - 1) } else { (0, ty.mask()) }
}
