//! What the fuzz targets share. `docs/failures.md` says how to run them.
//!
//! A panic is a finding even where the compiler would catch it, since libFuzzer aborts at once.

use offramp_compiler::spirv::ReadOptions;
use offramp_compiler::{Program, ir};

/// The OpenCL driver's own container, without the rest of the driver.
#[path = "../../crates/offramp-opencl/src/core/binary.rs"]
mod container;

/// A program binary that holds `code`, with a good checksum.
pub fn seal(code: &[u8]) -> Vec<u8> {
    container::write(opencl_sys::CL_PROGRAM_BINARY_TYPE_EXECUTABLE, code)
}

/// The code in a program binary, if the container is sound.
pub fn unseal(bytes: &[u8]) -> Option<&[u8]> {
    container::read(bytes).ok().map(|(_, code)| code)
}

/// Reads portable code and makes a program of it, as loading it on a device does.
pub fn load(code: &[u8]) -> Option<Program> {
    let module = offramp_compiler::read(code, &ReadOptions::default()).ok()?;
    ir::verify(&module).expect("what the reader accepts is valid");
    Program::new(module).ok()
}
