//! Reads, writes and queries of images.

use offramp_ir::{BinaryOp, ImageOp, ImageType, Op, Type, Value};
use spirv::{ImageOperands, Op as Spv};

use super::{Body, Operand, Target};
use crate::error::{Result, bail, ensure, error};
use crate::handle::Handle;
use crate::mapping;
use crate::read::decode::Operands;

/// An image, and the sampler that `OpSampledImage` has paired it with.
#[derive(Clone, Copy)]
pub(super) struct Sampled {
    image: Operand,
    sampler: Value,
}

impl Body<'_, '_> {
    /// Notes a pair, which has no value in the IR.
    pub(super) fn sampled_image(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let [_, id] = operands.words()?;
        let pair = Sampled { image: self.next_typed(operands)?, sampler: self.next(operands)? };
        ensure!(self.sampled.insert(id, pair).is_none(), Invalid, "%{id} is defined twice");
        Ok(())
    }

    pub(super) fn write_image(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let image = self.next_typed(operands)?;
        let ty = self.image_type(image)?;
        let (at, texel) = (self.next(operands)?, self.next(operands)?);
        check_image_operands(operands)?;
        let at = self.coordinates(ty, at)?;
        let texel = self.with_lanes(texel, ty.texel_lanes());
        self.b.push(Op::Image(ImageOp::Write, ty), Type::VOID, &[image.value, at, texel]);
        Ok(())
    }

    /// The family of instructions that have a result.
    pub(super) fn image(
        &mut self,
        op: Spv,
        _: Target,
        result: Type,
        operands: &mut Operands<'_>,
    ) -> Result<Option<Value>> {
        if op == Spv::Image {
            return Ok(Some(self.next_sampled(operands)?.image.value));
        }
        let Some(op) = mapping::IMAGE_OPS.ir(op) else { return Ok(None) };
        let (image, sampler) = match op {
            ImageOp::Sample => {
                self.next_sampled(operands).map(|at| (at.image, Some(at.sampler)))?
            }
            _ => (self.next_typed(operands)?, None),
        };
        let ty = self.image_type(image)?;
        if op.is_query() {
            return self.image_query(op, ty, image.value, result).map(Some);
        }
        let at = self.next(operands)?;
        check_image_operands(operands)?;
        let at = self.coordinates(ty, at)?;
        let args: Vec<_> = [image.value].into_iter().chain(sampler).chain([at]).collect();
        let texel = self.b.push(Op::Image(op, ty), result.with_lanes(ty.texel_lanes()), &args);
        Ok(Some(self.with_lanes(texel, result.lanes)))
    }

    fn image_query(
        &mut self,
        op: ImageOp,
        ty: ImageType,
        image: Value,
        result: Type,
    ) -> Result<Value> {
        ensure!(result.is_int(), Invalid, "the answer about an image cannot be a {result}");
        let lanes = if op == ImageOp::Size { ty.shape.coordinates() } else { 1 };
        let mut answer = self.b.push(Op::Image(op, ty), Type::I32.with_lanes(lanes), &[image]);
        // LLVM's back end takes this answer for OpenCL C's, and adds nothing to it.
        let is_flawed = op == ImageOp::ChannelType && self.reader.omits_format_code;
        if let Some(first) = op.first_code().filter(|_| !is_flawed) {
            answer = self.b.binary_imm(BinaryOp::Sub, answer, first);
        }
        let answer = self.with_lanes(answer, result.lanes);
        Ok(self.b.resize(answer, result, false))
    }

    fn next_sampled(&self, operands: &mut Operands<'_>) -> Result<Sampled> {
        let id = operands.word()?;
        let pair = self.sampled.get(&id).copied();
        pair.ok_or_else(|| error!(Unsupported, "%{id} is not the result of an OpSampledImage"))
    }

    fn image_type(&self, image: Operand) -> Result<ImageType> {
        match self.reader.types.get(image.ty)?.handle {
            Some(Handle::Image(ty)) => Ok(ty),
            _ => bail!(Invalid, "type %{} is not an image", image.ty),
        }
    }

    fn coordinates(&mut self, ty: ImageType, at: Value) -> Result<Value> {
        let (found, needed) = (self.b.ty(at).lanes, ty.shape.coordinates());
        ensure!(found >= needed, Invalid, "an {} has {needed} coordinates, not {found}", ty.name());
        Ok(self.with_lanes(at, needed))
    }

    /// `x` cut short, or padded with zeros.
    fn with_lanes(&mut self, x: Value, count: u16) -> Value {
        let ty = self.b.ty(x);
        if ty.lanes == count {
            return x;
        }
        let mut lanes: Vec<_> = (0..ty.lanes.min(count)).map(|at| self.b.extract(x, at)).collect();
        lanes.resize(count.into(), self.b.constant(ty.element(), 0));
        self.b.build(&lanes)
    }
}

/// Takes those that change nothing: an image has one level, and its format knows its sign.
fn check_image_operands(operands: &mut Operands<'_>) -> Result<()> {
    let harmless = ImageOperands::LOD
        | ImageOperands::SIGN_EXTEND
        | ImageOperands::ZERO_EXTEND
        | ImageOperands::NONTEMPORAL;
    let others = ImageOperands::from_bits_retain(operands.optional().unwrap_or(0)) - harmless;
    ensure!(others.is_empty(), Unsupported, "{others:?}");
    Ok(())
}
