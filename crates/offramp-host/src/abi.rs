//! The Rust side of `include/offramp_host.h`.

pub(crate) const VERSION: u32 = 1;
/// The alignment of the argument block and of a group's memories.
pub(crate) const ALIGNMENT: usize = 128;
pub(crate) const ENTRY_PREFIX: &str = "offramp_entry_";
pub(crate) const DESCRIPTOR_PREFIX: &str = "offramp_kernel_";

/// `offramp_entry`.
pub(crate) type Entry = unsafe extern "C" fn(args: *const u8, group: *const Group);

/// `offramp_group`.
#[repr(C)]
pub(crate) struct Group {
    pub(crate) id: [u32; 3],
    pub(crate) count: [u32; 3],
    pub(crate) size: [u32; 3],
    pub(crate) dynamic_local_bytes: u32,
    pub(crate) dynamic_local: *mut u8,
    pub(crate) static_local: *mut u8,
    pub(crate) scratch: *mut u8,
}

/// `offramp_kernel`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Descriptor {
    pub(crate) abi_version: u32,
    pub(crate) param_count: u32,
    pub(crate) static_local_bytes: u64,
    pub(crate) group_scratch_bytes: u64,
    pub(crate) item_scratch_bytes: u64,
}
