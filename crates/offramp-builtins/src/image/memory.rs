//! An image's descriptor, and the loads and stores of its texels.

use std::mem::offset_of;

use offramp_ir::image::{Binding, Descriptor};
use offramp_ir::{BinaryOp, Builder, Flags, ImageShape, IntCmp, Op, Type, Value};

use crate::emit::Emit;

/// A texel is moved as `i32` words, of which one that is shorter fills the low bits.
pub(super) const WORD_BYTES: u32 = 4;

/// One of a kernel's image arguments.
pub(super) struct Image {
    /// Its place among the arguments.
    pub(super) arg: u16,
    /// The parameter, which lowering makes the address of the first texel.
    pub(super) data: Value,
    /// Where its descriptor is in the argument block.
    pub(super) offset: u32,
    pub(super) binding: Binding,
    pub(super) is_read_only: bool,
    /// Whether vectors of work-items share one base address, and want one narrow offset each.
    pub(super) is_gathered: bool,
}

/// The way that a coordinate runs through memory.
#[derive(Clone, Copy)]
enum Axis {
    Texels,
    Rows,
    Slices,
}

fn axes(shape: ImageShape) -> &'static [Axis] {
    match shape {
        ImageShape::D1 | ImageShape::D1Buffer => &[Axis::Texels],
        ImageShape::D1Array => &[Axis::Texels, Axis::Slices],
        ImageShape::D2 => &[Axis::Texels, Axis::Rows],
        ImageShape::D2Array | ImageShape::D3 => &[Axis::Texels, Axis::Rows, Axis::Slices],
    }
}

impl Image {
    /// Reads the descriptor's field at `offset`, which is a `stored`, as the integer `ty`.
    fn field(&self, b: &mut Builder<'_>, offset: usize, stored: Type, ty: Type) -> Value {
        let field = b.push(Op::Arg(self.offset + offset as u32), stored, &[]);
        b.resize(field, ty, false)
    }

    /// The `i32` extent along each coordinate.
    pub(super) fn sizes(&self, b: &mut Builder<'_>, shape: ImageShape) -> Vec<Value> {
        let size = |axis: &Axis| match axis {
            Axis::Texels => self.field(b, offset_of!(Descriptor, width), Type::I32, Type::I32),
            Axis::Rows => self.field(b, offset_of!(Descriptor, height), Type::I32, Type::I32),
            Axis::Slices => self.field(b, offset_of!(Descriptor, depth), Type::I16, Type::I32),
        };
        axes(shape).iter().map(size).collect()
    }

    fn texel_bytes(&self) -> u32 {
        self.binding.format.bytes() as u32
    }

    /// The type in which a whole texel is loaded or stored.
    fn texel_type(&self) -> Type {
        match self.texel_bytes() {
            1 => Type::I8,
            2 => Type::I16,
            bytes => Type::I32.with_lanes((bytes / WORD_BYTES) as u16),
        }
    }

    /// The address of a texel that is inside the image. Offsets have 32 bits if that is enough,
    /// and x is added last, so that the taps of a filter share their rows.
    fn address(&self, b: &mut Builder<'_>, shape: ImageShape, at: &[Value]) -> Value {
        let ty = if self.binding.is_small { Type::I32 } else { Type::I64 };
        let mut offset = b.constant(ty, 0);
        for (axis, &index) in axes(shape).iter().zip(at).rev() {
            let pitch = match axis {
                Axis::Texels if self.is_gathered => b.constant(ty, self.texel_bytes().into()),
                Axis::Texels => {
                    let row = b.ptr_index(self.data, offset, 1);
                    return b.ptr_index(row, index, self.texel_bytes().into());
                }
                Axis::Rows => self.field(b, offset_of!(Descriptor, row_pitch), Type::I32, ty),
                Axis::Slices => self.field(b, offset_of!(Descriptor, slice_pitch), Type::I64, ty),
            };
            let index = b.resize(index, ty, true);
            let step = b.push_with(Op::Binary(BinaryOp::Mul), ty, &[index, pitch], Flags::NSW);
            offset = b.push_with(Op::Binary(BinaryOp::Add), ty, &[step, offset], Flags::NSW);
        }
        b.ptr_index(self.data, offset, 1)
    }

    /// The words of a texel that is inside the image.
    pub(super) fn load(&self, b: &mut Builder<'_>, shape: ImageShape, at: &[Value]) -> Vec<Value> {
        let (address, ty) = (self.address(b, shape, at), self.texel_type());
        let flags = if self.is_read_only { Flags::INVARIANT } else { Flags::empty() };
        let texel = b.push_with(Op::Load { align: ty.bytes() }, ty, &[address], flags);
        b.lanes_of(texel).into_iter().map(|word| b.resize(word, Type::I32, false)).collect()
    }

    /// Stores the words of a texel, unless that is outside the image.
    pub(super) fn store_if_inside(
        &self,
        b: &mut Builder<'_>,
        shape: ImageShape,
        at: &[Value],
        words: &[Value],
    ) {
        let mut is_inside = b.constant(Type::I1, 1);
        for (&index, size) in at.iter().zip(self.sizes(b, shape)) {
            let fits = b.icmp(IntCmp::Ult, index, size);
            is_inside = b.binary(BinaryOp::And, is_inside, fits);
        }
        b.when(is_inside, |b| {
            let (address, ty) = (self.address(b, shape, at), self.texel_type());
            let words = b.build(words);
            let texel = b.resize(words, ty, false);
            b.store(address, texel, ty.bytes());
        });
    }
}
