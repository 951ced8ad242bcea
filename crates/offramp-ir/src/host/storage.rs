//! Decides where values that cross a cut, and private arrays, are kept.

use rustc_hash::FxHashMap;

use super::abi::ARENA_ALIGN;
use super::regions::Regions;
use crate::{BinaryOp, Block, Function, Op, Scalar, Type, UnaryOp, Value, cfg};

/// The most instructions that recomputing one value may take.
const MAX_RECOMPUTED: u32 = 24;

/// How many blocks to follow from an accumulator's update to the end of its loop.
const MAX_PATH_TO_LATCH: usize = 8;

/// For each stored value, the block of each use that reads it back.
type Readers = FxHashMap<Value, Vec<Block>>;

/// Room in the arena for each work-item.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Field {
    /// The bytes of the fields before it.
    pub offset: u64,
    pub size: u64,
}

/// How a use gets a value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    /// The work-item has computed it since the last cut, or it floats.
    Direct,
    Recompute,
    Stored,
}

pub(super) struct Storage {
    /// The field of each slot, and of each stored value that differs between work-items.
    pub fields: FxHashMap<Value, Field>,
    /// Holds the cut that each work-item is at, if that is tracked.
    pub position: Option<Field>,
    /// The size of all fields.
    pub bytes: u64,
    /// The size of the fields of slots, which come first.
    pub array_bytes: u64,
    /// For each pointer into an interleaved array, the size of its elements.
    pub interleaved: FxHashMap<Value, u32>,
    is_stored: Vec<bool>,
    /// How many instructions recompute each value; `None` if it must be stored.
    cost: Vec<Option<u32>>,
    home: Vec<Option<Block>>,
}

/// The type that a `ty` has in memory.
pub(super) fn stored_type(ty: Type) -> Type {
    if ty.is_bool() { ty.with_scalar(Scalar::I8) } else { ty }
}

impl Storage {
    pub(super) fn new(func: &Function, regions: &Regions, vectorizes: bool) -> Self {
        let mut this = Self {
            fields: FxHashMap::default(),
            position: None,
            interleaved: if vectorizes {
                super::arrays::interleavable(func)
            } else {
                FxHashMap::default()
            },
            bytes: 0,
            array_bytes: 0,
            is_stored: vec![false; func.value_count()],
            cost: recomputation_costs(func, regions),
            home: cfg::defining_blocks(func),
        };
        for slot in func.slots() {
            if let Op::Slot { size, align } = func[slot].op {
                // A slot that is more aligned than the arena finds its place at run time.
                let slack = if align > ARENA_ALIGN { align } else { 0 };
                let field = this.allocate(size + u64::from(slack), align.min(ARENA_ALIGN));
                this.fields.insert(slot, field);
            }
        }
        this.array_bytes = this.bytes;
        if regions.has_cuts() {
            this.find_stored_values(func, regions);
        }
        this.position = regions.tracks_items.then(|| this.allocate(4, 4));
        this
    }

    fn allocate(&mut self, size: u64, align: u32) -> Field {
        let [offset, size] =
            [self.bytes, size.max(1)].map(|bytes| bytes.next_multiple_of(align.into()));
        self.bytes = offset + size;
        Field { offset, size }
    }

    fn find_stored_values(&mut self, func: &Function, regions: &Regions) {
        let mut uses = Vec::new();
        for &block in regions.all.iter().flat_map(|region| &region.blocks) {
            for inst in func[block].insts.iter().map(|&value| &func[value]) {
                match inst.op {
                    Op::Phi(_) => uses.extend(inst.incoming()),
                    _ => uses.extend(inst.args.iter().map(|&arg| (block, arg))),
                }
            }
        }
        let mut readers = Readers::default();
        while let Some((block, value)) = uses.pop() {
            match self.access(func, regions, value, block) {
                Access::Direct => {}
                Access::Recompute => uses.extend(func[value].args.iter().map(|&arg| (block, arg))),
                Access::Stored => {
                    self.is_stored[value.index()] = true;
                    readers.entry(value).or_default().push(block);
                }
            }
        }
        for value in func.values() {
            if self.is_stored(value)
                && !regions.is_uniform(value)
                && !self.fields.contains_key(&value)
            {
                let ty = stored_type(func.ty(value));
                let field = self.allocate(ty.bytes().into(), ty.lane_bytes());
                self.fields.insert(value, field);
                if let Some(update) = self.update_in_place(func, regions, value, &readers) {
                    self.fields.insert(update, field);
                }
            }
        }
    }

