//! Finds clang without running it, since starting it takes longer than a whole cached build.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// The variable that names the program to use.
pub(crate) const VARIABLE: &str = "OFFRAMP_CLANG";
/// The first release whose IR has only opaque pointers.
pub(crate) const OLDEST: u32 = 16;
/// The highest `N` for which `clang-N` is looked for. Listing the directories would be slower.
const NEWEST: u32 = 40;
const ANY_EXECUTE_BIT: u32 = 0o111;

/// What to do when there is no usable clang.
pub(crate) fn advice() -> String {
    format!(
        "help: install clang {OLDEST} or later (`apt install clang-19`, `dnf install clang`), \
         or set {VARIABLE} to its path; SPIR-V programs need no clang"
    )
}

/// The program that `name` stands for: a path, or a bare name in one of `search`'s directories.
pub(crate) fn named(name: &Path, search: &OsStr) -> Result<PathBuf> {
    let is_bare = name.parent() == Some(Path::new(""));
    let found = if is_bare {
        on_path(name, &directories(search))
    } else {
        std::path::absolute(name).ok().filter(|path| is_program(path))
    };
    let refuse = |problem: String| {
        let name = name.display();
        Error::NoClang(format!("{VARIABLE} is `{name}`, which is {problem}\n{}", advice()))
    };
    let program = found.ok_or_else(|| refuse("not a program".to_owned()))?;
    match version(&program) {
        Some(version) if version < OLDEST => Err(refuse(format!("clang {version}"))),
        _ => Ok(program),
    }
}

/// The newest clang in `search`'s directories. A plain `clang` of unknown version comes last.
pub(crate) fn newest(search: &OsStr) -> Result<PathBuf> {
    let directories = directories(search);
    let plain = on_path(Path::new("clang"), &directories);
    let plain_version = plain.as_deref().and_then(version);
    let first_better = plain_version.map_or(OLDEST, |version| OLDEST.max(version + 1));
    let mut better = (first_better..=NEWEST).rev().map(|version| format!("clang-{version}"));
    let better = better.find_map(|name| on_path(Path::new(&name), &directories));
    let plain = plain.filter(|_| plain_version.is_none_or(|version| version >= OLDEST));
    better.or(plain).ok_or_else(|| {
        let found = plain_version.map_or("none".to_owned(), |old| format!("only clang {old}"));
        let advice = advice();
        Error::NoClang(format!("compiling OpenCL C needs clang, and PATH has {found}\n{advice}"))
    })
}

/// Figures that change whenever the file behind `program` is replaced or rewritten.
pub(crate) fn identity(program: &Path) -> Option<(u64, i64, i64)> {
    let file = fs::metadata(program).ok()?;
    Some((file.size(), file.mtime(), file.mtime_nsec()))
}

/// The directories of a `PATH`. Relative ones are left out: they move with the process.
fn directories(search: &OsStr) -> Vec<PathBuf> {
    std::env::split_paths(search).filter(|dir| dir.is_absolute() && dir.is_dir()).collect()
}

fn on_path(name: &Path, directories: &[PathBuf]) -> Option<PathBuf> {
    directories.iter().map(|directory| directory.join(name)).find(|path| is_program(path))
}

fn is_program(path: &Path) -> bool {
    fs::metadata(path)
        .is_ok_and(|file| file.is_file() && file.permissions().mode() & ANY_EXECUTE_BIT != 0)
}

/// The major version, from the name of the program, of the file that it links to, or of the
/// directory of headers that was installed with it.
fn version(program: &Path) -> Option<u32> {
    let major = |text: &str| text.split('.').next()?.parse::<u16>().ok().map(u32::from);
    let from_name = |path: &Path| major(path.file_name()?.to_str()?.strip_prefix("clang-")?);
    from_name(program).or_else(|| {
        let real = fs::canonicalize(program).ok()?;
        from_name(&real).or_else(|| {
            let versions = fs::read_dir(real.parent()?.parent()?.join("lib/clang")).ok()?;
            versions.filter_map(|entry| major(entry.ok()?.file_name().to_str()?)).max()
        })
    })
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::path::Path;

    use super::{named, newest};

    fn install(path: &Path) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "").unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    #[test]
    fn the_newest_is_taken_wherever_its_version_is_written() {
        let root = tempfile::tempdir().unwrap();
        let bin = root.path().join("my bin");
        install(&bin.join("clang-15"));
        symlink("clang-15", bin.join("clang")).unwrap();
        let message = newest(bin.as_os_str()).unwrap_err().to_string();
        assert!(message.contains("only clang 15") && message.contains("install"), "{message}");

        install(&bin.join("clang-17"));
        install(&bin.join("clang-19"));
        fs::write(bin.join("clang-20"), "not executable").unwrap();
        assert_eq!(newest(bin.as_os_str()).unwrap(), bin.join("clang-19"));

        install(&root.path().join("llvm/bin/clang"));
        fs::create_dir_all(root.path().join("llvm/lib/clang/21")).unwrap();
        fs::remove_file(bin.join("clang")).unwrap();
        symlink("../llvm/bin/clang", bin.join("clang")).unwrap();
        assert_eq!(newest(bin.as_os_str()).unwrap(), bin.join("clang"));
    }

    #[test]
    fn a_named_program_must_exist_and_be_new_enough() {
        let bin = tempfile::tempdir().unwrap();
        let search = bin.path().as_os_str();
        install(&bin.path().join("clang-15"));
        install(&bin.path().join("wrapper"));
        assert_eq!(named(Path::new("wrapper"), search).unwrap(), bin.path().join("wrapper"));
        for (name, cause) in [("clang-15", "is clang 15"), ("no/such/clang", "not a program")] {
            let message = named(Path::new(name), search).unwrap_err().to_string();
            assert!(message.contains("OFFRAMP_CLANG") && message.contains(cause), "{message}");
        }
    }
}
