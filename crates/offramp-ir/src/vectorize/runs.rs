//! Turns the scattered loads of neighbouring elements into loads of short vectors, as when each
//! work-item walks along its own row of a matrix or reads the fields of a struct.

use rustc_hash::FxHashMap;

use super::Plan;
use super::memory::Pattern;
use crate::{BinaryOp, CastOp, Flags, Function, Op, Type, Value, gpu, passes};

/// The most that one merged load reads.
const RUN_BYTES: u32 = 16;
/// The trips of an unrolled loop, with the most instructions that the loop may have.
const UNROLLING: (u64, usize) = (4, 60);
/// How many instructions deep an address is followed.
const MAX_DEPTH: u32 = 8;

/// `body`, from which `plan` was made, with such loads merged; `None` if it has none.
pub(super) fn merge(body: &Function, plan: &Plan) -> Option<Function> {
    let is_candidate = |plan: &Plan, value: Value| {
        let ty = plan.body.ty(value);
        let is_scattered = plan.pattern(value).is_some_and(Pattern::is_lane_by_lane);
        is_scattered && !ty.is_vector() && !ty.is_ptr() && !ty.is_void() && ty.bytes() >= 4
    };
    let loops = &plan.divergence.loops;
    let in_lockstep = (0..loops.all().len()).all(|id| !plan.divergence.is_divergent(id));
    if in_lockstep && plan.in_loops().any(|value| is_candidate(plan, value)) {
        let mut unrolled = body.clone();
        gpu::unroll_counted_loops(&mut unrolled, &[UNROLLING]);
        passes::remove_dead_code(&mut unrolled);
        unrolled.compact();
        passes::clean_up(&mut unrolled, &[]);
        let again = plan.for_body(&unrolled)?;
        if merge_loads(&mut unrolled, |value| is_candidate(&again, value)) {
            return Some(unrolled);
        }
    }
    let mut merged = body.clone();
    merge_loads(&mut merged, |value| is_candidate(plan, value)).then_some(merged)
}

/// An address as a constant plus multiples of values, each maybe sign-extended.
#[derive(Default)]
struct Sum {
    terms: Vec<(Value, u64)>,
    constant: u64,
}

impl Sum {
    fn add(&mut self, func: &Function, value: Value, factor: u64, depth: u32) {
        let inst = &func[value];
        // A narrow value is under a sign extension, which passes only through what cannot overflow.
        let is_exact = inst.ty.is_ptr() || inst.ty == Type::I64 || inst.flags.contains(Flags::NSW);
        let by = inst.args.get(1).and_then(|&arg| func.as_const(arg));
        let (count, scale) = match (&inst.op, by) {
            (&Op::Const(bits), _) => {
                let term = factor.wrapping_mul(inst.ty.signed(bits) as u64);
                return self.constant = self.constant.wrapping_add(term);
            }
            _ if depth == 0 => (0, 0),
            (Op::Cast(CastOp::SExt), _) => (1, 1),
            (Op::PtrAdd | Op::Binary(BinaryOp::Add), _) if is_exact => (2, 1),
            (Op::Binary(BinaryOp::Mul), Some(by)) if is_exact => (1, inst.ty.signed(by) as u64),
            (Op::Binary(BinaryOp::Shl), Some(by @ 0..31)) if is_exact => (1, 1 << by),
            _ => (0, 0),
        };
        if count == 0 {
            self.terms.push((value, factor));
        }
        for &arg in &inst.args[..count] {
            self.add(func, arg, factor.wrapping_mul(scale), depth - 1);
        }
    }
}

/// Loads of one type in one block, at rising and adjacent addresses, with no effect between them.
struct Run {
    loads: Vec<Value>,
    end: u64,
}

fn find_runs(func: &Function, is_candidate: impl Fn(Value) -> bool) -> Vec<Run> {
    let (mut runs, mut open) = (Vec::<Run>::new(), FxHashMap::default());
    for value in func.placed() {
        if func[value].has_effect() {
            open.clear();
        }
        if !is_candidate(value) {
            continue;
        }
        let (mut address, ty) = (Sum::default(), func.ty(value));
        address.add(func, func[value].args[0], 1, MAX_DEPTH);
        address.terms.sort_unstable();
        let index = open.entry((address.terms, ty, func[value].flags)).or_insert(runs.len());
        let has_room = |run: &Run| (run.loads.len() as u32) < RUN_BYTES / ty.bytes();
        if !runs.get(*index).is_some_and(|run| run.end == address.constant && has_room(run)) {
            *index = runs.len();
            runs.push(Run { loads: Vec::new(), end: address.constant });
        }
        runs[*index].loads.push(value);
        runs[*index].end = address.constant.wrapping_add(ty.bytes().into());
    }
    runs.retain(|run| run.loads.len() > 1);
    runs
}

/// Says whether there were any to merge.
fn merge_loads(func: &mut Function, is_candidate: impl Fn(Value) -> bool) -> bool {
    let runs = find_runs(func, is_candidate);
    let mut places = FxHashMap::default();
    for (index, run) in runs.iter().enumerate() {
        places.extend((0..).zip(&run.loads).map(|(lane, &load)| (load, (index, lane))));
    }
    let mut vectors = vec![None; runs.len()];
    func.rewrite(|b, value| {
        let (&(index, lane), inst) = (places.get(&value)?, b.func[value].clone());
        let ty = inst.ty.with_lanes(runs[index].loads.len() as u16);
        let all =
            *vectors[index].get_or_insert_with(|| b.push_with(inst.op, ty, &inst.args, inst.flags));
        Some(b.extract(all, lane))
    });
    passes::remove_dead_code(func);
    !runs.is_empty()
}
