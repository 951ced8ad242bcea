//! Buffers and sub-buffers.

use std::sync::Arc;

use offramp_runtime::{Address, Location};
use opencl_sys::{self as cl, cl_mem_flags};
use parking_lot::Mutex;

use super::storage::Storage;
use super::{Access, Context, Destructors, command};
use crate::error::Result;
use crate::ffi::{HostPointer, Properties};
use crate::handle::{self, Name, Object, object};

pub(crate) struct Buffer {
    name: Name<Self>,
    pub(crate) context: Arc<Context>,
    pub(crate) flags: cl_mem_flags,
    pub(crate) properties: Properties,
    /// Where it starts in its parent.
    pub(crate) offset: usize,
    pub(crate) size: usize,
    /// Its first byte in the caller's memory, with `CL_MEM_USE_HOST_PTR`.
    pub(crate) given: Option<Address>,
    pub(crate) mappings: Mutex<Vec<Mapping>>,
    pub(crate) destructors: Destructors,
    backing: Backing,
}
object!(Buffer, "buffer", CL_INVALID_MEM_OBJECT);

enum Backing {
    Own(Storage),
    Parent(Arc<Buffer>),
}

/// A range of a buffer that the host may touch.
#[derive(Clone, Copy)]
pub(crate) struct Mapping {
    pub(crate) view: Location,
    pub(crate) offset: usize,
    pub(crate) len: usize,
    pub(crate) access: Access,
}

impl Buffer {
    /// `host` has `size` bytes, and is given exactly if `flags` say to use or copy it.
    pub(crate) fn create(
        context: Arc<Context>,
        properties: Properties,
        flags: cl_mem_flags,
        size: usize,
        host: Option<HostPointer>,
    ) -> Result<Arc<Self>> {
        let host =
            host.map(|host| command::locate(context.devices.iter(), host, size)).transpose()?;
        let given = host.filter(|_| flags & cl::CL_MEM_USE_HOST_PTR != 0);
        let is_shared =
            given.is_some_and(|given| context.shared_bytes_at(given.address()) >= Some(size));
        let storage = Storage::new(Arc::clone(&context), size, given, is_shared);
        if let (Some(contents), None) = (host, given) {
            // SAFETY: the C caller vouches for a `HostPointer`, and the storage is new.
            unsafe { storage.load(contents) }?;
        }
        handle::create(|name| Self {
            name,
            context,
            flags,
            properties,
            offset: 0,
            size,
            given: given.map(Location::address),
            mappings: Mutex::default(),
            destructors: Destructors::default(),
            backing: Backing::Own(storage),
        })
    }

    /// A sub-buffer, whose range lies within this buffer.
    pub(crate) fn part(
        self: Arc<Self>,
        flags: cl_mem_flags,
        offset: usize,
        size: usize,
    ) -> Result<Arc<Self>> {
        handle::create(|name| Self {
            name,
            context: Arc::clone(&self.context),
            flags,
            properties: Properties::default(),
            offset,
            size,
            given: self.given.map(|address| address + offset as Address),
            mappings: Mutex::default(),
            destructors: Destructors::default(),
            backing: Backing::Parent(self),
        })
    }

    pub(crate) fn parent(&self) -> Option<&Self> {
        match &self.backing {
            Backing::Own(_) => None,
            Backing::Parent(parent) => Some(parent),
        }
    }

    pub(crate) fn shares_storage(&self, other: &Self) -> bool {
        std::ptr::eq(self.storage(), other.storage())
    }

    /// Where a map of the bytes from `offset` points.
    pub(crate) fn host_view(&self, offset: usize) -> Result<Location> {
        Ok(self.storage().host_view()?.add(self.offset + offset))
    }

    /// What overwriting `len` of its bytes does to the storage.
    pub(super) fn overwriting(&self, len: usize) -> Access {
        if len == self.parent().unwrap_or(self).size { Access::Replace } else { Access::Write }
    }

    #[inline]
    pub(super) fn storage(&self) -> &Storage {
        match &self.backing {
            Backing::Own(storage) => storage,
            Backing::Parent(parent) => parent.storage(),
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let handle = self.handle();
        self.destructors.run(handle);
    }
}
