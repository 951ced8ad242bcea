//! Image reads, writes and queries, specialised on the formats and samplers of one launch.
//!
//! This module finds which image and sampler each operation is of. [`sample`] turns coordinates
//! into texels and weights, [`memory`] reaches a texel, and [`texel`] converts it. [`texture`]
//! stands in for all three where a GPU's texture units do better.
//!
//! No coordinate leads outside the image: each is clamped as an integer last of all, and a write
//! beyond the edge is skipped.

mod memory;
mod sample;
mod texel;
mod texture;

use std::collections::BTreeSet;

use offramp_ir::image::{Binding, Sampler};
use offramp_ir::lower::lay_out_params;
use offramp_ir::{
    Access, ArgKind, Builder, Error, Fences, FuncId, Function, ImageOp, ImageType, Inst, IntCmp,
    Module, Op, Result, Target, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use self::memory::Image;
use self::texel::Codec;
use crate::emit::Emit;

/// Replaces the image operations in the first function of `module`, a kernel that calls nothing
/// and has been optimised. Run [`expand`](crate::expand) afterwards.
///
/// `bindings` are those of a [`Variant`](offramp_ir::lower::Variant). Where the kernel chooses an
/// image or a sampler as it runs, there is a branch to the code for each.
///
/// # Errors
/// [`Error::Unsupported`] if an image or sampler comes from anywhere but an argument or a constant.
pub fn expand_images(module: &mut Module, bindings: &[u16], target: &Target) -> Result<()> {
    let kernel = FuncId(0);
    let func = &module[kernel];
    if !func.placed().any(|value| matches!(func[value].op, Op::Image(..))) {
        return Ok(());
    }
    let mut func = std::mem::replace(&mut module[kernel], Function::new("", &[], Type::VOID));
    let images = bind(&mut func, bindings, target)?;
    let codec = Codec::new(module, images.values().map(|image| image.binding.format), target);
    let expander = Expander { images, codec, target };
    func.try_rewrite(|b, value| expander.instruction(b, value))?;
    module[kernel] = func;
    Ok(())
}

/// Replaces each sampler parameter by its bits, and each image parameter by a constant that is its
/// key in the result.
fn bind(func: &mut Function, bindings: &[u16], target: &Target) -> Result<FxHashMap<u64, Image>> {
    let args = func.kernel.as_ref().map(|info| info.args.clone()).unwrap_or_default();
    let params = lay_out_params(&func.name, &args)?;
    let mut bindings = bindings.iter().copied();
    let (mut images, mut constants) = (FxHashMap::default(), FxHashMap::default());
    for (index, (arg, param)) in args.iter().zip(params).enumerate() {
        let value = func.params()[index];
        let bits = match arg.kind {
            ArgKind::Sampler => bindings.next().unwrap_or_default().into(),
            ArgKind::Image => {
                let image = Image {
                    arg: index as u16,
                    data: value,
                    offset: param.offset,
                    binding: bindings.next().and_then(Binding::from_bits).unwrap_or_default(),
                    is_read_only: arg.access == Access::ReadOnly,
                    is_gathered: target.is_host(),
                };
                // Zero is the null pointer.
                let key = index as u64 + 1;
                images.insert(key, image);
                key
            }
            _ => continue,
        };
        constants.insert(value, func.constant(func.ty(value), bits));
    }
    func.map_operands(|value| constants.get(&value).copied().unwrap_or(value));
    Ok(images)
}

struct Expander<'a> {
    images: FxHashMap<u64, Image>,
    codec: Codec,
    target: &'a Target,
}

