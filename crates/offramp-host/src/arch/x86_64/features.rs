//! Which processor this is, and what it and the operating system let code use.

use offramp_core::Target;

use crate::arch::Identity;
use crate::os::machine::CpuInfo;

/// The psABI's levels, each with what it adds to the one before, in LLVM's spelling.
const LEVELS: [(&str, &[&str]); 3] = [
    ("x86-64-v2", &["sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "cx16"]),
    ("x86-64-v3", &["avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"]),
    ("x86-64-v4", &["avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"]),
];

/// Pairs LLVM's name for each feature with whether it is present. Rust's name comes second where
/// it differs.
macro_rules! detect {
    (@one $llvm:tt) => { is_x86_feature_detected!($llvm) };
    (@one $llvm:tt $rust:tt) => { is_x86_feature_detected!($rust) };
    ($($llvm:tt $(= $rust:tt)?),* $(,)?) => { [$(($llvm, detect!(@one $llvm $($rust)?))),*] };
}

pub(crate) fn identify(cpu: &CpuInfo) -> Identity {
    let (vendor, vendor_id) = match cpu.field("vendor_id") {
        Some("GenuineIntel") => (Some("Intel"), 0x8086),
        Some("AuthenticAMD") => (Some("AMD"), 0x1022),
        other => (other, 0),
    };
    let name = cpu.field("model name").map(str::to_owned);
    Identity { name, vendor: vendor.map(str::to_owned), vendor_id }
}

/// Describes the processor as a psABI level plus features. A model name such as `znver4` would
/// imply features that a virtual machine may have turned off.
pub(crate) fn target() -> Target {
    let known = detect![
        "sse2",
        "sse3",
        "ssse3",
        "sse4.1",
        "sse4.2",
        "popcnt",
        "cx16" = "cmpxchg16b",
        "avx",
        "avx2",
        "bmi" = "bmi1",
        "bmi2",
        "f16c",
        "fma",
        "lzcnt",
        "movbe",
        "xsave",
        "avx512f",
        "avx512bw",
        "avx512cd",
        "avx512dq",
        "avx512vl",
        "avx512bitalg",
        "avx512fp16",
        "avx512ifma",
        "avx512vbmi",
        "avx512vbmi2",
        "avx512vnni",
        "avx512vpopcntdq",
        "avxvnni",
        "gfni",
    ];
    let present: Vec<_> = known.iter().filter(|(_, has)| *has).map(|(name, _)| *name).collect();
    let mut target = Target::default();
    target.architecture = "x86_64".to_owned();
    target.processor = level(&present).to_owned();
    target.features = present.into_iter().map(str::to_owned).collect();
    target
}

fn level(present: &[&str]) -> &'static str {
    let met = LEVELS.iter().take_while(|(_, needs)| needs.iter().all(|f| present.contains(f)));
    met.last().map_or("x86-64", |(name, _)| name)
}

/// What [`levels_up_to`] can give, for a message.
pub(crate) const LEVEL_CHOICES: &str =
    "`native`, or one of `x86-64-v2`, `x86-64-v3` and `x86-64-v4` that this CPU has";

/// The levels that kernels can keep to on a processor of level `own`.
pub(crate) fn levels_up_to(own: &str) -> impl Iterator<Item = &'static str> {
    let names = LEVELS.map(|(name, _)| name);
    names.into_iter().take(names.iter().position(|&name| name == own).map_or(0, |own| own + 1))
}

/// The size of the widest vector register that works for every element type at `level`.
pub(crate) fn vector_bytes(level: &str) -> u32 {
    match level {
        "x86-64-v4" => 64,
        "x86-64-v3" => 32,
        _ => 16,
    }
}

#[cfg(test)]
mod tests {
    use super::{LEVELS, level, levels_up_to};

    #[test]
    fn kernels_cannot_be_given_a_level_above_the_processors() {
        assert_eq!(Vec::from_iter(levels_up_to("x86-64-v3")), ["x86-64-v2", "x86-64-v3"]);
        assert_eq!(levels_up_to("x86-64").next(), None);
    }

    #[test]
    fn a_hidden_feature_lowers_the_level() {
        let all: Vec<_> = LEVELS.iter().flat_map(|(_, needs)| needs.iter().copied()).collect();
        let without = |hidden| all.iter().copied().filter(|f| *f != hidden).collect::<Vec<_>>();
        assert_eq!(level(&all), "x86-64-v4");
        assert_eq!(level(&without("avx512vl")), "x86-64-v3");
        assert_eq!(level(&without("fma")), "x86-64-v2");
        assert_eq!(level(&without("popcnt")), "x86-64");
    }
}
