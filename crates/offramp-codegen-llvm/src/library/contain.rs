//! Keeps LLVM's failures from ending the process.
//!
//! LLVM reports what it cannot compile by calling a handler and then exiting, and it recurses
//! deeply. So it runs on a thread with a large stack, which the handler abandons. Its bitcode
//! reader can also crash outright on damaged input, so bitcode is compiled in a child process.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_uint};
use std::fs::File;
use std::io::{self, PipeWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use parking_lot::RwLock;

use crate::{Error, Result};

/// Address space only: pages are committed as they are touched.
const STACK_BYTES: usize = 256 << 20;
/// A child that runs for this long is taken to be stuck.
const CHILD_SECONDS: c_uint = 600;
/// A damaged count can make LLVM ask for any amount of memory. A child gets this much.
const CHILD_BYTES: u64 = 4 << 30;

/// Shared while LLVM runs, and exclusive during `fork`, so that a child inherits none of LLVM's
/// own locks in the locked state.
static RUNNING: RwLock<()> = RwLock::new(());

type FatalHandler = Box<dyn FnOnce(Error)>;

thread_local! {
    /// What to do with a fatal error on this thread. `None` on threads that are not ours.
    static ON_FATAL: Cell<Option<FatalHandler>> = const { Cell::new(None) };
}

/// LLVM's fatal error handler. LLVM ends the process if it returns.
///
/// # Safety
/// `reason` is a C string.
pub(super) unsafe extern "C" fn on_fatal_error(reason: *const c_char) {
    // SAFETY: as the caller promises.
    let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy();
    let Some(report) = ON_FATAL.try_with(Cell::take).ok().flatten() else {
        // Another user of the same library gets what it would get without a handler.
        writeln!(io::stderr(), "LLVM ERROR: {reason}").ok();
        return;
    };
    report(Error::Compile(reason.trim().to_owned()));
    loop {
        std::thread::park();
    }
}

/// Runs `job` on a new thread. A fatal error leaks that thread and what it holds.
pub(crate) fn on_own_thread<T: Send + 'static>(
    job: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    between_forks(|| spawn_and_wait(job))
}

/// Runs `job`, which may take locks that a child would need. It must not call this again.
pub(crate) fn between_forks<T>(job: impl FnOnce() -> T) -> T {
    let _running = RUNNING.read();
    job()
}

fn spawn_and_wait<T: Send + 'static>(
    job: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    let thread = std::thread::Builder::new().name("offramp-llvm".into()).stack_size(STACK_BYTES);
    let run = move || {
        let on_fatal = sender.clone();
        ON_FATAL.set(Some(Box::new(move |error| drop(on_fatal.send(Err(error))))));
        sender.send(job()).ok();
    };
    thread.spawn(run).map_err(|error| system_error("start a thread", &error))?;
    receiver.recv().unwrap_or_else(|_| Err(Error::Compile("its thread panicked".to_owned())))
}

/// Runs `job` in a copy of this process, so that even a crash is only an error.
pub(crate) fn in_child_process(
    job: impl FnOnce() -> Result<Vec<u8>> + Send + 'static,
) -> Result<Vec<u8>> {
    spawn_and_wait(move || {
        let exclusive = RUNNING.write();
        let (mut reader, writer) =
            io::pipe().map_err(|error| system_error("open a pipe", &error))?;
        // SAFETY: the child runs only `job`, which needs the allocator (the C library keeps it
        // usable across `fork`) and LLVM (idle, since we hold `RUNNING`). It never returns.
        let fork = || unsafe { libc::fork() };
        let child = match offramp_core::fork::without_waiting(fork) {
            -1 => return Err(system_error("start a process", &io::Error::last_os_error())),
            0 => run_child(writer, job),
            child => child,
        };
        drop((writer, exclusive));

        let mut reply = Vec::new();
        let read = reader.read_to_end(&mut reply);
        drop(reader);
        let signal = reap(child);
        read.map_err(|error| system_error("read its output", &error))?;
        decode(&reply).unwrap_or_else(|| {
            let cause = signal.map(|signal| format!(" (signal {signal})")).unwrap_or_default();
            Err(Error::InvalidModule(format!("LLVM crashed on it{cause}")))
        })
    })
}

fn run_child(pipe: PipeWriter, job: impl FnOnce() -> Result<Vec<u8>>) -> ! {
    detach_from_parent(pipe.as_raw_fd());
    limit_memory();
    // The process ends before the pipe could be dropped.
    let pipe: &PipeWriter = Box::leak(Box::new(pipe));
    let finish = move |result: Result<Vec<u8>>| -> ! {
        let mut pipe = pipe;
        pipe.write_all(&encode(result)).ok();
        exit_child()
    };
    ON_FATAL.set(Some(Box::new(move |error| finish(Err(error)))));
    match catch_unwind(AssertUnwindSafe(job)) {
        Ok(result) => finish(result),
        Err(_) => exit_child(),
    }
}

/// Ends the child without running the parent's exit handlers or flushing its buffers.
fn exit_child() -> ! {
    // SAFETY: `_exit` has no requirements.
    unsafe { libc::_exit(0) }
}

