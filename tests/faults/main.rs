//! Makes things fail, each time in a process of its own. `docs/failures.md` has the method.
//!
//! `--ignored` runs the exhaustive sweep. `OFFRAMP_TEST_KERNELS` names prebuilt kernels.

mod backend;
#[path = "../src/failures/child.rs"]
mod child;
mod process;
mod saboteur;
mod scenarios;
mod sweep;
mod victim;

use std::process::ExitCode;

use libtest_mimic::Arguments;
use offramp_tests::CountingAllocator;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.first().map(String::as_str) {
        Some(victim::ROLE) => victim::run(&arguments[1]),
        Some(scenarios::ROLE) => scenarios::run(&arguments[1]),
        _ => {
            let trials = scenarios::trials().chain(sweep::trials()).collect();
            let conclusion = libtest_mimic::run(&Arguments::from_args(), trials);
            sweep::print_totals();
            return conclusion.exit_code();
        }
    }
    ExitCode::SUCCESS
}
