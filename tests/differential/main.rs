//! The differential test, for any number of seeds: `DIFFERENTIAL_SEEDS=0..500`. The files of each
//! seed stay in `target/tmp/differential`.

use std::path::Path;
use std::process::Command;

use offramp::Device;
use offramp_tests::differential::{self, Route, SEEDS_VARIABLE};

/// The device suite has the seeds before these.
const QUICK_SEEDS: std::ops::Range<u64> = 4..22;
const DIRECTORY: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/differential");

/// Each host code generator, and LLVM at each vector width that this CPU has.
fn hosts() -> Vec<&'static [(&'static str, &'static str)]> {
    let mut hosts: Vec<&[_]> = vec![&[], &[("OFFRAMP_LLVM", "none")]];
    let widest = Device::host().unwrap().info().vector_widths.float;
    if widest > 8 {
        hosts.push(&[("OFFRAMP_HOST_CPU", "x86-64-v3")]);
    }
    if widest > 4 {
        hosts.push(&[("OFFRAMP_HOST_CPU", "x86-64-v2")]);
    }
    hosts
}

/// Each seed runs in a process of its own for each of the [`hosts`], so that a crash names it.
#[test]
fn random_kernels_agree_with_c() {
    let mut failed = Vec::new();
    for seed in differential::seeds(QUICK_SEEDS).unwrap() {
        if let Err(error) = differential::build(Path::new(DIRECTORY), seed) {
            panic!("cannot build seed {seed}: {error:#}");
        }
        for settings in hosts() {
            let output = Command::new(std::env::current_exe().unwrap())
                .args(["--ignored", "--exact", "--nocapture", "run_built_seeds"])
                .env(SEEDS_VARIABLE, format!("{seed}..{}", seed + 1))
                .env("OFFRAMP_CACHE_SIZE", "0")
                .envs(settings.iter().copied())
                .output()
                .unwrap();
            if !output.status.success() {
                let log = String::from_utf8_lossy(&output.stderr);
                eprintln!("seed {seed} with {settings:?}: {}\n{log}", output.status);
                failed.push(seed);
            }
        }
    }
    failed.dedup();
    assert!(failed.is_empty(), "seeds {failed:?} failed; their files are in {DIRECTORY}");
}

#[test]
#[ignore = "the child process of the test above; run it alone to retry a seed's edited files"]
fn run_built_seeds() -> anyhow::Result<()> {
    for seed in differential::seeds(QUICK_SEEDS)? {
        for device in Device::all() {
            // The routes differ only before the vectoriser.
            let is_narrowed = std::env::var_os("OFFRAMP_HOST_CPU").is_some();
            for route in [Route::Source, Route::SpirV].into_iter().skip(is_narrowed.into()) {
                differential::check(device, Path::new(DIRECTORY), seed, route)?;
            }
        }
    }
    Ok(())
}
