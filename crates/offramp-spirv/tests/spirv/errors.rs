//! What the reader refuses, and how it says so.

use offramp_spirv::{ErrorKind, limits};

use crate::tools::{assemble, kernel, module};

#[track_caller]
fn assert_refused(bytes: &[u8], kind: ErrorKind, words: &str) {
    let error = offramp_spirv::read(bytes).expect_err(words);
    assert!(error.kind() == kind && error.to_string().contains(words), "{error}");
}

#[test]
fn not_a_module() {
    let good = kernel("", "");
    assert_refused(b"", ErrorKind::Invalid, "magic number");
    assert_refused(b"kernel void k() {}", ErrorKind::Invalid, "magic number");
    assert_refused(&good[..good.len() - 1], ErrorKind::Invalid, "cut short");
    assert_refused(&good[..good.len() - 4], ErrorKind::Invalid, "cut short");
    assert_refused(&good[..20], ErrorKind::Invalid, "Kernel capability");
    let mut newer = good;
    newer[5] = 6;
    assert_refused(&newer, ErrorKind::Unsupported, "version 1.6");
}

#[test]
fn other_environments() {
    let cases = [
        ("OpCapability Shader", "Vulkan"),
        ("OpCapability Pipes", "the Pipes capability"),
        ("OpExtension \"SPV_INTEL_inline_assembly\"", "SPV_INTEL_inline_assembly"),
        ("%1 = OpExtInstImport \"GLSL.std.450\"", "GLSL.std.450"),
        ("OpMemoryModel Physical32 OpenCL", "Physical32"),
        ("OpEntryPoint GLCompute %1 \"main\"", "`main` is a GLCompute shader"),
    ];
    for (line, words) in cases {
        assert_refused(
            &assemble(&format!("OpCapability Kernel\n{line}\n")),
            ErrorKind::Unsupported,
            words,
        );
    }
    assert_refused(&module("%t = OpTypeInt 65 0"), ErrorKind::Unsupported, "65-bit integer");
    assert_refused(&module("%t = OpTypeVector %i32 5"), ErrorKind::Unsupported, "5 lanes");
    assert_refused(&kernel("", "%x = OpDPdx %f32 %n"), ErrorKind::Unsupported, "OpDPdx");
    assert_refused(&kernel("", "OpKill"), ErrorKind::Unsupported, "OpKill");
}

#[test]
fn invalid_functions() {
    let cases = [
        ("%x = OpIAdd %i32 %n %nothing", "has no value (in OpIAdd at word"),
        ("%x = OpIAdd %i32 %n %p", "`add` cannot take [i32, global*]"),
        ("%x = OpCopyObject %i64 %n", "is of type"),
        ("%x = OpExtInst %i32 %std sin %n", "sin"),
        ("%x = OpFunctionCall %void %k %p", "takes 2 arguments, not 1"),
        ("%x = OpCompositeExtract %i32 %n 0", "index 0"),
        ("OpBranch %n", "not a label"),
        ("OpBranch %entry", "entry block"),
        ("%next = OpLabel", "does not end in a branch"),
        ("OpControlBarrier %n %2 %0", "execution scope"),
        ("%x = OpLoad %i32 %p Aligned 3", "alignment of 3"),
        (
            "OpBranchConditional %true %a %b\n%a = OpLabel\n%x = OpIAdd %i32 %n %n\nOpBranch %b\n\
             %b = OpLabel\nOpStore %p %x",
            "not defined on every path",
        ),
    ];
    for (body, words) in cases {
        assert_refused(&kernel("", body), ErrorKind::Invalid, words);
    }
    assert_refused(&kernel("OpEntryPoint Kernel %k \"k\"", ""), ErrorKind::Invalid, "two kernels");
    assert_refused(
        &kernel("OpExecutionMode %k LocalSize 0 1 1", ""),
        ErrorKind::Invalid,
        "size is 0",
    );
}

/// Declares `%t1` to `%t{depth}` and constants `%c1` and so on, each of `width` of the one before.
fn nested(depth: u32, width: usize, innermost: &str) -> String {
    let levels = (1..=depth).map(|level| {
        let [types, values] = ["t", "c"].map(|name| format!(" %{name}{}", level - 1).repeat(width));
        format!(
            "%t{level} = OpTypeStruct{types}\n%c{level} = OpConstantComposite %t{level}{values}\n"
        )
    });
    let variable = format!(
        "%pointer = OpTypePointer CrossWorkgroup %t{depth}\n\
         %variable = OpVariable %pointer CrossWorkgroup %c{depth}"
    );
    format!("{innermost}\n{}{variable}", levels.collect::<String>())
}

#[test]
fn limits_are_stated() {
    const NUMBER: &str = "%t0 = OpTypeFloat 64\n%c0 = OpConstant %t0 1";
    let deepest = offramp_spirv::read(&module(&nested(limits::NESTING, 1, NUMBER))).unwrap();
    assert_eq!(deepest.globals[0].init, 1_f64.to_le_bytes());
    assert_refused(
        &module(&nested(limits::NESTING + 1, 1, NUMBER)),
        ErrorKind::TooLarge,
        "255 deep",
    );
    assert_refused(&module(&nested(64, 2, NUMBER)), ErrorKind::TooLarge, "the limit is 2147483648");
    assert_refused(&module(&nested(27, 2, NUMBER)), ErrorKind::TooLarge, "the constants come to");
    let empty = "%t0 = OpTypeStruct\n%c0 = OpConstantComposite %t0";
    assert_refused(&module(&nested(200, 2, empty)), ErrorKind::TooLarge, "the constants come to");
    assert_refused(&vec![0; limits::MODULE_BYTES + 1], ErrorKind::TooLarge, "the limit is");
}

#[test]
fn a_large_variable_of_zeros_takes_no_memory() {
    let text = "%count = OpConstant %i32 500000000\n%t0 = OpTypeArray %i32 %count\n%c0 = OpConstantNull %t0";
    let module = offramp_spirv::read(&module(&nested(0, 0, text))).unwrap();
    assert_eq!((module.globals[0].size, module.globals[0].init.len()), (2_000_000_000, 0));
}
