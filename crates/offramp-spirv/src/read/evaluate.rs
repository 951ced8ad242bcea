//! `OpSpecConstantOp`. The operation is read as if it stood in a function, and the few
//! instructions that come of it are then folded.

use offramp_ir::{Block, CastOp, ExtOp, Function, GlobalId, Inst, Op, Type, Value, fold_lane};
use rustc_hash::FxHashMap;
use spirv::Op as Spv;

use super::body::{Body, Target};
use super::constants::{Constant, Data};
use super::decode::{Id, Operands};
use super::{Producer, Reader};
use crate::error::{Result, ensure, error};
use crate::limits;

impl Reader<'_> {
    pub(super) fn evaluate(
        &mut self,
        ty: Id,
        id: Id,
        operands: &mut Operands<'_>,
    ) -> Result<Constant> {
        let op = operands.enumerant(Spv::from_u32)?;
        let is_aggregate = self.types.get(ty)?.is_aggregate();
        let mut peek = *operands;
        match op {
            Spv::CompositeExtract => return self.constant_part(ty, peek.word()?, peek.rest()),
            Spv::CompositeInsert if is_aggregate => {
                let [part, whole] = peek.words()?;
                return self.with_part(self.constant_part(ty, whole, &[])?, part, peek.rest());
            }
            Spv::Select if is_aggregate => {
                let [condition, if_true, if_false] = peek.words()?;
                let chosen = if self.integer(condition)? != 0 { if_true } else { if_false };
                return self.constant_part(ty, chosen, &[]);
            }
            Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain => {
                if let Some(address) = self.byte_address(ty, peek.rest())? {
                    return Ok(address);
                }
            }
            _ => {}
        }
        let mut func = Function::new(format!("%{id}"), &[], self.types.value(ty)?);
        let result = Body::new(self, &mut func).compute(op, Target { ty, id }, operands)?;
        func.append(Block::ENTRY, Inst::new(Op::Return, Type::VOID, &[result]));
        offramp_ir::verify_function(&func).map_err(|error| error!(Invalid, "{error}"))?;
        let data = fold(&func, result)
            .ok_or_else(|| error!(Unsupported, "this Op{op:?} in a constant"))?;
        Ok(Constant::new(ty, data))
    }

    /// LLVM's back end writes "this many bytes into a variable" as a 32-bit 0 and a 64-bit index,
    /// whatever the variable's type.
    fn byte_address(&self, ty: Id, operands: &[Id]) -> Result<Option<Constant>> {
        let &[base, zero, bytes] = operands else { return Ok(None) };
        let type_of = |id| self.types.value(self.constant(id)?.ty);
        let is_flawed = self.producer == Producer::LlvmBackEnd
            && self.types.get(self.types.pointee(ty)?)?.value_type() == Some(Type::I8)
            && (type_of(zero)?, type_of(bytes)?, self.integer(zero)?) == (Type::I32, Type::I64, 0);
        Ok(match self.constant(base)?.data {
            Data::Address(global, offset) if is_flawed => {
                let offset = offset.wrapping_add(self.integer(bytes)? as i64);
                Some(Constant::new(ty, Data::Address(global, offset)))
            }
            _ => None,
        })
    }

    /// The part of the constant `whole` that `indices` lead to, which must be like a `ty`.
    fn constant_part(&self, ty: Id, whole: Id, indices: &[u32]) -> Result<Constant> {
        let mut part = self.constant(whole)?.clone();
        for &index in indices {
            part = self.constant_member(&part, index)?;
        }
        let (found, expected) = (self.types.get(part.ty)?, self.types.get(ty)?);
        let fits = part.ty == ty
            || found.value_type().is_some_and(|found| Some(found) == expected.value_type());
        ensure!(fits, Invalid, "the part is of type %{}, not %{ty}", part.ty);
        Ok(Constant { ty, ..part })
    }

    fn constant_member(&self, whole: &Constant, index: u32) -> Result<Constant> {
        let ty = self.types.member(whole.ty, index.into())?.ty;
        Ok(match &whole.data {
            Data::Lanes(lanes) => Constant::new(ty, Data::Lanes(vec![lanes[index as usize]])),
            Data::Members(members) => self.constant(members[index as usize])?.clone(),
            same => Constant::new(ty, same.clone()),
        })
    }

    /// `whole` with one part replaced. Recurses once for each index.
    fn with_part(&mut self, whole: Constant, part: Id, indices: &[u32]) -> Result<Constant> {
        let limit = limits::NESTING;
        ensure!(indices.len() <= limit as usize, TooLarge, "more than {limit} indices");
        let Some((&index, inner)) = indices.split_first() else {
            return self.constant_part(whole.ty, part, &[]);
        };
        let old = self.constant_member(&whole, index)?;
        let new = self.with_part(old, part, inner)?;
        let length = self.types.get(whole.ty)?.length();
        self.spend(length.saturating_mul(size_of::<Constant>() as u64))?;
        let mut members = match &whole.data {
            Data::Members(members) => members.to_vec(),
            _ => {
                let members = (0..length as u32).map(|index| {
                    let member = self.constant_member(&whole, index)?;
                    self.add_unnamed(member)
                });
                members.collect::<Result<_>>()?
            }
        };
        members[index as usize] = self.add_unnamed(new)?;
        self.composite(whole.ty, &members)
    }

    /// Gives a constant an id from the top of the range, where no module has any.
    fn add_unnamed(&mut self, constant: Constant) -> Result<Id> {
        let id = Id::MAX - self.constants.len() as Id;
        self.define_constant(id, constant)?;
        Ok(id)
    }
}

