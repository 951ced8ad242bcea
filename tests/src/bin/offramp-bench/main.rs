//! Measures the runtime beside its peers in one run: the raw CUDA driver, and OpenMP on the host.

mod cuda;
mod host;
mod measure;
mod raw_cuda;
mod start;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use offramp::{Device, Program};
use offramp_tests::kernels::Kernels;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Host,
    Start,
    Cuda,
}

/// Measures the runtime beside the raw CUDA driver and OpenMP.
#[derive(Parser)]
struct Options {
    /// Measure only these parts.
    parts: Vec<Part>,
    /// Take prebuilt kernels from this directory.
    #[arg(long, value_name = "DIR")]
    kernels: Option<PathBuf>,
    /// Be the short-lived program whose start is measured.
    #[arg(long, hide = true)]
    probe: Option<start::Probe>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let kernels = Kernels::find(options.kernels)?;
    if let Some(probe) = options.probe {
        return start::probe(probe, &kernels);
    }
    let is_chosen = |part: Part| options.parts.is_empty() || options.parts.contains(&part);
    if is_chosen(Part::Host) {
        host::run(&kernels)?;
    }
    if is_chosen(Part::Start) {
        start::run(&kernels)?;
    }
    if is_chosen(Part::Cuda) {
        match Device::find("cuda") {
            Ok(device) => cuda::run(device, &kernels)?,
            Err(reason) => println!("\ncuda: skipped, as it has no device: {reason}"),
        }
    }
    Ok(())
}

fn load(device: Device, kernels: &Kernels, file: &str) -> Result<Program> {
    // SAFETY: the suite's own kernels are sound to load.
    Ok(unsafe { device.load_native(&kernels.read(file)?) }?)
}

fn allocate_and_free(device: Device, bytes: usize) -> Result<()> {
    std::hint::black_box(device.buffer::<u8>(bytes)?);
    Ok(())
}
