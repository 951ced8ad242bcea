//! The SPIR-V reader.

#![no_main]

use offramp_compiler::ir::Module;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if !Module::is_encoded(bytes) {
        offramp_fuzz::load(bytes);
    }
});
