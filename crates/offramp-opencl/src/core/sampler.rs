//! Samplers. A kernel's argument copies the modes, so nothing else holds one.

use std::sync::Arc;

use offramp_runtime::compiler::ir::image;

use super::Context;
use crate::error::Result;
use crate::ffi::Properties;
use crate::handle::{self, Name, object};

pub(crate) struct Sampler {
    name: Name<Self>,
    pub(crate) context: Arc<Context>,
    pub(crate) modes: image::Sampler,
    pub(crate) properties: Properties,
}
object!(Sampler, "sampler", CL_INVALID_SAMPLER);

impl Sampler {
    pub(crate) fn create(
        context: Arc<Context>,
        modes: image::Sampler,
        properties: Properties,
    ) -> Result<Arc<Self>> {
        handle::create(|name| Self { name, context, modes, properties })
    }
}
