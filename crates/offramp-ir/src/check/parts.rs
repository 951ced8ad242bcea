//! The values that travel with a pointer: for each phi, select and offset of pointers, a twin that
//! does the same to one part of what is known about them.

use rustc_hash::FxHashMap;

use super::trace::{Source, parents};
use super::{Action, Input, Instrumenter, OriginKind, race};
use crate::{BinaryOp, Builder, CastOp, Function, Inst, Op, Space, Type, Value};

/// Something that is known about a traced pointer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Part {
    /// Its distance from its origin, in bytes.
    Offset,
    /// The index of its origin.
    Origin,
    /// The generic address of its origin.
    Base,
    /// The least offset that it may be used at.
    Start,
    /// The offset at which such an access must stop.
    End(Action),
    /// The position of its origin in the shadow; zero for none.
    Shadow,
}

impl Part {
    fn ty(self) -> Type {
        if self == Self::Base { Type::ptr(Space::Generic) } else { Type::I64 }
    }
}

/// The twins that have been asked for. They are filled in and placed last, when no block changes
/// any more.
#[derive(Default)]
pub(super) struct Twins {
    of: FxHashMap<(Value, Part), Value>,
    unfilled: Vec<(Value, Part)>,
}

impl Instrumenter<'_> {
    /// That part of a traced pointer, for use where `b` is.
    pub(super) fn part(&mut self, b: &mut Builder<'_>, pointer: Value, part: Part) -> Value {
        match self.trace.source(pointer) {
            Source::One(origin) if part != Part::Offset => self.part_of_origin(b, origin, part),
            _ => self.twin(b.func, pointer, part),
        }
    }

    fn twin(&mut self, func: &mut Function, pointer: Value, part: Part) -> Value {
        *self.twins.of.entry((pointer, part)).or_insert_with(|| {
            self.twins.unfilled.push((pointer, part));
            func.create(Inst::new(Op::Phi(Vec::new()), part.ty(), &[]))
        })
    }

    pub(super) fn part_of_origin(&mut self, b: &mut Builder<'_>, index: u32, part: Part) -> Value {
        let origin = &self.trace.origins[index as usize];
        let (space, extent) = (origin.space, self.extents[index as usize]);
        let known = match (part, extent) {
            (Part::Offset, _) => 0,
            (Part::Origin, _) => index.into(),
            (Part::Base, _) if origin.kind == OriginKind::Null => 0,
            (Part::Base, _) => return to_generic(b, self.trace.roots[index as usize]),
            (Part::Shadow, _) if matches!(space, Space::Global | Space::Local) => {
                return race::position(b, self, index);
            }
            (Part::Shadow, _) => 0,
            // A GPU has no atomics on private memory that is behind a generic pointer.
            (Part::End(Action::Atomic), _) if space == Space::Private && self.is_safe => 0,
            (Part::Start, Some(extent)) => extent.start,
            (Part::End(action), Some(extent)) => extent.end_for(action.writes()),
            (Part::Start, None) => return self.ledger.read(b, Input::Start(index), Type::I64),
            (Part::End(action), None) => {
                return self.ledger.read(b, Input::End(index, action.writes()), Type::I64);
            }
        };
        b.constant(part.ty(), known as u64)
    }

    /// Gives each twin its operands, and puts it behind the pointer that it follows.
    pub(super) fn place_twins(&mut self, func: &mut Function) {
        let mut behind: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
        let mut at_entry = Vec::new();
        while let Some((pointer, part)) = self.twins.unfilled.pop() {
            let (twin, model) = (self.twins.of[&(pointer, part)], func[pointer].clone());
            if parents(&model).is_empty() {
                at_entry.push((pointer, part, twin));
                continue;
            }
            let mut args: Vec<_> =
                parents(&model).iter().map(|&parent| self.twin(func, parent, part)).collect();
            func[twin] = match model.op {
                Op::Phi(_) => Inst::new(model.op, part.ty(), &args),
                Op::Select => {
                    args.insert(0, model.args[0]);
                    Inst::new(Op::Select, part.ty(), &args)
                }
                Op::PtrAdd if part == Part::Offset => {
                    Inst::new(Op::Binary(BinaryOp::Add), Type::I64, &[args[0], model.args[1]])
                }
                _ => copy(func, args[0]),
            };
            behind.entry(pointer).or_default().push(twin);
        }
        for block in func.blocks() {
            let insts = std::mem::take(&mut func[block].insts).into_iter();
            let with_twins =
                |value| std::iter::once(value).chain(behind.remove(&value).into_iter().flatten());
            func[block].insts = insts.flat_map(with_twins).collect();
        }
        func.prepend(|b| {
            for (root, part, twin) in at_entry {
                let Source::One(origin) = self.trace.source(root) else {
                    unreachable!("a traced pointer has only traced roots")
                };
                let value = self.part_of_origin(b, origin, part);
                b.func[twin] = copy(b.func, value);
                b.func[b.block].insts.push(twin);
            }
        });
    }
}

/// An instruction that gives `value`, and that simplification removes.
fn copy(func: &mut Function, value: Value) -> Inst {
    Inst::new(Op::Select, func.ty(value), &[func.constant(Type::I1, 1), value, value])
}

/// `pointer` in the generic space. Constant memory counts as global.
pub(super) fn to_generic(b: &mut Builder<'_>, pointer: Value) -> Value {
    let pointer = not_constant(b, pointer);
    b.cast(CastOp::Space, pointer, Type::ptr(Space::Generic))
}

/// `pointer`, as a global one if it is to constant memory.
pub(super) fn not_constant(b: &mut Builder<'_>, pointer: Value) -> Value {
    match b.ty(pointer).space() {
        Some(Space::Constant) => b.cast(CastOp::Space, pointer, Type::ptr(Space::Global)),
        _ => pointer,
    }
}
