use std::fs;
use std::process::Command;

use crate::Sandbox;

/// Two kernels that each have a table and local memory, so that their PTX must be merged with care.
const SOURCE: &[u8] = b"
constant int odd[] = {1, 3, 5, 7}, even[] = {0, 2, 4, 6};
global int calls;
kernel void first(char c, local int *shared, global int *out) {
    shared[get_local_id(0)] = odd[c];
    barrier(CLK_LOCAL_MEM_FENCE);
    *out = *shared + calls++;
}
__attribute__((reqd_work_group_size(8, 1, 1)))
kernel void second(global int *out, local int *shared) {
    shared[get_local_id(0)] = even[*out];
    barrier(CLK_LOCAL_MEM_FENCE);
    *out = *shared;
}";

impl Sandbox {
    fn expect_accepted_by(&self, tool: &str, args: &[&str]) {
        let output = Command::new(tool).args(args).current_dir(&self.0).output().unwrap();
        assert!(output.status.success(), "{tool}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn source_becomes_spirv_that_inspect_reads() {
    let sandbox = Sandbox::with(&[("two kernels.cl", SOURCE)]);
    assert_eq!(sandbox.output(&["compile", "two kernels.cl"]), "");
    sandbox.expect_accepted_by("spirv-val", &["two kernels.spv"]);
    let text = sandbox.output(&["inspect", "two kernels.spv"]);
    let expected = "SPIR-V for any device
  kernel first
    parameter 0 char c: offset 0, size 1, alignment 1
    parameter 1 local int* shared
    parameter 2 global int* out: offset 8, size 8, alignment 8
  kernel second: groups of exactly [8,1,1]
";
    assert!(text.starts_with(expected) && text.contains("variable calls: size 4"), "{text}");
    assert!(sandbox.output(&["compile", "two kernels.spv", "--emit", "ir"]).contains("second"));
    assert!(sandbox.error(&["compile", "two kernels.spv"]).contains("is the input"));
}

#[test]
fn each_native_form_is_taken_by_its_own_tools() {
    let sandbox = Sandbox::with(&[("k.cl", SOURCE)]);
    sandbox.output(&["compile", "k.cl", "-o", "k.PTX"]);
    sandbox.expect_accepted_by("ptxas", &["-arch=sm_90", "k.PTX", "-o", "k.cubin"]);
    assert_eq!(
        sandbox.json(&["inspect", "--json", "k.cubin"])["images"][0]["kernels"][1]["name"],
        "k_second"
    );

    sandbox.output(&["compile", "k.cl", "--kernel", "first", "-o", "k.ll"]);
    sandbox.expect_accepted_by("llvm-as-22", &["k.ll"]);

    assert_eq!(
        sandbox.output(&["compile", "k.cl", "--emit", "amdgcn"]).matches(".amdhsa_kernel ").count(),
        2
    );
    assert!(sandbox.error(&["compile", "k.cl", "-o", "k.hsaco"]).contains("--kernel"));
    sandbox.output(&[
        "compile",
        "k.cl",
        "-o",
        "k.hsaco",
        "--kernel",
        "second",
        "--processor",
        "gfx1100",
    ]);
    assert!(sandbox.output(&["inspect", "k.hsaco"]).starts_with("AMD code object for gfx1100"));
}

#[test]
fn macros_and_directories_stay_one_word_each() {
    let sandbox = Sandbox::with(&[("k.cl", b"#include \"n.h\"\nkernel void NAME(TYPE x) {}")]);
    let directory = sandbox.0.path().join("it's \"here\"");
    fs::create_dir(&directory).unwrap();
    fs::write(directory.join("n.h"), "#define NAME named").unwrap();
    sandbox.output(&[
        "compile",
        "k.cl",
        "-I",
        directory.to_str().unwrap(),
        "-DTYPE=unsigned short",
    ]);
    let kernel = &sandbox.json(&["inspect", "--json", "k.spv"])["images"][0]["kernels"][0];
    assert!(kernel["name"] == "named" && kernel["params"][0]["size"] == 2, "{kernel}");
}

#[test]
fn diagnostics_are_passed_on_and_a_failure_writes_nothing() {
    let warned = b"#warning careful\nkernel void k() {}";
    let sandbox = Sandbox::with(&[
        ("w.cl", warned),
        ("e.cl", b"\nkernel void k() { nope; }"),
        ("e.spv", b"old"),
    ]);
    assert!(sandbox.run(&["compile", "w.cl"], 0).1.contains("w.cl:1:2: warning: careful"));
    assert!(sandbox.error(&["compile", "w.cl", "--options", "-Werror"]).contains("careful"));
    assert!(sandbox.error(&["compile", "e.cl"]).contains("e.cl:2:19: error"));
    assert_eq!(fs::read(sandbox.0.path().join("e.spv")).unwrap(), b"old");
    assert!(sandbox.error(&["compile", "e.spv", "--emit", "ir"]).contains("SPIR-V"));
    assert!(
        sandbox
            .error(&["compile", "w.cl", "--emit", "ptx", "--processor", "gfx90a"])
            .contains("gfx90a")
    );
    assert!(
        sandbox
            .error(&["compile", "w.cl", "--emit", "ptx", "--kernel", "j"])
            .contains("there are: k")
    );
}

#[test]
fn only_a_library_may_have_imports() {
    let sandbox = Sandbox::with(&[(
        "k.cl",
        b"int elsewhere(void); kernel void k(global int *x) { *x = elsewhere(); }",
    )]);
    assert!(sandbox.error(&["compile", "k.cl"]).contains("elsewhere"));
    sandbox.output(&["compile", "k.cl", "--library"]);
    assert!(sandbox.output(&["inspect", "k.spv"]).contains("import elsewhere"));
}

#[test]
fn explain_gives_the_width_of_each_region_or_a_reason() {
    let sandbox = Sandbox::with(&[(
        "k.cl",
        b"kernel void k(global int *p) { p[get_global_id(0) + get_local_id(1)]++; }",
    )]);
    let explain = |option| sandbox.output(&["compile", "k.cl", "--processor", "x86-64-v3", option]);
    assert!(explain("--explain").starts_with("kernel k\n  the region from line 1: 8 work-items"));
    assert!(
        explain("--explain=1,1").contains("runs once, because it is the same for every work-item")
    );
}
