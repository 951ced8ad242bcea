//! Using the embedded math library, on scalars and on vectors.

use std::sync::LazyLock;

use offramp_ir::{
    Block, Builder, CastOp, FuncId, Function, Library, Linkage, Module, Op, Result, Type, Value,
};
use rustc_hash::FxHashMap;

use crate::emit::Emit;
use crate::expand::no_such_form;

static LIBRARY: LazyLock<Result<Library<'static>>> =
    LazyLock::new(|| Library::new(include_bytes!("../library/compiled.bin")));

/// How a library function gets into a kernel.
enum Import {
    /// It is straight-line code, copied to each use with as many lanes as the operands have.
    Pasted(Box<Function>),
    /// It has branches, so it is in the module and is called once for each lane.
    Called(FuncId),
}

/// A module, and the library functions that it has used so far.
pub(crate) struct Imports<'m> {
    pub(crate) module: &'m mut Module,
    known: FxHashMap<String, Import>,
}

impl<'m> Imports<'m> {
    pub(crate) fn new(module: &'m mut Module) -> Self {
        Self { module, known: FxHashMap::default() }
    }

    /// Applies the library's `name` to each lane of `args`, the first of which is `f32` or `f64`.
    /// Gives one value for each of the function's results.
    pub(crate) fn call(
        &mut self,
        b: &mut Builder<'_>,
        name: &str,
        args: &[Value],
    ) -> Result<Vec<Value>> {
        let ty = b.ty(args[0]);
        let symbol = format!("offramp.{name}.{}", ty.element());
        if !self.known.contains_key(&symbol) {
            let library = LIBRARY.as_ref().map_err(Clone::clone)?;
            if !library.exports(&symbol) {
                return Err(no_such_form(b, name, args));
            }
            let params: Vec<_> = args.iter().map(|&x| b.ty(x).element()).collect();
            let declaration = Function::new(&symbol, &params, result_type(name, ty.element()));
            self.known.insert(symbol.clone(), import(library, self.module, declaration)?);
        }
        Ok(match &self.known[&symbol] {
            Import::Pasted(func) => paste(b, func, args),
            &Import::Called(id) => call_by_lane(b, id, self.module[id].ret, args),
        })
    }
}

/// What the library's `name` returns: a vector, if it has several results.
fn result_type(name: &str, real: Type) -> Type {
    match name {
        "ilogb" => Type::I32,
        "fract" | "frexp" | "lgamma_r" | "modf" | "remquo" | "sincos" => real.with_lanes(2),
        "normalize" => real.with_lanes(4),
        _ => real,
    }
}

fn import(library: &Library<'_>, module: &mut Module, mut declaration: Function) -> Result<Import> {
    declaration.linkage = Linkage::Import;
    let mut scratch = Module::default();
    scratch.add_function(declaration.clone());
    library.resolve(&mut scratch)?;
    let func = scratch.functions.swap_remove(0);
    if is_straight(&func) {
        return Ok(Import::Pasted(Box::new(func)));
    }
    let id = module.add_function(declaration);
    library.resolve(module)?;
    module[id].linkage = Linkage::Internal;
    Ok(Import::Called(id))
}

/// The scalars that a one-block function returns, and the instructions that compute them.
fn split_results(func: &Function) -> Option<(&[Value], &[Value])> {
    let (&end, body) = func[Block::ENTRY].insts.split_last()?;
    let returned = func[end].args.as_slice();
    match body.split_last() {
        _ if func[end].op != Op::Return => None,
        Some((&last, rest)) if returned == [last] && func[last].op == Op::Build => {
            Some((&func[last].args, rest))
        }
        _ => Some((returned, body)),
    }
}

/// Whether `func` means the same with each scalar widened to a vector.
fn is_straight(func: &Function) -> bool {
    let is_scalar = |&value: &Value| !func.ty(value).is_vector() && !func.ty(value).is_ptr();
    split_results(func).is_some_and(|(results, body)| {
        results.iter().all(is_scalar)
            && body.iter().map(|&value| &func[value]).all(|inst| {
                let widens = inst.op.is_lanewise() || inst.op == Op::Cast(CastOp::Bitcast);
                widens && inst.args.iter().all(is_scalar)
            })
    })
}

fn paste(b: &mut Builder<'_>, func: &Function, args: &[Value]) -> Vec<Value> {
    let lanes = b.ty(args[0]).lanes;
    let (results, body) = split_results(func).unwrap_or_default();
    let mut copies: FxHashMap<_, _> =
        func.params().iter().copied().zip(args.iter().copied()).collect();
    let constants = func.values().filter(|&value| func[value].op.is_constant());
    for value in constants.chain(body.iter().copied()) {
        let inst = &func[value];
        let args: Vec<_> = inst.args.iter().map(|arg| copies[arg]).collect();
        let copy = b.push_with(inst.op.clone(), inst.ty.with_lanes(lanes), &args, inst.flags);
        copies.insert(value, copy);
    }
    results.iter().map(|result| copies[result]).collect()
}

fn call_by_lane(b: &mut Builder<'_>, callee: FuncId, ret: Type, args: &[Value]) -> Vec<Value> {
    let by_lane: Vec<_> = (0..b.ty(args[0]).lanes)
        .map(|lane| {
            let args: Vec<_> = args.iter().map(|&x| b.extract(x, lane)).collect();
            let results = b.call(callee, ret, &args);
            b.lanes_of(results)
        })
        .collect();
    let gather = |index| by_lane.iter().map(|results| results[index]).collect::<Vec<_>>();
    (0..usize::from(ret.lanes)).map(|index| b.build(&gather(index))).collect()
}
