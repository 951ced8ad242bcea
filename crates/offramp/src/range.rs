//! The shape of a launch.

use offramp_runtime::Range as Raw;

mod sealed {
    pub trait Extent {
        fn axes(&self) -> &[usize];
    }
}

/// A size along one to three axes: a `usize`, or an array of up to three.
pub trait Extent: sealed::Extent {}

impl<T: sealed::Extent> Extent for T {}

impl sealed::Extent for usize {
    fn axes(&self) -> &[usize] {
        std::slice::from_ref(self)
    }
}

impl<const N: usize> sealed::Extent for [usize; N] {
    fn axes(&self) -> &[usize] {
        const { assert!(N >= 1 && N <= 3, "a launch has one to three axes") };
        self
    }
}

/// The work-items of a launch. Any [`Extent`] converts to one.
///
/// A portable kernel runs exactly these work-items. A native kernel runs in whole groups, so its
/// range is rounded up and it must check its own bounds.
///
/// ```
/// use offramp::Range;
///
/// assert_eq!(Range::new([640, 480]).group([16, 8]), Range::groups([40, 60], [16, 8]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range(pub(crate) Raw);

impl Range {
    /// This many work-items, in groups of a size that the runtime chooses.
    #[inline]
    pub fn new(items: impl Extent) -> Self {
        let dimensions = items.axes().len() as u32;
        Self(Raw { dimensions, items: padded(&items, 1), offset: [0; 3], group: None })
    }

    /// `count` groups of `size` work-items each, as CUDA's grid and block.
    #[inline]
    pub fn groups<E: Extent>(count: E, size: E) -> Self {
        let size_along = padded(&size, 1);
        let mut range = Self::new(count).group(size);
        range.0.items =
            std::array::from_fn(|axis| range.0.items[axis].saturating_mul(size_along[axis]));
        range
    }

    /// Sets the size of a work-group.
    #[inline]
    #[must_use]
    pub fn group(mut self, size: impl Extent) -> Self {
        self.0.dimensions = self.0.dimensions.max(size.axes().len() as u32);
        self.0.group = Some(padded(&size, 1).map(|size| size.try_into().unwrap_or(u32::MAX)));
        self
    }

    /// Sets the global id of the first work-item. Only portable kernels take one.
    #[must_use]
    pub fn offset(mut self, offset: impl Extent) -> Self {
        self.0.dimensions = self.0.dimensions.max(offset.axes().len() as u32);
        self.0.offset = padded(&offset, 0);
        self
    }
}

impl<E: Extent> From<E> for Range {
    #[inline]
    fn from(items: E) -> Self {
        Self::new(items)
    }
}

#[inline]
fn padded(extent: &impl Extent, missing: u64) -> [u64; 3] {
    std::array::from_fn(|axis| extent.axes().get(axis).map_or(missing, |&size| size as u64))
}
