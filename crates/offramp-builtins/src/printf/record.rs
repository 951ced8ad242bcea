//! The code that a call of `printf` becomes: claim room in the buffer, and write a record.

use offramp_ir::{
    AtomicOp, BinaryOp, Builder, CastOp, Function, IntCmp, Module, Op, Order, Query, Scope, Space,
    Type, Value,
};

use super::spec::{Spec, pieces};
use super::{Kind, WORD};
use crate::emit::Emit;

const ALIGN: u32 = WORD as u32;

/// An item about to be written.
struct Pending {
    kind: Kind,
    lane_bytes: u32,
    /// An `i64`.
    lanes: Value,
    /// The number, or the address of the text.
    value: Value,
}

/// Writes a record, and gives 0 if there was room for it and -1 if not.
pub(crate) fn expand(b: &mut Builder<'_>, module: &Module, format: Value, args: &[Value]) -> Value {
    let specs: Option<Vec<Spec>> = known_text(b.func, module, format)
        .map(|format| pieces(format).filter_map(|piece| piece.1).collect());
    let mut items = vec![text_item(b, module, format, None)];
    for (index, &arg) in args.iter().enumerate() {
        let spec = specs.as_ref().map(|specs| specs.get(index).copied().unwrap_or_default());
        let is_text = match spec {
            Some(spec) => b.ty(arg).is_ptr() && spec.conversion == b's',
            None => b.ty(arg).space() == Some(Space::Constant),
        };
        let most = spec.and_then(|spec| spec.precision);
        items.push(if is_text { text_item(b, module, arg, most) } else { number_item(b, arg) });
    }
    let mut size = b.constant(Type::I64, WORD as u64);
    let mut offsets = Vec::new();
    for item in &items {
        offsets.push(size);
        let bytes = item_bytes(b, item);
        size = b.binary(BinaryOp::Add, size, bytes);
    }

    let buffer = b.query(Query::PrintfBuffer, 0);
    let claim = Op::Atomic(AtomicOp::Add, Order::Relaxed, Scope::Device);
    let start = b.push(claim, Type::I64, &[buffer, size]);
    let capacity_address = b.ptr_offset(buffer, WORD as i64);
    let capacity = b.load(Type::I64, capacity_address, ALIGN);
    let (record, end) = (b.ptr_add(buffer, start), b.binary(BinaryOp::Add, start, size));
    let starts_inside = b.icmp(IntCmp::Ult, start, capacity);
    let overflows = b.icmp(IntCmp::Ugt, end, capacity);
    b.when(starts_inside, |b| {
        let (heading, fits) = (b.select_imm(overflows, 0, size), b.not(overflows));
        b.store(record, heading, ALIGN);
        b.when(fits, |b| {
            for (item, &offset) in items.iter().zip(&offsets) {
                let address = b.ptr_add(record, offset);
                write_item(b, item, address);
            }
        });
    });
    b.resize(overflows, Type::I32, true)
}

/// The string at `pointer`, without its terminator, if that is in constant memory at a known place.
fn known_text<'m>(func: &Function, module: &'m Module, mut pointer: Value) -> Option<&'m [u8]> {
    let mut offset = 0u64;
    let global = loop {
        let inst = &func[pointer];
        match inst.op {
            Op::GlobalAddr(global) => break &module[global],
            Op::PtrAdd => offset = offset.wrapping_add(func.as_const(inst.args[1])?),
            Op::Cast(CastOp::Space) => {}
            _ => return None,
        }
        pointer = inst.args[0];
    };
    let is_fixed = matches!(global.space, Space::Constant | Space::Private);
    let bytes = global.init.get(usize::try_from(offset).ok()?..).filter(|_| is_fixed)?;
    bytes.split(|&byte| byte == 0).next()
}

fn text_item(b: &mut Builder<'_>, module: &Module, pointer: Value, most: Option<usize>) -> Pending {
    let lanes = match known_text(b.func, module, pointer) {
        Some(text) => b.constant(Type::I64, text.len() as u64),
        None => string_length(b, pointer, most),
    };
    Pending { kind: Kind::Text, lane_bytes: 1, lanes, value: pointer }
}

/// Counts the characters at `pointer`, and reads no more than `most`. A null pointer has none.
fn string_length(b: &mut Builder<'_>, pointer: Value, most: Option<usize>) -> Value {
    let zero = b.constant(Type::I64, 0);
    if most == Some(0) {
        return zero;
    }
    let is_null = b.icmp_imm(IntCmp::Eq, pointer, 0);
    let count = |b: &mut Builder<'_>| {
        let (before, scan, after) = (b.block, b.add_block(), b.add_block());
        b.jump(scan);
        b.block = scan;
        let length = b.phi(Type::I64, &[(before, zero)]);
        let address = b.ptr_add(pointer, length);
        let character = b.load(Type::I8, address, 1);
        let longer = b.binary_imm(BinaryOp::Add, length, 1);
        b.func[length].add_incoming(scan, longer);
        let is_end = b.icmp_imm(IntCmp::Eq, character, 0);
        let is_full = b.icmp_imm(IntCmp::Eq, longer, most.map_or(u64::MAX, |most| most as u64));
        let is_done = b.binary(BinaryOp::Or, is_end, is_full);
        b.branch(is_done, after, scan);
        b.block = after;
        b.select(is_end, length, longer)
    };
    b.either(is_null, |_| zero, count)
}

fn number_item(b: &mut Builder<'_>, x: Value) -> Pending {
    let given = b.ty(x);
    let kind = if given.is_float() { Kind::Float } else { Kind::Integer };
    let value = if given.is_bool() {
        b.resize(x, Type::I32.with_lanes(given.lanes), false)
    } else {
        b.bits_of(x)
    };
    let lanes = b.constant(Type::I64, given.lanes.into());
    Pending { kind, lane_bytes: b.ty(value).lane_bytes(), lanes, value }
}

/// The size of an item with its heading and padding.
fn item_bytes(b: &mut Builder<'_>, item: &Pending) -> Value {
    let word = WORD as u64;
    let data = b.binary_imm(BinaryOp::Mul, item.lanes, item.lane_bytes.into());
    let rounded_up = b.binary_imm(BinaryOp::Add, data, 2 * word - 1);
    b.binary_imm(BinaryOp::And, rounded_up, !(word - 1))
}

fn write_item(b: &mut Builder<'_>, item: &Pending, address: Value) {
    let lanes = b.binary_imm(BinaryOp::Shl, item.lanes, 32);
    let heading =
        b.binary_imm(BinaryOp::Or, lanes, item.kind as u64 | u64::from(item.lane_bytes) << 8);
    b.store(address, heading, ALIGN);
    let data = b.ptr_offset(address, WORD as i64);
    if item.kind == Kind::Text {
        b.push(Op::MemCopy { align: 1 }, Type::VOID, &[data, item.value, item.lanes]);
    } else {
        b.store(data, item.value, ALIGN);
    }
}
