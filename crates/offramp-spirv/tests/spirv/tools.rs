//! Running the tools that make and check modules.

use std::io::{Seek, Write};
use std::process::Command;

use offramp_ir::Module;

/// Runs a command line that is split at spaces, and gives its standard output.
pub(crate) fn run(line: &str, input: &[u8]) -> Vec<u8> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).unwrap();
    file.rewind().unwrap();
    let mut words = line.split_whitespace();
    let output = Command::new(words.next().unwrap()).args(words).stdin(file).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run `{line}`: {error}"));
    assert!(output.status.success(), "`{line}`: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

pub(crate) fn assemble(text: &str) -> Vec<u8> {
    run("spirv-as --target-env spv1.4 -o - -", text.as_bytes())
}

const PREAMBLE: &str = r#"
    OpCapability Addresses
    OpCapability Kernel
    OpCapability Linkage
    %std = OpExtInstImport "OpenCL.std"
    OpMemoryModel Physical64 OpenCL
    %void = OpTypeVoid
    %bool = OpTypeBool
    %i8 = OpTypeInt 8 0
    %i16 = OpTypeInt 16 0
    %i32 = OpTypeInt 32 0
    %i64 = OpTypeInt 64 0
    %f32 = OpTypeFloat 32
    %i32x2 = OpTypeVector %i32 2
    %i32x3 = OpTypeVector %i32 3
    %global = OpTypePointer CrossWorkgroup %i32
    %0 = OpConstant %i32 0
    %1 = OpConstant %i32 1
    %2 = OpConstant %i32 2
    %3 = OpConstant %i32 3
    %true = OpConstantTrue %bool
"#;

/// Assembles `text` after the usual capabilities, types and constants.
pub(crate) fn module(text: &str) -> Vec<u8> {
    assemble(&format!("{PREAMBLE}{text}\n"))
}

/// A module whose kernel `k` takes a global pointer `%p` and an integer `%n`, and runs `body`.
pub(crate) fn kernel(declarations: &str, body: &str) -> Vec<u8> {
    module(&format!(
        r#"OpEntryPoint Kernel %k "k"
        %signature = OpTypeFunction %void %global %i32
        {declarations}
        %k = OpFunction %void None %signature
        %p = OpFunctionParameter %global
        %n = OpFunctionParameter %i32
        %entry = OpLabel
        {body}
        OpReturn
        OpFunctionEnd"#
    ))
}

/// Writes a module, has `spirv-val` check it for `environment`, and reads it back.
pub(crate) fn round_trip(module: &Module, environment: &str) -> Module {
    let bytes = offramp_spirv::write(module).unwrap();
    run(&format!("spirv-val --target-env {environment} -"), &bytes);
    offramp_spirv::read(&bytes).unwrap()
}

/// Checks that the module's text has these fragments in this order. Values are written `v`,
/// without their numbers.
#[track_caller]
pub(crate) fn assert_has(module: &Module, fragments: &[&str]) {
    let full = module.to_string();
    let mut text = String::new();
    for c in full.chars() {
        if !(c.is_ascii_digit() && (text.ends_with(" v") || text.ends_with("(v"))) {
            text.push(c);
        }
    }
    let mut rest = text.as_str();
    for fragment in fragments {
        let (_, after) =
            rest.split_once(fragment).unwrap_or_else(|| panic!("no `{fragment}` in\n{full}"));
        rest = after;
    }
}
