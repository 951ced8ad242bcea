//! Kernel arguments.

use offramp_runtime::{Access, Arg as Raw};

use crate::{Buffer, Image, Pod, Sampler, Slice, SliceMut};

mod sealed {
    use offramp_runtime::Arg as Raw;

    pub trait Arg {
        fn raw(&self) -> Raw<'_>;
    }

    pub trait Args {
        fn with_raw<R>(&self, launch: impl FnOnce(&[Raw<'_>]) -> R) -> R;
    }
}

/// One argument of a kernel.
///
/// | argument | parameter |
/// |---|---|
/// | any [`Pod`] value | a scalar, vector or struct of the same size |
/// | `&Buffer<T>`, [`Slice`] | a pointer that the kernel only reads through |
/// | `&mut Buffer<T>`, [`SliceMut`], `&mut SliceMut` | a pointer that it may write through |
/// | `&Image` | a `read_only` [image](Image) |
/// | `&mut Image` | a `write_only` or `read_write` image |
/// | [`Sampler`] | a `sampler_t` |
/// | [`Local`] | a `local` pointer, or a native kernel's dynamic shared memory |
#[diagnostic::on_unimplemented(
    note = "pass a `Pod` value, `&buffer`, `&mut buffer`, a slice of one, an image, a `Sampler` or `Local`"
)]
pub trait Arg: sealed::Arg {}

impl<T: sealed::Arg> Arg for T {}

/// All the arguments of a kernel: a tuple of up to 16 [`Arg`]s, or a slice of any number.
#[diagnostic::on_unimplemented(note = "pass a tuple, such as `(n, &x, &mut y)` or `(&mut y,)`")]
pub trait Args: sealed::Args {}

impl<T: sealed::Args> Args for T {}

/// Local (shared) memory that each work-group gets for the length of a launch.
///
/// ```
/// let device = offramp::Device::best()?;
/// let program = device.compile(
///     "kernel void reverse(global int *x, local int *scratch) {
///          size_t i = get_local_id(0);
///          scratch[i] = x[i];
///          barrier(CLK_LOCAL_MEM_FENCE);
///          x[i] = scratch[get_local_size(0) - 1 - i];
///      }",
/// )?;
/// let (queue, reverse) = (device.queue()?, program.kernel("reverse")?.checked()?);
/// let mut x = queue.upload(&[1, 2, 3])?;
/// queue.run(&reverse, offramp::Range::groups(1, 3), (&mut x, offramp::Local::of::<i32>(3)))?;
/// assert_eq!(queue.download(&x)?, [3, 2, 1]);
/// # Ok::<(), offramp::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Local(usize);

impl Local {
    /// Room for `len` elements of `T`.
    pub fn of<T>(len: usize) -> Self {
        Self(len.saturating_mul(size_of::<T>()))
    }
}

impl sealed::Arg for Local {
    fn raw(&self) -> Raw<'_> {
        Raw::Local(self.0)
    }
}

impl<T: Pod> sealed::Arg for T {
    fn raw(&self) -> Raw<'_> {
        Raw::Value(bytemuck::bytes_of(self))
    }
}

impl<'a, T: Pod> Slice<'a, T> {
    #[inline]
    fn raw_for(self, access: Access) -> Raw<'a> {
        Raw::Memory {
            memory: self.memory,
            offset: self.byte_offset(),
            len: self.byte_len(),
            access,
        }
    }
}

impl<T: Pod> sealed::Arg for &Buffer<T> {
    fn raw(&self) -> Raw<'_> {
        Slice::from(*self).raw_for(Access::Read)
    }
}

impl<T: Pod> sealed::Arg for &mut Buffer<T> {
    fn raw(&self) -> Raw<'_> {
        Slice::from(&**self).raw_for(Access::Write)
    }
}

impl<T: Pod> sealed::Arg for Slice<'_, T> {
    fn raw(&self) -> Raw<'_> {
        self.raw_for(Access::Read)
    }
}

impl<T: Pod> sealed::Arg for SliceMut<'_, T> {
    fn raw(&self) -> Raw<'_> {
        self.0.raw_for(Access::Write)
    }
}

impl<T: Pod> sealed::Arg for &mut SliceMut<'_, T> {
    fn raw(&self) -> Raw<'_> {
        self.0.raw_for(Access::Write)
    }
}

impl sealed::Arg for &Image {
    fn raw(&self) -> Raw<'_> {
        Raw::Image { image: &self.view, memory: &self.memory, access: Access::Read }
    }
}

impl sealed::Arg for &mut Image {
    fn raw(&self) -> Raw<'_> {
        Raw::Image { image: &self.view, memory: &self.memory, access: Access::Write }
    }
}

impl sealed::Arg for Sampler {
    fn raw(&self) -> Raw<'_> {
        Raw::Sampler(self.0)
    }
}

impl sealed::Args for &[&dyn Arg] {
    fn with_raw<R>(&self, launch: impl FnOnce(&[Raw<'_>]) -> R) -> R {
        let raw: smallvec::SmallVec<[Raw<'_>; 32]> = self.iter().map(|arg| arg.raw()).collect();
        launch(&raw)
    }
}

/// Implements `Args` for the tuple of these types and for every shorter one.
macro_rules! tuples {
    ($($first:ident $($rest:ident)*)?) => {
        impl<$($first: Arg, $($rest: Arg),*)?> sealed::Args for ($($first, $($rest,)*)?) {
            #[inline]
            #[allow(non_snake_case, reason = "each element is named after its type")]
            fn with_raw<R>(&self, launch: impl FnOnce(&[Raw<'_>]) -> R) -> R {
                let ($($first, $($rest,)*)?) = self;
                launch(&[$($first.raw(), $($rest.raw()),*)?])
            }
        }
        $(tuples!($($rest)*);)?
    };
}

tuples!(A B C D E F G H I J K L M N O P);
