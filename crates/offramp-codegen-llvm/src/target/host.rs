//! The host's CPU. All that is particular to x86-64 is here.

#[cfg(not(target_arch = "x86_64"))]
pub(super) use other::{describe, machine};
#[cfg(target_arch = "x86_64")]
pub(super) use x86_64::{describe, machine};

#[cfg(target_arch = "x86_64")]
mod x86_64 {
    use std::arch::x86_64::__cpuid;

    use offramp_ir::{Arch, CpuOp, Target, Vectors};

    use crate::library::{Api, MachineSpec};

    /// The processor name that stands for the CPU of this process.
    const NATIVE: &str = "native";

    /// The psABI's levels, with those of their features that change what a kernel may hold.
    const LEVELS: [(&str, &[&str]); 4] = [
        ("x86-64", &[]),
        ("x86-64-v2", &[]),
        ("x86-64-v3", &["avx2", "f16c", "fma"]),
        ("x86-64-v4", &["avx2", "f16c", "fma", "avx512bw", "avx512vl"]),
    ];

    /// The features that LLVM may use unasked and that a hypervisor or kernel may hide.
    fn native_features() -> Vec<&'static str> {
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
        detected.into_iter().flatten().collect()
    }

    /// For the native CPU, `features` serves the cache key: LLVM detects the CPU again itself.
    pub(in crate::target) fn describe(processor: &str) -> Option<Target> {
        if processor.is_empty() || processor == NATIVE {
            let features = native_features();
            let model = __cpuid(1).eax;
            let text = format!("cpuid={model:#x},{}", features.join(","));
            return Some(Target { features: text, ..with_features(NATIVE, &features) });
        }
        let (name, features) = LEVELS.iter().find(|(name, _)| *name == processor)?;
        Some(with_features(name, features))
    }

    fn with_features(processor: &str, features: &[&str]) -> Target {
        let has = |feature| features.contains(&feature);
        let (vector_bits, vector_registers) = match (has("avx512bw"), has("avx2")) {
            (true, _) => (512, 32),
            (false, true) => (256, 16),
            (false, false) => (128, 16),
        };
        Target {
            vectors: Vectors::Any,
            vector_bits,
            vector_registers,
            sub_group_size: vector_bits / 32,
            cpu_ops: if has("avx2") { CpuOp::ALL } else { &[CpuOp::MaskBits, CpuOp::Prefetch] },
            root_estimate: has("avx512bw") && has("avx512vl"),
            fma: has("fma"),
            f16_conversions: has("f16c"),
            atomic_float_add: true,
            narrow_arithmetic: true,
            ..Target::baseline(Arch::Host, processor)
        }
    }

    pub(in crate::target) fn machine(api: &Api, processor: &str) -> Result<MachineSpec, String> {
        let (processor, features) = match processor {
            NATIVE => api.host_cpu(),
            _ if LEVELS.iter().any(|(name, _)| *name == processor) => {
                (processor.to_owned(), String::new())
            }
            _ => return Err("expected `native` or a level from `x86-64` to `x86-64-v4`".to_owned()),
        };
        Ok(MachineSpec {
            back_end: "X86",
            triple: c"x86_64-unknown-linux-gnu",
            processor,
            features,
        })
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod other {
    use offramp_ir::Target;

    use crate::library::{Api, MachineSpec};

    pub(in crate::target) fn describe(_: &str) -> Option<Target> {
        None
    }

    pub(in crate::target) fn machine(_: &Api, _: &str) -> Result<MachineSpec, String> {
        Err("offramp generates host code only for x86-64".to_owned())
    }
}
