//! The host's CPU. Each family of processors is a module, and code for a named level of any family
//! can be made and read on every machine.

mod aarch64;
mod x86_64;

use std::ffi::CStr;

use offramp_ir::{Arch, Target, Vectors};

use crate::library::{Api, MachineSpec};

/// The processor name that stands for the CPU of this process.
const NATIVE: &str = "native";

const FAMILIES: [&Family; 2] = [&x86_64::FAMILY, &aarch64::FAMILY];

/// The family of this process's CPU, and how to learn more about it.
const OWN: Option<(&Family, Detect)> = match () {
    #[cfg(target_arch = "x86_64")]
    () => Some((&x86_64::FAMILY, x86_64::detect)),
    #[cfg(target_arch = "aarch64")]
    () => Some((&aarch64::FAMILY, aarch64::detect)),
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    () => None,
};

type Detect = fn() -> Native;

/// The processors of one instruction set.
struct Family {
    back_end: &'static str,
    triple: &'static CStr,
    /// The processors that can be named, with those features that change what a kernel may hold.
    levels: &'static [(&'static str, &'static [&'static str])],
    /// Adds what a processor with these features can do to what every host can.
    describe: fn(Target, &[&str]) -> Target,
    /// LLVM's names for a target's processor and features.
    select: fn(&Api, &Target) -> (String, String),
}

/// The CPU of this process.
struct Native {
    features: Vec<&'static str>,
    /// For [`Target::features`]. Two CPUs that would get different code differ here.
    text: String,
}

impl Family {
    fn target(&self, processor: &str, features: &[&str]) -> Target {
        let common = Target {
            vectors: Vectors::Any,
            atomic_float_add: true,
            narrow_arithmetic: true,
            ..Target::baseline(Arch::Host, processor)
        };
        let target = (self.describe)(common, features);
        Target { sub_group_size: target.vector_bits / u32::BITS, ..target }
    }

    fn level(&self, processor: &str) -> Option<&'static [&'static str]> {
        self.levels.iter().find(|(name, _)| *name == processor).map(|&(_, features)| features)
    }

    fn of(processor: &str) -> Option<&'static Self> {
        if processor == NATIVE {
            return OWN.map(|(family, _)| family);
        }
        FAMILIES.into_iter().find(|family| family.level(processor).is_some())
    }
}

pub(super) fn describe(processor: &str) -> Option<Target> {
    if processor.is_empty() || processor == NATIVE {
        let (family, detect) = OWN?;
        let Native { features, text } = detect();
        return Some(Target { features: text, ..family.target(NATIVE, &features) });
    }
    let family = Family::of(processor)?;
    Some(family.target(processor, family.level(processor)?))
}

pub(super) fn machine(api: &Api, target: &Target) -> Result<MachineSpec, String> {
    let family = Family::of(&target.processor).ok_or_else(|| {
        let levels = FAMILIES.iter().flat_map(|family| family.levels).map(|&(name, _)| name);
        format!("expected `{NATIVE}` or one of {}", levels.collect::<Vec<_>>().join(", "))
    })?;
    let (processor, features) = (family.select)(api, target);
    Ok(MachineSpec { back_end: family.back_end, triple: family.triple, processor, features })
}

/// Whether `target` is a host with AArch64's instructions.
pub(crate) fn is_aarch64(target: &Target) -> bool {
    Family::of(&target.processor).is_some_and(|family| family.triple == aarch64::FAMILY.triple)
}
