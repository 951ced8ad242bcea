//! Portable code.

use offramp_runtime::compiler::clc::{Keep, Options, Profile, Request};
use offramp_runtime::compiler::spirv::{ReadOptions, Specialization};
use offramp_runtime::trace;

use crate::{Device, Error, Program, Result};

/// Kernels in portable form, for [any device](Device::program). Clones are the same module.
///
/// ```
/// use offramp::{Device, Module};
///
/// let library = Module::library("int answer(void) { return ANSWER; }", "-DANSWER=42")?;
/// let main = Module::from_source(
///     "int answer(void); kernel void ask(global int *out) { *out = answer(); }",
///     "",
/// )?;
/// // These bytes load on any device, with no clang.
/// let spirv = Module::link(&[main, library])?.to_spirv()?;
///
/// let device = Device::best()?;
/// let (queue, ask) = (device.queue()?, device.load(&spirv)?.kernel("ask")?.checked()?);
/// let mut out = queue.buffer::<i32>(1)?;
/// queue.run(&ask, 1, (&mut out,))?;
/// assert_eq!(queue.download(&out)?, [42]);
/// # Ok::<(), offramp::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Module(offramp_runtime::Module);

impl Module {
    /// Reads OpenCL-flavour SPIR-V, versions 1.0 to 1.4.
    ///
    /// # Errors
    /// [`Error::InvalidBinary`] names what is invalid or unsupported in it.
    pub fn from_spirv(bytes: &[u8]) -> Result<Self> {
        Self::from_spirv_specialized(bytes, &[])
    }

    /// Reads SPIR-V with these values, by id, for its specialisation constants.
    pub fn from_spirv_specialized(bytes: &[u8], constants: &[(u32, &[u8])]) -> Result<Self> {
        let specialization =
            |&(id, value): &(u32, &[u8])| Specialization { id, value: value.to_vec() };
        let specializations = constants.iter().map(specialization).collect();
        let options = ReadOptions { specializations, ..ReadOptions::default() };
        offramp_runtime::Module::from_spirv(bytes, &options).map(Self)
    }

    /// Compiles the kernels of OpenCL C `source`, with OpenCL's build `options` such as `-DN=4`.
    /// The language is OpenCL C 3.0 unless `-cl-std` says otherwise.
    ///
    /// # Errors
    /// [`Error::Compile`] holds clang's diagnostics. Without clang, the error says what to install.
    pub fn from_source(source: &str, options: &str) -> Result<Self> {
        Self::compile(source, options, Keep::Kernels, None)
    }

    /// Compiles as [`Module::from_source`] does, but keeps every function and variable that is not
    /// `static`, for other modules to [link](Module::link) with.
    pub fn library(source: &str, options: &str) -> Result<Self> {
        Self::compile(source, options, Keep::Exports, None)
    }

    fn compile(source: &str, options: &str, keep: Keep, device: Option<Device>) -> Result<Self> {
        let options = Options::parse_newest(options);
        let options = options.map_err(|error| Error::InvalidValue(error.to_string()))?;
        let profile = Profile::default();
        let request = Request { keep, ..Request::new(source.as_bytes(), &options, &profile) };
        offramp_runtime::Module::from_source_for(&request, device.map(|device| device.0)).map(Self)
    }

    /// Joins modules, resolving what each imports from the others.
    pub fn link(modules: &[Self]) -> Result<Self> {
        offramp_runtime::Module::link(modules.iter().map(|module| &module.0)).map(Self)
    }

    /// The module as SPIR-V, which loads without clang.
    pub fn to_spirv(&self) -> Result<Vec<u8>> {
        self.0.to_spirv()
    }

    /// The warnings from compiling its source.
    pub fn log(&self) -> &str {
        self.0.log()
    }
}

impl Device {
    /// Puts `module` on this device. Each kernel is compiled for it at its first launch, or taken
    /// from the disk cache.
    ///
    /// # Errors
    /// If the module has an unresolved import, or nothing can generate code for the device.
    pub fn program(self, module: &Module) -> Result<Program> {
        self.0.program(&module.0).map(Program)
    }

    /// Loads [SPIR-V](Module::from_spirv). The same bytes run on every device.
    pub fn load(self, spirv: &[u8]) -> Result<Program> {
        let _call = trace::call("Device::load");
        self.program(&Module::from_spirv(spirv)?)
    }

    /// Compiles and loads [OpenCL C](Module::from_source), which needs clang.
    pub fn compile(self, source: &str) -> Result<Program> {
        let _call = trace::call("Device::compile");
        self.program(&Module::compile(source, "", Keep::Kernels, Some(self))?)
    }

    /// What compiles portable kernels for this device: `llvm`, `cranelift` or `ptx`.
    ///
    /// # Errors
    /// Why nothing can.
    pub fn code_generator(self) -> Result<&'static str> {
        Ok(self.0.generator()?.code.name())
    }
}
