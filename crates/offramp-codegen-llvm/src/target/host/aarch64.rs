//! AArch64, with NEON. SVE is not used.

use offramp_ir::{CpuOp, Target};

use super::Family;
use crate::library::Api;

pub(super) const FAMILY: Family = Family {
    back_end: "AArch64",
    triple: c"aarch64-unknown-linux-gnu",
    levels: &[("armv8-a", &[])],
    describe,
    select,
};

/// The features beyond the base architecture that kernels gain from, as LLVM takes them.
#[cfg(target_arch = "aarch64")]
pub(super) fn detect() -> super::Native {
    use std::arch::is_aarch64_feature_detected;

    let known = [
        ("+lse", is_aarch64_feature_detected!("lse")),
        ("+rcpc", is_aarch64_feature_detected!("rcpc")),
        ("+fullfp16", is_aarch64_feature_detected!("fp16")),
        ("+dotprod", is_aarch64_feature_detected!("dotprod")),
    ];
    let features: Vec<_> =
        known.into_iter().filter_map(|(name, has)| has.then_some(name)).collect();
    super::Native { text: features.join(","), features }
}

fn describe(common: Target, _features: &[&str]) -> Target {
    Target {
        vector_bits: 128,
        vector_registers: 32,
        // No streaming stores: Arm's cores take a long run of plain ones round the cache.
        cpu_ops: &[CpuOp::MaskBits, CpuOp::Permute, CpuOp::Prefetch],
        fma: true,
        f16_conversions: true,
        ..common
    }
}

/// A core's name would imply features that a chip's maker or a hypervisor may have left out.
fn select(_: &Api, target: &Target) -> (String, String) {
    ("generic".to_owned(), target.features.clone())
}
