//! Memory that is adopted, revoked and watched for writes.

use std::sync::{Arc, mpsc};
use std::thread::ThreadId;
use std::time::Duration;

use offramp::ErrorKind;
use offramp_runtime::{Access, Blocking, Device, Location, Memory, MemoryKind, Queue, Use};

use crate::context::assert_error;
use crate::{Context, Outcome};

crate::cases!(tracking:
    writes_are_counted,
    adopted_memory_keeps_its_owner_until_the_work_is_done,
    revoking_waits_and_shuts_out,
    a_slow_release_delays_no_waker,
);

const LONG_ENOUGH: Duration = Duration::from_secs(20);
const A_WHILE: Duration = Duration::from_millis(30);

fn device(context: &Context) -> Outcome<Device> {
    Ok(offramp::runtime().device(&context.device.id())?)
}

fn fill(queue: &Queue, memory: &Memory, byte: u8) -> offramp::Result<()> {
    let uses = [Use { memory, access: Access::Write }];
    // SAFETY: the range is the memory's, which is listed.
    unsafe { queue.fill(memory.at(0, memory.size())?, &[byte], memory.size(), &uses) }
}

fn first_byte(queue: &Queue, memory: &Memory) -> offramp::Result<u8> {
    let (mut byte, uses) = (0, [Use { memory, access: Access::Read }]);
    let to = Location::host(&raw mut byte);
    // SAFETY: the copy is done before `byte` is read, and the memory is listed.
    unsafe { queue.copy(to, memory.at(0, 1)?, 1, &uses, Blocking::Yes) }?;
    Ok(byte)
}

/// Stalls `queue` until the result is dropped.
fn stall(queue: &Queue) -> Outcome<mpsc::Sender<()>> {
    let (open, gate) = mpsc::channel();
    queue.callback(move || assert!(gate.recv().is_err()))?;
    Ok(open)
}

/// Adopts memory that holds sevens, with `token` as a part of its owner.
fn adopt(queue: &Queue, token: impl Send + Sync + 'static) -> Outcome<Memory> {
    let real = queue.allocate(MemoryKind::Device, 64)?;
    fill(queue, &real, 7)?;
    queue.sync(None)?;
    let (kind, address, size) = (real.kind(), real.address(), real.size());
    // SAFETY: the owner holds the allocation, and nothing else uses it.
    Ok(unsafe { queue.device().adopt(kind, address, size, true, Arc::new((real, token))) })
}

fn writes_are_counted(context: &Context) -> Outcome {
    let queue = device(context)?.queue()?;
    let memory = queue.allocate(MemoryKind::Pinned, 8)?;
    fill(&queue, &memory, 1)?;
    let filled = memory.writes();
    assert_eq!(first_byte(&queue, &memory)?, 1);
    drop(memory.host_access(Access::Read)?);
    assert_eq!(memory.writes(), filled);
    fill(&queue, &memory, 2)?;
    let refilled = memory.writes();
    drop(memory.host_access(Access::Write)?);
    assert!(filled < refilled && refilled < memory.writes());
    Ok(())
}

fn adopted_memory_keeps_its_owner_until_the_work_is_done(context: &Context) -> Outcome {
    let (queue, (token, owner)) = (device(context)?.queue()?, mpsc::channel::<()>());
    let memory = adopt(&queue, token)?;
    assert_eq!(first_byte(&queue, &memory)?, 7);
    let gate = stall(&queue)?;
    fill(&queue, &memory, 1)?;
    drop(memory);
    assert_eq!(owner.recv_timeout(A_WHILE), Err(mpsc::RecvTimeoutError::Timeout));
    drop(gate);
    assert_eq!(owner.recv_timeout(LONG_ENOUGH), Err(mpsc::RecvTimeoutError::Disconnected));
    Ok(queue.sync(None)?)
}

fn revoking_waits_and_shuts_out(context: &Context) -> Outcome {
    let queue = device(context)?.queue()?;
    let (memory, gate) = (adopt(&queue, ())?, stall(&queue)?);
    fill(&queue, &memory, 1)?;
    std::thread::scope(|scope| {
        scope.spawn(move || {
            std::thread::sleep(A_WHILE);
            drop(gate);
        });
        memory.clone().revoke();
        queue.sync(Some(std::time::Instant::now()))
    })?;
    assert_error(first_byte(&queue, &memory), ErrorKind::Busy, &["gone back to its owner"]);
    Ok(())
}

fn a_slow_release_delays_no_waker(context: &Context) -> Outcome {
    /// Blocks whichever thread drops it, but for the test's own.
    struct Slow(mpsc::Sender<()>, mpsc::Receiver<()>, ThreadId);
    impl Drop for Slow {
        fn drop(&mut self) {
            if self.0.send(()).is_ok() && std::thread::current().id() != self.2 {
                let _ = self.1.recv();
            }
        }
    }
    let queue = device(context)?.queue()?;
    let ((began, has_begun), (_let_end, may_end)) = (mpsc::channel(), mpsc::channel());
    let (gate, event) = (stall(&queue)?, queue.position()?);
    event.keep_alive(Slow(began, may_end, std::thread::current().id()));
    drop(gate);
    has_begun.recv_timeout(LONG_ENOUGH)?;
    let (wake, woken) = mpsc::channel();
    event.on_complete(move |outcome| _ = wake.send(outcome))?;
    Ok(woken.recv_timeout(LONG_ENOUGH)??)
}
