//! The pipeline, with a code generator that only prints.

mod survey;

use std::sync::atomic::{AtomicUsize, Ordering};

use offramp_compiler::cache::Cache;
use offramp_compiler::ir::{self, LoweredKernel};
use offramp_compiler::{Arch, Buffers, CodeGenerator, Error, Geometry, Program, Target, Variant};

const KERNELS: &str = r#"
    global @tile local 20 align 4
    kernel @"a kernel"(c: i8, out: global*) {
    entry:
        id: i64 = query(global_id 1)
        store(8) out, id
        return
    }
    kernel @tiled(x: f32) {
    entry:
        y: f32 = ext(exp) x
        store(4) local* @tile, y
        return
    }"#;

#[derive(Default)]
struct Printer {
    calls: AtomicUsize,
    panics: bool,
}

impl CodeGenerator for Printer {
    fn name(&self) -> &str {
        "printer"
    }

    fn identity(&self) -> String {
        self.name().into()
    }

    fn target(&self, arch: Arch, processor: &str) -> Option<Target> {
        Some(Target::baseline(arch, processor))
    }

    fn generate(&self, kernel: &LoweredKernel, target: &Target) -> ir::Result<Vec<u8>> {
        assert!(!self.panics, "out of ink");
        self.calls.fetch_add(1, Ordering::Relaxed);
        self.listing(kernel, target).map(String::into_bytes)
    }

    fn listing(&self, kernel: &LoweredKernel, _: &Target) -> ir::Result<String> {
        Ok(kernel.function.to_string())
    }
}

fn program(text: &str) -> Result<Program, Error> {
    Program::new(ir::parse(text).unwrap())
}

fn gpu() -> Target {
    Target::baseline(Arch::Nvptx, "")
}

fn general() -> Variant {
    let mut variant = Variant::default();
    variant.general = true;
    variant
}

#[test]
fn signatures_describe_kernels_through_either_portable_form() {
    let module = ir::parse(KERNELS).unwrap();
    for bytes in [module.to_bytes(), offramp_compiler::write_spirv(&module).unwrap()] {
        assert!(offramp_compiler::is_portable(&bytes));
        let program =
            Program::new(offramp_compiler::read(&bytes, &Default::default()).unwrap()).unwrap();
        let [plain, tiled] = program.kernels() else { panic!("expected two kernels") };
        assert_eq!(
            (plain.name.as_str(), plain.params[1].offset, plain.args_bytes),
            ("a kernel", 8, 16)
        );
        assert_eq!((plain.sees_groups, tiled.sees_groups, tiled.local_bytes), (false, true, 20));
    }
}

#[test]
fn only_a_general_variant_has_hidden_geometry() {
    let program = program(KERNELS).unwrap();
    assert_eq!(program.lower(0, &Variant::default(), &gpu()).unwrap().launch.arg_bytes, 16);

    let geometry = Geometry {
        work_dim: 2,
        global_offset: [0, 100, 0],
        global_size: [1, 50, 1],
        group_size: [1, 8, 1],
        first_group: [0, 6, 0],
    };
    assert!(Variant::needs_general(&geometry));
    let launch = program.lower(0, &general(), &gpu()).unwrap().launch;
    let mut block = vec![0; launch.arg_bytes as usize];
    launch.fill(&mut block, &geometry, &Buffers::default());
    assert_eq!(block[16..], [6u64, 8, 100].map(u64::to_le_bytes).concat());
}

#[test]
fn the_cache_tells_kernels_variants_and_targets_apart() {
    let directory = tempfile::tempdir().unwrap();
    let (cache, printer) = (Cache::new(directory.path(), 1 << 20), Printer::default());
    let (plain, host) = (Variant::default, Target::baseline(Arch::Host, ""));
    let requests =
        [(0, plain(), gpu()), (1, plain(), gpu()), (0, general(), gpu()), (0, plain(), host)];
    let compile_all = || {
        let program = program(KERNELS).unwrap();
        requests.each_ref().map(|(kernel, variant, target)| {
            program.compile(*kernel, variant, target, &printer, &cache).unwrap()
        })
    };
    let first = compile_all();
    assert_eq!(first, compile_all());
    assert_eq!(printer.calls.into_inner(), requests.len());
    assert_eq!(first[0].symbol, "k_a_kernel");
}

#[test]
fn an_incomplete_program_names_what_is_missing() {
    let message = |text| program(text).unwrap_err().to_string();
    let call = "func @absent() import\nkernel @k() {\nentry:\ncall(@absent)\nreturn\n}";
    assert!(message(call).starts_with("`absent` is used but never defined"));
    let load = "global @lost global 4 align 4 import\nkernel @k() {\nentry:\nstore(4) global* @lost, i32 0\nreturn\n}";
    assert!(message(load).starts_with("`lost` is used but never defined"));
    assert!(message("kernel @k() {\nentry:\ncall(@k)\nreturn\n}").starts_with("`k` is recursive"));
}

#[test]
fn a_call_tree_that_explodes_is_refused_at_once() {
    let level = |n: usize| {
        format!("func @f{n}() {{\nentry:\ncall(@f{0})\ncall(@f{0})\nreturn\n}}\n", n + 1)
    };
    let tree: String = (0..100).map(level).collect();
    let text = format!(
        "{tree}func @f100() {{\nentry:\nreturn\n}}\nkernel @k() {{\nentry:\ncall(@f0)\nreturn\n}}"
    );
    assert!(program(&text).unwrap_err().to_string().contains("past the limit of 4000000"));
}

#[test]
fn a_panic_becomes_an_error() {
    let printer = Printer { panics: true, ..Printer::default() };
    let result = program(KERNELS).unwrap().compile(
        0,
        &Variant::default(),
        &gpu(),
        &printer,
        &Cache::disabled(),
    );
    assert!(matches!(result, Err(Error::Compile(message)) if message.ends_with("out of ink")));
}
