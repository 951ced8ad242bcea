//! Turns each check into a branch out of the kernel, to the one place that writes the record.
//!
//! This comes last. Until then a check is a straight-line instruction, so it costs the vectoriser no
//! mask and the unroller no exit.

use std::mem::offset_of;

use rustc_hash::FxHashSet;

use super::batches::{Batch, any_lane};
use super::spread::for_rare_path;
use super::{DETAILS, Input, Ledger, Record};
use crate::lower::{Hidden, Variant, linear_id};
use crate::{
    AtomicOp, BinaryOp, Block, Builder, Flags, Function, IntCmp, Op, Order, Register, Scope, Space,
    Type, Value, passes,
};

/// The code for the checks whose operands have one list of types. It starts with a phi for each.
struct Handler {
    types: Vec<Type>,
    block: Block,
}

/// Expands every check. On the host, the second operand of each is the work-item's linear id.
pub(super) fn expand_checks(
    func: &mut Function,
    ledger: &mut Ledger<'_>,
    variant: &Variant,
    is_host: bool,
) {
    let is_check = |value: Value| matches!(func[value].op, Op::Check(_));
    let pairs = func.placed().zip(func.placed().skip(1));
    let followed: FxHashSet<_> =
        pairs.filter(|&(x, y)| is_check(x) && is_check(y)).map(|pair| pair.0).collect();
    let (mut handlers, mut checks) = (Vec::new(), Vec::new());
    func.rewrite(|b, value| {
        let Op::Check(_) = b.func[value].op else { return None };
        checks.push(value);
        if !followed.contains(&value) {
            expand_batch(b, &std::mem::take(&mut checks), &mut handlers, is_host);
        }
        Some(value)
    });
    if handlers.is_empty() {
        return;
    }
    let report = func.add_block();
    let mut b = Builder::at(func, report);
    let words: Vec<_> =
        (0..1 + usize::from(is_host) + DETAILS).map(|_| b.phi(Type::I64, &[])).collect();
    for handler in handlers {
        b.block = handler.block;
        let operands = b.func.phis(handler.block).to_vec();
        let mut scalars = first_lane(&mut b, operands[0], operands[1..].to_vec()).into_iter();
        for &word in &words {
            let scalar = scalars.next().unwrap_or_else(|| b.constant(Type::I64, 0));
            let wide = b.resize(scalar, Type::I64, true);
            b.func[word].add_incoming(handler.block, wide);
        }
        b.jump(report);
    }
    b.block = report;
    write_record(&mut b, ledger, variant, words, is_host);
    // Or the rare paths would come to share the vectors that they have just stopped using.
    passes::remove_dead_code(func);
}

/// One branch on the common path, to code that finds out which of `checks` has failed, if any has.
fn expand_batch(b: &mut Builder<'_>, checks: &[Value], handlers: &mut Vec<Handler>, is_host: bool) {
    let batch = Batch::new(b.func, checks, is_host);
    let (may_fail, mut rare, next) = (batch.may_fail(b), b.add_block(), b.add_block());
    b.push_with(Op::Branch([rare, next]), Type::VOID, &[may_fail], Flags::RARE);
    for position in 0..checks.len() {
        b.block = rare;
        let (check, failed) = batch.exact(b, position);
        let is_last = position + 1 == checks.len();
        if !is_last || !batch.is_exact(b.func) {
            let (any, exit) = (any_lane(b, failed), b.add_block());
            rare = if is_last { next } else { b.add_block() };
            b.branch(any, exit, rare);
            b.block = exit;
        }
        leave(b, check, failed, handlers);
    }
    b.block = next;
}

/// Ends the block with a jump to the handler for `check`, which has failed in these lanes.
fn leave(b: &mut Builder<'_>, check: Value, lanes: Value, handlers: &mut Vec<Handler>) {
    let Op::Check(site) = b.func[check].op else { return };
    let lanes = if b.ty(lanes).is_vector() { lanes } else { b.constant(Type::I1, 1) };
    let given = [&[lanes, b.constant(Type::I32, site.into())], &b.func[check].args[1..]].concat();
    let operands: Vec<_> = given.into_iter().map(|operand| for_rare_path(b, operand)).collect();
    let handler = handler_for(b, handlers, &operands);
    for (phi, operand) in b.func.phis(handler).to_vec().into_iter().zip(operands) {
        b.func[phi].add_incoming(b.block, operand);
    }
    b.jump(handler);
}

