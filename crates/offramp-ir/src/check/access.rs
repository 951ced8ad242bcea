//! Puts a check before each access to memory.

use super::index::{self, Sum};
use super::parts::{Part, not_constant};
use super::trace::{Source, accesses, parents};
use super::{Action, Indexing, Input, Instrumenter, OriginKind, Test, Window, survey};
use crate::lower::LOCAL_ALIGN;
use crate::{BinaryOp, Builder, Function, IntCmp, Op, Result, Space, Type, Value};

/// With more inputs than this, accesses share those of their origin and get no window. A GPU's
/// argument block is small.
const MAX_INPUTS: usize = 96;

/// One operand through which an instruction touches memory.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub pointer: Value,
    /// An `i64`.
    pub bytes: Value,
    pub align: u32,
    pub action: Action,
}

impl Access {
    /// The accesses of `value`, each with the position of its pointer.
    pub(super) fn all(func: &mut Function, value: Value) -> Vec<(usize, Self)> {
        let positions = accesses(func, &func[value]);
        let describe = |(position, action): (usize, Action)| {
            let inst = &func[value];
            let (pointer, data) = (inst.args[position], inst.args.get(1));
            let size = data.map_or(inst.ty, |&data| func.ty(data)).bytes();
            let (bytes, align) = match inst.op {
                Op::MemCopy { align } | Op::MemSet { align } => (inst.args[2], align),
                Op::Load { align } | Op::Store { align } => {
                    (func.constant(Type::I64, size.into()), align)
                }
                _ => (func.constant(Type::I64, size.into()), size.max(1)),
            };
            (position, Self { pointer, bytes, align, action })
        };
        positions.into_iter().map(describe).collect()
    }

    /// Whether `failed` matters: an access of no bytes may be anywhere.
    pub(super) fn unless_empty(&self, b: &mut Builder<'_>, failed: Value) -> Value {
        let touches = b.icmp_imm(IntCmp::Ne, self.bytes, 0);
        b.binary(BinaryOp::And, failed, touches)
    }

    /// `failed`, or that `address` is not aligned as the access needs.
    pub(super) fn or_misaligned(
        &self,
        b: &mut Builder<'_>,
        failed: Value,
        address: Value,
    ) -> Value {
        let address = b.reinterpret(address, Type::I64);
        let low = b.resize(address, Type::I32, false);
        let low = b.binary_imm(BinaryOp::And, low, u64::from(self.align) - 1);
        let is_misaligned = b.icmp_imm(IntCmp::Ne, low, 0);
        b.binary(BinaryOp::Or, failed, is_misaligned)
    }
}

