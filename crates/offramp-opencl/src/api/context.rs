//! Contexts.

use std::sync::Arc;

use opencl_sys::{self as cl, cl_uint};

use super::{device, distinct, handles};
use crate::core::{Context, Platform};
use crate::error::{Error, Result, error, require};
use crate::ffi::{ContextNotify, InfoOut, List, Notify, Properties};
use crate::handle::{self, Object, Raw};

pub(crate) fn create(
    properties: Properties,
    devices: List<'_, Raw>,
    notify: Option<ContextNotify>,
) -> Result<Raw> {
    check_properties(&properties)?;
    require!(!devices.0.is_empty(), CL_INVALID_VALUE, "a context needs a device");
    Ok(Context::create(distinct(devices.objects()?), properties, notify)?.retain())
}

pub(crate) fn create_from_type(
    properties: Properties,
    types: cl::cl_device_type,
    notify: Option<ContextNotify>,
) -> Result<Raw> {
    check_properties(&properties)?;
    Ok(Context::create(device::of_types(types)?, properties, notify)?.retain())
}

fn check_properties(properties: &Properties) -> Result {
    require!(!properties.has_repeats(), CL_INVALID_PROPERTY, "a property is given twice");
    properties.pairs().try_for_each(|(name, value)| match name as cl::cl_context_properties {
        cl::CL_CONTEXT_PLATFORM => {
            handle::find::<Platform>(std::ptr::without_provenance_mut(value as usize)).map(drop)
        }
        cl::CL_CONTEXT_INTEROP_USER_SYNC if value <= cl::CL_TRUE.into() => Ok(()),
        _ => Err(error!(CL_INVALID_PROPERTY, "a context has no property {name:#x} of {value:#x}")),
    })
}

pub(crate) fn info(context: Arc<Context>, name: cl::cl_context_info, out: InfoOut) -> Result {
    match name {
        cl::CL_CONTEXT_REFERENCE_COUNT => out.value(context.references()),
        cl::CL_CONTEXT_NUM_DEVICES => out.value(context.devices.len() as cl_uint),
        cl::CL_CONTEXT_DEVICES => out.slice(&handles(&context.devices)),
        cl::CL_CONTEXT_PROPERTIES => out.slice(&context.properties.0),
        _ => Err(Error::unknown_query("context", name)),
    }
}

pub(crate) fn on_destruction(context: Arc<Context>, notify: Notify) -> Result {
    context.destructors.add(notify);
    Ok(())
}
