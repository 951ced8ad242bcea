//! Rewrites what the IR allows and SPIR-V does not, so that the rest maps one to one.

use offramp_ir::{
    BinaryOp, Builder, CastOp, Function, Global, GlobalId, GroupOp, Inst, IntCmp, Linkage, Module,
    Op, Scalar, Scope, Space, Type, Value, passes,
};

use super::handles::has_handles;

pub(super) fn module(original: &Module) -> Module {
    let mut module = original.clone();
    separate_called_kernels(&mut module);
    let mut zeros = Zeros { id: GlobalId::new(module.globals.len()), size: 0, align: 1 };
    // SPIR-V has no private variables outside functions.
    let private = module.globals.iter_mut().filter(|global| global.space == Space::Private);
    private.for_each(|global| global.space = Space::Constant);
    let has_handles = has_handles(original);
    for func in module.functions.iter_mut().filter(|func| !func.is_declaration()) {
        copy_private_globals(func, original);
        func.compact();
        // Images and samplers cannot be kept in bytes, as a slot's contents are.
        if has_handles {
            passes::promote_slots(func);
            passes::remove_dead_code(func);
        }
        func.rewrite(|b, value| instruction(b, value, &mut zeros));
        func.compact();
    }
    if zeros.size > 0 {
        module.add_global(Global::new("zeros", Space::Constant, zeros.size, zeros.align));
    }
    module
}

/// The constant from which memory is cleared, since SPIR-V can copy but not fill.
struct Zeros {
    id: GlobalId,
    size: u64,
    align: u32,
}

/// Nothing may call an entry point, so a kernel that is called moves to a function of its own.
fn separate_called_kernels(module: &mut Module) {
    let mut is_called = vec![false; module.functions.len()];
    for func in &module.functions {
        for value in func.placed() {
            if let Op::Call(callee) = func[value].op {
                is_called[callee.index()] = true;
            }
        }
    }
    let called: Vec<_> = module.kernels().filter(|id| is_called[id.index()]).collect();
    for id in called {
        let body = &mut module[id];
        let mut kernel = Function::new(body.name.clone(), &body.param_types(), Type::VOID);
        kernel.kernel = body.kernel.take();
        kernel.linkage = std::mem::replace(&mut body.linkage, Linkage::Internal);
        body.name.push_str(".body");
        let args = kernel.params().to_vec();
        let mut builder = Builder::new(&mut kernel);
        builder.call(id, Type::VOID, &args);
        builder.ret(None);
        module.add_function(kernel);
    }
}

/// Gives `func` its own copy of each read-only private global that it uses.
fn copy_private_globals(func: &mut Function, module: &Module) {
    let mut copies = rustc_hash::FxHashMap::default();
    let entry = std::mem::take(&mut func[offramp_ir::Block::ENTRY].insts);
    let mut b = Builder::new(func);
    for value in b.func.values() {
        if let Inst { op: Op::GlobalAddr(id), ty, .. } = b.func[value]
            && ty.space() == Some(Space::Private)
        {
            let Global { size, align, .. } = module[id];
            let (slot, data) = (b.slot(size, align), b.global_addr(id, Space::Constant));
            b.mem_copy(slot, data, size, align);
            copies.insert(value, slot);
        }
    }
    func[offramp_ir::Block::ENTRY].insts.extend(entry);
    func.map_operands(|value| copies.get(&value).copied().unwrap_or(value));
}

fn instruction(b: &mut Builder<'_>, value: Value, zeros: &mut Zeros) -> Option<Value> {
    let Inst { op, ty, args, flags, .. } = b.func[value].clone();
    match op {
        Op::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr) => {
            let largest = u64::from(ty.bits() - 1);
            if b.func.as_const(args[1]).is_none_or(|amount| amount > largest) {
                b.func[value].args[1] = b.binary_imm(BinaryOp::And, args[1], largest);
            }
        }
        Op::ICmp(cmp) => {
            for (index, &arg) in args.iter().enumerate() {
                b.func[value].args[index] = as_number(b, arg, cmp.is_signed());
            }
        }
        Op::Switch(_) => b.func[value].args[0] = as_number(b, args[0], false),
        Op::Select if ty.lanes != b.ty(args[0]).lanes => {
            b.func[value].args[0] = b.splat(args[0], ty.lanes);
        }
        Op::Cast(cast) => return self::cast(b, cast, args[0], ty),
        Op::MemCopy { .. } | Op::MemSet { .. } if b.func.as_const(args[2]) == Some(0) => {
            return Some(args[0]);
        }
        Op::MemSet { align } => {
            if let (Some(0), Some(size)) = (b.func.as_const(args[1]), b.func.as_const(args[2])) {
                *zeros =
                    Zeros { size: zeros.size.max(size), align: zeros.align.max(align), ..*zeros };
                b.func[value].op = Op::MemCopy { align };
                b.func[value].args[1] = b.global_addr(zeros.id, Space::Constant);
                return None;
            }
            let (start, step) = (b.constant(Type::I64, 0), b.constant(Type::I64, 1));
            b.counted_loop(start, args[2], step, |b, offset| {
                let address = b.ptr_add(args[0], offset);
                b.push_with(Op::Store { align: 1 }, Type::VOID, &[address, args[1]], flags);
            });
            return Some(args[0]);
        }
        // Before version 1.5 the lane of a non-uniform broadcast must be a constant.
        Op::Group(Scope::SubGroup, GroupOp::Broadcast, _) if b.func.as_const(args[1]).is_none() => {
            b.func[value].op = Op::Group(Scope::SubGroup, GroupOp::Shuffle, None);
        }
        _ => {}
    }
    None
}

/// `x` as an integer, if it is a pointer or a truth value.
fn as_number(b: &mut Builder<'_>, x: Value, is_signed: bool) -> Value {
    let ty = b.ty(x);
    match ty.scalar {
        Scalar::I1 => from_bool(b, x, ty.with_scalar(Scalar::I32), is_signed),
        Scalar::Ptr(_) => b.cast(CastOp::PtrToInt, x, ty.as_int()),
        _ => x,
    }
}

fn from_bool(b: &mut Builder<'_>, x: Value, ty: Type, is_signed: bool) -> Value {
    let one = match (ty.is_float(), is_signed) {
        (true, true) => b.float(ty, -1.0),
        (true, false) => b.float(ty, 1.0),
        (false, true) => b.constant(ty, u64::MAX),
        (false, false) => b.constant(ty, 1),
    };
    let zero = b.constant(ty, 0);
    b.select(x, one, zero)
}

fn cast(b: &mut Builder<'_>, op: CastOp, x: Value, ty: Type) -> Option<Value> {
    let from = b.ty(x);
    if from.is_bool() {
        return Some(from_bool(b, x, ty, matches!(op, CastOp::SExt | CastOp::SiToFp)));
    }
    if ty.is_bool() {
        let int = b.cast(op, x, if from.is_int() { from } else { from.as_int() });
        let bit = b.binary_imm(BinaryOp::And, int, 1);
        return Some(b.icmp_imm(IntCmp::Ne, bit, 0));
    }
    // Constant memory is no part of the generic space, but its addresses are global addresses.
    if op == CastOp::Space && [from.space(), ty.space()].contains(&Some(Space::Constant)) {
        let global = Type::ptr(Space::Global);
        return Some(if from.space() == Some(Space::Constant) {
            let x = b.reinterpret(x, global);
            b.cast(CastOp::Space, x, ty)
        } else {
            let x = b.cast(CastOp::Space, x, global);
            b.reinterpret(x, ty)
        });
    }
    None
}
