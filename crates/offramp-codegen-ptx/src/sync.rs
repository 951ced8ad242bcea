//! Atomics, fences, barriers and exchanges within a warp.

use offramp_ir::{AtomicOp, Fences, Function, Inst, Op, Order, Scope, Space, Type};

use crate::emitter::{Emitter, define, emit};
use crate::memory::{Address, carrier};
use crate::operand::{Class, Operand, state_space};

const WHOLE_WARP: Operand = Operand::Int(u32::MAX as u64);
/// The operand of `shfl` that makes the whole warp one segment.
const ONE_SEGMENT: u32 = 31;

/// Finds the blocks that every work-item runs exactly once, unless it has returned. They are those
/// that no edge passes over or loops around; an edge to a bare return does not count.
pub(crate) fn converged_blocks(func: &Function) -> Vec<bool> {
    let mut change = vec![0_i64; func.block_count() + 1];
    for from in func.blocks() {
        for &to in func.successors(from) {
            let only_returns = matches!(func[to].insts[..], [last] if func[last].op == Op::Return);
            let (first, end) = match to <= from {
                true => (to.index(), from.index() + 1),
                false if only_returns => continue,
                false => (from.index() + 1, to.index()),
            };
            change[first] += 1;
            change[end] -= 1;
        }
    }
    let spanning_edges = change.into_iter().scan(0, |edges, change| {
        *edges += change;
        Some(*edges)
    });
    spanning_edges.map(|edges| edges == 0).collect()
}

fn scope_name(scope: Scope) -> &'static str {
    match scope {
        Scope::WorkItem | Scope::SubGroup | Scope::WorkGroup => "cta",
        Scope::Device => "gpu",
        Scope::System => "sys",
    }
}

/// The name and kind of type of a read-modify-write, as both `atom` and plain arithmetic spell it.
fn update_name(op: AtomicOp) -> Option<(&'static str, char)> {
    Some(match op {
        AtomicOp::Exchange => ("exch", 'b'),
        AtomicOp::CompareExchange => ("cas", 'b'),
        AtomicOp::Add | AtomicOp::Sub => ("add", 'u'),
        AtomicOp::And => ("and", 'b'),
        AtomicOp::Or => ("or", 'b'),
        AtomicOp::Xor => ("xor", 'b'),
        AtomicOp::SMin => ("min", 's'),
        AtomicOp::SMax => ("max", 's'),
        AtomicOp::UMin => ("min", 'u'),
        AtomicOp::UMax => ("max", 'u'),
        AtomicOp::FAdd => ("add", 'f'),
        AtomicOp::Load | AtomicOp::Store | AtomicOp::FMin | AtomicOp::FMax => return None,
    })
}

/// An atomic access whose operands are in registers.
struct Access {
    op: AtomicOp,
    ty: Type,
    address: Address,
    values: Vec<Operand>,
}

