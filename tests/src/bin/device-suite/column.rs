//! One column of the table. It runs in a process of its own, so a crash or a hang costs one test.

use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use offramp::Device;
use offramp_tests::kernels::Kernels;

use crate::worker::Verdict;

pub(crate) struct Column {
    pub(crate) device: Device,
    pub(crate) title: String,
    /// Repeats the tests that compile kernels, with LLVM turned off.
    without_llvm: bool,
}

impl Column {
    /// One column for each code generator that serves `device`.
    pub(crate) fn all_for(device: Device) -> Vec<Self> {
        let mut columns = vec![Self { device, title: device.id(), without_llvm: false }];
        if device.info().platform == "host" && matches!(device.code_generator(), Ok("llvm")) {
            let title = format!("{} (cranelift)", device.id());
            columns.push(Self { device, title, without_llvm: true });
        }
        columns
    }

    /// The verdicts of the `count` tests that `filters` choose.
    pub(crate) fn run(
        &self,
        kernels: &Kernels,
        filters: &[String],
        count: usize,
    ) -> Result<Vec<Verdict>> {
        let mut verdicts = Vec::new();
        while verdicts.len() < count {
            let output = Command::new(std::env::current_exe()?)
                .args([
                    "--worker",
                    &verdicts.len().to_string(),
                    "--device",
                    &self.device.id(),
                    "--kernels",
                ])
                .arg(kernels.directory())
                .args(filters)
                .args(self.without_llvm.then_some("--compiled-only"))
                .envs(self.without_llvm.then_some(("OFFRAMP_LLVM", "none")))
                .stderr(Stdio::inherit())
                .output()?;
            verdicts
                .extend(String::from_utf8_lossy(&output.stdout).lines().filter_map(Verdict::parse));
            if verdicts.len() < count {
                verdicts.push(Verdict::Failed(format!("the process ended with {}", output.status)));
            } else {
                ensure!(
                    output.status.success(),
                    "after its tests, {} ended with {}",
                    self.title,
                    output.status
                );
            }
        }
        Ok(verdicts)
    }
}
