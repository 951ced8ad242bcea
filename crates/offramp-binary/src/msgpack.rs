//! A borrowing reader of MessagePack that builds no tree and does not recurse.

use rmp::Marker;
use rmp::decode;

use crate::error::{Flaw, Parsed, flaw};

/// The values that are still to be read.
pub(crate) struct Values<'a>(pub(crate) &'a [u8]);

fn expected(what: &str) -> Flaw {
    flaw!("its metadata is damaged: expected {what}")
}

impl<'a> Values<'a> {
    pub(crate) fn integer(&mut self) -> Parsed<u32> {
        decode::read_int(&mut self.0).map_err(|_| expected("a 32-bit unsigned integer"))
    }

    pub(crate) fn text(&mut self) -> Parsed<&'a str> {
        let size = decode::read_str_len(&mut self.0).map_err(|_| expected("a string"))?;
        str::from_utf8(self.take(size)?).map_err(|_| expected("UTF-8"))
    }

    /// Reads an array. `element` reads one value each time.
    pub(crate) fn array(&mut self, mut element: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        let count = decode::read_array_len(&mut self.0).map_err(|_| expected("an array"))?;
        (0..count).try_for_each(|_| element(self))
    }

    /// Reads a map with string keys. `entry` reads or skips the value of each.
    pub(crate) fn map(
        &mut self,
        mut entry: impl FnMut(&'a str, &mut Self) -> Parsed<()>,
    ) -> Parsed<()> {
        let count = decode::read_map_len(&mut self.0).map_err(|_| expected("a map"))?;
        (0..count).try_for_each(|_| entry(self.text()?, self))
    }

    /// Passes over one value, however deeply nested.
    pub(crate) fn skip(&mut self) -> Parsed<()> {
        let mut pending = 1_u64;
        while pending > 0 {
            let marker = decode::read_marker(&mut self.0).map_err(|_| expected("a value"))?;
            let (bytes, children) = match marker {
                Marker::FixPos(_) | Marker::FixNeg(_) => (0, 0),
                Marker::Null | Marker::True | Marker::False => (0, 0),
                Marker::U8 | Marker::I8 => (1, 0),
                Marker::U16 | Marker::I16 => (2, 0),
                Marker::U32 | Marker::I32 | Marker::F32 => (4, 0),
                Marker::U64 | Marker::I64 | Marker::F64 => (8, 0),
                Marker::FixStr(size) => (size.into(), 0),
                Marker::Str8 | Marker::Bin8 => (self.length(1)?, 0),
                Marker::Str16 | Marker::Bin16 => (self.length(2)?, 0),
                Marker::Str32 | Marker::Bin32 => (self.length(4)?, 0),
                Marker::FixArray(count) => (0, u64::from(count)),
                Marker::Array16 => (0, self.length(2)?.into()),
                Marker::Array32 => (0, self.length(4)?.into()),
                Marker::FixMap(count) => (0, 2 * u64::from(count)),
                Marker::Map16 => (0, 2 * u64::from(self.length(2)?)),
                Marker::Map32 => (0, 2 * u64::from(self.length(4)?)),
                _ => return Err(expected("a value of a standard type")),
            };
            self.take(bytes)?;
            pending = (pending - 1).saturating_add(children);
        }
        Ok(())
    }

    /// A big-endian length of `width` bytes.
    fn length(&mut self, width: u32) -> Parsed<u32> {
        Ok(self.take(width)?.iter().fold(0, |length, &byte| length << 8 | u32::from(byte)))
    }

    fn take(&mut self, size: u32) -> Parsed<&'a [u8]> {
        self.0.split_off(..size as usize).ok_or_else(|| expected("more bytes"))
    }
}
