//! Constant folding, algebraic identities and value numbering, in one walk of the dominator tree.

mod arithmetic;
mod casts;
mod masked;
mod memory;
mod vectors;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Aliases;
use crate::cfg::{Cfg, Dominators};
use crate::{BinaryOp, Block, Flags, Function, Global, Inst, Loc, Op, Type, Value, fold_lane};

/// How deep one rule may set off others.
const MAX_DEPTH: u32 = 8;

/// What makes two instructions equal. The number is the version of memory that a load sees.
type Key = (Op, Type, SmallVec<[Value; 4]>, u32);

/// Replaces each instruction by something simpler, or by an equal one that dominates it. Loads are
/// shared only along paths with no join. Leaves dead code and constant branches for other passes.
pub fn simplify(func: &mut Function, globals: &[Global]) {
    let cfg = Cfg::new(func);
    let tree = Dominators::new(&cfg);
    let mut memory_after = vec![memory::Versions::default(); func.block_count()];
    let mut this = Simplifier {
        table: FxHashMap::with_capacity_and_hasher(func.value_count(), Default::default()),
        func,
        globals,
        tree: &tree,
        block: Block::ENTRY,
        loc: Loc::default(),
        depth: 0,
        memory: memory::Versions::default(),
        clock: 0,
    };
    let mut aliases = Aliases::default();
    for &block in tree.preorder() {
        this.block = block;
        match cfg.predecessors(block) {
            [only] => this.memory = memory_after[only.index()],
            _ => this.forget(None),
        }
        for value in std::mem::take(&mut this.func[block].insts) {
            this.func[value].args.iter_mut().for_each(|arg| *arg = aliases.resolve(*arg));
            this.loc = this.func[value].loc;
            let result = this.place(value);
            if result != value {
                aliases.set(value, result);
            }
        }
        memory_after[block.index()] = this.memory;
    }
    aliases.apply(func);
}

struct Simplifier<'a> {
    func: &'a mut Function,
    globals: &'a [Global],
    tree: &'a Dominators,
    table: FxHashMap<Key, (Value, Block)>,
    block: Block,
    loc: Loc,
    depth: u32,
    memory: memory::Versions,
    /// The last version of memory handed out.
    clock: u32,
}

impl Simplifier<'_> {
    /// Appends `value` to the block, or gives something that can stand for it.
    fn place(&mut self, value: Value) -> Value {
        if self.depth < MAX_DEPTH {
            self.depth += 1;
            let simpler = self.fold(value).or_else(|| self.apply_rules(value));
            self.depth -= 1;
            if let Some(simpler) = simpler {
                return simpler;
            }
        }
        let inst = &self.func[value];
        let version = if inst.op.is_pure() { Some(0) } else { self.track_memory(value) };
        if let Some(version) = version {
            let inst = &self.func[value];
            let key = (inst.op.clone(), inst.ty, inst.args.clone(), version);
            let flags = inst.flags;
            let entry = self.table.entry(key).or_insert((value, self.block));
            if entry.0 != value && self.tree.dominates(entry.1, self.block) {
                // A forwarded store leaves the stored value, whose flags are its own.
                if version == 0 {
                    self.func[entry.0].flags &= flags;
                }
                return entry.0;
            }
            *entry = (value, self.block);
        }
        self.func[self.block].insts.push(value);
        value
    }

    fn emit_with(&mut self, op: Op, ty: Type, args: &[Value], flags: Flags) -> Value {
        let value = self.func.create(Inst { flags, loc: self.loc, ..Inst::new(op, ty, args) });
        self.place(value)
    }

    fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.emit_with(op, ty, args, Flags::empty())
    }

    fn binary_imm(&mut self, op: BinaryOp, x: Value, bits: u64, flags: Flags) -> Value {
        let ty = self.func.ty(x);
        let y = self.func.constant(ty, bits);
        self.emit_with(Op::Binary(op), ty, &[x, y], flags)
    }

    /// The operands of `value`, if it is an `op`.
    fn operands<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        let inst = &self.func[value];
        if inst.op == op { inst.args[..].try_into().ok() } else { None }
    }

    /// `x` and the constant, if `value` is `x op constant`.
    fn with_constant(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        let [x, y] = self.operands(value, op)?;
        Some((x, self.func.as_const(y)?))
    }

    fn fold(&mut self, value: Value) -> Option<Value> {
        let func = &*self.func;
        let inst = &func[value];
        let from = func.ty(*inst.args.first().filter(|&&first| func[first].op.is_constant())?);
        let lane = |lane: usize| {
            let args = inst.args.iter().map(|&arg| func.const_lane(arg, lane));
            fold_lane(&inst.op, from, inst.ty, &args.collect::<Option<SmallVec<[u64; 3]>>>()?)
        };
        let lanes = (0..inst.ty.lanes.into()).map(lane).collect::<Option<SmallVec<[u64; 4]>>>()?;
        let ty = inst.ty;
        Some(self.func.constant_lanes(ty, &lanes))
    }

    fn apply_rules(&mut self, value: Value) -> Option<Value> {
        let Inst { ref op, ty, flags, ref args, .. } = self.func[value];
        match (op, &args[..]) {
            (Op::Phi(_), _) => self.phi(value),
            (&Op::Binary(op), &[x, y]) => self.binary(op, [x, y], flags),
            (&Op::ICmp(cmp), &[x, y]) => self.compare(cmp, x, y),
            (Op::Select, &[condition, x, y]) => self.select(condition, x, y),
            (&Op::Cast(op), &[x]) => self.cast(op, x, ty),
            (Op::PtrAdd, &[base, offset]) => self.ptr_add(base, offset),
            (&Op::IsSpace(space), &[pointer]) => self.is_space(space, pointer),
            (Op::Branch(_), &[condition]) if !flags.contains(Flags::RARE) => {
                let (opposite, _) = self.with_constant(condition, Op::Binary(BinaryOp::Xor))?;
                self.func[value].args[0] = opposite;
                self.func[value].op.blocks_mut().swap(0, 1);
                None
            }
            (op, _) if op.is_pure() => self.vector(value),
            _ => self.access(value),
        }
    }

    /// The one value that a phi can take.
    fn phi(&mut self, phi: Value) -> Option<Value> {
        let args = &self.func[phi].args;
        let mut inputs = args.iter().copied().filter(|&arg| arg != phi);
        match inputs.next() {
            Some(first) => inputs.all(|other| other == first).then_some(first),
            None => Some(self.func.undef(self.func.ty(phi))),
        }
    }
}
