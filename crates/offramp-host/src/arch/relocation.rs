//! What the relocations of all architectures have in common.

/// The size of the code that jumps to an imported function.
pub(crate) const STUB_BYTES: usize = 16;

/// The addresses that a relocation may be computed from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RelocationInputs {
    /// The field that is patched.
    pub(crate) place: u64,
    /// The symbol.
    pub(crate) symbol: u64,
    /// A word near the code that holds the symbol's address.
    pub(crate) slot: u64,
    /// Where a call to the symbol goes: itself if it is near, or else a stub.
    pub(crate) callee: u64,
    pub(crate) addend: i64,
}

impl RelocationInputs {
    /// `target`, plus the addend.
    pub(super) fn absolute(&self, target: u64) -> u64 {
        target.wrapping_add_signed(self.addend)
    }

    /// The distance from the field to `target`, plus the addend.
    pub(super) fn relative(&self, target: u64) -> i64 {
        self.absolute(target).wrapping_sub(self.place) as i64
    }

    /// [`Self::relative`], as a 32-bit field.
    pub(super) fn near(&self, target: u64) -> Result<[u8; 4], &'static str> {
        let distance = i32::try_from(self.relative(target));
        distance.map(i32::to_le_bytes).map_err(|_| "a 32-bit relocation does not reach its symbol")
    }
}

/// A stub: eight bytes of `code` that jump to the address after them.
pub(super) fn stub_of(code: [u8; 8], target: u64) -> [u8; STUB_BYTES] {
    let mut stub = [0; STUB_BYTES];
    stub.copy_from_slice([code, target.to_le_bytes()].as_flattened());
    stub
}

/// The first bytes of `field`, which runs to the end of its section.
pub(super) fn start_of<const N: usize>(field: &mut [u8]) -> Result<&mut [u8; N], &'static str> {
    field.first_chunk_mut().ok_or("a relocation runs past its section")
}

pub(super) fn unsupported(kind: object::elf::RelocationType) -> String {
    format!("relocation type {kind} is not supported; compile with -fPIC")
}
