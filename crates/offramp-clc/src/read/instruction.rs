//! Every instruction but calls.

use offramp_ir::{
    AtomicOp, BinaryOp, CastOp, Fences, Flags, FloatCmp, IntCmp, Op, Order, Scope, Type, UnaryOp,
    Value,
};
use smallvec::SmallVec;

use super::attributes::{alignment, flag, flags};
use super::body::Body;
use super::lexer::Token;
use super::types::{Step, Ty, WIDE, starts_type};
use super::wide;
use crate::{Error, Result};

impl Body<'_, '_> {
    /// Reads an instruction from after its opcode up to its metadata, and gives its result.
    pub(super) fn instruction(&mut self, opcode: &str) -> Result<Value> {
        match opcode {
            "load" => self.load(),
            "store" => self.store(),
            "call" | "tail" | "notail" => self.call(),
            "alloca" => self.alloca(),
            "br" => self.branch(),
            "phi" => self.phi(),
            "ret" => {
                let result = if self.lexer.eat_word("void") { None } else { Some(self.typed()?) };
                Ok(self.b.push(Op::Return, Type::VOID, result.as_slice()))
            }
            "switch" => self.switch(),
            "unreachable" => Ok(self.b.push(Op::Unreachable, Type::VOID, &[])),
            "atomicrmw" => self.atomic_update(),
            "cmpxchg" => self.compare_exchange(),
            "extractvalue" => self.member_of_pair(),
            "fence" => {
                let fence = Op::Fence(self.ordering()?, Scope::System, Fences::all());
                Ok(self.b.push(fence, Type::VOID, &[]))
            }
            _ => self.pure_instruction(opcode),
        }
    }

    /// Reads an instruction that could also be a constant expression. One of those has a
    /// parenthesis after its flags, which is skipped here, and a type before every operand.
    pub(super) fn pure_instruction(&mut self, opcode: &str) -> Result<Value> {
        if let "icmp" | "fcmp" = opcode {
            return self.compare(opcode);
        }
        let flags = flags(&mut self.lexer);
        self.lexer.eat(b'(');
        let ty = self.ty()?;
        if opcode == "getelementptr" {
            return self.element_address(ty);
        }
        let x = self.operand(&ty)?;
        match opcode {
            "freeze" => Ok(x),
            "fneg" => Ok(self.b.push_with(Op::Unary(UnaryOp::FNeg), ty.value()?, &[x], flags)),
            "select" => {
                let (if_true, if_false) = (self.next_typed()?, self.next_typed()?);
                Ok(self.b.select(x, if_true, if_false))
            }
            "extractelement" | "insertelement" => self.lane(x, opcode == "insertelement"),
            "shufflevector" => self.shuffle(x),
            _ if self.lexer.eat_word("to") => self.cast(opcode, x, &ty),
            _ => {
                let unknown = || Error::unsupported(format!("LLVM's `{opcode}` instruction"));
                let op = BinaryOp::from_name(opcode).ok_or_else(unknown)?;
                let y = self.second_operand(&ty)?;
                match ty {
                    Ty::Wide => wide::binary(&mut self.b, op, x, y),
                    _ => Ok(self.b.push_with(Op::Binary(op), ty.value()?, &[x, y], flags)),
                }
            }
        }
    }

    fn second_operand(&mut self, ty: &Ty) -> Result<Value> {
        self.lexer.expect(b',')?;
        match self.lexer.peek() {
            word @ Token::Word(_) if starts_type(word) => self.typed(),
            _ => self.operand(ty),
        }
    }

    fn compare(&mut self, opcode: &str) -> Result<Value> {
        let mut flags = Flags::empty();
        let op = loop {
            let word = self.lexer.keyword("a comparison", Some)?;
            let op = match opcode {
                "icmp" => IntCmp::from_name(word).map(Op::ICmp),
                _ => FloatCmp::from_name(word).map(Op::FCmp),
            };
            match op {
                Some(op) => break op,
                None => flags |= flag(word),
            }
        };
        self.lexer.eat(b'(');
        let ty = self.ty()?;
        let (x, y) = (self.operand(&ty)?, self.second_operand(&ty)?);
        Ok(match (op, &ty) {
            (Op::ICmp(cmp), Ty::Wide) => wide::compare(&mut self.b, cmp, x, y),
            (op, _) => self.b.push_with(op, ty.value()?.as_bool(), &[x, y], flags),
        })
    }

