//! Real modules from each producer: they read, keep their meaning, and can be written again.

use std::sync::LazyLock;

use offramp_clc::{Clang, Keep, Options, Profile, Request};
use offramp_ir::{ArgKind, KernelInfo, Module, Qualifiers, Relocation, Space};

use crate::tools::{assert_has, round_trip, run};

/// Each kernel's name and source, and the environment that has all the capabilities it needs.
const KERNELS: [(&str, &str, &str); 5] = [
    ("aggregates", include_str!("kernels/aggregates.cl"), "opencl1.2"),
    ("control", include_str!("kernels/control.cl"), "opencl1.2"),
    ("math", include_str!("kernels/math.cl"), "spv1.0"),
    ("groups", include_str!("kernels/groups.cl"), "spv1.3"),
    ("images", include_str!("kernels/images.cl"), "opencl2.0"),
];

pub(crate) struct Sample {
    name: &'static str,
    environment: &'static str,
    keeps_argument_types: bool,
    pub(crate) bytes: Vec<u8>,
}

pub(crate) static SAMPLES: LazyLock<Vec<Sample>> = LazyLock::new(|| {
    let mut samples = Vec::new();
    for (name, source, environment) in KERNELS {
        let mut add = |keeps_argument_types, bytes| {
            samples.push(Sample { name, environment, keeps_argument_types, bytes });
        };
        for level in ["-O0", "-O2"] {
            let common = format!("-x cl -cl-std=CL3.0 {level} -c -o - -");
            add(false, run(&format!("clang-22 --target=spirv64 {common}"), source.as_bytes()));
            let clang = format!(
                "clang-15 --target=spir64 -Xclang -no-opaque-pointers -cl-kernel-arg-info -emit-llvm {common}"
            );
            let translator = "llvm-spirv-15 --spirv-ext=+SPV_INTEL_arbitrary_precision_integers \
                              --preserve-ocl-kernel-arg-type-metadata-through-string -o - -";
            add(true, run(translator, &run(&clang, source.as_bytes())));
        }
        add(true, offramp_spirv::write(&compile(source)).unwrap());
    }
    samples
});

fn compile(source: &str) -> Module {
    let options = Options::parse("-cl-std=CL3.0 -cl-kernel-arg-info").unwrap();
    let profile = Profile::default();
    let request = Request::new(source.as_bytes(), &options, &profile);
    Clang::named("clang-22").unwrap().compile(&request).unwrap().module
}

fn modules(name: &str) -> impl Iterator<Item = (&'static Sample, Module)> {
    let samples = SAMPLES.iter().filter(move |sample| sample.name == name);
    samples.map(|sample| (sample, offramp_spirv::read(&sample.bytes).unwrap()))
}

fn kernel_info<'m>(module: &'m Module, name: &str) -> &'m KernelInfo {
    let kernels: Vec<_> = module.kernels().collect();
    assert_eq!(kernels.iter().map(|&id| &*module[id].name).collect::<Vec<_>>(), [name]);
    module[kernels[0]].kernel.as_ref().unwrap()
}

#[test]
fn what_is_read_can_be_written_as_valid_spirv() {
    for sample in SAMPLES.iter() {
        let module = offramp_spirv::read(&sample.bytes).unwrap();
        let again = round_trip(&module, sample.environment);
        assert_eq!(kernel_info(&again, sample.name), kernel_info(&module, sample.name));
    }
}

#[test]
fn compiled_source_keeps_its_metadata_and_lines() {
    for (name, source, environment) in KERNELS {
        let module = compile(source);
        let again = round_trip(&module, environment);
        assert_eq!(kernel_info(&again, name), kernel_info(&module, name));
        let lines = |module: &Module| {
            let insts =
                module.functions.iter().flat_map(|func| func.placed().map(|value| &func[value]));
            let places = insts.filter(|inst| inst.has_effect() && inst.loc.line != 0);
            let lines =
                places.map(|inst| (module.files[inst.loc.file as usize].clone(), inst.loc.line));
            lines.collect::<std::collections::BTreeSet<_>>()
        };
        assert!(lines(&module).len() > 3, "{name} has no source lines");
        assert_eq!(lines(&again), lines(&module));
        assert_eq!(offramp_spirv::write(&compile(source)), offramp_spirv::write(&module));
    }
}

