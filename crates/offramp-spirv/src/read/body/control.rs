//! Blocks, phis, terminators and calls.

use std::collections::VecDeque;

use offramp_ir::{Block, Function, Loc, Op, Space, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op as Spv;

use super::{Body, Operand};
use crate::error::{Result, bail, ensure, error};
use crate::read::decode::{Id, Instruction, Operands};
use crate::read::{FunctionText, Reader};

/// Reads the blocks of function `id` into `func`. They are read as jumps reach them, so each comes
/// after those that dominate it, whatever their order in the module, and dead ones are left out.
pub(in crate::read) fn read<'m>(
    reader: &mut Reader<'m>,
    func: &mut Function,
    id: Id,
    text: FunctionText<'m>,
) -> Result<()> {
    let callee = reader.callee(id)?;
    let (result, params) = (callee.result, callee.params.clone());
    let mut body = Body::new(reader, func);
    let values = body.b.func.params().to_vec();
    for (param, &value) in params.iter().rev().zip(values.iter().rev()) {
        body.define(param.id, Operand { value, ty: param.ty, packed: false })?;
    }
    let mut walk = Walk::new(body, result, text)?;
    while let Some((block, instructions)) = walk.queue.pop_front() {
        walk.block(block, instructions)?;
    }
    walk.finish_phis()
}

/// A phi whose operands are read once all blocks have been.
struct Phi<'m> {
    instruction: Instruction<'m>,
    /// The IR's phi or, for a struct or array, the slot that each predecessor writes.
    value: Value,
}

struct Walk<'a, 'm> {
    body: Body<'a, 'm>,
    result: Id,
    labels: FxHashMap<Id, FunctionText<'m>>,
    reached: FxHashMap<Id, Block>,
    queue: VecDeque<(Block, FunctionText<'m>)>,
    phis: Vec<Phi<'m>>,
}

impl<'a, 'm> Walk<'a, 'm> {
    fn new(body: Body<'a, 'm>, result: Id, text: FunctionText<'m>) -> Result<Self> {
        let (mut labels, mut reached) = (FxHashMap::default(), FxHashMap::default());
        let mut queue = VecDeque::new();
        for block in text.chunk_by(|_, next| next.op != Spv::Label) {
            let label = block[0].read(Operands::word)?;
            ensure!(
                labels.insert(label, &block[1..]).is_none(),
                Invalid,
                "%{label} is defined twice"
            );
            if queue.is_empty() {
                reached.insert(label, Block::ENTRY);
                queue.push_back((Block::ENTRY, &block[1..]));
            }
        }
        Ok(Self { body, result, labels, reached, queue, phis: Vec::new() })
    }

    fn block(&mut self, block: Block, instructions: FunctionText<'m>) -> Result<()> {
        self.body.b.block = block;
        self.body.b.loc = Loc::default();
        for &instruction in instructions {
            instruction.read(|operands| self.instruction(instruction, operands))?;
            if self.body.b.func.terminator(block).is_some() {
                return Ok(());
            }
        }
        bail!(Invalid, "a block of `{}` does not end in a branch or return", self.body.b.func.name)
    }

    fn instruction(
        &mut self,
        instruction: Instruction<'m>,
        operands: &mut Operands<'m>,
    ) -> Result<()> {
        match instruction.op {
            Spv::Phi => self.start_phi(instruction, operands)?,
            Spv::Branch => {
                let target = self.target(operands)?;
                self.body.b.jump(target);
            }
            Spv::BranchConditional => {
                let condition = self.body.next(operands)?;
                let (if_true, if_false) = (self.target(operands)?, self.target(operands)?);
                self.body.b.branch(condition, if_true, if_false);
            }
            Spv::Switch => self.switch(operands)?,
            Spv::Return => self.body.b.ret(None),
            Spv::ReturnValue => self.return_value(operands.word()?)?,
            Spv::Unreachable => _ = self.body.b.push(Op::Unreachable, Type::VOID, &[]),
            op => self.body.instruction(op, operands)?,
        }
        Ok(())
    }

    fn target(&mut self, operands: &mut Operands<'_>) -> Result<Block> {
        let label = operands.word()?;
        let text = *(self.labels.get(&label))
            .ok_or_else(|| error!(Invalid, "%{label} is not a label of this function"))?;
        Ok(*self.reached.entry(label).or_insert_with(|| {
            let block = self.body.b.add_block();
            self.queue.push_back((block, text));
            block
        }))
    }

