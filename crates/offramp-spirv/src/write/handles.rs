//! Finds which of the IR's pointers are images, and which of its integers are samplers.
//!
//! Kernels' arguments and image operations say so of some values, and calls, phis and selects pass
//! that on in both directions. A constant gets its type from each place where it is used.

use offramp_ir::{FuncId, Function, ImageOp, Module, Op, Value};
use rustc_hash::FxHashMap;

use crate::error::{Result, ensure};
use crate::handle::Handle;

/// A value of some function.
type Node = (FuncId, Value);

/// What decides the type of an operand.
enum Demand {
    Is(Handle),
    SameAs(Node),
    /// It is no handle.
    Plain,
}

fn demand(module: &Module, (id, user): Node, position: usize) -> Demand {
    match (&module[id][user].op, position) {
        (&Op::Image(_, image), 0) => Demand::Is(Handle::Image(image)),
        (Op::Image(ImageOp::Sample, _), 1) => Demand::Is(Handle::Sampler),
        (Op::Phi(_), _) | (Op::Select, 1..) => Demand::SameAs((id, user)),
        (&Op::Call(callee), _) => Demand::SameAs((callee, module[callee].params()[position])),
        _ => Demand::Plain,
    }
}

/// Each operand that is not a constant: its user, its position and itself.
fn operands(module: &Module) -> impl Iterator<Item = (Node, usize, Node)> + '_ {
    module.function_ids().flat_map(move |id| {
        let func = &module[id];
        func.placed().flat_map(move |user| {
            let args = func[user].args.iter().enumerate();
            let variable =
                args.filter(|&(_, &arg)| !matches!(func[arg].op, Op::Const(_) | Op::Undef));
            variable.map(move |(position, &arg)| ((id, user), position, (id, arg)))
        })
    })
}

fn arguments(func: &Function) -> impl Iterator<Item = (Value, Option<Handle>)> + '_ {
    let args = func.kernel.iter().flat_map(|info| &info.args);
    func.params().iter().copied().zip(args.map(Handle::of))
}

/// Whether the module has any image or sampler whose type can be told.
pub(super) fn has_handles(module: &Module) -> bool {
    module.functions.iter().any(|func| {
        arguments(func).any(|(_, handle)| handle.is_some())
            || func.placed().any(|value| matches!(func[value].op, Op::Image(..)))
    })
}

/// The values of a module that are images or samplers.
#[derive(Default)]
pub(super) struct Handles(FxHashMap<Node, Handle>);

impl Handles {
    /// For a module whose stack slots have been promoted.
    pub(super) fn find(module: &Module) -> Result<Self> {
        let mut found = Self::default();
        if !has_handles(module) {
            return Ok(found);
        }
        let mut pending = Vec::new();
        let mut links = FxHashMap::<Node, Vec<Node>>::default();
        for (user, position, operand) in operands(module) {
            match demand(module, user, position) {
                Demand::Is(handle) => pending.push((operand, handle)),
                Demand::SameAs(other) => {
                    links.entry(operand).or_default().push(other);
                    links.entry(other).or_default().push(operand);
                }
                Demand::Plain => {}
            }
        }
        for id in module.function_ids() {
            let known = arguments(&module[id]).filter_map(|(param, is)| Some(((id, param), is?)));
            pending.extend(known);
        }
        while let Some((node, handle)) = pending.pop() {
            found.0.insert(node, handle);
            pending.extend(links.remove(&node).into_iter().flatten().map(|next| (next, handle)));
        }
        found.check(module)?;
        Ok(found)
    }

    fn check(&self, module: &Module) -> Result<()> {
        for (user, position, operand) in operands(module) {
            let (func, handle) = (&module[operand.0], self.get(operand));
            let can_be_handle =
                matches!(func[operand.1].op, Op::Param(_) | Op::Phi(_) | Op::Select);
            ensure!(
                handle == self.operand(module, user, position)
                    && (handle.is_none() || can_be_handle),
                Unwritable,
                "`{}` keeps an image or a sampler in memory, or uses it as another type",
                func.name
            );
        }
        Ok(())
    }

    pub(super) fn get(&self, node: Node) -> Option<Handle> {
        self.0.get(&node).copied()
    }

    /// What the operand of `user` at `position` must be.
    pub(super) fn operand(&self, module: &Module, user: Node, position: usize) -> Option<Handle> {
        match demand(module, user, position) {
            Demand::Is(handle) => Some(handle),
            Demand::SameAs(other) => self.get(other),
            Demand::Plain => None,
        }
    }
}
