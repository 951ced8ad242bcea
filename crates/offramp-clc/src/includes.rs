//! The files on disk that a compile depended on, so that its result can be reused without clang.
//!
//! clang reports the files that it read, but not the places where it looked first and found
//! nothing. Those are worked out here, generously: every way to split a file's path into a
//! searched directory and a name, with that name then tried in every searched directory.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::Request;
use crate::invocation::{ROOT, search_directory};

/// A source that mentions one of these depends on the clock, or on files that clang does not list.
const UNREPEATABLE: [&str; 6] =
    ["__DATE__", "__TIME__", "__TIMESTAMP__", "__has_include", "__has_embed", "system_header"];
/// Past this many paths, checking them would cost about as much as compiling.
const MAX_PATHS: usize = 20_000;

/// What was at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    /// No file. One that appears there might be included in place of another.
    Absent,
    /// A file that was read, with the hash of its contents.
    Read(blake3::Hash),
}

/// The headers that a compile read from disk, and the places where a new file could hide one.
///
/// Relative paths stay relative, so they are judged from wherever the process is when it asks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Includes {
    entries: Vec<(PathBuf, State)>,
}

impl Includes {
    /// Whether the same request would read the same text today.
    pub fn are_current(&self) -> bool {
        self.entries.iter().all(|(path, state)| match state {
            State::Absent => !is_file(path),
            State::Read(hash) => read(path).is_some_and(|text| blake3::hash(&text) == *hash),
        })
    }

    /// The headers that were read.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let read = self.entries.iter().filter(|(_, state)| *state != State::Absent);
        read.map(|(path, _)| path.as_path())
    }

    /// The stored form: for each path its bytes, a NUL, and then 0, or 1 and a hash.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (path, state) in &self.entries {
            bytes.extend(path.as_os_str().as_bytes());
            bytes.extend([0, u8::from(*state != State::Absent)]);
            if let State::Read(hash) = state {
                bytes.extend(hash.as_bytes());
            }
        }
        bytes
    }

    /// Reads what [`Includes::to_bytes`] wrote.
    pub(crate) fn from_bytes(mut bytes: &[u8]) -> Option<Self> {
        let mut entries = Vec::new();
        while !bytes.is_empty() {
            let (path, rest) = bytes.split_at(bytes.iter().position(|&byte| byte == 0)?);
            let state;
            (state, bytes) = match rest {
                [0, 0, rest @ ..] => (State::Absent, rest),
                [0, 1, rest @ ..] => {
                    let (hash, rest) = rest.split_first_chunk()?;
                    (State::Read(blake3::Hash::from_bytes(*hash)), rest)
                }
                _ => return None,
            };
            entries.push((OsString::from_vec(path.to_vec()).into(), state));
        }
        Some(Self { entries })
    }

    /// Records the state of the disk after a compile that began at `started` and wrote the
    /// dependency `rule`. `None` when the result must not be reused.
    pub(crate) fn record(request: &Request<'_>, rule: &[u8], started: SystemTime) -> Option<Self> {
        let headers = request.headers.iter().map(|header| header.text);
        let defines = request.options.defines.iter().map(String::as_bytes);
        if headers.chain(defines).chain([request.source]).any(is_unrepeatable) {
            return None;
        }
        let mut files = prerequisites(rule);
        files.retain(|path| !path.starts_with(ROOT));

        let mut entries = Vec::new();
        for path in &files {
            let text = read(path).filter(|text| !is_unrepeatable(text))?;
            if changed_since(path, started) {
                return None;
            }
            entries.push((path.clone(), State::Read(blake3::hash(&text))));
        }
        for path in rivals(request, &files)? {
            if !is_file(&path) {
                entries.push((path, State::Absent));
            } else if changed_since(&path, started) {
                return None;
            }
        }
        Some(Self { entries })
    }
}

/// The other paths at which the names that led to `files` may have been looked for.
fn rivals(request: &Request<'_>, files: &BTreeSet<PathBuf>) -> Option<BTreeSet<PathBuf>> {
    // A name in quotes is first looked for beside the file that includes it.
    let beside = files.iter().filter_map(|file| file.parent());
    let directories: BTreeSet<_> =
        request.search_path().chain(beside).map(search_directory).collect();
    let mut names = BTreeSet::new();
    for file in files {
        names.extend(directories.iter().filter_map(|directory| file.strip_prefix(directory).ok()));
    }
    if names.len().saturating_mul(directories.len()) > MAX_PATHS {
        return None;
    }
    let paths = names.iter().flat_map(|name| directories.iter().map(move |dir| dir.join(name)));
    Some(paths.filter(|path| !files.contains(path)).collect())
}

/// The paths after the colon of a Makefile rule.
pub(crate) fn prerequisites(rule: &[u8]) -> BTreeSet<PathBuf> {
    let mut paths = BTreeSet::new();
    let mut word = Vec::new();
    let mut bytes = rule.iter().copied().skip_while(|&byte| byte != b':').skip(1).peekable();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' if bytes.peek() == Some(&b'\n') => {}
            b'\\' => word.push(bytes.next_if(|next| matches!(next, b' ' | b'#')).unwrap_or(byte)),
            b'$' => word.push(bytes.next_if_eq(&b'$').unwrap_or(byte)),
            b' ' | b'\n' if word.is_empty() => {}
            b' ' | b'\n' => {
                let path = OsString::from_vec(std::mem::take(&mut word));
                paths.insert(search_directory(Path::new(&path)));
            }
            _ => word.push(byte),
        }
    }
    paths
}

fn is_unrepeatable(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    UNREPEATABLE.iter().any(|name| text.contains(name))
}

/// Whether clang would take `path` for a header, as it does anything but a directory.
fn is_file(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| !file.is_dir())
}

/// The contents of a regular file. Reading a pipe or a device might never end.
fn read(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| fs::read(path).ok())?
}

/// Whether the file may differ from what a compile that began at `started` saw. The time of the
/// last change of status is used because copying and renaming can keep an old time of writing.
fn changed_since(path: &Path, started: SystemTime) -> bool {
    let changed = fs::metadata(path).ok().and_then(|file| {
        let age = Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
        SystemTime::UNIX_EPOCH.checked_add(age)
    });
    changed.is_none_or(|changed| changed > started)
}
