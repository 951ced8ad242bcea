//! An interpreter for the IR, which checks every access.

use std::ops::Range;

use offramp_ir::{
    AtomicOp, Block, CastOp, Function, Inst, LoweredKernel, Op, Query, Type, Value, fold_lane,
};

/// What unspecified results and fresh memory hold.
const JUNK: u64 = 0xa5a5_a5a5_a5a5_a5a5;
const MAX_STEPS: u32 = 10_000_000;

/// An address is an allocation's number in its high half and an offset in its low half.
#[derive(Default)]
pub(crate) struct Machine {
    allocations: Vec<Vec<u8>>,
    pub globals: Vec<u64>,
}

fn locate(address: u64, bytes: u64) -> (usize, Range<usize>) {
    let offset = address as u32 as usize;
    ((address >> 32) as usize - 1, offset..offset + bytes as usize)
}

impl Machine {
    /// Calls a lowered kernel as the host does, with 8 bytes for each argument.
    pub(crate) fn run_group(
        &mut self,
        kernel: &LoweredKernel,
        args: &[u64],
        id: u32,
        size: [u32; 3],
    ) {
        let items: u64 = size.iter().map(|&extent| u64::from(extent)).product();
        let arena =
            self.allocate(kernel.arena_bytes_per_group + items * kernel.arena_bytes_per_item);
        let local = self.allocate(kernel.static_local_bytes.into());
        let [block, group] =
            [kernel.arg_bytes.next_multiple_of(8), 64].map(|bytes| self.allocate(bytes.into()));
        (0..).zip(args).for_each(|(index, &arg)| self.write(block + 8 * index, 8, arg));
        let words = [id, 0, 0, id + 1, 1, 1].into_iter().chain(size);
        (0..).zip(words).for_each(|(index, word)| self.write(group + 4 * index, 4, word.into()));
        self.write(group + 48, 8, local);
        self.write(group + 56, 8, arena);
        assert!(!Frame::new(&kernel.function, &[block, group]).run_to_barrier(self));
    }

    pub(crate) fn allocate(&mut self, bytes: u64) -> u64 {
        self.allocations.push(vec![JUNK as u8; bytes as usize]);
        (self.allocations.len() as u64) << 32
    }

    pub(crate) fn bytes(&self, address: u64, count: u64) -> &[u8] {
        let (allocation, range) = locate(address, count);
        &self.allocations[allocation][range]
    }

    pub(crate) fn read(&self, address: u64, bytes: u64) -> u64 {
        self.bytes(address, bytes).iter().rfold(0, |bits, &byte| (bits << 8) | u64::from(byte))
    }

    pub(crate) fn write(&mut self, address: u64, bytes: u64, bits: u64) {
        let (allocation, range) = locate(address, bytes);
        self.allocations[allocation][range].copy_from_slice(&bits.to_le_bytes()[..bytes as usize]);
    }
}

/// One call of a function.
pub(crate) struct Frame<'a> {
    func: &'a Function,
    values: Vec<Vec<u64>>,
    block: Block,
    position: usize,
    /// The local id in x, the global id in x, and the linear local id.
    pub ids: [u64; 3],
}

impl<'a> Frame<'a> {
    pub(crate) fn new(func: &'a Function, args: &[u64]) -> Self {
        let mut values = vec![Vec::new(); func.value_count()];
        func.params().iter().zip(args).for_each(|(param, &arg)| values[param.index()] = vec![arg]);
        Self { func, values, block: Block::ENTRY, position: 0, ids: [0; 3] }
    }

    fn get(&mut self, value: Value, machine: &mut Machine) -> Vec<u64> {
        let Inst { ref op, ty, .. } = self.func[value];
        if self.values[value.index()].is_empty() {
            self.values[value.index()] = match op {
                Op::Const(bits) => vec![*bits; ty.lanes.into()],
                Op::ConstVector(lanes) => lanes.to_vec(),
                Op::Undef => vec![JUNK & ty.mask(); ty.lanes.into()],
                Op::GlobalAddr(id) => vec![machine.globals[id.index()]],
                Op::Slot { size, .. } => vec![machine.allocate(*size)],
                _ => panic!("{value} is used before it is computed"),
            };
        }
        self.values[value.index()].clone()
    }

