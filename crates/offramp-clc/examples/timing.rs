//! Times building an OpenCL C file with and without the cache: `timing FILE [ROUNDS]`.

use std::error::Error;
use std::time::{Duration, Instant};

use offramp_cache::Cache;
use offramp_clc::{Clang, Options, Profile, Request};

const DEFAULT_ROUNDS: usize = 21;
const CACHE_BYTES: u64 = 1 << 30;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let source = std::fs::read(arguments.next().ok_or("usage: timing FILE [ROUNDS]")?)?;
    let rounds = arguments.next().map_or(Ok(DEFAULT_ROUNDS), |rounds| rounds.parse())?.max(1);
    let (options, profile) = (Options::default(), Profile::default());
    let request = Request::new(&source, &options, &profile);
    let directory = tempfile::tempdir()?;
    let warm = Cache::new(&directory, CACHE_BYTES);
    Clang::find()?.compile_cached(&request, &warm)?;

    for (name, cache) in [("no cache", Cache::disabled()), ("cache hit", warm)] {
        let mut times: Vec<Duration> = Vec::new();
        for _ in 0..rounds {
            let start = Instant::now();
            Clang::find()?.compile_cached(&request, &cache)?;
            times.push(start.elapsed());
        }
        times.sort_unstable();
        println!("{name}: median {:.2?} of {rounds}", times[rounds / 2]);
    }
    Ok(())
}
