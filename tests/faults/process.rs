//! Running this program again, in one of its roles.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use offramp_tests::kernels::{self, Kernels};

const KERNELS_VARIABLE: &str = "OFFRAMP_TEST_KERNELS";
/// A process that has run for this many seconds has hung.
const TIME_LIMIT: u32 = 90;

static KERNELS: LazyLock<PathBuf> = LazyLock::new(|| {
    std::env::var_os(KERNELS_VARIABLE).map(PathBuf::from).unwrap_or_else(|| {
        let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("faults");
        kernels::build(&directory).expect("the kernels build");
        directory
    })
});

pub(crate) fn kernels() -> Kernels {
    Kernels::find(Some(KERNELS.clone())).expect("a named directory is taken as it is")
}

/// This program in `role`, with the runtime's warnings on its standard error stream.
pub(crate) fn command(role: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().expect("the program has a path"));
    command.arg(role).env(KERNELS_VARIABLE, &*KERNELS).env("OFFRAMP_LOG", "warn");
    command.env("OFFRAMP_CACHE_DIR", KERNELS.join("cache")).env("RUST_BACKTRACE", "0");
    command.env_remove("OFFRAMP_DEVICE");
    command
}

/// Has the system end this process if it hangs.
pub(crate) fn limit_time() {
    // SAFETY: this only sets a timer.
    unsafe { libc::alarm(TIME_LIMIT) };
}

/// All that a process printed, which is an error unless it ended well.
pub(crate) fn transcript(output: std::io::Result<Output>) -> Result<String, String> {
    let Output { status, stdout, stderr } = output.map_err(|error| error.to_string())?;
    let text = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
    match status.signal() {
        _ if status.success() => Ok(text),
        Some(libc::SIGALRM) => Err(format!("it hung\n{text}")),
        _ => Err(format!("it ended with {status}\n{text}")),
    }
}