    fn switch(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let selector = self.body.next_typed(operands)?;
        let odd_bits = self.body.reader.types.get(selector.ty)?.odd_bits;
        let bits = odd_bits.unwrap_or(self.body.b.ty(selector.value).bits());
        let default = self.target(operands)?;
        let mut cases = Vec::new();
        while !operands.is_empty() {
            cases.push((operands.literal(bits)?, self.target(operands)?));
        }
        self.body.b.switch(selector.value, &cases, default);
        Ok(())
    }

    fn return_value(&mut self, id: Id) -> Result<()> {
        if self.body.reader.types.get(self.result)?.is_aggregate() {
            let to = self.body.b.func.params()[0];
            self.body.store_aligned(to, self.result, id)?;
            self.body.b.ret(None);
        } else {
            let value = self.body.operand_of(self.result, id)?;
            self.body.b.ret(Some(value));
        }
        Ok(())
    }

    /// A struct or array arrives in one slot and is copied to another, so that phis that read one
    /// another all see the old values.
    fn start_phi(
        &mut self,
        instruction: Instruction<'m>,
        operands: &mut Operands<'_>,
    ) -> Result<()> {
        let [ty, id] = operands.words()?;
        let body = &mut self.body;
        let layout = body.reader.types.layout(ty)?;
        let (incoming, value) = match body.reader.types.get(ty)?.value_type() {
            Some(ty) => {
                let phi = body.b.phi(ty, &[]);
                (phi, phi)
            }
            None => {
                let incoming = body.slot(layout);
                (incoming, body.private_copy(incoming, layout))
            }
        };
        self.phis.push(Phi { instruction, value: incoming });
        body.define(id, Operand { value, ty, packed: false })
    }

    fn finish_phis(&mut self) -> Result<()> {
        self.body.b.loc = Loc::default();
        for Phi { instruction, value } in std::mem::take(&mut self.phis) {
            instruction.read(|operands| self.finish_phi(value, operands))?;
        }
        Ok(())
    }

    fn finish_phi(&mut self, phi: Value, operands: &mut Operands<'_>) -> Result<()> {
        let [ty, _] = operands.words()?;
        let mut seen = FxHashSet::default();
        while !operands.is_empty() {
            let [id, label] = operands.words()?;
            let Some(&block) = self.reached.get(&label).filter(|&&block| seen.insert(block)) else {
                continue;
            };
            // An operand may take instructions to make, which go at the end of its predecessor.
            let body = &mut self.body;
            body.b.block = block;
            let terminator = body.b.func[block].insts.pop();
            if body.b.func[phi].op.is_phi() {
                let value = body.operand_of(ty, id)?;
                body.b.func[phi].add_incoming(block, value);
            } else {
                body.store_aligned(phi, ty, id)?;
            }
            body.b.func[block].insts.extend(terminator);
        }
        Ok(())
    }
}

impl Body<'_, '_> {
    pub(super) fn call(&mut self, operands: &mut Operands<'_>) -> Result<Value> {
        let callee = self.reader.callee(operands.word()?)?;
        let (function, result, ids) = (callee.function, callee.result, operands.rest());
        let (found, expected) = (ids.len(), callee.params.len());
        let func = &self.reader.module[function];
        ensure!(
            found == expected,
            Invalid,
            "`{}` takes {expected} arguments, not {found}",
            func.name
        );
        let (params, ret) = (callee.params.clone(), func.ret);

        let info = self.reader.types.get(result)?;
        let slot = info.is_aggregate().then_some(info.layout).map(|layout| self.slot(layout));
        let mut args = Vec::from_iter(slot);
        for (param, &id) in params.iter().zip(ids) {
            let value = self.operand_of(param.ty, id)?;
            let info = self.reader.types.get(param.ty)?;
            let must_move = info.is_aggregate() && self.b.ty(value) != Type::ptr(Space::Private);
            args.push(match param.by_value.or(must_move.then_some(info.layout)) {
                Some(layout) => self.private_copy(value, layout),
                None => value,
            });
        }
        let value = self.b.call(function, ret, &args);
        Ok(slot.unwrap_or(value))
    }
}
