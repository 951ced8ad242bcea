//! What is read from sound files.

use offramp_binary::{Format, Image, Kernel, identify, inspect, select};

use crate::samples::{self, LIMITS_PTX, PTX, PTXAS, PTXAS_12, nvidia};

fn places(kernel: &Kernel) -> Vec<(u32, u32)> {
    kernel.params.iter().map(|param| (param.offset, param.size)).collect()
}

fn size_of_variable(image: &Image<'_>, name: &str) -> Option<u64> {
    image.variables.iter().find(|variable| variable.name == name).map(|variable| variable.size)
}

#[test]
fn every_format_gives_the_same_signatures() {
    for sample in samples::ALL.iter() {
        let name = sample.name;
        let image = select(&sample.bytes, &sample.device).unwrap_or_else(|e| panic!("{name}: {e}"));
        let [by_value, mixed, none] = &image.kernels[..] else { panic!("{name}: {image:?}") };
        assert_eq!([&by_value.name, &mixed.name, &none.name], ["by_value", "mixed", "none"]);
        assert_eq!(places(by_value), [(0, 1), (8, 16), (32, 16), (48, 8)], "{name}");
        assert_eq!(places(mixed), [(0, 1), (8, 8), (16, 2)], "{name}");
        assert_eq!((mixed.args_size(), none.args_size()), (18, 0), "{name}");
        assert_eq!(
            mixed.static_local_bytes,
            (image.format != Format::Ptx).then_some(256),
            "{name}"
        );
        assert_eq!(size_of_variable(&image, "table"), Some(20), "{name}");
        assert_eq!(size_of_variable(&image, "counter"), Some(8), "{name}");
        assert!(inspect(&sample.bytes).unwrap().images.contains(&image), "{name}");
    }
}

#[test]
fn debug_and_relocatable_cubins_are_read() {
    for (option, local_bytes) in [("-O0", Some(256)), ("-c", None)] {
        let cubin = samples::cubin(&format!("{PTXAS} {option}"), "sm_90", &PTX);
        let image = select(&cubin, &nvidia("sm_90")).unwrap();
        assert_eq!(image.kernels[1].static_local_bytes, local_bytes, "{option}");
        assert_eq!(size_of_variable(&image, "counter"), Some(8), "{option}");
    }
}

#[test]
fn bytes_need_no_alignment() {
    for sample in samples::ALL.iter() {
        let shifted = [&[0], &sample.bytes[..]].concat();
        assert_eq!(inspect(&shifted[1..]), inspect(&sample.bytes), "{}", sample.name);
    }
}

#[test]
fn nvidia_constructors_are_in_priority_order() {
    for bytes in [&*PTX, &*samples::CUBIN] {
        let image = select(bytes, &nvidia("sm_90")).unwrap();
        let constructor = image.constructor.unwrap();
        assert_eq!(constructor.kernel, "nvptx$device$init");
        let table = constructor.table.unwrap();
        assert_eq!([table.start, table.end], ["__init_array_start", "__init_array_end"]);
        let [first, second] = &table.entries[..] else { panic!("{:?}", table.entries) };
        assert!(first.contains("_soon_") && second.contains("_late_"), "{first}, {second}");
        assert_eq!(image.destructor.unwrap().table.unwrap().entries.len(), 1);
    }
}

#[test]
fn amd_hooks_need_no_table() {
    let image = inspect(&samples::CODE_OBJECT).unwrap().images.remove(0);
    let (constructor, destructor) = (image.constructor.unwrap(), image.destructor.unwrap());
    assert_eq!((&*constructor.kernel, constructor.table), ("amdgcn.device.init", None));
    assert_eq!((&*destructor.kernel, destructor.table), ("amdgcn.device.fini", None));
}

#[test]
fn host_constants_are_not_writable() {
    for bytes in [samples::SHARED_OBJECT.clone(), samples::host("-c")] {
        let image = inspect(&bytes).unwrap().images.remove(0);
        let found: Vec<_> = image.variables.iter().map(|v| (&*v.name, v.writable)).collect();
        let expected = [
            ("constant", false),
            ("counter", true),
            ("relocated_constant", false),
            ("table", true),
        ];
        assert_eq!(found, expected);
    }
}

#[test]
fn ptx_is_read_as_ptxas_reads_it() {
    let cubin = samples::cubin(PTXAS, "sm_90", LIMITS_PTX.as_bytes());
    for bytes in [LIMITS_PTX.as_bytes(), &cubin] {
        let image = select(bytes, &nvidia("sm_90")).unwrap();
        let [fixed, large] = &image.kernels[..] else { panic!("{image:?}") };
        assert_eq!(fixed.required_group_size, Some([16, 2, 1]));
        assert_eq!(large.max_group_size, Some(256));
        assert_eq!(places(large), [(0, 1), (16, 20000), (20016, 8)]);
        let sizes = ["pairs", "first", "listed", "dynamic"].map(|n| size_of_variable(&image, n));
        assert_eq!(sizes, [Some(48), Some(2), Some(6), None]);
    }
}

#[test]
fn highly_aligned_ptx_parameters_lie_where_ptxas_puts_them() {
    let ptx = LIMITS_PTX.replace(".align 16 .b8 block", ".align 128 .b8 block");
    for (assembler, processor) in [
        (PTXAS_12, "sm_60"),
        (PTXAS_12, "sm_70"),
        (PTXAS, "sm_89"),
        (PTXAS, "sm_90"),
        (PTXAS, "sm_120"),
    ] {
        let ptx = ptx.replace("20000", "128").replace("sm_80", "sm_60");
        let cubin = samples::cubin(assembler, processor, ptx.as_bytes());
        let [from_ptx, from_cubin] = [ptx.as_bytes(), &cubin]
            .map(|bytes| places(&select(bytes, &nvidia(processor)).unwrap().kernels[1]));
        assert_eq!(from_ptx, from_cubin, "{processor}");
    }
}

#[test]
fn ptx_as_editors_save_it_is_cleaned() {
    let clean = inspect(LIMITS_PTX.as_bytes()).unwrap();
    assert_eq!(*clean.images[0].bytes, *format!("{LIMITS_PTX}\0").as_bytes());
    let saved = format!("\u{feff}{}\0\0", LIMITS_PTX.replace('\n', "\r\n"));
    assert_eq!(inspect(saved.as_bytes()).unwrap(), clean);
    assert_eq!(inspect(LIMITS_PTX.replace('\n', "\r").as_bytes()).unwrap(), clean);

    let accented = format!("// caf\u{e9}\n{LIMITS_PTX}");
    assert!(inspect(accented.as_bytes()).unwrap().images[0].bytes.is_ascii());
    let wide: Vec<_> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(inspect(&wide).unwrap_err().to_string().contains("UTF-16"));
}

#[test]
fn portable_formats_are_only_recognised() {
    let bitcode = samples::code_object("gfx90a", "-c -emit-llvm");
    assert_eq!(identify(&bitcode), Some(Format::LlvmBitcode));
    assert_eq!(identify(b"\x03\x02\x23\x07"), Some(Format::SpirV));
    assert!(inspect(&bitcode).unwrap().images.is_empty());
    assert!(select(&bitcode, &samples::amd("gfx90a")).is_err());
}