    /// For an accumulator in a loop with barriers, the next value, if that can overwrite it: only a
    /// straight path of cuts that read neither lies between the update and the next trip.
    fn update_in_place(
        &self,
        func: &Function,
        regions: &Regions,
        phi: Value,
        readers: &Readers,
    ) -> Option<Value> {
        let header = self.home[phi.index()].filter(|&home| regions.is_cut(home))?;
        let computed =
            |entry: &(Block, Value)| self.home[entry.1.index()].is_some_and(|home| home >= header);
        let (latch, update) = func[phi].incoming().find(computed)?;
        let is_free = self.is_stored(update)
            && !regions.is_uniform(update)
            && !self.fields.contains_key(&update);
        let is_computed = |&home: &Block| !(func[update].op.is_phi() && regions.is_cut(home));
        let mut block = self.home[update.index()].filter(|home| is_free && is_computed(home))?;
        // A region that wrote both would save them over each other.
        if func[phi].incoming().any(|(pred, _)| regions.share_region(pred, block)) {
            return None;
        }
        let mut has_left = false;
        for _ in 0..MAX_PATH_TO_LATCH {
            let next = match *func.successors(block) {
                [next] => next,
                _ if has_left => return None,
                _ => regions.only_way_out(func, block)?,
            };
            if has_left && readers[&phi].contains(&block) {
                return None;
            }
            if next == header {
                return (has_left && block == latch && readers[&update] == [latch])
                    .then_some(update);
            }
            has_left |= regions.is_cut(next);
            block = next;
        }
        None
    }

    /// Whether `input` has already been written where `phi` is kept.
    pub(super) fn is_in_place(&self, phi: Value, input: Value) -> bool {
        phi != input
            && self.fields.get(&phi).is_some_and(|field| self.fields.get(&input) == Some(field))
    }

    pub(super) fn is_stored(&self, value: Value) -> bool {
        self.is_stored[value.index()]
    }

    /// How a use in `block` gets `value`.
    pub(super) fn access(
        &self,
        func: &Function,
        regions: &Regions,
        value: Value,
        block: Block,
    ) -> Access {
        match self.home[value.index()] {
            None => Access::Direct,
            Some(home) if func[value].op.is_phi() && regions.is_cut(home) => Access::Stored,
            Some(home) if regions.has_passed(home, block) => Access::Direct,
            Some(_) if self.cost[value.index()].is_some() => Access::Recompute,
            Some(_) => Access::Stored,
        }
    }
}

/// Recomputing starts from ids, arguments and the values that the group keeps once. It also keeps
/// visible how a value depends on the local id, which the vectoriser needs.
fn recomputation_costs(func: &Function, regions: &Regions) -> Vec<Option<u32>> {
    let mut costs: Vec<_> =
        func.values().map(|value| func[value].op.floats().then_some(0)).collect();
    let is_checked = func.placed().any(|value| matches!(func[value].op, Op::Check(_)));
    for block in cfg::reverse_post_order(func) {
        for &value in &func[block].insts {
            let is_cheap = match func[value].op {
                _ if is_checked && comes_from_float(func, value) => false,
                Op::Select if regions.is_copy(value) => false,
                Op::Binary(op) => !op.is_division() && op != BinaryOp::FDiv,
                Op::Unary(op) => op != UnaryOp::Sqrt,
                ref op => op.is_pure(),
            };
            let operand =
                |&arg: &Value| costs[arg.index()].or(regions.is_uniform(arg).then_some(0));
            let below = func[value].args.iter().map(operand).sum::<Option<u32>>();
            costs[value.index()] =
                below.map(|cost| cost + 1).filter(|&cost| is_cheap && cost <= MAX_RECOMPUTED);
        }
    }
    costs
}

/// Such a value may come out otherwise in a region of another width, as when the float is out of
/// range. An address that is made from it again would not be the one that was checked.
fn comes_from_float(func: &Function, value: Value) -> bool {
    !func.ty(value).is_float() && func[value].args.iter().any(|&arg| func.ty(arg).is_float())
}
