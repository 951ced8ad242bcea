//! OpenCL program binaries. An input is read as it is, with a good checksum after it, and as the
//! code inside a good container, so mutations reach the header and what lies behind it.

#![no_main]

use offramp_fuzz::{load, seal, unseal};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let with_checksum = [bytes, blake3::hash(bytes).as_bytes()].concat();
    for binary in [bytes, &with_checksum, &seal(bytes)] {
        unseal(binary).and_then(load);
    }
});
