//! Appending instructions, and rewriting a function instruction by instruction.

use std::cmp::Ordering;

use crate::{
    BinaryOp, Block, CastOp, Flags, FloatCmp, FuncId, Function, GlobalId, Inst, IntCmp, Loc, Op,
    Query, Space, Type, UnaryOp, Value, cfg,
};

/// Appends instructions to a block of a function. It checks nothing: the verifier does.
#[derive(Debug)]
pub struct Builder<'f> {
    /// The function being built.
    pub func: &'f mut Function,
    /// Where the next instruction goes.
    pub block: Block,
    /// The location that new instructions get.
    pub loc: Loc,
}

impl<'f> Builder<'f> {
    /// A builder at the end of the entry block, which is created if there is none.
    pub fn new(func: &'f mut Function) -> Self {
        if func.is_declaration() {
            func.add_block();
        }
        Self::at(func, Block::ENTRY)
    }

    /// A builder at the end of `block`.
    pub fn at(func: &'f mut Function, block: Block) -> Self {
        Self { func, block, loc: Loc::default() }
    }

    /// The type of `value`.
    pub fn ty(&self, value: Value) -> Type {
        self.func.ty(value)
    }

    /// Adds an empty block, and stays where it is.
    pub fn add_block(&mut self) -> Block {
        self.func.add_block()
    }

    /// Appends any instruction. One that floats is only created.
    pub fn push(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.push_with(op, ty, args, Flags::empty())
    }

    /// Appends any instruction, with flags.
    pub fn push_with(&mut self, op: Op, ty: Type, args: &[Value], flags: Flags) -> Value {
        if op.floats() {
            return self.func.create(Inst::new(op, ty, args));
        }
        self.func.append(self.block, Inst { flags, loc: self.loc, ..Inst::new(op, ty, args) })
    }