/// Makes the child silent and mortal, and closes every file that it inherited but `keep`.
fn detach_from_parent(keep: c_int) {
    let null = File::options().write(true).open("/dev/null");
    // SAFETY: these calls change only this process, in which nothing else runs, and nothing here
    // uses a closed descriptor again.
    unsafe {
        for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGABRT, libc::SIGILL, libc::SIGALRM] {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::alarm(CHILD_SECONDS);
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        if let Ok(null) = null {
            for stream in [libc::STDOUT_FILENO, libc::STDERR_FILENO] {
                if stream != keep {
                    libc::dup2(null.as_raw_fd(), stream);
                }
            }
        }
        let first = libc::STDERR_FILENO + 1;
        libc::syscall(libc::SYS_close_range, first, (keep - 1).max(0), 0);
        libc::syscall(libc::SYS_close_range, first.max(keep + 1), c_uint::MAX, 0);
    }
}

/// Lets the child map [`CHILD_BYTES`] more than it inherited.
fn limit_memory() {
    let sizes = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
    let Some(Ok(pages)) = sizes.split(' ').next().map(str::parse::<u64>) else { return };
    // SAFETY: neither call has requirements, and `limit` is live.
    unsafe {
        let bytes = pages * libc::sysconf(libc::_SC_PAGESIZE) as u64 + CHILD_BYTES;
        let limit = libc::rlimit { rlim_cur: bytes, rlim_max: bytes };
        libc::setrlimit(libc::RLIMIT_AS, &limit);
    }
}

/// Waits for `child`, and returns the signal that killed it. The application may reap it first.
fn reap(child: libc::pid_t) -> Option<c_int> {
    let mut status = 0;
    // SAFETY: `status` is a live integer.
    while unsafe { libc::waitpid(child, &mut status, 0) } == -1 {
        if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return None;
        }
    }
    libc::WIFSIGNALED(status).then(|| libc::WTERMSIG(status))
}

const CODE: u8 = 0;
const INVALID_MODULE: u8 = 1;
const WRONG_TARGET: u8 = 2;
const FAILURE: u8 = 3;

/// A reply is its payload's length, a tag and the payload.
fn encode(result: Result<Vec<u8>>) -> Vec<u8> {
    let (tag, payload) = match result {
        Ok(code) => (CODE, code),
        Err(Error::InvalidModule(message)) => (INVALID_MODULE, message.into()),
        Err(Error::WrongTarget { found, expected }) => {
            (WRONG_TARGET, format!("{expected}\n{found}").into())
        }
        Err(Error::Compile(message)) => (FAILURE, message.into()),
        Err(other) => (FAILURE, other.to_string().into()),
    };
    [&payload.len().to_ne_bytes()[..], &[tag], &payload].concat()
}

/// `None` if the child died before it had written the whole reply.
fn decode(reply: &[u8]) -> Option<Result<Vec<u8>>> {
    let (length, rest) = reply.split_first_chunk()?;
    let (&tag, payload) = rest.split_first()?;
    if payload.len() != usize::from_ne_bytes(*length) {
        return None;
    }
    if tag == CODE {
        return Some(Ok(payload.to_vec()));
    }
    let text = String::from_utf8_lossy(payload).into_owned();
    Some(Err(match tag {
        INVALID_MODULE => Error::InvalidModule(text),
        WRONG_TARGET => {
            let (expected, found) = text.split_once('\n')?;
            Error::WrongTarget { found: found.to_owned(), expected: expected.to_owned() }
        }
        _ => Error::Compile(text),
    }))
}

fn system_error(action: &str, error: &io::Error) -> Error {
    Error::Compile(format!("cannot {action}: {error}"))
}

#[cfg(test)]
mod tests {
    use super::{Error, Result, between_forks, in_child_process, on_fatal_error, on_own_thread};

    fn give_up() -> Result<Vec<u8>> {
        // SAFETY: the reason is a C string.
        unsafe { on_fatal_error(c"Cannot select".as_ptr()) };
        Ok(Vec::new())
    }

    #[test]
    fn a_fatal_error_is_returned_to_the_caller() {
        for result in [on_own_thread(give_up), in_child_process(give_up)] {
            assert_eq!(result.unwrap_err().to_string(), "LLVM failed: Cannot select");
        }
    }

    #[test]
    fn a_child_returns_more_than_a_pipe_holds() {
        assert_eq!(in_child_process(|| Ok(vec![7; 1 << 20])).unwrap(), vec![7; 1 << 20]);
    }

    #[test]
    fn a_child_inherits_no_lock_that_is_taken_between_forks() {
        static LOCK: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let (locked, is_locked) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            between_forks(|| {
                let _held = LOCK.lock().unwrap();
                locked.send(()).unwrap();
                std::thread::sleep(std::time::Duration::from_millis(50));
            });
        });
        is_locked.recv().unwrap();
        assert_eq!(in_child_process(|| Ok(vec![LOCK.try_lock().is_ok().into()])).unwrap(), [1]);
    }

    #[test]
    fn a_child_that_dies_is_an_error() {
        let error = in_child_process(|| std::process::abort()).unwrap_err();
        assert!(
            matches!(&error, Error::InvalidModule(text) if text.contains("signal 6")),
            "{error}"
        );
    }
}
