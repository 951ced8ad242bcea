//! OpenCL's objects, and the work that they do. Arguments arrive here validated.

pub(crate) mod binary;
mod buffer;
pub(crate) mod clock;
mod command;
mod command_buffer;
mod context;
mod event;
mod image;
mod kernel;
mod launch;
mod platform;
mod program;
mod queue;
mod sampler;
mod span;
mod storage;

use offramp_core::sync::Mutex;

pub(crate) use self::buffer::{Buffer, Mapping};
pub(crate) use self::command::{Command, HostCall, Place, Rows};
pub(crate) use self::command_buffer::CommandBuffer;
pub(crate) use self::context::Context;
pub(crate) use self::event::Event;
pub(crate) use self::kernel::{Argument, Kernel};
pub(crate) use self::launch::Launch;
pub(crate) use self::platform::{Device, Platform};
pub(crate) use self::program::{Code, Origin, Program};
pub(crate) use self::queue::Queue;
pub(crate) use self::sampler::Sampler;
pub(crate) use self::span::Span;
pub(crate) use self::storage::Access;
use crate::ffi::Notify;
use crate::handle::Raw;

/// The callbacks that are to hear of an object's end.
#[derive(Default)]
pub(crate) struct Destructors(Mutex<Vec<Notify>>);

impl Destructors {
    pub(crate) fn add(&self, notify: Notify) {
        self.0.lock().push(notify);
    }

    /// Calls them, the newest first, once no command can be using what `handle` named.
    fn run(&mut self, handle: Raw) {
        let callbacks = std::mem::take(&mut *self.0.lock());
        if !callbacks.is_empty() {
            let handle = handle.expose_provenance();
            offramp_runtime::after_pending_work(move || {
                for Notify(callback) in callbacks.into_iter().rev() {
                    callback(std::ptr::with_exposed_provenance_mut(handle));
                }
            });
        }
    }
}
