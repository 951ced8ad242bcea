//! Drivers, and a kernel on each device.

use std::fs;
use std::path::Path;

use anyhow::Result;
use offramp::{Device, DeviceType};
use offramp_runtime::PlatformStatus;

use super::{Finding, Status, correct, variable};
use crate::probe;

const PCI_DEVICES: &str = "/sys/bus/pci/devices";
/// Display controllers, and processing accelerators.
const GPU_CLASSES: [&str; 2] = ["0x03", "0x12"];
/// What a backend says when its driver works, and shows nothing.
const NO_DEVICE: &str = "found no device";

struct Vendor {
    platform: &'static str,
    name: &'static str,
    pci_id: &'static str,
    /// The variables with which its driver hides devices.
    filters: &'static [&'static str],
    /// The variable that names its driver's library.
    library: Option<&'static str>,
    install: &'static str,
}

static VENDORS: [Vendor; 2] = [
    Vendor {
        platform: "cuda",
        name: "NVIDIA",
        pci_id: "0x10de",
        filters: &["CUDA_VISIBLE_DEVICES"],
        library: None,
        install: "install NVIDIA's driver (`apt install nvidia-driver libcuda1`) until `nvidia-smi` \
            works; a container needs `--gpus all`. The CUDA toolkit is not needed",
    },
    Vendor {
        platform: "hip",
        name: "AMD",
        pci_id: "0x1002",
        filters: &["HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"],
        library: Some("OFFRAMP_HIP"),
        install: "load the amdgpu module, install the HIP runtime (`apt install libamdhip64-dev`), \
            and join the `render` group; OFFRAMP_HIP names a runtime in another place",
    },
];

pub(super) fn check() -> Box<dyn Iterator<Item = Finding>> {
    let runtime = offramp::runtime();
    if let Err(error) = runtime.check_selection() {
        let finding = Finding::new("devices", Status::Failed, error);
        return Box::new([finding.or_fix(correct("OFFRAMP_DEVICE"))].into_iter());
    }
    let is_built =
        |vendor: &&Vendor| runtime.platforms().iter().any(|p| p.name() == vendor.platform);
    let unbuilt = VENDORS.iter().filter(move |vendor| !is_built(vendor) && vendor.has_hardware());
    let built = runtime.platforms().iter().flat_map(platform);
    Box::new(built.chain(unbuilt.map(Vendor::not_built)).chain(std::iter::once_with(default)))
}

fn platform(platform: &PlatformStatus) -> Box<dyn Iterator<Item = Finding>> {
    let name = platform.name();
    let reason = match Device::select(name) {
        Ok(devices) => return Box::new(devices.into_iter().map(device)),
        Err(error) => platform.devices().err().unwrap_or(error),
    };
    let vendor = VENDORS.iter().find(|vendor| vendor.platform == name);
    let finding = match vendor.filter(|_| platform.is_selected()) {
        Some(vendor) => vendor.absent(&reason, Path::new(PCI_DEVICES)),
        None if reason.kind() == offramp::ErrorKind::Unavailable => {
            Finding::new(name, Status::Absent, reason)
        }
        None => {
            let fix = remedy(Some(&reason));
            Finding::new(name, Status::Failed, reason).or_fix(fix)
        }
    };
    Box::new([finding].into_iter())
}

fn device(device: Device) -> Finding {
    let info = device.info();
    let attempt = || -> Result<&str> {
        probe::try_out(device, &probe::module()?)?;
        Ok(device.code_generator()?)
    };
    let about = match info.device_type {
        DeviceType::Host => {
            format!("{}, {}", info.name, crate::units::count(info.compute_units as usize, "thread"))
        }
        _ => format!("{}, driver {}", info.name, info.driver_version),
    };
    match attempt() {
        Ok(generator) => {
            let detail = format_args!("{about}: ran a kernel, compiled by {generator}");
            Finding::new(device.id(), Status::Ok, detail)
        }
        Err(error) => {
            let detail = format_args!("{about}: a kernel does not run\n{error:#}");
            Finding::new(device.id(), Status::Failed, detail).or_fix(remedy(error.downcast_ref()))
        }
    }
}

