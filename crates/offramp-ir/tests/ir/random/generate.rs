//! Makes kernels with no races and no undefined behaviour, in the style of unoptimised code.

use offramp_ir::{
    ArgInfo, AtomicOp, BinaryOp, Block, Builder, CastOp, Fences, Function, Global, GlobalId,
    IntCmp, KernelInfo, Module, Op, Order, Query, Scope, Space, Type, Value,
};

pub(super) const SCALAR_ARGUMENT: u64 = 5;
/// The buffer is a read-only part, counters, and then rows with some words for each work-item.
const INPUT_WORDS: u64 = 512;
const COUNTERS: u64 = 4;
const ROW_WORDS: u64 = 4 * 64;
const ROWS: u64 = 4 + VARIABLES as u64;
pub(super) const BUFFER_BYTES: u64 = 4 * (INPUT_WORDS + COUNTERS + ROWS * ROW_WORDS);

/// The first variables are the same in every work-item.
const UNIFORM_VARIABLES: usize = 2;
const VARIABLES: usize = 6;
const ARRAY_WORDS: u64 = 4;

/// Where a statement stands.
#[derive(Clone, Copy)]
struct Context {
    depth: u64,
    /// Whether the whole group is here.
    converged: bool,
    /// Where `break` and `continue` go, if this code may take them.
    jumps: Option<[Block; 2]>,
    may_return: bool,
}

struct Generator<'f> {
    b: Builder<'f>,
    state: u64,
    items: u64,
    variables: Vec<Value>,
    array: Value,
    finish: Block,
}

pub(super) fn kernel(seed: u64, items: u32) -> Module {
    let params = [Type::ptr(Space::Global), Type::I32];
    let mut func = Function::new("random", &params, Type::VOID);
    func.kernel =
        Some(KernelInfo { args: params.map(ArgInfo::of_type).into(), ..KernelInfo::default() });
    let mut b = Builder::new(&mut func);
    let variables = (0..VARIABLES).map(|_| b.slot(4, 4)).collect();
    let (array, finish) = (b.slot(4 * ARRAY_WORDS, 4), b.add_block());
    Generator { b, state: seed, items: items.into(), variables, array, finish }.body();
    let globals = vec![Global::new("shared", Space::Local, 4 * u64::from(items), 4)];
    Module { functions: vec![func], globals, ..Module::default() }
}

