//! Loads, stores and atomics for a vector of work-items.

use super::Divergence;
use super::values::{Form, Vectorizer};
use crate::types::align_at;
use crate::{BinaryOp, Builder, Function, IntCmp, Op, Scalar, Type, Value};

/// A wide access may step over this many elements for each one that it wants.
const MAX_SPARSITY: i64 = 4;
/// The most elements between neighbouring work-items in a wide access.
const MAX_STEP: i64 = 16;

/// How the addresses of one access lie.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pattern {
    /// One address.
    Uniform,
    /// `step` elements apart; if `guarded`, only when a test says so.
    Strided {
        step: u16,
        guarded: bool,
    },
    Scattered,
}

fn data_type(body: &Function, access: Value) -> Type {
    body.ty(body[access].args.get(1).copied().unwrap_or(access))
}

impl Pattern {
    pub(super) fn of(body: &Function, divergence: &Divergence, access: Value) -> Self {
        let (args, ty) = (&body[access].args, data_type(body, access));
        if divergence.shape(args[0]).is_uniform() {
            return Self::Uniform;
        }
        let Some(address) = divergence.shape(args[0]).affine() else { return Self::Scattered };
        let (element, wanted) = (i64::from(ty.lane_bytes()), i64::from(ty.lanes));
        let step = address.stride / element;
        if address.stride % element == 0
            && (wanted..=MAX_STEP.min(wanted * MAX_SPARSITY)).contains(&step)
        {
            Self::Strided { step: step as u16, guarded: address.guarded }
        } else {
            Self::Scattered
        }
    }
}

/// One load or store. A work-item's own vector is handled as one vector for each component.
struct Access {
    pointer: Value,
    ty: Type,
    align: u32,
    /// The components to store; none for a load.
    data: Vec<Value>,
}

