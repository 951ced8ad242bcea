//! Makes a function of one region, for one work-item.

use rustc_hash::FxHashMap;

use super::abi::ARENA_ALIGN;
use super::ids::LINEAR_AXIS;
use super::regions::{Region, Regions};
use super::storage::{Access, Field, Storage, stored_type};
use crate::vectorize::LANE_AXIS;
use crate::{BinaryOp, Block, Builder, Function, Inst, IntCmp, Op, Register, Space, Type, Value};

/// What the group's function passes for one parameter of a body.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Input {
    /// What stands for this parameter of the kernel.
    Param(u32),
    /// The address of the first work-item's field.
    Field(Field),
    /// How many work-items have room in the arena.
    Copies,
    /// The group's copy of a value, as it was when the region began.
    Snapshot(Value),
    /// The address of the group's copy of a value.
    Shared(Value),
    /// The number of the cut that the region was entered at.
    Entry,
    /// Where to store the number of the cut to go on at.
    Next,
}

/// A region as a function.
pub(super) struct Body {
    pub func: Function,
    pub inputs: Vec<Input>,
    /// The cuts that it may go on at. The kernel's exit stands for the end.
    pub exits: Vec<Block>,
}

pub(super) fn extract(
    kernel: &Function,
    regions: &Regions,
    storage: &Storage,
    region: &Region,
) -> Body {
    let mut func = Function::new(kernel.name.clone(), &[], Type::VOID);
    let mut b = Builder::new(&mut func);
    let blocks = region.blocks.iter().map(|&block| (block, b.add_block())).collect();
    let (write_back, end) = (b.add_block(), b.add_block());
    let axis = if regions.has_cuts() { LINEAR_AXIS } else { LANE_AXIS };
    let item = b.push(Op::Register(Register::LocalId, axis), Type::I32, &[]);
    let item = b.resize(item, Type::I64, false);
    let mut this = Extractor {
        kernel,
        regions,
        storage,
        b,
        blocks,
        write_back,
        end,
        item,
        values: FxHashMap::default(),
        params: FxHashMap::default(),
        variables: FxHashMap::default(),
        inputs: Vec::new(),
        written: Vec::new(),
        exits: Vec::new(),
    };
    region.blocks.iter().for_each(|&block| this.copy_block(block));
    region.blocks.iter().for_each(|&block| this.copy_terminator(block));
    this.finish(region);
    let (inputs, mut exits) = (this.inputs, this.exits);
    exits.sort_unstable();
    exits.dedup();
    Body { func, inputs, exits }
}

struct Extractor<'a> {
    kernel: &'a Function,
    regions: &'a Regions,
    storage: &'a Storage,
    b: Builder<'a>,
    blocks: FxHashMap<Block, Block>,
    /// Saves what the region changed, on the way to a cut.
    write_back: Block,
    end: Block,
    /// The work-item's index in each field of the arena.
    item: Value,
    values: FxHashMap<Value, Value>,
    params: FxHashMap<Input, Value>,
    /// For each stored value, the slot that holds it while the region runs.
    variables: FxHashMap<Value, Value>,
    inputs: Vec<Input>,
    written: Vec<Value>,
    exits: Vec<Block>,
}

