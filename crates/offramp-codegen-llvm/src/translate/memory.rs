//! Loads, stores, atomics and fences.

use offramp_ir::{AtomicOp, Flags, Inst, Op, Order, Scope, Space, Type};

use super::Writer;
use super::operand::Operand;

/// On the host all spaces share one kind of pointer, so each gets an alias class instead.
pub(super) const METADATA: &str = r#"!0 = !{!"spaces"}
!1 = !{!"private", !0, i64 0}
!2 = !{!"global", !0, i64 0}
!3 = !{!"local", !0, i64 0}
!4 = !{!1, !1, i64 0}
!5 = !{!2, !2, i64 0}
!6 = !{!3, !3, i64 0}
"#;

/// In bytes.
const WIDEST_LANE: u32 = 8;

fn alias_class(space: Option<Space>) -> &'static str {
    match space {
        Some(Space::Private) => ", !tbaa !4",
        Some(Space::Global | Space::Constant) => ", !tbaa !5",
        Some(Space::Local) => ", !tbaa !6",
        Some(Space::Generic) | None => "",
    }
}

fn ordering(order: Order) -> &'static str {
    if order == Order::Relaxed { "monotonic" } else { order.name() }
}

/// The part of `order` that applies to a read.
fn read_order(order: Order) -> Order {
    match order {
        Order::Release => Order::Relaxed,
        Order::AcqRel => Order::Acquire,
        _ => order,
    }
}

/// The part of `order` that applies to a write.
fn write_order(order: Order) -> Order {
    match order {
        Order::Acquire => Order::Relaxed,
        Order::AcqRel => Order::Release,
        _ => order,
    }
}

fn volatility(inst: &Inst) -> &'static str {
    if inst.flags.contains(Flags::VOLATILE) { " volatile" } else { "" }
}