/// A value that is known: the bits of its lanes, counted from a variable's address if it has one.
#[derive(Clone)]
struct Known {
    base: Option<GlobalId>,
    lanes: Vec<u64>,
}

fn fold(func: &Function, result: Value) -> Option<Data> {
    let mut known = FxHashMap::<Value, Known>::default();
    for value in func.values().filter(|&value| func[value].op != Op::Return) {
        let inst = &func[value];
        let args: Vec<_> = inst.args.iter().map(|arg| known.get(arg)).collect::<Option<_>>()?;
        let folded = fold_address(inst, &args).or_else(|| {
            let lanes = args.iter().map(|arg| arg.base.is_none().then_some(&arg.lanes[..]));
            let lanes: Vec<_> = lanes.collect::<Option<_>>()?;
            Some(Known { base: None, lanes: fold_lanes(func, inst, &lanes)? })
        });
        known.insert(value, folded?);
    }
    let Known { base, lanes } = known.remove(&result)?;
    Some(match base {
        Some(global) => Data::Address(global, lanes[0] as i64),
        None => Data::Lanes(lanes),
    })
}

/// Folds what can be done to an address that is not known until the program is loaded.
fn fold_address(inst: &Inst, args: &[&Known]) -> Option<Known> {
    use offramp_ir::BinaryOp::{Add, Sub};
    let at = |base, offset| Some(Known { base, lanes: vec![offset] });
    match (&inst.op, args) {
        _ if inst.ty.is_vector() => None,
        (&Op::GlobalAddr(global), []) => at(Some(global), 0),
        (Op::Cast(CastOp::Space | CastOp::PtrToInt | CastOp::IntToPtr), &[x]) => Some(x.clone()),
        (Op::PtrAdd | Op::Binary(Add), [x, y])
            if x.base.and(y.base).is_none() && inst.ty.bits() == u64::BITS =>
        {
            at(x.base.or(y.base), x.lanes[0].wrapping_add(y.lanes[0]))
        }
        (Op::Binary(Sub), [x, y]) if x.base.is_some() && (y.base.is_none() || x.base == y.base) => {
            at(x.base.xor(y.base), x.lanes[0].wrapping_sub(y.lanes[0]))
        }
        (Op::Select, &[condition, x, y]) => {
            Some(if condition.lanes[0] != 0 { x } else { y }.clone())
        }
        _ => None,
    }
}

fn fold_lanes(func: &Function, inst: &Inst, args: &[&[u64]]) -> Option<Vec<u64>> {
    let (ty, count) = (inst.ty, usize::from(inst.ty.lanes));
    let from = inst.args.first().map_or(ty, |&arg| func.ty(arg));
    Some(match &inst.op {
        Op::Undef => vec![0; count],
        &Op::Const(bits) => vec![bits; count],
        Op::ConstVector(lanes) => lanes.to_vec(),
        Op::Splat => args[0].repeat(count),
        Op::Build => args.concat(),
        &Op::Extract(lane) => vec![args[0][usize::from(lane)]],
        &Op::Insert(lane) => {
            let mut lanes = args[0].to_vec();
            lanes[usize::from(lane)] = args[1][0];
            lanes
        }
        Op::Shuffle(picks) => {
            let both = args.concat();
            picks.iter().map(|&lane| both[usize::from(lane)]).collect()
        }
        Op::Cast(CastOp::Bitcast) => {
            let bytes = args[0]
                .iter()
                .flat_map(|bits| bits.to_le_bytes().into_iter().take(from.lane_bytes() as usize));
            let bytes: Vec<_> = bytes.collect();
            bytes.chunks(ty.lane_bytes() as usize).map(super::constants::little_endian).collect()
        }
        op => {
            let lanes = (0..count).map(|lane| {
                let args: Vec<_> = args.iter().map(|arg| arg[lane % arg.len()]).collect();
                fold_one(op, from.element(), ty.element(), &args)
            });
            lanes.collect::<Option<_>>()?
        }
    })
}

fn fold_one(op: &Op, from: Type, to: Type, args: &[u64]) -> Option<u64> {
    match op {
        Op::Ext(ExtOp::Fmod) => {
            Some(to.float_to_bits(to.float_from_bits(args[0]) % to.float_from_bits(args[1])))
        }
        Op::Select => Some(if args[0] != 0 { args[1] } else { args[2] }),
        // What is left unfolded here is unspecified, as a division by zero is.
        Op::Binary(_) | Op::Cast(_) if to.is_int() => fold_lane(op, from, to, args).or(Some(0)),
        _ => fold_lane(op, from, to, args),
    }
}
