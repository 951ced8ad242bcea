//! What the handles stand for.

use std::collections::HashMap;
use std::sync::Arc;

use offramp_core::sync::Mutex;
use offramp_core::{Handle, HandleKind, HandleTable};
use offramp_runtime::{Device, Event, Kernel, Memory, Program, Queue};

use crate::abi::{Backend, SymbolKind};
use crate::status::Result;

/// A kind of object, and the table of those that are alive.
pub(crate) trait Object: HandleKind + Clone + 'static {
    fn table() -> &'static HandleTable<Self>;

    fn get(handle: Handle<Self>) -> Result<Self> {
        Ok(Self::table().get(handle)?)
    }

    /// For a parameter that may be null.
    fn get_optional(handle: Handle<Self>) -> Result<Option<Self>> {
        (!handle.is_null()).then(|| Self::get(handle)).transpose()
    }

    fn remove(handle: Handle<Self>) -> Result<Self> {
        Ok(Self::table().remove(handle)?)
    }

    fn issue(self) -> Result<Handle<Self>> {
        Ok(Self::table().insert(self)?)
    }
}

macro_rules! objects {
    ($($object:ident: $tag:literal, $name:literal;)*) => {$(
        impl HandleKind for $object {
            const TAG: u8 = $tag;
            const NAME: &'static str = $name;
        }

        impl Object for $object {
            fn table() -> &'static HandleTable<Self> {
                static TABLE: HandleTable<$object> = HandleTable::new();
                &TABLE
            }
        }
    )*};
}

objects! {
    PlatformObject: 1, "platform";
    DeviceObject: 2, "device";
    QueueObject: 3, "queue";
    EventObject: 4, "event";
    ProgramObject: 5, "program";
    SymbolObject: 6, "symbol";
}

#[derive(Clone, Copy)]
pub(crate) struct PlatformObject {
    pub(crate) backend: Backend,
    pub(crate) name: &'static str,
    pub(crate) vendor: &'static str,
}

#[derive(Clone, Copy)]
pub(crate) struct DeviceObject {
    pub(crate) device: Device,
    pub(crate) platform: Handle<PlatformObject>,
}

#[derive(Clone)]
pub(crate) struct QueueObject {
    pub(crate) queue: Queue,
    pub(crate) device: Handle<DeviceObject>,
}

#[derive(Clone)]
pub(crate) struct EventObject {
    pub(crate) event: Event,
    pub(crate) queue: Handle<QueueObject>,
}

#[derive(Clone)]
pub(crate) struct ProgramObject {
    pub(crate) program: Program,
    /// The handles given out so far, which end with the program's.
    pub(crate) symbols: Arc<Mutex<Symbols>>,
}

pub(crate) type Symbols = HashMap<(SymbolKind, String), Handle<SymbolObject>>;

#[derive(Clone)]
pub(crate) enum SymbolObject {
    Kernel(Kernel),
    Variable(Memory),
}
