//! The judge in `kernels/math/reference.c`.

use std::ffi::{CStr, c_char, c_int};

use anyhow::Result;
use libloading::Library;

use super::Format;
use super::samples::Sample;
use crate::kernels::Kernels;

pub(super) const FILE: &str = "math-reference.so";

/// C's `struct format`.
type RawFormat = [c_int; 2];

/// C's `struct row`.
#[repr(C)]
struct RawRow {
    name: *const c_char,
    limits: [f64; 3],
}

/// One function under test.
pub(super) struct Row {
    index: c_int,
    pub(super) name: String,
    /// In ulp. `None` if the function has no form for the format.
    pub(super) limit: Option<f64>,
}

/// The reference for one format.
pub(super) struct Reference {
    format: Format,
    row: extern "C" fn(c_int) -> Option<&'static RawRow>,
    nearest: extern "C" fn(&RawFormat, f64) -> f64,
    error: extern "C" fn(c_int, &RawFormat, &[f64; 3], c_int, f64, bool) -> f64,
    _library: Library,
}

impl Reference {
    pub(super) fn load(kernels: &Kernels, format: Format) -> Result<Self> {
        // SAFETY: the library is built from `reference.c`, which has no initialisers and defines
        // these functions with these types. They and the rows are used only while it is held.
        unsafe {
            let library = Library::new(kernels.directory().join(FILE))?;
            Ok(Self {
                format,
                row: *library.get("reference_row")?,
                nearest: *library.get("reference_nearest")?,
                error: *library.get("reference_error")?,
                _library: library,
            })
        }
    }

    fn raw_format(&self) -> RawFormat {
        [self.format.precision(), self.format.bias()]
    }

    /// Every row, in the order in which the kernel writes results.
    pub(super) fn rows(&self) -> Vec<Row> {
        let read = |index| {
            let raw = (self.row)(index)?;
            // SAFETY: a row's name is a string literal.
            let name = unsafe { CStr::from_ptr(raw.name) }.to_string_lossy().into_owned();
            let limit = Some(raw.limits[self.format as usize]).filter(|&limit| limit >= 0.0);
            Some(Row { index, name, limit })
        };
        (0..).map_while(read).collect()
    }

    /// The number of the format that is nearest to `x`.
    pub(super) fn nearest(&self, x: f64) -> f64 {
        (self.nearest)(&self.raw_format(), x)
    }

    /// The error of `found` in ulp; `None` if the function is not defined for `sample`.
    pub(super) fn error(&self, row: &Row, sample: &Sample, found: f64) -> Option<f64> {
        let (format, exact) = (self.raw_format(), row.limit == Some(0.0));
        let error = (self.error)(row.index, &format, &sample.reals, sample.integer, found, exact);
        (!error.is_nan()).then_some(error)
    }
}