    fn cast(&mut self, opcode: &str, x: Value, from: &Ty) -> Result<Value> {
        let to = self.ty()?;
        let op = match opcode {
            "addrspacecast" => CastOp::Space,
            _ => CastOp::from_name(opcode)
                .ok_or_else(|| Error::unsupported(format!("LLVM's `{opcode}` instruction")))?,
        };
        let ty = to.value()?;
        let b = &mut self.b;
        Ok(match op {
            CastOp::Bitcast => b.cast(op, x, ty),
            _ if matches!(to, Ty::Wide) => wide::extend(b, op, x)?,
            _ if matches!(from, Ty::Wide) => wide::narrow(b, op, x, ty),
            CastOp::Space if b.func.as_const(x) == Some(0) => b.constant(ty, 0),
            CastOp::PtrToInt => {
                let address = b.cast(op, x, b.ty(x).as_int());
                b.resize(address, ty, false)
            }
            CastOp::IntToPtr => {
                let address = b.resize(x, ty.as_int(), false);
                b.cast(op, address, ty)
            }
            _ => b.cast(op, x, ty),
        })
    }

    /// Reads the index of an element or a lane. Of 128 bits, only the low half can matter.
    fn index(&mut self) -> Result<Value> {
        let index = self.typed()?;
        if self.b.ty(index) != WIDE {
            return Ok(index);
        }
        Ok(wide::narrow(&mut self.b, CastOp::Trunc, index, Type::I64))
    }

    fn element_address(&mut self, pointee: Ty) -> Result<Value> {
        let mut address = self.next_typed()?;
        let mut ty = pointee.in_array();
        while self.lexer.eat(b',') && starts_type(self.lexer.peek()) {
            let index = self.index()?;
            let step;
            (step, ty) = ty.member(self.b.func.as_const(index))?;
            address = match step {
                Step::Scaled(stride) => self.b.ptr_index(address, index, stride),
                Step::Fixed(offset) => self.b.ptr_offset(address, offset.cast_signed()),
            };
        }
        Ok(address)
    }

    fn lane(&mut self, vector: Value, is_insert: bool) -> Result<Value> {
        let ty = self.b.ty(vector);
        let new = if is_insert { Some(self.next_typed()?) } else { None };
        self.lexer.expect(b',')?;
        let index = self.index()?;
        let known = self.b.func.as_const(index).and_then(|index| u16::try_from(index).ok());
        Ok(match (new, known.filter(|&lane| lane < ty.lanes)) {
            (None, Some(lane)) => self.b.extract(vector, lane),
            (None, None) => self.b.push(Op::ExtractDynamic, ty.element(), &[vector, index]),
            (Some(new), Some(lane)) => self.b.insert(vector, lane, new),
            (Some(new), None) => self.b.push(Op::InsertDynamic, ty, &[vector, new, index]),
        })
    }

    fn shuffle(&mut self, x: Value) -> Result<Value> {
        let (y, mask) = (self.next_typed()?, self.next_typed()?);
        let available = u64::from(self.b.ty(x).lanes) * 2;
        // An index may lie past both vectors: `.hi` of three lanes asks for a fourth.
        let pick = |lane| self.b.func.const_lane(mask, lane).filter(|&index| index < available);
        let lanes = (0..self.b.ty(mask).lanes.into()).map(|lane| pick(lane).unwrap_or(0) as u16);
        let lanes: SmallVec<[u16; 16]> = lanes.collect();
        Ok(self.b.shuffle(x, y, &lanes))
    }

    fn alloca(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        self.lexer.expect(b',')?;
        if starts_type(self.lexer.peek()) {
            return Err(Error::unsupported("a private array whose size is not a constant"));
        }
        Ok(self.b.slot(ty.size().max(1), alignment(&mut self.lexer)?))
    }

    fn load(&mut self) -> Result<Value> {
        let is_atomic = self.lexer.eat_word("atomic");
        let flags = flags(&mut self.lexer);
        let ty = self.ty()?.value()?;
        let pointer = self.next_typed()?;
        let op = if is_atomic {
            self.atomic(AtomicOp::Load)?
        } else {
            Op::Load { align: self.align()? }
        };
        if ty == Type::I1 {
            let byte = self.b.push_with(op, Type::I8, &[pointer], flags);
            return Ok(self.b.cast(CastOp::Trunc, byte, ty));
        }
        Ok(self.b.push_with(op, ty, &[pointer], flags))
    }

    fn store(&mut self) -> Result<Value> {
        let is_atomic = self.lexer.eat_word("atomic");
        let flags = flags(&mut self.lexer);
        let (mut value, pointer) = (self.typed()?, self.next_typed()?);
        // clang keeps a function's `bool` result in memory as one bit, which takes a byte.
        if self.b.ty(value) == Type::I1 {
            value = self.b.resize(value, Type::I8, false);
        }
        let op = if is_atomic {
            self.atomic(AtomicOp::Store)?
        } else {
            Op::Store { align: self.align()? }
        };
        Ok(self.b.push_with(op, Type::VOID, &[pointer, value], flags))
    }