fn remedy(error: Option<&offramp::Error>) -> String {
    match error {
        Some(offramp::Error::InvalidSetting { variable, .. }) => correct(variable),
        _ => "see the other findings, and OFFRAMP_LOG=debug; OFFRAMP_DEVICE can hide the device"
            .into(),
    }
}

fn default() -> Finding {
    match (Device::best(), variable("OFFRAMP_DEVICE")) {
        (Ok(device), selector) => {
            let by = selector.map(|text| format!(", since OFFRAMP_DEVICE is `{text}`"));
            let detail = format!("programs start on {}{}", device.id(), by.unwrap_or_default());
            Finding::new("default", Status::Ok, detail)
        }
        (Err(_), Some(selector)) => {
            let detail = format_args!("OFFRAMP_DEVICE is `{selector}`, which leaves no device");
            Finding::new("default", Status::Failed, detail)
                .or_fix("unset OFFRAMP_DEVICE, or add `,cpu` to fall back on the host")
        }
        (Err(error), None) => Finding::new("default", Status::Failed, error),
    }
}

impl Vendor {
    fn has_hardware(&self) -> bool {
        self.is_on_bus(Path::new(PCI_DEVICES))
    }

    fn is_on_bus(&self, bus: &Path) -> bool {
        fs::read_dir(bus).into_iter().flatten().flatten().any(|device| {
            let read = |name| fs::read_to_string(device.path().join(name)).unwrap_or_default();
            read("vendor").trim() == self.pci_id
                && GPU_CLASSES.iter().any(|class| read("class").starts_with(class))
        })
    }

    /// A missing driver matters only where there is a GPU for it.
    fn absent(&self, reason: &offramp::Error, bus: &Path) -> Finding {
        let Self { platform, name, .. } = *self;
        let is_set = |filter: &&&str| std::env::var_os(filter).is_some();
        let has_driver = reason.to_string().contains(NO_DEVICE);
        if let Some(filter) = self.filters.iter().find(is_set).filter(|_| has_driver) {
            let value = variable(filter).unwrap_or_default();
            let detail =
                format_args!("{filter} is `{value}`, and there is no {name} GPU: {reason}");
            return Finding::new(platform, Status::Absent, detail)
                .or_fix(format!("if there should be one, unset {filter}"));
        }
        if let Some(setting) = self.library.filter(|name| !has_driver && variable(name).is_some()) {
            return Finding::new(platform, Status::Failed, reason).or_fix(correct(setting));
        }
        if self.is_on_bus(bus) {
            let detail = format_args!("there is an {name} GPU, but it cannot be used: {reason}");
            return Finding::new(platform, Status::Warning, detail).or_fix(self.install);
        }
        Finding::new(platform, Status::Absent, format_args!("no {name} GPU was found\n{reason}"))
    }

    fn not_built(&self) -> Finding {
        let Self { platform, name, .. } = *self;
        let detail = format_args!("there is an {name} GPU, but this build has no backend for it");
        Finding::new(platform, Status::Warning, detail)
            .or_fix(format!("cargo install offramp-cli --features {platform}"))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::{Status, VENDORS};

    #[test]
    fn a_missing_driver_is_a_warning_only_beside_its_gpu() {
        let bus = tempfile::tempdir().unwrap();
        // An NVIDIA GPU, and the sound of an AMD one.
        for (slot, vendor, class) in
            [("a", "0x10de\n", "0x030200\n"), ("b", "0x1002\n", "0x040300\n")]
        {
            let slot = bus.path().join(slot);
            fs::create_dir(&slot).unwrap();
            fs::write(slot.join("vendor"), vendor).unwrap();
            fs::write(slot.join("class"), class).unwrap();
        }
        let reason = offramp::Error::Unavailable("no library".into());
        let [nvidia, amd] = VENDORS.each_ref().map(|vendor| vendor.absent(&reason, bus.path()));
        assert!(nvidia.status == Status::Warning && nvidia.detail.ends_with("no library"));
        assert!(nvidia.fix.unwrap().contains("nvidia-smi"));
        assert!(amd.status == Status::Absent && amd.fix.is_none());
    }
}
