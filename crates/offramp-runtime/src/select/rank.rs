//! A process's place in a parallel job, from the variables that launchers set.

use offramp_core::{Result, setting};

/// Each launcher's variables for the rank on this machine and in the whole job. Slurm is last,
/// since the ranks of an `mpirun` inside a Slurm job inherit its variables.
const LAUNCHERS: [(&str, &str); 4] = [
    ("OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_RANK"),
    ("MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_RANK"),
    // Hydra, the launcher of MPICH and Intel MPI.
    ("MPI_LOCALRANKID", "PMI_RANK"),
    ("SLURM_LOCALID", "SLURM_PROCID"),
];

fn read(variable: &'static str) -> Result<Option<usize>> {
    setting::read(variable, "a rank: a whole number from 0", |text| text.parse().ok())
}

/// The rank among the job's processes on this machine; 0 for a process that is in no job.
pub(crate) fn local_rank() -> Result<usize> {
    LAUNCHERS.iter().find_map(|(local, _)| read(local).transpose()).unwrap_or(Ok(0))
}

/// The rank in the whole job, if the process is in one.
pub(crate) fn world_rank() -> Option<usize> {
    LAUNCHERS.iter().find_map(|(_, world)| read(world).ok().flatten())
}
