//! Splits copies and fills of promotable slots into loads and stores of their fields.

use rustc_hash::FxHashMap;

use super::Addresses;
use crate::types::align_at;
use crate::{Function, Op, Type, Value};

/// The widest type that is accessed at each offset of each slot.
type Fields = FxHashMap<(Value, u64), Type>;

/// Says whether there was anything to split.
pub(super) fn split(func: &mut Function, addresses: &Addresses) -> bool {
    let splits = |func: &Function, value: Value| {
        let is_copy = matches!(func[value].op, Op::MemCopy { .. } | Op::MemSet { .. });
        is_copy && func[value].args.iter().any(|&arg| addresses.place(arg).is_some())
    };
    if !func.placed().any(|value| splits(func, value)) {
        return false;
    }
    let mut fields = Fields::default();
    for (slot, offset, ty) in func.placed().filter_map(|value| addresses.access(func, value)) {
        let widest = fields.entry((slot, offset)).or_insert(ty);
        *widest = std::cmp::max_by_key(ty, *widest, |ty| ty.bytes());
    }
    func.rewrite(|b, value| {
        let inst = splits(b.func, value).then(|| b.func[value].clone())?;
        let (Op::MemCopy { align } | Op::MemSet { align }) = inst.op else { return None };
        let (to, from, bytes) = (inst.args[0], inst.args[1], b.func.as_const(inst.args[2])?);
        let places: Vec<_> =
            [to, from].into_iter().filter_map(|arg| addresses.place(arg)).collect();
        let mut offset = 0;
        while offset < bytes {
            let ty = next_piece(&fields, &places, offset, bytes - offset, align);
            fields.extend(places.iter().map(|&(slot, start)| ((slot, start + offset), ty)));
            let data = match b.func.as_const(from).filter(|_| b.ty(from) == Type::I8) {
                Some(byte) => b.constant(ty, u64::from_le_bytes([byte as u8; 8])),
                None => {
                    let source = b.ptr_offset(from, offset as i64);
                    b.load(ty, source, align_at(align, offset))
                }
            };
            let destination = b.ptr_offset(to, offset as i64);
            b.store(destination, data, align_at(align, offset));
            offset += u64::from(ty.bytes());
        }
        Some(to)
    });
    true
}

/// The field at `offset`, or else the widest aligned integer that reaches into no field.
fn next_piece(
    fields: &Fields,
    places: &[(Value, u64)],
    offset: u64,
    left: u64,
    align: u32,
) -> Type {
    let field =
        |at: u64| places.iter().find_map(|&(slot, start)| fields.get(&(slot, start + at)).copied());
    let fits = |ty: &Type| u64::from(ty.bytes()) <= left;
    let is_free = |ty: &Type| {
        let clear = (1..u64::from(ty.bytes())).all(|inside| field(offset + inside).is_none());
        fits(ty) && clear && ty.bytes() <= align_at(align, offset)
    };
    let filler = || [Type::I64, Type::I32, Type::I16].into_iter().find(is_free);
    field(offset).filter(fits).or_else(filler).unwrap_or(Type::I8)
}
