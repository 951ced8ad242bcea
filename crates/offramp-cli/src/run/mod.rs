//! `offramp run`.

mod argument;
mod array;
mod bind;
mod image;
mod launch;
mod number;
mod parameter;
mod record;
mod report;

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};
use offramp_binary::Format;
use offramp_compiler::clc::Keep;
use offramp_runtime::{Check, Device, Kernel, Module, Program, Range};

use self::bind::Bound;
use self::parameter::Parameter;
use self::report::Report;
use crate::output::{self, inert};
use crate::{input, source};

const GUIDE: &str = "\
Arguments come in the kernel's order, or as NAME=ARG:
  x.npy          an array or an image, which is only read from disk
  2.5   1,2,3,4  a number, or a vector (by name if it starts with a minus)
  zeros:480x640  a new array; plain `zeros` is shaped like the first array, and
                 is what an array that the kernel writes gets if it is left out
  local:256      so many elements of local memory for each group
  linear,clamp   a sampler's modes
Where the file has no types, state them: f32:2.5, zeros:f32:1024, local:f32:256

Examples:
  offramp run saxpy.cl 2.0 x.npy y.npy -o result.npy
  offramp run blur.cl src=in.npy width=640 --global 640x480 -o dst=out.npy
  offramp run halve.cl in.npy zeros:240x320x4 linear --global 320x240 -o out.npy";

#[derive(clap::Args)]
#[command(after_help = GUIDE)]
pub(crate) struct Args {
    /// OpenCL C, SPIR-V, or a device's native code.
    file: PathBuf,
    /// The kernel's arguments.
    #[arg(value_name = "ARG", allow_negative_numbers = true, value_hint = clap::ValueHint::FilePath)]
    arguments: Vec<String>,
    /// Save an array afterwards. NAME is needed if the kernel writes several.
    #[arg(short, long, value_name = "[NAME=]FILE", value_hint = clap::ValueHint::FilePath)]
    output: Vec<String>,
    /// The kernel, if the file has several.
    #[arg(short, long, value_name = "NAME")]
    kernel: Option<String>,
    /// The work-items along each axis [default: one for each element of the first array]
    #[arg(short, long, value_name = "X,Y,Z", value_parser = parse_axes)]
    global: Option<Axes>,
    /// The size of a work-group [default: chosen for the device]
    #[arg(short, long, value_name = "X,Y,Z", value_parser = parse_axes)]
    local: Option<Axes>,
    /// The device, such as `cuda:1` or `cpu` [default: the first of `offramp devices`]
    #[arg(short, long, value_name = "SELECTOR")]
    device: Option<String>,
    /// Leave out the checks of each memory access, for the kernel's real speed.
    #[arg(long)]
    unchecked: bool,
    #[command(flatten)]
    source: source::Flags,
    /// Print JSON. What the kernel prints then goes to the standard error stream.
    #[arg(long)]
    json: bool,
}

/// One to three sizes.
#[derive(Clone)]
struct Axes(Vec<u64>);

fn parse_axes(text: &str) -> Result<Axes> {
    let sizes = argument::sizes(text)?;
    ensure!(sizes.len() <= 3, "a launch has at most three axes");
    Ok(Axes(sizes))
}

impl Axes {
    fn padded(&self) -> [u64; 3] {
        std::array::from_fn(|axis| self.0.get(axis).copied().unwrap_or(1))
    }
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let runtime = offramp::runtime();
    let device =
        args.device.as_ref().map_or_else(|| runtime.best_device(), |id| runtime.device(id))?;
    let (kernel, parameters) =
        load(args, device).with_context(|| args.file.display().to_string())?;
    let mut bound = Bound::new(&parameters, &args.arguments, kernel.is_native())?;
    let outputs = bound.outputs(&args.output)?;
    let range = range(args, &bound)?;

    let mut launch = || launch::launch(&kernel, &range, &mut bound);
    let time = if args.json { output::aside(launch)? } else { launch()? };
    for (parameter, buffer) in bound.buffers() {
        for (_, path) in outputs.iter().filter(|(index, _)| *index == parameter.index) {
            buffer.array.write(path).with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    let report = Report { kernel: &kernel, range, time, bound: &bound, outputs: &outputs };
    if args.json { output::json(&report.json()) } else { output::show(&report.text()) }
}

fn load(args: &Args, device: Device) -> Result<(Kernel, Vec<Parameter>)> {
    let bytes = input::read(&args.file)?;
    if let Some(format) = offramp_binary::identify(&bytes).filter(|&format| format != Format::SpirV)
    {
        args.source.expect_none(format)?;
        // SAFETY: the user has asked for this code to be run.
        let kernel = choose(args, &unsafe { device.load_any(&bytes) }?)?;
        let params = kernel.params().iter().enumerate();
        let parameters =
            params.map(|(index, param)| Parameter::native(index, param.size)).collect();
        return Ok((kernel, parameters));
    }

    let module = Module::new(args.source.read(&args.file, &bytes, Keep::Kernels)?, String::new());
    let check = if args.unchecked { Check::Off } else { Check::Bounds };
    let kernel = choose(args, &device.program(&module)?.with_check(check))?;
    let interface = args.source.interface(&args.file, &bytes, module.code())?.unwrap_or_default();
    let executable = module.executable()?;
    let mut signatures = executable.kernels().iter().enumerate();
    let (index, signature) = signatures
        .find(|(_, one)| one.name == kernel.name())
        .context("the kernel has no signature")?;
    let survey = executable.survey(index)?;
    let parameter = |index| Parameter::portable(index, signature, survey, &interface);
    let parameters = (0..signature.info.args.len()).map(parameter).collect::<Result<_>>()?;
    Ok((kernel, parameters))
}

fn choose(args: &Args, program: &Program) -> Result<Kernel> {
    match (&args.kernel, &program.kernel_names()[..]) {
        (Some(name), _) => Ok(program.kernel(name)?),
        (None, [only]) => Ok(program.kernel(only)?),
        (None, []) => bail!("it has no kernel"),
        (None, names) => {
            bail!(
                "it has several kernels\nhelp: choose with --kernel: {}",
                inert(&names.join(", "))
            )
        }
    }
}

fn range(args: &Args, bound: &Bound<'_>) -> Result<Range> {
    let first = bound.first();
    let global = match (&args.global, first.map(|first| &first.extent[..])) {
        (Some(global), _) => global.clone(),
        (None, Some(extent)) if first.is_some_and(|first| first.layout.is_some()) => {
            Axes(extent.iter().rev().copied().collect())
        }
        (None, Some(extent @ ([] | [_]))) => Axes(vec![extent.iter().product()]),
        (None, None) => {
            bail!("no array gives the number of work-items\nhelp: state it with --global")
        }
        // Only the kernel's author knows whether it counts along one axis or several.
        (None, Some(extent)) => {
            let axes: Vec<String> = extent.iter().rev().map(u64::to_string).collect();
            let (axes, flat) = (axes.join("x"), extent.iter().product::<u64>());
            bail!(
                "the first array has the shape {extent:?}, which can be launched over in two ways\n\
                 help: give `--global {axes}` (x is NumPy's last axis), or `--global {flat}`"
            )
        }
    };
    let dimensions = args.local.iter().chain([&global]).map(|axes| axes.0.len() as u32).max();
    let narrow = |size: u64| size.try_into().unwrap_or(u32::MAX);
    let group = args.local.as_ref().map(|local| local.padded().map(narrow));
    Ok(Range { dimensions: dimensions.unwrap_or(1), items: global.padded(), offset: [0; 3], group })
}