impl Instrumenter<'_> {
    /// Checks the accesses of `value`, and gives them.
    pub(super) fn check_accesses(
        &mut self,
        b: &mut Builder<'_>,
        value: Value,
    ) -> Result<Vec<Access>> {
        let all = Access::all(b.func, value);
        for &(position, access) in &all {
            let pointer = match self.trace.source(access.pointer) {
                Source::Trusted => continue,
                Source::Unknown if self.is_safe => {
                    let place = super::describe_place(&self.ledger.checks.files, b.loc);
                    return Err(survey::refusal(&b.func.name, &survey::untraced(&place)));
                }
                Source::Unknown => self.check_address(b, &access),
                Source::One(origin) => self.check_index(b, &access, origin),
                Source::Several => self.check_offset(b, &access),
            };
            b.func[value].args[position] = pointer;
        }
        Ok(all.into_iter().map(|entry| entry.1).collect())
    }

    /// Checks an access to one origin against a window, and gives the pointer to use.
    fn check_index(&mut self, b: &mut Builder<'_>, access: &Access, origin: u32) -> Value {
        let extent = self.extents[origin as usize];
        let has_room = extent.is_some() || self.ledger.checks.inputs.len() < MAX_INPUTS;
        let Some(bytes) = b.func.as_const(access.bytes).filter(|&bytes| has_room && bytes > 0)
        else {
            return self.check_offset(b, access);
        };
        let (mut sum, from) = Sum::of(b.func, access.pointer);
        if !parents(&b.func[from]).is_empty() {
            let rest = self.part(b, from, Part::Offset);
            sum.add(b.func, rest);
        }
        let (index, indexing) = sum.index(b, access.align);
        let pointer = self.rebuilt(b, access, |b| index::offset(b, index, &indexing));

        let (align, writes) = (access.align, access.action.writes());
        let window = Window { origin, indexing, bytes, align, writes };
        let is_base_known = match extent {
            Some(extent) => extent.address >= align.into(),
            // The runtime knows a buffer's address, but only so much of a local argument's.
            None => {
                self.trace.origins[origin as usize].space != Space::Local || align <= LOCAL_ALIGN
            }
        };
        let covers_alignment = is_base_known && indexing.scale % i64::from(align) == 0;
        let tested = if covers_alignment { window } else { Window { align: 1, ..window } };
        let ty = b.ty(index);
        let limits = match extent {
            Some(extent) => tested.indices(&extent).map(|limit| b.constant(ty, limit as u64)),
            None => [Input::First, Input::Last].map(|end| self.ledger.read(b, end(tested), ty)),
        };
        let mut failed = is_outside(b, index, &indexing, limits);
        if !covers_alignment {
            // Taking the address of a private array would keep it from being interleaved.
            let has_aligned_base = extent.is_some() && is_base_known;
            let address =
                if has_aligned_base { index::offset(b, index, &indexing) } else { pointer };
            failed = access.or_misaligned(b, failed, address);
        }
        self.ledger.check(b, Test::Indexed { action: access.action, window }, failed, &[index]);
        pointer
    }

    /// Checks any traced access against the parts of its pointer, and gives the pointer to use.
    fn check_offset(&mut self, b: &mut Builder<'_>, access: &Access) -> Value {
        let Access { bytes, align, action, .. } = *access;
        let [offset, start, end, origin] =
            [Part::Offset, Part::Start, Part::End(action), Part::Origin]
                .map(|part| self.part(b, access.pointer, part));
        let pointer = self.rebuilt(b, access, |_| offset);
        let is_outside = is_outside(b, offset, &Indexing::BYTES, [start, end]);
        let room = b.binary(BinaryOp::Sub, end, offset);
        let overruns = b.icmp(IntCmp::Ugt, bytes, room);
        let failed = b.binary(BinaryOp::Or, is_outside, overruns);
        let failed = access.or_misaligned(b, failed, pointer);
        let failed = access.unless_empty(b, failed);
        self.ledger.check(b, Test::Traced { action, align }, failed, &[offset, bytes, origin]);
        pointer
    }

    /// The pointer to access. In safe mode it is made anew from the origin and the offset that is
    /// checked, so that no cast between spaces along the way can have changed it.
    fn rebuilt(
        &mut self,
        b: &mut Builder<'_>,
        access: &Access,
        offset: impl FnOnce(&mut Builder<'_>) -> Value,
    ) -> Value {
        let base = match self.trace.source(access.pointer) {
            _ if !self.is_safe => return access.pointer,
            Source::One(origin) if self.trace.origins[origin as usize].kind == OriginKind::Null => {
                return access.pointer;
            }
            Source::One(origin) => self.trace.roots[origin as usize],
            _ => self.part(b, access.pointer, Part::Base),
        };
        let is_constant = b.ty(access.pointer).space() == Some(Space::Constant);
        let base = if is_constant { base } else { not_constant(b, base) };
        let offset = offset(b);
        b.ptr_add(base, offset)
    }
}

fn is_outside(
    b: &mut Builder<'_>,
    index: Value,
    indexing: &Indexing,
    [first, last]: [Value; 2],
) -> Value {
    let below = if indexing.signed { IntCmp::Slt } else { IntCmp::Ult };
    let is_before = b.icmp(below, index, first);
    let is_after = b.icmp(below.swapped(), index, last);
    b.binary(BinaryOp::Or, is_before, is_after)
}
