//! Rust values for C arguments. A pointer and the count that goes with it become one value.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;

use opencl_sys::{self as cl, cl_int, cl_uint};

use crate::error::{Result, require};
use crate::handle::{self, Object, Raw};

/// A value that is made from the C arguments `C`.
pub(super) trait FromC<C>: Sized {
    /// # Safety
    /// The pointers in `raw` are null or as OpenCL demands of these arguments, and the value is
    /// used no longer than that holds.
    unsafe fn from_c(raw: C) -> Result<Self>;
}

macro_rules! plain {
    ($($type:ty),*) => {$(
        impl FromC<$type> for $type {
            unsafe fn from_c(raw: $type) -> Result<Self> {
                Ok(raw)
            }
        }
    )*};
}
plain!(i32, u32, u64, usize, Raw, (usize, usize), (usize, usize, usize));

impl FromC<cl::cl_bool> for bool {
    unsafe fn from_c(raw: cl::cl_bool) -> Result<Self> {
        Ok(raw != cl::CL_FALSE)
    }
}

impl<T: Object> FromC<Raw> for Arc<T> {
    #[inline]
    unsafe fn from_c(raw: Raw) -> Result<Self> {
        handle::find(raw)
    }
}

impl<T: Object> FromC<Raw> for Option<Arc<T>> {
    unsafe fn from_c(raw: Raw) -> Result<Self> {
        (!raw.is_null()).then(|| handle::find(raw)).transpose()
    }
}

/// # Safety
/// `data` is null or points at `len` elements that last for `'a`.
pub(super) unsafe fn slice<'a, T>(data: *const T, len: usize) -> Option<&'a [T]> {
    // SAFETY: the caller's promise.
    (!data.is_null()).then(|| unsafe { std::slice::from_raw_parts(data, len) })
}

/// An array and its length, which must both be given or both be left out.
pub(crate) struct List<'a, T>(pub(crate) &'a [T]);

impl<T> FromC<(cl_uint, *const T)> for List<'_, T> {
    #[inline]
    unsafe fn from_c((len, data): (cl_uint, *const T)) -> Result<Self> {
        require!(data.is_null() == (len == 0), CL_INVALID_VALUE, "a list of {len} is at {data:p}");
        // SAFETY: the caller passes `len` elements.
        Ok(Self(unsafe { slice(data, len as usize) }.unwrap_or_default()))
    }
}

impl<T> FromC<(cl_uint, *mut T)> for List<'_, T> {
    unsafe fn from_c((len, data): (cl_uint, *mut T)) -> Result<Self> {
        // SAFETY: the contracts are the same.
        unsafe { Self::from_c((len, data.cast_const())) }
    }
}

impl List<'_, Raw> {
    pub(crate) fn objects<T: Object>(&self) -> Result<Vec<Arc<T>>> {
        self.0.iter().map(|&raw| handle::find(raw)).collect()
    }
}

/// Pointers, and a size for each unless the sizes are left out.
impl FromC<(cl_uint, *mut *const c_void, *const usize)> for Vec<(HostPointer, usize)> {
    unsafe fn from_c(
        (len, data, sizes): (cl_uint, *mut *const c_void, *const usize),
    ) -> Result<Self> {
        // SAFETY: both arrays have `len` elements.
        let (List(pointers), sizes) =
            unsafe { (List::from_c((len, data))?, slice(sizes, len as usize)) };
        let size = |index: usize| sizes.map_or(0, |sizes| sizes[index]);
        Ok(pointers
            .iter()
            .enumerate()
            .map(|(n, &at)| (HostPointer(at.cast_mut()), size(n)))
            .collect())
    }
}

/// Bytes, or `None` for a null pointer, with the size that was given either way.
pub(crate) struct Bytes<'a> {
    pub(crate) data: Option<&'a [u8]>,
    pub(crate) size: usize,
}

impl FromC<(usize, *const c_void)> for Bytes<'_> {
    #[inline]
    unsafe fn from_c((size, data): (usize, *const c_void)) -> Result<Self> {
        // A size that no object has is refused later, with the code of the call.
        let len = if isize::try_from(size).is_ok() { size } else { 0 };
        // SAFETY: the caller passes `size` bytes.
        Ok(Self { data: unsafe { slice(data.cast(), len) }, size })
    }
}

