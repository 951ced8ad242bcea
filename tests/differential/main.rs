//! The differential test, for any number of seeds: `DIFFERENTIAL_SEEDS=0..500`. The files of each
//! seed stay in `target/tmp/differential`.

use std::path::Path;
use std::process::Command;

use offramp::Device;
use offramp_tests::differential::{self, Route, SEEDS_VARIABLE};

/// The device suite has the seeds before these.
const QUICK_SEEDS: std::ops::Range<u64> = 4..12;
const DIRECTORY: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/differential");

/// Each seed runs in a process of its own for each host code generator, so that a crash names it.
#[test]
fn random_kernels_agree_with_c() {
    let mut failed = Vec::new();
    for seed in differential::seeds(QUICK_SEEDS).unwrap() {
        if let Err(error) = differential::build(Path::new(DIRECTORY), seed) {
            panic!("cannot build seed {seed}: {error:#}");
        }
        for settings in [&[][..], &[("OFFRAMP_LLVM", "none")]] {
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
            for route in [Route::Source, Route::SpirV] {
                differential::check(device, Path::new(DIRECTORY), seed, route)?;
            }
        }
    }
    Ok(())
}
