//! Builds the test inputs.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use offramp_binary::Target;

pub(crate) const LIMITS_PTX: &str = include_str!("kernels/limits.ptx");
const GPU_SOURCE: &[u8] = include_bytes!("kernels/gpu.c");
const HOST_SOURCE: &[u8] = include_bytes!("kernels/host.c");
const CLANG: &str = "clang-22 -std=gnu23 -O2 -ffreestanding -nogpulib -x c 0 -o out";

/// CUDA 13 and CUDA 12 write different ELF ABIs.
pub(crate) const PTXAS: &str = "ptxas";
pub(crate) const PTXAS_12: &str = "ptxas-cuda12";

pub(crate) static PTX: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let target = "--target=nvptx64-nvidia-cuda -march=sm_75 --cuda-feature=+ptx88";
    build(&format!("{CLANG} -S {target}"), &[GPU_SOURCE])
});
pub(crate) static CUBIN: LazyLock<Vec<u8>> = LazyLock::new(|| cubin(PTXAS, "sm_90", &PTX));
pub(crate) static CODE_OBJECT: LazyLock<Vec<u8>> = LazyLock::new(|| code_object("gfx90a", ""));
pub(crate) static SHARED_OBJECT: LazyLock<Vec<u8>> = LazyLock::new(|| host("-shared"));

pub(crate) fn nvidia(processor: &str) -> Target {
    Target::new("nvptx64", processor, [""; 0])
}

pub(crate) fn amd(id: &str) -> Target {
    let mut parts = id.split(':');
    Target::new("amdgcn", parts.next().unwrap(), parts)
}

pub(crate) fn this_cpu() -> Target {
    Target::new(std::env::consts::ARCH, "any", ["avx2"])
}

/// Runs a command line on files named `0`, `1` and so on, and returns its file `out`.
fn build(line: &str, inputs: &[&[u8]]) -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    for (index, input) in inputs.iter().enumerate() {
        fs::write(directory.path().join(index.to_string()), input).unwrap();
    }
    let mut words = line.split_whitespace();
    let output = Command::new(words.next().unwrap())
        .args(words)
        .env("CPATH", Path::new(env!("CARGO_MANIFEST_DIR")).join("../offramp-host/include"))
        .current_dir(&directory)
        .output()
        .unwrap_or_else(|error| panic!("{line}: {error}; `cargo xtask test` installs the tools"));
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    fs::read(directory.path().join("out")).unwrap()
}

pub(crate) fn cubin(assembler: &str, processor: &str, ptx: &[u8]) -> Vec<u8> {
    build(&format!("{assembler} -arch={processor} 0 -o out"), &[ptx])
}

pub(crate) fn code_object(id: &str, options: &str) -> Vec<u8> {
    build(&format!("{CLANG} --target=amdgcn-amd-amdhsa -mcpu={id} {options}"), &[GPU_SOURCE])
}

pub(crate) fn host(options: &str) -> Vec<u8> {
    build(&format!("gcc -O1 -fPIC {options} -x c 0 -o out"), &[HOST_SOURCE])
}

/// `mode` is `none`, `speed` (LZ4) or `size` (zstd). An image is `kind=elf,sm=90` and its bytes.
pub(crate) fn fatbin(mode: &str, images: &[(&str, &[u8])]) -> Vec<u8> {
    let mut line = format!("fatbinary --create out --compress-all --compress-mode {mode}");
    for (index, (spec, _)) in images.iter().enumerate() {
        line += &format!(" --image3 {spec},file={index}");
    }
    build(&line, &images.iter().map(|image| image.1).collect::<Vec<_>>())
}

/// A bundle as HIP makes it: an empty host entry, then a code object for each target id.
pub(crate) fn bundle(prefix: &str, options: &str, images: &[(&str, &[u8])]) -> Vec<u8> {
    let mut targets = "host-x86_64-unknown-linux-gnu".to_owned();
    let mut line =
        format!("{prefix} clang-offload-bundler-22 {options} -type=o -output=out -input=0");
    let mut inputs = vec![&[][..]];
    for (id, bytes) in images {
        targets += &format!(",hipv4-amdgcn-amd-amdhsa--{id}");
        line += &format!(" -input={}", inputs.len());
        inputs.push(bytes);
    }
    build(&format!("{line} -targets={targets}"), &inputs)
}

/// LLVM prefers zstd where it has it, so the zlib form (and version 1 of the header) is made here.
fn zlib_bundle(plain: &[u8]) -> Vec<u8> {
    let size = u32::try_from(plain.len()).unwrap().to_le_bytes();
    let packed = miniz_oxide::deflate::compress_to_vec_zlib(plain, 6);
    [b"CCOB\x01\0\0\0", &size[..], &[0; 8], &packed].concat()
}

/// A file with the kernels `by_value`, `mixed` and `none`, and a device that runs it.
pub(crate) struct Sample {
    pub(crate) name: &'static str,
    pub(crate) bytes: Vec<u8>,
    pub(crate) device: Target,
}

/// One sample of every format, ABI and compression method.
pub(crate) static ALL: LazyLock<Vec<Sample>> = LazyLock::new(|| {
    let h100 = |name, bytes| Sample { name, bytes, device: nvidia("sm_90") };
    let mi250 = |name, bytes| Sample { name, bytes, device: amd("gfx90a:sramecc+:xnack-") };
    let cpu = |name, bytes| Sample { name, bytes, device: this_cpu() };
    let nvidia_images = [("kind=elf,sm=90", &CUBIN[..]), ("kind=ptx,sm=75", &PTX[..])];
    let amd_images = [("gfx90a", &CODE_OBJECT[..])];
    let version_2 = "env COMPRESSED_BUNDLE_FORMAT_VERSION=2";
    vec![
        h100("PTX", PTX.clone()),
        h100("CUDA 13 cubin", CUBIN.clone()),
        h100("CUDA 12 cubin", cubin(PTXAS_12, "sm_90", &PTX)),
        Sample { name: "sm_75 cubin", bytes: cubin(PTXAS, "sm_75", &PTX), device: nvidia("sm_75") },
        Sample {
            name: "sm_120 cubin",
            bytes: cubin(PTXAS, "sm_120", &PTX),
            device: nvidia("sm_120"),
        },
        h100("plain fatbin", fatbin("none", &nvidia_images)),
        h100("LZ4 fatbin", fatbin("speed", &nvidia_images)),
        h100("zstd fatbin", fatbin("size", &nvidia_images)),
        mi250("code object", CODE_OBJECT.clone()),
        mi250("version 4 code object", code_object("gfx90a", "-mcode-object-version=4")),
        mi250("plain bundle", bundle("", "", &amd_images)),
        mi250("zstd bundle", bundle("", "-compress", &amd_images)),
        mi250("version 2 zstd bundle", bundle(version_2, "-compress", &amd_images)),
        mi250("zlib bundle", zlib_bundle(&bundle("", "", &amd_images))),
        cpu("shared object", SHARED_OBJECT.clone()),
        cpu("relocatable object", host("-c")),
    ]
});
