//! The passes between the SPIR-V reader and a code generator, on whatever the reader accepts.

#![no_main]

use offramp_compiler::ir::Vectors;
use offramp_compiler::{Arch, Target, Variant};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(program) = offramp_fuzz::load(bytes) else { return };
    let mut host = Target::baseline(Arch::Host, "");
    (host.vectors, host.vector_bits) = (Vectors::Any, 256);
    let mut nvidia = Target::baseline(Arch::Nvptx, "sm_90");
    nvidia.sub_group_size = 32;
    // One kernel is enough for each input, and its bytes choose which.
    let choice = bytes.iter().map(|&byte| usize::from(byte)).sum::<usize>();
    let Some(kernel) = choice.checked_rem(program.kernels().len()) else { return };
    for target in [host, nvidia] {
        let _ = program.lower(kernel, &Variant::default(), &target);
    }
});
