//! The image and sampler arguments of a launch: what its code is specialised on, and its textures.

use offramp_compiler::ir::KernelInfo;
use offramp_compiler::ir::image::{Descriptor, Sampler};
use offramp_compiler::{Bindings, Hidden, Launch};
use offramp_core::Result;
use smallvec::SmallVec;

use super::Call;
use crate::program::ParamKind;
use crate::program::args::mismatch;
use crate::{Memory, Queue};

/// What the call's code may assume about its images and samplers.
///
/// # Errors
/// If the call does not list exactly the images that its block describes, or one is not of
/// the shape that the kernel declares.
pub(super) fn bindings(call: &Call<'_>, declared: &KernelInfo) -> Result<Bindings> {
    let (mut bindings, mut images) = (Bindings::new(), call.images.iter());
    for (index, param) in call.kernel.params().iter().enumerate() {
        let bytes = &call.args[param.offset..][..param.size];
        match param.kind {
            ParamKind::Sampler => {
                bindings.push(Sampler::from_bits(bytes[0].into()).to_bits() as u16);
            }
            ParamKind::Image => {
                let image = images.next().map(|arg| arg.image);
                let image = image.filter(|one| Descriptor::to_bytes(one.descriptor()) == bytes);
                let refusal = || mismatch(call.kernel, format!("argument {index} is no image"));
                let image = image.ok_or_else(refusal)?;
                let given = image.layout().kind();
                if let Some(wanted) = declared.args[index].image.filter(|one| one.shape != given) {
                    let wanted = wanted.name();
                    let reason =
                        format!("argument {index} is an `image{given}_t`, not an `{wanted}`");
                    return Err(mismatch(call.kernel, reason));
                }
                bindings.push(image.descriptor().binding);
            }
            _ => {}
        }
    }
    Ok(bindings)
}

/// Readies the textures that `layout` asks for and writes their handles into `block`. The launch
/// must list the result among the memory that it reads.
///
/// # Safety
/// As [`Portable::launch`](super::Portable::launch), and `call` has passed [`bindings`].
pub(super) unsafe fn bind_textures(
    queue: &Queue,
    call: &Call<'_>,
    layout: &Launch,
    block: &mut [u8],
) -> Result<SmallVec<[Memory; 2]>> {
    let mut tokens = SmallVec::new();
    for &(hidden, offset) in &layout.hidden {
        let Hidden::Texture { arg, sampler } = hidden else { continue };
        let earlier = &call.kernel.params()[..usize::from(arg)];
        let image = call.images[earlier.iter().filter(|one| one.kind == ParamKind::Image).count()];
        // SAFETY: the caller vouches that the launch may read the image.
        let token = unsafe { image.texture(queue, Sampler::from_bits(sampler.into()), call.uses) }?;
        block[offset as usize..][..size_of::<u64>()]
            .copy_from_slice(&token.address().to_le_bytes());
        tokens.push(token);
    }
    Ok(tokens)
}
