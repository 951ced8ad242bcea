//! What a build reads, reports and refuses. `tests/bindings` in the workspace runs what it writes.

use std::fs;
use std::path::{Path, PathBuf};

use offramp_build::{Build, Error, Output};
use offramp_compiler::clc::types::ANNOTATION;
use offramp_compiler::clc::{Clang, Options, Profile, Request};
use offramp_compiler::ir::Module;
use offramp_compiler::spirv::{self, annotation};
use tempfile::TempDir;

const FILL: &str = "kernel void fill(global int *out) {\n    *out = 1;\n}\n";

/// A directory with a space in its name.
struct Package(TempDir);

impl Package {
    fn new() -> Self {
        Self(TempDir::with_prefix("my kernels ").unwrap())
    }

    fn file(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    fn generate(&self, build: &Build) -> Result<Output, Error> {
        build.generate(self.0.path().join("out"))
    }

    fn code(&self, file: &Path) -> String {
        fs::read_to_string(self.generate(Build::new().file(file)).unwrap().rust).unwrap()
    }

    #[track_caller]
    fn assert_refuses(&self, build: &Build, causes: &[&str]) {
        assert_has(&self.generate(build).unwrap_err().to_string(), causes);
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

fn module(source: &str) -> Module {
    let (options, profile) = (Options::default(), Profile::default());
    let request = Request::new(source.as_bytes(), &options, &profile);
    Clang::find().unwrap().compile(&request).unwrap().module
}

#[test]
fn every_header_is_an_input() {
    let package = Package::new();
    let inner = package.file("inc #1/inner $x.h", "#define ONE 1\n");
    let outer =
        package.file("outer.h", "#if __has_include(<inner $x.h>)\n#include <inner $x.h>\n#endif");
    let source =
        package.file("k.cl", "#include \"outer.h\"\nkernel void k(global int *p) { *p = ONE; }");
    let output = package.generate(Build::new().file(&source).include(inner.parent().unwrap()));
    assert_eq!(output.unwrap().inputs, [inner, source, outer]);
}

#[test]
fn errors_and_warnings_have_their_lines() {
    let package = Package::new();
    let wrong = package.file("wrong.cl", FILL.replace('1', "missing"));
    package.assert_refuses(Build::new().file(wrong), &["wrong.cl:2:12: error", "'missing'"]);

    let doubtful = package.file("doubtful.cl", FILL.replace('1', "1.5f"));
    let output = package.generate(Build::new().file(&doubtful)).unwrap();
    assert_has(&output.warnings, &["doubtful.cl:2:12: warning"]);
    package.assert_refuses(Build::new().file(doubtful).options("-Werror"), &["doubtful.cl:2:12"]);
}

#[test]
fn a_file_may_be_saved_in_any_usual_way() {
    let package = Package::new();
    let clean = package.code(&package.file("k.cl", FILL));
    let windows = format!("\u{feff}{}", FILL.replace('\n', "\r\n"));
    assert_eq!(package.code(&package.file("k.cl", windows)), clean);
    assert_eq!(package.code(&package.file("-K.CL", FILL)), clean.replace("k.cl", "-K.CL"));

    let utf16 =
        format!("\u{feff}{FILL}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    package
        .assert_refuses(Build::new().file(package.file("wide.cl", utf16)), &["wide.cl", "UTF-16"]);
}

#[test]
fn mistakes_are_named() {
    let package = Package::new();
    let (first, second) = (package.file("a.cl", FILL), package.file("b.cl", FILL));
    let of = |name: &str, text: &str| Build::new().file(package.file(name, text)).clone();
    let undefined = "void f(void); kernel void k(void) { f(); }";

    package.assert_refuses(&Build::new(), &["no kernel files"]);
    package.assert_refuses(Build::new().file("absent.cl"), &["absent.cl", "cannot read"]);
    package.assert_refuses(&of("empty.cl", ""), &["empty.cl", "no kernels"]);
    package.assert_refuses(&of("text.spv", FILL), &["text.spv", "magic number"]);
    package.assert_refuses(&of("undefined.cl", undefined), &["undefined.cl", "`f`"]);
    package.assert_refuses(Build::new().files([&first, &second]), &["a.cl", "b.cl", "`fill`"]);
    package.assert_refuses(Build::new().file(&first).name("../up"), &["\"../up\""]);
    package.assert_refuses(Build::new().file(&first).options("-O3"), &["`-O3`"]);
}

#[test]
fn spirv_gives_the_same_code_as_its_source() {
    let package = Package::new();
    let source =
        "typedef struct { char a; float4 b; } S; kernel void k(S s, global S *p) { *p = s; }";
    let from_source = package.code(&package.file("k.cl", source));
    let spirv = fs::read(package.0.path().join("out/kernels.0.spv")).unwrap();
    assert_has(&from_source, &["pub struct S {", "s: S,"]);
    assert_eq!(package.code(&package.file("k.spv", spirv)), from_source.replace("k.cl", "k.spv"));
}

#[test]
fn spirv_without_types_takes_any_of_the_right_size() {
    let mut module = module(
        "typedef struct { int a[3]; } S;
         kernel void k(float a, uint2 n, S s, global float *out) { *out = a + n.x + s.a[0]; }",
    );
    for kernel in module.functions.iter_mut().filter_map(|function| function.kernel.as_mut()) {
        for arg in &mut kernel.args {
            (arg.name, arg.type_name) = Default::default();
        }
    }
    let package = Package::new();
    let code = package.code(&package.file("k.spv", spirv::write(&module).unwrap()));
    let params = ["arg0: f32", "arg1: ::offramp::vector::Int2", "arg2: T2", "SliceMut<'a, T3>"];
    assert_has(&code, &params);
    assert_has(&code, &["size_of::<T2>() == 12"]);
}

#[test]
fn names_from_spirv_stay_text() {
    let mut module = module(FILL);
    let id = module.kernels().next().unwrap();
    module[id].name = "k\"); }\nfn evil() {".to_owned();
    let arg = &mut module[id].kernel.as_mut().unwrap().args[0];
    (arg.name, arg.type_name) = ("x\nfn evil() {}".to_owned(), "`\nfn evil() {}".to_owned());
    let package = Package::new();
    let code = package.code(&package.file("\nfn evil() {}.spv", spirv::write(&module).unwrap()));
    assert_has(&code, &[r#".kernel("k\"); }\nfn evil() {")"#, "pub fn k______fn_evil____<"]);
    assert!(!code.lines().any(|line| line.trim_start().starts_with("fn evil")), "{code}");
}

#[test]
fn damaged_types_in_spirv_are_refused() {
    let (package, plain) = (Package::new(), spirv::write(&module(FILL)).unwrap());
    let int = r#"{"Scalar":{"encoding":"Signed","size":4}}"#;
    let small_union = r#"{"Record":{"name":"U","is_union":true,"size":1,"stated_align":1,
        "fields":[{"name":"i","offset":0,"ty":0}]}}"#;
    for (types, cause) in [
        ("nonsense".to_owned(), "damaged argument types"),
        (r#"{"Array":[0,2]}"#.to_owned(), "no type 0"),
        (format!("{int},{small_union}"), "`i` has no room in `U`"),
    ] {
        let text = format!(r#"{{"types":[{types}],"kernels":{{}}}}"#);
        let file = package.file("k.spv", annotation::add(&plain, ANNOTATION, &text).unwrap());
        package.assert_refuses(Build::new().file(file), &["k.spv", cause]);
    }
}

#[test]
fn a_kernel_that_cannot_be_checked_has_no_safe_function() {
    let package = Package::new();
    let source = "kernel void poke(global ulong *at) {\n    *(global int *)at[0] = 9;\n}";
    let output = package.generate(Build::new().file(package.file("k.cl", source))).unwrap();
    assert_has(&output.warnings, &["`poke` cannot be launched safely", "k.cl:2"]);
    let code = fs::read_to_string(output.rust).unwrap();
    assert_has(&code, &["pub unsafe fn poke_unchecked", "It has no safe function", "k.cl:2"]);
    assert!(!code.contains("pub fn poke"), "{code}");
}
