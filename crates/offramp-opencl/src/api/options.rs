//! The options of builds, compiles and links.

use offramp_runtime::Check;
use offramp_runtime::compiler::clc;
use opencl_sys::{self as cl, cl_int};

use crate::error::{Error, Result, require};

/// Our own options. Every step takes them.
const CHECKS: [(&str, Check); 2] =
    [("-offramp-check", Check::Bounds), ("-offramp-check=race", Check::Race)];

/// Options that only tune NVIDIA's or AMD's compiler. Programs pass them when a device names that
/// vendor, as ours do, so they are accepted. Those that end in `=` take a value.
const VENDOR_HINTS: [&str; 9] = [
    "-cl-nv-verbose",
    "-cl-nv-maxrregcount=",
    "-cl-nv-opt-level=",
    "-O0",
    "-O1",
    "-O2",
    "-O3",
    "-O4",
    "-O5",
];

/// The options that permit a linker to loosen arithmetic. Ours does not use them.
const LINK_PERMISSIONS: [&str; 7] = [
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    "-cl-no-signed-zeroes",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
    "-cl-no-subgroup-ifp",
];

/// Raises `check` to what `word` asks for, and says whether it is one of our options.
fn take_check(word: &str, check: &mut Check) -> bool {
    let found = CHECKS.iter().find(|(name, _)| *name == word);
    found.inspect(|(_, asked)| *check = (*check).max(*asked)).is_some()
}

fn is_vendor_hint(word: &str) -> bool {
    word.split_inclusive('=').next().is_some_and(|name| VENDOR_HINTS.contains(&name))
}

/// The options of a build or a compile, whose code for bad ones is `invalid`.
pub(super) fn for_compiler(text: &str, invalid: cl_int) -> Result<(clc::Options, Check)> {
    let (mut check, mut help) = (Check::Off, String::new());
    let options = clc::Options::parse_with(text, |word| {
        let is_ours = take_check(word, &mut check);
        if !is_ours && word.starts_with("-offramp") {
            help = format!("\nhelp: offramp's own options are {:?}", CHECKS.map(|(name, _)| name));
        }
        is_ours || is_vendor_hint(word)
    });
    let options = options.map_err(|reason| Error::new(invalid, format_args!("{reason}{help}")))?;
    Ok((options, check))
}

/// What a link with these options makes, and what they ask it to check.
pub(super) fn for_linker(text: &str) -> Result<(cl::cl_program_binary_type, Check)> {
    let is_library = text.split_whitespace().any(|word| word == "-create-library");
    let mut check = Check::Off;
    for word in text.split_whitespace() {
        let is_known = word == "-create-library"
            || (word == "-enable-link-options" && is_library)
            || LINK_PERMISSIONS.contains(&word)
            || take_check(word, &mut check);
        require!(is_known, CL_INVALID_LINKER_OPTIONS, "`{word}` is not an option of this link");
    }
    let kind = if is_library {
        cl::CL_PROGRAM_BINARY_TYPE_LIBRARY
    } else {
        cl::CL_PROGRAM_BINARY_TYPE_EXECUTABLE
    };
    Ok((kind, check))
}
