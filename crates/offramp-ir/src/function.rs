//! Functions, their blocks and their instructions.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{KernelInfo, Linkage, Op, Type, cfg};

entity! {
    /// An instruction of one function, and its result.
    Value, "v"
}

entity! {
    /// A basic block of one function.
    Block, "b"
}

impl Block {
    /// Where a function starts. Nothing jumps to it.
    pub const ENTRY: Self = Self(0);
}

bitflags::bitflags! {
    /// What an instruction may assume or must respect. All but `VOLATILE` and `RACY` may be ignored.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct Flags: u16 {
        /// A result that the program uses did not overflow as a signed number.
        const NSW = 1;
        /// A result that the program uses did not overflow as an unsigned number.
        const NUW = 1 << 1;
        /// May fuse with another operation that has this flag.
        const CONTRACT = 1 << 2;
        /// No operand or result is NaN.
        const NO_NAN = 1 << 3;
        /// No operand or result is infinite.
        const NO_INF = 1 << 4;
        /// The sign of a zero does not matter.
        const NO_SIGNED_ZERO = 1 << 5;
        /// A division may multiply by the reciprocal.
        const RECIPROCAL = 1 << 6;
        /// May be reassociated.
        const REASSOCIATE = 1 << 7;
        /// The precision of `-cl-fast-relaxed-math` is enough.
        const APPROX = 1 << 8;
        /// OpenCL's default for `float` is enough: 2.5 ulp for division and 3 for a square root.
        const RELAXED = 1 << 9;
        /// The access happens exactly as written.
        const VOLATILE = 1 << 10;
        /// Nothing writes the loaded memory during the launch.
        const INVARIANT = 1 << 11;
        /// The load may race with a write. It gives one value all the same, and is not repeated.
        const RACY = 1 << 12;
        /// The branch hardly ever takes its first target.
        const RARE = 1 << 13;
        /// All that `-cl-fast-relaxed-math` allows.
        const FAST = 0b11_1111_1100;
    }
}

/// A place in the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loc {
    /// An index into [`Module::files`](crate::Module).
    pub file: u32,
    /// Counted from 1; 0 when unknown.
    pub line: u32,
}

/// One instruction.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// The type of its result, or [`Type::VOID`].
    pub ty: Type,
    /// Its operands.
    pub args: SmallVec<[Value; 4]>,
    /// What it may assume.
    pub flags: Flags,
    /// Where it came from.
    pub loc: Loc,
}

impl Inst {
    /// An instruction with no flags and no location.
    pub fn new(op: Op, ty: Type, args: &[Value]) -> Self {
        Self {
            op,
            ty,
            args: SmallVec::from_slice(args),
            flags: Flags::empty(),
            loc: Loc::default(),
        }
    }

    /// The predecessors and values of a phi; nothing for any other instruction.
    pub fn incoming(&self) -> impl Iterator<Item = (Block, Value)> + '_ {
        let blocks = match &self.op {
            Op::Phi(blocks) => blocks.as_slice(),
            _ => &[],
        };
        blocks.iter().copied().zip(self.args.iter().copied())
    }

    /// The value that a phi takes when entered from `pred`.
    pub fn incoming_from(&self, pred: Block) -> Option<Value> {
        self.incoming().find_map(|(block, value)| (block == pred).then_some(value))
    }

    /// Adds an entry to a phi.
    pub fn add_incoming(&mut self, pred: Block, value: Value) {
        if let Op::Phi(blocks) = &mut self.op {
            blocks.push(pred);
            self.args.push(value);
        }
    }

    /// Keeps the entries of a phi whose predecessor passes `keep`.
    pub fn retain_incoming(&mut self, mut keep: impl FnMut(Block) -> bool) {
        if self.op.is_phi() {
            let (blocks, args) = self.incoming().filter(|&(block, _)| keep(block)).unzip();
            self.op = Op::Phi(blocks);
            self.args = args;
        }
    }

    /// Whether the instruction must run even if its result is not used.
    pub fn has_effect(&self) -> bool {
        match self.op {
            Op::Load { .. } | Op::MaskedLoad { .. } | Op::Gather { .. } => {
                self.flags.contains(Flags::VOLATILE)
            }
            Op::Phi(_) => false,
            _ => !self.op.is_pure() && !self.op.floats(),
        }
    }
}

/// The contents of a block.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BlockData {
    /// Phis, then other instructions, then one terminator.
    pub insts: Vec<Value>,
}

