//! Calls of functions and of LLVM's intrinsics.

use offramp_ir::{
    BinaryOp, Builder, CastOp, ExtOp, Flags, IntCmp, Op, Scalar, Type, UnaryOp, Value,
};
use smallvec::SmallVec;

use super::attributes::flags;
use super::body::Body;
use super::lexer::Token;
use super::types::Ty;
use crate::{Error, Result};

/// Intrinsics that only advise an optimiser or a debugger.
const HINTS: [&str; 5] = ["lifetime", "assume", "experimental", "dbg", "prefetch"];
/// How the mangled name of every `sqrt` starts.
const MANGLED_SQRT: &str = "_Z4sqrt";

impl Body<'_, '_> {
    pub(super) fn call(&mut self) -> Result<Value> {
        let mut flags = flags(&mut self.lexer);
        let returned = self.ty()?;
        // The callee's parameter types, if it is variadic.
        self.lexer.skip_parentheses();
        let name = match self.lexer.advance() {
            Token::Global(name) => name,
            Token::Word("asm") => return Err(Error::unsupported("inline assembly")),
            _ => return Err(Error::unsupported("blocks or pointers to functions")),
        };
        let ty = returned.value()?;
        let Some(intrinsic) = name.strip_prefix("llvm.") else {
            let callee = self.reader.function(name)?;
            let (args, _) = self.arguments()?;
            if name.starts_with(MANGLED_SQRT) && ty.scalar == Scalar::F32 {
                let options = self.reader.request.options;
                flags.set(Flags::RELAXED, !options.correctly_rounded_divide_sqrt);
            }
            return Ok(self.b.push_with(Op::Call(callee), ty, &args, flags));
        };
        if HINTS.iter().any(|hint| intrinsic.starts_with(hint)) {
            self.lexer.skip_parentheses();
            return Ok(self.b.undef(ty));
        }
        let (args, align) = self.arguments()?;
        let words: SmallVec<[&str; 4]> = intrinsic.split('.').collect();
        let result = match returned {
            Ty::Wide => None,
            _ => expand(&mut self.b, &words, &args, ty, flags, align),
        };
        result.ok_or_else(|| Error::unsupported(format!("the clang built-in behind `{name}`")))
    }

    /// Reads the arguments, copying structs that are passed by value. Also gives the alignment
    /// that all the pointers among them are known to have.
    fn arguments(&mut self) -> Result<(SmallVec<[Value; 4]>, u32)> {
        self.lexer.expect(b'(')?;
        let mut args = SmallVec::new();
        let mut common_align = u32::MAX;
        while self.lexer.next_item(b')') {
            let ty = self.ty()?;
            let attributes = self.reader.attributes(&mut self.lexer)?;
            let align = attributes.align.unwrap_or(1);
            let mut arg = self.operand(&ty)?;
            if let Some(contents) = attributes.by_value {
                let copy = self.b.slot(contents.size().max(1), align.max(contents.align()));
                self.b.mem_copy(copy, arg, contents.size(), align);
                arg = copy;
            }
            if self.b.ty(arg).is_ptr() {
                common_align = common_align.min(align);
            }
            args.push(arg);
        }
        Ok((args, common_align))
    }
}

