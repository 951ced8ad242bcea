//! From the math library's source to the bytes that the crate embeds.

use std::path::{Path, PathBuf};

use anyhow::Result;
use offramp_clc::{Clang, Keep, Options, Profile, Request};
use offramp_ir::{Arch, Library, Linkage, Module, Target, passes};

use crate::straighten::straighten;

/// One version, so that everyone gets the same bytes.
const CLANG: &str = "clang-22";

const OPTIONS: &str = "-cl-std=CL3.0 -Werror -cl-fp32-correctly-rounded-divide-sqrt";

/// The name of each floating-point type, and the options that select it.
const WIDTHS: [(&str, &str); 2] =
    [("f32", "-DWIDTH=32 -cl-single-precision-constant"), ("f64", "-DWIDTH=64")];

/// Where the source and the compiled form are.
pub(crate) fn directory() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("library")
}

/// The encoded library.
pub(crate) fn library() -> Result<Vec<u8>> {
    let modules = WIDTHS.into_iter().map(|(ty, options)| compile(ty, options));
    let module = offramp_ir::link(modules.collect::<Result<Vec<_>>>()?)?;
    offramp_ir::verify(&module)?;
    Ok(Library::encode(&module))
}

fn compile(ty: &str, options: &str) -> Result<Module> {
    let path = directory().join("math.cl");
    let source = std::fs::read(&path)?;
    let (options, profile) = (Options::parse(&format!("{OPTIONS} {options}"))?, Profile::default());
    let request = Request::new(&source, &options, &profile);
    let request = Request { path: Some(&path), keep: Keep::Exports, ..request };
    let mut module = Clang::named(CLANG)?.compile(&request)?.module;
    for func in module.functions.iter_mut().filter(|func| func.linkage == Linkage::Export) {
        func.name = format!("offramp.{}.{ty}", func.name.trim_start_matches("math_"));
    }
    // The library calls only built-in functions that are one instruction on every target.
    offramp_builtins::expand(&mut module, &Target::baseline(Arch::Host, ""))?;
    passes::optimize_module(&mut module)?;
    for func in &mut module.functions {
        straighten(func, &module.globals);
    }
    // Inlining has left the helper functions unused.
    let exported = module.function_ids().filter(|&id| module[id].linkage == Linkage::Export);
    Ok(module.extract(&exported.collect::<Vec<_>>(), &[]))
}
