//! Random expressions. None has a side effect, so the order of evaluation cannot matter.

use super::operations::{ON_FLOATS, ON_INTEGERS, ON_WIDE_FLOATS, ROUNDINGS};
use super::program::{Generator, INPUT_WORDS, Variable};
use super::types::{Class, Type, VECTOR_LANES};

/// Numbers at which rounding, saturation or a type's range changes.
const EDGES: [f64; 12] =
    [0.0, 0.5, 1.0, 2.5, 127.5, 65504.0, 3e-6, 1e-40, 1e-310, 16777217.0, 2147483648.0, 1e19];

impl Generator {
    pub(super) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    pub(super) fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    pub(super) fn any_type(&mut self, lanes: u32) -> Type {
        let class = self.pick(&[Class::Signed, Class::Unsigned, Class::Float]);
        let widths = [8, 16, 32, 32, 64];
        Type { class, bits: self.pick(&widths[usize::from(class == Class::Float)..]), lanes }
    }

    /// One of the few types that this kernel keeps to, so that its variables meet.
    pub(super) fn usual_type(&mut self) -> Type {
        self.pick(&self.palette.clone())
    }

    pub(super) fn literal(&mut self, ty: Type) -> String {
        if ty.is_vector() {
            return self.vector(ty, Self::literal);
        }
        if ty.is_float() {
            let size = if self.one_in(3) { self.pick(&EDGES) } else { self.random.f64() * 20.0 };
            return format!("({ty}){:e}", size * self.pick(&[1.0, -1.0]));
        }
        let bits = match self.random.u32(..4) {
            0 => self.random.i64(-3..40) as u64,
            1 => (1_u64 << self.random.u32(..ty.bits)).wrapping_sub(self.random.u64(..2)),
            _ => self.random.u64(..),
        };
        format!("({ty}){:#x}UL", bits & u64::MAX >> (u64::BITS - ty.bits))
    }

    fn vector(&mut self, ty: Type, mut lane: impl FnMut(&mut Self, Type) -> String) -> String {
        let lanes: Vec<_> = (0..ty.lanes).map(|_| lane(self, ty.element())).collect();
        format!("VECTOR({ty}, {})", lanes.join(", "))
    }

    /// A value from the input buffer, at an address that is uniform, consecutive or scattered.
    pub(super) fn input(&mut self, ty: Type) -> String {
        if ty.is_vector() {
            return self.vector(ty, Self::input);
        }
        let offset = self.random.usize(..INPUT_WORDS / 2);
        let index = match self.random.u32(..4) {
            0 => offset.to_string(),
            1 => format!("(id * 7 + {offset}) % {INPUT_WORDS}"),
            _ => format!("item + {offset}"),
        };
        if ty.is_float() {
            format!("({ty})((short)in[{index}] * 0.0078125f)")
        } else {
            format!("({ty})in[{index}]")
        }
    }

    /// Something that can be read, and written if `variable` can.
    pub(super) fn place(&mut self, variable: &Variable, depth: u32) -> String {
        match variable.length {
            None => variable.name.clone(),
            Some(length) => format!("{}[{}]", variable.name, self.index(length, depth)),
        }
    }

    pub(super) fn index(&mut self, length: u32, depth: u32) -> String {
        if depth == 0 || self.one_in(3) {
            return self.random.u32(..length).to_string();
        }
        format!("{} % {length}", self.expression(Type::UINT, depth - 1))
    }

    pub(super) fn lane_of(&mut self, vector: &str, lanes: u32, depth: u32) -> String {
        if self.one_in(3) {
            format!("AT({vector}, {})", self.index(lanes, depth))
        } else {
            format!("LANE({vector}, {:x})", self.random.u32(..lanes))
        }
    }

    pub(super) fn expression(&mut self, ty: Type, depth: u32) -> String {
        if depth == 0 {
            return self.leaf(ty, 0);
        }
        match self.random.u32(..16) {
            0..3 => self.leaf(ty, depth),
            3..5 => {
                let from = self.any_type(ty.lanes);
                let x = self.expression(from, depth - 1);
                self.convert(&x, from, ty)
            }
            5 => self.reshaped(ty, depth - 1),
            6 => {
                let condition = self.condition(depth - 1);
                let [x, y] = [(); 2].map(|()| self.expression(ty, depth - 1));
                format!("({condition} ? {x} : {y})")
            }
            _ => self.operation(ty, None, depth - 1),
        }
    }

