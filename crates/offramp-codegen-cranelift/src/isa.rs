//! Chooses Cranelift's settings for a processor.

use cranelift_codegen::isa::{Builder, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable, Flags};
use offramp_ir::{Arch, CpuOp, Result, Target, Vectors};

use crate::{arch, failure};

/// The size of Cranelift's vectors.
pub(crate) const VECTOR_BYTES: u32 = 16;

const SETTINGS: &[(&str, &str)] = &[
    // The input is optimised and scheduled. Cranelift's optimiser moves each value to its first
    // use, often into a loop, which made most kernels slower and doubled the compile time. Without
    // it, accesses also stay as they are written, as volatile ones must.
    ("opt_level", "none"),
    ("is_pic", "true"),
    ("use_colocated_libcalls", "true"),
    // The input is verified already.
    ("enable_verifier", "false"),
    ("unwind_info", "false"),
    // A large frame must touch the stack's guard page, not step over it.
    ("enable_probestack", "true"),
    ("probestack_strategy", "inline"),
];

/// Describes the architecture's baseline, one of Cranelift's presets such as `x86-64-v3`, or this
/// processor if the name is empty. The features are the names of Cranelift's flags.
pub(crate) fn describe(processor: &str) -> Result<Target> {
    let mut builder =
        cranelift_native::builder_with_options(processor.is_empty()).map_err(failure)?;
    if !processor.is_empty() && processor != arch::BASELINE {
        builder.enable(processor).map_err(failure)?;
    }
    let isa = finish(&builder)?;
    let flags = isa.isa_flags();
    let enabled = flags.iter().filter(|flag| flag.as_bool() == Some(true));
    let features: Vec<_> = enabled.map(|flag| flag.name).collect();
    Ok(Target {
        features: features.join(","),
        vectors: Vectors::Any,
        vector_bits: VECTOR_BYTES * 8,
        vector_registers: arch::VECTOR_REGISTERS,
        fma: isa.has_native_fma(),
        narrow_arithmetic: true,
        literal_division: true,
        cpu_ops: &[CpuOp::MaskBits, CpuOp::Permute],
        ..Target::baseline(Arch::Host, processor)
    })
}

pub(crate) fn for_target(target: &Target) -> Result<OwnedTargetIsa> {
    let mut builder = cranelift_native::builder_with_options(false).map_err(failure)?;
    for feature in target.features.split_terminator(',') {
        builder.enable(feature).map_err(failure)?;
    }
    finish(&builder)
}

fn finish(builder: &Builder) -> Result<OwnedTargetIsa> {
    let mut shared = settings::builder();
    for (name, value) in SETTINGS {
        shared.set(name, value).map_err(failure)?;
    }
    builder.finish(Flags::new(shared)).map_err(failure)
}
