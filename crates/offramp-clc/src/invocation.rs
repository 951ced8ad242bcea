//! One run of clang: its arguments, its files and its process.
//!
//! The source and the headers in memory are written to a private directory under names of our
//! choosing, and clang is given an overlay that shows them under [`ROOT`] by their own names. So
//! a header called `../x.h` is written nowhere else, and no temporary name reaches the output.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::{Error, Request, Result, find, size};

/// The directory, seen only by clang, that holds what was given in memory.
pub(crate) const ROOT: &str = "/<offramp>/";
/// The source's name within [`ROOT`].
const SOURCE: &str = "<source>";
const PRELUDE: &str = "<prelude>";
const OUTPUT_FILE: &str = "output.ll";
const DEPENDENCY_FILE: &str = "output.d";
/// A file and not a pipe, which a wrapper's daemon or a forked child of ours could hold open.
const LOG_FILE: &str = "log.txt";
const OVERLAY_FILE: &str = "overlay.json";
const PRIVATE_MODE: u32 = 0o700;
/// Diagnostics past this many bytes are dropped.
const MAX_LOG_BYTES: u64 = 4 << 20;
const MAX_OUTPUT_BYTES: u64 = 1 << 30;
/// The wait for clang oversleeps by at most this fraction of its run, or by the shortest nap.
const OVERSLEEP_DIVISOR: u32 = 100;
const SHORTEST_NAP: Duration = Duration::from_micros(200);

/// The front end is run directly: the driver would also obey variables and configuration files
/// that the cache's key knows nothing of.
const FIXED_ARGUMENTS: &[&str] = &[
    "-cc1",
    "-triple=spir64",
    "-xcl",
    "-finclude-default-header",
    "-nostdsysteminc",
    "-fgnuc-version=4.2.1",
    "-emit-llvm",
    // No pass runs. The level only makes clang write the bodies of `inline` functions.
    "-O1",
    "-disable-llvm-passes",
    "-disable-lifetime-markers",
    "-relaxed-aliasing",
    "-disable-llvm-verifier",
    "-disable-free",
    "-discard-value-names",
    "-debug-info-kind=line-tables-only",
    "-gno-column-info",
    "-fdebug-compilation-dir=.",
    "-cl-kernel-arg-info",
    "-ffp-contract=on",
    "-ferror-limit",
    "20",
    // Newer versions of clang make errors of these, which other OpenCL compilers accept.
    "-Wno-error=incompatible-pointer-types",
    "-Wno-error=int-conversion",
    "-Wno-error=implicit-int",
    "-MT",
    "output",
];

/// What a successful run leaves.
pub(crate) struct Output {
    /// The LLVM IR.
    pub(crate) text: String,
    /// The warnings.
    pub(crate) log: String,
    /// A Makefile rule that lists the files that were read.
    pub(crate) dependencies: Vec<u8>,
}

/// Runs `program` on `request`, with the `extra` arguments last, for at most `time_limit`.
/// Calls `meanwhile` once it has started.
pub(crate) fn run(
    program: &Path,
    request: &Request<'_>,
    extra: &[&str],
    time_limit: Duration,
    meanwhile: impl FnOnce(),
) -> Result<Output> {
    let no_files = |error: io::Error| {
        let place = std::env::temp_dir();
        let place = place.display();
        Error::ClangFailed(format!(
            "cannot keep clang's files in {place}: {error}\nhelp: set TMPDIR to a writable directory"
        ))
    };
    let private = fs::Permissions::from_mode(PRIVATE_MODE);
    let directory = tempfile::Builder::new().prefix("offramp-").permissions(private).tempdir();
    let directory = directory.map_err(no_files)?;
    let file = |name| directory.path().join(name);
    write_inputs(directory.path(), request).map_err(no_files)?;

    let mut command = Command::new(program);
    command.args(arguments(request)).args(extra);
    command.arg("-ivfsoverlay").arg(file(OVERLAY_FILE));
    command.arg("-dependency-file").arg(file(DEPENDENCY_FILE));
    command.arg("-o").arg(file(OUTPUT_FILE));
    let log = fs::File::create(file(LOG_FILE)).map_err(no_files)?;
    let child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).spawn();
    let name = program.display();
    let child = child.map_err(|error| {
        Error::NoClang(format!("cannot run {name}: {error}\n{}", find::advice()))
    })?;
    meanwhile();
    let status =
        finish(child, time_limit).map_err(|error| Error::ClangFailed(format!("{name} {error}")))?;
    let log = with_user_names(&read_log(&file(LOG_FILE)).map_err(no_files)?, request);

    if let Some(signal) = status.and_then(|status| status.signal()) {
        return Err(Error::ClangFailed(format!("{name} crashed with signal {signal}\n{log}")));
    }
    // clang leaves no output after an error, which is all there is to go by without a status.
    let size = fs::metadata(file(OUTPUT_FILE)).map(|output| output.len());
    match size.ok().filter(|_| status.is_none_or(|status| status.success())) {
        None if log.contains("error") => Err(Error::Rejected(log)),
        None => Err(Error::ClangFailed(format!("{name} wrote no output and no error\n{log}"))),
        Some(size) if size > MAX_OUTPUT_BYTES => Err(Error::Unsupported(format!(
            "the source compiles to {size} bytes of LLVM IR, and the limit is {MAX_OUTPUT_BYTES}"
        ))),
        Some(_) => Ok(Output {
            text: fs::read_to_string(file(OUTPUT_FILE)).map_err(no_files)?,
            dependencies: fs::read(file(DEPENDENCY_FILE)).map_err(no_files)?,
            log,
        }),
    }
}

