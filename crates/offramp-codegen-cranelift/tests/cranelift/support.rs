//! Builds, compiles and runs kernels that work on one buffer.

use std::sync::LazyLock;

use offramp_codegen_cranelift::Cranelift;
use offramp_core::{Backend, Command, Grid};
use offramp_ir::{
    Arch, Builder, CastOp, CodeGenerator, ConstantData, Function, IntCmp, LoweredKernel, Scalar,
    Space, Type, Value,
};

/// This processor.
pub(crate) const NATIVE: &str = "";
/// A processor with nothing beyond SSE2, or NEON.
pub(crate) const OLDEST: &str = if cfg!(target_arch = "x86_64") { "x86-64" } else { "armv8-a" };

pub(crate) const INTEGERS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
pub(crate) const FLOATS: [Type; 2] = [Type::F32, Type::F64];

/// The kernel whose one argument is a buffer, which `body` is given.
pub(crate) fn kernel(body: impl FnOnce(&mut Builder<'_>, Value)) -> LoweredKernel {
    let mut function = Function::new("test", &[Type::ptr(Space::Constant); 2], Type::VOID);
    let args = function.params()[0];
    let mut builder = Builder::new(&mut function);
    let buffer = builder.load(Type::ptr(Space::Global), args, 8);
    body(&mut builder, buffer);
    builder.ret(None);
    function.compact();
    offramp_ir::verify_function(&function).unwrap();
    LoweredKernel {
        function,
        constants: vec![
            ConstantData { bytes: vec![1, 2, 3], align: 1 },
            ConstantData { bytes: vec![4; 8], align: 128 },
        ],
        arg_bytes: 8,
        arg_align: 8,
        static_local_bytes: 48,
        static_local_align: 4,
        arena_bytes_per_group: 0,
        arena_bytes_per_item: 24,
        group_size: None,
        files: Vec::new(),
    }
}

/// Compiles `kernel` and runs one group on each buffer.
pub(crate) fn run(kernel: &LoweredKernel, processor: &str, buffers: &[*mut u8]) {
    static HOST: LazyLock<Box<dyn Backend>> = LazyLock::new(|| offramp_host::with_threads(1));
    let target = Cranelift.target(Arch::Host, processor).unwrap();
    assert!(Cranelift.listing(kernel, &target).unwrap().starts_with("function %test"));
    let code = Cranelift.generate(kernel, &target).unwrap();
    let grid = Grid { groups: [1; 3], group_size: [1; 3], dynamic_local: 0 };
    // SAFETY: each test's kernel stays within its buffers, which outlive the wait.
    unsafe {
        let module = HOST.load_module(&code).unwrap();
        let (kernel, limits) = HOST.kernel(module, "test").unwrap();
        assert_eq!((limits.static_local, limits.private_bytes), (48, 24));
        let queue = HOST.create_queue().unwrap();
        for buffer in buffers {
            let args = buffer.expose_provenance().to_ne_bytes();
            HOST.submit(queue, &Command::Launch { kernel, grid, args: &args }).unwrap();
        }
        HOST.wait_queue(queue, None).unwrap();
        HOST.destroy_queue(queue);
        HOST.unload_module(module);
    }
}

/// A seeded xorshift generator.
pub(crate) struct Random(pub(crate) u64);

impl Random {
    pub(crate) fn next(&mut self) -> u64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0
    }

    pub(crate) fn below(&mut self, bound: usize) -> usize {
        (self.next() >> 8) as usize % bound
    }

    /// One lane, which is often a value at an edge of its type.
    pub(crate) fn lane(&mut self, ty: Type) -> u64 {
        const SPECIAL: [f64; 10] =
            [0.0, -0.0, 0.5, -1.5, 2.5, 1e-40, 3e9, 1e19, f64::INFINITY, f64::NAN];
        let edges = [0, 1, 2, ty.mask(), ty.mask() >> 1, (ty.mask() >> 1) + 1];
        let bits = match (ty.is_float(), self.below(3)) {
            (true, 0) => ty.float_to_bits(SPECIAL[self.below(SPECIAL.len())]),
            (true, 1) => ty.float_to_bits(self.below(4000) as f64 / 8.0 - 200.0),
            (false, 0) => edges[self.below(edges.len())],
            (false, 1) => self.next() >> self.below(64),
            _ => self.next(),
        };
        bits & ty.mask()
    }

    pub(crate) fn lanes(&mut self, ty: Type) -> Vec<u64> {
        (0..ty.lanes).map(|_| self.lane(ty)).collect()
    }
}

