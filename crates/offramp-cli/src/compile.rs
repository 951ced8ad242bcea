//! `offramp compile`.

use std::fs;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use clap::ValueEnum;
use offramp_compiler::cache::Cache;
use offramp_compiler::clc::{Keep, Options, Profile, Request};
use offramp_compiler::spirv::ReadOptions;
use offramp_compiler::{Module, Program};

use crate::input;
use crate::native::Kernels;

/// The same language that the library compiles by default.
const DEFAULT_OPTIONS: &str = "-cl-std=CL3.0";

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
    /// Define a macro.
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Search a directory for headers.
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<String>,
    /// OpenCL's build options, such as "-cl-std=CL1.2 -Werror".
    #[arg(long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    options: String,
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

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub(crate) fn run(args: &Args) -> Result<()> {
    if let Some(group_size) = args.explain {
        let text = explain(args, group_size).with_context(|| args.file.display().to_string())?;
        return crate::print(text);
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
    let output = translate(args, emit, wants_code_object)
        .with_context(|| args.file.display().to_string())?;
    match destination {
        Some(path) => {
            fs::write(&path, output).with_context(|| format!("cannot write {}", path.display()))
        }
        None => crate::print(output),
    }
}

fn explain(args: &Args, group_size: Option<[u32; 3]>) -> Result<String> {
    let kernels = Kernels::select(Program::new(read(args)?)?, args.kernel.as_deref())?;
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
    let module = read(args)?;
    let program = || Program::new(module.clone());
    let kernels = || Kernels::select(program()?, args.kernel.as_deref());
    if !args.library {
        program()?;
    }
    let processor = args.processor.as_deref();
    Ok(match emit {
        Emit::Spirv => offramp_compiler::write_spirv(&module)?,
        Emit::Ir => module.to_string().into(),
        Emit::Ptx => kernels()?.ptx(processor)?.into(),
        Emit::Llvm => kernels()?.llvm_ir(processor)?.into(),
        Emit::Amdgcn if wants_code_object => kernels()?.amd_code_object(processor)?,
        Emit::Amdgcn => kernels()?.amd_assembly(processor)?.into(),
    })
}

/// Reads either kind of input, and passes clang's warnings on.
fn read(args: &Args) -> Result<Module> {
    let bytes = input::read(&args.file)?;
    if offramp_compiler::is_portable(&bytes) || extension(&args.file) == "spv" {
        ensure!(
            args.defines.is_empty() && args.include_dirs.is_empty() && args.options.is_empty(),
            "-D, -I and --options apply to source, and this is SPIR-V"
        );
        return Ok(offramp_compiler::read(&bytes, &ReadOptions::default())?);
    }
    if let Some(format) = offramp_binary::identify(&bytes) {
        bail!("found {format}, but only OpenCL C and SPIR-V can be compiled");
    }
    let (options, profile) = (options(args)?, Profile::default());
    let keep = if args.library { Keep::Exports } else { Keep::Kernels };
    let request =
        Request { path: Some(&args.file), keep, ..Request::new(&bytes, &options, &profile) };
    let (module, warnings) = offramp_compiler::compile_source(&request, &Cache::from_env()?)?;
    eprint!("{warnings}");
    Ok(module)
}

fn options(args: &Args) -> Result<Options> {
    // Quoted, a value is one word whatever it holds.
    let word = |flag, value: &str| {
        format!(r#" {flag} "{}""#, value.replace('\\', r"\\").replace('"', r#"\""#))
    };
    let defines = args.defines.iter().map(|define| word("-D", define));
    let directories = args.include_dirs.iter().map(|directory| word("-I", directory));
    let words: String = defines.chain(directories).collect();
    Ok(Options::parse(&format!("{DEFAULT_OPTIONS}{words} {}", args.options))?)
}
