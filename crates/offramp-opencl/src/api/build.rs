//! Building, compiling and linking. Each is done, and its callback called, before the call returns.

use std::sync::Arc;

use offramp_runtime::compiler::clc::{Header, Keep, Options, Request};
use offramp_runtime::compiler::spirv::ReadOptions;
use offramp_runtime::{self as rt, Check, Module};
use opencl_sys::{
    self as cl, CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT as OBJECT,
    CL_PROGRAM_BINARY_TYPE_EXECUTABLE as EXECUTABLE, cl_int,
};

use super::{distinct, options};
use crate::core::{Code, Context, Device, Origin, Program};
use crate::error::{Error, Result, error, require};
use crate::ffi::{Created, List, Notify, Text};
use crate::handle::{self, Object, Raw};

pub(crate) fn build(
    program: Arc<Program>,
    devices: List<'_, Raw>,
    Text(options): Text,
    notify: Option<Notify>,
) -> Result {
    require!(
        !matches!(program.origin, Origin::Link),
        CL_INVALID_OPERATION,
        "a linked program cannot be built"
    );
    let job = Job {
        program: &program,
        options: &options.unwrap_or_default(),
        failure: cl::CL_BUILD_PROGRAM_FAILURE,
    };
    let targets = job.begin(&devices)?;
    let options = options::for_compiler(job.options, cl::CL_INVALID_BUILD_OPTIONS);
    job.finish(&targets, notify, |index| {
        let (options, check) = options.as_ref().map_err(Error::clone)?;
        let code = match program.origin.binary(index) {
            Some(code) if code.kind == EXECUTABLE => code,
            Some(code) => Code::new(EXECUTABLE, code.module.clone()),
            None => translate(&program, index, options, &[], EXECUTABLE)?,
        };
        Ok((code, *check))
    })
}

pub(crate) fn compile(
    program: Arc<Program>,
    devices: List<'_, Raw>,
    Text(options): Text,
    headers: Vec<(Raw, String)>,
    notify: Option<Notify>,
) -> Result {
    let has_text = matches!(program.origin, Origin::Source(_) | Origin::Il { .. });
    require!(
        has_text,
        CL_INVALID_OPERATION,
        "the program has neither source nor SPIR-V to compile"
    );
    let sources: Result<Vec<Arc<Program>>> =
        headers.iter().map(|(header, _)| handle::find(*header)).collect();
    let sources = sources?;
    let headers = sources.iter().zip(&headers).map(|(header, (_, name))| match &header.origin {
        Origin::Source(text) => Ok(Header { name, text }),
        _ => Err(error!(CL_INVALID_OPERATION, "the header `{name}` has no source")),
    });
    let headers: Vec<_> = headers.collect::<Result<_>>()?;

    let job = Job {
        program: &program,
        options: &options.unwrap_or_default(),
        failure: cl::CL_COMPILE_PROGRAM_FAILURE,
    };
    let targets = job.begin(&devices)?;
    let options = options::for_compiler(job.options, cl::CL_INVALID_COMPILER_OPTIONS);
    job.finish(&targets, notify, |index| {
        let (options, check) = options.as_ref().map_err(Error::clone)?;
        Ok((translate(&program, index, options, &headers, OBJECT)?, *check))
    })
}

