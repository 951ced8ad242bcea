//! An interpreter for one work-group, with sub-groups of any size.

use offramp_ir::cfg::Cfg;
use offramp_ir::{
    AtomicOp, BinaryOp, Block, CastOp, Function, Inst, Module, Op, Query, Type, UnaryOp, Value,
    fold_lane,
};

/// The bits of each lane of a value.
pub(crate) type Lanes = Vec<u64>;

/// Stands for what the IR leaves unspecified, so that relying on it shows.
const UNSPECIFIED: u64 = 0xa5a5_a5a5_a5a5_a5a5;

/// One call in progress.
struct Frame<'f> {
    func: &'f Function,
    item: u64,
    values: Vec<Lanes>,
    block: Block,
    position: usize,
}

impl Frame<'_> {
    fn current(&self) -> Value {
        self.func[self.block].insts[self.position]
    }

    fn inst(&self) -> &Inst {
        &self.func[self.current()]
    }

    fn operand(&self, index: usize) -> u64 {
        self.values[self.inst().args[index].index()][0]
    }

    fn finish(&mut self, result: Lanes) {
        let current = self.current();
        self.values[current.index()] = result;
        self.position += 1;
    }

    fn enter(&mut self, block: Block) {
        let phis = self.func.phis(block);
        let incoming = phis.iter().map(|&phi| self.func[phi].incoming_from(self.block).unwrap());
        let chosen: Vec<_> = incoming.map(|value| self.values[value.index()].clone()).collect();
        for (phi, lanes) in phis.iter().zip(chosen) {
            self.values[phi.index()] = lanes;
        }
        (self.block, self.position) = (block, phis.len());
    }
}

/// Memory, and the shape of the group.
pub(crate) struct Machine<'m> {
    module: &'m Module,
    pub(crate) memory: Vec<u8>,
    globals: Vec<u64>,
    sub_group_size: u64,
    items: u64,
    pub(crate) printf_buffer: u64,
}

impl<'m> Machine<'m> {
    pub(crate) fn new(module: &'m Module, sub_group_size: u32) -> Self {
        let (memory, globals, sub_group_size) = (vec![0], Vec::new(), sub_group_size.into());
        let mut machine =
            Self { module, memory, globals, sub_group_size, items: 1, printf_buffer: 0 };
        for global in &module.globals {
            let mut bytes = global.init.clone();
            bytes.resize(global.size as usize, 0);
            let address = machine.allocate(&bytes);
            machine.globals.push(address);
        }
        machine
    }

    /// The address of a copy of `bytes`.
    pub(crate) fn allocate(&mut self, bytes: &[u8]) -> u64 {
        let address = self.memory.len().next_multiple_of(128);
        self.memory.resize(address, 0);
        self.memory.extend(bytes);
        address as u64
    }

    pub(crate) fn read(&self, address: u64, ty: Type) -> Lanes {
        unpack(&self.memory[address as usize..][..ty.bytes() as usize], ty)
    }

    fn write(&mut self, address: u64, ty: Type, lanes: &[u64]) {
        self.memory[address as usize..][..ty.bytes() as usize].copy_from_slice(&pack(lanes, ty));
    }

    /// Runs a function that has no collectives.
    pub(crate) fn call(&mut self, func: &Function, args: &[Lanes]) -> Lanes {
        let mut frame = self.frame(func, 0, args);
        self.advance(&mut frame);
        assert_eq!(frame.inst().op, Op::Return);
        frame
            .inst()
            .args
            .first()
            .map_or_else(Vec::new, |result| frame.values[result.index()].clone())
    }

    /// Runs the module's kernel as one group. Each sub-group runs alone up to the next barrier, so
    /// that a missing barrier shows.
    pub(crate) fn launch(&mut self, items: u64, args: &[u64]) {
        self.items = items;
        let func = &self.module[self.module.kernels().next().unwrap()];
        let (cfg, args) = (Cfg::new(func), args.iter().map(|&arg| vec![arg]).collect::<Vec<_>>());
        let mut frames: Vec<_> = (0..items).map(|item| self.frame(func, item, &args)).collect();
        loop {
            for sub_group in frames.chunks_mut(self.sub_group_size as usize) {
                while self.run_to_lane_op(sub_group, &cfg) {}
            }
            assert!(frames.iter().all(|frame| frame.current() == frames[0].current()));
            if frames[0].inst().op == Op::Return {
                return;
            }
            frames.iter_mut().for_each(|frame| frame.position += 1);
        }
    }

