//! A kernel made of many small checks, each with the answer that it must give.

use offramp_ir::{
    BinaryOp, Block, Builder, CastOp, ConstantData, Function, LoweredKernel, Op, Register, Space,
    Type, Value,
};

/// The work-items in a group.
pub(crate) const GROUP: usize = 64;
/// How many interesting values each type has. A launch tries every pair of them.
const EDGES: usize = 32;
pub(crate) const ITEMS: usize = EDGES * EDGES;
/// The bytes of each kind of memory that a work-item has to itself.
pub(crate) const SCRATCH: u64 = 32;
/// The bytes of the kernel's one constant.
pub(crate) const TABLE: [u8; 11] = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 255];

/// The bits that a work-item must produce, given its number and operands; `None` for any.
type Answer = Box<dyn Fn(usize, [u64; 3]) -> Option<u64>>;

pub(crate) struct Check {
    pub(crate) name: String,
    pub(crate) answer: Answer,
}

/// The kernel takes three pointers: operands, results and scratch. Each operand and result is a
/// `u64`; results come check by check.
pub(crate) struct Sheet {
    pub(crate) ty: Type,
    pub(crate) checks: Vec<Check>,
    /// The work-item's three operands.
    pub(crate) operands: [Value; 3],
    /// Its `i32` number in its group.
    pub(crate) local_id: Value,
    id: Value,
    result: Value,
    func: Function,
    block: Block,
}

impl Sheet {
    pub(crate) fn new(ty: Type) -> Self {
        let mut func = Function::new("sheet", &[], Type::VOID);
        let block = func.add_block();
        let mut b = Builder::at(&mut func, block);
        let [local_id, group, size] = [Register::LocalId, Register::GroupId, Register::GroupSize]
            .map(|register| b.push(Op::Register(register, 0), Type::I32, &[]));
        let first = b.binary(BinaryOp::Mul, group, size);
        let id = b.binary(BinaryOp::Add, first, local_id);
        let id = b.cast(CastOp::ZExt, id, Type::I64);
        let [inputs, results] = [0, 8].map(|at| b.push(Op::Arg(at), Type::ptr(Space::Global), &[]));
        let (record, result) = (b.ptr_index(inputs, id, 24), b.ptr_index(results, id, 8));
        let operands = [0, 8, 16].map(|offset| {
            let pointer = b.ptr_offset(record, offset);
            let loaded = b.load(if ty.is_bool() { Type::I8 } else { ty }, pointer, 8);
            if ty.is_bool() { b.cast(CastOp::Trunc, loaded, ty) } else { loaded }
        });
        Self { ty, checks: Vec::new(), operands, local_id, id, result, func, block }
    }

    /// Adds instructions.
    pub(crate) fn build<T>(&mut self, add: impl FnOnce(&mut Builder<'_>) -> T) -> T {
        let mut b = Builder::at(&mut self.func, self.block);
        let built = add(&mut b);
        self.block = b.block;
        built
    }

    /// Adds a check of what `compute` gives.
    pub(crate) fn check(
        &mut self,
        name: impl Into<String>,
        compute: impl FnOnce(&mut Builder<'_>) -> Value,
        answer: impl Fn(usize, [u64; 3]) -> Option<u64> + 'static,
    ) {
        let (result, offset) = (self.result, self.checks.len() * ITEMS * size_of::<u64>());
        self.build(|b| {
            let value = compute(b);
            let value =
                if b.ty(value).is_bool() { b.resize(value, Type::I8, false) } else { value };
            let pointer = b.ptr_offset(result, offset as i64);
            b.store(pointer, value, 8);
        });
        self.checks.push(Check { name: name.into(), answer: Box::new(answer) });
    }

    /// The work-item's own memory of every kind that can be written, also by generic pointers.
    pub(crate) fn scratch(&mut self) -> Vec<(String, Value)> {
        let (id, local_id) = (self.id, self.local_id);
        self.build(|b| {
            let local_id = b.cast(CastOp::ZExt, local_id, Type::I64);
            let global = b.push(Op::Arg(16), Type::ptr(Space::Global), &[]);
            let [fixed, dynamic] = [Op::StaticLocal, Op::DynamicLocal]
                .map(|op| b.push(op, Type::ptr(Space::Local), &[]));
            let named = [
                ("global", b.ptr_index(global, id, SCRATCH)),
                ("static local", b.ptr_index(fixed, local_id, SCRATCH)),
                ("dynamic local", b.ptr_index(dynamic, local_id, SCRATCH)),
                ("private", b.slot(SCRATCH, 16)),
            ];
            let both = named.into_iter().flat_map(|(name, pointer)| {
                let generic = b.cast(CastOp::Space, pointer, Type::ptr(Space::Generic));
                [(name.to_owned(), pointer), (format!("generic {name}"), generic)]
            });
            both.collect()
        })
    }

    /// Each work-item's operands.
    pub(crate) fn inputs(&self) -> Vec<[u64; 3]> {
        let edges = edges(self.ty);
        let pick = |item: usize| [item, item / EDGES, item * 7 / 3].map(|at| edges[at % EDGES]);
        (0..ITEMS).map(pick).collect()
    }

    pub(crate) fn kernel(&self) -> LoweredKernel {
        let mut function = self.func.clone();
        Builder::at(&mut function, self.block).ret(None);
        function.compact();
        LoweredKernel {
            constants: vec![ConstantData { bytes: TABLE.into(), align: 1 }],
            arg_bytes: 24,
            static_local_bytes: GROUP as u32 * SCRATCH as u32,
            group_size: Some([GROUP as u32, 1, 1]),
            ..bare_kernel(function)
        }
    }
}

/// A kernel with no arguments and no memory.
pub(crate) fn bare_kernel(function: Function) -> LoweredKernel {
    LoweredKernel {
        function,
        constants: Vec::new(),
        arg_bytes: 0,
        arg_align: 8,
        static_local_bytes: 0,
        static_local_align: 16,
        arena_bytes_per_group: 0,
        arena_bytes_per_item: 0,
        group_size: None,
        files: Vec::new(),
    }
}

/// Values at the limits of a type, and their negations.
pub(crate) fn edges(ty: Type) -> Vec<u64> {
    let sign = ty.mask() ^ (ty.mask() >> 1);
    if ty.is_float() {
        let infinity = ty.float_to_bits(f64::INFINITY);
        let numbers = [0.0, 0.1, 0.5, 1.0, 1.5, 2.5, 127.5, 255.75, 40000.0, 2147483648.0, 1e19];
        let numbers = numbers.map(|number| ty.float_to_bits(number));
        let odd = [1, ty.float_to_bits(1.0) + 1, infinity - 1, infinity, infinity | infinity >> 1];
        return numbers.into_iter().chain(odd).flat_map(|bits| [bits, bits | sign]).collect();
    }
    let small = [0, 1, 2, 3, 7, 31, 32, 33, 63, 64, 0x80, 2049];
    let large = [0x100_0001, 0x1_0000_0000, 0x9e37_79b9_7f4a_7c15, sign];
    small.into_iter().chain(large).flat_map(|bits| [bits & ty.mask(), !bits & ty.mask()]).collect()
}
