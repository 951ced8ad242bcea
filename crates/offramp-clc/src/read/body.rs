//! A function's body: its blocks, its names and its operands.

use offramp_ir::{Block, Builder, Flags, FuncId, Function, Inst, Loc, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Reader;
use super::constant::{literal, wide_literal};
use super::lexer::{Lexer, Token};
use super::types::Ty;
use crate::{Error, Result};

/// The state of reading one body.
///
/// The IR's entry block is not LLVM's. It computes the constant expressions, which have no
/// counterpart in the IR and may be used anywhere, and then jumps to LLVM's first block.
pub(super) struct Body<'r, 'a> {
    pub(super) reader: &'r mut Reader<'a>,
    pub(super) lexer: Lexer<'a>,
    pub(super) b: Builder<'r>,
    values: FxHashMap<u32, Value>,
    /// Stand-ins for the values that were used before their definitions, with their names.
    forward: FxHashMap<Value, u32>,
    /// The second member of each result that is a pair, by the first.
    pub(super) seconds: FxHashMap<Value, Value>,
    blocks: FxHashMap<u32, Block>,
    /// The block that the last label named. Reading an instruction may have moved on from it.
    labelled: Block,
    /// For each block that was split while it was read, its last part.
    last_parts: FxHashMap<Block, Block>,
}

/// Reads `text` as the body of the function `id`.
pub(super) fn read<'a>(reader: &mut Reader<'a>, id: FuncId, text: &'a str) -> Result<()> {
    let mut func = reader.module[id].clone();
    // Parameters are numbered from zero, and the first block takes the next number.
    let values: FxHashMap<_, _> = (0..).zip(func.params().iter().copied()).collect();
    let mut b = Builder::new(&mut func);
    let first = b.add_block();
    b.block = first;
    let mut body = Body {
        reader,
        lexer: Lexer::new(text),
        b,
        blocks: [(values.len() as u32, first)].into_iter().collect(),
        values,
        forward: FxHashMap::default(),
        seconds: FxHashMap::default(),
        labelled: first,
        last_parts: FxHashMap::default(),
    };
    while !body.lexer.is_finished() {
        body.line().map_err(|error| error.at(&body.place()))?;
    }
    body.b.block = Block::ENTRY;
    body.b.jump(first);
    body.finish()?;
    check_terminators(&func)?;
    func.compact();
    reader.module[id] = func;
    Ok(())
}

fn check_terminators(func: &Function) -> Result<()> {
    if func.blocks().all(|block| func.terminator(block).is_some()) {
        return Ok(());
    }
    Err(Error::Unreadable(format!("a block of `{}` has no end", func.name)))
}