/// The lanes of each operand.
pub(crate) type Operands = Vec<Vec<u64>>;

/// A computation and its reference.
pub(crate) struct Case {
    pub(crate) name: String,
    pub(crate) operands: Vec<Type>,
    #[expect(clippy::type_complexity, reason = "a name would say no more")]
    pub(crate) build: Box<dyn Fn(&mut Builder<'_>, &[Value]) -> Value>,
    /// Gives each lane of the result, or `None` where it is unspecified. May first adjust the
    /// operands to what the computation demands.
    #[expect(clippy::type_complexity, reason = "a name would say no more")]
    pub(crate) expect: Box<dyn Fn(&mut Operands) -> Vec<Option<u64>>>,
}

/// Each operand and result has this much of the buffer, at an odd address.
const CELL: usize = 201;
const UNTOUCHED: u8 = 0xa5;
const ROUNDS: usize = 40;

/// How a value is kept in memory. Truth values take turns at each width, so masks of all do.
fn stored(ty: Type, cell: usize) -> Type {
    if ty.is_bool() { INTEGERS[(cell + cell / 4) % 4].with_lanes(ty.lanes) } else { ty }
}

fn encode(ty: Type, lanes: &[u64]) -> Vec<u8> {
    let bytes = |lane: &u64| lane.to_le_bytes().into_iter().take(ty.lane_bytes() as usize);
    lanes.iter().flat_map(bytes).collect()
}

fn decode(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// Runs all `cases` on random operands, a few to a kernel, and checks their results.
pub(crate) fn check(processor: &str, cases: &[Case]) {
    let mut random = Random(0x9e37_79b9_7f4a_7c15);
    for batch in cases.chunks(16) {
        let (kernel, results) = batch_kernel(batch);
        let cells: usize = batch.iter().map(|case| case.operands.len() + 1).sum();
        let mut buffers = vec![vec![UNTOUCHED; cells * CELL]; ROUNDS];
        let mut expectations = Vec::new();
        for (round, buffer) in buffers.iter_mut().enumerate() {
            let mut cell = 0;
            for (case, &result) in batch.iter().zip(&results) {
                let mut operands = case.operands.iter().map(|&ty| random.lanes(ty)).collect();
                let expected = (case.expect)(&mut operands);
                for (&ty, lanes) in case.operands.iter().zip(&operands) {
                    let bytes = encode(stored(ty, cell), lanes);
                    buffer[cell * CELL..][..bytes.len()].copy_from_slice(&bytes);
                    cell += 1;
                }
                expectations.push((
                    &case.name,
                    round,
                    cell,
                    stored(result, cell),
                    operands,
                    expected,
                ));
                cell += 1;
            }
        }
        run(&kernel, processor, &buffers.iter_mut().map(Vec::as_mut_ptr).collect::<Vec<_>>());

        for (name, round, cell, ty, operands, expected) in expectations {
            let (result, beyond) =
                buffers[round][cell * CELL..][..CELL].split_at(ty.bytes() as usize);
            assert!(beyond[0] == UNTOUCHED, "{name} wrote past its result");
            let lanes = result.chunks(ty.lane_bytes() as usize).map(decode);
            let got: Vec<_> = lanes.zip(&expected).map(|(got, known)| known.map(|_| got)).collect();
            assert!(got == expected, "{name} of {operands:x?}: {got:x?}, not {expected:x?}");
        }
    }
}

/// The kernel that runs `cases`, and the type of each one's result.
fn batch_kernel(cases: &[Case]) -> (LoweredKernel, Vec<Type>) {
    let mut results = Vec::new();
    let kernel = kernel(|builder, buffer| {
        let mut cell = 0;
        for case in cases {
            let mut operands = Vec::new();
            for &ty in &case.operands {
                let pointer = builder.ptr_offset(buffer, (cell * CELL) as i64);
                let value = builder.load(stored(ty, cell), pointer, 1);
                operands.push(if ty.is_bool() {
                    builder.icmp_imm(IntCmp::Ne, value, 0)
                } else {
                    value
                });
                cell += 1;
            }
            let mut result = (case.build)(builder, &operands);
            let ty = builder.ty(result);
            if ty.scalar == Scalar::I1 {
                result = builder.cast(CastOp::ZExt, result, stored(ty, cell));
            }
            let pointer = builder.ptr_offset(buffer, (cell * CELL) as i64);
            builder.store(pointer, result, 1);
            results.push(ty);
            cell += 1;
        }
    });
    (kernel, results)
}