fn handler_for(b: &mut Builder<'_>, handlers: &mut Vec<Handler>, operands: &[Value]) -> Block {
    let types: Vec<_> = operands.iter().map(|&operand| b.ty(operand)).collect();
    if let Some(known) = handlers.iter().find(|handler| handler.types == types) {
        return known.block;
    }
    let block = b.add_block();
    types.iter().for_each(|&ty| _ = Builder::at(b.func, block).phi(ty, &[]));
    handlers.push(Handler { types, block });
    block
}

/// What each of `values` is in the first lane of `mask`, found by halving.
fn first_lane(b: &mut Builder<'_>, mut mask: Value, mut values: Vec<Value>) -> Vec<Value> {
    while b.ty(mask).is_vector() {
        let [even_mask, odd_mask] = even_and_odd(b, mask);
        for value in &mut values {
            if b.ty(*value).is_vector() {
                let [even, odd] = even_and_odd(b, *value);
                *value = b.select(even_mask, even, odd);
            }
        }
        mask = b.binary(BinaryOp::Or, even_mask, odd_mask);
    }
    values.into_iter().map(|value| b.extract(value, 0)).collect()
}

fn even_and_odd(b: &mut Builder<'_>, vector: Value) -> [Value; 2] {
    let count = b.ty(vector).lanes;
    [0, 1].map(|first| match count {
        2 => b.extract(vector, first),
        _ => b.shuffle(vector, vector, &(first..count).step_by(2).collect::<Vec<_>>()),
    })
}

/// Writes the record if nobody has, and returns. `words` are the site, the item if the checks give
/// it, and the details.
fn write_record(
    b: &mut Builder<'_>,
    ledger: &mut Ledger<'_>,
    variant: &Variant,
    mut words: Vec<Value>,
    has_item: bool,
) {
    let [claim, write, end] = [(); 3].map(|()| b.add_block());
    // Looking first spares a GPU an atomic across the bus for each of millions of work-items.
    let is_taken = has_failed(b, ledger);
    b.branch(is_taken, end, claim);

    b.block = claim;
    let record = ledger.read(b, Input::Record, Type::ptr(Space::Global));
    let one = b.constant(Type::I64, 1);
    let add = Op::Atomic(AtomicOp::Add, Order::Relaxed, Scope::Device);
    let earlier = b.push(add, Type::I64, &[record, one]);
    let is_first = b.icmp_imm(IntCmp::Eq, earlier, 0);
    b.branch(is_first, write, end);

    b.block = write;
    if !has_item {
        let item = linear_id(b, variant.group_size);
        words.insert(1, b.resize(item, Type::I64, false));
    }
    let group = [0, 1, 2].map(|axis| {
        let id = b.push(Op::Register(Register::GroupId, axis), Type::I32, &[]);
        let id = b.resize(id, Type::I64, false);
        let first = variant.general.then(|| ledger.launch.read(b, Hidden::FirstGroup(axis)));
        first.map_or(id, |first| b.binary(BinaryOp::Add, first, id))
    });
    words.splice(1..1, group);
    for (offset, word) in (offset_of!(Record, site)..).step_by(size_of::<u64>()).zip(words) {
        let address = b.ptr_offset(record, offset as i64);
        b.store(address, word, Type::I64.bytes());
    }
    b.jump(end);
    b.block = end;
    b.ret(None);
}

/// Whether some work-item has claimed the record.
pub(super) fn has_failed(b: &mut Builder<'_>, ledger: &mut Ledger<'_>) -> Value {
    let record = ledger.read(b, Input::Record, Type::ptr(Space::Global));
    let load = Op::Load { align: Type::I64.bytes() };
    let claimed = b.push_with(load, Type::I64, &[record], Flags::VOLATILE);
    b.icmp_imm(IntCmp::Ne, claimed, 0)
}
