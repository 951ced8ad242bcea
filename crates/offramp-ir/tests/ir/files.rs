//! Runs each file of `tests/files`.
//!
//! `; run: PASS...` names the passes. Each `; check: TEXT` must be found in the output after the one
//! before, and no `; not: TEXT` may occur between its neighbours. If a step fails, its error is the
//! output.

use std::path::Path;

use offramp_ir::check::Mode;
use offramp_ir::{
    Arch, Function, Module, Result, Target, Vectors, parse, passes, verify, walks_along_y,
};

use crate::{host, lower_checking};

fn run_on_function(pass: &str, func: &mut Function, globals: &[offramp_ir::Global]) {
    match pass {
        "promote-slots" => _ = passes::promote_slots(func),
        "simplify" => passes::simplify(func, globals),
        "simplify-flow" => _ = passes::simplify_flow(func),
        "dead-code" => passes::remove_dead_code(func),
        "infer-spaces" => _ = passes::infer_spaces(func),
        "unroll" => _ = passes::unroll_loops(func),
        "hoist" => passes::hoist_invariants(func),
        "reducible" => passes::make_reducible(func),
        "optimize" => passes::optimize(func, globals),
        _ => panic!("no pass is called `{pass}`"),
    }
    func.compact();
}

fn lowered_text(
    module: &Module,
    group_size: Option<[u32; 3]>,
    target: &Target,
    check: Mode,
) -> Result<String> {
    let lowered = lower_checking(module, group_size, target, check)?;
    Ok(format!(
        "{}\n{:?}\n{}",
        lowered.explanation.join("\n"),
        lowered.launch,
        lowered.kernel.function
    ))
}

fn output(text: &str) -> Result<String> {
    let mut module = parse(text)?;
    let gpu = Target {
        vectors: Vectors::Memory,
        sub_group_size: 32,
        ..Target::baseline(Arch::Nvptx, "")
    };
    let names = text.lines().filter_map(|line| line.strip_prefix("; run:"));
    let mut check = Mode::Off;
    for pass in names.flat_map(str::split_whitespace) {
        match pass {
            "checked" => check = Mode::Bounds,
            "safe" => check = Mode::Safe,
            "lower-gpu" => return lowered_text(&module, None, &gpu, check),
            "lower-host" => return lowered_text(&module, None, &host(0), check),
            "vectorize" => return lowered_text(&module, Some([64, 1, 1]), &host(256), check),
            "vectorize-square" => return lowered_text(&module, Some([8, 8, 1]), &host(256), check),
            "walks-along-y" => {
                let verdict = |func: &Function| format!("{}: {}\n", func.name, walks_along_y(func));
                return Ok(module.functions.iter().map(verdict).collect());
            }
            "inline" => passes::inline_calls(&mut module, offramp_ir::FuncId(0))?,
            _ => module
                .functions
                .iter_mut()
                .for_each(|func| run_on_function(pass, func, &module.globals)),
        }
        verify(&module)?;
    }
    let printed = module.to_string();
    let mut again = parse(&printed)?;
    for func in module.functions.iter_mut().chain(&mut again.functions) {
        func.compact();
    }
    assert_eq!(again.to_string(), module.to_string(), "the text form does not read back");
    assert_eq!(Module::from_bytes(&module.to_bytes())?.to_string(), module.to_string());
    Ok(printed)
}

/// The first expectation of `text` that `output` does not meet.
fn unmet<'a>(text: &'a str, mut output: &str) -> Option<&'a str> {
    let mut forbidden = Vec::new();
    for line in text.lines() {
        forbidden.extend(line.split_once("; not: ").map(|(_, unwanted)| unwanted));
        let Some((_, wanted)) = line.split_once("; check: ") else { continue };
        let Some((skipped, rest)) = output.split_once(wanted) else { return Some(wanted) };
        if let Some(found) = forbidden.drain(..).find(|unwanted| skipped.contains(unwanted)) {
            return Some(found);
        }
        output = rest;
    }
    forbidden.into_iter().find(|unwanted| output.contains(unwanted))
}

#[test]
fn each_file_meets_its_expectations() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files");
    let mut failures = String::new();
    for entry in std::fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        assert!(text.contains("; check: "), "{} expects nothing", path.display());
        let output = output(&text).unwrap_or_else(|error| format!("error: {error}"));
        if let Some(expectation) = unmet(&text, &output) {
            failures += &format!("{} fails at `{expectation}`:\n{output}\n", path.display());
        }
    }
    assert!(failures.is_empty(), "{failures}");
}
