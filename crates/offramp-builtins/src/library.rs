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
    Pasted(Box<Straight>),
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
            Import::Pasted(code) => code.paste(b, args),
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
    if let Some(code) = Straight::new(scratch.functions.swap_remove(0)) {
        return Ok(Import::Pasted(Box::new(code)));
    }
    let id = module.add_function(declaration);
    library.resolve(module)?;
    module[id].linkage = Linkage::Internal;
    Ok(Import::Called(id))
}

/// A function that means the same with each scalar widened to a vector.
struct Straight {
    func: Function,
    /// Its constants, and then its instructions.
    steps: Vec<Value>,
    results: Vec<Value>,
}

impl Straight {
    fn new(func: Function) -> Option<Self> {
        let (&end, body) = func[Block::ENTRY].insts.split_last()?;
        let (Op::Return, &[returned]) = (&func[end].op, func[end].args.as_slice()) else {
            return None;
        };
        let results = (0..func.ret.lanes).map(|lane| find_lane(&func, returned, lane));
        let results = results.collect::<Option<_>>()?;
        let is_scalar = |value: &Value| !func.ty(*value).is_vector();
        let widens = |value: Value| {
            let inst = &func[value];
            let is_cast = inst.op == Op::Cast(CastOp::Bitcast);
            (inst.op.is_lanewise() || is_cast) && inst.args.iter().all(is_scalar)
        };
        // Vectors only gather the results.
        let body = body.iter().copied().filter(is_scalar);
        if !body.clone().all(widens) {
            return None;
        }
        let constants = func.values().filter(|&value| func[value].op.is_constant());
        let steps = constants.filter(is_scalar).chain(body).collect();
        Some(Self { func, steps, results })
    }

    fn paste(&self, b: &mut Builder<'_>, args: &[Value]) -> Vec<Value> {
        let lanes = b.ty(args[0]).lanes;
        let params = self.func.params().iter().copied();
        let mut copies: FxHashMap<_, _> = params.zip(args.iter().copied()).collect();
        for &value in &self.steps {
            let inst = &self.func[value];
            let args: Vec<_> = inst.args.iter().map(|arg| copies[arg]).collect();
            let copy = b.push_with(inst.op.clone(), inst.ty.with_lanes(lanes), &args, inst.flags);
            copies.insert(value, copy);
        }
        self.results.iter().map(|result| copies[result]).collect()
    }
}

/// The scalar that was put in a lane of `value`.
fn find_lane(func: &Function, value: Value, lane: u16) -> Option<Value> {
    let inst = &func[value];
    match inst.op {
        _ if !inst.ty.is_vector() => Some(value),
        Op::Build => Some(inst.args[usize::from(lane)]),
        Op::Insert(replaced) if replaced == lane => Some(inst.args[1]),
        Op::Insert(_) => find_lane(func, inst.args[0], lane),
        _ => None,
    }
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
