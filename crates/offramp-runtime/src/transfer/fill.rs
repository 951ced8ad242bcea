//! Fills with a pattern of any width.

use offramp_core::{Address, Capabilities, Command, Error, Result};
use smallvec::SmallVec;

use super::Location;
use crate::memory::INLINE_USES;
use crate::timeline::Op;
use crate::trace::Work;
use crate::{Access, Blocking, Queue, Use};

/// The widths that every backend fills with, widest first.
const NATIVE_WIDTHS: [usize; 3] = [4, 2, 1];
/// About how many bytes of any other pattern are written out on the host.
const SEED_BYTES: usize = 64 << 10;

impl Queue {
    /// Repeats `pattern` over `len` bytes. The pattern is read during the call.
    ///
    /// # Safety
    /// As [`Queue::copy`] says of its `dst`.
    ///
    /// # Errors
    /// If the pattern is empty or does not divide `len`, or the queue's device cannot write `dst`.
    pub unsafe fn fill(
        &self,
        dst: Location,
        pattern: &[u8],
        len: usize,
        uses: &[Use<'_>],
    ) -> Result<()> {
        if pattern.is_empty() || !len.is_multiple_of(pattern.len()) {
            return Err(Error::InvalidValue(format!(
                "cannot fill {len} bytes with a pattern of {}: the pattern must divide the size",
                pattern.len()
            )));
        }
        dst.expect_writable()?;
        dst.expect_local_to(self.device())?;
        if len == 0 {
            return Ok(());
        }
        let word = native_pattern(dst.address, pattern, len);
        let pattern = match &word {
            Some(word) => word,
            None if self.device().capabilities().contains(Capabilities::ANY_FILL_PATTERN) => {
                pattern
            }
            // SAFETY: the caller vouches for the range.
            None => return unsafe { self.fill_by_doubling(dst, pattern, len, uses) },
        };
        let fill = Command::Fill { dst: dst.address, pattern, len };
        // SAFETY: the caller vouches for the range, and the backend takes this pattern.
        unsafe { self.push_traced(|| Work::fill(len), Op::Command(fill), uses, Blocking::No) }
    }

    /// Copies a seed from the host, then doubles the filled part on the device until it is all.
    ///
    /// # Safety
    /// As [`Queue::fill`].
    unsafe fn fill_by_doubling(
        &self,
        dst: Location,
        pattern: &[u8],
        len: usize,
        uses: &[Use<'_>],
    ) -> Result<()> {
        let repeats = (SEED_BYTES.min(len) / pattern.len()).max(1);
        let seed = self.device().pinned_copy_of(&pattern.repeat(repeats))?;
        let mut with_seed: SmallVec<[Use<'_>; INLINE_USES]> = SmallVec::from_slice(uses);
        with_seed.push(Use { memory: &seed, access: Access::Read });
        let mut filled = seed.size();
        // SAFETY: every copy stays inside the caller's range or the seed, and `with_seed` keeps
        // the seed alive.
        unsafe {
            self.copy(dst, seed.start(), filled, &with_seed, Blocking::No)?;
            while filled < len {
                let more = filled.min(len - filled);
                self.copy(dst.add(filled), dst, more, uses, Blocking::No)?;
                filled += more;
            }
        }
        Ok(())
    }
}

/// The widest native pattern that fills the range with the same bytes as `pattern`.
fn native_pattern(dst: Address, pattern: &[u8], len: usize) -> Option<SmallVec<[u8; 4]>> {
    let byte = |index: usize| pattern[index % pattern.len()];
    let fits = |&width: &usize| {
        let repeats = (0..pattern.len() + width).all(|index| byte(index) == byte(index % width));
        repeats && len.is_multiple_of(width) && dst.is_multiple_of(width as Address)
    };
    NATIVE_WIDTHS.into_iter().find(fits).map(|width| (0..width).map(byte).collect())
}

#[cfg(test)]
mod tests {
    use super::native_pattern;

    #[test]
    fn a_native_pattern_fills_the_same_bytes() {
        let mut found = 0;
        for width in 1..=8 {
            for bits in 0..1u32 << width {
                let pattern: Vec<u8> = (0..width).map(|bit| (bits >> bit & 1) as u8).collect();
                for (dst, repeats) in [(0, 1), (0, 4), (1, 4), (2, 6)] {
                    let len = width * repeats;
                    let Some(word) = native_pattern(dst, &pattern, len) else { continue };
                    assert_eq!(dst % word.len() as u64, 0);
                    assert_eq!(
                        word.repeat(len / word.len()),
                        pattern.repeat(repeats),
                        "{pattern:?}"
                    );
                    found += 1;
                }
            }
        }
        assert!(found > 100);
    }

    #[test]
    fn bytes_are_widened_to_words() {
        assert_eq!(native_pattern(8, &[7], 64).unwrap()[..], [7; 4]);
    }
}
