//! Which processor this is, and what it and the operating system let code use.

use std::arch::is_aarch64_feature_detected;

use offramp_core::Target;

use crate::arch::Identity;
use crate::os::machine::CpuInfo;

const BASE_LEVEL: &str = "armv8-a";
const NEON_BYTES: u32 = 16;

/// The designers of cores: the code in the main id register, the name, and the PCI id.
const IMPLEMENTERS: [(&str, &str, u32); 7] = [
    ("0x41", "Arm", 0x13b5),
    ("0x46", "Fujitsu", 0x10cf),
    ("0x48", "HiSilicon", 0x19e5),
    ("0x4e", "NVIDIA", 0x10de),
    ("0x51", "Qualcomm", 0x17cb),
    ("0x61", "Apple", 0x106b),
    ("0xc0", "Ampere", 0x1def),
];

/// Linux names no model here, but gives the core's designer and part number.
pub(crate) fn identify(cpu: &CpuInfo) -> Identity {
    let code = cpu.field("CPU implementer");
    let known = IMPLEMENTERS.iter().find(|(known, ..)| code == Some(known));
    let vendor = known.map(|&(_, name, _)| name).or(code);
    let part = vendor.zip(cpu.field("CPU part"));
    Identity {
        name: part.map(|(vendor, part)| format!("{vendor} AArch64 core {part}")),
        vendor: vendor.map(str::to_owned),
        vendor_id: known.map_or(0, |&(.., id)| id),
    }
}

/// Describes the processor as the base architecture plus features, in LLVM's spelling.
pub(crate) fn target() -> Target {
    let known = [
        ("neon", is_aarch64_feature_detected!("neon")),
        ("lse", is_aarch64_feature_detected!("lse")),
        ("rcpc", is_aarch64_feature_detected!("rcpc")),
        ("fullfp16", is_aarch64_feature_detected!("fp16")),
        ("dotprod", is_aarch64_feature_detected!("dotprod")),
        ("sve", is_aarch64_feature_detected!("sve")),
        ("sve2", is_aarch64_feature_detected!("sve2")),
    ];
    let present = known.into_iter().filter(|(_, has)| *has);
    let mut target = Target::default();
    target.architecture = "aarch64".to_owned();
    target.processor = BASE_LEVEL.to_owned();
    target.features = present.map(|(name, _)| name.to_owned()).collect();
    target
}

/// What [`levels_up_to`] can give, for a message.
pub(crate) const LEVEL_CHOICES: &str = "`native` or `armv8-a`";

/// The levels that kernels can keep to on any processor.
pub(crate) fn levels_up_to(_own: &str) -> impl Iterator<Item = &'static str> {
    std::iter::once(BASE_LEVEL)
}

/// The size of the vector registers that generated code uses, which are never SVE's.
pub(crate) fn vector_bytes(_level: &str) -> u32 {
    NEON_BYTES
}
