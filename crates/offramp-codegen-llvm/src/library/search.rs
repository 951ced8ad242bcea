//! Finds libLLVM by looking at file names alone, so that a cache hit never pays for loading it.

use std::env::consts::ARCH;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::OLDEST_MAJOR;
use crate::{Error, Result};

/// The newest release whose names are tried. Trying names is far quicker than listing `/usr/lib`.
const NEWEST_MAJOR: u32 = 30;

/// A library file that has not been opened.
#[derive(Clone, Debug)]
pub(crate) struct Location {
    pub(crate) path: PathBuf,
    /// Changes whenever the file is replaced.
    pub(crate) identity: String,
}

impl Location {
    /// The library that `OFFRAMP_LLVM` names, or else the system's newest, or else Rust's.
    pub(crate) fn find() -> Result<Self> {
        let setting = std::env::var_os("OFFRAMP_LLVM").unwrap_or_default();
        match setting.to_str().map(str::trim) {
            Some("") => Places::of_this_machine().search(),
            Some(text) if text.eq_ignore_ascii_case("none") => Err(Error::Disabled),
            text => {
                let path = text.map_or(Path::new(&setting), Path::new);
                Self::at(path).map_err(|error| Error::InvalidSetting {
                    value: path.display().to_string(),
                    reason: error.to_string(),
                })
            }
        }
    }

    /// The file at `path`.
    pub(crate) fn at(path: &Path) -> std::io::Result<Self> {
        let file = fs::metadata(path)?;
        if !file.is_file() {
            return Err(std::io::Error::other("not a file"));
        }
        // The loader searches its own directories for a name without a slash.
        let path = std::path::absolute(path)?;
        let identity = format!(
            "{} ({} bytes, modified {}.{:09})",
            path.display(),
            file.len(),
            file.mtime(),
            file.mtime_nsec()
        );
        Ok(Self { path, identity })
    }
}

/// The directories to search.
struct Places {
    system: Vec<PathBuf>,
    /// The directory that holds rustup's toolchains.
    toolchains: Option<PathBuf>,
}

impl Places {
    fn of_this_machine() -> Self {
        let multiarch = format!("/usr/lib/{ARCH}-linux-gnu");
        let system = [&multiarch, "/usr/lib64", "/usr/lib", "/usr/local/lib"];
        let rustup = std::env::var_os("RUSTUP_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(std::env::home_dir()?.join(".rustup")));
        Self {
            system: system.map(PathBuf::from).into(),
            toolchains: rustup.map(|home| home.join("toolchains")),
        }
    }

    fn search(&self) -> Result<Location> {
        let found = self.newest_in_system().or_else(|| self.newest_in_toolchains());
        found.ok_or_else(|| Error::NotFound { tried: self.patterns() })
    }

    fn newest_in_system(&self) -> Option<Location> {
        (OLDEST_MAJOR..=NEWEST_MAJOR).rev().find_map(|major| {
            let name = format!("libLLVM.so.{major}.1");
            self.system.iter().find_map(|directory| Location::at(&directory.join(&name)).ok())
        })
    }

    fn newest_in_toolchains(&self) -> Option<Location> {
        let (_, path) = entries(self.toolchains.as_ref()?)
            .flat_map(|toolchain| entries(&toolchain.join("lib")))
            .filter_map(|path| Some((major_in_name(&path)?, path)))
            .filter(|(major, _)| *major >= OLDEST_MAJOR)
            .max()?;
        Location::at(&path).ok()
    }

    fn patterns(&self) -> Vec<String> {
        let name = format!("libLLVM.so.{{{OLDEST_MAJOR}..{NEWEST_MAJOR}}}.1");
        let system = self.system.iter().map(|directory| directory.join(&name));
        let rust = self.toolchains.iter().map(|directory| directory.join("*/lib/libLLVM.so.*"));
        system.chain(rust).map(|path| path.display().to_string()).collect()
    }
}

/// The paths in `directory`; none if it cannot be read.
fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// 22 for `libLLVM.so.22.1-rust-1.95.0-stable`.
fn major_in_name(path: &Path) -> Option<u32> {
    let version = path.file_name()?.to_str()?.strip_prefix("libLLVM.so.")?;
    version.split('.').next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::{Path, Places, fs};

    fn places(root: &Path, files: &[&str]) -> Places {
        for file in files {
            let path = root.join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        Places { system: vec![root.join("a"), root.join("b")], toolchains: Some(root.join("rust")) }
    }

    #[test]
    fn the_newest_system_library_wins() {
        let root = tempfile::tempdir().unwrap();
        let files = ["a/libLLVM.so.19.1", "b/libLLVM.so.21.1", "rust/x/lib/libLLVM.so.22.1-rust"];
        let found = places(root.path(), &files).search().unwrap();
        assert_eq!(found.path, root.path().join(files[1]));
    }

    #[test]
    fn the_newest_toolchain_serves_when_the_system_is_too_old() {
        let root = tempfile::tempdir().unwrap();
        let files = [
            "a/libLLVM.so.17.1",
            "rust/old/lib/libLLVM.so.20.1-rust",
            "rust/new/lib/libLLVM.so.22.1-rust",
            "rust/new/lib/libLLVM-22-rust.so",
        ];
        let found = places(root.path(), &files).search().unwrap();
        assert_eq!(found.path, root.path().join(files[2]));
    }

    #[test]
    fn a_failed_search_lists_every_place() {
        let root = tempfile::tempdir().unwrap();
        let message = places(root.path(), &[]).search().unwrap_err().to_string();
        for place in ["a/libLLVM.so.", "b/libLLVM.so.", "rust/*/lib/", "OFFRAMP_LLVM"] {
            assert!(message.contains(place), "{message}");
        }
    }

    #[test]
    fn replacing_the_file_changes_its_identity() {
        let root = tempfile::tempdir().unwrap();
        let places = places(root.path(), &["a/libLLVM.so.22.1"]);
        let before = places.search().unwrap();
        fs::write(&before.path, "rebuilt").unwrap();
        assert_ne!(places.search().unwrap().identity, before.identity);
    }
}