impl Writer<'_> {
    pub(super) fn memory(&mut self, inst: &Inst, args: &[Operand]) -> Option<String> {
        let access = self.access(inst, args)?;
        // To LLVM a load that races gives `undef`, which may differ from one use to the next.
        let may_race = inst.flags.contains(Flags::RACY) && !inst.ty.is_void();
        // LLVM 22 merges a masked load into a select of it, and so moves it past stores.
        let may_move = matches!(inst.op, Op::MaskedLoad { .. });
        Some(if may_race || may_move { self.freeze(inst.ty, access) } else { access })
    }

    fn access(&mut self, inst: &Inst, args: &[Operand]) -> Option<String> {
        Some(match (&inst.op, args) {
            (Op::Load { align }, [pointer]) => self.load(inst, pointer, *align),
            (Op::Store { align }, [pointer, value]) => {
                let value = self.widen_pointer(value, self.func.ty(inst.args[1]));
                let class = alias_class(self.space_accessed(inst));
                let align = self.trusted(inst, *align);
                format!("store{} {value}, {pointer}, align {align}{class}", volatility(inst))
            }
            (Op::MaskedLoad { align }, [pointer, mask]) => {
                self.masked(inst, "load", pointer.clone(), *align, None, mask)
            }
            (Op::MaskedStore { align }, [pointer, value, mask]) => {
                self.masked(inst, "store", pointer.clone(), *align, Some(value), mask)
            }
            (Op::Gather { align, scale }, [base, indices, mask]) => {
                let pointers = self.addresses(inst, base, indices, *scale);
                self.masked(inst, "gather", pointers, *align, None, mask)
            }
            (Op::Scatter { align, scale }, [base, indices, value, mask]) => {
                let pointers = self.addresses(inst, base, indices, *scale);
                self.masked(inst, "scatter", pointers, *align, Some(value), mask)
            }
            (Op::Atomic(op, order, scope), _) => self.atomic(inst, *op, *order, *scope, args)?,
            (Op::Fence(order, scope, _), []) => self.fence(*order, *scope),
            _ => return None,
        })
    }

    fn space_accessed(&self, inst: &Inst) -> Option<Space> {
        self.func.ty(inst.args[0]).space()
    }

    /// A host buffer may be any memory of the caller's, so only the kernel's own is taken to be
    /// aligned for vector moves that fault.
    fn trusted(&self, inst: &Inst, align: u32) -> u32 {
        let own = matches!(self.space_accessed(inst), Some(Space::Private | Space::Local));
        if own || !self.target.is_host() { align } else { align.min(WIDEST_LANE) }
    }

    fn load(&mut self, inst: &Inst, pointer: &Operand, align: u32) -> String {
        let (space, align) = (self.space_accessed(inst), self.trusted(inst, align));
        let invariant = inst.flags.contains(Flags::INVARIANT) || space == Some(Space::Constant);
        let invariant = invariant && !inst.flags.contains(Flags::RACY);
        let invariant = if invariant { ", !invariant.load !{}" } else { "" };
        let (volatile, class) = (volatility(inst), alias_class(space));
        self.read(inst.ty, |ty| {
            format!("load{volatile} {ty}, {pointer}, align {align}{class}{invariant}")
        })
    }

    /// Reads a `ty` from memory with the instruction that `access` writes for an LLVM type.
    pub(super) fn read(&mut self, ty: Type, access: impl FnOnce(&str) -> String) -> String {
        if !self.is_narrow_pointer(ty) {
            return access(&self.ty(ty));
        }
        let generic = self.temporary("ptr", access("ptr"));
        format!("addrspacecast {generic} to {}", self.ty(ty))
    }

    /// The address of each lane of a gather or scatter.
    fn addresses(&mut self, inst: &Inst, base: &Operand, indices: &Operand, scale: u32) -> Operand {
        let ty = self.func.ty(inst.args[0]).with_lanes(self.func.ty(inst.args[1]).lanes);
        self.temporary(self.ty(ty), format!("getelementptr [{scale} x i8], {base}, {indices}"))
    }

    /// A call of `llvm.masked.<name>`, which writes `value` or else reads. LLVM 22 takes the
    /// alignment as an attribute, and upgrades this older form.
    fn masked(
        &mut self,
        inst: &Inst,
        name: &str,
        address: Operand,
        align: u32,
        value: Option<&Operand>,
        mask: &Operand,
    ) -> String {
        let data =
            if value.is_some() { self.func.ty(inst.args[inst.args.len() - 2]) } else { inst.ty };
        let per_lane = matches!(inst.op, Op::Gather { .. } | Op::Scatter { .. });
        let pointer = self.func.ty(inst.args[0]).with_lanes(if per_lane { data.lanes } else { 1 });
        let name = format!("masked.{name}.{}.{}", self.suffix(data), self.suffix(pointer));
        let align = Operand::new("i32", self.trusted(inst, align));
        let args = match value {
            Some(value) => [value.clone(), address, align, mask.clone()],
            None => [address, align, mask.clone(), self.constant(data, 0)],
        };
        self.call("", &self.ty(inst.ty), &name, &args) + alias_class(pointer.space())
    }

    fn atomic(
        &mut self,
        inst: &Inst,
        op: AtomicOp,
        order: Order,
        scope: Scope,
        args: &[Operand],
    ) -> Option<String> {
        // Work-groups on the host share global memory through several threads, whatever the scope.
        let scope = if self.target.is_host() { "" } else { self.sync_scope(scope) };
        let volatile = volatility(inst);
        let data = inst.args.get(1).map_or(inst.ty, |&value| self.func.ty(value));
        let mode = |order| format!("{scope} {}, align {}", ordering(order), data.bytes());
        Some(match (op, args) {
            (AtomicOp::Load, [pointer]) => {
                let mode = mode(read_order(order));
                self.read(data, |ty| format!("load atomic{volatile} {ty}, {pointer}{mode}"))
            }
            (AtomicOp::Store, [pointer, value]) => {
                let value = self.widen_pointer(value, data);
                format!("store atomic{volatile} {value}, {pointer}{}", mode(write_order(order)))
            }
            (AtomicOp::CompareExchange, [pointer, expected, desired]) => {
                let orders = format!("{} {}", ordering(order), ordering(read_order(order)));
                let exchange =
                    format!("cmpxchg{volatile} {pointer}, {expected}, {desired}{scope} {orders}");
                format!(
                    "extractvalue {}, 0",
                    self.temporary(format!("{{{}, i1}}", desired.ty), exchange)
                )
            }
            (_, [pointer, value]) => {
                let name = match op {
                    AtomicOp::Exchange => "xchg",
                    AtomicOp::SMin => "min",
                    AtomicOp::SMax => "max",
                    _ => op.name(),
                };
                let (value, mode) = (self.widen_pointer(value, data), mode(order));
                self.read(data, |_| format!("atomicrmw{volatile} {name} {pointer}, {value}{mode}"))
            }
            _ => return None,
        })
    }

    /// A relaxed fence orders nothing, and LLVM has none.
    pub(super) fn fence(&self, order: Order, scope: Scope) -> String {
        if order == Order::Relaxed {
            return String::new();
        }
        format!("fence{} {order}", self.sync_scope(scope))
    }

    fn sync_scope(&self, scope: Scope) -> &'static str {
        match (scope, self.target.is_host()) {
            (Scope::System, _) | (Scope::Device, true) => "",
            (Scope::WorkItem, _) | (_, true) => r#" syncscope("singlethread")"#,
            (Scope::SubGroup, false) => r#" syncscope("wavefront")"#,
            (Scope::WorkGroup, false) => r#" syncscope("workgroup")"#,
            (Scope::Device, false) => r#" syncscope("agent")"#,
        }
    }
}
