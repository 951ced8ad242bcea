//! Programs and kernels.

use crate::{Buffer, Device, Occupancy, Param, Pod, Result};

impl Device {
    /// Loads a native binary: PTX, a cubin or a fatbin on NVIDIA, a code object or an offload bundle
    /// on AMD, a shared object on the host. `bytes` may be freed at once.
    ///
    /// # Safety
    /// The binary is code that runs unchecked, as a shared library does. Its global constructors
    /// and destructors must be sound, whatever its variables hold, and it must describe its
    /// variables truthfully.
    ///
    /// # Errors
    /// [`Error::InvalidBinary`](crate::Error::InvalidBinary) says what was found and what the
    /// device wants.
    pub unsafe fn load_native(self, bytes: &[u8]) -> Result<Program> {
        // SAFETY: the contracts are the same.
        unsafe { self.0.load_native(bytes) }.map(Program)
    }
}

/// Kernels and global variables on one device. Clones are the same program.
///
/// ```
/// let device = offramp::Device::best()?;
/// let program = device.compile("global int total; kernel void add(int n) { total += n; }")?;
/// let (queue, add) = (device.queue()?, program.kernel("add")?);
/// assert_eq!(add.params()[0].name.as_deref(), Some("n"));
///
/// queue.run(&add.checked()?, 1, (5,))?;
/// assert_eq!(queue.download(&program.variable::<i32>("total")?)?, [5]);
/// # Ok::<(), offramp::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Program(pub(crate) offramp_runtime::Program);

impl Program {
    /// The device that it is loaded on.
    pub fn device(&self) -> Device {
        Device(self.0.device())
    }

    /// The names of its kernels.
    pub fn kernel_names(&self) -> Vec<&str> {
        self.0.kernel_names()
    }

    /// The kernel called `name`, which keeps the program loaded.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        self.0.kernel(name).map(Kernel)
    }

    /// The global variable called `name`, as a buffer that keeps the program loaded.
    ///
    /// The runtime does not know which launches use a variable, so order them against it with a
    /// queue or an event.
    ///
    /// # Errors
    /// If there is no such variable, or it is not a whole, aligned number of `T`s.
    pub fn variable<T: Pod>(&self, name: &str) -> Result<Buffer<T>> {
        Buffer::over(name, self.0.variable(name)?)
    }
}

/// A function that a queue can [launch](crate::Queue::launch).
#[derive(Clone, Debug)]
pub struct Kernel(pub(crate) offramp_runtime::Kernel);

impl Kernel {
    /// The device that it runs on.
    pub fn device(&self) -> Device {
        Device(self.0.device())
    }

    /// Its name.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// Its parameters, in order.
    pub fn params(&self) -> &[Param] {
        self.0.params()
    }

    /// The most work-items that one of its groups can have.
    pub fn max_group_size(&self) -> Result<usize> {
        Ok(self.0.limits()?.max_group_size as usize)
    }

    /// The bytes of local memory that it declares for each group.
    pub fn local_memory(&self) -> Result<usize> {
        Ok(self.0.limits()?.static_local as usize)
    }

    /// The group size that keeps the device busiest, when each group gets `local_bytes` of local
    /// memory on top of what the kernel declares.
    pub fn occupancy(&self, local_bytes: usize) -> Result<Occupancy> {
        self.0.occupancy(local_bytes)
    }
}
