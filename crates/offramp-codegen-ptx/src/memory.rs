//! Addresses, loads and stores.

use std::fmt;

use offramp_ir::{Flags, Inst, Op, Space, Type, Value};

use crate::emitter::{Emitter, define, emit};
use crate::module::ARGS;
use crate::operand::{Class, Operand, state_space};

/// Leaves room in an address's 32-bit displacement for the pieces of one access.
const MAX_DISPLACEMENT: u64 = 1 << 30;

/// A register plus a displacement, in a space.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub(crate) space: Space,
    base: Operand,
    offset: i64,
}

impl Address {
    fn plus(self, bytes: u32) -> Self {
        Self { offset: self.offset + i64::from(bytes), ..self }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.offset {
            0 => write!(f, "[{}]", self.base),
            offset => write!(f, "[{}+{offset}]", self.base),
        }
    }
}

/// What follows `ld` or `st`, before the type.
fn qualifiers(inst: &Inst, space: Space) -> String {
    let is_load = matches!(inst.op, Op::Load { .. });
    let is_read_only = match space {
        Space::Constant => true,
        Space::Global => inst.flags.contains(Flags::INVARIANT),
        _ => false,
    };
    if inst.flags.contains(Flags::VOLATILE) && space != Space::Private {
        format!(".volatile{}", state_space(space))
    } else if is_load && is_read_only {
        ".global.nc".into()
    } else {
        state_space(space).into()
    }
}

/// The registers that carry a value of `ty` to and from memory.
pub(crate) fn carrier(ty: Type) -> Class {
    Class::of(ty.as_int())
}

/// The braces around the lanes of a vector access.
pub(crate) fn lane_list(lanes: &[Operand]) -> String {
    let lanes: Vec<_> = lanes.iter().map(Operand::to_string).collect();
    format!("{{{}}}", lanes.join(", "))
}

/// Whether one instruction can move a whole vector.
fn is_one_access(ty: Type, align: u32) -> bool {
    matches!(ty.lanes, 2 | 4) && ty.bytes() <= align.min(16)
}

impl Emitter<'_> {
    pub(crate) fn add_to_pointer(&mut self, inst: &Inst) -> Operand {
        let [base, offset] = self.operands(&inst.args);
        if Class::of(inst.ty) == Class::B64 {
            return define!(self, Class::B64, "add.s64", "{base}, {offset}");
        }
        let offset = self.low_word(offset);
        define!(self, Class::B32, "add.s32", "{base}, {offset}")
    }

    pub(crate) fn address(&mut self, pointer: Value) -> Address {
        let inst = &self.func[pointer];
        let constant = (inst.op == Op::PtrAdd).then(|| self.func.as_const(inst.args[1]));
        let (base, offset) = match constant.flatten().map(u64::cast_signed) {
            Some(offset) if offset.unsigned_abs() < MAX_DISPLACEMENT => (inst.args[0], offset),
            _ => (pointer, 0),
        };
        let space = inst.ty.space().unwrap_or(Space::Generic);
        Address { space, base: self.in_register(base), offset }
    }

    pub(crate) fn argument(&mut self, ty: Type, offset: u32) -> Operand {
        let bits = ty.bits();
        let raw = define!(self, carrier(ty), "ld.param.u{bits}", "[{ARGS}+{offset}]");
        self.reinterpret(raw, ty)
    }

    pub(crate) fn load(&mut self, inst: &Inst, align: u32) -> Operand {
        let address = self.address(inst.args[0]);
        self.load_lane(inst, address, align)
    }

    pub(crate) fn load_vector(&mut self, inst: &Inst, align: u32) -> Vec<Operand> {
        let (address, ty) = (self.address(inst.args[0]), inst.ty);
        if !is_one_access(ty, align) {
            let offsets = (0..ty.bytes()).step_by(ty.lane_bytes() as usize);
            return offsets
                .map(|offset| self.load_lane(inst, address.plus(offset), align))
                .collect();
        }
        let raw: Vec<_> = (0..ty.lanes).map(|_| self.register(carrier(ty.element()))).collect();
        let (qualifiers, count, bits) = (qualifiers(inst, address.space), ty.lanes, ty.bits());
        emit!(self, "ld{qualifiers}.v{count}.u{bits} {}, {address}", lane_list(&raw));
        raw.into_iter().map(|raw| self.reinterpret(raw, ty.element())).collect()
    }

    /// A misaligned access faults, so a lane is read in pieces as wide as its alignment.
    fn load_lane(&mut self, inst: &Inst, address: Address, align: u32) -> Operand {
        let ty = inst.ty.element();
        let (class, qualifiers) = (carrier(ty), qualifiers(inst, address.space));
        let piece_bits = align.min(ty.bytes()) * 8;
        let mut whole = define!(self, class, "ld{qualifiers}.u{piece_bits}", "{address}");
        for shift in (piece_bits..ty.bits()).step_by(piece_bits as usize) {
            let address = address.plus(shift / 8);
            let piece = define!(self, class, "ld{qualifiers}.u{piece_bits}", "{address}");
            let placed = define!(self, class, "shl.{class}", "{piece}, {shift}");
            whole = define!(self, class, "or.{class}", "{whole}, {placed}");
        }
        self.reinterpret(whole, ty)
    }

    pub(crate) fn store(&mut self, inst: &Inst, align: u32) {
        let (address, value) = (self.address(inst.args[0]), inst.args[1]);
        let (ty, qualifiers) = (self.func.ty(value), qualifiers(inst, address.space));
        let lanes = if ty.is_vector() { self.lanes(value) } else { vec![self.operand(value)] };
        let lanes: Vec<_> = lanes.into_iter().map(|lane| self.stored(ty.element(), lane)).collect();
        if is_one_access(ty, align) {
            let (count, bits) = (ty.lanes, ty.bits());
            return emit!(self, "st{qualifiers}.v{count}.u{bits} {address}, {}", lane_list(&lanes));
        }
        let class = carrier(ty.element());
        let piece_bits = align.min(ty.lane_bytes()) * 8;
        for (index, lane) in (0..).zip(lanes) {
            for shift in (0..ty.bits()).step_by(piece_bits as usize) {
                let piece = match shift {
                    0 => lane,
                    _ => define!(self, class, "shr.{class}", "{lane}, {shift}"),
                };
                let address = address.plus(index * ty.lane_bytes() + shift / 8);
                emit!(self, "st{qualifiers}.u{piece_bits} {address}, {piece}");
            }
        }
    }

    /// The register that holds a value's bytes as they go to memory.
    pub(crate) fn stored(&mut self, ty: Type, value: Operand) -> Operand {
        match self.bits_of(ty, value) {
            register @ Operand::Register(..) => register,
            immediate => self.copy(carrier(ty), immediate),
        }
    }
}
