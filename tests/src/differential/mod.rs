//! The differential test: random kernels must give, on every code generator, exactly what the same
//! text gives when a C compiler builds it for this machine.
//!
//! A seed decides a kernel and its input. For each, [`build`] writes `SEED.cl`, `SEED.c`, the SPIR-V
//! `SEED.spv` and the C program's output `SEED.expected`; checking needs only the last two.

mod expressions;
mod lanes;
mod operations;
mod program;
mod statements;
mod types;

use std::ops::Range;
use std::path::Path;
use std::process::Command;

use anyhow::{Context as _, Result, bail, ensure};
use offramp::{Device, ErrorKind, Module};

use self::program::Program;
use crate::context::skip;
use crate::{Context, Outcome};

/// The variable that chooses the seeds, as `START..END`.
pub const SEEDS_VARIABLE: &str = "DIFFERENTIAL_SEEDS";
/// Where the device suite's seeds are, among its other kernels.
const SUBDIRECTORY: &str = "differential";
/// The device suite's seeds.
const SUITE_SEEDS: Range<u64> = 0..4;

const OPENCL_OPTIONS: &str = "-w -cl-std=CL3.0 -cl-fp32-correctly-rounded-divide-sqrt";
const C_OPTIONS: &str =
    "-w -O0 -fno-strict-aliasing -fsigned-char -frounding-math -ffp-contract=off -pthread";

/// Launches of these sizes use up the variants that a kernel gets for small ranges.
const OTHER_GROUP_SIZES: [usize; 3] = [2, 3, 6];

crate::cases!(differential: from_spirv, from_source);

fn from_spirv(context: &Context) -> Outcome {
    check_suite(context, Route::SpirV)
}

fn from_source(context: &Context) -> Outcome {
    match Module::from_source("", "") {
        Err(error) if error.kind() == ErrorKind::Unavailable => skip("there is no clang"),
        _ => check_suite(context, Route::Source),
    }
}

fn check_suite(context: &Context, route: Route) -> Outcome {
    if context.is_double() {
        return skip("the stand-in for HIP cannot run AMD code");
    }
    let directory = context.kernels.directory().join(SUBDIRECTORY);
    for seed in seeds(SUITE_SEEDS)? {
        check(context.device, &directory, seed, route)?;
    }
    Ok(())
}

/// Builds the device suite's seeds among its other `kernels`.
pub(crate) fn build_suite(kernels: &Path) -> Result<()> {
    seeds(SUITE_SEEDS)?.try_for_each(|seed| build(&kernels.join(SUBDIRECTORY), seed))
}

/// How a kernel gets to the device.
#[derive(Clone, Copy, Debug)]
pub enum Route {
    /// As OpenCL C.
    Source,
    /// As the SPIR-V that offramp wrote for it.
    SpirV,
}

/// The seeds that [`SEEDS_VARIABLE`] names, or else `default`.
pub fn seeds(default: Range<u64>) -> Result<Range<u64>> {
    let Ok(text) = std::env::var(SEEDS_VARIABLE) else { return Ok(default) };
    let range =
        text.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    let range = range.filter(|range| !range.is_empty());
    range.with_context(|| format!("{SEEDS_VARIABLE} is `{text}`, not a range such as 0..100"))
}

/// Writes a seed's files into `directory`.
pub fn build(directory: &Path, seed: u64) -> Result<()> {
    let program = Program::new(seed);
    let path = |extension| directory.join(format!("{seed}.{extension}"));
    std::fs::create_dir_all(directory)?;
    std::fs::write(path("cl"), &program.opencl)?;
    std::fs::write(path("c"), &program.c)?;
    std::fs::write(path("spv"), Module::from_source(&program.opencl, OPENCL_OPTIONS)?.to_spirv()?)?;
    crate::kernels::run(directory, &format!("cc {C_OPTIONS} {seed}.c -lm -o {seed}.native"), &[])?;
    let output = Command::new(path("native")).output()?;
    ensure!(output.status.success(), "the C program of seed {seed} ended with {}", output.status);
    std::fs::remove_file(path("native"))?;
    Ok(std::fs::write(path("expected"), output.stdout)?)
}

/// Runs a seed whose files are in `directory`, and compares every word of its output.
pub fn check(device: Device, directory: &Path, seed: u64, route: Route) -> Result<()> {
    let read = |extension| {
        let path = directory.join(format!("{seed}.{extension}"));
        std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
    };
    let program = Program::new(seed);
    // A GPU has sub-groups of one size.
    let is_other = |size| size != device.info().sub_group_size;
    if device != Device::host()? && program.sub_group_size.is_some_and(is_other) {
        return Ok(());
    }
    let compare = || {
        let module = match route {
            Route::Source => {
                Module::from_source(std::str::from_utf8(&read("cl")?)?, OPENCL_OPTIONS)?
            }
            Route::SpirV => Module::from_spirv(&read("spv")?)?,
        };
        let found = run(device, &module, &program)?;
        let expected = read("expected")?;
        let expected: Vec<_> =
            expected.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word)).collect();
        ensure!(found.len() == expected.len(), "the files are from another version of this test");
        let wrong: Vec<_> = (0..found.len()).filter(|&at| found[at] != expected[at]).collect();
        if let Some(&at) = wrong.first() {
            let (count, found, expected) = (wrong.len(), found[at], expected[at]);
            bail!("{count} words differ; word {at} is {found:#x}, and C gives {expected:#x}");
        }
        Ok(())
    };
    compare().with_context(|| format!("seed {seed} from {route:?} on {}", device.id()))
}

fn run(device: Device, module: &Module, program: &Program) -> Result<Vec<u64>> {
    let (kernel, queue) = (device.program(module)?.kernel("generated")?, device.queue()?);
    let (mut output, input) =
        (queue.buffer::<u64>(program.outputs)?, queue.upload(&program.input)?);
    let others = OTHER_GROUP_SIZES.map(|size| offramp::Range::groups(1, size));
    let range = offramp::Range::groups(program.group_count, program.group_size);
    for range in others.into_iter().filter(|_| program.is_unspecialised).chain([range]) {
        // SAFETY: the generator keeps every index within the sizes that `program` gives.
        unsafe { queue.launch(&kernel, range, (&mut output, &input, program.argument)) }?;
    }
    Ok(queue.download(&output)?)
}
