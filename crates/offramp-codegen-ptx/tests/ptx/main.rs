//! Every core operation is assembled by `ptxas`, and run where there is an NVIDIA GPU.

mod effects;
mod lanewise;
mod sheet;

use std::process;

use offramp_codegen_ptx::Ptx;
use offramp_core::{Backend, Command, Grid, MemoryKind};
use offramp_ir::{Arch, CodeGenerator, Error, LoweredKernel, Target};

use crate::sheet::{GROUP, ITEMS, SCRATCH, Sheet, bare_kernel};

fn target(processor: &str) -> Target {
    Ptx.target(Arch::Nvptx, processor).unwrap()
}

fn sheets(target: &Target) -> impl Iterator<Item = Sheet> {
    lanewise::sheets(target).into_iter().chain(effects::sheets(target))
}

/// A kernel from the blocks of a function in the IR's text form.
fn parsed(body: &str) -> LoweredKernel {
    let mut module = offramp_ir::parse(&format!("kernel @k() {{\n{body}\n}}")).unwrap();
    bare_kernel(module.functions.remove(0))
}

fn assemble(kernel: &LoweredKernel, processor: &str) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("kernel.ptx");
    std::fs::write(&path, Ptx.generate(kernel, &target(processor)).unwrap()).unwrap();
    // CUDA 13 dropped the processors before sm_75.
    let is_old = processor[3..].parse::<u32>().unwrap() < 75;
    let program = if is_old { "ptxas-cuda12" } else { "ptxas" };
    let output = process::Command::new(program)
        .args(["-O0", "--warning-as-error", "-arch", processor, "kernel.ptx"])
        .current_dir(&directory)
        .output()
        .unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{processor}, {}:\n{log}", directory.keep().display());
}

#[test]
fn every_operation_assembles_with_and_without_memory_orders() {
    for processor in ["sm_50", "sm_60", "sm_90"] {
        sheets(&target(processor)).for_each(|sheet| assemble(&sheet.kernel(), processor));
    }
}

#[test]
fn every_processor_gets_a_version_that_can_name_it() {
    let kernel = parsed("b0:\n return");
    for sm in [50, 52, 53, 61, 70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121] {
        assemble(&kernel, &format!("sm_{sm}"));
    }
    let header = |processor| Ptx.listing(&kernel, &target(processor)).unwrap();
    assert!(header("sm_90a").starts_with(".version 7.8\n.target sm_90\n"));
    assert!(header("sm_990").starts_with(".version 8.7\n.target sm_120\n"));
    for processor in ["sm_35", "gfx90a", "sm_", ""] {
        assert_eq!(Ptx.target(Arch::Nvptx, processor), None);
    }
    assert_eq!(Ptx.target(Arch::Host, "sm_90"), None);
}

#[test]
fn sizes_are_taken_up_to_their_limits_and_refused_past_them() {
    let small = parsed("b0:\n v0: local* = static_local\n store(4) v0, i32 1\n return");
    let sized = |arg_bytes, static_local_bytes| LoweredKernel {
        arg_bytes,
        static_local_bytes,
        ..small.clone()
    };
    assemble(&sized(32764, 49152), "sm_90");
    assemble(&sized(4096, 0), "sm_60");
    let private = parsed("v0: private* = slot(524289 4)\nb0:\n store(4) v0, i32 1\n return");
    let too_large = [
        (sized(32765, 0), "sm_90", 32764),
        (sized(4097, 0), "sm_60", 4096),
        (sized(0, 49153), "sm_90", 49152),
        (private, "sm_90", 524_288),
    ];
    for (kernel, processor, most) in too_large {
        let error = Ptx.generate(&kernel, &target(processor)).unwrap_err();
        assert!(matches!(error, Error::Limit { limit, .. } if limit == most), "{error}");
    }
}

#[test]
fn masking_and_setting_bits_is_one_instruction() {
    let kernel = parsed(
        "b0:
            v0: global* = argument(0)
            v1: i32 = load(4) v0
            v2: i32 = and v1, i32 255
            v3: i32 = or v2, i32 256
            store(4) v0, v3
            return",
    );
    let ptx = Ptx.listing(&kernel, &target("sm_90")).unwrap();
    assert!(ptx.contains(", 255, 256, 0xea;"), "{ptx}");
}

