//! Runs the programs in `examples/`, each of which checks its own result.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context as _, Result, ensure};

use crate::workspace::{Profile, Workspace, output, run};

const EXAMPLES: [&str; 5] = ["first", "reduce", "filter", "together", "replay"];
/// One rank gives the answer. Three give a rank two neighbours, and strips of unequal size.
const RANKS: [usize; 3] = [1, 2, 3];
/// The ranks are on this machine, so they talk through shared memory and the loopback interface.
const MPIRUN_OPTIONS: &str = "--allow-run-as-root --oversubscribe --bind-to none --timeout 300 \
    --mca pml ob1 --mca btl self,vader --mca btl_vader_single_copy_mechanism none \
    --mca oob_tcp_if_include lo";

pub(crate) fn run_all(workspace: &Workspace) -> Result<()> {
    workspace.build_as_tested()?;
    let directory = workspace.built(Profile::Debug).join("examples");
    for example in EXAMPLES {
        run(Command::new(directory.join(example)).current_dir(&workspace.target))?;
    }
    Ok(())
}

/// Solves the heat equation on several local ranks, which must give the answer of one.
pub(crate) fn run_mpi(workspace: &Workspace) -> Result<()> {
    let package = workspace.root.join("examples/mpi");
    // With the workspace's versions, it shares what the other outside packages compile.
    fs::copy(workspace.root.join("Cargo.lock"), package.join("Cargo.lock"))?;
    run(workspace.users_cargo("build", &package).arg("--quiet"))?;
    let program = workspace.users_target().join("debug/heat");
    let answers = RANKS.into_iter().map(|ranks| answer(&program, ranks));
    let answers = answers.collect::<Result<Vec<_>>>()?;
    ensure!(answers.iter().all(|answer| *answer == answers[0]), "{RANKS:?} ranks gave {answers:?}");
    Ok(())
}

fn answer(program: &Path, ranks: usize) -> Result<String> {
    // The ranks start together on an empty kernel cache, and share it.
    let cache = tempfile::tempdir()?;
    let mut mpirun = Command::new("mpirun");
    mpirun.args(MPIRUN_OPTIONS.split(' ')).args(["-n", &ranks.to_string()]).arg(program);
    let printed = output(mpirun.env("OFFRAMP_CACHE_DIR", cache.path()))?;
    print!("{printed}");
    let started = printed.lines().filter(|line| line.starts_with("rank ")).count();
    let last = format!("rank {} ", ranks - 1);
    ensure!(started == ranks && printed.contains(&last), "{ranks} ranks did not run as one job");
    let answer = printed.lines().find(|line| line.starts_with("answer "));
    answer.map(str::to_owned).context("no rank printed an answer")
}