    /// An operation, perhaps with a given first operand.
    pub(super) fn operation(&mut self, ty: Type, first: Option<&str>, depth: u32) -> String {
        let table = match ty.class {
            Class::Float if ty.bits > 16 && self.one_in(5) => ON_WIDE_FLOATS,
            Class::Float => ON_FLOATS,
            _ => ON_INTEGERS,
        };
        // The first three, `+`, `-` and `*`, lose the least of what their operands know.
        let choices = if self.one_in(3) { 3 } else { table.len() };
        let operation = &table[self.random.usize(..choices)];
        let mut operands = Vec::from_iter(first.map(String::from));
        operands.resize_with(operation.arity, || self.expression(ty, depth));
        format!("{}({})", self.library.operation(operation, ty), operands.join(", "))
    }

    fn leaf(&mut self, ty: Type, depth: u32) -> String {
        let mut fitting = self.variables.clone();
        if fitting.iter().any(|variable| variable.ty == ty) && !self.one_in(4) {
            fitting.retain(|variable| variable.ty == ty);
        }
        match self.random.u32(..10) {
            0 | 1 => self.literal(ty),
            2 if !ty.is_vector() => self.input(ty),
            _ => {
                let variable = self.pick(&fitting);
                let place = self.place(&variable, depth);
                let x = self.with_lanes(&place, variable.ty, ty.lanes, depth);
                self.convert(&x, variable.ty.with_lanes(ty.lanes), ty)
            }
        }
    }

    fn with_lanes(&mut self, x: &str, from: Type, lanes: u32, depth: u32) -> String {
        if from.lanes == lanes && (lanes == 1 || !self.one_in(4)) {
            x.into()
        } else if lanes == 1 {
            self.lane_of(x, from.lanes, depth)
        } else if from.is_vector() {
            let picks: Vec<_> = (0..lanes).map(|_| self.random.u32(..from.lanes)).collect();
            format!("{}({x})", self.library.swizzle(from, &picks))
        } else {
            format!("{}({x})", self.library.splat(from.with_lanes(lanes)))
        }
    }

    /// A value made of scalars, of another vector's lanes, or of another type's bits.
    fn reshaped(&mut self, ty: Type, depth: u32) -> String {
        let bits = self.pick(&[8, 16, 32, 64]);
        let same_size = Type { class: Class::Signed, bits, lanes: ty.bits * ty.lanes / bits };
        let exists = matches!(same_size.lanes, 1 | 2 | 4 | 8 | 16) && ty.lanes != 3;
        if exists && !ty.is_float() {
            let x = self.expression(same_size, depth);
            return format!("{}({x})", self.library.reinterpretation(same_size, ty));
        }
        if ty.is_vector() && ty.lanes <= 4 {
            return self.vector(ty, |generator, lane| generator.expression(lane, depth / 2));
        }
        let from = ty.with_lanes(self.pick(&VECTOR_LANES));
        let x = self.expression(from, depth);
        self.with_lanes(&x, from, ty.lanes, depth)
    }

    fn convert(&mut self, x: &str, from: Type, to: Type) -> String {
        if from == to {
            return x.into();
        }
        let function = if from.is_float() && !to.is_float() && self.one_in(3) {
            self.library.truncation(from, to)
        } else {
            let rounding = self.one_in(3).then(|| self.pick(&ROUNDINGS));
            let saturate = self.one_in(4);
            self.library.conversion(from, to, saturate, rounding)
        };
        format!("{function}({x})")
    }

    /// A condition that work-items may disagree on.
    pub(super) fn condition(&mut self, depth: u32) -> String {
        match self.random.u32(..10) {
            0 => format!("(item < {})", self.random.u32(..=self.group_items())),
            1 => self.uniform_condition(),
            2 if depth > 0 => {
                let [x, y] = [(); 2].map(|()| self.condition(depth - 1));
                format!("({x} {}{y})", self.pick(&["&& ", "|| ", "&& !"]))
            }
            3 => {
                let lanes = self.pick(&VECTOR_LANES[..3]);
                let ty = self.any_type(lanes).with_class(Class::Signed);
                let (x, all) = (self.expression(ty, depth), self.random.bool());
                format!("{}({x})", self.library.reduction(ty, all))
            }
            4..7 => {
                format!("({} & {})", self.expression(Type::UINT, depth), 1 << self.random.u32(..4))
            }
            _ => {
                let ty = self.usual_type().element();
                let [x, y] = [(); 2].map(|()| self.expression(ty, depth));
                format!("({x} {} {y})", self.pick(&["<", "<=", ">", ">=", "!="]))
            }
        }
    }

    /// A `uint` that is the same throughout a group.
    pub(super) fn uniform(&mut self) -> String {
        let [x, y] = [(); 2].map(|()| self.pick(&self.uniforms.clone()));
        format!("({x} * {} {} {y})", self.random.u32(1..8), self.pick(&["+", "^", "-"]))
    }

    pub(super) fn uniform_condition(&mut self) -> String {
        format!("({} % 3 {} 0)", self.uniform(), self.pick(&["!=", "!=", "=="]))
    }
}
