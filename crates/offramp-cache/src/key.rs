//! The names of entries.

use std::ffi::{c_int, c_void};
use std::hash::{Hash, Hasher};
use std::slice;
use std::sync::OnceLock;

use offramp_core::fork;

/// The BLAKE3 digest of everything that an entry depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(pub(crate) blake3::Hash);

impl Key {
    /// The key of `inputs` for this build of offramp. Start them with a string that says what
    /// kind of entry it is.
    ///
    /// Inputs are taken through [`Hash`] so that it can be derived, and a new field cannot be
    /// forgotten. Each implementation must write all of its value, and no address.
    pub fn of(inputs: &(impl Hash + ?Sized)) -> Self {
        static BUILD: OnceLock<blake3::Hash> = OnceLock::new();
        let build = fork::get_or_init_unchecked(&BUILD, build_identity);
        let mut digest = Digest(blake3::Hasher::new_keyed(build.as_bytes()));
        inputs.hash(&mut digest);
        Self(digest.0.finalize())
    }
}

struct Digest(blake3::Hasher);

impl Hasher for Digest {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        let mut bytes = [0; size_of::<u64>()];
        self.0.finalize_xof().fill(&mut bytes);
        u64::from_le_bytes(bytes)
    }
}

/// Our version, and the ELF notes of the program or library that we were linked into. The
/// linker's build ID is among them, and tells apart two builds that have the same version.
fn build_identity() -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    hasher.update(env!("CARGO_PKG_VERSION").as_bytes());
    // SAFETY: the callback takes its last argument for a `Hasher`, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(hash_own_notes), (&raw mut hasher).cast()) };
    hasher.finalize()
}

/// If `object` holds this function, adds its notes to `hasher` and ends the iteration.
///
/// # Safety
/// `object` is as `dl_iterate_phdr` passes it, and `hasher` is an unshared [`blake3::Hasher`].
unsafe extern "C" fn hash_own_notes(
    object: *mut libc::dl_phdr_info,
    _size: usize,
    hasher: *mut c_void,
) -> c_int {
    // SAFETY: the caller vouches for both pointers.
    let (object, hasher) = unsafe { (&*object, &mut *hasher.cast::<blake3::Hasher>()) };
    // SAFETY: the loader keeps an object's program headers mapped while it is iterating.
    let headers = unsafe { slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
    let segments = |kind| {
        headers.iter().filter(move |header| header.p_type == kind).map(|header| {
            let start = object.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
            start..start.saturating_add(header.p_memsz as usize)
        })
    };
    let is_loaded = |address| segments(libc::PT_LOAD).any(|segment| segment.contains(&address));
    if !is_loaded(hash_own_notes as *const () as usize) {
        return 0;
    }
    for notes in segments(libc::PT_NOTE).filter(|notes| is_loaded(notes.start)) {
        // SAFETY: the notes lie in a loaded segment of the object that is running this code,
        // and nothing writes to them.
        hasher.update(unsafe { slice::from_raw_parts(notes.start as *const u8, notes.len()) });
    }
    1
}

#[cfg(test)]
mod tests {
    use super::{Key, build_identity};

    #[test]
    fn the_build_is_identified_by_more_than_its_version() {
        assert_ne!(build_identity(), blake3::hash(env!("CARGO_PKG_VERSION").as_bytes()));
        assert_eq!(build_identity(), build_identity());
    }

    #[test]
    fn moving_a_byte_between_inputs_changes_the_key() {
        assert_ne!(Key::of(&("ab", "c")), Key::of(&("a", "bc")));
        assert_ne!(Key::of(&[&b"ab"[..], b"c"]), Key::of(&[&b"a"[..], b"bc"]));
    }
}
