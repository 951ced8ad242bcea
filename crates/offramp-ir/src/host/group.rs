//! Builds the function for a whole group: for each region, a loop over the work-items.

use rustc_hash::FxHashMap;

use super::Outcome;
use super::abi::{ENTRY_PARAMS, Memories};
use super::body::{self, Body, Input};
use super::ids::Layout;
use super::regions::{Region, Regions};
use super::storage::{Field, Storage, stored_type};
use crate::lower::group_items;
use crate::vectorize::{self, Counter, Items, Plan, Tile, needs_lockstep};
use crate::{
    BinaryOp, Block, Builder, Flags, Function, IntCmp, Op, Register, Target, Type, Value, passes,
};

/// The values that cross barriers go on the stack, from where they may rise into registers, if
/// those of the whole group take no more than this.
const MAX_STACK_BYTES: u64 = 16 << 10;
const STACK_ALIGN: u32 = 64;

pub(super) fn build(
    kernel: &Function,
    regions: &Regions,
    storage: &Storage,
    group_size: Option<[u32; 3]>,
    target: &Target,
) -> (Function, Outcome) {
    let mut func = Function::new(kernel.name.clone(), &ENTRY_PARAMS, Type::VOID);
    let mut b = Builder::new(&mut func);
    // Without barriers only the work-items that run at once need room in the arena. How many that
    // is, is known later, so the count is a sum whose second term is filled in then.
    let zero = b.constant(Type::I64, 0);
    let items = if regions.has_cuts() { group_items(&mut b, group_size) } else { zero };
    let items = b.resize(items, Type::I64, false);
    let copies = b.binary(BinaryOp::Add, items, zero);
    let on_stack = group_size
        .map(|size| size.into_iter().map(u64::from).product::<u64>())
        .filter(|items| items * (storage.bytes - storage.array_bytes) <= MAX_STACK_BYTES);
    let item_bytes = if on_stack.is_some() { storage.array_bytes } else { storage.bytes };
    let arena_bytes = b.binary_imm(BinaryOp::Mul, copies, item_bytes);
    let memories = Memories::read(&mut b, arena_bytes);
    let next = b.slot(4, 4);
    let start = b.constant(Type::I32, Block::ENTRY.0.into());
    b.store(next, start, 1);

    let mut heads = FxHashMap::default();
    for region in &regions.all {
        let head = b.add_block();
        heads.extend(region.entries.iter().map(|&entry| (entry, head)));
    }
    b.jump(heads[&Block::ENTRY]);
    b.block = b.add_block();
    b.ret(None);
    heads.insert(regions.exit, b.block);

    let shared = FxHashMap::default();
    let mut group = Group {
        kernel,
        regions,
        storage,
        group_size,
        target,
        b,
        memories,
        copies,
        next,
        heads,
        shared,
        on_stack,
        stack_fields: FxHashMap::default(),
    };
    let mut outcome = Outcome::default();
    let mut widest = 1;
    for region in &regions.all {
        let (width, explanation) = group.run_region(region);
        widest = widest.max(width);
        outcome.explanation.push(format!("{}: {explanation}", describe(kernel, region)));
    }
    if regions.has_cuts() {
        outcome.arena_bytes_per_item = item_bytes;
    } else {
        outcome.arena_bytes_per_group = storage.bytes * u64::from(widest);
        func[copies].args[1] = func.constant(Type::I64, widest.into());
    }
    (func, outcome)
}

fn describe(kernel: &Function, region: &Region) -> String {
    let insts = region.blocks.iter().flat_map(|&block| &kernel[block].insts);
    let mut places = insts.map(|&value| kernel[value].loc).filter(|loc| loc.line != 0);
    match places.next() {
        Some(first) => format!("the region from line {}", first.line),
        None => format!("the region from {}", region.entries[0]),
    }
}

/// The constant that each trip adds to `phi`, if it is a loop's counter.
fn step_of(kernel: &Function, phi: Value) -> Option<u64> {
    kernel[phi].incoming().find_map(|(_, next)| match (&kernel[next].op, &kernel[next].args[..]) {
        (Op::Binary(BinaryOp::Add), &[x, step]) if x == phi => kernel.as_const(step),
        _ => None,
    })
}