/// Reads the program's source or SPIR-V for the device with this index.
fn translate(
    program: &Program,
    index: usize,
    options: &Options,
    headers: &[Header<'_>],
    kind: cl::cl_program_binary_type,
) -> Result<Arc<Code>> {
    let module = match &program.origin {
        Origin::Source(source) => {
            let keep = if kind == EXECUTABLE { Keep::Kernels } else { Keep::Exports };
            let device = &program.devices[index];
            let request =
                Request { headers, keep, ..Request::new(source, options, &device.profile) };
            Module::from_source_for(&request, Some(device.inner))
        }
        Origin::Il { bytes, values, .. } => {
            let specializations = values.lock().clone();
            let correctly_rounded_divide_sqrt = options.correctly_rounded_divide_sqrt;
            Module::from_spirv(
                bytes,
                &ReadOptions { specializations, correctly_rounded_divide_sqrt },
            )
        }
        Origin::Binaries(_) | Origin::Link => {
            return Err(error!(CL_INVALID_OPERATION, "there is nothing to compile"));
        }
    };
    match module {
        Ok(module) => Ok(Code::new(kind, module)),
        Err(rt::Error::Unavailable(reason)) => {
            Err(Error::new(cl::CL_COMPILER_NOT_AVAILABLE, reason))
        }
        Err(other) => Err(other.into()),
    }
}

pub(crate) fn link(
    context: Arc<Context>,
    devices: List<'_, Raw>,
    Text(options): Text,
    inputs: List<'_, Raw>,
    notify: Option<Notify>,
) -> Result<Created> {
    require!(!inputs.0.is_empty(), CL_INVALID_VALUE, "there is nothing to link");
    let devices =
        if devices.0.is_empty() { context.devices.clone() } else { distinct(devices.objects()?) };
    devices.iter().try_for_each(|device| context.index_of(device).map(drop))?;
    let inputs = inputs.objects::<Program>()?;
    let options = options.unwrap_or_default();
    let (kind, check) = options::for_linker(&options)?;
    let parts: Vec<_> =
        devices.iter().map(|device| parts_for(device, &inputs)).collect::<Result<_>>()?;
    let targets: Vec<usize> =
        (0..devices.len()).filter(|&index| !parts[index].is_empty()).collect();
    require!(
        !targets.is_empty(),
        CL_INVALID_OPERATION,
        "no input is a compiled object or a library"
    );

    let program = Program::create(context, devices, Origin::Link)?;
    program.begin(&targets, &options)?;
    // The callback may release the program.
    let pointer = program.retain();
    let job = Job { program: &program, options: &options, failure: cl::CL_LINK_PROGRAM_FAILURE };
    let outcome = job.finish(&targets, notify, |index| {
        let module = Module::link(parts[index].iter().map(|(code, _)| &code.module))?;
        let strictest = parts[index].iter().map(|(_, check)| *check).fold(check, Check::max);
        Ok((Code::new(kind, module), strictest))
    });
    Ok(Created { pointer, outcome })
}

/// The code and the checks of every input for `device`, or nothing if none of them has any.
fn parts_for(device: &Device, inputs: &[Arc<Program>]) -> Result<Vec<(Arc<Code>, Check)>> {
    let part = |input: &Arc<Program>| {
        let build = input.builds().swap_remove(input.index_of(device).ok()?);
        build.code.filter(|code| code.kind != EXECUTABLE).map(|code| (code, build.check))
    };
    let parts: Vec<_> = inputs.iter().filter_map(part).collect();
    require!(
        parts.is_empty() || parts.len() == inputs.len(),
        CL_INVALID_OPERATION,
        "only some inputs are compiled objects or libraries for {}",
        device.inner
    );
    Ok(parts)
}

/// One call that makes code for some of a program's devices.
struct Job<'a> {
    program: &'a Program,
    options: &'a str,
    /// The call's code for a program that is at fault.
    failure: cl_int,
}

impl Job<'_> {
    /// Claims the listed devices, or all, and gives their indices.
    fn begin(&self, devices: &List<'_, Raw>) -> Result<Vec<usize>> {
        let targets = match devices.objects::<Device>()?.as_slice() {
            [] => (0..self.program.devices.len()).collect(),
            listed => distinct(
                listed.iter().map(|device| self.program.index_of(device)).collect::<Result<_>>()?,
            ),
        };
        self.program.begin(&targets, self.options)?;
        Ok(targets)
    }

    fn finish(
        &self,
        targets: &[usize],
        notify: Option<Notify>,
        mut make: impl FnMut(usize) -> Result<(Arc<Code>, Check)>,
    ) -> Result {
        let outcomes = targets.iter().map(|&index| self.program.finish(index, make(index)));
        let outcome = outcomes.fold(Ok(()), Result::and);
        if let Some(Notify(notify)) = notify {
            notify(self.program.handle());
        }
        outcome.map_err(|error| match error.code {
            cl::CL_INVALID_BUILD_OPTIONS
            | cl::CL_INVALID_COMPILER_OPTIONS
            | cl::CL_COMPILER_NOT_AVAILABLE => error,
            _ => error.blaming(self.failure),
        })
    }
}
