//! Sharing memory and streams with code that is not ours.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use offramp_core::{Address, Error, MemoryKind, Result};

use crate::timeline::{Op, Task, Timeline, is_in_task};
use crate::{Blocking, Device, Memory, Queue, Use};

/// Memory that a device has on loan. Dropping this waits for the work that uses the memory, and
/// refuses any more.
#[derive(Debug)]
pub struct Loan {
    memory: Memory,
    /// Whether the backend was told of it.
    is_registered: bool,
}

impl Loan {
    /// The memory, for commands to list.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.memory.revoke();
        if self.is_registered {
            // SAFETY: the range was registered once, and no work can touch it now.
            unsafe { self.memory.device().backend().unregister_host(self.memory.address()) };
        }
    }
}

/// A loan must outwait its work, which may be held behind the very callback that made it.
fn refuse_in_callback() -> Result<()> {
    if is_in_task() {
        return Err(Error::Busy(
            "a host callback cannot lend memory, since its queue is waiting for it\n\
             help: use a buffer, or lend from another thread"
                .into(),
        ));
    }
    Ok(())
}

impl Device {
    /// Borrows `size` bytes of the process's memory. A GPU locks their pages and reaches them over
    /// the bus.
    ///
    /// # Safety
    /// Until the loan is dropped the range stays valid and nothing else writes it, nor reads it if
    /// it is `writable`.
    ///
    /// # Errors
    /// If the driver cannot lock the pages, and in a host callback.
    pub unsafe fn borrow_host(self, address: Address, size: usize, writable: bool) -> Result<Loan> {
        refuse_in_callback()?;
        let is_registered = !self.has_host_memory() && size > 0;
        if is_registered {
            // SAFETY: the range outlives the loan, which unregisters it.
            self.with_room(|| unsafe { self.backend().register_host(address, size, writable) })?;
        }
        // SAFETY: the device reaches the range now, and the caller vouches for it until the loan
        // revokes it.
        let memory =
            unsafe { self.adopt(MemoryKind::Pinned, address, size, writable, Arc::new(())) };
        Ok(Loan { memory, is_registered })
    }

    /// Borrows `size` bytes of the device's own memory from another library.
    ///
    /// # Safety
    /// As [`Device::borrow_host`].
    pub unsafe fn borrow_device(
        self,
        address: Address,
        size: usize,
        writable: bool,
    ) -> Result<Loan> {
        refuse_in_callback()?;
        // SAFETY: the caller vouches for the range until the loan revokes it.
        let memory =
            unsafe { self.adopt(MemoryKind::Device, address, size, writable, Arc::new(())) };
        Ok(Loan { memory, is_registered: false })
    }

    /// A queue that submits to another library's `stream`. `owner` is dropped after its last work.
    ///
    /// # Safety
    /// `stream` is a stream of this device's driver context, which lives as long as `owner`.
    pub unsafe fn adopt_stream(self, stream: usize, owner: Box<dyn Send + Sync>) -> Result<Queue> {
        // SAFETY: the contracts are the same.
        let raw = unsafe { self.backend().adopt_queue(stream, owner) }?;
        Ok(Queue::over(self, Timeline::over(self, raw)))
    }
}

impl Queue {
    /// The driver's stream under this queue, if the device has such things.
    ///
    /// # Errors
    /// For a recorder.
    pub fn native_stream(&self) -> Result<Option<usize>> {
        let raw = self.live("sharing a stream")?.raw();
        // SAFETY: this queue keeps the backend's alive.
        Ok(unsafe { self.device().backend().native_queue(raw) })
    }

    /// Puts `uses` at this place in the queue, and returns once all that they must follow is on the
    /// driver's stream. Call it before and after another library adds work to that stream: the work
    /// is then ordered, and its memory kept, as if it were a command of ours.
    ///
    /// # Errors
    /// If the device cannot address the memory, or the host is viewing it.
    pub fn declare_uses(&self, uses: &[Use<'_>]) -> Result<()> {
        self.live("sharing memory")?;
        for one in uses {
            one.memory.pointer_for(self.device(), 0)?;
            if one.access != crate::Access::Read {
                one.memory.start().expect_writable()?;
            }
        }
        let has_run = Arc::new(AtomicBool::new(false));
        let note = Arc::clone(&has_run);
        let task = Task::quick(move |_| {
            note.store(true, Ordering::Release);
            Ok(())
        });
        // SAFETY: the task touches no memory.
        unsafe { self.push(Op::Task(task), uses, Blocking::No) }?;
        if has_run.load(Ordering::Acquire) { Ok(()) } else { self.position()?.wait(None) }
    }
}
