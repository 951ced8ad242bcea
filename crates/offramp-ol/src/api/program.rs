//! Programs and their symbols.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use offramp_core::Handle;
use offramp_runtime::Memory;

use crate::abi::{Code, SymbolKey, SymbolKind};
use crate::info::{Answer, Described};
use crate::objects::{DeviceObject, Object as _, ProgramObject, SymbolObject};
use crate::pointer::{self, Out, Text};
use crate::status::{Failure, Result, unknown};

/// # Safety
/// `data` is null or has `size` bytes. If they are a program, it is sound to load.
pub(crate) unsafe fn create(
    device: Handle<DeviceObject>,
    data: *const u8,
    size: usize,
    out: Out<Handle<ProgramObject>>,
) -> Result {
    let device = DeviceObject::get(device)?.device;
    // SAFETY: the caller vouches for the bytes.
    let bytes = unsafe { pointer::array(data, size, "ProgData") }?;
    let out = out.check("Program")?;
    // SAFETY: the caller vouches for the code.
    let program = unsafe { device.load_any(bytes) }?;
    out.finish(ProgramObject { program, symbols: Arc::default() }.issue()?)
}

/// # Safety
/// `data` is null or has `size` bytes.
pub(crate) unsafe fn is_valid(
    device: Handle<DeviceObject>,
    data: *const u8,
    size: usize,
    out: Out<bool>,
) -> Result {
    let device = DeviceObject::get(device)?.device;
    // SAFETY: the caller vouches for the bytes.
    let bytes = unsafe { pointer::array(data, size, "ProgData") }?;
    out.check("Valid")?.finish(device.check_any(bytes).is_ok())
}

pub(crate) fn destroy(program: Handle<ProgramObject>) -> Result {
    let program = ProgramObject::remove(program)?;
    program
        .symbols
        .lock()
        .drain()
        .try_for_each(|(_, symbol)| SymbolObject::remove(symbol).map(drop))
}

pub(crate) fn symbol(
    handle: Handle<ProgramObject>,
    name: Text,
    kind: SymbolKind,
    out: Out<Handle<SymbolObject>>,
) -> Result {
    let ProgramObject { program, symbols } = ProgramObject::get(handle)?;
    let name = name.read("Name")?;
    let out = out.check("Symbol")?;
    let mut symbols = symbols.lock();
    // If another thread has destroyed the program meanwhile, nobody would end a new symbol.
    ProgramObject::get(handle)?;
    out.finish(match symbols.entry((kind, name.to_string())) {
        Entry::Occupied(known) => *known.get(),
        Entry::Vacant(place) => {
            let symbol = match kind {
                SymbolKind::KERNEL => SymbolObject::Kernel(program.kernel(&name)?),
                SymbolKind::GLOBAL_VARIABLE => SymbolObject::Variable(program.variable(&name)?),
                _ => return Err(unknown(kind)),
            };
            *place.insert(symbol.issue()?)
        }
    })
}

impl SymbolObject {
    fn variable(&self) -> Result<&Memory> {
        match self {
            Self::Variable(memory) => Ok(memory),
            Self::Kernel(kernel) => {
                let details = format!("`{}` is a kernel, not a variable", kernel.name());
                Err(Failure::new(Code::SYMBOL_KIND, details))
            }
        }
    }
}

impl Described for SymbolObject {
    type Key = SymbolKey;

    fn answer(&self, key: SymbolKey) -> Result<Answer> {
        Ok(match key {
            SymbolKey::KIND => match self {
                Self::Kernel(_) => SymbolKind::KERNEL.0.into(),
                Self::Variable(_) => SymbolKind::GLOBAL_VARIABLE.0.into(),
            },
            SymbolKey::GLOBAL_VARIABLE_ADDRESS => self.variable()?.address().into(),
            SymbolKey::GLOBAL_VARIABLE_SIZE => self.variable()?.size().into(),
            _ => return Err(unknown(key)),
        })
    }
}