    /// The constant with the low bits of `bits` in every lane.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.func.constant(ty, bits)
    }

    /// The floating-point constant nearest to `number`, in every lane.
    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        self.constant(ty, ty.float_to_bits(number))
    }

    /// An unspecified value.
    pub fn undef(&mut self, ty: Type) -> Value {
        self.func.undef(ty)
    }

    /// The address of a global that lives in `space`.
    pub fn global_addr(&mut self, global: GlobalId, space: Space) -> Value {
        self.push(Op::GlobalAddr(global), Type::ptr(space), &[])
    }

    /// The address of a new stack slot.
    pub fn slot(&mut self, size: u64, align: u32) -> Value {
        self.push(Op::Slot { size, align }, Type::ptr(Space::Private), &[])
    }

    /// A phi, placed after the block's other phis. [`Inst::add_incoming`] adds entries.
    pub fn phi(&mut self, ty: Type, incoming: &[(Block, Value)]) -> Value {
        let (blocks, args): (Vec<_>, Vec<_>) = incoming.iter().copied().unzip();
        let phi = self.func.create(Inst::new(Op::Phi(blocks), ty, &args));
        let insts = &self.func[self.block].insts;
        let position = insts.partition_point(|&value| self.func[value].op.is_phi());
        self.func[self.block].insts.insert(position, phi);
        phi
    }

    /// `op x`.
    pub fn unary(&mut self, op: UnaryOp, x: Value) -> Value {
        self.push(Op::Unary(op), self.ty(x), &[x])
    }

    /// `x op y`.
    pub fn binary(&mut self, op: BinaryOp, x: Value, y: Value) -> Value {
        self.push(Op::Binary(op), self.ty(x), &[x, y])
    }

    /// `x op constant`.
    pub fn binary_imm(&mut self, op: BinaryOp, x: Value, bits: u64) -> Value {
        let y = self.constant(self.ty(x), bits);
        self.binary(op, x, y)
    }

    /// `x` with every bit flipped.
    pub fn not(&mut self, x: Value) -> Value {
        self.binary_imm(BinaryOp::Xor, x, u64::MAX)
    }

    /// Compares integers or pointers.
    pub fn icmp(&mut self, cmp: IntCmp, x: Value, y: Value) -> Value {
        self.push(Op::ICmp(cmp), self.ty(x).as_bool(), &[x, y])
    }

    /// Compares with a constant.
    pub fn icmp_imm(&mut self, cmp: IntCmp, x: Value, bits: u64) -> Value {
        let y = self.constant(self.ty(x), bits);
        self.icmp(cmp, x, y)
    }

    /// Compares floating-point numbers.
    pub fn fcmp(&mut self, cmp: FloatCmp, x: Value, y: Value) -> Value {
        self.push(Op::FCmp(cmp), self.ty(x).as_bool(), &[x, y])
    }

    /// `condition ? x : y`.
    pub fn select(&mut self, condition: Value, x: Value, y: Value) -> Value {
        self.push(Op::Select, self.ty(x), &[condition, x, y])
    }

    /// Casts `x` to `ty`, or gives `x` if it has that type.
    pub fn cast(&mut self, op: CastOp, x: Value, ty: Type) -> Value {
        if self.ty(x) == ty { x } else { self.push(Op::Cast(op), ty, &[x]) }
    }

    /// Extends or truncates the integer `x` to `ty`.
    pub fn resize(&mut self, x: Value, ty: Type, signed: bool) -> Value {
        match self.ty(x).bits().cmp(&ty.bits()) {
            Ordering::Equal => x,
            Ordering::Greater => self.cast(CastOp::Trunc, x, ty),
            Ordering::Less if signed => self.cast(CastOp::SExt, x, ty),
            Ordering::Less => self.cast(CastOp::ZExt, x, ty),
        }
    }

    /// The bytes of `x` as the equally large `ty`. Either may be a pointer.
    pub fn reinterpret(&mut self, x: Value, ty: Type) -> Value {
        let from = self.ty(x);
        if from == ty {
            return x;
        }
        let x = if from.is_ptr() { self.cast(CastOp::PtrToInt, x, from.as_int()) } else { x };
        if !ty.is_ptr() {
            return self.cast(CastOp::Bitcast, x, ty);
        }
        let bits = self.cast(CastOp::Bitcast, x, ty.as_int());
        self.cast(CastOp::IntToPtr, bits, ty)
    }

    /// `pointer` plus an `i64` number of bytes.
    pub fn ptr_add(&mut self, pointer: Value, bytes: Value) -> Value {
        self.push(Op::PtrAdd, self.ty(pointer), &[pointer, bytes])
    }

    /// `pointer` plus a constant number of bytes.
    pub fn ptr_offset(&mut self, pointer: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.constant(self.ty(pointer).as_int(), bytes as u64);
        self.ptr_add(pointer, bytes)
    }

    /// The address of element `index`, a signed integer of any width, of `stride` bytes each.
    pub fn ptr_index(&mut self, pointer: Value, index: Value, stride: u64) -> Value {
        if let Some(bits) = self.func.as_const(index) {
            let index = self.ty(index).signed(bits);
            return self.ptr_offset(pointer, index.wrapping_mul(stride as i64));
        }
        let index = self.resize(index, self.ty(pointer).as_int(), true);
        let bytes = if stride == 1 { index } else { self.binary_imm(BinaryOp::Mul, index, stride) };
        self.ptr_add(pointer, bytes)
    }

    /// `x` in each of `lanes` lanes.
    pub fn splat(&mut self, x: Value, lanes: u16) -> Value {
        let ty = self.ty(x).with_lanes(lanes);
        match self.func.as_const(x) {
            _ if lanes == 1 => x,
            Some(bits) => self.constant(ty, bits),
            None => self.push(Op::Splat, ty, &[x]),
        }
    }

    /// The vector of these scalars, or the scalar if there is one.
    pub fn build(&mut self, lanes: &[Value]) -> Value {
        match lanes {
            [only] => *only,
            _ => self.push(Op::Build, self.ty(lanes[0]).with_lanes(lanes.len() as u16), lanes),
        }
    }

    /// One lane of `x`, or `x` if it is a scalar.
    pub fn extract(&mut self, x: Value, lane: u16) -> Value {
        let ty = self.ty(x);
        if ty.is_vector() { self.push(Op::Extract(lane), ty.element(), &[x]) } else { x }
    }

    /// `vector` with one lane replaced.
    pub fn insert(&mut self, vector: Value, lane: u16, x: Value) -> Value {
        self.push(Op::Insert(lane), self.ty(vector), &[vector, x])
    }

    /// Two or more lanes picked from `x` followed by `y`.
    pub fn shuffle(&mut self, x: Value, y: Value, lanes: &[u16]) -> Value {
        self.push(Op::Shuffle(lanes.into()), self.ty(x).with_lanes(lanes.len() as u16), &[x, y])
    }

    /// Loads a `ty`.
    pub fn load(&mut self, ty: Type, pointer: Value, align: u32) -> Value {
        self.push(Op::Load { align }, ty, &[pointer])
    }

    /// Stores `x`.
    pub fn store(&mut self, pointer: Value, x: Value, align: u32) -> Value {
        self.push(Op::Store { align }, Type::VOID, &[pointer, x])
    }

    /// Copies a constant number of bytes.
    pub fn mem_copy(&mut self, to: Value, from: Value, bytes: u64, align: u32) -> Value {
        let bytes = self.constant(Type::I64, bytes);
        self.push(Op::MemCopy { align }, Type::VOID, &[to, from, bytes])
    }

    /// Calls a function that returns `ret`.
    pub fn call(&mut self, callee: FuncId, ret: Type, args: &[Value]) -> Value {
        self.push(Op::Call(callee), ret, args)
    }

    /// Asks about the launch, in a dimension from 0 to 2.
    pub fn query(&mut self, query: Query, dimension: u8) -> Value {
        self.push(Op::Query(query, dimension), query.ty(), &[])
    }

    /// Asks about the launch in any dimension, with OpenCL's answer for those past 2.
    pub fn query_dynamic(&mut self, query: Query, dimension: Value) -> Value {
        let is_size = matches!(
            query,
            Query::GlobalSize | Query::LocalSize | Query::EnqueuedLocalSize | Query::NumGroups
        );
        let beyond = self.constant(query.ty(), is_size.into());
        match self.func.as_const(dimension) {
            Some(known @ 0..3) => self.query(query, known as u8),
            Some(_) => beyond,
            None => (0..3).fold(beyond, |otherwise, candidate| {
                let matches = self.icmp_imm(IntCmp::Eq, dimension, candidate.into());
                let answer = self.query(query, candidate);
                self.select(matches, answer, otherwise)
            }),
        }
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, target: Block) {
        self.push(Op::Jump(target), Type::VOID, &[]);
    }

    /// Ends the block with a two-way branch.
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.push(Op::Branch([if_true, if_false]), Type::VOID, &[condition]);
    }

    /// Ends the block with a switch.
    pub fn switch(&mut self, selector: Value, cases: &[(u64, Block)], default: Block) {
        let mask = self.ty(selector).mask();
        let targets = cases.iter().map(|case| case.1).chain([default]).collect();
        let cases = cases.iter().map(|case| case.0 & mask).collect();
        let table = Box::new(crate::SwitchTable { cases, targets });
        self.push(Op::Switch(table), Type::VOID, &[selector]);
    }

    /// Ends the block with a return.
    pub fn ret(&mut self, result: Option<Value>) {
        self.push(Op::Return, Type::VOID, result.as_slice());
    }

    /// Runs `body` with `start`, `start + step` and so on while that is below `end`, unsigned.
    pub fn counted_loop(
        &mut self,
        start: Value,
        end: Value,
        step: Value,
        body: impl FnOnce(&mut Self, Value),
    ) {
        let [header, inside, after] = [(); 3].map(|()| self.add_block());
        let before = self.block;
        self.jump(header);
        self.block = header;
        let counter = self.phi(self.ty(start), &[(before, start)]);
        let more = self.icmp(IntCmp::Ult, counter, end);
        self.branch(more, inside, after);
        self.block = inside;
        body(self, counter);
        let next = self.binary(BinaryOp::Add, counter, step);
        self.func[counter].add_incoming(self.block, next);
        self.jump(header);
        self.block = after;
    }
}

