//! The code generators that this build's features select.

use offramp_runtime::compiler::{Arch, CodeGenerator};
use offramp_runtime::{DeviceInfo, Error, Generator, Result, Toolchain};

pub(crate) const TOOLCHAIN: Toolchain = Toolchain { generator, bitcode };

/// Finds a generator. [`Error::Unavailable`] passes the turn to the next one.
type Finder = fn() -> Result<&'static dyn CodeGenerator>;

/// The most preferred first.
const GENERATORS: &[(Arch, Finder)] = &[
    #[cfg(feature = "cuda-unversioned")]
    (Arch::Nvptx, || Ok(&offramp_codegen_ptx::Ptx)),
    #[cfg(feature = "llvm")]
    (Arch::Amdgcn, || Ok(llvm()?)),
    #[cfg(feature = "llvm")]
    (Arch::Host, || Ok(llvm()?)),
    #[cfg(feature = "cranelift")]
    (Arch::Host, || Ok(&offramp_codegen_cranelift::Cranelift)),
];

/// The family and the model of a device, in the generators' words.
fn processor(info: &DeviceInfo) -> (Arch, String) {
    let target = &info.target;
    match target.architecture.as_str() {
        "nvptx64" => (Arch::Nvptx, target.processor.clone()),
        "amdgcn" => {
            let features = target.features.iter().map(|feature| format!(":{feature}"));
            (Arch::Amdgcn, target.processor.clone() + &features.collect::<String>())
        }
        _ => (Arch::Host, String::new()),
    }
}

fn generator(info: &DeviceInfo) -> Result<Generator> {
    let (arch, processor) = match processor(info) {
        #[cfg(feature = "host")]
        (Arch::Host, _) => (Arch::Host, offramp_host::kernel_level()?.unwrap_or_default().into()),
        other => other,
    };
    let mut reasons = String::new();
    for (_, find) in GENERATORS.iter().filter(|(serves, _)| *serves == arch) {
        match find().map(|code| (code, code.target(arch, &processor))) {
            Ok((code, Some(mut target))) => {
                if target.is_host() {
                    target.cache_bytes = info.cache_size;
                    // The host's generators take a vector of any length as a sub-group.
                    target.sub_group_size = info.sub_group_size;
                }
                return Ok(Generator { code, target });
            }
            Ok((code, None)) => {
                reasons += &format!("\n{} does not know this processor", code.name())
            }
            Err(Error::Unavailable(reason)) => reasons += &format!("\n{reason}"),
            Err(error) => return Err(error),
        }
    }
    Err(Error::Unavailable(format!(
        "no code generator of this build serves {}{reasons}",
        info.name
    )))
}

#[cfg(feature = "llvm")]
fn llvm() -> Result<&'static offramp_codegen_llvm::Llvm> {
    use offramp_codegen_llvm::{Error as Cause, Llvm};

    static LLVM: std::sync::LazyLock<Result<Llvm>> = std::sync::LazyLock::new(|| {
        Llvm::find().map_err(|error| match error {
            Cause::InvalidSetting { value, .. } => Error::InvalidSetting {
                variable: "OFFRAMP_LLVM",
                value,
                expected: "the path of a libLLVM that exists, or `none`",
            },
            other => Error::Unavailable(other.to_string()),
        })
    });
    LLVM.as_ref().map_err(Error::clone)
}

#[cfg(feature = "llvm")]
fn bitcode(info: &DeviceInfo, bytes: &[u8]) -> Result<Vec<u8>> {
    match processor(info) {
        (Arch::Host, _) => Err(Error::InvalidBinary(
            "LLVM bitcode; the host takes SPIR-V or a shared object".into(),
        )),
        (arch, processor) => {
            let llvm = llvm()?;
            llvm.version().map_err(|error| Error::Unavailable(error.to_string()))?;
            llvm.compile_bitcode(bytes, arch, &processor)
                .map_err(|error| Error::InvalidBinary(error.to_string()))
        }
    }
}

#[cfg(not(feature = "llvm"))]
fn bitcode(_: &DeviceInfo, _: &[u8]) -> Result<Vec<u8>> {
    Err(Error::Unavailable("LLVM bitcode needs offramp's `llvm` feature".into()))
}
