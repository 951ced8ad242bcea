//! Creating programs, and asking about them.

use std::sync::Arc;

use offramp_core::sync::Mutex;
use offramp_runtime::Module;
use offramp_runtime::compiler::spirv::{ReadOptions, Specialization};
use opencl_sys::{self as cl, cl_uint};

use super::handles;
use crate::core::{Code, Context, Device, Origin, Program};
use crate::error::{Error, Result, error, require};
use crate::ffi::{Blobs, Bytes, InfoOut, List, Sources};
use crate::handle::{self, Object, Raw};

fn for_all_devices(context: Arc<Context>, origin: Origin) -> Result<Raw> {
    let devices = context.devices.clone();
    Ok(Program::create(context, devices, origin)?.retain())
}

pub(crate) fn from_source(context: Arc<Context>, Sources(source): Sources) -> Result<Raw> {
    for_all_devices(context, Origin::Source(source))
}

pub(crate) fn from_il(context: Arc<Context>, il: Bytes<'_>) -> Result<Raw> {
    const MAGIC: u32 = 0x0723_0203;
    let bytes = il.data.unwrap_or_default();
    let is_spirv =
        bytes.starts_with(&MAGIC.to_le_bytes()) || bytes.starts_with(&MAGIC.to_be_bytes());
    require!(is_spirv, CL_INVALID_VALUE, "the bytes are not SPIR-V");
    // Anything else that is wrong with it is reported by the build, which has a log for the reason.
    let module = Module::from_spirv(bytes, &ReadOptions::default());
    let constants = module.map(|module| module.code().spec_constants.clone()).unwrap_or_default();
    for_all_devices(
        context,
        Origin::Il { bytes: bytes.to_vec(), constants, values: Mutex::default() },
    )
}

pub(crate) fn from_binaries(context: Arc<Context>, Blobs(blobs): Blobs<'_>) -> Result<Raw> {
    require!(!blobs.is_empty(), CL_INVALID_VALUE, "there are no binaries");
    let (mut devices, mut codes) = (Vec::new(), Vec::new());
    for (device, bytes, status) in blobs {
        let device = handle::find::<Device>(device)?;
        context.index_of(&device)?;
        let code = if bytes.is_empty() {
            Err(error!(CL_INVALID_VALUE, "a binary is empty"))
        } else {
            Code::from_binary(bytes)
        };
        status.set(code.as_ref().map_or_else(|error| error.code, |_| cl::CL_SUCCESS));
        devices.push(device);
        codes.push(code);
    }
    let origin = Origin::Binaries(codes.into_iter().collect::<Result<_>>()?);
    Ok(Program::create(context, devices, origin)?.retain())
}

pub(crate) fn from_built_in_kernels(context: Arc<Context>, devices: List<'_, Raw>) -> Result<Raw> {
    devices
        .objects::<Device>()?
        .iter()
        .try_for_each(|device| context.index_of(device).map(drop))?;
    Err(error!(CL_INVALID_VALUE, "no device has built-in kernels"))
}

pub(crate) fn specialize(program: Arc<Program>, id: cl_uint, value: Bytes<'_>) -> Result {
    let Origin::Il { constants, values, .. } = &program.origin else {
        return Err(error!(CL_INVALID_PROGRAM, "the program was not made from SPIR-V"));
    };
    let constant = constants.iter().find(|constant| constant.id == id);
    let size =
        constant.ok_or_else(|| error!(CL_INVALID_SPEC_ID, "there is no constant {id}"))?.size;
    let bytes = value.data.filter(|bytes| bytes.len() == size as usize);
    let bytes =
        bytes.ok_or_else(|| error!(CL_INVALID_VALUE, "constant {id} takes {size} bytes"))?;
    let mut values = values.lock();
    values.retain(|earlier| earlier.id != id);
    values.push(Specialization { id, value: bytes.to_vec() });
    Ok(())
}

pub(crate) fn info(program: Arc<Program>, name: cl::cl_program_info, out: InfoOut) -> Result {
    let builds = program.builds();
    let binaries =
        || builds.iter().map(|build| build.code.as_deref().map_or(&[][..], Code::binary));
    match (name, &program.origin) {
        (cl::CL_PROGRAM_REFERENCE_COUNT, _) => out.value(program.references()),
        (cl::CL_PROGRAM_CONTEXT, _) => out.value(program.context.handle()),
        (cl::CL_PROGRAM_NUM_DEVICES, _) => out.value(program.devices.len() as cl_uint),
        (cl::CL_PROGRAM_DEVICES, _) => out.slice(&handles(&program.devices)),
        (cl::CL_PROGRAM_SOURCE, Origin::Source(source)) => out.text(source),
        (cl::CL_PROGRAM_SOURCE, _) => out.text(""),
        (cl::CL_PROGRAM_IL, Origin::Il { bytes, .. }) => out.slice(bytes),
        (cl::CL_PROGRAM_IL, _) => out.slice::<u8>(&[]),
        (cl::CL_PROGRAM_BINARY_SIZES, _) => {
            out.slice(&binaries().map(<[u8]>::len).collect::<Vec<_>>())
        }
        // SAFETY: this is that query, and the row above gave these sizes.
        (cl::CL_PROGRAM_BINARIES, _) => unsafe { out.scatter(&binaries().collect::<Vec<_>>()) },
        (cl::CL_PROGRAM_NUM_KERNELS, _) => {
            out.value(program.executables()?[0].0.kernel_names().len())
        }
        (cl::CL_PROGRAM_KERNEL_NAMES, _) => {
            out.text(program.executables()?[0].0.kernel_names().join(";"))
        }
        (
            cl::CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | cl::CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT,
            _,
        ) => out.flag(false),
        _ => Err(Error::unknown_query("program", name)),
    }
}

pub(crate) fn build_info(
    program: Arc<Program>,
    device: Arc<Device>,
    name: cl::cl_program_build_info,
    out: InfoOut,
) -> Result {
    let build = program.builds().swap_remove(program.index_of(&device)?);
    match name {
        cl::CL_PROGRAM_BUILD_STATUS => out.value(build.status),
        cl::CL_PROGRAM_BUILD_OPTIONS => out.text(build.options),
        cl::CL_PROGRAM_BUILD_LOG => out.text(build.log),
        cl::CL_PROGRAM_BINARY_TYPE => {
            out.value(build.code.map_or(cl::CL_PROGRAM_BINARY_TYPE_NONE, |code| code.kind))
        }
        cl::CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => match build.loaded.and(build.code) {
            Some(code) => out.value(code.module.executable()?.variables().size as usize),
            None => out.value::<usize>(0),
        },
        _ => Err(Error::unknown_query("program's build", name)),
    }
}
