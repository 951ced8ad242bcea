//! The compiler as its users see it.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use offramp_cache::{Cache, Key};
use offramp_ir::Module;

use crate::{Includes, Request, Result, find, invocation, read, samplers};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(300);

/// An installed clang.
#[derive(Clone, Debug)]
pub struct Clang {
    program: PathBuf,
    time_limit: Duration,
}

/// The result of a successful compile.
#[derive(Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// The program, unoptimised.
    pub module: Module,
    /// clang's warnings.
    pub log: String,
    /// The files that the result depends on, or `None` if it must not be cached: the source asks
    /// for the time or uses `__has_include`, or a header changed while clang ran.
    pub includes: Option<Includes>,
}

impl Clang {
    /// The program that `OFFRAMP_CLANG` names, or else the newest clang on `PATH`. Runs nothing.
    ///
    /// # Errors
    /// [`Error::NoClang`](crate::Error::NoClang), which says what to install.
    pub fn find() -> Result<Self> {
        match std::env::var_os(find::VARIABLE).filter(|name| !name.is_empty()) {
            Some(name) => Self::named(name),
            None => find::newest(&std::env::var_os("PATH").unwrap_or_default()).map(Self::new),
        }
    }

    /// The clang at a path, or of a name on `PATH`: what `OFFRAMP_CLANG=name` would give.
    ///
    /// # Errors
    /// [`Error::NoClang`](crate::Error::NoClang) if there is no such program, or it is too old.
    pub fn named(name: impl AsRef<Path>) -> Result<Self> {
        find::named(name.as_ref(), &std::env::var_os("PATH").unwrap_or_default()).map(Self::new)
    }

    fn new(program: PathBuf) -> Self {
        Self { program, time_limit: DEFAULT_TIME_LIMIT }
    }

    /// Sets how long one run may take before it counts as hung. The default is five minutes.
    #[must_use]
    pub fn with_time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// The path of the program.
    pub fn program(&self) -> &Path {
        &self.program
    }

    /// Compiles one translation unit.
    ///
    /// # Errors
    /// Any [`Error`](crate::Error) but invalid options. Its message serves as the build log.
    pub fn compile(&self, request: &Request<'_>) -> Result<Compiled> {
        self.compile_while(request, || ())
    }

    fn compile_while(&self, request: &Request<'_>, meanwhile: impl FnOnce()) -> Result<Compiled> {
        let started = SystemTime::now();
        let output = invocation::run(&self.program, request, &[], self.time_limit, meanwhile)?;
        let includes = Includes::record(request, &output.dependencies, started);
        let mut module = read::module(&output.text, request)?;
        samplers::recover(self, request, &output.text, &mut module)?;
        Ok(Compiled { module, log: output.log, includes })
    }

    /// Runs clang on `request`, with the `extra` arguments after the usual ones.
    pub(crate) fn run(&self, request: &Request<'_>, extra: &[&str]) -> Result<invocation::Output> {
        invocation::run(&self.program, request, extra, self.time_limit, || ())
    }

    /// Like [`Clang::compile`], but runs clang only if `cache` has no result that is still right.
    ///
    /// # Errors
    /// As for [`Clang::compile`]. Failures are never cached.
    pub fn compile_cached(&self, request: &Request<'_>, cache: &Cache) -> Result<Encoded> {
        self.compile_cached_while(request, cache, || ())
    }

    /// Like [`Clang::compile_cached`], and if clang has to run, calls `meanwhile` while it does.
    ///
    /// # Errors
    /// As for [`Clang::compile`].
    pub fn compile_cached_while(
        &self,
        request: &Request<'_>,
        cache: &Cache,
        meanwhile: impl FnOnce(),
    ) -> Result<Encoded> {
        let key = Key::of(&("OpenCL C", &self.program, find::identity(&self.program), request));
        if let Some(encoded) = cache.get(key).and_then(|entry| Encoded::if_current(&entry)) {
            return Ok(encoded);
        }
        let Compiled { module, log, includes } = self.compile_while(request, meanwhile)?;
        let encoded = Encoded { bytes: module.to_bytes(), log };
        if let Some(includes) = includes {
            cache.put(key, &encoded.to_entry(&includes));
        }
        Ok(encoded)
    }
}

/// The result of a successful compile, as it is cached.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Encoded {
    /// The program, for [`Module::from_bytes`].
    pub bytes: Vec<u8>,
    /// clang's warnings.
    pub log: String,
}

impl Encoded {
    /// The includes and the log, each after its length, and then the program.
    fn to_entry(&self, includes: &Includes) -> Vec<u8> {
        let mut entry = Vec::new();
        for part in [&includes.to_bytes(), self.log.as_bytes()] {
            entry.extend(part.len().to_le_bytes());
            entry.extend(part);
        }
        entry.extend(&self.bytes);
        entry
    }

    fn if_current(entry: &[u8]) -> Option<Self> {
        let (includes, rest) = split_part(entry)?;
        let (log, bytes) = split_part(rest)?;
        let is_current = Includes::from_bytes(includes)?.are_current();
        is_current.then(|| Self { bytes: bytes.to_vec(), log: String::from_utf8_lossy(log).into() })
    }
}

fn split_part(entry: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = entry.split_first_chunk()?;
    rest.split_at_checked(usize::from_le_bytes(*length))
}
