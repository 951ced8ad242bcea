//! The libraries under test, and ways to make, run and inspect kernels.

use std::env::consts::ARCH;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use offramp_codegen_llvm::Llvm;
use offramp_core::{Command as Work, Grid};
use offramp_ir::{Arch, CodeGenerator, Function, LoweredKernel};

/// LLVM 22, LLVM 19 and the toolchain's, all in one process.
pub(crate) static LIBRARIES: LazyLock<[Llvm; 3]> = LazyLock::new(|| {
    let system = |major| PathBuf::from(format!("/usr/lib/{ARCH}-linux-gnu/libLLVM.so.{major}.1"));
    // SAFETY: each is an installed libLLVM.
    [system(22), system(19), toolchain_library()].map(|path| unsafe { Llvm::at(&path) }.unwrap())
});

fn toolchain_library() -> PathBuf {
    let sysroot = String::from_utf8(tool("rustc --print sysroot", b"")).unwrap();
    let files = Path::new(sysroot.trim()).join("lib").read_dir().unwrap();
    let mut paths = files.map(|file| file.unwrap().path());
    paths.find(|path| path.to_string_lossy().contains("/libLLVM.so.")).unwrap()
}

/// Runs `command` with `input` in the file `in`, and gives its output. It must not warn.
pub(crate) fn tool(command: &str, input: &[u8]) -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("in"), input).unwrap();
    let mut words = command.split(' ');
    let program = words.next().unwrap();
    let output = Command::new(program).args(words).current_dir(&directory).output().expect(program);
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && errors.is_empty(), "{command}: {errors}");
    output.stdout
}

/// What a tool prints about `input`, with each run of white space made one space.
pub(crate) fn report(command: &str, input: &[u8]) -> String {
    let text = String::from_utf8(tool(command, input)).unwrap();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `function` as a kernel whose argument block holds two pointers.
pub(crate) fn lowered(mut function: Function) -> LoweredKernel {
    function.compact();
    LoweredKernel {
        function,
        constants: Vec::new(),
        arg_bytes: 16,
        arg_align: 8,
        static_local_bytes: 0,
        static_local_align: 1,
        arena_bytes_per_group: 0,
        arena_bytes_per_item: 0,
        group_size: None,
        files: Vec::new(),
    }
}

/// The first function in `text`, as a kernel.
pub(crate) fn parse(text: &str) -> LoweredKernel {
    lowered(offramp_ir::parse(text).unwrap().functions.remove(0))
}

/// Compiles `kernel` for the host and runs one group of it on `input` and `output`.
///
/// # Safety
/// The kernel stays within the two slices, and this CPU runs code for `processor`.
pub(crate) unsafe fn run<T>(
    llvm: &Llvm,
    processor: &str,
    kernel: &LoweredKernel,
    input: &[T],
    output: &mut [T],
) {
    let code = llvm.generate(kernel, &llvm.target(Arch::Host, processor).unwrap()).unwrap();
    let args = [input.as_ptr() as usize, output.as_mut_ptr() as usize].map(usize::to_ne_bytes);
    let grid = Grid { groups: [1; 3], group_size: [1; 3], dynamic_local: 0 };
    let host = offramp_host::with_threads(1);
    let queue = host.create_queue().unwrap();
    // SAFETY: the caller vouches for the kernel, and everything outlives the wait.
    unsafe {
        let module = host.load_module(&code).unwrap();
        let (kernel, _) = host.kernel(module, &kernel.function.name).unwrap();
        host.submit(queue, &Work::Launch { kernel, grid, args: args.as_flattened() }).unwrap();
        host.wait_queue(queue, None).unwrap();
        host.destroy_queue(queue);
        host.unload_module(module);
    }
}

/// Each library with this CPU, and the newest with the lower levels that this CPU runs.
pub(crate) fn host_configurations() -> Vec<(&'static Llvm, &'static str)> {
    let mut all: Vec<_> = LIBRARIES.iter().map(|llvm| (llvm, "")).collect();
    all.push((&LIBRARIES[0], if ARCH == "x86_64" { "x86-64" } else { "armv8-a" }));
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        all.push((&LIBRARIES[0], "x86-64-v3"));
    }
    all
}