    /// Says whether it stopped at a barrier, and not at the end.
    pub(crate) fn run_to_barrier(&mut self, machine: &mut Machine) -> bool {
        let func = self.func;
        for _ in 0..MAX_STEPS {
            let value = func[self.block].insts[self.position];
            self.position += 1;
            let args: Vec<_> = func[value].args.iter().map(|&arg| self.get(arg, machine)).collect();
            match &func[value].op {
                Op::Return => return false,
                Op::Barrier { .. } => return true,
                Op::Jump(target) => self.enter(*target, machine),
                Op::Branch(targets) => self.enter(targets[usize::from(args[0][0] == 0)], machine),
                Op::Switch(table) => {
                    let case = table.cases.iter().take_while(|&&case| case != args[0][0]).count();
                    self.enter(table.targets[case], machine);
                }
                _ => self.values[value.index()] = self.execute(&func[value], &args, machine),
            }
        }
        panic!("the function does not end");
    }

    fn enter(&mut self, target: Block, machine: &mut Machine) {
        let (func, from) = (self.func, self.block);
        let phis = func.phis(target);
        let inputs: Vec<_> = phis
            .iter()
            .map(|&phi| self.get(func[phi].incoming_from(from).unwrap(), machine))
            .collect();
        phis.iter().zip(inputs).for_each(|(phi, input)| self.values[phi.index()] = input);
        (self.block, self.position) = (target, phis.len());
    }

    fn execute(&self, inst: &Inst, args: &[Vec<u64>], machine: &mut Machine) -> Vec<u64> {
        let lanes = 0..usize::from(inst.ty.lanes);
        match &inst.op {
            Op::Query(Query::LocalId, 0) => vec![self.ids[0]],
            Op::Query(Query::GlobalId, 0) => vec![self.ids[1]],
            Op::Query(Query::LocalLinearId, 0) => vec![self.ids[2]],
            Op::Cast(CastOp::Bitcast) if args[0].len() == lanes.len() => args[0].clone(),
            Op::Splat => vec![args[0][0]; lanes.len()],
            Op::Build | Op::Cast(CastOp::Space) => args.concat(),
            Op::Extract(lane) => vec![args[0][usize::from(*lane)]],
            Op::Insert(at) => lanes
                .map(|lane| if lane == usize::from(*at) { args[1][0] } else { args[0][lane] })
                .collect(),
            Op::Shuffle(picks) => {
                let both = args.concat();
                picks.iter().map(|&pick| both[usize::from(pick)]).collect()
            }
            Op::Any => vec![args[0].contains(&1).into()],
            Op::All => vec![(!args[0].contains(&0)).into()],
            Op::Atomic(AtomicOp::Add, ..) => {
                let old = machine.read(args[0][0], 4);
                machine.write(args[0][0], 4, old + args[1][0]);
                vec![old]
            }
            op if op.is_lanewise() => {
                let lane = |lane: usize| {
                    let operands: Vec<_> = args.iter().map(|arg| arg[lane % arg.len()]).collect();
                    let traps =
                        matches!(op, Op::Binary(op) if op.is_division()) && operands[1] == 0;
                    assert!(!traps, "division by zero");
                    // Folding leaves NaN to the target.
                    let folded = fold_lane(op, self.func.ty(inst.args[0]), inst.ty, &operands);
                    folded.unwrap_or(inst.ty.float_to_bits(f64::NAN) & inst.ty.mask())
                };
                lanes.map(lane).collect()
            }
            _ => self.access(inst, args, machine),
        }
    }

    fn access(&self, inst: &Inst, args: &[Vec<u64>], machine: &mut Machine) -> Vec<u64> {
        let (data, is_masked, scale) = match inst.op {
            Op::Load { .. } => (None, false, None),
            Op::Store { .. } => (Some(1), false, None),
            Op::MaskedLoad { .. } => (None, true, None),
            Op::MaskedStore { .. } => (Some(1), true, None),
            Op::Gather { scale, .. } => (None, true, Some(scale)),
            Op::Scatter { scale, .. } => (Some(2), true, Some(scale)),
            ref op => panic!("`{op}` is not interpreted"),
        };
        let ty: Type = data.map_or(inst.ty, |position| self.func.ty(inst.args[position]));
        let bytes = u64::from(ty.lane_bytes());
        let lane = |lane: usize| {
            let offset = match scale {
                Some(scale) => {
                    self.func.ty(inst.args[1]).signed(args[1][lane]).wrapping_mul(scale.into())
                        as u64
                }
                None => lane as u64 * bytes,
            };
            let address = args[0][lane % args[0].len()].wrapping_add(offset);
            match data {
                _ if is_masked && args[args.len() - 1][lane] == 0 => {}
                Some(position) => machine.write(address, bytes, args[position][lane]),
                None => return machine.read(address, bytes),
            }
            0
        };
        (0..ty.lanes.into()).map(lane).collect()
    }
}
