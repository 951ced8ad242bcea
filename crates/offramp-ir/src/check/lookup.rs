//! Checks an access whose pointer came out of memory or an integer, by its address alone.

use std::mem::offset_of;

use super::access::Access;
use super::parts::{Part, to_generic};
use super::{Input, Instrumenter, OriginKind, Row, Test};
use crate::{BinaryOp, Builder, IntCmp, Space, Type, Value};

impl Instrumenter<'_> {
    /// Allows the access if it lies within a variable whose address has escaped, or within a row of
    /// the launch's table. Gives the pointer to use.
    pub(super) fn check_address(&mut self, b: &mut Builder<'_>, access: &Access) -> Value {
        let Access { pointer, bytes, align, action } = *access;
        let space = b.ty(pointer).space().unwrap_or(Space::Generic);
        let address = flat_address(b, pointer);
        let mut is_allowed = b.constant(Type::I1, 0);
        for index in self.exposed.clone() {
            let origin = &self.trace.origins[index as usize];
            let is_in_table = match origin.kind {
                OriginKind::Argument(_) => origin.space != Space::Local,
                OriginKind::Variable { .. } => false,
                OriginKind::Null => continue,
            };
            if !is_in_table && may_point_into(space, origin.space) {
                let start = flat_address(b, self.trace.roots[index as usize]);
                let size = self.part_of_origin(b, index, Part::End(action));
                let offset = b.binary(BinaryOp::Sub, address, start);
                let is_inside = fits(b, offset, bytes, size);
                is_allowed = b.binary(BinaryOp::Or, is_allowed, is_inside);
            }
        }
        if may_point_into(space, Space::Global) {
            let row = self.find_row(b, address);
            let field =
                if action.writes() { offset_of!(Row, writable_end) } else { offset_of!(Row, end) };
            let end = load_field(b, row, field);
            let is_inside = fits(b, address, bytes, end);
            is_allowed = b.binary(BinaryOp::Or, is_allowed, is_inside);
        }
        let failed = b.not(is_allowed);
        let failed = access.or_misaligned(b, failed, address);
        let failed = access.unless_empty(b, failed);
        self.ledger.check(b, Test::Untraced { action, align, space }, failed, &[address, bytes]);
        pointer
    }

    /// The last row that starts at or before `address`. The search takes as many steps for every
    /// address, so it vectorises.
    fn find_row(&mut self, b: &mut Builder<'_>, address: Value) -> Value {
        let first = self.ledger.read(b, Input::Rows, Type::ptr(Space::Constant));
        let count = self.ledger.read(b, Input::RowCount, Type::I64);
        let (before, [header, step, after]) = (b.block, [(); 3].map(|()| b.add_block()));
        b.jump(header);
        b.block = header;
        let (row, left) =
            (b.phi(b.ty(first), &[(before, first)]), b.phi(Type::I64, &[(before, count)]));
        let has_several = b.icmp_imm(IntCmp::Ugt, left, 1);
        b.branch(has_several, step, after);

        b.block = step;
        let half = b.binary_imm(BinaryOp::LShr, left, 1);
        let middle = b.ptr_index(row, half, size_of::<Row>() as u64);
        let start = load_field(b, middle, offset_of!(Row, start));
        let is_reached = b.icmp(IntCmp::Ule, start, address);
        let (next, rest) = (b.select(is_reached, middle, row), b.binary(BinaryOp::Sub, left, half));
        b.func[row].add_incoming(step, next);
        b.func[left].add_incoming(step, rest);
        b.jump(header);
        b.block = after;
        row
    }
}

fn may_point_into(pointer: Space, memory: Space) -> bool {
    let is_global = |space| matches!(space, Space::Global | Space::Constant);
    pointer == memory || pointer == Space::Generic || (is_global(pointer) && is_global(memory))
}

/// An `i64` that can be compared with that of a pointer into any other space.
fn flat_address(b: &mut Builder<'_>, pointer: Value) -> Value {
    let generic = to_generic(b, pointer);
    b.reinterpret(generic, Type::I64)
}

/// Whether `bytes` from `at` stop at or before `end`, all unsigned.
fn fits(b: &mut Builder<'_>, at: Value, bytes: Value, end: Value) -> Value {
    let starts_inside = b.icmp(IntCmp::Ule, at, end);
    let room = b.binary(BinaryOp::Sub, end, at);
    let has_room = b.icmp(IntCmp::Ule, bytes, room);
    b.binary(BinaryOp::And, starts_inside, has_room)
}

fn load_field(b: &mut Builder<'_>, row: Value, offset: usize) -> Value {
    let address = b.ptr_offset(row, offset as i64);
    b.load(Type::I64, address, Type::I64.bytes())
}
