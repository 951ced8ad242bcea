//! `offramp compile`.

use std::fs;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use clap::ValueEnum;
use offramp_compiler::clc::Keep;
use offramp_compiler::clc::types::ANNOTATION;
use offramp_compiler::spirv::annotation;
use offramp_compiler::{Module, Program};

use crate::input::{self, extension};
use crate::native::Kernels;
use crate::{output, source};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// OpenCL C source or a SPIR-V module.
    file: PathBuf,
    /// Where to write; `-` is the standard output [default: NAME.spv for SPIR-V, otherwise `-`]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// What to write [default: by the extension of OUT, otherwise spirv]
    #[arg(long, ignore_case = true)]
    emit: Option<Emit>,
    /// The processor to compile for [default: sm_80 for ptx, gfx942 for amdgcn, this CPU for llvm]
    #[arg(long, value_name = "NAME")]
    processor: Option<String>,
    /// Compile only this kernel, for ptx, llvm and amdgcn.
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    #[command(flatten)]
    source: source::Flags,
    /// Keep functions that no kernel calls, and allow undefined ones, to link the module later.
    #[arg(long)]
    library: bool,
    /// Write nothing, and say how each kernel is vectorised for the host [in groups of X,Y,Z]
    #[arg(long, value_name = "X,Y,Z", require_equals = true, num_args = 0..=1)]
    #[arg(value_parser = parse_group_size, conflicts_with_all = ["output", "emit", "library"])]
    explain: Option<Option<[u32; 3]>>,
}

fn parse_group_size(text: &str) -> Result<[u32; 3]> {
    let mut size = [1; 3];
    for (axis, extent) in text.split(',').enumerate() {
        let extent: NonZeroU16 = extent.trim().parse()?;
        *size.get_mut(axis).context("a group has at most three dimensions")? = extent.get().into();
    }
    Ok(size)
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Emit {
    /// The portable binary, which loads on every device.
    Spirv,
    /// offramp's IR as text, before any optimisation.
    Ir,
    /// NVIDIA's PTX.
    Ptx,
    /// Optimised LLVM IR for the host, as text.
    Llvm,
    /// AMD's assembly, or a code object if OUT ends in .hsaco or .co.
    Amdgcn,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    if let Some(group_size) = args.explain {
        let text = explain(args, group_size).with_context(|| args.file.display().to_string())?;
        return output::print(text);
    }
    let wanted = args.output.as_deref().map(extension).unwrap_or_default();
    let wants_code_object = matches!(wanted.as_str(), "hsaco" | "co");
    let emit = args.emit.unwrap_or(match wanted.as_str() {
        "ir" => Emit::Ir,
        "ptx" => Emit::Ptx,
        "ll" => Emit::Llvm,
        _ if wants_code_object => Emit::Amdgcn,
        _ => Emit::Spirv,
    });
    ensure!(
        !matches!(emit, Emit::Spirv | Emit::Ir)
            || (args.processor.is_none() && args.kernel.is_none()),
        "--processor and --kernel go with --emit ptx, llvm or amdgcn"
    );
    let destination = destination(args, emit)?;
    let bytes = translate(args, emit, wants_code_object)
        .with_context(|| args.file.display().to_string())?;
    match destination {
        Some(path) => {
            fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))
        }
        None => output::print(bytes),
    }
}

fn explain(args: &Args, group_size: Option<[u32; 3]>) -> Result<String> {
    let kernels = Kernels::select(
        Program::new(read(args, &input::read(&args.file)?)?)?,
        args.kernel.as_deref(),
    )?;
    kernels.explain(args.processor.as_deref(), group_size)
}

/// The file to write, or nothing for the standard output.
fn destination(args: &Args, emit: Emit) -> Result<Option<PathBuf>> {
    let path = match &args.output {
        Some(path) if path.as_os_str() == "-" => return Ok(None),
        Some(path) => path.clone(),
        None if emit != Emit::Spirv => return Ok(None),
        None => Path::new(args.file.file_name().unwrap_or_default()).with_extension("spv"),
    };
    let is_input = path
        .canonicalize()
        .is_ok_and(|path| args.file.canonicalize().is_ok_and(|file| file == path));
    ensure!(!is_input, "{} is the input; name another output with -o", path.display());
    Ok(Some(path))
}

fn translate(args: &Args, emit: Emit, wants_code_object: bool) -> Result<Vec<u8>> {
    let bytes = input::read(&args.file)?;
    let module = read(args, &bytes)?;
    let program = || Program::new(module.clone());
    let kernels = || Kernels::select(program()?, args.kernel.as_deref());
    if !args.library {
        program()?;
    }
    let processor = args.processor.as_deref();
    Ok(match emit {
        Emit::Spirv => spirv(args, &bytes, &module)?,
        Emit::Ir => module.to_string().into(),
        Emit::Ptx => kernels()?.ptx(processor)?.into(),
        Emit::Llvm => kernels()?.llvm_ir(processor)?.into(),
        Emit::Amdgcn if wants_code_object => kernels()?.amd_code_object(processor)?,
        Emit::Amdgcn => kernels()?.amd_assembly(processor)?.into(),
    })
}

/// With the types of the arguments, so that `offramp-build` and `offramp run` need no source.
fn spirv(args: &Args, bytes: &[u8], module: &Module) -> Result<Vec<u8>> {
    let spirv = offramp_compiler::write_spirv(module)?;
    Ok(match args.source.interface(&args.file, bytes, module)? {
        Some(interface) => annotation::add(&spirv, ANNOTATION, &interface.to_text())?,
        None => spirv,
    })
}

fn read(args: &Args, bytes: &[u8]) -> Result<Module> {
    let keep = if args.library { Keep::Exports } else { Keep::Kernels };
    args.source.read(&args.file, bytes, keep)
}
