//! Tests of the expansions, run on an interpreter. The device suite tests the math library's
//! accuracy, through each code generator.

#[path = "../../examples/regenerate/compile.rs"]
mod compile;
mod conversions;
mod estimates;
mod groups;
mod integers;
mod library;
mod machine;
mod printing;
#[path = "../../examples/regenerate/straighten.rs"]
mod straighten;
mod vectors;

use offramp_clc::{Clang, Options, Profile, Request};
use offramp_ir::{Arch, Builder, Function, Module, Op, Target, Type};
use proptest::test_runner::{Config, RngSeed};

use crate::machine::{Lanes, Machine};

const INTEGERS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
const FLOATS: [Type; 3] = [Type::F16, Type::F32, Type::F64];

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// The target that has the fewest primitives.
fn host() -> Target {
    Target::baseline(Arch::Host, "")
}

fn expanded(mut module: Module, target: &Target) -> Module {
    offramp_ir::verify(&module).unwrap();
    offramp_builtins::expand(&mut module, target).unwrap();
    offramp_ir::verify(&module).unwrap();
    module
}

/// A module whose first function applies `op` to its parameters.
fn applying(op: Op, ty: Type, params: &[Type]) -> Module {
    let mut func = Function::new("apply", params, ty);
    let args = func.params().to_vec();
    let mut b = Builder::new(&mut func);
    let result = b.push(op, ty, &args);
    b.ret(Some(result));
    Module { functions: vec![func], ..Module::default() }
}

/// What the first function of `module` returns for these scalars.
fn evaluate(module: &Module, args: &[u64]) -> u64 {
    let args: Vec<Lanes> = args.iter().map(|&bits| vec![bits]).collect();
    Machine::new(module, 1).call(&module.functions[0], &args)[0]
}

fn from_source(source: &str) -> Module {
    let (options, profile) = (Options::parse("-cl-std=CL3.0 -w").unwrap(), Profile::default());
    let request = Request::new(source.as_bytes(), &options, &profile);
    Clang::find().unwrap().compile(&request).unwrap().module
}

/// The integer that the lane `bits` stands for.
fn integer(ty: Type, signed: bool, bits: u64) -> i128 {
    if signed { ty.signed(bits).into() } else { (bits & ty.mask()).into() }
}

/// The lane of `ty` nearest to `value`.
fn saturated(ty: Type, signed: bool, value: i128) -> u64 {
    let count = 1 << ty.bits();
    let low = if signed { -count / 2 } else { 0 };
    value.clamp(low, low + count - 1) as u64 & ty.mask()
}
