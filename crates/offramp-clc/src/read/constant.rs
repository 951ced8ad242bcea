//! Literals, and the initial values of variables.

use offramp_ir::{GlobalId, Relocation, Scalar, Type};

use super::Reader;
use super::lexer::{Lexer, Token, unescape};
use super::types::Ty;
use crate::{Error, Result};

/// How far into a variable its last byte that is not zero may lie.
const MAX_INITIALISED_BYTES: u64 = 1 << 30;

/// The bits of `word` as a scalar of type `ty`, if it is a literal.
pub(super) fn literal(word: &str, ty: Type) -> Option<u64> {
    match word {
        "true" => Some(1),
        "false" | "null" | "zeroinitializer" => Some(0),
        _ if ty.is_float() => float_literal(word, ty),
        _ => word.parse::<i64>().ok().map(|number| number.cast_unsigned() & ty.mask()),
    }
}

/// The low and high halves of `word`, if it is an integer literal.
pub(super) fn wide_literal(word: &str) -> Option<[u64; 2]> {
    let number: i128 = word.parse().ok()?;
    Some([number as u64, (number >> u64::BITS) as u64])
}

/// A literal is the type's own bits after `0xH` or `f0x`, and otherwise a `double` that the type
/// holds exactly.
fn float_literal(word: &str, ty: Type) -> Option<u64> {
    if let Some(digits) = word.strip_prefix("0xH").or_else(|| word.strip_prefix("f0x")) {
        return u64::from_str_radix(digits, 16).ok();
    }
    let number = match word.strip_prefix("0x") {
        Some(digits) => f64::from_bits(u64::from_str_radix(digits, 16).ok()?),
        None => word.parse().ok()?,
    };
    if number.is_nan() && ty.scalar == Scalar::F32 {
        // A conversion would make a signalling NaN quiet.
        let fraction = number.to_bits() & ((1 << (f64::MANTISSA_DIGITS - 1)) - 1);
        let infinity = f32::INFINITY.copysign(if number.is_sign_negative() { -1.0 } else { 1.0 });
        let fraction = fraction >> (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS);
        return Some(u64::from(infinity.to_bits()) | fraction);
    }
    Some(ty.float_to_bits(number))
}

/// A number, or that many bytes past the address of a variable.
#[derive(Clone, Copy)]
struct Address {
    base: Option<GlobalId>,
    bits: u64,
}

impl<'a> Reader<'a> {
    /// Reads a constant of type `ty` into the variable `id` at `offset`.
    pub(super) fn initialise(
        &mut self,
        id: GlobalId,
        ty: &Ty,
        offset: u64,
        lexer: &mut Lexer<'a>,
    ) -> Result<()> {
        match (lexer.peek(), ty) {
            (Token::Word("zeroinitializer" | "undef" | "poison"), _) => {
                lexer.advance();
                Ok(())
            }
            (Token::Word("c"), _) => {
                lexer.advance();
                self.write(id, offset, &unescape(lexer.string()?))
            }
            (Token::Punct(b'[' | b'{' | b'<'), _) => self.initialise_members(id, ty, offset, lexer),
            (Token::Word("splat"), Ty::Value(vector)) => {
                lexer.advance();
                lexer.expect(b'(')?;
                let lane = self.typed_address(lexer)?.bits.to_le_bytes();
                lexer.expect(b')')?;
                let lane = &lane[..vector.lane_bytes() as usize];
                self.write(id, offset, &lane.repeat(vector.lanes.into()))
            }
            (_, Ty::Wide) => {
                let halves = lexer.keyword("an integer", wide_literal)?;
                self.write(id, offset, halves.map(u64::to_le_bytes).as_flattened())
            }
            _ => {
                let ty = ty.value()?;
                let Address { base, bits } = self.address(ty, lexer)?;
                let Some(target) = base else {
                    return self.write(id, offset, &bits.to_le_bytes()[..ty.lane_bytes() as usize]);
                };
                let addend = bits.cast_signed();
                self.module[id].relocations.push(Relocation { offset, target, addend });
                Ok(())
            }
        }
    }