/// The value of the intrinsic whose name is `words` joined by dots.
fn expand(
    b: &mut Builder<'_>,
    words: &[&str],
    args: &[Value],
    ty: Type,
    flags: Flags,
    align: u32,
) -> Option<Value> {
    Some(match (words, args) {
        ([name @ ("memcpy" | "memset"), ..], &[to, from, bytes, is_volatile]) => {
            let op = if *name == "memcpy" { Op::MemCopy { align } } else { Op::MemSet { align } };
            let bytes = b.resize(bytes, Type::I64, false);
            let is_volatile = b.func.as_const(is_volatile) == Some(1);
            let flags = if is_volatile { Flags::VOLATILE } else { flags };
            b.push_with(op, ty, &[to, from, bytes], flags)
        }
        (["expect", ..], &[x, ..]) => x,
        (["is", "constant", ..], _) => b.constant(ty, 0),
        (["is", "fpclass", ..], &[x, mask]) => is_class(b, x, b.func.as_const(mask)?),
        (["ctlz", ..], &[x, _]) => b.unary(UnaryOp::Clz, x),
        (["cttz", ..], &[x, _]) => b.unary(UnaryOp::Ctz, x),
        (["abs", ..], &[x, _]) => b.push(Op::Ext(ExtOp::SAbs), ty, &[x]),
        (["fshl", ..], &[x, y, amount]) if x == y => b.binary(BinaryOp::RotL, x, amount),
        (["fshr", ..], &[x, y, amount]) if x == y => {
            let zero = b.constant(ty, 0);
            let amount = b.binary(BinaryOp::Sub, zero, amount);
            b.binary(BinaryOp::RotL, x, amount)
        }
        (["bswap", ..], &[x]) if !ty.is_vector() && ty.bytes() > 1 => {
            let count = ty.bytes() as u16;
            let bytes = b.cast(CastOp::Bitcast, x, Type::I8.with_lanes(count));
            let reversed = b.shuffle(bytes, bytes, &(0..count).rev().collect::<Vec<_>>());
            b.cast(CastOp::Bitcast, reversed, ty)
        }
        _ => b.push_with(counterpart(words)?, ty, args, flags),
    })
}

/// The operation that does what an intrinsic does, with the same operands.
fn counterpart(words: &[&str]) -> Option<Op> {
    Some(match *words {
        ["fmuladd", ..] => Op::MulAdd,
        ["fma", ..] => Op::Fma,
        ["trunc", ..] => Op::Unary(UnaryOp::FTrunc),
        ["nearbyint" | "roundeven", ..] => Op::Unary(UnaryOp::Rint),
        ["ctpop", ..] => Op::Unary(UnaryOp::Popcount),
        ["minnum" | "minimumnum", ..] => Op::Binary(BinaryOp::FMin),
        ["maxnum" | "maximumnum", ..] => Op::Binary(BinaryOp::FMax),
        ["sadd", "sat", ..] => Op::Ext(ExtOp::SAddSat),
        ["uadd", "sat", ..] => Op::Ext(ExtOp::UAddSat),
        ["ssub", "sat", ..] => Op::Ext(ExtOp::SSubSat),
        ["usub", "sat", ..] => Op::Ext(ExtOp::USubSat),
        [name, ..] => (UnaryOp::from_name(name).map(Op::Unary))
            .or_else(|| BinaryOp::from_name(name).map(Op::Binary))
            .or_else(|| ExtOp::from_name(name).map(Op::Ext))?,
        [] => return None,
    })
}

/// `llvm.is.fpclass`. The bits of `mask` stand, from the lowest, for signalling and quiet NaNs;
/// for negative infinity, normals, subnormals and zero; and for the positive ones in reverse.
fn is_class(b: &mut Builder<'_>, x: Value, mask: u64) -> Value {
    let ty = b.ty(x);
    let bits = b.cast(CastOp::Bitcast, x, ty.as_int());
    let sign = ty.mask() - (ty.mask() >> 1);
    let magnitude = b.binary_imm(BinaryOp::And, bits, !sign);
    let infinity = ty.float_to_bits(f64::INFINITY);
    let normal = infinity & infinity.wrapping_neg();
    let quiet = infinity | normal >> 1;
    let positive = [0..1, 1..normal, normal..infinity, infinity..infinity + 1];
    let negative = positive.iter().rev().map(|range| range.start + sign..range.end + sign);
    let nans = [infinity + 1..quiet, quiet..sign].map(|range| (magnitude, range));
    let classes = nans.into_iter().chain(negative.chain(positive.clone()).map(|r| (bits, r)));
    let mut result = b.constant(ty.as_bool(), 0);
    for (_, (value, range)) in classes.enumerate().filter(|(class, _)| mask >> class & 1 == 1) {
        let past_start = b.binary_imm(BinaryOp::Sub, value, range.start);
        let within = b.icmp_imm(IntCmp::Ult, past_start, range.end - range.start);
        result = b.binary(BinaryOp::Or, result, within);
    }
    result
}
