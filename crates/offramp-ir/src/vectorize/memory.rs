//! Loads and stores for a vector of work-items.

use std::ops::Range;

use super::Divergence;
use super::values::{Form, Vectorizer};
use crate::types::align_at;
use crate::{BinaryOp, Builder, CpuOp, Flags, Function, Op, Type, Value};

pub(super) const CACHE_LINE: usize = 64;
/// A wide access may step over this many elements for each one that it wants.
const MAX_SPARSITY: i64 = 4;
/// The most elements between neighbouring work-items in a wide access.
const MAX_STEP: i64 = 16;

/// Longer vectors are not accessed lane by lane: transposing them takes too long to compile.
pub(super) const MAX_OWN_BYTES: u32 = 16;

/// Where a guard fails, longer packed vectors go through a loop, which compiles faster and costs
/// them little.
const MAX_UNROLLED_BYTES: u32 = 8;

/// How the addresses of one access lie.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pattern {
    /// One address.
    Uniform,
    /// One address to load from in each row of the tile.
    Shared,
    /// `step` elements apart. Like the one before and the one after, only if a guard says so.
    Strided {
        step: u16,
    },
    /// This many bytes apart, which is too far for a wide access.
    Spaced {
        stride: i64,
    },
    Scattered,
}

pub(super) fn data_type(body: &Function, access: Value) -> Type {
    body.ty(body[access].args.get(1).copied().unwrap_or(access))
}

impl Pattern {
    /// How many gathers would take as long to compile.
    pub(super) fn bulk(self) -> usize {
        match self {
            Self::Strided { step } => usize::from(step / 8).pow(2),
            _ => self.is_lane_by_lane().into(),
        }
    }

    /// Whether each lane makes an access of its own.
    pub(super) fn is_lane_by_lane(self) -> bool {
        matches!(self, Self::Spaced { .. } | Self::Scattered)
    }

    pub(super) fn of(body: &Function, divergence: &Divergence, access: Value) -> Self {
        let (args, ty) = (&body[access].args, data_type(body, access));
        if divergence.shape(args[0]).is_uniform() {
            return Self::Uniform;
        }
        let Some(address) = divergence.shape(args[0]).affine() else { return Self::Scattered };
        let (element, wanted) = (i64::from(ty.lane_bytes()), i64::from(ty.lanes));
        let step = address.stride / element;
        let is_close = (wanted..=MAX_STEP.min(wanted * MAX_SPARSITY)).contains(&step);
        match address.stride {
            0 if args.len() == 1 => Self::Shared,
            0 => Self::Scattered,
            stride if is_close && stride % element == 0 => Self::Strided { step: step as u16 },
            _ if ty.bytes() > MAX_OWN_BYTES => Self::Scattered,
            stride => Self::Spaced { stride },
        }
    }
}

/// One load or store. A work-item's own vector is one vector for each component, unless packed.
pub(super) struct Access {
    /// The instruction of the body.
    pub value: Value,
    pub pointer: Value,
    pub ty: Type,
    pub align: u32,
    pub flags: Flags,
    /// The components to store; none for a load.
    pub data: Vec<Value>,
}