impl FromC<(*const c_void, usize)> for Bytes<'_> {
    unsafe fn from_c((data, size): (*const c_void, usize)) -> Result<Self> {
        // SAFETY: the contracts are the same.
        unsafe { Self::from_c((size, data)) }
    }
}

/// Memory that the caller keeps valid for as long as the command or buffer that is given it.
#[derive(Clone, Copy)]
pub(crate) struct HostPointer(pub(crate) *mut c_void);

impl FromC<*mut c_void> for HostPointer {
    unsafe fn from_c(raw: *mut c_void) -> Result<Self> {
        Ok(Self(raw))
    }
}

impl FromC<*const c_void> for HostPointer {
    unsafe fn from_c(raw: *const c_void) -> Result<Self> {
        Ok(Self(raw.cast_mut()))
    }
}

/// A string, or `None` for a null pointer.
pub(crate) struct Text(pub(crate) Option<String>);

impl FromC<*const c_char> for Text {
    unsafe fn from_c(raw: *const c_char) -> Result<Self> {
        // SAFETY: the caller passes a string that ends in NUL.
        Ok(Self((!raw.is_null()).then(|| unsafe { CStr::from_ptr(raw) }.to_string_lossy().into())))
    }
}

/// Header programs with their include names.
impl FromC<(cl_uint, *const Raw, *mut *const c_char)> for Vec<(Raw, String)> {
    unsafe fn from_c(
        (len, programs, names): (cl_uint, *const Raw, *mut *const c_char),
    ) -> Result<Self> {
        // SAFETY: both arrays have `len` elements.
        let (List(programs), List(names)) =
            unsafe { (List::from_c((len, programs))?, List::from_c((len, names))?) };
        let pair = |(&program, &name): (&Raw, &*const c_char)| {
            require!(!name.is_null(), CL_INVALID_VALUE, "a header's name is null");
            // SAFETY: each name ends in NUL.
            Ok((program, unsafe { CStr::from_ptr(name) }.to_string_lossy().into()))
        };
        programs.iter().zip(names).map(pair).collect()
    }
}

/// The pieces of a program's source, joined.
pub(crate) struct Sources(pub(crate) Vec<u8>);

impl FromC<(cl_uint, *mut *const c_char, *const usize)> for Sources {
    unsafe fn from_c(
        (count, strings, lengths): (cl_uint, *mut *const c_char, *const usize),
    ) -> Result<Self> {
        // SAFETY: both arrays have `count` elements.
        let (List(strings), lengths) =
            unsafe { (List::from_c((count, strings))?, slice(lengths, count as usize)) };
        require!(count > 0, CL_INVALID_VALUE, "there are no strings");
        let mut source = Vec::new();
        for (index, &string) in strings.iter().enumerate() {
            require!(!string.is_null(), CL_INVALID_VALUE, "string {index} is null");
            // SAFETY: a string has the length that is given for it, or else ends in NUL.
            let piece = unsafe {
                match lengths.map_or(0, |lengths| lengths[index]) {
                    0 => CStr::from_ptr(string).to_bytes(),
                    len => std::slice::from_raw_parts(string.cast(), len),
                }
            };
            // Many programs count the terminator in the length.
            let end = piece.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
            source.extend_from_slice(&piece[..end]);
        }
        Ok(Self(source))
    }
}

/// A binary for each of some devices, with the place for its status. A missing binary is empty.
pub(crate) struct Blobs<'a>(pub(crate) Vec<(Raw, &'a [u8], Out<cl_int>)>);

type RawBlobs = (cl_uint, *const Raw, *const usize, *mut *const u8, *mut cl_int);

impl FromC<RawBlobs> for Blobs<'_> {
    unsafe fn from_c((count, devices, lengths, binaries, statuses): RawBlobs) -> Result<Self> {
        // SAFETY: all the arrays have `count` elements.
        let (List(devices), List(lengths), List(binaries)) = unsafe {
            let devices = List::from_c((count, devices))?;
            (devices, List::from_c((count, lengths))?, List::from_c((count, binaries))?)
        };
        let blob = |index: usize| {
            let status = if statuses.is_null() { statuses } else { statuses.wrapping_add(index) };
            // SAFETY: each binary has its length.
            let bytes = unsafe { slice(binaries[index], lengths[index]) };
            (devices[index], bytes.unwrap_or_default(), Out(status))
        };
        Ok(Self((0..devices.len()).map(blob).collect()))
    }
}

