//! Atomics, fences and barriers. An order, scope or set of flags that is not a constant is taken
//! to be the strongest.

use offramp_ir::{AtomicOp, Fences, IntCmp, Op, Order, Scope, Space, Type, Value};

use super::{Call, Kind};

impl Call<'_, '_> {
    /// The `memory_order` at `index`, by the values in clang's `opencl-c-base.h`.
    fn order(&self, index: usize) -> Order {
        match self.constant(index) {
            Some(0) => Order::Relaxed,
            Some(2) => Order::Acquire,
            Some(3) => Order::Release,
            Some(4) => Order::AcqRel,
            _ => Order::SeqCst,
        }
    }

    /// The `memory_scope` at `index`, or `usual` for an overload that has none.
    fn scope(&self, index: usize, usual: Scope) -> Scope {
        match self.constant(index) {
            _ if index >= self.args.len() => usual,
            Some(0) => Scope::WorkItem,
            Some(1) => Scope::WorkGroup,
            Some(2) => Scope::Device,
            Some(4) => Scope::SubGroup,
            _ => Scope::System,
        }
    }

    /// The `cl_mem_fence_flags` that are the first argument.
    fn fences(&self) -> Fences {
        self.constant(0).map_or(Fences::all(), |flags| Fences::from_bits_truncate(flags as u8))
    }
}

pub(super) fn synchronisation(call: &mut Call<'_, '_>) -> Option<Value> {
    let fences = call.fences();
    let barrier = |execution| Op::Barrier { execution, memory: call.scope(1, execution), fences };
    let op = match (call.name, call.args.len()) {
        ("barrier", 1) | ("work_group_barrier", 1 | 2) => barrier(Scope::WorkGroup),
        ("sub_group_barrier", 1 | 2) => barrier(Scope::SubGroup),
        ("mem_fence", 1) => Op::Fence(Order::AcqRel, Scope::WorkGroup, fences),
        ("read_mem_fence", 1) => Op::Fence(Order::Acquire, Scope::WorkGroup, fences),
        ("write_mem_fence", 1) => Op::Fence(Order::Release, Scope::WorkGroup, fences),
        ("atomic_work_item_fence", 3) => {
            Op::Fence(call.order(1), call.scope(2, Scope::System), fences)
        }
        _ => return None,
    };
    Some(call.b.push(op, Type::VOID, &[]))
}

/// The operation behind the key that old and new names share.
fn update(key: &str, kind: Kind) -> Option<AtomicOp> {
    Some(match (key, kind) {
        ("add", Kind::Float) => AtomicOp::FAdd,
        ("min", _) => kind.pick(AtomicOp::SMin, AtomicOp::UMin, AtomicOp::FMin),
        ("max", _) => kind.pick(AtomicOp::SMax, AtomicOp::UMax, AtomicOp::FMax),
        ("add" | "sub" | "and" | "or" | "xor", Kind::Signed | Kind::Unsigned) => {
            AtomicOp::from_name(key)?
        }
        _ => return None,
    })
}

/// The atomics of OpenCL C 1.x and of its extensions, which order nothing but themselves.
pub(super) fn legacy(call: &mut Call<'_, '_>) -> Option<Value> {
    let key = call.name.strip_prefix("atomic_").or_else(|| call.name.strip_prefix("atom_"))?;
    let is_local = call.b.ty(*call.args.first()?).space() == Some(Space::Local);
    let scope = if is_local { Scope::WorkGroup } else { Scope::Device };
    let atomic = |op| Op::Atomic(op, Order::Relaxed, scope);
    let op = match (key, call.args) {
        ("inc" | "dec", &[pointer]) => {
            let op = if key == "inc" { AtomicOp::Add } else { AtomicOp::Sub };
            let one = call.b.constant(call.ty, 1);
            return Some(call.b.push(atomic(op), call.ty, &[pointer, one]));
        }
        ("cmpxchg", [_, _, _]) => AtomicOp::CompareExchange,
        ("xchg", [_, _]) => AtomicOp::Exchange,
        (_, [_, _]) => update(key, call.kind()?)?,
        _ => return None,
    };
    Some(call.b.push(atomic(op), call.ty, call.args))
}

/// The atomics of OpenCL C 2.0. The `_explicit` forms add an order, and maybe a scope.
pub(super) fn c11(call: &mut Call<'_, '_>) -> Option<Value> {
    let key = call.name.strip_prefix("atomic_")?;
    let key = key.strip_suffix("_explicit").unwrap_or(key);
    let atomic = |call: &Call<'_, '_>, op, operands: usize| {
        Op::Atomic(op, call.order(operands), call.scope(operands + 1, Scope::Device))
    };
    Some(match (key, call.args) {
        ("init", &[pointer, value]) => call.b.store(pointer, value, call.b.ty(value).bytes()),
        ("load", &[pointer, ..]) => {
            call.b.push(atomic(call, AtomicOp::Load, 1), call.ty, &[pointer])
        }
        ("flag_test_and_set", &[pointer, ..]) => {
            let set = call.b.constant(Type::I32, 1);
            let old = call.b.push(atomic(call, AtomicOp::Exchange, 1), Type::I32, &[pointer, set]);
            let was_set = call.is_nonzero(old);
            call.truth(was_set)
        }
        ("flag_clear", &[pointer, ..]) => {
            let clear = call.b.constant(Type::I32, 0);
            call.b.push(atomic(call, AtomicOp::Store, 1), Type::VOID, &[pointer, clear])
        }
        ("compare_exchange_strong" | "compare_exchange_weak", &[pointer, expected, new, ..]) => {
            compare_exchange(call, pointer, expected, new)
        }
        (_, &[pointer, value, ..]) => {
            let op = match key {
                "store" | "exchange" => AtomicOp::from_name(key)?,
                _ => update(key.strip_prefix("fetch_")?, call.kind()?)?,
            };
            call.b.push(atomic(call, op, 2), call.ty, &[pointer, value])
        }
        _ => return None,
    })
}

/// Compares with the value at `expected`, and writes the old value there only on failure.
fn compare_exchange(call: &mut Call<'_, '_>, pointer: Value, expected: Value, new: Value) -> Value {
    let order = match (call.order(3), call.order(4)) {
        (Order::Release, Order::Acquire) => Order::AcqRel,
        (success, failure) => success.max(failure),
    };
    let op = Op::Atomic(AtomicOp::CompareExchange, order, call.scope(5, Scope::Device));
    let b = &mut *call.b;
    let ty = b.ty(new).as_int();
    let new = b.reinterpret(new, ty);
    let wanted = b.load(ty, expected, ty.bytes());
    let old = b.push(op, ty, &[pointer, wanted, new]);
    let succeeded = b.icmp(IntCmp::Eq, old, wanted);
    let (failed, done) = (b.add_block(), b.add_block());
    b.branch(succeeded, done, failed);
    b.block = failed;
    b.store(expected, old, ty.bytes());
    b.jump(done);
    b.block = done;
    call.truth(succeeded)
}
