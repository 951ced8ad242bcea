//! The types, constants and instructions of images and samplers.

use offramp_ir::image::Sampler;
use offramp_ir::{Access, ImageOp, ImageShape, ImageType, Inst, Op, Type, Value};
use spirv::{Capability, Dim, ImageFormat, ImageOperands, Op as Spv};

use super::body::Body;
use super::encode::{Id, Output};
use crate::handle::Handle;
use crate::mapping;

/// The lanes of what a sampler reads, and of coordinates that number three.
const FULL_LANES: u16 = 4;
const COMPLETE: &str = "the table has a row for each";

impl Output {
    pub(super) fn handle_type(&mut self, handle: Handle) -> Id {
        self.capability(Capability::ImageBasic);
        let Handle::Image(image) = handle else { return self.declare_type(Spv::TypeSampler, &[]) };
        let (dim, arrayed) = mapping::IMAGE_SHAPES.spirv(image.shape).expect(COMPLETE);
        match dim {
            Dim::Dim1D => self.capability(Capability::Sampled1D),
            Dim::DimBuffer => self.capability(Capability::SampledBuffer),
            _ => {}
        }
        if image.access == Access::ReadWrite {
            self.capability(Capability::ImageReadWrite);
        }
        let access =
            mapping::ACCESSES.spirv(image.access).expect("the verifier refuses the others");
        let (multisampled, sampled) = (0, 0);
        let operands = [
            self.ty(Type::VOID),
            dim as u32,
            image.depth.into(),
            arrayed.into(),
            multisampled,
            sampled,
            ImageFormat::Unknown as u32,
            access as u32,
        ];
        self.declare_type(Spv::TypeImage, &operands)
    }

    /// The id of `constant`, which is a number or `undef`, where it stands for a handle.
    pub(super) fn handle_constant(&mut self, handle: Handle, constant: &Op) -> Id {
        let ty = self.handle_type(handle);
        let (Handle::Sampler, &Op::Const(bits)) = (handle, constant) else {
            return self.declare_constant(Spv::Undef, ty, &[]);
        };
        let sampler = Sampler::from_bits(bits as u32);
        let addressing = mapping::ADDRESSING.spirv(sampler.addressing).expect(COMPLETE);
        let filter = mapping::FILTERS.spirv(sampler.filter).expect(COMPLETE);
        self.capability(Capability::LiteralSampler);
        let operands = [addressing as u32, sampler.normalized.into(), filter as u32];
        self.declare_constant(Spv::ConstantSampler, ty, &operands)
    }
}

impl Body<'_, '_> {
    /// Writes an image operation whose operands have the ids `args`.
    pub(super) fn image(&mut self, value: Value, op: ImageOp, image: ImageType, args: &[Id]) {
        let inst = &self.func[value];
        let opcode = mapping::IMAGE_OPS.spirv(op).unwrap_or(Spv::ImageWrite);
        match op {
            ImageOp::Write => {
                let at = self.coordinates(inst.args[1]);
                self.emit(opcode, &[args[0], at, args[2]]);
            }
            ImageOp::Read => {
                let at = self.coordinates(inst.args[1]);
                self.define(value, opcode, &[args[0], at]);
            }
            ImageOp::Sample => self.sample(value, inst, image, args),
            ImageOp::Size if image.shape == ImageShape::D1Buffer => {
                self.define(value, Spv::ImageQuerySize, args);
            }
            ImageOp::Size => {
                let level = self.writer.out.word(0);
                self.define(value, opcode, &[args[0], level]);
            }
            ImageOp::ChannelOrder | ImageOp::ChannelType => {
                let ty = self.writer.out.ty(inst.ty);
                let number = self.temporary(ty, opcode, args);
                let first = self.writer.out.constant(inst.ty, op.first_code().unwrap_or(0));
                self.define(value, Spv::IAdd, &[number, first]);
            }
        }
    }

    fn sample(&mut self, value: Value, inst: &Inst, image: ImageType, args: &[Id]) {
        let at = self.coordinates(inst.args[2]);
        let out = &mut self.writer.out;
        let (image_type, level) =
            (out.handle_type(Handle::Image(image)), out.constant(Type::F32, 0));
        let pair_type = out.declare_type(Spv::TypeSampledImage, &[image_type]);
        let texel_type = out.ty(inst.ty.with_lanes(FULL_LANES));
        let pair = self.temporary(pair_type, Spv::SampledImage, &args[..2]);
        let operands = [pair, at, ImageOperands::LOD.bits(), level];
        if image.depth {
            let texel = self.temporary(texel_type, Spv::ImageSampleExplicitLod, &operands);
            self.define(value, Spv::CompositeExtract, &[texel, 0]);
        } else {
            self.define(value, Spv::ImageSampleExplicitLod, &operands);
        }
    }

    fn coordinates(&mut self, at: Value) -> Id {
        let (ty, id) = (self.func.ty(at), self.id(at));
        if ty.lanes.is_power_of_two() {
            return id;
        }
        let padded = self.writer.out.ty(ty.with_lanes(FULL_LANES));
        self.temporary(padded, Spv::VectorShuffle, &[id, id, 0, 1, 2, 2])
    }
}
