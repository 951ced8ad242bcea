//! The contract between the compiler and its code generators.

use crate::{Arch, Function, Result, Target};

/// Read-only bytes that go into the generated code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConstantData {
    /// All of them; at least one.
    pub bytes: Vec<u8>,
    /// A power of two.
    pub align: u32,
}

/// One variant of one kernel, ready to translate.
///
/// The function is verified and holds only core operations that the [`Target`] takes. It calls
/// nothing and returns nothing. Its blocks are reachable and in reverse post-order, its control
/// flow is reducible, and a block with phis is entered only by `jump`.
///
/// - On a GPU it runs one work-item, has no parameters, and reads the argument block with `arg`.
/// - On the host it runs one work-group. Its parameters are those of a native kernel's entry
///   point, and it has none of the operations that are core only on GPUs. All spaces share one
///   set of addresses, but accesses through two different spaces other than generic never overlap.
#[derive(Clone, Debug)]
pub struct LoweredKernel {
    /// The code. Its name is a plain C identifier, and is the kernel's name for the backend.
    pub function: Function,
    /// What each `GlobalAddr` points at, in the constant space.
    pub constants: Vec<ConstantData>,
    /// The size of the argument block, without tail padding. May be 0.
    pub arg_bytes: u32,
    /// The alignment of the argument block.
    pub arg_align: u32,
    /// The bytes of the kernel's own local variables.
    pub static_local_bytes: u32,
    /// Their alignment, at most 128.
    pub static_local_align: u32,
    /// On the host, the bytes of scratch needed for a group as a whole.
    pub arena_bytes_per_group: u64,
    /// On the host, the bytes of scratch needed for each work-item of a group.
    pub arena_bytes_per_item: u64,
    /// The group size of every launch, if it is fixed.
    pub group_size: Option<[u32; 3]>,
    /// The source files that locations name.
    pub files: Vec<String>,
}

/// Translates lowered kernels into code that a backend loads.
pub trait CodeGenerator: Send + Sync {
    /// A short name for people, such as `cranelift`.
    fn name(&self) -> &str;

    /// Changes whenever the output might, for cache keys. Must be cheap: loads no library.
    fn identity(&self) -> String;

    /// Describes `processor`, or gives `None` if this generator cannot serve it. For the host an
    /// empty name means the CPU of this process. Must be cheap: loads no library.
    fn target(&self, arch: Arch, processor: &str) -> Option<Target>;

    /// Does now, while the caller has time to spare, what the first [`generate`](Self::generate)
    /// would have to do first. That call reports any failure.
    fn prepare(&self) {}

    /// The bytes that the target's backend loads.
    ///
    /// # Errors
    /// [`Error::Codegen`](crate::Error::Codegen), with the cause.
    fn generate(&self, kernel: &LoweredKernel, target: &Target) -> Result<Vec<u8>>;

    /// The generator's own text form of the kernel, for people to read.
    ///
    /// # Errors
    /// As [`generate`](Self::generate).
    fn listing(&self, kernel: &LoweredKernel, target: &Target) -> Result<String>;
}
