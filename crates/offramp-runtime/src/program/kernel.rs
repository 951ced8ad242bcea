//! A kernel: its parameters, its limits and the group size that suits it.

use std::fmt;
use std::sync::Arc;

use offramp_core::{KernelLimits, Result};

use super::image::Entry;
use super::portable::Portable;
use super::{Check, range};
use crate::Device;

/// The finest step between the group sizes that [`Kernel::occupancy`] tries.
const OCCUPANCY_STEP: u32 = 32;

/// What a kernel does with a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParamKind {
    /// A native binary gives only its size.
    Opaque,
    /// A scalar, vector or struct.
    Value,
    /// A pointer to global memory.
    Global,
    /// A pointer to constant memory.
    Constant,
    /// A pointer to local memory, whose size is given at launch. It has no bytes of its own.
    Local,
    /// An image.
    Image,
    /// A sampler.
    Sampler,
}

/// One parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Param {
    /// Its name, if the program keeps it.
    pub name: Option<String>,
    /// What it is.
    pub kind: ParamKind,
    /// Where it starts in the argument block, which is laid out like a C struct.
    pub offset: usize,
    /// Its size in that block.
    pub size: usize,
}

/// The group size that keeps a device busiest with one kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Occupancy {
    /// Work-items in a group.
    pub group_size: u32,
    /// How many such groups one compute unit runs at once.
    pub groups_per_unit: u32,
}

#[derive(Clone)]
pub(super) struct Signature {
    pub(super) name: String,
    pub(super) params: Vec<Param>,
    /// Where the last parameter ends.
    pub(super) args_size: usize,
    pub(super) required_group: Option<[u32; 3]>,
    /// Whether it takes an image or a sampler.
    pub(super) has_bindings: bool,
}

impl Signature {
    pub(super) fn new(name: String, params: Vec<Param>, required_group: Option<[u32; 3]>) -> Self {
        let args_size = params.iter().map(|param| param.offset + param.size).max().unwrap_or(0);
        let has_bindings =
            params.iter().any(|param| matches!(param.kind, ParamKind::Image | ParamKind::Sampler));
        Self { name, params, args_size, required_group, has_bindings }
    }
}

pub(super) enum Body {
    Native(Entry),
    /// The program, and the kernel's index in it.
    Portable(Arc<Portable>, usize),
}

pub(super) struct Shared {
    device: Device,
    pub(super) signature: Signature,
    pub(super) body: Body,
    pub(super) check: Check,
}

/// A function that can be launched. It keeps its program's code and variables loaded.
#[derive(Clone)]
pub struct Kernel(pub(super) Arc<Shared>);

impl Kernel {
    pub(super) fn new(device: Device, signature: Signature, body: Body) -> Self {
        Self(Arc::new(Shared { device, signature, body, check: Check::Off }))
    }

    /// This kernel, whose code is `body`, with other checks.
    pub(super) fn checking(&self, body: Body, check: Check) -> Self {
        let (device, signature) = (self.0.device, self.0.signature.clone());
        Self(Arc::new(Shared { device, signature, body, check }))
    }

    /// The device that it runs on.
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// The linker's name for it.
    pub fn name(&self) -> &str {
        &self.0.signature.name
    }

    /// Its parameters, in order.
    pub fn params(&self) -> &[Param] {
        &self.0.signature.params
    }

    /// The size of its argument block, up to the end of the last parameter.
    pub fn args_size(&self) -> usize {
        self.0.signature.args_size
    }

    /// The group size that it must be launched with, if it names one.
    pub fn required_group_size(&self) -> Option<[u32; 3]> {
        self.0.signature.required_group
    }

    /// What it needs, and so what a launch may ask for.
    pub fn limits(&self) -> Result<KernelLimits> {
        match &self.0.body {
            Body::Native(entry) => Ok(entry.limits),
            Body::Portable(program, index) => program.limits(*index),
        }
    }

    /// The largest group size that gives the most work-items at once on each compute unit, when a
    /// group has `dynamic_local` bytes of local memory on top of what the kernel declares.
    ///
    /// # Errors
    /// If that is more local memory than the device has.
    pub fn occupancy(&self, dynamic_local: usize) -> Result<Occupancy> {
        let (entry, extra) = match &self.0.body {
            Body::Native(entry) => (entry, 0),
            Body::Portable(program, index) => program.plain_entry(*index)?,
        };
        let local = range::check_local(
            self,
            &entry.limits,
            (dynamic_local as u64).saturating_add(extra.into()),
        )?;
        let most = entry.limits.max_group_size;
        let step = self.device().info().sub_group_size.max(OCCUPANCY_STEP).min(most);
        let sizes: Vec<u32> = match self.required_group_size() {
            Some(size) => vec![size.into_iter().fold(1, u32::saturating_mul).min(most)],
            None => (1..=most / step).map(|n| n * step).collect(),
        };
        let mut best = Occupancy { group_size: 1, groups_per_unit: 0 };
        for group_size in sizes {
            // SAFETY: the entry keeps the kernel loaded, and the shape is within its limits.
            let groups =
                unsafe { self.device().backend().active_groups(entry.raw, group_size, local) }?;
            if groups * group_size >= best.groups_per_unit * best.group_size {
                best = Occupancy { group_size, groups_per_unit: groups };
            }
        }
        Ok(best)
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel `{}` on {}", self.name(), self.device())
    }
}
