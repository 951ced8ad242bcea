//! What a fresh process pays for its first result on the host.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use clap::ValueEnum;
use offramp::{Device, Module};
use offramp_tests::kernels::Kernels;

use crate::load;
use crate::measure::{alone, heading, median, seconds};

/// The same as the native `number` kernel, for one axis.
const SOURCE: &str =
    "kernel void number(global uint *out) { out[get_global_id(0)] += get_global_id(0) + 1; }";
const SPIRV_FILE: &str = "number.spv";
const ROUNDS: usize = 21;

/// Where a probe's kernel comes from.
#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Probe {
    /// Nowhere: the process ends at once.
    Empty,
    Native,
    Spirv,
    Source,
}

/// What a probe reports of itself.
struct Report {
    /// From before the device is found until the result is back.
    milliseconds: f64,
    resident_kib: f64,
}

pub(crate) fn run(kernels: &Kernels) -> Result<()> {
    heading("a fresh process on the host", "");
    let probe = |probe: Probe, directory: &Path| -> Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        let name = probe.to_possible_value().context("a probe has a name")?;
        command.args(["--probe", name.get_name(), "--kernels"]).arg(kernels.directory());
        command.env("OFFRAMP_CACHE_DIR", directory);
        Ok(command)
    };
    let warm = tempfile::tempdir()?;
    let whole = |kind: Probe| {
        median(ROUNDS, || seconds(|| Ok(probe(kind, warm.path())?.output().map(drop)?)))
    };
    alone("the whole process, doing nothing", "ms", whole(Probe::Empty)? * 1e3);
    alone("the whole process, with a native kernel", "ms", whole(Probe::Native)? * 1e3);
    let native = || report(&mut probe(Probe::Native, warm.path())?);
    alone("first result, native", "ms", median(ROUNDS, || Ok(native()?.milliseconds))?);
    alone("resident memory, native", "MB", native()?.resident_kib * 1024.0 / 1e6);

    let spirv = match Module::from_source(SOURCE, "").and_then(|module| module.to_spirv()) {
        Ok(spirv) => spirv,
        Err(reason) => {
            println!("portable kernels: skipped: {reason}");
            return Ok(());
        }
    };
    std::fs::write(kernels.directory().join(SPIRV_FILE), spirv)?;
    let default = Device::host()?.code_generator()?;
    let cranelift = Some(("OFFRAMP_LLVM", "none"));
    for (kind, from, generator, setting) in [
        (Probe::Spirv, "SPIR-V", "cranelift", cranelift),
        (Probe::Spirv, "SPIR-V", default, None),
        (Probe::Source, "source", default, None),
    ] {
        let first_result =
            |cache: &Path| Ok(report(probe(kind, cache)?.envs(setting))?.milliseconds);
        let cold = median(ROUNDS, || first_result(tempfile::tempdir()?.path()))?;
        alone(&format!("first result, {from}, {generator}"), "ms", cold);
        alone("the same from the cache", "ms", median(ROUNDS, || first_result(warm.path()))?);
    }
    Ok(())
}

fn report(probe: &mut Command) -> Result<Report> {
    let output = probe.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout)?;
    let (milliseconds, resident) =
        text.trim().split_once(' ').context("a probe prints two numbers")?;
    Ok(Report { milliseconds: milliseconds.parse()?, resident_kib: resident.trim().parse()? })
}

/// Runs one kernel, checks that no GPU driver is loaded, and prints a [`Report`].
pub(crate) fn probe(probe: Probe, kernels: &Kernels) -> Result<()> {
    let start = Instant::now();
    let program = match probe {
        Probe::Empty => return Ok(()),
        Probe::Native => load(Device::host()?, kernels, "suite.so")?,
        Probe::Spirv => Device::host()?.load(&kernels.read(SPIRV_FILE)?)?,
        Probe::Source => Device::host()?.compile(SOURCE)?,
    };
    let (queue, mut out) = (program.device().queue()?, program.device().buffer::<u32>(64)?);
    // SAFETY: there is an element for each work-item.
    unsafe { queue.launch(&program.kernel("number")?, out.len(), (&mut out,)) }?;
    ensure!(queue.download(&out)?.into_iter().eq(1..=64), "the kernel did not run");
    let milliseconds = start.elapsed().as_secs_f64() * 1e3;

    let maps = std::fs::read_to_string("/proc/self/maps")?;
    ensure!(!maps.contains("libcuda") && !maps.contains("libamdhip"), "a GPU driver was loaded");
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    println!("{milliseconds} {}", peak.trim_end_matches("kB"));
    Ok(())
}
