//! What GPUs have in hardware, in terms of the host's entry point.

use rustc_hash::FxHashMap;

use crate::passes::Aliases;
use crate::{
    BinaryOp, Builder, CastOp, Fences, Function, IntCmp, Op, Order, Register, Scope, Space, Type,
    Value,
};

/// The offsets of the fields of `offramp_group`.
const ID: i64 = 0;
const COUNT: i64 = 12;
const SIZE: i64 = 24;
const DYNAMIC_LOCAL_BYTES: i64 = 36;
const DYNAMIC_LOCAL: i64 = 40;
const STATIC_LOCAL: i64 = 48;
const SCRATCH: i64 = 56;

/// The alignment of the arena.
pub(super) const ARENA_ALIGN: u32 = 128;

/// The parameters of the entry point: the argument block and the group.
pub(super) const ENTRY_PARAMS: [Type; 2] = [Type::ptr(Space::Constant); 2];

/// The values that [`lower_item_operations`] adds as the kernel's parameters, in this order.
pub(super) struct Memories {
    pub arena: Value,
    pub arena_bytes: Value,
    pub dynamic_local_bytes: Value,
}

fn group_field(b: &mut Builder<'_>, offset: i64, ty: Type) -> Value {
    let address = b.ptr_offset(b.func.params()[1], offset);
    b.load(ty, address, ty.bytes())
}

impl Memories {
    /// Reads them in the group's function.
    pub(super) fn read(b: &mut Builder<'_>, arena_bytes: Value) -> Self {
        let arena = group_field(b, SCRATCH, Type::ptr(Space::Private));
        let bytes = group_field(b, DYNAMIC_LOCAL_BYTES, Type::I32);
        Self { arena, arena_bytes, dynamic_local_bytes: b.resize(bytes, Type::I64, false) }
    }

    /// The one that stands for the kernel's parameter `index`.
    pub(super) fn param(&self, index: u32) -> Value {
        [self.arena, self.arena_bytes, self.dynamic_local_bytes][index as usize]
    }
}

/// Lowers fences, tests of address spaces, and what concerns a sub-group if that is one work-item.
pub(super) fn lower_item_operations(func: &mut Function, static_local_bytes: u32, lanes: u32) {
    let memories = Memories {
        arena: func.add_param(Type::ptr(Space::Private)),
        arena_bytes: func.add_param(Type::I64),
        dynamic_local_bytes: func.add_param(Type::I64),
    };
    func.rewrite(|b, value| {
        let first = b.func[value].args.first().copied();
        match b.func[value].op {
            Op::LaneShuffle if lanes == 1 => first,
            Op::LaneBallot if lanes == 1 => Some(b.cast(CastOp::ZExt, first?, Type::I64)),
            Op::IsSpace(space) => Some(is_space(b, first?, space, &memories, static_local_bytes)),
            Op::Fence(_, scope, fences) => {
                (scope <= Scope::WorkGroup || fences == Fences::LOCAL).then_some(value)
            }
            Op::Barrier { execution, memory, fences } => {
                if memory > Scope::WorkGroup && fences.contains(Fences::GLOBAL) {
                    b.push(Op::Fence(Order::SeqCst, memory, fences), Type::VOID, &[]);
                }
                (execution != Scope::WorkGroup && lanes == 1).then_some(value)
            }
            _ => None,
        }
    });
}

fn is_space(
    b: &mut Builder<'_>,
    pointer: Value,
    space: Space,
    memories: &Memories,
    static_bytes: u32,
) -> Value {
    let static_bytes = b.constant(Type::I64, static_bytes.into());
    let [fixed, dynamic] =
        [Op::StaticLocal, Op::DynamicLocal].map(|op| b.push(op, Type::ptr(Space::Local), &[]));
    let ranges = [
        (memories.arena, memories.arena_bytes),
        (fixed, static_bytes),
        (dynamic, memories.dynamic_local_bytes),
    ];
    let [private, in_fixed, in_dynamic] = ranges.map(|(start, bytes)| {
        let [pointer, start] = [pointer, start].map(|each| b.reinterpret(each, Type::I64));
        let offset = b.binary(BinaryOp::Sub, pointer, start);
        b.icmp(IntCmp::Ult, offset, bytes)
    });
    let local = b.binary(BinaryOp::Or, in_fixed, in_dynamic);
    match space {
        Space::Private => private,
        Space::Local => local,
        _ => {
            let either = b.binary(BinaryOp::Or, private, local);
            b.not(either)
        }
    }
}

/// Reads each argument and register once, on entry.
pub(crate) fn lower_group_operations(func: &mut Function) {
    let is_read =
        |op: &Op| matches!(op, Op::Arg(_) | Op::Register(..) | Op::StaticLocal | Op::DynamicLocal);
    let reads: Vec<Value> = func.placed().filter(|&value| is_read(&func[value].op)).collect();
    let (mut aliases, mut known) = (Aliases::default(), FxHashMap::default());
    func.prepend(|b| {
        for value in reads {
            let (op, ty) = (b.func[value].op.clone(), b.ty(value));
            aliases.set(value, *known.entry((op.clone(), ty)).or_insert_with(|| read(b, &op, ty)));
        }
    });
    aliases.apply(func);
    crate::passes::remove_dead_code(func);
}

fn read(b: &mut Builder<'_>, op: &Op, ty: Type) -> Value {
    let offset = match *op {
        Op::Arg(offset) => {
            let address = b.ptr_offset(b.func.params()[0], offset.into());
            return b.load(ty, address, ty.bytes());
        }
        Op::Register(Register::GroupId, axis) => ID + 4 * i64::from(axis),
        Op::Register(Register::GroupCount, axis) => COUNT + 4 * i64::from(axis),
        Op::Register(_, axis) => SIZE + 4 * i64::from(axis),
        Op::StaticLocal => STATIC_LOCAL,
        _ => DYNAMIC_LOCAL,
    };
    group_field(b, offset, ty)
}
