//! Lending the program's own memory to a device, with no copy.

use std::marker::PhantomData;

use offramp_runtime::{Loan, Memory, trace};
use typed_arena::Arena;

use crate::{Device, Error, Pod, Result, Slice, SliceMut};

/// Lends memory to a device until the closure of [`Device::lend`] ends.
pub struct Lender<'data> {
    device: Device,
    loans: Arena<Loan>,
    /// Invariant, so that nothing shorter-lived than the whole call can be lent.
    data: PhantomData<&'data mut &'data ()>,
}

impl Device {
    /// Lets commands use the program's own slices in place, for the length of `body`. When it
    /// ends, by a panic too, this waits for every command that uses one. A recording that still
    /// names one can no longer be replayed.
    ///
    /// The host runs on lent memory at full speed. An NVIDIA GPU locks the pages and reaches them
    /// over the bus, which suits data that a kernel touches once. AMD GPUs refuse.
    ///
    /// ```
    /// let device = offramp::Device::best()?;
    /// let program = device.compile(
    ///     "kernel void square(global int *x) { x[get_global_id(0)] *= x[get_global_id(0)]; }",
    /// )?;
    /// let (queue, square) = (device.queue()?, program.kernel("square")?.checked()?);
    ///
    /// let mut numbers = vec![1, 2, 3];
    /// device.lend(|lender| {
    ///     let numbers = lender.slice_mut(&mut numbers)?;
    ///     queue.run(&square, numbers.len(), (numbers,))
    /// })?;
    /// assert_eq!(numbers, [1, 4, 9]);
    /// # Ok::<(), offramp::Error>(())
    /// ```
    ///
    /// Only what outlives the closure can be lent:
    ///
    /// ```compile_fail,E0597
    /// offramp::Device::best().unwrap().lend(|lender| {
    ///     let numbers = [1, 2, 3];
    ///     lender.slice(&numbers).map(drop)
    /// });
    /// ```
    ///
    /// # Errors
    /// That of `body`, or the failure of a command that was to write a slice.
    pub fn lend<'data, R, E: From<Error>>(
        self,
        body: impl FnOnce(&Lender<'data>) -> Result<R, E>,
    ) -> Result<R, E> {
        let _call = trace::call("Device::lend");
        let mut lender = Lender { device: self, loans: Arena::new(), data: PhantomData };
        let result = body(&lender)?;
        lender.loans.iter_mut().try_for_each(|loan| loan.memory().wait_written())?;
        Ok(result)
    }
}

impl<'data> Lender<'data> {
    /// The device that borrows.
    pub fn device(&self) -> Device {
        self.device
    }

    /// Lends `data` for commands to read.
    ///
    /// # Errors
    /// If a GPU cannot lock the memory, as when it has part of it on loan already, and in a
    /// [callback](crate::Queue::callback).
    pub fn slice<T: Pod>(&self, data: &'data [T]) -> Result<Slice<'_, T>> {
        let address = data.as_ptr().expose_provenance() as u64;
        // SAFETY: `data` is borrowed, and so unwritten, until after the lender drops its loans.
        let loan = unsafe { self.device.0.borrow_host(address, size_of_val(data), false) }?;
        Ok(Slice::whole(self.keep(loan)))
    }

    /// Lends `data` for commands to read and write.
    ///
    /// # Errors
    /// As [`Lender::slice`].
    pub fn slice_mut<T: Pod>(&self, data: &'data mut [T]) -> Result<SliceMut<'_, T>> {
        let address = data.as_mut_ptr().expose_provenance() as u64;
        // SAFETY: `data` is borrowed exclusively until after the lender drops its loans, and any
        // bits that a command leaves in it are a `T`.
        let loan = unsafe { self.device.0.borrow_host(address, size_of_val(data), true) }?;
        Ok(SliceMut(Slice::whole(self.keep(loan))))
    }

    pub(crate) fn keep(&self, loan: Loan) -> &Memory {
        self.loans.alloc(loan).memory()
    }
}

#[cfg(feature = "ndarray")]
impl<'data> Lender<'data> {
    /// Lends the elements of `array`, in row-major order, for commands to read.
    ///
    /// # Errors
    /// If they do not lie in that order with no gaps, and as [`Lender::slice`].
    pub fn array<T: Pod, D: ndarray::Dimension>(
        &self,
        array: impl Into<ndarray::ArrayView<'data, T, D>>,
    ) -> Result<Slice<'_, T>> {
        self.slice(array.into().to_slice().ok_or_else(not_row_major)?)
    }

    /// Lends the elements of `array`, in row-major order, for commands to read and write.
    ///
    /// ```
    /// let (device, mut grid) = (offramp::Device::best()?, ndarray::Array2::<f32>::zeros((2, 3)));
    /// let queue = device.queue()?;
    /// device.lend(|lender| queue.fill(lender.array_mut(grid.row_mut(1))?, 1.5))?;
    /// assert_eq!(grid, ndarray::array![[0.0, 0.0, 0.0], [1.5, 1.5, 1.5]]);
    /// # Ok::<(), offramp::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Lender::array`].
    pub fn array_mut<T: Pod, D: ndarray::Dimension>(
        &self,
        array: impl Into<ndarray::ArrayViewMut<'data, T, D>>,
    ) -> Result<SliceMut<'_, T>> {
        self.slice_mut(array.into().into_slice().ok_or_else(not_row_major)?)
    }
}

#[cfg(feature = "ndarray")]
fn not_row_major() -> Error {
    Error::InvalidValue(
        "cannot lend an array whose elements are not in row-major order with no gaps\n\
         help: lend its `.t()` if it is column-major, or else its `.as_standard_layout()`"
            .into(),
    )
}

impl std::fmt::Debug for Lender<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "lender to {}", self.device)
    }
}
