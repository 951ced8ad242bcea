//! Discovery: which platforms are present, and their devices.

use std::sync::OnceLock;

use offramp_core::{Error, Platform, Result};

use crate::{Device, Toolchain};

/// The platforms of one build. Each opens its driver when its devices are first asked for.
pub struct Runtime {
    platforms: Vec<PlatformStatus>,
}

/// One platform, and what its discovery found.
pub struct PlatformStatus {
    platform: Platform,
    toolchain: Toolchain,
    devices: OnceLock<Result<Vec<Device>>>,
}

impl PlatformStatus {
    /// The platform's name, such as `cuda`.
    pub fn name(&self) -> &'static str {
        self.platform.name
    }

    /// The platform's devices.
    ///
    /// # Errors
    /// The reason why it is absent.
    pub fn devices(&self) -> Result<&[Device]> {
        self.devices.get_or_init(|| self.discover()).as_deref().map_err(Error::clone)
    }

    fn discover(&self) -> Result<Vec<Device>> {
        let backends = (self.platform.discover)()
            .inspect_err(|reason| tracing::debug!(platform = self.name(), %reason, "absent"))?;
        Ok(backends
            .into_iter()
            .zip(0..)
            .map(|(backend, n)| Device::new(backend, n, self.toolchain))
            .collect())
    }
}

impl Runtime {
    /// A runtime over `platforms`, the most preferred first. Touches no driver.
    pub fn new(platforms: &[Platform], toolchain: Toolchain) -> Self {
        crate::log::start();
        let status = |&platform| PlatformStatus { platform, toolchain, devices: OnceLock::new() };
        Self { platforms: platforms.iter().map(status).collect() }
    }

    /// Every platform of this build, present or not.
    pub fn platforms(&self) -> &[PlatformStatus] {
        &self.platforms
    }

    /// Every device, the most preferred first. A platform is opened when the iterator reaches it.
    pub fn devices(&self) -> impl Iterator<Item = Device> {
        self.platforms.iter().flat_map(|platform| platform.devices().unwrap_or_default()).copied()
    }

    /// The most preferred device.
    ///
    /// # Errors
    /// If there is none; the message gives each platform's reason.
    pub fn best_device(&self) -> Result<Device> {
        self.devices().next().ok_or_else(|| {
            let reason = |platform: &PlatformStatus| {
                platform.devices().err().map(|error| format!("\n  {}: {error}", platform.name()))
            };
            let reasons: String = self.platforms.iter().filter_map(reason).collect();
            Error::Unavailable(format!("no device was found{reasons}"))
        })
    }

    /// The device called `name`: a platform and an index such as `cuda:1`, or a platform alone
    /// for its first device. Opens only that platform.
    ///
    /// # Errors
    /// If the platform is unknown or absent, or has no such device.
    pub fn device(&self, name: &str) -> Result<Device> {
        let (wanted, index) = name.trim().split_once(':').unwrap_or((name.trim(), "0"));
        let Some(platform) = self.platforms.iter().find(|p| p.name().eq_ignore_ascii_case(wanted))
        else {
            let known: Vec<&str> = self.platforms.iter().map(PlatformStatus::name).collect();
            return Err(Error::NotFound(format!(
                "no platform is called `{wanted}`; this build has: {}",
                known.join(", ")
            )));
        };
        let devices = platform.devices()?;
        let device = index.trim().parse().ok().and_then(|index: usize| devices.get(index));
        device.copied().ok_or_else(|| {
            let (platform, last) = (platform.name(), devices.len() - 1);
            Error::NotFound(format!(
                "there is no device `{name}`; the devices of {platform} are numbered 0 to {last}"
            ))
        })
    }
}