#[test]
fn the_channels_of_a_texel_share_one_fetch() {
    let kernel = parsed(
        "b0:
            v0: global* = argument(0)
            v1: i64 = argument(8)
            v2: f32 = texture(0) v1, f32 0.5, f32 1.5
            v3: f32 = texture(3) v1, f32 0.5, f32 1.5
            v4: f32 = fadd v2, v3
            v5: f32 = texture(1) v1, v2, v3, v4
            store(4) v0, v5
            return",
    );
    let kernel = LoweredKernel { arg_bytes: 16, ..kernel };
    assemble(&kernel, "sm_90");
    let ptx = Ptx.listing(&kernel, &target("sm_90")).unwrap();
    let fetches: Vec<_> = ptx.split_whitespace().filter(|word| word.starts_with("tex.")).collect();
    assert_eq!(fetches, ["tex.2d.v4.f32.f32", "tex.3d.v4.f32.f32"]);
}

#[test]
fn an_operation_that_is_not_core_is_named() {
    let kernel = parsed("b0:\n v0: i64 = query(global_id 0)\n return");
    let error = Ptx.generate(&kernel, &target("sm_90")).unwrap_err();
    assert!(error.to_string().contains("query(global_id 0)"), "{error}");
}

#[test]
fn flags_and_extensions_pick_the_quick_instructions() {
    let kernel = parsed(
        "b0:
            v0: global* = argument(0)
            v1: i32 = register(local_id 0)
            v2: i64 = sext v1
            v3: i64 = shl v2, i64 3
            v4: global* = ptradd v0, v3
            v5: f32x2 = load(8) v4 +invariant
            v6: f32 = extract(1) v5
            v7: f32 = fmul v6, v6 +contract
            v8: f32 = fadd v7, v6
            v9: f32 = fdiv v8, v6 +relaxed
            store(4) v4, v9
            return",
    );
    let ptx = Ptx.listing(&kernel, &target("sm_90")).unwrap();
    for mnemonic in ["mul.wide.s32", "ld.global.nc.v2", "mul.f32", "add.rn.f32", "div.full.f32"] {
        assert!(ptx.contains(mnemonic), "no {mnemonic} in:\n{ptx}");
    }
}

#[test]
fn every_operation_is_right_on_the_gpu() {
    let device = match (offramp_cuda::PLATFORM.discover)() {
        Ok(mut devices) => devices.remove(0),
        Err(error) => return eprintln!("skipped, for want of an NVIDIA GPU: {error}"),
    };
    let mut failures = Vec::new();
    // The driver compiles the PTX of the oldest processors for this one too.
    for processor in ["sm_50", &device.info().target.processor] {
        let target = target(processor);
        for sheet in sheets(&target) {
            let inputs = sheet.inputs();
            let results = run(&*device, &sheet, &target);
            for (check, results) in sheet.checks.iter().zip(results.chunks(ITEMS)) {
                failures.extend((0..ITEMS).find_map(|item| {
                    let (operands, got) = (inputs[item], results[item]);
                    let want = (check.answer)(item, operands).filter(|&want| want != got)?;
                    let (ty, name) = (sheet.ty, &check.name);
                    Some(format!(
                        "{processor} {ty} {name}: {operands:x?} gave {got:x}, not {want:x}"
                    ))
                }));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn run(device: &dyn Backend, sheet: &Sheet, target: &Target) -> Vec<u64> {
    let ptx = Ptx.generate(&sheet.kernel(), target).unwrap();
    let count = sheet.checks.len() * ITEMS;
    let operands = device.allocate(MemoryKind::Pinned, ITEMS * size_of::<[u64; 3]>()).unwrap();
    let results = device.allocate(MemoryKind::Pinned, count * size_of::<u64>()).unwrap();
    let scratch = device.allocate(MemoryKind::Device, ITEMS * SCRATCH as usize).unwrap();
    let args = [operands, results, scratch].map(u64::to_le_bytes).concat();
    let grid = Grid {
        groups: [(ITEMS / GROUP) as u32, 1, 1],
        group_size: [GROUP as u32, 1, 1],
        dynamic_local: GROUP as u32 * SCRATCH as u32,
    };
    let queue = device.create_queue().unwrap();
    // SAFETY: the memory has the sizes that a sheet asks for, and the host touches the pinned part
    // only before the launch and after the wait.
    unsafe {
        (operands as *mut [u64; 3]).copy_from(sheet.inputs().as_ptr(), ITEMS);
        (results as *mut u64).write_bytes(0, count);
        let (kernel, _) = device.kernel(device.load_module(&ptx).unwrap(), "sheet").unwrap();
        device.submit(queue, &Command::Launch { kernel, grid, args: &args }).unwrap();
        device.wait_queue(queue, None).unwrap();
        std::slice::from_raw_parts(results as *const u64, count).to_vec()
    }
}
