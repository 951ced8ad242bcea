//! Addresses, and loads whose result is already known.

use super::Simplifier;
use crate::{BinaryOp, CastOp, CpuOp, Flags, Linkage, Op, Space, Type, Value};

/// For each address space, a number that changes whenever its memory may have.
pub(super) type Versions = [u32; Space::ALL.len()];

impl Simplifier<'_> {
    /// Notes a write to `space`, or to anywhere.
    pub(super) fn forget(&mut self, space: Option<Space>) {
        self.clock += 1;
        match space {
            None | Some(Space::Generic) => self.memory.fill(self.clock),
            Some(space) => {
                self.memory[space as usize] = self.clock;
                self.memory[Space::Generic as usize] = self.clock;
            }
        }
    }

    /// Notes what `value` does to memory. For a load that can be shared, gives the version it sees.
    pub(super) fn track_memory(&mut self, value: Value) -> Option<u32> {
        let inst = &self.func[value];
        let space = inst.args.first().and_then(|&pointer| self.func.ty(pointer).space());
        match inst.op {
            Op::Phi(_) | Op::Check(_) | Op::Cpu(CpuOp::Prefetch) => {}
            _ if inst.op.is_terminator() => {}
            _ if inst.flags.contains(Flags::VOLATILE) => self.forget(None),
            Op::Load { .. } | Op::MaskedLoad { .. } | Op::Gather { .. } => {
                let fixed = space == Some(Space::Constant) || inst.flags.contains(Flags::INVARIANT);
                return if fixed {
                    Some(0)
                } else {
                    space.map(|space| self.memory[space as usize])
                };
            }
            Op::Store { align } => {
                let (pointer, data) = (inst.args[0], inst.args[1]);
                self.forget(space);
                let load =
                    (Op::Load { align }, self.func.ty(data), [pointer][..].into(), self.clock);
                self.table.insert(load, (data, self.block));
            }
            Op::MaskedStore { .. } | Op::Scatter { .. } => self.forget(space),
            _ => self.forget(None),
        }
        None
    }

    /// The pointer that the generic `pointer` was cast from.
    fn specific(&self, pointer: Value) -> Option<Value> {
        let [source] = self.operands(pointer, Op::Cast(CastOp::Space))?;
        (self.func.ty(pointer) == Type::ptr(Space::Generic)).then_some(source)
    }

    /// Lets an access use its pointer's own space, and folds loads of constant data.
    pub(super) fn access(&mut self, value: Value) -> Option<Value> {
        if let Some(nothing) = self.unmask(value) {
            return Some(nothing);
        }
        let pointers = match self.func[value].op {
            Op::Gather { .. } | Op::Scatter { .. } => return self.find_base(value).and(None),
            Op::Load { .. } | Op::Store { .. } | Op::Atomic(..) | Op::MemSet { .. } => 1,
            Op::MemCopy { .. } => 2,
            _ => return None,
        };
        for index in 0..pointers {
            if let Some(source) = self.specific(self.func[value].args[index]) {
                self.func[value].args[index] = source;
            }
        }
        let inst = &self.func[value];
        let is_plain_load =
            matches!(inst.op, Op::Load { .. }) && !inst.flags.contains(Flags::VOLATILE);
        if is_plain_load { self.constant_data(inst.args[0], inst.ty) } else { None }
    }

    fn constant_data(&mut self, pointer: Value, ty: Type) -> Option<Value> {
        let (base, offset) = self.with_constant(pointer, Op::PtrAdd).unwrap_or((pointer, 0));
        let Op::GlobalAddr(id) = self.func[base].op else { return None };
        let global = self.globals.get(id.index())?;
        let end = offset.checked_add(ty.bytes().into())?;
        let is_final = matches!(global.linkage, Linkage::Internal | Linkage::Export);
        if global.space != Space::Constant
            || !is_final
            || !global.relocations.is_empty()
            || end > global.size
        {
            return None;
        }
        let bytes = (offset..end).map(|at| global.init.get(at as usize).copied().unwrap_or(0));
        Some(self.constant_from_bytes(ty, &bytes.collect::<Vec<_>>()))
    }

    /// Moves casts to the generic space outwards, and then constant offsets.
    pub(super) fn ptr_add(&mut self, base: Value, offset: Value) -> Option<Value> {
        let (ty, offset_ty) = (self.func.ty(base), self.func.ty(offset));
        if self.func.as_const(offset) == Some(0) {
            return Some(base);
        }
        if let Some(source) = self.specific(base) {
            let sum = self.emit(Op::PtrAdd, self.func.ty(source), &[source, offset]);
            return Some(self.emit(Op::Cast(CastOp::Space), ty, &[sum]));
        }
        let (inner, variable, bytes) = match self.with_constant(base, Op::PtrAdd) {
            Some((inner, bytes)) => match self.func.as_const(offset) {
                Some(more) => (inner, None, bytes.wrapping_add(more)),
                None => (inner, Some(offset), bytes),
            },
            None => {
                let (variable, bytes) = self.with_constant(offset, Op::Binary(BinaryOp::Add))?;
                (base, Some(variable), bytes)
            }
        };
        let inner =
            variable.map_or(inner, |variable| self.emit(Op::PtrAdd, ty, &[inner, variable]));
        let bytes = self.func.constant(offset_ty, bytes);
        Some(self.emit(Op::PtrAdd, ty, &[inner, bytes]))
    }

    pub(super) fn is_space(&mut self, space: Space, pointer: Value) -> Option<Value> {
        let known = self.func.ty(self.specific(pointer)?).space()?;
        let known = if known == Space::Constant { Space::Global } else { known };
        Some(self.func.constant(Type::I1, (known == space).into()))
    }
}