impl Emitter<'_> {
    /// Gives the old value. For a store, that is a register which nothing reads.
    pub(crate) fn atomic(
        &mut self,
        inst: &Inst,
        op: AtomicOp,
        order: Order,
        scope: Scope,
    ) -> Option<Operand> {
        let access = self.access(inst, op);
        let scope = if access.address.space == Space::Local { Scope::WorkGroup } else { scope };
        let acquires = matches!(order, Order::Acquire | Order::AcqRel | Order::SeqCst);
        let releases = matches!(order, Order::Release | Order::AcqRel | Order::SeqCst);
        let old = if access.address.space == Space::Private {
            self.unshared_access(&access)?
        } else if self.processor.has_memory_orders() {
            if order == Order::SeqCst {
                self.order_memory(order, scope);
            }
            let order = match (acquires && op != AtomicOp::Store, releases && op != AtomicOp::Load)
            {
                (false, false) => "relaxed",
                (true, false) => "acquire",
                (false, true) => "release",
                (true, true) => "acq_rel",
            };
            self.shared_access(&access, &format!(".{order}.{}", scope_name(scope)))?
        } else {
            self.fenced_access(&access, scope, releases, acquires)?
        };
        Some(if inst.ty.is_void() { old } else { self.reinterpret(old, inst.ty) })
    }

    fn access(&mut self, inst: &Inst, op: AtomicOp) -> Access {
        let ty = inst.args.get(1).map_or(inst.ty, |&value| self.func.ty(value));
        let mut values = Vec::new();
        for &value in &inst.args[1..] {
            let value = self.operand(value);
            values.push(self.stored(ty, value));
        }
        if op == AtomicOp::Sub {
            let bits = ty.bits();
            values[0] = define!(self, carrier(ty), "neg.s{bits}", "{}", values[0]);
        }
        Access { op, ty, address: self.address(inst.args[0]), values }
    }

    /// Before `sm_70`, an order is a relaxed access between fences.
    fn fenced_access(
        &mut self,
        access: &Access,
        scope: Scope,
        before: bool,
        after: bool,
    ) -> Option<Operand> {
        let qualifier = match access.op {
            AtomicOp::Load | AtomicOp::Store => ".volatile".into(),
            _ if self.processor.has_atomic_scopes() => format!(".{}", scope_name(scope)),
            _ => String::new(),
        };
        if before {
            self.order_memory(Order::SeqCst, scope);
        }
        let old = self.shared_access(access, &qualifier);
        if after {
            self.order_memory(Order::SeqCst, scope);
        }
        old
    }

    fn shared_access(&mut self, access: &Access, qualifiers: &str) -> Option<Operand> {
        let Access { op, ty, address, values } = access;
        let (class, space) = (carrier(*ty), state_space(address.space));
        Some(match op {
            AtomicOp::Load => define!(self, class, "ld{qualifiers}{space}.{class}", "{address}"),
            AtomicOp::Store => {
                emit!(self, "st{qualifiers}{space}.{class} {address}, {}", values[0]);
                values[0]
            }
            _ => {
                let ((name, kind), bits) = (update_name(*op)?, ty.bits());
                let values: String = values.iter().map(|value| format!(", {value}")).collect();
                define!(
                    self,
                    class,
                    "atom{qualifiers}{space}.{name}.{kind}{bits}",
                    "{address}{values}"
                )
            }
        })
    }

    /// Private memory has no atomic instructions, and no other work-item to race with.
    fn unshared_access(&mut self, access: &Access) -> Option<Operand> {
        let Access { op, ty, address, values } = access;
        let class = carrier(*ty);
        let old = define!(self, class, "ld.local.{class}", "{address}");
        let new = match op {
            AtomicOp::Load => return Some(old),
            AtomicOp::Store | AtomicOp::Exchange => values[0],
            AtomicOp::CompareExchange => {
                let equal = define!(self, Class::Pred, "setp.eq.{class}", "{old}, {}", values[0]);
                define!(self, class, "selp.{class}", "{}, {old}, {equal}", values[1])
            }
            _ => {
                let ((name, kind), bits) = (update_name(*op)?, ty.bits());
                define!(self, class, "{name}.{kind}{bits}", "{old}, {}", values[0])
            }
        };
        emit!(self, "st.local.{class} {address}, {new}");
        Some(old)
    }

    pub(crate) fn fence(&mut self, order: Order, scope: Scope, fences: Fences) {
        if order != Order::Relaxed && scope != Scope::WorkItem {
            self.order_memory(
                order,
                if fences == Fences::LOCAL { Scope::WorkGroup } else { scope },
            );
        }
    }

    fn order_memory(&mut self, order: Order, scope: Scope) {
        let name = scope_name(scope);
        match (self.processor.has_memory_orders(), order) {
            (true, Order::SeqCst) => emit!(self, "fence.sc.{name}"),
            (true, _) => emit!(self, "fence.acq_rel.{name}"),
            (false, _) if scope == Scope::Device => emit!(self, "membar.gl"),
            (false, _) => emit!(self, "membar.{name}"),
        }
    }

    /// A barrier orders all memory among those who wait at it. Any wider scope takes fences.
    pub(crate) fn barrier(&mut self, execution: Scope, memory: Scope, fences: Fences) {
        let widest = if fences == Fences::LOCAL { Scope::WorkGroup } else { Scope::System };
        let memory = memory.min(widest);
        let needs_fences = memory > execution && !fences.is_empty();
        if needs_fences {
            self.order_memory(Order::Release, memory);
        }
        match execution {
            Scope::WorkItem => {}
            Scope::SubGroup => emit!(self, "bar.warp.sync {WHOLE_WARP}"),
            _ => emit!(self, "bar.sync 0"),
        }
        if needs_fences {
            self.order_memory(Order::Acquire, memory);
        }
    }

    pub(crate) fn shuffle(&mut self, inst: &Inst) -> Operand {
        let (value, lane) = (self.in_register(inst.args[0]), self.operand(inst.args[1]));
        let members = self.members();
        define!(self, Class::B32, "shfl.sync.idx.b32", "{value}, {lane}, {ONE_SEGMENT}, {members}")
    }

    pub(crate) fn ballot(&mut self, inst: &Inst) -> Operand {
        let (vote, members) = (self.operand(inst.args[0]), self.members());
        let votes = define!(self, Class::B32, "vote.sync.ballot.b32", "{vote}, {members}");
        define!(self, Class::B64, "cvt.u64.u32", "{votes}")
    }

    /// The lanes that take part in an exchange. Naming lanes that have returned does no harm.
    fn members(&mut self) -> Operand {
        if self.converged[self.block.index()] {
            return WHOLE_WARP;
        }
        let active = self.register(Class::B32);
        emit!(self, "activemask.b32 {active}");
        active
    }
}