impl Function {
    /// Runs `build`, which must add no block, with a builder at the very start of the function.
    pub fn prepend(&mut self, build: impl FnOnce(&mut Builder<'_>)) {
        let rest = std::mem::take(&mut self[Block::ENTRY].insts);
        build(&mut Builder::new(self));
        self[Block::ENTRY].insts.extend(rest);
    }

    /// Offers each reachable instruction to `expand`, definitions before their uses, with a
    /// builder positioned just before it and its operands already replaced.
    ///
    /// `None` keeps the instruction. `Some(value)` removes it and makes its users use `value`; for
    /// an instruction with no result any value will do. `expand` may add blocks and leave the
    /// builder in one of them. What it adds is not offered again. A terminator must be kept, but
    /// may be changed in place.
    pub fn rewrite(&mut self, mut expand: impl FnMut(&mut Builder<'_>, Value) -> Option<Value>) {
        let mut replacement: Vec<Value> = self.values().collect();
        let resolve = |table: &[Value], mut value: Value| {
            while let Some(&next) = table.get(value.index()).filter(|&&next| next != value) {
                value = next;
            }
            value
        };
        for block in cfg::reverse_post_order(self) {
            let insts = std::mem::take(&mut self[block].insts);
            let mut builder = Builder::at(self, block);
            for value in insts {
                let inst = &mut builder.func[value];
                inst.args.iter_mut().for_each(|arg| *arg = resolve(&replacement, *arg));
                builder.loc = inst.loc;
                match expand(&mut builder, value) {
                    Some(new) => replacement[value.index()] = new,
                    None => builder.func[builder.block].insts.push(value),
                }
            }
            let last = builder.block;
            if last != block {
                for successor in self.successors(last).to_vec() {
                    self.rename_predecessor(successor, block, last);
                }
            }
        }
        self.map_operands(|value| resolve(&replacement, value));
    }

    /// [`rewrite`](Self::rewrite) with an `expand` that can fail.
    ///
    /// # Errors
    /// The first that `expand` gives. The function is then fit only to be dropped.
    pub fn try_rewrite<E>(
        &mut self,
        mut expand: impl FnMut(&mut Builder<'_>, Value) -> Result<Option<Value>, E>,
    ) -> Result<(), E> {
        let mut outcome = Ok(());
        self.rewrite(|builder, value| {
            outcome.as_ref().ok()?;
            expand(builder, value).map_err(|error| outcome = Err(error)).ok()?
        });
        outcome
    }
}
