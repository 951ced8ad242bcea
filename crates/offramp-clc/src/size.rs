//! Estimates whether a source is large, which decides how clang declares the built-ins.
//!
//! clang can declare them on demand, which is what makes a small compile quick. But it then
//! declares every overload afresh at each call, at a cost of some 25 kB that it never frees. A
//! large source is better off with the full header, which takes a fixed fifth of a second.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::Request;

/// How much text, headers included, makes a source large.
const LARGE_BYTES: usize = 256 << 10;

/// Whether the source and the headers that it seems to include come to [`LARGE_BYTES`].
/// Conditions are ignored, and a header that a macro names is taken to be large.
pub(crate) fn is_large(request: &Request<'_>) -> bool {
    let in_memory = request.headers.iter().map(|header| header.text).chain([request.source]);
    let mut pending: Vec<(Cow<'_, [u8]>, Option<PathBuf>)> =
        in_memory.map(|text| (text.into(), None)).collect();
    let mut total: usize = pending.iter().map(|(text, _)| text.len()).sum();
    let mut seen = BTreeSet::new();
    while let Some((text, path)) = pending.pop().filter(|_| total < LARGE_BYTES) {
        for operand in String::from_utf8_lossy(&text).lines().filter_map(include_operand) {
            let name = operand.strip_prefix(['"', '<']).and_then(|s| s.split(['"', '>']).next());
            let Some(name) = name else { return true };
            if total >= LARGE_BYTES || !seen.insert(name.to_owned()) {
                continue;
            }
            let beside = path.as_deref().and_then(Path::parent).map(|dir| dir.join(name));
            let searched = request.search_path().map(|directory| directory.join(name));
            if let Some(found) = beside.into_iter().chain(searched).find(|path| path.is_file()) {
                let text = beginning_of(&found).unwrap_or_default();
                total += text.len();
                pending.push((text.into(), Some(found)));
            }
        }
    }
    total >= LARGE_BYTES
}

/// What follows `#include`, if `line` is such a directive.
fn include_operand(line: &str) -> Option<&str> {
    let directive = line.trim_start_matches(['\u{feff}', ' ', '\t']).strip_prefix('#')?;
    directive.trim_start().strip_prefix("include").map(str::trim_start)
}

fn beginning_of(path: &Path) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    File::open(path).ok()?.take(LARGE_BYTES as u64).read_to_end(&mut text).ok()?;
    Some(text)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::{LARGE_BYTES, is_large};
    use crate::{Options, Profile, Request};

    #[test]
    fn headers_count_wherever_they_are_found() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("sub")).unwrap();
        fs::write(root.path().join("cycle.h"), "#include \"cycle.h\"\n#include <absent.h>")
            .unwrap();
        fs::write(root.path().join("sub/outer.h"), " # include \"big.h\" // beside\r\n").unwrap();
        fs::write(root.path().join("sub/big.h"), " ".repeat(LARGE_BYTES)).unwrap();
        let options = Options::parse(&format!("-I '{}'", root.path().display())).unwrap();
        let profile = Profile::default();
        let large = |source: &str| is_large(&Request::new(source.as_bytes(), &options, &profile));
        assert!(!large("#include \"cycle.h\""));
        assert!(large("#include <sub/outer.h>"));
        assert!(large("#include NAMED(by_a_macro)"));
        assert!(large(&" ".repeat(LARGE_BYTES)));
    }
}
