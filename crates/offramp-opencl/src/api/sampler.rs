//! Samplers.

use std::sync::Arc;

use offramp_runtime::compiler::ir::image::{self, Addressing, Filter};
use opencl_sys::{self as cl, cl_uint};

use crate::core::{Context, Sampler};
use crate::error::{Error, Result, error, require};
use crate::ffi::{InfoOut, Properties};
use crate::handle::{Object, Raw};

const NORMALIZED: [(cl_uint, bool); 2] = [(cl::CL_FALSE, false), (cl::CL_TRUE, true)];
const ADDRESSING: [(cl_uint, Addressing); 5] = [
    (cl::CL_ADDRESS_NONE, Addressing::None),
    (cl::CL_ADDRESS_CLAMP_TO_EDGE, Addressing::ClampToEdge),
    (cl::CL_ADDRESS_CLAMP, Addressing::Border),
    (cl::CL_ADDRESS_REPEAT, Addressing::Repeat),
    (cl::CL_ADDRESS_MIRRORED_REPEAT, Addressing::MirroredRepeat),
];
const FILTERS: [(cl_uint, Filter); 2] =
    [(cl::CL_FILTER_NEAREST, Filter::Nearest), (cl::CL_FILTER_LINEAR, Filter::Linear)];

pub(crate) fn create(
    context: Arc<Context>,
    normalized: cl::cl_bool,
    addressing: cl::cl_addressing_mode,
    filter: cl::cl_filter_mode,
) -> Result<Raw> {
    let settings = [
        (cl::CL_SAMPLER_NORMALIZED_COORDS, normalized),
        (cl::CL_SAMPLER_ADDRESSING_MODE, addressing),
        (cl::CL_SAMPLER_FILTER_MODE, filter),
    ];
    let modes = modes(settings.into_iter().map(|(name, value)| (name.into(), value.into())))?;
    Ok(Sampler::create(context, modes, Properties::default())?.retain())
}

pub(crate) fn create_with_properties(context: Arc<Context>, properties: Properties) -> Result<Raw> {
    require!(!properties.has_repeats(), CL_INVALID_VALUE, "a property is given twice");
    Ok(Sampler::create(context, modes(properties.pairs())?, properties)?.retain())
}

/// OpenCL's default modes, changed by `settings`.
fn modes(settings: impl Iterator<Item = (u64, u64)>) -> Result<image::Sampler> {
    let mut modes = image::Sampler::normalized(Addressing::Border, Filter::Nearest);
    for (name, value) in settings {
        match cl_uint::try_from(name) {
            Ok(cl::CL_SAMPLER_NORMALIZED_COORDS) => {
                modes.normalized = mode(&NORMALIZED, value, "a truth value")?;
            }
            Ok(cl::CL_SAMPLER_ADDRESSING_MODE) => {
                modes.addressing = mode(&ADDRESSING, value, "an addressing mode")?;
            }
            Ok(cl::CL_SAMPLER_FILTER_MODE) => modes.filter = mode(&FILTERS, value, "a filter")?,
            _ => return Err(error!(CL_INVALID_VALUE, "a sampler has no property {name:#x}")),
        }
    }
    Ok(modes)
}

fn mode<T: Copy>(table: &[(cl_uint, T)], number: u64, what: &str) -> Result<T> {
    let row = table.iter().find(|(known, _)| u64::from(*known) == number);
    row.map(|(_, mode)| *mode).ok_or_else(|| error!(CL_INVALID_VALUE, "{number:#x} is not {what}"))
}

/// A sampler's modes come from these tables, so each is found.
fn number<T: PartialEq>(table: &[(cl_uint, T)], mode: T) -> cl_uint {
    table.iter().find(|(_, known)| *known == mode).map_or(0, |(number, _)| *number)
}

pub(crate) fn info(sampler: Arc<Sampler>, name: cl::cl_sampler_info, out: InfoOut) -> Result {
    match name {
        cl::CL_SAMPLER_REFERENCE_COUNT => out.value(sampler.references()),
        cl::CL_SAMPLER_CONTEXT => out.value(sampler.context.handle()),
        cl::CL_SAMPLER_NORMALIZED_COORDS => out.flag(sampler.modes.normalized),
        cl::CL_SAMPLER_ADDRESSING_MODE => out.value(number(&ADDRESSING, sampler.modes.addressing)),
        cl::CL_SAMPLER_FILTER_MODE => out.value(number(&FILTERS, sampler.modes.filter)),
        cl::CL_SAMPLER_PROPERTIES => out.slice(&sampler.properties.0),
        _ => Err(Error::unknown_query("sampler", name)),
    }
}
