//! The same kernels straight from source, and as SPIR-V that others wrote.

use offramp::{ErrorKind, Module};

use super::OPTIONS;
use super::build::{Producer, Route};
use super::language::{RAGGED, check};
use crate::context::skip;
use crate::{Context, Outcome, Stop, cases};

cases!(producers: source, clang, clang_optimised, translator, translator_optimised);

const CLANG: Route =
    Route { producer: Producer::Clang, level: "-O0", sources: &["structs", "spaces"] };
const CLANG_OPTIMISED: Route =
    Route { producer: Producer::Clang, level: "-O2", sources: &["control", "transfers"] };
const TRANSLATOR: Route =
    Route { producer: Producer::Translator, level: "-O0", sources: &["atomics", "subgroups"] };
const TRANSLATOR_OPTIMISED: Route =
    Route { producer: Producer::Translator, level: "-O2", sources: &["vectors"] };
pub(super) const FOREIGN: [Route; 4] = [CLANG, CLANG_OPTIMISED, TRANSLATOR, TRANSLATOR_OPTIMISED];

fn source(context: &Context) -> Outcome {
    let text = String::from_utf8(context.kernels.read("spaces.cl")?)?;
    match Module::from_source(&text, OPTIONS) {
        Err(error) if error.kind() == ErrorKind::Unavailable => skip("there is no clang"),
        module => check(context, &context.device.program(&module?)?, &[RAGGED]),
    }
}

fn check_route(context: &Context, route: &Route) -> Outcome {
    let mut failures = Vec::new();
    for name in route.sources {
        let program = context.load_spirv(&route.file(name));
        match program.and_then(|program| check(context, &program, &[RAGGED])) {
            Err(Stop::Failed(reason)) => failures.push(format!("{name}.cl: {reason}")),
            outcome => outcome?,
        }
    }
    if failures.is_empty() { Ok(()) } else { Err(Stop::Failed(failures.join("; "))) }
}

fn clang(context: &Context) -> Outcome {
    check_route(context, &CLANG)
}

fn clang_optimised(context: &Context) -> Outcome {
    check_route(context, &CLANG_OPTIMISED)
}

fn translator(context: &Context) -> Outcome {
    check_route(context, &TRANSLATOR)
}

fn translator_optimised(context: &Context) -> Outcome {
    check_route(context, &TRANSLATOR_OPTIMISED)
}