impl Extractor<'_> {
    fn input(&mut self, input: Input, ty: Type) -> Value {
        *self.params.entry(input).or_insert_with(|| {
            self.inputs.push(input);
            self.b.func.add_param(ty)
        })
    }

    fn address(&mut self, field: Field) -> Value {
        let first = self.input(Input::Field(field), Type::ptr(Space::Private));
        self.b.ptr_index(first, self.item, field.size)
    }

    /// The slot of a stored value, filled on entry.
    fn variable(&mut self, value: Value) -> Value {
        if let Some(&slot) = self.variables.get(&value) {
            return slot;
        }
        let ty = self.kernel.ty(value);
        let resume = std::mem::replace(&mut self.b.block, Block::ENTRY);
        let initial = match self.storage.fields.get(&value) {
            Some(&field) => {
                let address = self.address(field);
                let stored = self.b.load(stored_type(ty), address, ty.lane_bytes());
                if ty.is_bool() { self.b.icmp_imm(IntCmp::Ne, stored, 0) } else { stored }
            }
            None => self.input(Input::Snapshot(value), ty),
        };
        let slot = self.b.slot(ty.bytes().into(), 1);
        self.b.store(slot, initial, 1);
        self.b.block = resume;
        self.variables.insert(value, slot);
        slot
    }

    /// Records that the kernel's `value` is now `new`, if anything beyond a cut needs it.
    fn define(&mut self, value: Value, new: Value) {
        if !self.storage.is_stored(value) {
            return;
        }
        let slot = self.variable(value);
        self.b.store(slot, new, 1);
        if self.regions.is_uniform(value) {
            let shared = self.input(Input::Shared(value), Type::ptr(Space::Private));
            let stored = self.b.resize(new, stored_type(self.b.ty(new)), false);
            self.b.store(shared, stored, 1);
        } else {
            self.written.push(value);
        }
    }

    /// The kernel's `value` as seen from its `block`.
    fn operand(&mut self, value: Value, block: Block) -> Value {
        let inst = &self.kernel[value];
        match (self.storage.access(self.kernel, self.regions, value, block), &inst.op) {
            (_, &Op::Param(index)) => self.input(Input::Param(index), inst.ty),
            (_, &Op::Slot { align, .. }) => self.private_array(value, align),
            (_, op) if op.floats() => self.b.func.create(inst.clone()),
            (Access::Direct, _) => self.values[&value],
            (Access::Recompute, _) => self.copy(inst, block),
            (Access::Stored, _) => {
                let slot = self.variable(value);
                self.b.load(inst.ty, slot, 1)
            }
        }
    }

    fn private_array(&mut self, slot: Value, align: u32) -> Value {
        let field = self.storage.fields[&slot];
        if let Some(&element) = self.storage.interleaved.get(&slot) {
            return self.address(Field { size: element.into(), ..field });
        }
        let address = self.address(field);
        if align <= ARENA_ALIGN {
            return address;
        }
        let bits = self.b.reinterpret(address, Type::I64);
        let complement = self.b.not(bits);
        let negated = self.b.binary_imm(BinaryOp::Add, complement, 1);
        let padding = self.b.binary_imm(BinaryOp::And, negated, u64::from(align) - 1);
        self.b.ptr_add(address, padding)
    }

    fn copy(&mut self, inst: &Inst, block: Block) -> Value {
        let args = inst.args.iter().map(|&arg| self.operand(arg, block)).collect();
        let mut copy = Inst { args, ..inst.clone() };
        match (
            &mut copy.op,
            inst.args.first().and_then(|first| self.storage.interleaved.get(first)),
        ) {
            (Op::PtrAdd, Some(_)) => {
                let copies = self.input(Input::Copies, Type::I64);
                copy.args[1] = self.b.binary(BinaryOp::Mul, copy.args[1], copies);
            }
            (Op::Load { align } | Op::Store { align }, Some(&element)) => *align = element,
            _ => {}
        }
        self.b.func.append(self.b.block, copy)
    }

    /// Copies all but the terminator, and leaves phis without entries.
    fn copy_block(&mut self, block: Block) {
        let kernel = self.kernel;
        self.b.block = self.blocks[&block];
        for &value in &kernel[block].insts {
            let new = match &kernel[value].op {
                Op::Phi(_) if self.regions.is_cut(block) => continue,
                Op::Phi(_) => self.b.phi(kernel.ty(value), &[]),
                op if op.is_terminator() => continue,
                _ => self.copy(&kernel[value], block),
            };
            self.values.insert(value, new);
            self.define(value, new);
        }
    }

    fn copy_terminator(&mut self, block: Block) {
        let Some(end) = self.kernel.terminator(block) else { return };
        let mut inst = self.kernel[end].clone();
        let mut edges = FxHashMap::default();
        for target in inst.op.blocks_mut() {
            *target = *edges.entry(*target).or_insert_with(|| self.edge(block, *target));
        }
        self.b.block = self.blocks[&block];
        self.copy(&inst, block);
    }

    /// Where the copy of `from` goes in place of `to`.
    fn edge(&mut self, from: Block, to: Block) -> Block {
        let kernel = self.kernel;
        let leaves = to == self.regions.exit || self.regions.is_cut(to);
        self.b.block = if leaves { self.b.add_block() } else { self.blocks[&from] };
        let entries =
            kernel.phis(to).iter().filter_map(|&phi| Some((phi, kernel[phi].incoming_from(from)?)));
        let entries =
            entries.filter(|&(phi, input)| !(leaves && self.storage.is_in_place(phi, input)));
        let entries: Vec<_> =
            entries.map(|(phi, input)| (phi, self.operand(input, from))).collect();
        if !leaves {
            for (phi, input) in entries {
                self.b.func[self.values[&phi]].add_incoming(self.b.block, input);
            }
            return self.blocks[&to];
        }
        entries.into_iter().for_each(|(phi, input)| self.define(phi, input));
        self.exits.push(to);
        let number = self.b.constant(Type::I32, to.0.into());
        if let Some(field) = self.storage.position {
            let address = self.address(field);
            self.b.store(address, number, 4);
        }
        if to == self.regions.exit {
            self.b.jump(self.end);
        } else {
            let next = self.input(Input::Next, Type::ptr(Space::Private));
            self.b.store(next, number, 1);
            self.b.jump(self.write_back);
        }
        self.b.block
    }

    /// Ends the entry block, and fills the two that all paths end in.
    fn finish(&mut self, region: &Region) {
        self.b.block = self.write_back;
        self.written.sort_unstable();
        self.written.dedup();
        for value in std::mem::take(&mut self.written) {
            let ty = self.kernel.ty(value);
            let current = self.b.load(ty, self.variables[&value], 1);
            let stored = self.b.resize(current, stored_type(ty), false);
            let address = self.address(self.storage.fields[&value]);
            self.b.store(address, stored, ty.lane_bytes());
        }
        self.b.jump(self.end);
        self.b.block = self.end;
        self.b.ret(None);

        self.b.block = Block::ENTRY;
        let entry = self.input(Input::Entry, Type::I32);
        if let Some(field) = self.storage.position {
            let address = self.address(field);
            let position = self.b.load(Type::I32, address, 4);
            let mut is_here = self.b.icmp(IntCmp::Eq, position, entry);
            if region.entries[0] == Block::ENTRY {
                let is_start = self.b.icmp_imm(IntCmp::Eq, entry, Block::ENTRY.0.into());
                is_here = if region.entries.len() == 1 {
                    self.b.constant(Type::I1, 1)
                } else {
                    self.b.binary(BinaryOp::Or, is_here, is_start)
                };
            }
            let run = self.b.add_block();
            self.b.branch(is_here, run, self.end);
            self.b.block = run;
        }
        let cases: Vec<_> =
            region.entries.iter().map(|entry| (entry.0.into(), self.blocks[entry])).collect();
        self.b.switch(entry, &cases[1..], cases[0].1);
    }
}