/// A function. Index it with a [`Value`] or a [`Block`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    /// Its symbol; for a kernel, the name that users see.
    pub name: String,
    /// Who else can see it.
    pub linkage: Linkage,
    /// The type of its result.
    pub ret: Type,
    /// Present if it is a kernel.
    pub kernel: Option<KernelInfo>,
    params: Vec<Value>,
    insts: Vec<Inst>,
    blocks: Vec<BlockData>,
    #[serde(skip)]
    constants: FxHashMap<(Op, Type), Value>,
}

impl Function {
    /// An internal function with no blocks. Without any it is a declaration.
    pub fn new(name: impl Into<String>, params: &[Type], ret: Type) -> Self {
        let mut func = Self {
            name: name.into(),
            linkage: Linkage::Internal,
            ret,
            kernel: None,
            params: Vec::new(),
            insts: Vec::new(),
            blocks: Vec::new(),
            constants: FxHashMap::default(),
        };
        for &ty in params {
            func.add_param(ty);
        }
        func
    }

    /// Appends a parameter.
    pub fn add_param(&mut self, ty: Type) -> Value {
        let param = self.create(Inst::new(Op::Param(self.params.len() as u32), ty, &[]));
        self.params.push(param);
        param
    }

    /// Forgets the parameters, which nothing may use any more.
    pub fn clear_params(&mut self) {
        self.params.clear();
    }

    /// The parameters, in order.
    pub fn params(&self) -> &[Value] {
        &self.params
    }

    /// The types of the parameters.
    pub fn param_types(&self) -> Vec<Type> {
        self.params.iter().map(|&param| self.ty(param)).collect()
    }

    /// Whether there is no body.
    pub fn is_declaration(&self) -> bool {
        self.blocks.is_empty()
    }

    /// The size of a table indexed by [`Value`].
    pub fn value_count(&self) -> usize {
        self.insts.len()
    }