#[test]
fn arguments_and_attributes() {
    for (sample, module) in modules("aggregates") {
        let info = kernel_info(&module, "aggregates");
        let kinds: Vec<_> = info.args.iter().map(|arg| arg.kind).collect();
        let [global, local, constant] =
            [Space::Global, Space::Local, Space::Constant].map(ArgKind::Pointer);
        assert_eq!(
            kinds,
            [global, global, ArgKind::Value { size: 48, align: 16 }, local, constant]
        );
        assert_eq!(info.required_group_size, Some([8, 2, 1]));
        assert!(info.vec_type_hint.as_ref().unwrap().ends_with("int4"));
        assert_eq!(info.args[0].qualifiers, Qualifiers::RESTRICT);
        if sample.keeps_argument_types {
            assert_eq!((&*info.args[1].name, &*info.args[1].type_name), ("in", "Packed*"));
            assert_eq!(info.args[1].qualifiers, Qualifiers::CONST | Qualifiers::VOLATILE);
        }
    }
}

#[test]
fn an_address_in_an_initial_value() {
    for (_, module) in modules("aggregates") {
        let pointer = module.globals.iter().find(|global| global.name == "last_range").unwrap();
        let [Relocation { offset: 0, target, addend: 16 }] = pointer.relocations[..] else {
            panic!("{pointer:?}");
        };
        assert_eq!(module[target].init[16..21], [5, 0, 0, 0, 6]);
    }
}

#[test]
fn old_atomics_on_global_memory_span_the_device() {
    for (_, module) in modules("groups") {
        assert_has(&module, &["atomic(compare_exchange relaxed device)"]);
    }
}

#[test]
fn images_and_samplers_keep_their_types_and_modes() {
    for (_, mut module) in modules("images") {
        let args = kernel_info(&module, "images").args.iter();
        let types: Vec<_> = args.map(|arg| format!("{} {}", arg.access, arg.type_name)).collect();
        let expected = [
            "write_only image3d_t",
            "read_only image2d_array_t",
            "none sampler_t",
            "read_write image1d_buffer_t",
            "read_only image2d_depth_t",
            "read_only image1d_t",
        ];
        assert_eq!(types, expected);
        offramp_clc::resolve_builtins(&mut module).unwrap();
        offramp_ir::passes::optimize_module(&mut module).unwrap();
        let operations = [
            "kernel @images",
            "image(sample 2d_array read_only) v, i32 41",
            "f32 = image(read 2d depth read_only)",
            "image(write 3d write_only)",
            "image(channel_type 1d_buffer read_write)",
        ];
        assert_has(&round_trip(&module, "opencl2.0"), &operations);
    }
}

#[test]
fn images_and_samplers_pass_between_modules() {
    let look = "float4 look(image2d_t image, sampler_t sampler, sampler_t unused)";
    let library = format!("{look} {{ return read_imagef(image, sampler, (int2)0); }}");
    let client = format!(
        "{look}; constant sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
        kernel void k(image2d_t image, global float4 *out) {{ *out = look(image, edge, edge); }}"
    );
    let (options, profile) = (Options::default(), Profile::default());
    let parts = [library, client].map(|source| {
        let request =
            Request { keep: Keep::Exports, ..Request::new(source.as_bytes(), &options, &profile) };
        let module = Clang::named("clang-22").unwrap().compile(&request).unwrap().module;
        round_trip(&module, "opencl1.2")
    });
    let mut linked = offramp_ir::link(parts).unwrap();
    offramp_ir::passes::optimize_module(&mut linked).unwrap();
    assert_has(&linked, &["kernel @k", "image(sample 2d read_only) v, i32 18"]);
}

#[test]
fn either_byte_order_reads_alike() {
    let little = &SAMPLES[0].bytes;
    let big: Vec<_> = little.chunks(4).flat_map(|word| word.iter().rev().copied()).collect();
    let [little, big] = [little, &big].map(|bytes| offramp_spirv::read(bytes).unwrap().to_string());
    assert_eq!(little, big);
}
