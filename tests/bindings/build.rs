//! Generates the bindings that the tests call.

mod random;

use std::path::PathBuf;
use std::{env, fs};

use offramp_build::Build;

fn main() {
    Build::new().name("layouts").files(["kernels/layouts.cl", "kernels/shared.cl"]).compile();
    Build::new().name("names").file("kernels/names.cl").compile();
    Build::new().name("arguments").file("kernels/arguments.cl").define("SCALE", 3).compile();
    Build::new().name("refused").file("kernels/refused.cl").options("-w").compile();

    // The SPIR-V of the first set, as a published crate would hold it.
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    let prebuilt = out.join("prebuilt");
    Build::new().file("kernels/layouts.cl").generate(&prebuilt).unwrap();
    let odd_name = prebuilt.join("it's \"pre\"built {1}.SPV");
    fs::rename(prebuilt.join("kernels.0.spv"), &odd_name).unwrap();
    Build::new().name("pre-built").file(odd_name).generate(out.join("offramp")).unwrap();

    let source = out.join("random.cl");
    fs::write(&source, random::source()).unwrap();
    Build::new().name("random").file(source).generate(out.join("offramp")).unwrap();
}
