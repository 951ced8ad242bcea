//! AMD's and NVIDIA's processors, with the first release of LLVM that knows each.

use offramp_ir::{Arch, Target, Vectors};

use crate::library::{MachineSpec, OLDEST_MAJOR};

const AMD: [(u32, &[&str]); 8] = [
    (OLDEST_MAJOR, &["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"]),
    (OLDEST_MAJOR, &["gfx908", "gfx90a", "gfx942"]),
    (OLDEST_MAJOR, &["gfx1010", "gfx1011", "gfx1012", "gfx1013"]),
    (OLDEST_MAJOR, &["gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"]),
    (OLDEST_MAJOR, &["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151"]),
    (19, &["gfx1152"]),
    (19, &["gfx1200", "gfx1201"]),
    (20, &["gfx950", "gfx1153"]),
];

/// Compute capabilities, in ascending order.
const NVIDIA: [(u32, &[u32]); 2] =
    [(OLDEST_MAJOR, &[50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90]), (20, &[100, 120])];

/// The processor in a target id such as `gfx90a:xnack-`, and the release that it needs. Code is
/// generated to run with either setting of each feature.
fn amd_processor(id: &str) -> Option<(&str, u32)> {
    let name = id.split(':').next()?;
    AMD.iter().find(|(_, names)| names.contains(&name)).map(|&(since, _)| (name, since))
}

pub(super) fn describe_amd(id: &str) -> Option<Target> {
    let (name, _) = amd_processor(id)?;
    Some(Target {
        vectors: Vectors::Memory,
        sub_group_size: if name.starts_with("gfx9") { 64 } else { 32 },
        fma: true,
        f16_arithmetic: true,
        f16_conversions: true,
        estimates: true,
        atomic_float_add: true,
        narrow_arithmetic: true,
        ..Target::baseline(Arch::Amdgcn, name)
    })
}

pub(super) fn amd_machine(version: u32, target: &Target) -> Result<MachineSpec, String> {
    let (name, since) = amd_processor(&target.processor).ok_or("offramp does not know that GPU")?;
    if version < since {
        return Err(format!("it needs LLVM {since} or later"));
    }
    Ok(MachineSpec {
        back_end: "AMDGPU",
        triple: c"amdgcn-amd-amdhsa",
        processor: name.to_owned(),
        features: target.features.clone(),
    })
}

/// The newest processor that LLVM knows and whose PTX runs on `processor`.
pub(super) fn nvidia_machine(version: u32, processor: &str) -> Result<MachineSpec, String> {
    let digits =
        processor.strip_prefix("sm_").map(|rest| rest.trim_end_matches(char::is_alphabetic));
    let device: u32 =
        digits.and_then(|digits| digits.parse().ok()).ok_or("expected `sm_` and a number")?;
    let known = NVIDIA.iter().filter(|(since, _)| version >= *since).flat_map(|(_, list)| *list);
    let best =
        known.filter(|&&capability| capability <= device).max().ok_or("that GPU is too old")?;
    Ok(MachineSpec {
        back_end: "NVPTX",
        triple: c"nvptx64-nvidia-cuda",
        processor: format!("sm_{best}"),
        features: String::new(),
    })
}
