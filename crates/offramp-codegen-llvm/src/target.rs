//! The processors that this generator serves, and how LLVM is set up for each.

mod gpu;
mod host;

use std::ffi::CStr;

use offramp_ir::{Arch, Target};

pub(crate) use self::host::is_aarch64;
use crate::library::{Api, MachineSpec};
use crate::{Error, Result};

/// A host kernel is one function that is already inlined and vectorised across work-items, so
/// this is the part of `default<O2>` that still finds something in it.
const HOST_PASSES: &CStr = c"function(\
    sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,\
    loop-mssa(loop-rotate,licm,simple-loop-unswitch),simplifycfg,\
    loop(indvars,loop-deletion,loop-unroll-full),\
    sroa,gvn,correlated-propagation,instcombine<no-verify-fixpoint>,dse,adce,\
    loop-vectorize,simplifycfg,slp-vectorizer,vector-combine,loop-unroll<O2;no-runtime>,\
    instcombine<no-verify-fixpoint>,loop-mssa(licm),div-rem-pairs,simplifycfg)";

/// The GPU back ends hook passes that they depend on into the standard pipeline.
const GPU_PASSES: &CStr = c"default<O3>";

/// What the compiler may leave in a kernel for `processor`.
pub(crate) fn describe(arch: Arch, processor: &str) -> Option<Target> {
    match arch {
        Arch::Host => host::describe(processor),
        Arch::Amdgcn => gpu::describe_amd(processor),
        Arch::Nvptx => None,
    }
}

/// The target machine for `target`.
pub(crate) fn machine(api: &Api, target: &Target) -> Result<MachineSpec> {
    let version = api.version[0];
    let spec = match target.arch {
        Arch::Host => host::machine(api, target),
        Arch::Amdgcn => gpu::amd_machine(version, target),
        Arch::Nvptx => gpu::nvidia_machine(version, &target.processor),
    };
    spec.map_err(|reason| Error::UnsupportedTarget {
        version,
        target: target.processor.clone(),
        reason,
    })
}

/// The optimisation pipeline, in the syntax of `opt -passes`.
pub(crate) fn passes(arch: Arch) -> &'static CStr {
    if arch == Arch::Host { HOST_PASSES } else { GPU_PASSES }
}