impl Vectorizer<'_> {
    pub(super) fn access(&mut self, value: Value) {
        let inst = &self.body[value];
        let (Op::Load { align } | Op::Store { align }) = inst.op else { return };
        let pattern = Pattern::of(self.body, self.divergence, value);
        if inst.args.iter().all(|&arg| self.divergence.shape(arg).is_uniform()) {
            let new = self.scalar(value, 0);
            return self.set(value, Form::Scalar(0), new);
        }
        let ty = data_type(self.body, value);
        let stored = inst
            .args
            .get(1)
            .into_iter()
            .flat_map(|&data| (0..ty.lanes).map(move |each| (data, each)));
        let data =
            stored.map(|(data, component)| self.get(data, Form::Vector(component))).collect();
        let access = Access { pointer: inst.args[0], ty, align, data };
        let loaded = match pattern {
            Pattern::Strided { step, guarded: false } => self.strided(&access, step),
            Pattern::Strided { step, guarded: true } => self.guarded(&access, step),
            Pattern::Uniform => self.store_last(&access),
            Pattern::Scattered => self.scattered(&access),
        };
        for (component, new) in (0..).zip(loaded) {
            self.set(value, Form::Vector(component), new);
        }
    }

    /// Stores what the last active lane has, found by halving.
    fn store_last(&mut self, access: &Access) -> Vec<Value> {
        let pointer = self.get(access.pointer, Form::Scalar(0));
        let (b, mut mask, mut data) = (&mut self.b, self.mask, access.data.clone());
        while b.ty(mask).is_vector() {
            let [low_mask, high_mask] = halves(b, mask);
            for component in &mut data {
                let [low, high] = halves(b, *component);
                *component = b.select(high_mask, high, low);
            }
            mask = b.binary(BinaryOp::Or, low_mask, high_mask);
        }
        let last = b.build(&data);
        b.store(pointer, last, access.align);
        Vec::new()
    }

    fn guarded(&mut self, access: &Access, step: u16) -> Vec<Value> {
        let holds = self.get(access.pointer, Form::Guard);
        let [fast, slow, after] = [(); 3].map(|()| self.b.add_block());
        self.b.branch(holds, fast, slow);
        self.b.block = fast;
        let near = self.strided(access, step);
        self.b.jump(after);
        self.b.block = slow;
        let far = self.scattered(access);
        self.b.jump(after);
        self.b.block = after;
        near.into_iter()
            .zip(far)
            .map(|(x, y)| self.b.phi(self.b.ty(x), &[(fast, x), (slow, y)]))
            .collect()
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
            let wide = b.push(
                Op::MaskedLoad { align },
                access.ty.with_lanes(width * step),
                &[pointer, mask],
            );
            let component = |first: u16| {
                b.shuffle(
                    wide,
                    wide,
                    &elements().skip(first.into()).step_by(step.into()).collect::<Vec<_>>(),
                )
            };
            return (0..wanted).map(component).collect();
        }
        let joined = concatenate(b, access.data.clone());
        let sources: Vec<_> = elements()
            .map(|at| (at % step).min(wanted - 1) * self.width + owners[usize::from(at)])
            .collect();
        let wide = b.shuffle(joined, joined, &sources);
        b.push(Op::MaskedStore { align }, Type::VOID, &[pointer, wide, mask]);
        Vec::new()
    }

    /// Simplification later finds a common base and narrower indices.
    fn scattered(&mut self, access: &Access) -> Vec<Value> {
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
                    loaded.push(self.b.push(
                        Op::Gather { align, scale },
                        ty,
                        &[base, indices, self.mask],
                    ));
                }
            }
        }
        loaded
    }

    /// Loops over the active lanes, with the operands and results on the stack.
    pub(super) fn lane_by_lane(&mut self, value: Value) {
        let inst = &self.body[value];
        let spill = |vector: Value, b: &mut Builder<'_>| {
            let ty = b.ty(vector);
            let slot = b.slot(ty.bytes().into(), ty.lane_bytes());
            b.store(slot, vector, ty.lane_bytes());
            slot
        };
        let mut sources = Vec::new();
        for &arg in &inst.args {
            let is_uniform = self.divergence.shape(arg).is_uniform();
            let held = self.get(arg, if is_uniform { Form::Scalar(0) } else { Form::Vector(0) });
            sources.push((
                if is_uniform { held } else { spill(held, &mut self.b) },
                is_uniform,
                self.body.ty(arg),
            ));
        }
        let active = self.b.resize(self.mask, Type::new(Scalar::I8, self.width), false);
        let active = spill(active, &mut self.b);
        let results =
            self.b.slot(inst.ty.with_lanes(self.width).bytes().into(), inst.ty.padded_bytes());
        let [start, end, step] =
            [0, self.width, 1].map(|bits| self.b.constant(Type::I64, bits.into()));
        self.b.counted_loop(start, end, step, |b, lane| {
            let fetch = |b: &mut Builder<'_>, slot: Value, ty: Type| {
                let address = b.ptr_index(slot, lane, ty.bytes().into());
                b.load(ty, address, ty.bytes())
            };
            let (run, next) = (b.add_block(), b.add_block());
            let is_active = fetch(b, active, Type::I8);
            let is_active = b.icmp_imm(IntCmp::Ne, is_active, 0);
            b.branch(is_active, run, next);
            b.block = run;
            let operand =
                |&(source, is_uniform, ty)| if is_uniform { source } else { fetch(b, source, ty) };
            let args: Vec<_> = sources.iter().map(operand).collect();
            let result = b.push(inst.op.clone(), inst.ty, &args);
            if self.is_used[value.index()] {
                let address = b.ptr_index(results, lane, inst.ty.bytes().into());
                b.store(address, result, inst.ty.bytes());
            }
            b.jump(next);
            b.block = next;
        });
        if self.is_used[value.index()] {
            let all = self.b.load(inst.ty.with_lanes(self.width), results, inst.ty.bytes());
            self.set(value, Form::Vector(0), all);
        }
    }
}

/// The vectors one after another, padded to a power of two of them.
fn concatenate(b: &mut Builder<'_>, mut vectors: Vec<Value>) -> Value {
    while vectors.len() > 1 {
        let both: Vec<_> = (0..2 * b.ty(vectors[0]).lanes).collect();
        vectors =
            vectors.chunks(2).map(|pair| b.shuffle(pair[0], pair[pair.len() - 1], &both)).collect();
    }
    vectors[0]
}

/// The even lanes and the odd lanes.
fn halves(b: &mut Builder<'_>, vector: Value) -> [Value; 2] {
    let count = b.ty(vector).lanes;
    [0, 1].map(|first| match count {
        2 => b.extract(vector, first),
        _ => b.shuffle(vector, vector, &(first..count).step_by(2).collect::<Vec<_>>()),
    })
}