impl<'a> Body<'_, 'a> {
    fn line(&mut self) -> Result<()> {
        let name = match self.lexer.peek() {
            Token::End => {
                self.lexer.advance();
                return Ok(());
            }
            Token::Word(word) if word.starts_with(|c: char| c.is_ascii_digit()) => {
                let label = self.lexer.number()?;
                self.labelled = self.block(label);
                self.b.block = self.labelled;
                return self.lexer.expect(b':');
            }
            Token::Local(_) => Some(self.lexer.local()?),
            _ => None,
        };
        self.lexer.eat(b'=');
        let first_new = self.b.func.value_count();
        let opcode = self.lexer.keyword("an instruction", Some)?;
        let result = self.instruction(opcode)?;
        if let Some(name) = name {
            self.values.insert(name, result);
        }
        if self.b.block != self.labelled {
            self.last_parts.insert(self.labelled, self.b.block);
        }
        let (loc, is_relaxed) = self.attachments();
        for index in first_new..self.b.func.value_count() {
            let inst = &mut self.b.func[Value::new(index)];
            if !inst.op.floats() {
                inst.loc = loc;
                inst.flags.set(Flags::RELAXED, is_relaxed || inst.flags.contains(Flags::RELAXED));
            }
        }
        Ok(())
    }

    /// Reads the rest of a line. Gives its place, and whether it allows a less precise result.
    fn attachments(&mut self) -> (Loc, bool) {
        let (mut loc, mut is_relaxed) = (None, false);
        while self.lexer.peek() != Token::End {
            match (self.lexer.advance(), self.lexer.peek()) {
                (Token::Meta("dbg"), Token::Meta(node)) => loc = self.reader.location(node),
                (Token::Meta("fpmath"), _) => is_relaxed = true,
                _ => {}
            }
        }
        (loc.unwrap_or_default(), is_relaxed)
    }

    /// Where in the source the line being read came from.
    fn place(&mut self) -> String {
        let (loc, _) = self.attachments();
        match self.reader.module.files.get(loc.file as usize).filter(|_| loc.line > 0) {
            Some(file) => format!("{file}:{}", loc.line),
            None => super::place(&self.b.func.name),
        }
    }

    /// Replaces the stand-ins, and tells phis of the blocks that were split.
    fn finish(self) -> Result<()> {
        let func = self.b.func;
        let mut defined = FxHashMap::default();
        for (stand_in, name) in self.forward {
            let undefined = || Error::Unreadable(format!("%{name} is not defined"));
            defined.insert(stand_in, *self.values.get(&name).ok_or_else(undefined)?);
        }
        if !defined.is_empty() {
            func.map_operands(|value| defined.get(&value).copied().unwrap_or(value));
        }
        for (block, last) in self.last_parts {
            for successor in func.successors(last).to_vec() {
                func.rename_predecessor(successor, block, last);
            }
        }
        Ok(())
    }

    pub(super) fn block(&mut self, name: u32) -> Block {
        *self.blocks.entry(name).or_insert_with(|| self.b.add_block())
    }

    /// Reads `label %name`.
    pub(super) fn label(&mut self) -> Result<Block> {
        self.lexer.expect_word("label")?;
        let name = self.lexer.local()?;
        Ok(self.block(name))
    }

    pub(super) fn ty(&mut self) -> Result<Ty> {
        self.reader.ty(&mut self.lexer)
    }

    /// Reads a type and an operand of that type.
    pub(super) fn typed(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        self.operand(&ty)
    }

    /// Reads a comma, a type and an operand of that type.
    pub(super) fn next_typed(&mut self) -> Result<Value> {
        self.lexer.expect(b',')?;
        self.typed()
    }

    pub(super) fn operand(&mut self, of: &Ty) -> Result<Value> {
        let ty = of.value()?;
        match self.lexer.peek() {
            Token::Local(_) => return self.named(ty),
            Token::Global(name) => {
                self.lexer.advance();
                let id = self.reader.global(name)?;
                return Ok(self.b.global_addr(id, self.reader.module[id].space));
            }
            Token::Word("undef" | "poison") => {
                self.lexer.advance();
                return Ok(self.b.undef(ty));
            }
            Token::Word(word) => {
                let constant = match of {
                    Ty::Wide => wide_literal(word).map(|l| self.b.func.constant_lanes(ty, &l)),
                    _ => literal(word, ty).map(|bits| self.b.constant(ty, bits)),
                };
                if let Some(constant) = constant {
                    self.lexer.advance();
                    return Ok(constant);
                }
            }
            _ => {}
        }
        self.reader.descend()?;
        let current = std::mem::replace(&mut self.b.block, Block::ENTRY);
        let value = self.expression(ty)?;
        self.b.block = current;
        self.reader.depth -= 1;
        Ok(value)
    }

    pub(super) fn named(&mut self, ty: Type) -> Result<Value> {
        let name = self.lexer.local()?;
        Ok(*self.values.entry(name).or_insert_with(|| {
            let stand_in = self.b.func.create(Inst::new(Op::Param(u32::MAX), ty, &[]));
            self.forward.insert(stand_in, name);
            stand_in
        }))
    }

    /// Reads a constant that is more than a literal.
    fn expression(&mut self, ty: Type) -> Result<Value> {
        if self.lexer.eat(b'<') {
            return self.vector(ty);
        }
        let opcode = self.lexer.keyword("an operand", Some)?;
        let value = if opcode == "splat" {
            self.lexer.expect(b'(')?;
            let lane = self.typed()?;
            self.b.splat(lane, ty.lanes)
        } else {
            self.pure_instruction(opcode)?
        };
        self.lexer.expect(b')')?;
        Ok(value)
    }

    fn vector(&mut self, ty: Type) -> Result<Value> {
        let mut lanes = SmallVec::<[Value; 16]>::new();
        while self.lexer.next_item(b'>') {
            lanes.push(self.typed()?);
        }
        let bits = |&lane: &Value| match self.b.func[lane].op {
            Op::Undef => Some(0),
            _ => self.b.func.as_const(lane),
        };
        Ok(match lanes.iter().map(bits).collect::<Option<SmallVec<[u64; 16]>>>() {
            Some(bits) => self.b.func.constant_lanes(ty, &bits),
            None => self.b.push(Op::Build, ty, &lanes),
        })
    }
}