    fn align(&mut self) -> Result<u32> {
        self.lexer.expect(b',')?;
        alignment(&mut self.lexer)
    }

    /// Reads the ordering of an atomic instruction. These come only from clang's own built-ins,
    /// such as `__sync_fetch_and_add`, and are all given the widest scope.
    fn ordering(&mut self) -> Result<Order> {
        if self.lexer.eat_word("syncscope") {
            self.lexer.skip_parentheses();
        }
        self.lexer.keyword("an ordering", |word| match word {
            "unordered" | "monotonic" => Some(Order::Relaxed),
            _ => Order::from_name(word),
        })
    }

    fn atomic(&mut self, op: AtomicOp) -> Result<Op> {
        Ok(Op::Atomic(op, self.ordering()?, Scope::System))
    }

    fn atomic_update(&mut self) -> Result<Value> {
        self.lexer.eat_word("volatile");
        let op = match self.lexer.keyword("an atomic operation", Some)? {
            "xchg" => AtomicOp::Exchange,
            "min" => AtomicOp::SMin,
            "max" => AtomicOp::SMax,
            name => AtomicOp::from_name(name)
                .ok_or_else(|| Error::unsupported(format!("an atomic `{name}`")))?,
        };
        let (pointer, value) = (self.typed()?, self.next_typed()?);
        let op = self.atomic(op)?;
        Ok(self.b.push(op, self.b.ty(value), &[pointer, value]))
    }

    fn compare_exchange(&mut self) -> Result<Value> {
        flags(&mut self.lexer);
        let args = [self.typed()?, self.next_typed()?, self.next_typed()?];
        let [_, expected, _] = args;
        let op = Op::Atomic(AtomicOp::CompareExchange, Order::SeqCst, Scope::System);
        let old = self.b.push(op, self.b.ty(expected), &args);
        let succeeded = self.b.icmp(IntCmp::Eq, old, expected);
        self.seconds.insert(old, succeeded);
        Ok(old)
    }

    fn member_of_pair(&mut self) -> Result<Value> {
        self.ty()?;
        let first = self.named(Type::VOID)?;
        self.lexer.expect(b',')?;
        match (self.lexer.number()?, self.seconds.get(&first)) {
            (0, Some(_)) => Ok(first),
            (1, Some(&second)) => Ok(second),
            _ => Err(Error::unsupported("a clang built-in that returns a struct")),
        }
    }

    fn branch(&mut self) -> Result<Value> {
        if self.lexer.peek() == Token::Word("label") {
            let target = self.label()?;
            return Ok(self.b.push(Op::Jump(target), Type::VOID, &[]));
        }
        let condition = self.typed()?;
        self.lexer.expect(b',')?;
        let if_true = self.label()?;
        self.lexer.expect(b',')?;
        let targets = [if_true, self.label()?];
        Ok(self.b.push(Op::Branch(targets), Type::VOID, &[condition]))
    }

    fn switch(&mut self) -> Result<Value> {
        let Ty::Value(ty) = self.ty()? else {
            return Err(Error::unsupported("a `switch` on `long long`"));
        };
        let selector = self.operand(&Ty::Value(ty))?;
        self.lexer.expect(b',')?;
        let default = self.label()?;
        self.lexer.expect(b'[')?;
        let mut cases = Vec::new();
        // Each case, and the closing bracket, starts a line.
        while self.lexer.advance() == Token::End && !self.lexer.eat(b']') {
            let case = self.typed()?;
            let case = self.b.func.as_const(case).ok_or_else(|| self.lexer.expected("a case"))?;
            self.lexer.expect(b',')?;
            cases.push((case, self.label()?));
        }
        self.b.switch(selector, &cases, default);
        Ok(selector)
    }

    fn phi(&mut self) -> Result<Value> {
        flags(&mut self.lexer);
        let ty = self.ty()?;
        let mut incoming = Vec::new();
        while self.lexer.eat(b'[') {
            let value = self.operand(&ty)?;
            self.lexer.expect(b',')?;
            let name = self.lexer.local()?;
            incoming.push((self.block(name), value));
            self.lexer.expect(b']')?;
            self.lexer.eat(b',');
        }
        // LLVM has an entry for each edge, and the IR one for each predecessor.
        incoming.sort_by_key(|&(block, _)| block);
        incoming.dedup();
        Ok(self.b.phi(ty.value()?, &incoming))
    }
}
