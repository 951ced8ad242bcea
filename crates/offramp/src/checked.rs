//! Checked kernels, and the launch that needs no `unsafe`.

use offramp_runtime::trace;

use crate::{Args, Kernel, Program, Queue, Range, Result};

/// A kernel that cannot leave its arguments, and so is safe to [run](Queue::run).
///
/// Its code tests each access against the bounds and writability of the argument that the pointer
/// came from. An access that fails is not made, and the launch ends in
/// [`Error::KernelFault`](crate::Error::KernelFault), which gives the line and the work-item.
#[derive(Clone, Debug)]
pub struct CheckedKernel(Kernel);

impl CheckedKernel {
    /// Its name, parameters and limits.
    pub fn kernel(&self) -> &Kernel {
        &self.0
    }
}

impl Kernel {
    /// This kernel with every access checked. It is compiled at its first launch.
    ///
    /// # Errors
    /// For a native kernel, and for one with a pointer that cannot be traced to what it points
    /// into, such as one read from a buffer. The error gives the line.
    pub fn checked(&self) -> Result<CheckedKernel> {
        self.0.safe().map(Kernel).map(CheckedKernel)
    }
}

impl Program {
    /// The same program, with kernels that report their mistakes as `OFFRAMP_CHECK` makes all do.
    /// Unlike [`Kernel::checked`] it takes any portable kernel, and launches stay `unsafe`.
    ///
    /// ```
    /// let device = offramp::Device::host()?;
    /// let program = device.compile("kernel void clash(global int *x) { *x = get_global_id(0); }")?;
    /// let clash = program.with_check(offramp::Check::Race).kernel("clash")?.checked()?;
    ///
    /// let queue = device.queue()?;
    /// queue.run(&clash, 2, (&mut queue.buffer::<i32>(1)?,))?;
    /// assert!(queue.sync().unwrap_err().to_string().contains("data race"));
    /// # Ok::<(), offramp::Error>(())
    /// ```
    #[must_use]
    pub fn with_check(&self, check: Check) -> Self {
        Self(self.0.with_check(match check {
            Check::Bounds => offramp_runtime::Check::Bounds,
            Check::Race => offramp_runtime::Check::Race,
        }))
    }
}

impl Queue {
    /// Enqueues `kernel` over `range`, safely. A mistake in the kernel is an error of the first wait
    /// that covers the launch, and the queue stays usable.
    ///
    /// ```
    /// let device = offramp::Device::best()?;
    /// let program = device.compile("kernel void mark(global int *x) { x[get_global_id(0)] = 1; }")?;
    /// let (queue, mark) = (device.queue()?, program.kernel("mark")?.checked()?);
    /// let mut x = queue.buffer::<i32>(3)?;
    ///
    /// queue.run(&mark, 4, (&mut x,))?;
    /// assert_eq!(queue.sync().unwrap_err().kind(), offramp::ErrorKind::KernelFault);
    ///
    /// queue.run(&mark, 3, (&mut x,))?;
    /// assert_eq!(queue.download(&x)?, [1, 1, 1]);
    /// # Ok::<(), offramp::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the count, size or kind of an argument is wrong, or the range passes a limit.
    pub fn run(
        &self,
        kernel: &CheckedKernel,
        range: impl Into<Range>,
        args: impl Args,
    ) -> Result<()> {
        let _call = trace::call("Queue::run");
        let range = range.into();
        args.with_raw(|args| self.0.run(&kernel.0.0, &range.0, args))
    }
}

/// What [`Program::with_check`] looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Check {
    /// Accesses that are out of bounds, misaligned, null or to freed memory, and barriers that only
    /// some work-items reach.
    Bounds,
    /// Those, and on the host also two work-items that race for an address.
    Race,
}
