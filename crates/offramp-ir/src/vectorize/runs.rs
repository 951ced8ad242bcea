//! Turns a work-item's accesses to neighbouring elements into accesses to short vectors, as when it
//! walks along its own row of a matrix, or reads or writes the fields of a struct.

use rustc_hash::FxHashMap;

use super::Plan;
use super::memory::{MAX_OWN_BYTES, Pattern, data_type};
use super::plan::has_masks;
use crate::{BinaryOp, CastOp, Flags, Function, Op, Target, Type, Value, gpu, passes};

/// Smaller scattered elements merge into one word, which is cheap to take apart.
const WORD_BYTES: u32 = 4;
/// The trips of an unrolled loop, with the most instructions that the loop may have.
const UNROLLING: (u64, usize) = (4, 60);
/// How many instructions deep an address is followed.
const MAX_DEPTH: u32 = 8;

/// `body`, from which `plan` was made, with such accesses merged; `None` if it has none.
pub(super) fn merge(body: &Function, plan: &Plan, target: &Target) -> Option<Function> {
    let walks = |value: Value| {
        matches!(plan.body[value].op, Op::Load { .. })
            && plan.pattern(value).is_some_and(Pattern::is_lane_by_lane)
            && longest_run(plan, value, target) > 1
    };
    let loops = &plan.divergence.loops;
    let in_lockstep = (0..loops.all().len()).all(|id| !plan.divergence.is_divergent(id));
    if in_lockstep && plan.in_loops().any(walks) {
        let mut unrolled = body.clone();
        gpu::unroll_counted_loops(&mut unrolled, &[UNROLLING]);
        passes::remove_dead_code(&mut unrolled);
        unrolled.compact();
        passes::clean_up(&mut unrolled, &[]);
        let again = plan.for_body(&unrolled)?;
        if merge_runs(&mut unrolled, &again, target) {
            return Some(unrolled);
        }
    }
    let mut merged = body.clone();
    merge_runs(&mut merged, plan, target).then_some(merged)
}

/// How many accesses like `value` are worth merging.
fn longest_run(plan: &Plan, value: Value, target: &Target) -> u32 {
    let Some(pattern) = plan.pattern(value) else { return 0 };
    let ty = data_type(&plan.body, value);
    match pattern {
        _ if ty.is_vector() || ty.is_ptr() => 0,
        // A longer run would overlap the next work-item's.
        Pattern::Strided { step } => step.into(),
        _ if !pattern.is_lane_by_lane() => 0,
        // Merged, these might be close enough for one wide store with gaps.
        _ if plan.body.ty(value).is_void() && !has_masks(target) => 0,
        _ if ty.bytes() < WORD_BYTES => WORD_BYTES / ty.bytes(),
        _ => MAX_OWN_BYTES / ty.bytes(),
    }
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

/// Loads or stores of one type in one block, at rising and adjacent addresses, with nothing between
/// them that they could not move past.
struct Run {
    accesses: Vec<Value>,
    end: u64,
}

/// `longest` gives the most accesses that a run of this one's may have.
fn find_runs(func: &Function, longest: impl Fn(Value) -> u32) -> Vec<Run> {
    let mut runs = Vec::<Run>::new();
    let (mut loading, mut storing) = (FxHashMap::default(), FxHashMap::default());
    for value in func.placed() {
        let inst = &func[value];
        let is_store = matches!(inst.op, Op::Store { .. });
        let (mut address, ty, longest) = (Sum::default(), data_type(func, value), longest(value));
        if longest > 1 {
            address.add(func, inst.args[0], 1, MAX_DEPTH);
            address.terms.sort_unstable();
        }
        let key = (longest > 1).then_some((address.terms, ty, inst.flags));
        if inst.has_effect() {
            loading.clear();
        }
        if inst.has_effect() || matches!(inst.op, Op::Load { .. }) {
            storing.retain(|other, _| is_store && Some(other) == key.as_ref());
        }
        let Some(key) = key else { continue };
        let open = if is_store { &mut storing } else { &mut loading };
        let index = open.entry(key).or_insert(runs.len());
        let goes_on =
            |run: &Run| run.end == address.constant && run.accesses.len() < longest as usize;
        if !runs.get(*index).is_some_and(goes_on) {
            *index = runs.len();
            runs.push(Run { accesses: Vec::new(), end: address.constant });
        }
        runs[*index].accesses.push(value);
        runs[*index].end = address.constant.wrapping_add(ty.bytes().into());
    }
    runs.retain(|run| run.accesses.len() > 1);
    runs
}

/// Loads each run where its first load was, and stores it where its last store was. Says whether
/// there were any. `plan` was made from `func`.
fn merge_runs(func: &mut Function, plan: &Plan, target: &Target) -> bool {
    let runs = find_runs(func, |value| longest_run(plan, value, target));
    let mut places = FxHashMap::default();
    for (index, run) in runs.iter().enumerate() {
        places.extend((0..).zip(&run.accesses).map(|(lane, &access)| (access, (index, lane))));
    }
    let mut vectors = vec![None; runs.len()];
    func.rewrite(|b, value| {
        let &(index, lane) = places.get(&value)?;
        let accesses = &runs[index].accesses;
        let first = b.func[accesses[0]].clone();
        if let Op::Load { .. } = first.op {
            let ty = first.ty.with_lanes(accesses.len() as u16);
            let load = || b.push_with(first.op, ty, &first.args, first.flags);
            let all = *vectors[index].get_or_insert_with(load);
            return Some(b.extract(all, lane));
        }
        if accesses.last() == Some(&value) {
            let data: Vec<_> = accesses.iter().map(|&store| b.func[store].args[1]).collect();
            let all = b.build(&data);
            b.push_with(first.op, Type::VOID, &[first.args[0], all], first.flags);
        }
        Some(value)
    });
    passes::remove_dead_code(func);
    !runs.is_empty()
}