impl Expander<'_> {
    fn instruction(&self, b: &mut Builder<'_>, value: Value) -> Result<Option<Value>> {
        match &mut b.func[value].op {
            &mut Op::Image(op, ty) => {
                let inst = b.func[value].clone();
                let result = dispatch(b, inst.args[0], |b, key| {
                    let image = self.images.get(&key).ok_or_else(|| untraceable(b.func))?;
                    self.operation(b, image, op, ty, &inst)
                });
                return result.map(Some);
            }
            // Images are global memory.
            Op::Barrier { fences, .. } | Op::Fence(_, _, fences)
                if fences.contains(Fences::IMAGE) =>
            {
                fences.insert(Fences::GLOBAL);
            }
            _ => {}
        }
        Ok(None)
    }

    fn operation(
        &self,
        b: &mut Builder<'_>,
        image: &Image,
        op: ImageOp,
        ty: ImageType,
        inst: &Inst,
    ) -> Result<Value> {
        let (format, shape) = (image.binding.format, ty.shape);
        let first_code = op.first_code().unwrap_or_default();
        Ok(match op {
            ImageOp::Read => {
                let at = b.lanes_of(inst.args[1]);
                let channels = sample::read(b, &self.codec, image, shape, &at);
                texel::color(b, format, &channels, inst.ty)
            }
            ImageOp::Sample => {
                let at = b.lanes_of(inst.args[2]);
                dispatch(b, inst.args[1], |b, bits| {
                    let sampler = Sampler::from_bits(bits as u32);
                    let channels = texture::sample(b, self.target, image, shape, sampler, &at)
                        .unwrap_or_else(|| {
                            sample::sample(b, &self.codec, image, shape, sampler, &at)
                        });
                    Ok(texel::color(b, format, &channels, inst.ty))
                })?
            }
            ImageOp::Write => {
                let at = b.lanes_of(inst.args[1]);
                let words = self.codec.encode(b, format, inst.args[2]);
                image.store_if_inside(b, shape, &at, &words);
                b.undef(Type::I32)
            }
            ImageOp::Size => {
                let sizes = image.sizes(b, shape);
                b.build(&sizes)
            }
            ImageOp::ChannelOrder => b.constant(inst.ty, first_code + format.order as u64),
            ImageOp::ChannelType => b.constant(inst.ty, first_code + format.channel as u64),
        })
    }
}

fn untraceable(func: &Function) -> Error {
    Error::Unsupported(format!(
        "`{}` uses an image or a sampler that is neither one of its arguments nor a constant",
        func.name
    ))
}

/// The constants among which selects and phis choose `value`, if they choose nothing else.
fn candidates(func: &Function, value: Value) -> Option<BTreeSet<u64>> {
    let (mut found, mut seen) = (BTreeSet::new(), FxHashSet::default());
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        let inst = &func[value];
        match inst.op {
            _ if !seen.insert(value) => {}
            Op::Const(bits) => _ = found.insert(bits),
            Op::Select => pending.extend_from_slice(&inst.args[1..]),
            Op::Phi(_) => pending.extend_from_slice(&inst.args),
            Op::Undef => {}
            _ => return None,
        }
    }
    Some(found)
}

/// Branches to what `each` builds for the constant that `selector` turns out to be.
fn dispatch(
    b: &mut Builder<'_>,
    selector: Value,
    mut each: impl FnMut(&mut Builder<'_>, u64) -> Result<Value>,
) -> Result<Value> {
    let mut others = candidates(b.func, selector).unwrap_or_default();
    let last = others.pop_last().ok_or_else(|| untraceable(b.func))?;
    if others.is_empty() {
        return each(b, last);
    }
    let after = b.add_block();
    let mut results = Vec::new();
    for bits in others {
        let [this, next] = [(); 2].map(|()| b.add_block());
        let is_this = b.icmp_imm(IntCmp::Eq, selector, bits);
        b.branch(is_this, this, next);
        b.block = this;
        let result = each(b, bits)?;
        results.push((b.block, result));
        b.jump(after);
        b.block = next;
    }
    let result = each(b, last)?;
    results.push((b.block, result));
    b.jump(after);
    b.block = after;
    Ok(b.phi(b.ty(result), &results))
}