    /// The size of a table indexed by [`Block`].
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// Every value ever created, those that passes have removed from their blocks included.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> + use<> {
        (0..self.insts.len()).map(Value::new)
    }

    /// Every block.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + use<> {
        (0..self.blocks.len()).map(Block::new)
    }

    /// Every instruction that is in a block.
    pub fn placed(&self) -> impl Iterator<Item = Value> + '_ {
        self.blocks.iter().flat_map(|block| block.insts.iter().copied())
    }

    /// How often each value is an operand of a placed instruction.
    pub fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.insts.len()];
        self.placed().flat_map(|value| &self[value].args).for_each(|arg| counts[arg.index()] += 1);
        counts
    }

    /// The stack slots that some instruction uses.
    pub fn slots(&self) -> Vec<Value> {
        let args = self.placed().flat_map(|value| self[value].args.iter().copied());
        let mut slots: Vec<_> =
            args.filter(|&arg| matches!(self[arg].op, Op::Slot { .. })).collect();
        slots.sort_unstable();
        slots.dedup();
        slots
    }

    /// The type of `value`.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self[value].ty
    }

    /// Adds an empty block. The first is [`Block::ENTRY`].
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default());
        Block::new(self.blocks.len() - 1)
    }

    /// Creates an instruction in no block. Equal constants get the same value.
    pub fn create(&mut self, inst: Inst) -> Value {
        let mut value = Value::new(self.insts.len());
        if inst.op.is_constant() {
            value = *self.constants.entry((inst.op.clone(), inst.ty)).or_insert(value);
        }
        if value.index() == self.insts.len() {
            self.insts.push(inst);
        }
        value
    }

    /// Rebuilds the table that makes equal constants share a value.
    pub(crate) fn index_constants(&mut self) {
        let constants = self.values().zip(&self.insts).filter(|(_, inst)| inst.op.is_constant());
        self.constants =
            constants.map(|(value, inst)| ((inst.op.clone(), inst.ty), value)).collect();
    }

    /// Creates an instruction at the end of `block`.
    pub fn append(&mut self, block: Block, inst: Inst) -> Value {
        let value = self.create(inst);
        self[block].insts.push(value);
        value
    }

    /// The constant with the low bits of `bits` in every lane.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.create(Inst::new(Op::Const(bits & ty.mask()), ty, &[]))
    }

    /// The constant with these lanes.
    pub fn constant_lanes(&mut self, ty: Type, lanes: &[u64]) -> Value {
        let lanes: Box<[u64]> = lanes.iter().map(|bits| bits & ty.mask()).collect();
        match lanes.first() {
            Some(&first) if lanes.iter().all(|&bits| bits == first) => self.constant(ty, first),
            _ => self.create(Inst::new(Op::ConstVector(lanes), ty, &[])),
        }
    }

    /// An unspecified value.
    pub fn undef(&mut self, ty: Type) -> Value {
        self.create(Inst::new(Op::Undef, ty, &[]))
    }

    /// The bits of `value`, if it is a constant whose lanes are all equal.
    #[inline]
    pub fn as_const(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The bits in one lane of `value`, if it is a constant.
    pub fn const_lane(&self, value: Value, lane: usize) -> Option<u64> {
        match &self[value].op {
            Op::Const(bits) => Some(*bits),
            Op::ConstVector(lanes) => lanes.get(lane).copied(),
            _ => None,
        }
    }

    /// The last instruction of `block`, if it is a terminator.
    pub fn terminator(&self, block: Block) -> Option<Value> {
        self[block].insts.last().copied().filter(|&last| self[last].op.is_terminator())
    }

    /// The blocks that `block` may go to, with repeats.
    pub fn successors(&self, block: Block) -> &[Block] {
        self[block].insts.last().map_or(&[], |&last| self[last].op.targets())
    }

    /// The phis at the start of `block`.
    pub fn phis(&self, block: Block) -> &[Value] {
        let insts = &self[block].insts;
        &insts[..insts.iter().take_while(|&&value| self[value].op.is_phi()).count()]
    }

    /// Tells the phis of `block` that the edge from `old` now comes from `new`.
    pub fn rename_predecessor(&mut self, block: Block, old: Block, new: Block) {
        for index in 0..self.phis(block).len() {
            let phi = self[block].insts[index];
            let preds = self[phi].op.blocks_mut().iter_mut();
            preds.filter(|pred| **pred == old).for_each(|pred| *pred = new);
        }
    }

    /// Passes each operand of each placed instruction through `map`.
    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        for value in self.blocks.iter().flat_map(|block| &block.insts) {
            for arg in &mut self.insts[value.index()].args {
                *arg = map(*arg);
            }
        }
    }

    /// Drops unreachable blocks and removed instructions, puts the blocks in reverse post-order
    /// and renumbers the values in order of appearance.
    pub fn compact(&mut self) {
        let order = cfg::reverse_post_order(self);
        let mut new_block = vec![None; self.blocks.len()];
        for (index, block) in order.iter().enumerate() {
            new_block[block.index()] = Some(Block::new(index));
        }
        let mut old = std::mem::take(&mut self.insts);
        let mut take = |value: Value| {
            let ty = old[value.index()].ty;
            std::mem::replace(&mut old[value.index()], Inst::new(Op::Undef, ty, &[]))
        };
        let mut new_value = FxHashMap::default();
        self.constants.clear();
        let mut blocks = std::mem::take(&mut self.blocks);
        self.blocks =
            order.iter().map(|block| std::mem::take(&mut blocks[block.index()])).collect();
        let placed = self.blocks.iter_mut().flat_map(|block| &mut block.insts);
        for value in self.params.iter_mut().chain(placed) {
            let new = Value::new(self.insts.len());
            self.insts.push(take(*value));
            new_value.insert(std::mem::replace(value, new), new);
        }
        for index in 0..self.insts.len() {
            let inst = &mut self.insts[index];
            if inst.incoming().any(|(pred, _)| new_block[pred.index()].is_none()) {
                inst.retain_incoming(|pred| new_block[pred.index()].is_some());
            }
            for block in inst.op.blocks_mut() {
                *block = new_block[block.index()].unwrap_or(*block);
            }
            for position in 0..inst.args.len() {
                let arg = self.insts[index].args[position];
                self.insts[index].args[position] = *new_value.entry(arg).or_insert_with(|| {
                    let inst = take(arg);
                    if inst.op.floats() { self.create(inst) } else { self.undef(inst.ty) }
                });
            }
        }
    }
}

impl Index<Value> for Function {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value.index()]
    }
}

/// Constants are shared: never change one in place.
impl IndexMut<Value> for Function {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.insts[value.index()]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;

    #[inline]
    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block.index()]
    }
}

impl IndexMut<Block> for Function {
    #[inline]
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block.index()]
    }
}