/// Replaces the paths under [`ROOT`] in `text` by the names that the user knows.
pub(crate) fn with_user_names(text: &str, request: &Request<'_>) -> String {
    let name = request.path.map_or(SOURCE.into(), Path::to_string_lossy);
    text.replace(ROOT, "").replace(SOURCE, &name)
}

/// A directory as clang is given it. A leading `=`, `$` or `-` would have a meaning of its own.
pub(crate) fn search_directory(directory: &Path) -> PathBuf {
    let is_anchored = directory.is_absolute() || directory.starts_with(".");
    if is_anchored { directory.to_owned() } else { Path::new(".").join(directory) }
}

/// The arguments that do not name temporary files. A user's text is always joined to its option,
/// so that it cannot be taken for another option or for a response file.
fn arguments(request: &Request<'_>) -> Vec<OsString> {
    let options = request.options;
    let flags = [
        (!size::is_large(request), "-fdeclare-opencl-builtins"),
        (options.single_precision_constant, "-cl-single-precision-constant"),
        (options.correctly_rounded_divide_sqrt, "-cl-fp32-correctly-rounded-divide-sqrt"),
        (options.mad_enable, "-cl-mad-enable"),
        (options.no_signed_zeros, "-cl-no-signed-zeros"),
        (options.unsafe_math, "-cl-unsafe-math-optimizations"),
        (options.finite_math_only, "-cl-finite-math-only"),
        (options.fast_relaxed_math, "-cl-fast-relaxed-math"),
        (options.no_warnings, "-w"),
        (options.warnings_are_errors, "-Werror"),
    ];
    let mut words: Vec<OsString> = FIXED_ARGUMENTS.iter().map(OsString::from).collect();
    words.extend(flags.iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag.into()));
    words.push(format!("-cl-std={}", options.standard.name()).into());
    words.extend(request.profile.arguments(options.standard).into_iter().map(OsString::from));
    words.extend(options.defines.iter().map(|define| format!("-D{define}").into()));
    words.push(format!("-I{ROOT}").into());
    for directory in request.search_path() {
        let mut word = OsString::from("-I");
        word.push(search_directory(directory));
        words.push(word);
    }
    words.push(format!("-fmacro-prefix-map={ROOT}=").into());
    words.extend(["-include".into(), format!("{ROOT}{PRELUDE}").into()]);
    words.push(format!("{ROOT}{SOURCE}").into());
    words
}

/// The text that clang reads before the source.
fn prelude(request: &Request<'_>) -> String {
    let oldest = find::OLDEST;
    format!(
        "#pragma clang system_header\n#if __clang_major__ < {oldest}\n\
         #error \"this clang is too old: install clang {oldest} or later\"\n#endif\n{}",
        request.profile.prelude(request.options.standard)
    )
}

fn write_inputs(directory: &Path, request: &Request<'_>) -> io::Result<()> {
    let prelude = prelude(request);
    let ours = [(SOURCE, request.source), (PRELUDE, prelude.as_bytes())];
    let headers = request.headers.iter().map(|header| (header.name, header.text));
    let mut roots = Vec::new();
    // Of two entries for one path, clang finds the first.
    for (index, (name, text)) in ours.into_iter().chain(headers).enumerate() {
        let path = Path::new(ROOT).join(name);
        // No `#include` can name a directory.
        if name.is_empty() || name.ends_with('/') || path.file_name().is_none() {
            continue;
        }
        let file = index.to_string();
        fs::write(directory.join(&file), text)?;
        roots.push(serde_json::json!({ "type": "file", "name": path, "external-contents": file }));
    }
    // Written by hand because clang needs `overlay-relative` to come before `roots`.
    let roots = serde_json::Value::from(roots);
    let overlay = format!(
        r#"{{"version": 0, "use-external-names": false, "overlay-relative": true, "roots": {roots}}}"#
    );
    fs::write(directory.join(OVERLAY_FILE), overlay)
}

/// Waits for `child`, and stops it at the limit. The status is unknown in a process that ignores
/// `SIGCHLD` or reaps children itself.
fn finish(mut child: Child, time_limit: Duration) -> Result<Option<ExitStatus>, String> {
    let started = Instant::now();
    while started.elapsed() < time_limit {
        if let Some(ended) = child.try_wait().transpose() {
            return Ok(ended.ok());
        }
        thread::sleep((started.elapsed() / OVERSLEEP_DIVISOR).max(SHORTEST_NAP));
    }
    // Both fail only if the child has just ended and been reaped by somebody else.
    let _ = child.kill().and_then(|()| child.wait());
    Err(format!("did not finish within {time_limit:?}, and was stopped"))
}

fn read_log(path: &Path) -> io::Result<String> {
    let mut log = Vec::new();
    fs::File::open(path)?.take(MAX_LOG_BYTES).read_to_end(&mut log)?;
    Ok(String::from_utf8_lossy(&log).into_owned())
}
