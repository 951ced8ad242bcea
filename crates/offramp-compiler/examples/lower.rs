//! Prints the kernels of OpenCL C or SPIR-V files as a code generator receives them.
//!
//! `lower [--gpu] [--check] [--group X,Y,Z] [--quiet] FILE...`

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use offramp_compiler::cache::Cache;
use offramp_compiler::ir::Vectors;
use offramp_compiler::ir::check::Mode;
use offramp_compiler::{Arch, Module, Program, Target, Variant, clc};

fn load(path: &Path) -> Result<Module, Box<dyn Error>> {
    let bytes = std::fs::read(path)?;
    if offramp_compiler::is_portable(&bytes) {
        return Ok(offramp_compiler::read(&bytes, &Default::default())?);
    }
    let (options, profile) = (clc::Options::parse_newest("")?, clc::Profile::default());
    let request =
        clc::Request { path: Some(path), ..clc::Request::new(&bytes, &options, &profile) };
    Ok(offramp_compiler::compile_source(&request, &Cache::from_env()?)?.0)
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut target = Target {
        vectors: Vectors::Any,
        vector_bits: 512,
        vector_registers: 32,
        fma: true,
        f16_conversions: true,
        narrow_arithmetic: true,
        ..Target::baseline(Arch::Host, "")
    };
    let (mut variant, mut quiet) = (Variant::default(), false);
    let mut args = std::env::args().skip(1);
    while let Some(arg) = args.next() {
        match arg.as_str() {
            "--check" => variant.check = Mode::Bounds,
            "--quiet" => quiet = true,
            "--gpu" => {
                target = Target {
                    vectors: Vectors::Memory,
                    sub_group_size: 32,
                    ..Target::baseline(Arch::Nvptx, "")
                }
            }
            "--group" => {
                let sizes = args
                    .next()
                    .unwrap_or_default()
                    .split(',')
                    .map(str::parse)
                    .collect::<Result<Vec<_>, _>>()?;
                variant.group_size = Some(sizes[..].try_into()?);
            }
            path => {
                let program = Program::new(load(Path::new(path))?)?;
                for (index, kernel) in program.kernels().iter().enumerate() {
                    let start = Instant::now();
                    let lowered = program.lower(index, &variant, &target)?;
                    let function = &lowered.kernel.function;
                    println!(
                        "; {}: {} values in {:.1?}",
                        kernel.name,
                        function.value_count(),
                        start.elapsed()
                    );
                    lowered.explanation.iter().for_each(|line| println!(";   {line}"));
                    if !quiet {
                        println!("{function}");
                    }
                }
            }
        }
    }
    Ok(())
}