impl Generator<'_> {
    fn below(&mut self, limit: u64) -> u64 {
        self.state = self
            .state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) % limit
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }

    fn int(&mut self, number: u64) -> Value {
        self.b.constant(Type::I32, number)
    }

    fn id(&mut self, query: Query) -> Value {
        let wide = self.b.query(query, 0);
        self.b.resize(wide, Type::I32, false)
    }

    fn word(&mut self, base: Value, index: Value) -> Value {
        let signed = self.below(2) == 0;
        let index = self.b.resize(index, Type::I64, signed);
        self.b.ptr_index(base, index, 4)
    }

    /// The work-item's own `words` words in a row of the buffer.
    fn own(&mut self, row: u64, words: u64) -> Value {
        let start = self.b.ptr_offset(
            self.b.func.params()[0],
            4 * (INPUT_WORDS + COUNTERS + row * ROW_WORDS) as i64,
        );
        let id = self.id(Query::LocalLinearId);
        let index = self.b.binary_imm(BinaryOp::Mul, id, words);
        self.word(start, index)
    }

    fn small(&mut self, uniform: bool, limit: u64) -> Value {
        let any = self.expression(uniform, 1);
        self.b.binary_imm(BinaryOp::URem, any, limit)
    }

    fn expression(&mut self, uniform: bool, depth: u32) -> Value {
        let choices = if uniform { UNIFORM_VARIABLES } else { VARIABLES };
        match self.below(if depth == 0 { 6 } else { 16 }) {
            0 => {
                let number = self.below(9);
                self.int(number)
            }
            1 if uniform => self.b.func.params()[1],
            1 | 2 if !uniform => {
                let query = self.pick(&[Query::LocalId, Query::GlobalId, Query::LocalLinearId]);
                self.id(query)
            }
            1..6 => {
                let variable = self.below(choices as u64) as usize;
                self.b.load(Type::I32, self.variables[variable], 4)
            }
            6 | 7 => {
                let mut index = self.small(true, 64);
                if !uniform {
                    let spread = if self.below(2) == 0 {
                        self.id(Query::GlobalId)
                    } else {
                        self.small(false, 64)
                    };
                    index = self.b.binary(BinaryOp::Add, index, spread);
                }
                let address = self.word(self.b.func.params()[0], index);
                self.b.load(Type::I32, address, 4)
            }
            8 => {
                let condition = self.condition(uniform);
                let [x, y] = [(); 2].map(|()| self.expression(uniform, depth - 1));
                self.b.select(condition, x, y)
            }
            9 => {
                let [x, y] = [(); 2].map(|()| self.expression(uniform, depth - 1));
                let divisor = self.b.binary_imm(BinaryOp::Or, y, 1);
                self.b.binary(BinaryOp::UDiv, x, divisor)
            }
            _ => {
                let op = self.pick(&[
                    BinaryOp::Add,
                    BinaryOp::Add,
                    BinaryOp::Sub,
                    BinaryOp::Mul,
                    BinaryOp::Xor,
                    BinaryOp::Or,
                    BinaryOp::Shl,
                    BinaryOp::SMin,
                ]);
                let [x, y] = [(); 2].map(|()| self.expression(uniform, depth - 1));
                self.b.binary(op, x, y)
            }
        }
    }

    fn condition(&mut self, uniform: bool) -> Value {
        let (x, cmp) = (self.expression(uniform, 0), self.pick(IntCmp::ALL));
        let x = self.b.binary_imm(BinaryOp::And, x, 7);
        let bound = 1 + self.below(6);
        self.b.icmp_imm(cmp, x, bound)
    }

    fn body(mut self) {
        for index in 0..VARIABLES {
            let initial = if index < UNIFORM_VARIABLES {
                self.b.func.params()[1]
            } else {
                self.id(Query::LocalLinearId)
            };
            let initial = self.b.binary_imm(BinaryOp::Add, initial, index as u64);
            self.b.store(self.variables[index], initial, 4);
        }
        // Only an array that is never accessed as a vector is interleaved.
        let lanes = self.pick(&[1, 1, ARRAY_WORDS]);
        for word in (0..ARRAY_WORDS).step_by(lanes as usize) {
            let address = self.b.ptr_offset(self.array, 4 * word as i64);
            let initial = self.b.constant(Type::I32.with_lanes(lanes as u16), word);
            self.b.store(address, initial, 4);
        }
        let converged = self.below(4) != 0;
        let context = Context { depth: 3, converged, jumps: None, may_return: !converged };
        self.statements(context);
        self.statements(Context { converged: false, may_return: true, ..context });
        self.b.jump(self.finish);
        self.b.block = self.finish;
        for index in 0..VARIABLES {
            let (address, result) =
                (self.own(4 + index as u64, 1), self.b.load(Type::I32, self.variables[index], 4));
            self.b.store(address, result, 4);
        }
        self.b.ret(None);
    }

    fn statements(&mut self, context: Context) {
        for _ in 0..=self.below(3) {
            let uniform = self.below(2) == 0;
            // A jump under a divergent condition would take work-items past barriers.
            let jumps = context.jumps.filter(|_| uniform || !context.converged);
            let inner = Context {
                depth: context.depth.saturating_sub(1),
                converged: context.converged && uniform,
                jumps,
                ..context
            };
            match self.below(if context.depth == 0 { 9 } else { 18 }) {
                0 | 1 if context.converged => self.exchange(),
                2 if context.converged => self.assign(true),
                3 | 6 => self.memory(),
                7 if context.converged => self.prefix(),
                4 | 5 => self.leave(uniform, inner),
                9..12 => self.choose(uniform, inner),
                12..16 => self.repeat(uniform, inner),
                16 | 17 => self.tangle(uniform, inner),
                _ => self.assign(false),
            }
        }
    }

    fn assign(&mut self, uniform: bool) {
        let value = self.expression(uniform, 2);
        self.store_variable(uniform, value);
    }

    fn store_variable(&mut self, uniform: bool, value: Value) {
        let variables = self.variables.clone();
        let (shared, own) = variables.split_at(UNIFORM_VARIABLES);
        let variable = self.pick(if uniform { shared } else { own });
        self.b.store(variable, value, 4);
    }

    fn barrier(&mut self) {
        let barrier = Op::Barrier {
            execution: Scope::WorkGroup,
            memory: Scope::WorkGroup,
            fences: Fences::LOCAL,
        };
        self.b.push(barrier, Type::VOID, &[]);
    }

    /// Reads a lower neighbour's value through local memory, with an index that may wrap.
    fn exchange(&mut self) {
        let shared = self.b.global_addr(GlobalId(0), Space::Local);
        let (id, value) = (self.id(Query::LocalLinearId), self.expression(false, 1));
        let address = self.word(shared, id);
        self.b.store(address, value, 4);
        self.barrier();
        let (distance, [read, after]) =
            (self.small(true, self.items), [(); 2].map(|()| self.b.add_block()));
        let has_neighbour = self.b.icmp(IntCmp::Uge, id, distance);
        self.b.branch(has_neighbour, read, after);
        self.b.block = read;
        let neighbour = self.b.binary(BinaryOp::Sub, id, distance);
        let address = self.word(shared, neighbour);
        let value = self.b.load(Type::I32, address, 4);
        self.store_variable(false, value);
        self.b.jump(after);
        self.b.block = after;
        self.barrier();
    }

    fn memory(&mut self) {
        let value = self.expression(false, 1);
        let (address, lanes) = match self.below(7) {
            words @ 1..=4 => (self.own(words - 1, words), 1 + self.below(words) as u16),
            0 => {
                let counters = self.b.ptr_offset(self.b.func.params()[0], 4 * INPUT_WORDS as i64);
                let index = self.small(false, COUNTERS);
                let address = self.word(counters, index);
                self.b.push(
                    Op::Atomic(AtomicOp::Add, Order::Relaxed, Scope::Device),
                    Type::I32,
                    &[address, value],
                );
                return;
            }
            _ => {
                let uniform = self.below(2) == 0;
                let index = self.small(uniform, ARRAY_WORDS);
                let generic = self.b.cast(CastOp::Space, self.array, Type::ptr(Space::Generic));
                (self.word(generic, index), 1)
            }
        };
        let old = self.b.load(Type::I32.with_lanes(lanes), address, 4);
        let addend = self.b.splat(value, lanes);
        let new = self.b.binary(BinaryOp::Add, old, addend);
        self.b.store(address, new, 4);
        let last = self.b.extract(old, lanes - 1);
        self.store_variable(false, last);
    }

    /// Work for the first few work-items, alone between barriers.
    fn prefix(&mut self) {
        self.barrier();
        let (query, cmp) = (self.pick(&[Query::LocalId, Query::GlobalId]), self.pick(IntCmp::ALL));
        let (id, bound) = (self.id(query), self.small(true, 2 * self.items));
        let (chosen, [work, after]) =
            (self.b.icmp(cmp, id, bound), [(); 2].map(|()| self.b.add_block()));
        self.b.branch(chosen, work, after);
        self.b.block = work;
        let address = self.own(0, 1);
        self.b.store(address, bound, 4);
        // One address for all, which the last work-item keeps in any order of rising ids.
        let (shared, own) = (
            self.b.ptr_offset(self.b.func.params()[0], 4 * INPUT_WORDS as i64),
            self.id(Query::LocalLinearId),
        );
        self.b.store(shared, own, 4);
        self.b.jump(after);
        self.b.block = after;
        self.barrier();
    }

    /// A conditional `break`, `continue` or `return`.
    fn leave(&mut self, uniform: bool, context: Context) {
        let mut targets: Vec<_> = context.jumps.into_iter().flatten().collect();
        targets.extend(context.may_return.then_some(self.finish));
        if !targets.is_empty() {
            let (condition, target, after) =
                (self.condition(uniform), self.pick(&targets), self.b.add_block());
            self.b.branch(condition, target, after);
            self.b.block = after;
        }
    }

    /// An `if`, or a `switch` whose cases may fall through.
    fn choose(&mut self, uniform: bool, context: Context) {
        let blocks: Vec<_> = (0..2 + self.below(3)).map(|_| self.b.add_block()).collect();
        let after = blocks[blocks.len() - 1];
        if blocks.len() < 4 {
            let condition = self.condition(uniform);
            self.b.branch(condition, blocks[0], blocks[1]);
        } else {
            let selector = self.small(uniform, 5);
            self.b.switch(
                selector,
                &[(0, blocks[0]), (1, blocks[1]), (2, blocks[2]), (3, blocks[0])],
                after,
            );
        }
        for pair in blocks.windows(2) {
            self.b.block = pair[0];
            self.statements(context);
            let next = self.pick(&[after, after, pair[1]]);
            self.b.jump(next);
        }
        self.b.block = after;
    }

    /// Counts `fuel` down, and leaves for `after` when it has run out.
    fn spend(&mut self, fuel: Value, after: Block) {
        let left = self.b.load(Type::I32, fuel, 4);
        let (less, is_empty) =
            (self.b.binary_imm(BinaryOp::Sub, left, 1), self.b.icmp_imm(IntCmp::Eq, left, 0));
        self.b.store(fuel, less, 4);
        let next = self.b.add_block();
        self.b.branch(is_empty, after, next);
        self.b.block = next;
    }

    fn fuel(&mut self, uniform: bool) -> Value {
        let (fuel, trips) = (self.b.slot(4, 4), self.small(uniform, 4));
        self.b.store(fuel, trips, 4);
        fuel
    }

    fn repeat(&mut self, uniform: bool, context: Context) {
        let (fuel, [header, test, after]) =
            (self.fuel(uniform), [(); 3].map(|()| self.b.add_block()));
        // The same in all work-items while they are in the loop, and not after it.
        let (trips, zero) = (self.b.slot(4, 4), self.int(0));
        self.b.store(trips, zero, 4);
        let first = self.pick(&[header, test]);
        self.b.jump(first);
        self.b.block = test;
        self.spend(fuel, after);
        self.b.jump(header);
        self.b.block = header;
        let count = self.b.load(Type::I32, trips, 4);
        let count = self.b.binary_imm(BinaryOp::Add, count, 1);
        self.b.store(trips, count, 4);
        let converged = context.converged && self.below(3) != 0;
        self.statements(Context { jumps: Some([test, after]), converged, ..context });
        self.b.jump(test);
        self.b.block = after;
        let count = self.b.load(Type::I32, trips, 4);
        self.store_variable(false, count);
    }

    /// Blocks that go to each other at random, so that cycles may have several entries.
    fn tangle(&mut self, uniform: bool, context: Context) {
        let (fuel, blocks) = (self.fuel(uniform), [(); 4].map(|()| self.b.add_block()));
        for block in blocks {
            let (condition, [x, y]) =
                (self.condition(uniform), [(); 2].map(|()| self.pick(&blocks)));
            self.b.branch(condition, x, y);
            self.b.block = block;
            if block != blocks[3] {
                self.spend(fuel, blocks[3]);
                self.statements(Context { depth: 0, ..context });
            }
        }
    }
}
