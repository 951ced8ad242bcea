//! Memory objects: buffers, sub-buffers, and the images that are laid out in either.

use std::ops::Range;
use std::sync::Arc;

use offramp_core::sync::Mutex;
use offramp_runtime::{Address, Location};
use opencl_sys::{self as cl, cl_mem_flags};

use super::image::Image;
use super::storage::Storage;
use super::{Access, Context, Destructors, Span, command};
use crate::error::{Result, require};
use crate::ffi::{HostPointer, Properties};
use crate::handle::{self, Name, Object, object};

/// The first contents of a buffer that is no larger, and that kernels both read and write.
///
/// OpenCL leaves them undefined, but programs keep counters and indices in such buffers and rely on
/// a GPU's fresh memory being zero. Ours is usually recycled.
static ZEROS: [u8; 4096] = [0; _];

pub(crate) struct Buffer {
    name: Name<Self>,
    pub(crate) context: Arc<Context>,
    pub(crate) flags: cl_mem_flags,
    pub(crate) properties: Properties,
    /// Where it starts in its storage.
    pub(crate) offset: usize,
    pub(crate) size: usize,
    /// Its first byte in the caller's memory, with `CL_MEM_USE_HOST_PTR`.
    pub(crate) given: Option<Address>,
    pub(crate) mappings: Mutex<Vec<Mapping>>,
    pub(crate) destructors: Destructors,
    /// Its views of the storage are dropped before that is.
    image: Option<Box<Image>>,
    backing: Backing,
}
object!(Buffer, "memory object", CL_INVALID_MEM_OBJECT);

enum Backing {
    Own(Storage),
    Parent(Arc<Buffer>),
}

/// Bytes of a buffer that the host may touch.
#[derive(Clone, Copy)]
pub(crate) struct Mapping {
    /// Where the first is. The others lie as they do in the buffer.
    pub(crate) view: Location,
    pub(crate) span: Span,
    pub(crate) access: Access,
}

impl Mapping {
    /// Whether both let the host write the same byte.
    pub(crate) fn clashes_with(&self, other: &Self) -> bool {
        self.access != Access::Read
            && other.access != Access::Read
            && self.span.overlaps(other.span)
    }
}

/// The caller's memory that a new object uses or copies.
#[derive(Clone, Copy)]
pub(super) struct Contents {
    pub(super) host: HostPointer,
    /// The bytes at `host`.
    pub(super) from: Span,
    /// Where they belong in the object.
    pub(super) to: Span,
}

impl Buffer {
    /// `host` has `size` bytes, and is given exactly if `flags` say to use or copy it.
    pub(crate) fn create(
        context: &Arc<Context>,
        properties: Properties,
        flags: cl_mem_flags,
        size: usize,
        host: Option<HostPointer>,
    ) -> Result<Arc<Self>> {
        let is_one_way = flags & (cl::CL_MEM_READ_ONLY | cl::CL_MEM_WRITE_ONLY) != 0;
        let zeros = HostPointer(ZEROS.as_ptr().cast_mut().cast());
        let host = host.or((size <= ZEROS.len() && !is_one_way).then_some(zeros));
        let all = Span::linear(0, size);
        let contents = host.map(|host| Contents { host, from: all, to: all });
        Self::owning(Self::storage_for(context, flags, size, contents)?, properties, flags, None)
    }

    pub(super) fn storage_for(
        context: &Arc<Context>,
        flags: cl_mem_flags,
        size: usize,
        contents: Option<Contents>,
    ) -> Result<Storage> {
        let context = Arc::clone(context);
        let Some(Contents { host, from, to }) = contents else {
            return Ok(Storage::new(context, size, None, false));
        };
        let host = command::locate(context.devices.iter(), host, from.len())?;
        if flags & cl::CL_MEM_USE_HOST_PTR != 0 {
            let is_shared = context.shared_bytes_at(host.address()) >= Some(size);
            return Ok(Storage::new(context, size, Some(host), is_shared));
        }
        let storage = Storage::new(context, size, None, false);
        // SAFETY: the C caller vouches for a `HostPointer`, and the storage is new.
        unsafe { storage.load(from.at(host), to) }?;
        Ok(storage)
    }

    /// The object that is all of `storage`.
    pub(super) fn owning(
        storage: Storage,
        properties: Properties,
        flags: cl_mem_flags,
        image: Option<Box<Image>>,
    ) -> Result<Arc<Self>> {
        handle::create(|name| Self {
            name,
            context: Arc::clone(&storage.context),
            flags,
            properties,
            offset: 0,
            size: storage.size,
            given: storage.given.map(Location::address),
            mappings: Mutex::default(),
            destructors: Destructors::default(),
            image,
            backing: Backing::Own(storage),
        })
    }

    /// An object in the `bytes` of this one, which lie within it.
    pub(crate) fn child(
        self: Arc<Self>,
        properties: Properties,
        flags: cl_mem_flags,
        bytes: Range<usize>,
        image: Option<Box<Image>>,
    ) -> Result<Arc<Self>> {
        handle::create(|name| Self {
            name,
            context: Arc::clone(&self.context),
            flags,
            properties,
            offset: self.offset + bytes.start,
            size: bytes.len(),
            given: self.given.map(|address| address + bytes.start as Address),
            mappings: Mutex::default(),
            destructors: Destructors::default(),
            image,
            backing: Backing::Parent(self),
        })
    }

    #[inline]
    pub(crate) fn image(&self) -> Option<&Image> {
        self.image.as_deref()
    }

    /// Refuses an image.
    #[inline]
    pub(crate) fn expect_plain(&self) -> Result {
        require!(self.image.is_none(), CL_INVALID_MEM_OBJECT, "an image is given for a buffer");
        Ok(())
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
        if len == self.storage().size { Access::Replace } else { Access::Write }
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
