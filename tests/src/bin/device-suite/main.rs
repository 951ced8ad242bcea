//! Runs the conformance suite on every device present, and prints a device-by-test table.

mod column;
mod table;
mod worker;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Parser;
use offramp::Device;
use offramp_tests::kernels::{self, Kernels};
use offramp_tests::{Case, CountingAllocator};

use crate::column::Column;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

/// Runs the conformance suite on every device present.
#[derive(Parser)]
struct Options {
    /// Run only the tests whose names contain one of these.
    filters: Vec<String>,
    /// Fail if this platform (cuda, hip, host) has no device.
    #[arg(long, value_name = "PLATFORM")]
    require: Vec<String>,
    /// Test only this device, such as cuda:0.
    #[arg(long, value_name = "ID")]
    device: Vec<String>,
    /// Take prebuilt kernels from this directory.
    #[arg(long, value_name = "DIR")]
    kernels: Option<PathBuf>,
    /// Build the kernels into this directory, and stop.
    #[arg(long, value_name = "DIR")]
    build_kernels: Option<PathBuf>,
    /// Run the chosen tests from this index on, in this process.
    #[arg(long, hide = true)]
    worker: Option<usize>,
    /// As a worker, leave out the tests that compile no kernel.
    #[arg(long, hide = true)]
    compiled_only: bool,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    if let Some(directory) = &options.build_kernels {
        kernels::build(directory)?;
        return Ok(ExitCode::SUCCESS);
    }
    let is_chosen = |case: &&Case| {
        options.filters.is_empty() || options.filters.iter().any(|word| case.name.contains(word))
    };
    let cases: Vec<&Case> = offramp_tests::cases().filter(is_chosen).collect();
    if cases.is_empty() {
        bail!("no test's name contains {}", options.filters.join(" or "));
    }
    for platform in &options.require {
        if let Err(reason) = Device::find(platform) {
            bail!("{platform} is required, but has no device: {reason}");
        }
    }
    let devices = match &options.device[..] {
        [] => Device::all(),
        ids => ids.iter().map(|id| Device::find(id)).collect::<Result<_, _>>()?,
    };
    let kernels = Kernels::find(options.kernels)?;
    if let Some(first) = options.worker {
        worker::run(devices[0], &kernels, &cases[first..], options.compiled_only);
        return Ok(ExitCode::SUCCESS);
    }

    let columns = devices.into_iter().flat_map(Column::all_for);
    let run = |column: Column| Ok((column.run(&kernels, &options.filters, cases.len())?, column));
    let results = std::thread::scope(|scope| {
        let threads: Vec<_> = columns.map(|column| scope.spawn(move || run(column))).collect();
        let results = threads.into_iter().map(|thread| thread.join().expect("a column panicked"));
        results.collect::<Result<Vec<_>>>()
    })?;
    let all_passed = table::print(&cases, &results, options.device.is_empty());
    Ok(if all_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
