//! Programs that arrive as a device's own code.

use std::sync::Arc;

use offramp_core::{Error, Result, fork};

use super::image::Image;
use super::kernel::{Body, Signature};
use super::{Code, Kernel, Param, ParamKind, Program};
use crate::{Device, Memory, trace};

pub(super) struct Native {
    image: Arc<Image>,
    kernels: Vec<offramp_binary::Kernel>,
    variables: Vec<offramp_binary::Variable>,
}

impl Device {
    /// Loads the image in `bytes` that suits this device, and runs its global constructors.
    ///
    /// # Safety
    /// The bytes are code, which runs unchecked: its constructors and destructors must be sound.
    ///
    /// # Errors
    /// [`Error::InvalidBinary`], which says what was found and what the device wants.
    pub unsafe fn load_native(self, bytes: &[u8]) -> Result<Program> {
        let _span = trace::compile(format_args!("load native code"));
        fork::check()?;
        let _whole = fork::postpone();
        let chosen = self.select(bytes)?;
        // SAFETY: `select` checked the image's bounds and target, and the caller vouches for it.
        let image = unsafe { Image::load(self, &chosen.bytes) }?;
        let native = Native { image, kernels: chosen.kernels, variables: chosen.variables };
        Ok(Program::new(self, Code::Native(native)))
    }

    /// Checks that `bytes` hold a whole image for this device, without loading it.
    ///
    /// # Errors
    /// As [`Device::load_native`].
    pub fn check_native(self, bytes: &[u8]) -> Result<()> {
        self.select(bytes).map(drop)
    }

    fn select(self, bytes: &[u8]) -> Result<offramp_binary::Image<'_>> {
        let target = &self.info().target;
        let target =
            offramp_binary::Target::new(&target.architecture, &target.processor, &target.features);
        offramp_binary::select(bytes, &target)
            .map_err(|error| Error::InvalidBinary(error.to_string()))
    }
}

impl Native {
    pub(super) fn kernel_names(&self) -> Vec<&str> {
        self.kernels.iter().map(|kernel| kernel.name.as_str()).collect()
    }

    pub(super) fn variable_names(&self) -> Vec<&str> {
        self.variables.iter().map(|variable| variable.name.as_str()).collect()
    }

    pub(super) fn kernel(&self, index: usize) -> Result<Kernel> {
        let declared = &self.kernels[index];
        let mut entry = self.image.entry(&declared.name)?;
        if let Some(most) = declared.max_group_size {
            entry.limits.max_group_size = entry.limits.max_group_size.min(most);
        }
        let param = |param: &offramp_binary::Param| Param {
            name: None,
            kind: ParamKind::Opaque,
            offset: param.offset as usize,
            size: param.size as usize,
        };
        let params = declared.params.iter().map(param).collect();
        let signature = Signature::new(declared.name.clone(), params, declared.required_group_size);
        Ok(Kernel::new(self.image.device(), signature, Body::Native(entry)))
    }

    pub(super) fn variable(&self, index: usize) -> Result<Memory> {
        let declared = &self.variables[index];
        let address = self.image.variable(&declared.name)?;
        let (device, owner) = (self.image.device(), Arc::clone(&self.image));
        Ok(Memory::variable(device, address, declared.size as usize, declared.writable, owner))
    }
}