    fn initialise_members(
        &mut self,
        id: GlobalId,
        ty: &Ty,
        offset: u64,
        lexer: &mut Lexer<'a>,
    ) -> Result<()> {
        self.descend()?;
        let opening = lexer.advance();
        let is_packed = opening == Token::Punct(b'<') && lexer.eat(b'{');
        let close = match opening {
            Token::Punct(b'[') => b']',
            Token::Punct(b'<') if !is_packed => b'>',
            _ => b'}',
        };
        let mut index = 0;
        while lexer.next_item(close) {
            let (step, _) = ty.member(Some(index))?;
            let member = self.ty(lexer)?;
            self.initialise(id, &member, offset.saturating_add(step.offset(index)), lexer)?;
            index += 1;
        }
        self.depth -= 1;
        if is_packed { lexer.expect(b'>') } else { Ok(()) }
    }

    fn write(&mut self, id: GlobalId, offset: u64, bytes: &[u8]) -> Result<()> {
        let end = offset.saturating_add(bytes.len() as u64);
        if end > MAX_INITIALISED_BYTES {
            let what = format!("an initial value of more than {MAX_INITIALISED_BYTES} bytes");
            return Err(Error::unsupported(what));
        }
        let init = &mut self.module[id].init;
        init.resize(init.len().max(end as usize), 0);
        init[offset as usize..end as usize].copy_from_slice(bytes);
        Ok(())
    }

    fn typed_address(&mut self, lexer: &mut Lexer<'a>) -> Result<Address> {
        let ty = self.value_type(lexer)?;
        self.address(ty, lexer)
    }

    /// Evaluates a scalar constant.
    fn address(&mut self, ty: Type, lexer: &mut Lexer<'a>) -> Result<Address> {
        let word = match lexer.peek() {
            Token::Global(name) => {
                lexer.advance();
                return Ok(Address { base: Some(self.global(name)?), bits: 0 });
            }
            _ => lexer.keyword("a constant", Some)?,
        };
        if let Some(bits) = literal(word, ty) {
            return Ok(Address { base: None, bits });
        }
        self.descend()?;
        super::attributes::flags(lexer);
        lexer.expect(b'(')?;
        let address = self.evaluate(word, lexer)?;
        self.depth -= 1;
        let fits = |address: &Address| address.base.is_none() || ty.bits() == u64::BITS;
        let unknown = || Error::unsupported(format!("`{word}` of an address in an initial value"));
        address.filter(fits).ok_or_else(unknown)
    }

    /// Evaluates a constant expression, from after its opening parenthesis. `None` if the result
    /// is not a fixed distance from one address.
    fn evaluate(&mut self, opcode: &str, lexer: &mut Lexer<'a>) -> Result<Option<Address>> {
        if opcode == "getelementptr" {
            return self.element_address(lexer).map(Some);
        }
        let x = self.typed_address(lexer)?;
        let result = if lexer.eat_word("to") {
            self.ty(lexer)?;
            matches!(opcode, "addrspacecast" | "bitcast" | "ptrtoint" | "inttoptr").then_some(x)
        } else {
            lexer.expect(b',')?;
            let y = self.typed_address(lexer)?;
            match (opcode, y.base) {
                ("add", None) => Some(Address { bits: x.bits.wrapping_add(y.bits), ..x }),
                ("sub", None) => Some(Address { bits: x.bits.wrapping_sub(y.bits), ..x }),
                _ => None,
            }
        };
        lexer.expect(b')')?;
        Ok(result)
    }

    fn element_address(&mut self, lexer: &mut Lexer<'a>) -> Result<Address> {
        let mut ty = self.ty(lexer)?.in_array();
        lexer.expect(b',')?;
        let mut address = self.typed_address(lexer)?;
        while lexer.next_item(b')') {
            self.ty(lexer)?;
            let index = lexer.number::<i64>()?.cast_unsigned();
            let step;
            (step, ty) = ty.member(Some(index))?;
            address.bits = address.bits.wrapping_add(step.offset(index));
        }
        Ok(address)
    }
}