/// The creation type of a sub-buffer, and what it points at.
impl FromC<(cl::cl_buffer_create_type, *const c_void)> for cl::cl_buffer_region {
    unsafe fn from_c((kind, info): (cl::cl_buffer_create_type, *const c_void)) -> Result<Self> {
        let is_region = kind == cl::CL_BUFFER_CREATE_TYPE_REGION && !info.is_null();
        require!(is_region, CL_INVALID_VALUE, "a sub-buffer needs a region");
        // SAFETY: with this type, the caller passes a region.
        Ok(unsafe { info.cast::<Self>().read() })
    }
}

/// A list of names and values with its closing zero, or nothing for a null pointer.
#[derive(Clone, Default)]
pub(crate) struct Properties(pub(crate) Vec<u64>);

impl Properties {
    pub(crate) fn pairs(&self) -> impl Iterator<Item = (u64, u64)> {
        self.0.chunks_exact(2).map(|pair| (pair[0], pair[1]))
    }

    pub(crate) fn has_repeats(&self) -> bool {
        let is_repeat =
            |(index, (name, _))| self.pairs().take(index).any(|(other, _)| other == name);
        self.pairs().enumerate().any(is_repeat)
    }
}

impl FromC<*const u64> for Properties {
    unsafe fn from_c(raw: *const u64) -> Result<Self> {
        if raw.is_null() {
            return Ok(Self::default());
        }
        // SAFETY: the caller passes pairs up to a name of zero, and this reads no further.
        unsafe {
            let pairs = (0..).take_while(|&pair| *raw.add(2 * pair) != 0).count();
            Ok(Self(std::slice::from_raw_parts(raw, 2 * pairs + 1).to_vec()))
        }
    }
}

impl FromC<*const isize> for Properties {
    unsafe fn from_c(raw: *const isize) -> Result<Self> {
        const { assert!(size_of::<isize>() == size_of::<u64>()) };
        // SAFETY: the lists differ only in the sign of their elements.
        unsafe { Self::from_c(raw.cast::<u64>()) }
    }
}

/// A structure, or `None` for a null pointer.
pub(crate) struct Input<T>(pub(crate) Option<T>);

impl<T> FromC<*const T> for Input<T> {
    unsafe fn from_c(raw: *const T) -> Result<Self> {
        // SAFETY: the caller passes one, and it is plain data.
        Ok(Self((!raw.is_null()).then(|| unsafe { raw.read_unaligned() })))
    }
}

/// A place for a result, which may be null.
pub(crate) struct Out<T>(pub(super) *mut T);

impl<T> Out<T> {
    pub(crate) const NONE: Self = Self(std::ptr::null_mut());

    pub(crate) fn is_wanted(&self) -> bool {
        !self.0.is_null()
    }

    pub(crate) fn set(&self, value: T) {
        if self.is_wanted() {
            // SAFETY: whoever made this vouched for the pointer.
            unsafe { self.0.write_unaligned(value) };
        }
    }
}

impl<T> FromC<*mut T> for Out<T> {
    unsafe fn from_c(raw: *mut T) -> Result<Self> {
        Ok(Self(raw))
    }
}

/// Room for a list, and a place for how many there are.
pub(crate) struct ListOut<T = Raw> {
    room: usize,
    data: *mut T,
    pub(crate) count: Out<cl_uint>,
}

impl<T> ListOut<T> {
    /// How many fit, or `None` if none are wanted.
    pub(crate) fn room(&self) -> Option<usize> {
        (!self.data.is_null()).then_some(self.room)
    }

    /// Writes as many as fit, and takes no more from the iterator.
    pub(crate) fn fill(&self, items: impl Iterator<Item = T>) {
        for (index, item) in items.take(self.room().unwrap_or(0)).enumerate() {
            // SAFETY: whoever made this vouched for `room` elements.
            unsafe { self.data.add(index).write(item) };
        }
    }
}

impl<T> FromC<(cl_uint, *mut T, *mut cl_uint)> for ListOut<T> {
    unsafe fn from_c((room, data, count): (cl_uint, *mut T, *mut cl_uint)) -> Result<Self> {
        Ok(Self { room: room as usize, data, count: Out(count) })
    }
}
