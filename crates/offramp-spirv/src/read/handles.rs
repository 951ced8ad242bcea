//! The types of images and samplers, and constant samplers.

use offramp_ir::{Access, ImageType};
use spirv::{AccessQualifier, Dim, SamplerAddressingMode, SamplerFilterMode};

use super::decode::Operands;
use crate::error::{Result, ensure, error};
use crate::mapping;

/// Reads what follows the id of an `OpTypeImage`.
pub(super) fn image_type(operands: &mut Operands<'_>) -> Result<ImageType> {
    let _sampled_type = operands.word()?;
    let dim = operands.enumerant(Dim::from_u32)?;
    let [depth, arrayed, multisampled, _sampled, _format] = operands.words()?;
    ensure!(multisampled == 0, Unsupported, "a multisampled image");
    let shape = mapping::IMAGE_SHAPES.ir((dim, arrayed != 0));
    let shape = shape.ok_or_else(|| error!(Unsupported, "this kind of {dim:?} image"))?;
    let qualifier = if operands.is_empty() {
        None
    } else {
        Some(operands.enumerant(AccessQualifier::from_u32)?)
    };
    let access = qualifier.and_then(|qualifier| mapping::ACCESSES.ir(qualifier));
    Ok(ImageType { shape, depth: depth == 1, access: access.unwrap_or(Access::ReadOnly) })
}

/// Reads what follows the id of an `OpConstantSampler`, as OpenCL C's `CLK_` bits.
pub(super) fn sampler_bits(operands: &mut Operands<'_>) -> Result<u64> {
    let addressing = mapping::ADDRESSING.ir(operands.enumerant(SamplerAddressingMode::from_u32)?);
    let normalized = operands.word()? != 0;
    let filter = mapping::FILTERS.ir(operands.enumerant(SamplerFilterMode::from_u32)?);
    let modes = addressing.zip(filter);
    let (addressing, filter) = modes.ok_or_else(|| error!(Unsupported, "this kind of sampler"))?;
    Ok(u64::from(normalized) | addressing as u64 | filter as u64)
}
