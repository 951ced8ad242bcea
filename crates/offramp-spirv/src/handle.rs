//! What SPIR-V has types for and the IR does not.

use offramp_ir::{ArgInfo, ArgKind, ImageType, Space, Type};

/// An image or a sampler.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Handle {
    Image(ImageType),
    Sampler,
}

impl Handle {
    /// The handle that a kernel's argument is, if it is one.
    pub(crate) fn of(arg: &ArgInfo) -> Option<Self> {
        arg.image.map(Self::Image).or((arg.kind == ArgKind::Sampler).then_some(Self::Sampler))
    }

    /// The type of the IR's value.
    pub(crate) fn ty(self) -> Type {
        match self {
            Self::Image(_) => Type::ptr(Space::Global),
            Self::Sampler => Type::I32,
        }
    }

    /// A kernel's argument of this type.
    pub(crate) fn argument(self) -> ArgInfo {
        match self {
            Self::Image(image) => ArgInfo::of_image(image),
            Self::Sampler => {
                ArgInfo { type_name: "sampler_t".into(), ..ArgInfo::new(ArgKind::Sampler) }
            }
        }
    }
}
