//! The suite's kernels in every binary format, built from the sources in `kernels/`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use offramp::Device;

/// Where the sources are, on the machine that built this program.
pub const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/kernels");
const HOST_HEADER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/offramp-host/include");

/// A cubin runs on every later processor of its major version.
const NVIDIA_PROCESSORS: [&str; 5] = ["sm_75", "sm_80", "sm_90", "sm_100", "sm_120"];
const AMD_PROCESSORS: [&str; 3] = ["gfx90a", "gfx942", "gfx1100"];

/// A directory of built kernels.
pub struct Kernels {
    directory: PathBuf,
    _temporary: Option<tempfile::TempDir>,
}

impl Kernels {
    /// The kernels in `directory`; else those packed beside this program; else newly built ones.
    pub fn find(directory: Option<PathBuf>) -> Result<Self> {
        let packed = std::env::current_exe()?.with_file_name("kernels");
        if let Some(directory) = directory.or(packed.is_dir().then_some(packed)) {
            return Ok(Self { directory, _temporary: None });
        }
        let temporary = tempfile::tempdir()?;
        build(temporary.path())?;
        Ok(Self { directory: temporary.path().to_owned(), _temporary: Some(temporary) })
    }

    /// Where they are.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// The bytes of one file.
    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        let path = self.directory.join(name);
        std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
    }

    /// The files that hold `suite.c` for `device`, one for each format. The first is a plain image.
    pub fn formats_for(device: Device) -> Vec<String> {
        let processor = &device.info().target.processor;
        match device.info().platform {
            "cuda" => {
                let major = &processor[..processor.len() - 1];
                let cubin =
                    NVIDIA_PROCESSORS.iter().find(|known| &known[..known.len() - 1] == major);
                let portable =
                    ["suite.ptx", "suite.fatbin", "suite.zstd.fatbin", "suite.lz4.fatbin"];
                cubin
                    .map(|known| format!("suite.{known}.cubin"))
                    .into_iter()
                    .chain(portable.map(String::from))
                    .collect()
            }
            "hip" => vec![
                format!("suite.{processor}.hsaco"),
                "suite.bundle".into(),
                "suite.compressed.bundle".into(),
            ],
            _ => vec!["suite.so".into()],
        }
    }
}

/// Builds every kernel into `directory`.
pub fn build(directory: &Path) -> Result<()> {
    std::fs::create_dir_all(directory)?;
    crate::math::build(directory)?;
    build_host(directory)?;
    crate::differential::build_suite(directory)?;
    build_nvidia(directory)?;
    crate::portable::build(directory)?;
    crate::images::build(directory)?;
    crate::checked::build(directory)?;
    build_amd(directory)
}

/// Runs a command line of plain words in `directory`, with `paths` after it.
pub(crate) fn run(directory: &Path, line: &str, paths: &[&str]) -> Result<()> {
    let mut words = line.split_whitespace();
    let program = words.next().unwrap_or_default();
    let output = Command::new(program)
        .args(words)
        .args(paths)
        .current_dir(directory)
        .output()
        .with_context(|| format!("cannot run {program}; `cargo xtask install` provides it"))?;
    ensure!(
        output.status.success(),
        "`{line}` failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}

fn native(name: &str) -> String {
    format!("{SOURCES}/native/{name}")
}

fn build_host(directory: &Path) -> Result<()> {
    let compile = |flags: &str, source: &str| {
        run(directory, &format!("cc -O3 -shared -fPIC {flags} -I"), &[HOST_HEADER, &native(source)])
    };
    compile("-o suite.so", "suite.c")?;
    compile("-o logistic.so", "openmp.c")?;
    compile("-o logistic-openmp.so -fopenmp", "openmp.c")
}

const GPU_CLANG: &str = "clang-22 -O2 -std=gnu23 -ffreestanding -nogpulib";

fn build_nvidia(directory: &Path) -> Result<()> {
    let oldest = NVIDIA_PROCESSORS[0];
    let to_ptx = format!("--target=nvptx64-nvidia-cuda -march={oldest} --cuda-feature=+ptx80 -S");
    run(directory, &format!("{GPU_CLANG} {to_ptx} -o suite.ptx"), &[&native("suite.c")])?;
    let mut images = format!("--image3=kind=ptx,sm={},file=suite.ptx", &oldest[3..]);
    for processor in NVIDIA_PROCESSORS {
        run(
            directory,
            &format!("ptxas -arch={processor} suite.ptx -o suite.{processor}.cubin"),
            &[],
        )?;
        images +=
            &format!(" --image3=kind=elf,sm={},file=suite.{processor}.cubin", &processor[3..]);
    }
    let fatbins = [
        ("suite.fatbin", "--compress=false"),
        ("suite.zstd.fatbin", "--compress-all --compress-mode=size"),
        ("suite.lz4.fatbin", "--compress-all --compress-mode=speed"),
    ];
    fatbins.iter().try_for_each(|(name, flags)| {
        run(directory, &format!("fatbinary -64 --create={name} {flags} {images}"), &[])
    })
}

fn build_amd(directory: &Path) -> Result<()> {
    let mut bundle = "clang-offload-bundler-22 --type=o --input=/dev/null".to_owned();
    let mut targets = "host-x86_64-unknown-linux-gnu-".to_owned();
    for processor in AMD_PROCESSORS {
        let to_object =
            format!("--target=amdgcn-amd-amdhsa -mcpu={processor} -o suite.{processor}.hsaco");
        run(directory, &format!("{GPU_CLANG} {to_object}"), &[&native("suite.c")])?;
        bundle += &format!(" --input=suite.{processor}.hsaco");
        targets += &format!(",hipv4-amdgcn-amd-amdhsa--{processor}");
    }
    run(directory, &format!("{bundle} --targets={targets} --output=suite.bundle"), &[])?;
    run(
        directory,
        &format!("{bundle} --targets={targets} --compress --output=suite.compressed.bundle"),
        &[],
    )
}
