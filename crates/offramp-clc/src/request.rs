//! What to compile.

use std::path::Path;

use crate::{Options, Profile};

/// A header that is given in memory, as to `clCompileProgram`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Header<'a> {
    /// The name by which sources include it. It may have directories in it.
    pub name: &'a str,
    /// Its contents.
    pub text: &'a [u8],
}

/// Which definitions to read. What they use is read too; the rest is skipped unparsed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Keep {
    /// Kernels and program-scope variables: the source is a whole program.
    #[default]
    Kernels,
    /// Everything that is not `static`: the module will be linked with others.
    Exports,
}

/// One translation unit and everything that decides its meaning, apart from files on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Request<'a> {
    /// The OpenCL C text.
    pub source: &'a [u8],
    /// The file that `source` came from, if any. Diagnostics name it, and its directory is
    /// searched for headers.
    pub path: Option<&'a Path>,
    /// Headers that are found before any on disk. Of two with one name, the first is used.
    pub headers: &'a [Header<'a>],
    /// The user's build options.
    pub options: &'a Options,
    /// What the device offers.
    pub profile: &'a Profile,
    /// Which definitions to read.
    pub keep: Keep,
}

impl<'a> Request<'a> {
    /// A request for the kernels of `source`, which has no path and no headers in memory.
    pub fn new(source: &'a [u8], options: &'a Options, profile: &'a Profile) -> Self {
        Self { source, path: None, headers: &[], options, profile, keep: Keep::Kernels }
    }

    /// The directories on disk that are searched for headers, in order.
    pub(crate) fn search_path(&self) -> impl Iterator<Item = &'a Path> {
        let here = Path::new(".");
        let beside = self.path.and_then(Path::parent);
        let beside = beside.map(|dir| if dir.as_os_str().is_empty() { here } else { dir });
        let named = self.options.include_dirs.iter().map(Path::new);
        beside.into_iter().chain(named).chain([here])
    }
}
