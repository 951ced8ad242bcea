//! One file of kernels, compiled and described.

use std::fmt::Write as _;
use std::fs;
use std::path::{Path, PathBuf};

use offramp_compiler::clc::types::{ANNOTATION, Interface};
use offramp_compiler::clc::{Clang, Options, Profile, Request};
use offramp_compiler::ir::check::Survey;
use offramp_compiler::ir::{self, ArgInfo};
use offramp_compiler::spirv::{ReadOptions, annotation};
use offramp_compiler::{Program, Signature};

use crate::Error;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// One file of kernels.
pub(crate) struct Unit {
    pub(crate) path: PathBuf,
    pub(crate) spirv: Vec<u8>,
    /// Empty if the SPIR-V does not say.
    pub(crate) interface: Interface,
    pub(crate) kernels: Vec<Kernel>,
    pub(crate) headers: Vec<PathBuf>,
    pub(crate) warnings: String,
}

pub(crate) struct Kernel {
    pub(crate) name: String,
    pub(crate) args: Vec<Arg>,
    pub(crate) required_group_size: Option<[u32; 3]>,
    /// Why it cannot be launched safely.
    pub(crate) refusal: Option<String>,
}

pub(crate) struct Arg {
    pub(crate) info: ArgInfo,
    /// The parameter's type in the IR, which is all that some producers' SPIR-V tells.
    pub(crate) ir_type: ir::Type,
    pub(crate) is_written: bool,
}

impl Unit {
    pub(crate) fn read(path: &Path, options: &Options) -> crate::error::Result<Self> {
        Self::try_read(path, options).map_err(|error| Error::in_file(path, error))
    }

    fn try_read(path: &Path, options: &Options) -> Result<Self> {
        let bytes = fs::read(path).map_err(|error| {
            format!("cannot read it: {error}\nhelp: name a file, by its path from Cargo.toml")
        })?;
        let is_named_spirv = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("spv"));
        let mut unit = if is_named_spirv || offramp_compiler::is_portable(&bytes) {
            Self::of_spirv(path, bytes)?
        } else {
            Self::of_source(path, &bytes, options)?
        };
        unit.describe_kernels()?;
        Ok(unit)
    }

    fn of_spirv(path: &Path, spirv: Vec<u8>) -> Result<Self> {
        let text = annotation::find(&spirv, ANNOTATION);
        let interface = text.as_deref().map(Interface::from_text).transpose();
        let interface = interface.map_err(|error| format!("damaged argument types: {error}"))?;
        Ok(Self {
            path: path.to_owned(),
            spirv,
            interface: interface.unwrap_or_default(),
            kernels: Vec::new(),
            headers: Vec::new(),
            warnings: String::new(),
        })
    }

    fn of_source(path: &Path, source: &[u8], options: &Options) -> Result<Self> {
        let profile = Profile::default();
        let request = Request { path: Some(path), ..Request::new(source, options, &profile) };
        let clang = Clang::find()?;
        let compiled = clang.compile(&request)?;
        let (interface, headers) = clang.interface(&request)?;
        let mut spirv = offramp_compiler::write_spirv(&compiled.module)?;
        if Interface::is_needed(&compiled.module) {
            spirv = annotation::add(&spirv, ANNOTATION, &interface.to_text())?;
        }
        Ok(Self { headers, warnings: compiled.log, ..Self::of_spirv(path, spirv)? })
    }

    /// Reads the bytes as the user's program will, so that what would fail there fails here.
    fn describe_kernels(&mut self) -> Result<()> {
        let program = Program::new(offramp_compiler::read(&self.spirv, &ReadOptions::default())?)?;
        if program.kernels().is_empty() {
            return Err("it has no kernels\nhelp: a header needs only its `#include`".into());
        }
        let ids = program.module().kernels();
        for (index, (signature, id)) in program.kernels().iter().zip(ids).enumerate() {
            let types = program.module()[id].param_types();
            let kernel = Kernel::new(signature, &types, program.survey(index)?);
            if let Some(reason) = &kernel.refusal {
                writeln!(self.warnings, "{}: {reason}", self.path.display())?;
                writeln!(self.warnings, "note: only its `_unchecked` function is generated")?;
            }
            self.kernels.push(kernel);
        }
        Ok(())
    }
}

impl Kernel {
    fn new(signature: &Signature, types: &[ir::Type], survey: &Survey) -> Self {
        let args = signature.info.args.iter().zip(types).zip(&survey.writes);
        let arg = |((info, &ir_type), &is_written): ((&ArgInfo, _), _)| Arg {
            info: info.clone(),
            ir_type,
            is_written,
        };
        Self {
            name: signature.name.clone(),
            args: args.map(arg).collect(),
            required_group_size: signature.info.required_group_size,
            refusal: survey.refusal.clone(),
        }
    }
}