    /// Runs the earliest shuffle or ballot that some lanes reach, with those lanes active.
    fn run_to_lane_op(&mut self, lanes: &mut [Frame<'_>], cfg: &Cfg) -> bool {
        lanes.iter_mut().for_each(|frame| self.advance(frame));
        let waiting =
            lanes.iter().filter(|f| matches!(f.inst().op, Op::LaneShuffle | Op::LaneBallot));
        let Some(first) = waiting.min_by_key(|frame| (cfg.position(frame.block), frame.position))
        else {
            return false;
        };
        let current = first.current();
        let given: Vec<_> =
            lanes.iter().map(|f| (f.current() == current).then(|| f.operand(0))).collect();
        let ballot =
            given.iter().rev().fold(0, |bits, vote| bits << 1 | u64::from(*vote == Some(1)));
        for frame in lanes.iter_mut().filter(|frame| frame.current() == current) {
            let result = match frame.inst().op {
                Op::LaneBallot => Some(ballot),
                _ => given.get(frame.operand(1) as usize).copied().flatten(),
            };
            frame.finish(vec![result.unwrap_or(UNSPECIFIED & Type::I32.mask())]);
        }
        true
    }

    fn frame<'f>(&mut self, func: &'f Function, item: u64, args: &[Lanes]) -> Frame<'f> {
        let initial = |value: Value| match &func[value].op {
            Op::Param(index) => args[*index as usize].clone(),
            Op::Const(bits) => vec![*bits; func.ty(value).lanes.into()],
            Op::ConstVector(lanes) => lanes.to_vec(),
            Op::Undef => vec![0; func.ty(value).lanes.into()],
            Op::GlobalAddr(global) => vec![self.globals[global.index()]],
            Op::Slot { size, .. } => vec![self.allocate(&vec![0; *size as usize])],
            _ => Vec::new(),
        };
        let values = func.values().map(initial).collect();
        Frame { func, item, values, block: Block::ENTRY, position: 0 }
    }

    /// Runs up to a return, or to something that involves other work-items.
    fn advance(&mut self, frame: &mut Frame<'_>) {
        loop {
            match frame.inst().op {
                Op::Return | Op::Barrier { .. } | Op::LaneShuffle | Op::LaneBallot => return,
                Op::Jump(target) => frame.enter(target),
                Op::Branch([yes, no]) => frame.enter(if frame.operand(0) == 1 { yes } else { no }),
                _ => {
                    let result = self.execute(frame);
                    frame.finish(result);
                }
            }
        }
    }

    fn execute(&mut self, frame: &Frame<'_>) -> Lanes {
        let (inst, ty) = (frame.inst(), frame.inst().ty);
        let args: Vec<_> = inst.args.iter().map(|arg| frame.values[arg.index()].clone()).collect();
        let arg_ty = |index: usize| frame.func.ty(inst.args[index]);
        match &inst.op {
            Op::Cast(CastOp::Bitcast) => unpack(&pack(&args[0], arg_ty(0)), ty),
            Op::Cast(CastOp::Space | CastOp::PtrToInt | CastOp::IntToPtr) => args[0].clone(),
            op if op.is_lanewise() => (0..usize::from(ty.lanes))
                .map(|lane| {
                    let args: Vec<_> = args.iter().map(|arg| arg[lane % arg.len()]).collect();
                    one_lane(op, arg_ty(0).element(), ty.element(), &args)
                })
                .collect(),
            Op::Splat => args[0].repeat(ty.lanes.into()),
            Op::Build => args.concat(),
            Op::Extract(lane) => vec![args[0][usize::from(*lane)]],
            Op::ExtractDynamic => vec![args[0][args[1][0] as usize]],
            Op::Insert(lane) => {
                let mut lanes = args[0].clone();
                lanes[usize::from(*lane)] = args[1][0];
                lanes
            }
            Op::Shuffle(picks) => picks.iter().map(|&k| args.concat()[usize::from(k)]).collect(),
            Op::Query(query, dimension) => vec![self.query(*query, *dimension, frame.item)],
            Op::Call(callee) => self.call(&self.module[*callee], &args),
            Op::Load { align } | Op::Store { align } if args[0][0] % u64::from(*align) != 0 => {
                panic!("{inst:?} is misaligned")
            }
            Op::Load { .. } => self.read(args[0][0], ty),
            Op::Store { .. } => {
                self.write(args[0][0], arg_ty(1), &args[1]);
                Vec::new()
            }
            Op::Atomic(AtomicOp::Add, ..) => {
                let old = self.read(args[0][0], ty);
                self.write(args[0][0], ty, &[old[0] + args[1][0]]);
                old
            }
            Op::MemCopy { .. } => {
                let [to, from, bytes] = [0, 1, 2].map(|index| args[index][0] as usize);
                self.memory.copy_within(from..from + bytes, to);
                Vec::new()
            }
            op => panic!("{op:?} was left unexpanded"),
        }
    }

    fn query(&self, query: Query, dimension: u8, item: u64) -> u64 {
        let (id, lane) = (item / self.sub_group_size, item % self.sub_group_size);
        match query {
            Query::LocalSize if dimension > 0 => 1,
            Query::LocalId if dimension > 0 => 0,
            Query::LocalSize => self.items,
            Query::LocalId | Query::LocalLinearId => item,
            Query::SubGroupId => id,
            Query::SubGroupLocalId => lane,
            Query::SubGroupSize => self.sub_group_size.min(self.items - (item - lane)),
            Query::MaxSubGroupSize => self.sub_group_size,
            Query::NumSubGroups => self.items.div_ceil(self.sub_group_size),
            Query::PrintfBuffer => self.printf_buffer,
            _ => panic!("the tests do not use {query}"),
        }
    }
}

/// The IR's own folding, with a choice made where that leaves the result open.
fn one_lane(op: &Op, from: Type, to: Type, args: &[u64]) -> u64 {
    fold_lane(op, from, to, args).unwrap_or_else(|| match op {
        Op::Convert(_) => panic!("{op:?} was left unexpanded"),
        Op::Binary(op @ (BinaryOp::FMin | BinaryOp::FMax)) => {
            let pick = if *op == BinaryOp::FMin { f64::min } else { f64::max };
            to.float_to_bits(pick(to.float_from_bits(args[0]), to.float_from_bits(args[1])))
        }
        Op::Unary(UnaryOp::Exp2Estimate) => to.float_to_bits(from.float_from_bits(args[0]).exp2()),
        _ if to.is_float() => to.float_to_bits(f64::NAN),
        _ => UNSPECIFIED & to.mask(),
    })
}

pub(crate) fn pack(lanes: &[u64], ty: Type) -> Vec<u8> {
    lanes
        .iter()
        .flat_map(|lane| lane.to_le_bytes().into_iter().take(ty.lane_bytes() as usize))
        .collect()
}

fn unpack(bytes: &[u8], ty: Type) -> Lanes {
    let lane = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    bytes.chunks(ty.lane_bytes() as usize).map(lane).collect()
}
