//! Builds and loads the stand-in runtime, and wraps the raw backend for the tests.

use std::path::{Path, PathBuf};
use std::process;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use offramp_core::{Address, Backend, Command, Grid, MemoryKind, RawKernel, RawQueue};
use offramp_driver::Library;

/// Tells a child process where its parent built everything.
pub(crate) const BUILT_VARIABLE: &str = "OFFRAMP_TEST_HIP_DOUBLE";

pub(crate) struct Fixture {
    pub(crate) directory: PathBuf,
    pub(crate) library: Library,
}

/// The backend is told to open the same library.
pub(crate) static FIXTURE: LazyLock<Fixture> = LazyLock::new(|| {
    let directory = std::env::var_os(BUILT_VARIABLE).map_or_else(build, PathBuf::from);
    let path = directory.join("libamdhip64.so.7");
    // SAFETY: every test waits here before it does anything else, and the library is our own.
    let library = unsafe {
        std::env::set_var("OFFRAMP_HIP", &path);
        std::env::set_var("HIP_DOUBLE_TWINS", directory.join("twin.so"));
        Library::open("the stand-in", &[path.to_str().unwrap()]).unwrap()
    };
    Fixture { directory, library }
});

fn build() -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let out = Path::new(env!("CARGO_TARGET_TMPDIR")).join("offramp-hip");
    let source = root.join("tests/double/kernels.c");
    run(process::Command::new("sh").arg(root.join("../../tests/hip-double/build.sh")).arg(&out));
    run(process::Command::new("cc")
        .args(["-shared", "-fPIC", "-I"])
        .args([&root.join("../offramp-host/include"), &source])
        .arg("-o")
        .arg(out.join("twin.so")));
    for processor in ["gfx90a", "gfx1100"] {
        run(process::Command::new("clang-22")
            .args([
                "--target=amdgcn-amd-amdhsa",
                "-O2",
                "-ffreestanding",
                "-std=gnu23",
                "-nogpulib",
                "-nostdlib",
            ])
            .arg(format!("-mcpu={processor}"))
            .arg(&source)
            .arg("-o")
            .arg(out.join(processor)));
    }
    out
}

fn run(command: &mut process::Command) {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

pub(crate) fn code_object(processor: &str) -> Vec<u8> {
    std::fs::read(FIXTURE.directory.join(processor)).unwrap()
}

/// One device and a queue on it. What a test creates is left for the process to clean up.
pub(crate) struct Gpu {
    pub(crate) backend: Box<dyn Backend>,
    pub(crate) queue: RawQueue,
}

/// Both devices, for one test at a time.
pub(crate) fn devices() -> (MutexGuard<'static, ()>, [Gpu; 2]) {
    static TURN: Mutex<()> = Mutex::new(());
    LazyLock::force(&FIXTURE);
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let mut backends = (offramp_hip::PLATFORM.discover)().unwrap().into_iter();
    let next = |_| {
        let backend = backends.next().unwrap();
        Gpu { queue: backend.create_queue().unwrap(), backend }
    };
    (turn, std::array::from_fn(next))
}

impl Gpu {
    pub(crate) fn allocate(&self, kind: MemoryKind, size: usize) -> Address {
        self.backend.allocate(kind, size).unwrap()
    }

    pub(crate) fn kernel(&self, name: &str) -> RawKernel {
        // SAFETY: the code is that of `kernels.c`, and is never unloaded.
        unsafe {
            let module = self.backend.load_module(&code_object("gfx90a")).unwrap();
            self.backend.kernel(module, name).unwrap().0
        }
    }

    pub(crate) fn submit(&self, command: Command<'_>) {
        // SAFETY: the stand-in checks every range and handle, and aborts on a bad one.
        unsafe { self.backend.submit(self.queue, &command) }.unwrap();
    }

    /// Waits for the queue, and gives the integers at `src`.
    pub(crate) fn read<const N: usize>(&self, src: Address) -> [i32; N] {
        let len = size_of::<[i32; N]>();
        let dst = self.allocate(MemoryKind::Pinned, len);
        self.submit(Command::Copy { dst, src, len });
        // SAFETY: the pinned memory is read once the copy into it has finished.
        unsafe {
            assert!(self.backend.wait_queue(self.queue, None).unwrap());
            (dst as *const [i32; N]).read()
        }
    }
}

pub(crate) fn launch(kernel: RawKernel, groups: u32, size: u32, args: &[u8]) -> Command<'_> {
    let grid = Grid { groups: [groups, 1, 1], group_size: [size, 1, 1], dynamic_local: 0 };
    Command::Launch { kernel, grid, args }
}
