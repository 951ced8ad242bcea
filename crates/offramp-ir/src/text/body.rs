//! Reads the blocks and instructions of one function.

use rustc_hash::FxHashMap;

use super::lex::{Line, Parsed, parse_lane, parse_type};
use super::parse::{Symbols, parse_attribute, parse_image_type};
use super::print::BARE;
use crate::host::op::CpuOp;
use crate::{
    ArgInfo, AtomicOp, BinaryOp, Block, CastOp, Combine, Conversion, ExtOp, FloatCmp, Function,
    GroupOp, ImageOp, Inst, IntCmp, Loc, Op, Order, Query, Register, Rounding, Scope, Space,
    SwitchTable, Type, UnaryOp, Value,
};

/// A function being read. A name gets its index when it is first seen, defined or not.
pub(super) struct Body<'a> {
    func: Function,
    values: FxHashMap<&'a str, (Value, bool)>,
    blocks: FxHashMap<&'a str, Block>,
    /// The blocks in the order of their labels, which becomes their numbering.
    labels: Vec<Block>,
}

impl<'a> Body<'a> {
    pub(super) fn new(func: Function, params: &[&'a str]) -> Self {
        let values = params.iter().zip(func.params()).map(|(&name, &param)| (name, (param, true)));
        Self { values: values.collect(), func, blocks: FxHashMap::default(), labels: Vec::new() }
    }

    pub(super) fn finish(mut self) -> Parsed<Function> {
        let undefined = self.values.iter().filter(|(_, value)| !value.1).map(|(name, _)| name);
        let unlabelled =
            self.blocks.iter().filter(|&(_, &block)| self.func[block].insts.is_empty());
        if let Some(name) = undefined.chain(unlabelled.map(|(name, _)| name)).min() {
            return Err(format!("`{name}` is never defined"));
        }
        let mut number = vec![Block::ENTRY; self.labels.len()];
        let mut contents = Vec::new();
        for (index, &block) in self.labels.iter().enumerate() {
            number[block.index()] = Block::new(index);
            contents.push(std::mem::take(&mut self.func[block]));
        }
        for (index, data) in contents.into_iter().enumerate() {
            self.func[Block::new(index)] = data;
        }
        for value in self.func.values() {
            self.func[value].op.blocks_mut().iter_mut().for_each(|to| *to = number[to.index()]);
        }
        let types = self.func.param_types();
        if let Some(info) = self.func.kernel.as_mut().filter(|info| info.args.is_empty()) {
            info.args = types.into_iter().map(ArgInfo::of_type).collect();
        }
        Ok(self.func)
    }

    fn block(&mut self, line: &mut Line<'a>) -> Parsed<Block> {
        let name = line.named(|word| (!word.is_empty()).then_some(word))?;
        Ok(*self.blocks.entry(name).or_insert_with(|| self.func.add_block()))
    }

    fn value(&mut self, name: &'a str) -> &mut (Value, bool) {
        let placeholder = || (self.func.create(Inst::new(Op::Return, Type::VOID, &[])), false);
        self.values.entry(name).or_insert_with(placeholder)
    }

    pub(super) fn parse_line(&mut self, line: &mut Line<'a>, symbols: &Symbols) -> Parsed<()> {
        let mut start = line.clone();
        let first = line.word();
        if !line.eat(":") {
            if let Some(info) = &mut self.func.kernel
                && parse_attribute(first, line, info)?
            {
                return Ok(());
            }
            let inst = self.instruction(first, Type::VOID, line, symbols)?;
            let value = self.func.create(inst);
            return self.place(value);
        }
        if line.is_done() {
            let block = self.block(&mut start)?;
            if self.labels.last() == Some(&block) || !self.func[block].insts.is_empty() {
                return Err(format!("`{first}` is defined twice"));
            }
            self.labels.push(block);
            return Ok(());
        }
        let ty = line.ty()?;
        line.expect("=")?;
        let (value, defined) = self.value(first);
        if std::mem::replace(defined, true) {
            return Err(format!("`{first}` is defined twice"));
        }
        let value = *value;
        self.func[value] = self.instruction(line.word(), ty, line, symbols)?;
        self.place(value)
    }

    fn place(&mut self, value: Value) -> Parsed<()> {
        if !self.func[value].op.floats() {
            let block = *self.labels.last().ok_or("expected a block's label")?;
            self.func[block].insts.push(value);
        }
        Ok(())
    }

    fn instruction(
        &mut self,
        name: &str,
        ty: Type,
        line: &mut Line<'a>,
        symbols: &Symbols,
    ) -> Parsed<Inst> {
        let op = if line.eat("(") {
            let op = self.operation(name, line, symbols)?;
            line.expect(")")?;
            op
        } else {
            bare_operation(name).ok_or_else(|| format!("`{name}` is no operation"))?
        };
        let mut inst = Inst::new(op, ty, &[]);
        while let Some(word) = line.maybe(|word| (!word.is_empty()).then_some(word)) {
            inst.args.push(match parse_type(word) {
                Some(ty) => self.constant(ty, line, symbols)?,
                None => self.value(word).0,
            });
        }
        inst.flags = line.flags("+");
        if line.eat("#") {
            let file = line.number()?;
            line.expect(":")?;
            inst.loc = Loc { file, line: line.number()? };
        }
        Ok(inst)
    }

    fn constant(&mut self, ty: Type, line: &mut Line<'a>, symbols: &Symbols) -> Parsed<Value> {
        let lane = |line: &mut Line<'a>| line.named(|word| parse_lane(ty, word));
        if line.eat("undef") {
            Ok(self.func.undef(ty))
        } else if line.clone().eat("@") {
            Ok(self.func.create(Inst::new(Op::GlobalAddr(symbols.global(line)?), ty, &[])))
        } else if line.eat("(") {
            let lanes = line.list(lane)?;
            line.expect(")")?;
            Ok(self.func.constant_lanes(ty, &lanes))
        } else {
            Ok(self.func.constant(ty, lane(line)?))
        }
    }

    fn operation(&mut self, name: &str, line: &mut Line<'a>, symbols: &Symbols) -> Parsed<Op> {
        let scope = |line: &mut Line<'a>| line.named(Scope::from_name);
        let order = |line: &mut Line<'a>| line.named(Order::from_name);
        Ok(match name {
            "slot" => Op::Slot { size: line.number()?, align: line.number()? },
            "phi" => Op::Phi(line.list(|line| self.block(line))?),
            "icmp" => Op::ICmp(line.named(IntCmp::from_name)?),
            "fcmp" => Op::FCmp(line.named(FloatCmp::from_name)?),
            "extract" => Op::Extract(line.number()?),
            "insert" => Op::Insert(line.number()?),
            "shuffle" => Op::Shuffle(line.list(Line::number)?.into()),
            "load" => Op::Load { align: line.number()? },
            "store" => Op::Store { align: line.number()? },
            "masked_load" => Op::MaskedLoad { align: line.number()? },
            "masked_store" => Op::MaskedStore { align: line.number()? },
            "gather" => Op::Gather { align: line.number()?, scale: line.number()? },
            "scatter" => Op::Scatter { align: line.number()?, scale: line.number()? },
            "atomic" => Op::Atomic(line.named(AtomicOp::from_name)?, order(line)?, scope(line)?),
            "fence" => Op::Fence(order(line)?, scope(line)?, line.flags("")),
            "barrier" => Op::Barrier {
                execution: scope(line)?,
                memory: scope(line)?,
                fences: line.flags(""),
            },
            "argument" => Op::Arg(line.number()?),
            "register" => Op::Register(line.named(Register::from_name)?, line.number()?),
            "is_space" => Op::IsSpace(line.named(Space::from_name)?),
            "jump" => Op::Jump(self.block(line)?),
            "branch" => Op::Branch([self.block(line)?, self.block(line)?]),
            "switch" => {
                let default = self.block(line)?;
                let cases = line.list(|line| Ok((line.number::<u64>()?, self.block(line)?)))?;
                let (cases, mut targets): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
                targets.push(default);
                Op::Switch(Box::new(SwitchTable { cases, targets }))
            }
            "call" => Op::Call(symbols.function(line)?),
            "ext" => Op::Ext(line.named(ExtOp::from_name)?),
            "convert" => Op::Convert(Conversion {
                from_signed: line.named(parse_sign)?,
                to_signed: line.named(parse_sign)?,
                rounding: line.named(Rounding::from_name)?,
                saturate: line.eat("saturate"),
            }),
            "query" => Op::Query(line.named(Query::from_name)?, line.number()?),
            "group" => Op::Group(
                scope(line)?,
                line.named(GroupOp::from_name)?,
                line.maybe(Combine::from_name),
            ),
            "async_copy" => Op::AsyncCopy { element_bytes: line.number()? },
            "memcopy" => Op::MemCopy { align: line.number()? },
            "memset" => Op::MemSet { align: line.number()? },
            "image" => Op::Image(line.named(ImageOp::from_name)?, parse_image_type(line)?),
            "texture_handle" => Op::TextureHandle { arg: line.number()?, sampler: line.number()? },
            "cpu" => Op::Cpu(line.named(CpuOp::from_name)?),
            "texture" => Op::Texture(line.number()?),
            "check" => Op::Check(line.number()?),
            _ => return Err(format!("`{name}` is no operation with parentheses")),
        })
    }
}

fn bare_operation(name: &str) -> Option<Op> {
    let listed = BARE.iter().find(|(text, _)| *text == name).map(|(_, op)| op.clone());
    listed
        .or_else(|| UnaryOp::from_name(name).map(Op::Unary))
        .or_else(|| BinaryOp::from_name(name).map(Op::Binary))
        .or_else(|| CastOp::from_name(name).map(Op::Cast))
}

fn parse_sign(word: &str) -> Option<bool> {
    match word {
        "signed" => Some(true),
        "unsigned" => Some(false),
        _ => None,
    }
}