impl Vectorizer<'_> {
    pub(super) fn access(&mut self, value: Value) {
        let inst = &self.body[value];
        let (Op::Load { align } | Op::Store { align }) = inst.op else { return };
        if inst.args.iter().all(|&arg| self.divergence.shape(arg).is_uniform()) {
            let new = self.scalar(value, 0);
            return self.set(value, Form::Scalar(0), new);
        }
        let ty = data_type(self.body, value);
        let data = inst.args.get(1).map_or_else(Vec::new, |&data| self.components(data));
        let flags = inst.flags & Flags::RACY;
        let access = Access { value, pointer: inst.args[0], ty, align, flags, data };
        let loaded = match Pattern::of(self.body, self.divergence, value) {
            pattern @ Pattern::Strided { .. } => self.regular(&access, pattern),
            _ if self.packs && ty.is_vector() => self.packed_apart(&access),
            Pattern::Uniform => self.store_last(&access),
            Pattern::Scattered if ty.is_vector() && ty.bytes() <= MAX_OWN_BYTES => {
                let everyone = self.all_active();
                self.either(everyone, |this| this.apart(&access), |this| this.scattered(&access))
            }
            Pattern::Scattered => self.windowed(&access),
            pattern => self.regular(&access, pattern),
        };
        for (component, new) in (0..).zip(loaded) {
            self.set(value, Form::Vector(component), new);
        }
    }

    /// The vector forms of `value`.
    pub(super) fn components(&mut self, value: Value) -> Vec<Value> {
        (0..self.component_count(value)).map(|each| self.get(value, Form::Vector(each))).collect()
    }

    /// Emits `fast` for when `condition` holds and `slow` for when not, and merges their results.
    pub(super) fn either(
        &mut self,
        condition: Value,
        fast: impl FnOnce(&mut Self) -> Vec<Value>,
        slow: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        if self.b.func.as_const(condition) == Some(1) {
            return fast(self);
        }
        let [first, second, after] = [(); 3].map(|()| self.b.add_block());
        let fails = self.b.not(condition);
        self.b.branch(fails, second, first);
        self.b.block = first;
        let (near, first) = (fast(self), self.b.block);
        self.b.jump(after);
        self.b.block = second;
        let (far, second) = (slow(self), self.b.block);
        self.b.jump(after);
        self.b.block = after;
        let merge = |(x, y)| self.b.phi(self.b.ty(x), &[(first, x), (second, y)]);
        near.into_iter().zip(far).map(merge).collect()
    }

    /// An access through an affine address.
    fn regular(&mut self, access: &Access, pattern: Pattern) -> Vec<Value> {
        let mut holds = self.get(access.pointer, Form::Guard);
        let per_row = self.divergence.shape(access.pointer).affine().is_some_and(|at| at.per_row);
        // These take no mask.
        if matches!(pattern, Pattern::Spaced { .. }) || (pattern == Pattern::Shared && per_row) {
            let everyone = self.all_active();
            holds = self.both(holds, everyone);
        }
        let fast = |this: &mut Self| match pattern {
            Pattern::Strided { step } if this.avoids_masks => {
                let everyone = this.all_active();
                this.either(
                    everyone,
                    |this| this.unmasked(access, step),
                    |this| this.strided(access, step),
                )
            }
            Pattern::Strided { step } => this.strided(access, step),
            Pattern::Spaced { stride } => this.spaced(access, stride),
            _ => this.shared(access),
        };
        let (before, is_sure) = (self.b.block, self.b.func.as_const(holds) == Some(1));
        let loaded = self.either(holds, fast, |this| this.scattered(access));
        if let Some(branch) = self.b.func.terminator(before).filter(|_| !is_sure) {
            self.b.func[branch].flags |= Flags::RARE;
        }
        loaded
    }

    fn unmasked(&mut self, access: &Access, step: u16) -> Vec<Value> {
        let full = self.b.constant(self.b.ty(self.mask), 1);
        let mask = std::mem::replace(&mut self.mask, full);
        let loaded = self.strided(access, step);
        self.mask = mask;
        loaded
    }

    pub(super) fn load_one(&mut self, access: &Access, pointer: Value) -> Value {
        self.b.push_with(Op::Load { align: access.align }, access.ty, &[pointer], access.flags)
    }

    fn shared(&mut self, access: &Access) -> Vec<Value> {
        let rows = 0..self.tile.rows;
        let row = |row: u16| {
            let pointer = self.get(access.pointer, Form::Scalar(row));
            self.load_one(access, pointer)
        };
        let rows: Vec<_> = rows.map(row).collect();
        let component = |index: u16| {
            let row = |&whole: &Value| {
                let scalar = self.b.extract(whole, index);
                self.b.splat(scalar, self.tile.width)
            };
            let rows = rows.iter().map(row).collect();
            concatenate(&mut self.b, rows)
        };
        (0..access.ty.lanes).map(component).collect()
    }

    /// One access for each lane, at constant offsets. That is faster than a gather or scatter.
    fn spaced(&mut self, access: &Access, stride: i64) -> Vec<Value> {
        let lanes = 0..self.width;
        let pointer = |lane: u16| {
            let first = self.get(access.pointer, Form::Scalar(lane / self.tile.width));
            self.b.ptr_offset(first, stride * i64::from(lane % self.tile.width))
        };
        let pointers: Vec<_> = lanes.map(pointer).collect();
        self.at_each(access, &pointers)
    }

    /// One access for each lane's own vector, which is faster than a gather for each component.
    fn apart(&mut self, access: &Access) -> Vec<Value> {
        let all = self.get(access.pointer, Form::Vector(0));
        let pointers: Vec<_> = (0..self.width).map(|lane| self.b.extract(all, lane)).collect();
        self.at_each(access, &pointers)
    }

    fn at_each(&mut self, access: &Access, pointers: &[Value]) -> Vec<Value> {
        if !access.data.is_empty() {
            for (lane, &pointer) in (0..).zip(pointers) {
                let own: Vec<_> =
                    access.data.iter().map(|&all| self.b.extract(all, lane)).collect();
                let own = self.b.build(&own);
                self.b.store(pointer, own, access.align);
            }
            return Vec::new();
        }
        let loaded: Vec<_> =
            pointers.iter().map(|&pointer| self.load_one(access, pointer)).collect();
        if !access.ty.is_vector() {
            return vec![self.b.build(&loaded)];
        }
        let (all, count) = (concatenate(&mut self.b, loaded), access.ty.lanes);
        let picks = |index: u16| Vec::from_iter((0..self.width).map(|lane| lane * count + index));
        (0..count).map(|index| self.b.shuffle(all, all, &picks(index))).collect()
    }

    /// Prefetches each line of a wide access. Guards do not matter, since any address will do.
    pub(super) fn prefetch(&mut self, value: Value) {
        let pointer = self.body[value].args[0];
        let Some(address) = self.divergence.shape(pointer).affine() else { return };
        if !(1..=CACHE_LINE as i64).contains(&address.stride) {
            return;
        }
        for row in 0..if address.per_row { self.tile.rows } else { 1 } {
            let first = self.get(pointer, Form::Scalar(row));
            for offset in (0..=address.span(self.tile)).step_by(CACHE_LINE) {
                let line = self.b.ptr_offset(first, offset);
                self.b.push(Op::Cpu(CpuOp::Prefetch), Type::VOID, &[line]);
            }
        }
    }

    fn strided(&mut self, access: &Access, step: u16) -> Vec<Value> {
        let rows: Vec<_> =
            (0..self.tile.rows).map(|row| self.strided_row(access, step, row)).collect();
        let component =
            |index: usize| concatenate(&mut self.b, rows.iter().map(|row| row[index]).collect());
        (0..rows[0].len()).map(component).collect()
    }

    /// One access over all the elements of a row's lanes, with the gaps between them masked off.
    fn strided_row(&mut self, access: &Access, step: u16, row: u16) -> Vec<Value> {
        let (width, wanted) = (self.tile.width, access.ty.lanes);
        let pointer = self.get(access.pointer, Form::Scalar(row));
        // Lane 0 may be idle, and its address is then only as aligned as the stride makes it.
        let align = align_at(access.align, u64::from(step) * u64::from(access.ty.lane_bytes()));
        let b = &mut self.b;
        let elements = || 0..width * step;
        let owners: Vec<_> = elements().map(|at| row * width + at / step).collect();
        let is_wanted: Vec<_> = elements().map(|at| u64::from(at % step < wanted)).collect();
        let mask = b.shuffle(self.mask, self.mask, &owners);
        let is_wanted = b.func.constant_lanes(b.ty(mask), &is_wanted);
        let mask = b.binary(BinaryOp::And, mask, is_wanted);
        if access.data.is_empty() {
            let ty = access.ty.with_lanes(width * step);
            let wide = b.push_with(Op::MaskedLoad { align }, ty, &[pointer, mask], access.flags);
            let mut pick = |components: Range<u16>| {
                let picks = elements().filter(|at| components.contains(&(at % step)));
                b.shuffle(wide, wide, &Vec::from_iter(picks))
            };
            if self.packs {
                return vec![pick(0..wanted)];
            }
            return (0..wanted).map(|component| pick(component..component + 1)).collect();
        }
        let joined = concatenate(b, access.data.clone());
        let source = |at: u16| {
            let (lane, component) = (owners[usize::from(at)], (at % step).min(wanted - 1));
            if self.packs { lane * wanted + component } else { component * self.width + lane }
        };
        let sources: Vec<_> = elements().map(source).collect();
        let wide = b.shuffle(joined, joined, &sources);
        let push = |this: &mut Self, op: Op, args: &[Value]| {
            this.b.push(op, Type::VOID, args);
            Vec::new()
        };
        let cached =
            |this: &mut Self| push(this, Op::MaskedStore { align }, &[pointer, wide, mask]);
        let streamed = |this: &mut Self| push(this, Op::Cpu(CpuOp::StreamStore), &[pointer, wide]);
        match self.streams(access.value, pointer) {
            Some(condition) => self.either(condition, streamed, cached),
            None => cached(self),
        }
    }

    /// Simplification later finds a common base and narrower indices.
    pub(super) fn scattered(&mut self, access: &Access) -> Vec<Value> {
        if self.packs && access.ty.is_vector() {
            let is_short = access.ty.bytes() <= MAX_UNROLLED_BYTES;
            return if is_short { self.packed_apart(access) } else { self.packed_in_turn(access) };
        }
        let pointers = self.get(access.pointer, Form::Vector(0));
        let indices = self.b.constant(Type::I64.with_lanes(self.width), 0);
        let mut loaded = Vec::new();
        for component in 0..access.ty.lanes {
            let offset = u32::from(component) * access.ty.lane_bytes();
            let (align, scale) = (align_at(access.align, offset.into()), 1);
            let base = self.b.ptr_offset(pointers, offset.into());
            match access.data.get(usize::from(component)) {
                Some(&data) => {
                    _ = self.b.push(
                        Op::Scatter { align, scale },
                        Type::VOID,
                        &[base, indices, data, self.mask],
                    )
                }
                None => {
                    let ty = access.ty.with_lanes(self.width);
                    let (op, args) = (Op::Gather { align, scale }, [base, indices, self.mask]);
                    loaded.push(self.b.push_with(op, ty, &args, access.flags));
                }
            }
        }
        loaded
    }
}

/// The vectors one after another, padded to a power of two of them.
pub(crate) fn concatenate(b: &mut Builder<'_>, mut vectors: Vec<Value>) -> Value {
    while vectors.len() > 1 {
        let both: Vec<_> = (0..2 * b.ty(vectors[0]).lanes).collect();
        vectors =
            vectors.chunks(2).map(|pair| b.shuffle(pair[0], pair[pair.len() - 1], &both)).collect();
    }
    vectors[0]
}