struct Group<'a> {
    kernel: &'a Function,
    regions: &'a Regions,
    storage: &'a Storage,
    group_size: Option<[u32; 3]>,
    target: &'a Target,
    b: Builder<'a>,
    memories: Memories,
    /// How many work-items have room in the arena.
    copies: Value,
    /// The slot with the number of the cut to go on at.
    next: Value,
    /// Where the code for each cut starts.
    heads: FxHashMap<Block, Block>,
    /// The slot with the group's copy of each stored uniform value.
    shared: FxHashMap<Value, Value>,
    /// The work-items of the group, if their stored values are on the stack.
    on_stack: Option<u64>,
    stack_fields: FxHashMap<Field, Value>,
}

impl Group<'_> {
    /// Gives the number of work-items that run at once, and why.
    fn run_region(&mut self, region: &Region) -> (u16, String) {
        let Body { mut func, inputs, exits } =
            body::extract(self.kernel, self.regions, self.storage, region);
        passes::clean_up(&mut func, &[]);
        passes::promote_slots(&mut func);
        passes::clean_up(&mut func, &[]);
        passes::make_reducible(&mut func);

        self.b.block = self.heads[&region.entries[0]];
        let counter = |(param, &input): (usize, &Input)| match input {
            Input::Snapshot(value) => Some(Counter { param, step: step_of(self.kernel, value)? }),
            _ => None,
        };
        let counters: Vec<_> = inputs.iter().enumerate().filter_map(counter).collect();
        let args: Vec<_> = inputs.into_iter().map(|input| self.input(input, region)).collect();
        let end = self.b.constant(Type::I32, self.regions.exit.0.into());
        self.b.store(self.next, end, 1);
        let outcome = self.run_items(func, &args, &counters);

        let mut cases: Vec<_> =
            exits.iter().map(|exit| (exit.0.into(), self.heads[exit])).collect();
        let done = self.heads[&self.regions.exit];
        let default =
            if self.regions.tracks_items { done } else { cases.pop().map_or(done, |case| case.1) };
        let next = self.b.load(Type::I32, self.next, 1);
        match cases[..] {
            [(number, head)] => {
                let is_next = self.b.icmp_imm(IntCmp::Eq, next, number);
                self.b.branch(is_next, head, default);
            }
            _ => self.b.switch(next, &cases, default),
        }
        outcome
    }

    fn input(&mut self, input: Input, region: &Region) -> Value {
        match input {
            Input::Param(index) => self.memories.param(index),
            Input::Field(field) => self.field(field),
            Input::Copies => self.copies,
            Input::Shared(value) => self.shared(value),
            Input::Snapshot(value) => {
                let (slot, ty) = (self.shared(value), self.kernel.ty(value));
                let stored = self.b.load(stored_type(ty), slot, 1);
                if ty.is_bool() { self.b.icmp_imm(IntCmp::Ne, stored, 0) } else { stored }
            }
            Input::Entry if region.entries.len() == 1 => {
                self.b.constant(Type::I32, region.entries[0].0.into())
            }
            Input::Entry => self.b.load(Type::I32, self.next, 1),
            Input::Next => self.next,
        }
    }

    fn field(&mut self, field: Field) -> Value {
        match self.on_stack.filter(|_| field.offset >= self.storage.array_bytes) {
            Some(items) => {
                let slot = || self.b.slot(items * field.size, STACK_ALIGN);
                *self.stack_fields.entry(field).or_insert_with(slot)
            }
            None => self.b.ptr_index(self.memories.arena, self.copies, field.offset),
        }
    }

    fn shared(&mut self, value: Value) -> Value {
        let bytes = self.kernel.ty(value).bytes();
        *self.shared.entry(value).or_insert_with(|| self.b.slot(bytes.into(), 1))
    }

    /// How to vectorise `body` or why not, and whether x and y have changed places in that plan.
    fn plan(
        &self,
        body: &Function,
        layout: &Layout,
        counters: &[Counter],
    ) -> (Result<Plan, &'static str>, bool) {
        if let Some(tile) = layout.sub_group {
            return (Ok(vectorize::plan_sub_group(body, tile)), false);
        }
        let (size, bytes) = (layout.known_sizes(), self.storage.bytes);
        let rows = vectorize::plan(body, counters, size, bytes, self.target);
        let columns = size.and_then(|size| {
            let rows = rows.as_ref().ok();
            vectorize::plan_along_columns(body, rows, counters, size, bytes, self.target)
        });
        columns.map_or((rows, false), |columns| (Ok(columns), true))
    }

    fn run_items(
        &mut self,
        mut body: Function,
        args: &[Value],
        counters: &[Counter],
    ) -> (u16, String) {
        let layout = Layout::apply(&mut body, self.group_size, self.target);
        let zero = self.b.constant(Type::I32, 0);
        let tells_items_apart = |value: Value| {
            let inst = &body[value];
            matches!(inst.op, Op::Register(Register::LocalId, _) | Op::Atomic(..))
                || needs_lockstep(&inst.op)
                || inst.flags.contains(Flags::VOLATILE)
        };
        if !body.placed().any(tells_items_apart) {
            vectorize::copy_scalar(&mut self.b, &body, args, [zero; 3]);
            return (1, "runs once, because it is the same for every work-item".into());
        }
        let (plan, is_turned) = self.plan(&body, &layout, counters);
        let mut sizes = layout.sizes(&mut self.b);
        let along = usize::from(is_turned);
        sizes.swap(0, along);
        let row = layout.known_sizes().map(|size| size[along]);
        let tile = plan.as_ref().map_or(Tile::SINGLE, Plan::tile);
        let is_partial = row.is_none_or(|row| !row.is_multiple_of(tile.width.into()));
        let run = |b: &mut Builder<'_>, first: [Value; 3]| match &plan {
            Ok(plan) => {
                plan.emit(b, args, &Items { first, row_end: is_partial.then_some(sizes[0]) })
            }
            Err(_) => {
                vectorize::copy_scalar(b, &body, args, first);
                None
            }
        };
        repeat(&mut self.b, sizes[2], 1, |b, z| {
            repeat(b, sizes[1], tile.rows, |b, y| {
                repeat(b, sizes[0], tile.width, |b, x| run(b, [x, y, z]))
            })
        });
        let explanation = match &plan {
            Ok(plan) if layout.sub_group.is_some() => format!("a sub-group of {}", plan.explain()),
            Ok(plan) if is_turned => format!("along y, {}", plan.explain()),
            Ok(plan) => plan.explain(),
            Err(reason) => format!("one work-item at a time, because {reason}"),
        };
        (tile.lanes(), explanation)
    }
}

/// Runs `body` with 0, `step` and so on while that is below `end`, which is not 0, or until a
/// condition that it gives holds. Gives no such condition itself.
fn repeat(
    b: &mut Builder<'_>,
    end: Value,
    step: u16,
    body: impl FnOnce(&mut Builder<'_>, Value) -> Option<Value>,
) -> Option<Value> {
    let zero = b.constant(Type::I32, 0);
    if b.func.as_const(end).is_some_and(|end| end <= step.into()) {
        return body(b, zero).and(None);
    }
    let (before, [header, test, after]) = (b.block, [(); 3].map(|()| b.add_block()));
    b.jump(header);
    b.block = header;
    let counter = b.phi(Type::I32, &[(before, zero)]);
    match body(b, counter) {
        Some(is_done) => b.branch(is_done, after, test),
        None => b.jump(test),
    }
    b.block = test;
    let step = b.constant(Type::I32, step.into());
    let next = b.push_with(
        Op::Binary(BinaryOp::Add),
        Type::I32,
        &[counter, step],
        Flags::NSW | Flags::NUW,
    );
    b.func[counter].add_incoming(test, next);
    let more = b.icmp(IntCmp::Ult, next, end);
    b.branch(more, header, after);
    b.block = after;
    None
}
