//! The options of a build, and its steps.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{env, fs};

use offramp_compiler::clc::Options;

use crate::error::Result;
use crate::unit::Unit;
use crate::{Error, cargo, emit};

/// What `offramp::include_kernels!()` includes when it is given no name.
const DEFAULT_NAME: &str = "kernels";
/// The directory in `OUT_DIR` where that macro looks.
const DIRECTORY: &str = "offramp";

/// A set of kernel files and the options to compile them with.
///
/// ```no_run
/// offramp_build::Build::new()
///     .file("kernels/blur.cl")
///     .define("RADIUS", 3)
///     .include("kernels/include")
///     .options("-cl-fast-relaxed-math -Werror")
///     .name("filters") // for `offramp::include_kernels!("filters")`
///     .compile();
/// ```
#[derive(Clone, Debug, Default)]
pub struct Build {
    files: Vec<PathBuf>,
    defines: Vec<String>,
    include_dirs: Vec<PathBuf>,
    options: Vec<String>,
    name: Option<String>,
}

/// What [`Build::generate`] made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The Rust file to `include!`. The SPIR-V that it embeds is beside it.
    pub rust: PathBuf,
    /// The files and headers that were read.
    pub inputs: Vec<PathBuf>,
    /// clang's warnings, and the reason for each kernel that has no safe function.
    pub warnings: String,
}

impl Build {
    /// A build of no files, in OpenCL C 3.0.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file of OpenCL C or of SPIR-V. Each file is a program of its own.
    pub fn file(&mut self, file: impl AsRef<Path>) -> &mut Self {
        self.files([file])
    }

    /// Adds several [files](Build::file).
    pub fn files(&mut self, files: impl IntoIterator<Item = impl AsRef<Path>>) -> &mut Self {
        self.files.extend(files.into_iter().map(|file| file.as_ref().to_owned()));
        self
    }

    /// Defines a macro in each source.
    pub fn define(&mut self, name: &str, value: impl std::fmt::Display) -> &mut Self {
        self.defines.push(format!("{name}={value}"));
        self
    }

    /// Adds a directory to search for headers, after that of the source.
    pub fn include(&mut self, directory: impl AsRef<Path>) -> &mut Self {
        self.include_dirs.push(directory.as_ref().to_owned());
        self
    }

    /// Adds OpenCL's build options, such as `-cl-std=CL1.2 -Werror`.
    pub fn options(&mut self, options: &str) -> &mut Self {
        self.options.push(options.to_owned());
        self
    }

    /// Sets the name that `offramp::include_kernels!` takes, so that a package can have several
    /// sets of kernels. It may hold ASCII letters, digits, `_` and `-`.
    pub fn name(&mut self, name: &str) -> &mut Self {
        self.name = Some(name.to_owned());
        self
    }

    /// Does what [`compile`](crate::compile) does, with these options.
    ///
    /// # Panics
    /// Outside a build script, where there is no `OUT_DIR`.
    pub fn compile(&self) {
        let out = env::var_os("OUT_DIR").expect("no OUT_DIR: call offramp_build from build.rs");
        let outcome = self.claim_name().and_then(|()| {
            let output = self.generate(Path::new(&out).join(DIRECTORY))?;
            output.inputs.iter().try_for_each(|input| cargo::check_watchable(input))?;
            Ok(output)
        });
        print!("{}", cargo::instructions(&outcome));
    }

    /// Writes the bindings into `directory` and prints nothing, for use outside a build script.
    ///
    /// ```
    /// let directory = tempfile::tempdir()?;
    /// let source = directory.path().join("clear.cl");
    /// std::fs::write(&source, "kernel void clear(global int *x) { x[get_global_id(0)] = 0; }")?;
    ///
    /// let output = offramp_build::Build::new().file(&source).generate(&directory)?;
    /// assert_eq!(output.inputs, [source]);
    /// assert!(std::fs::read_to_string(output.rust)?.contains("pub fn clear"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If a file cannot be read or written, a kernel is wrong, two kernels have one name, or there
    /// is source and no clang.
    pub fn generate(&self, directory: impl AsRef<Path>) -> std::result::Result<Output, Error> {
        let (directory, name) = (directory.as_ref(), self.checked_name()?);
        if self.files.is_empty() {
            return Err(Error::new("no kernel files were given"));
        }
        let options = self.parse_options()?;
        let units = self.files.iter().map(|file| Unit::read(file, &options));
        let units = units.collect::<Result<Vec<_>>>()?;
        let code = emit::bindings(name, &units)?;

        let write = |file: &str, bytes: &[u8]| {
            let path = directory.join(file);
            let written = fs::create_dir_all(directory).and_then(|()| fs::write(&path, bytes));
            written.map_err(|error| Error::new(format!("cannot write {}: {error}", path.display())))
        };
        for (index, unit) in units.iter().enumerate() {
            write(&emit::spirv_file(name, index), &unit.spirv)?;
        }
        let rust = format!("{name}.rs");
        write(&rust, code.as_bytes())?;

        let inputs = units.iter().flat_map(|unit| unit.headers.iter().chain([&unit.path]));
        let warnings = units.iter().map(|unit| unit.warnings.as_str());
        Ok(Output {
            rust: directory.join(rust),
            inputs: inputs.cloned().collect::<BTreeSet<_>>().into_iter().collect(),
            warnings: warnings.filter(|_| !options.no_warnings).collect(),
        })
    }

    fn checked_name(&self) -> Result<&str> {
        let name = self.name.as_deref().unwrap_or(DEFAULT_NAME);
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
        if name.is_empty() || !name.bytes().all(is_plain) {
            let rule = "a name is made of ASCII letters, digits, `_` and `-`";
            return Err(Error::new(format!("kernels cannot be named {name:?}: {rule}")));
        }
        Ok(name)
    }

    /// Keeps a second call in one script from silently replacing the bindings of the first.
    fn claim_name(&self) -> Result<()> {
        static TAKEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        let name = self.checked_name()?;
        if TAKEN.lock().unwrap_or_else(PoisonError::into_inner).insert(name.to_owned()) {
            return Ok(());
        }
        Err(Error::new(format!(
            "two sets of kernels are named `{name}`\n\
             help: give all the files to one call, or each set its own `Build::name`"
        )))
    }

    fn parse_options(&self) -> Result<Options> {
        let mut options = Options::parse_newest(&self.options.join(" ")).map_err(Error::new)?;
        options.defines.extend_from_slice(&self.defines);
        for directory in &self.include_dirs {
            let text = directory.to_str().ok_or_else(|| Error::in_file(directory, "not UTF-8"))?;
            options.include_dirs.push(text.to_owned());
        }
        Ok(options)
    }
}
