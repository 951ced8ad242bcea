//! x86-64, with SSE2, AVX2 or AVX-512.

use offramp_ir::{CpuOp, Target};

use super::{Family, NATIVE};
use crate::library::Api;

pub(super) const FAMILY: Family = Family {
    back_end: "X86",
    triple: c"x86_64-unknown-linux-gnu",
    levels: &[
        ("x86-64", &[]),
        ("x86-64-v2", &[]),
        ("x86-64-v3", &["avx2", "f16c", "fma"]),
        ("x86-64-v4", &["avx2", "f16c", "fma", "avx512bw", "avx512vl"]),
    ],
    describe,
    select,
};

/// The features that LLVM may use unasked and that a hypervisor or kernel may hide.
#[cfg(target_arch = "x86_64")]
pub(super) fn detect() -> super::Native {
    macro_rules! detect {
        ($($name:tt),*) => { [$(is_x86_feature_detected!($name).then_some($name)),*] };
    }
    let detected = detect!(
        "sse3",
        "ssse3",
        "sse4.1",
        "sse4.2",
        "sse4a",
        "popcnt",
        "lzcnt",
        "bmi1",
        "bmi2",
        "movbe",
        "adx",
        "avx",
        "avx2",
        "f16c",
        "fma",
        "gfni",
        "avxvnni",
        "avxifma",
        "avx512f",
        "avx512bw",
        "avx512cd",
        "avx512dq",
        "avx512vl",
        "avx512ifma",
        "avx512vbmi",
        "avx512vbmi2",
        "avx512vnni",
        "avx512bitalg",
        "avx512vpopcntdq",
        "avx512fp16"
    );
    let features: Vec<_> = detected.into_iter().flatten().collect();
    let model = std::arch::x86_64::__cpuid(1).eax;
    super::Native { text: format!("cpuid={model:#x},{}", features.join(",")), features }
}

fn describe(common: Target, features: &[&str]) -> Target {
    let has = |feature| features.contains(&feature);
    let (vector_bits, vector_registers) = match (has("avx512bw"), has("avx2")) {
        (true, _) => (512, 32),
        (false, true) => (256, 16),
        (false, false) => (128, 16),
    };
    Target {
        vector_bits,
        vector_registers,
        cpu_ops: if has("avx2") { CpuOp::ALL } else { &[CpuOp::MaskBits, CpuOp::Prefetch] },
        root_estimate: has("avx512bw") && has("avx512vl"),
        fma: has("fma"),
        f16_conversions: has("f16c"),
        ..common
    }
}

/// LLVM detects the native CPU again itself, so what we detected serves only the cache key.
fn select(api: &Api, target: &Target) -> (String, String) {
    match target.processor.as_str() {
        NATIVE => api.host_cpu(),
        level => (level.to_owned(), String::new()),
    }
}
