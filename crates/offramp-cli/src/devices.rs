//! `offramp devices`.

use std::fmt::{self, Write as _};

use anyhow::Result;
use offramp::{Device, DeviceType, FloatCaps, Platform};
use serde_json::{Value, json};

use crate::output::{self, STRONG};

pub(crate) fn run(as_json: bool) -> Result<()> {
    offramp::runtime().check_selection()?;
    if as_json { output::json(&json()) } else { output::show(&text()?) }
}

/// The devices that a `--device` option matches, or all without one. There is at least one.
pub(crate) fn chosen(selector: Option<&str>) -> Result<Vec<Device>> {
    Ok(selector.map_or_else(|| Device::best().map(|_| Device::all()), Device::select)?)
}

fn text() -> Result<String, fmt::Error> {
    let mut text = String::new();
    Device::all().into_iter().try_for_each(|device| describe(&mut text, device))?;
    for platform in offramp::platforms() {
        if let Err(reason) = platform.devices() {
            let reason = reason.to_string().replace('\n', "\n  ");
            writeln!(text, "{}: absent\n  {reason}", platform.name())?;
        }
    }
    Ok(text)
}

fn describe(text: &mut String, device: Device) -> fmt::Result {
    let info = device.info();
    let [x, y, z] = info.max_group_extent;
    writeln!(text, "{STRONG}{}: {}{STRONG:#}", device.id(), info.name)?;
    let mut row = |name: &str, value: fmt::Arguments<'_>| writeln!(text, "  {name:<15}{value}");
    row("vendor", format_args!("{}", info.vendor))?;
    row("driver", format_args!("{}", info.driver_version))?;
    row("target", format_args!("{} {}", info.target.architecture, info.target.processor))?;
    match device.code_generator() {
        Ok(name) => row("code generator", format_args!("{name}"))?,
        Err(reason) => {
            let reason = reason.to_string().replace('\n', "\n    ");
            row("code generator", format_args!("none: {reason}"))?;
        }
    }
    row("compute units", format_args!("{} at {} MHz", info.compute_units, info.core_clock_mhz))?;
    row("memory", format_args!("{} MiB", info.global_memory >> 20))?;
    row("local memory", format_args!("{} KiB", info.local_memory >> 10))?;
    row("largest group", format_args!("{} work-items, within {x}x{y}x{z}", info.max_group_size))
}

fn json() -> Value {
    json!({
        "platforms": Value::from_iter(offramp::platforms().map(platform_json)),
        "order": Value::from_iter(Device::all().into_iter().map(Device::id)),
    })
}

fn platform_json(platform: Platform) -> Value {
    let found = platform.devices();
    json!({
        "name": platform.name(),
        "absent": found.as_ref().err().map(ToString::to_string),
        "devices": Value::from_iter(found.into_iter().flatten().map(device_json)),
    })
}

fn device_json(device: Device) -> Value {
    let info = device.info();
    let (target, widths) = (&info.target, info.vector_widths);
    let caps =
        |caps: FloatCaps| Value::from_iter(caps.iter_names().map(|(name, _)| name.to_lowercase()));
    json!({
        "id": device.id(),
        "type": if info.device_type == DeviceType::Host { "host" } else { "gpu" },
        "name": info.name,
        "vendor": info.vendor,
        "vendor_id": info.vendor_id,
        "driver_version": info.driver_version,
        "uuid": format!("{:032x}", u128::from_be_bytes(info.uuid)),
        "target": {
            "architecture": target.architecture,
            "processor": target.processor,
            "features": target.features,
        },
        "code_generator": device.code_generator().ok(),
        "compute_units": info.compute_units,
        "max_group_size": info.max_group_size,
        "max_group_extent": info.max_group_extent,
        "max_group_count": info.max_group_count,
        "max_grid_extent": info.max_grid_extent,
        "sub_group_size": info.sub_group_size,
        "half_caps": caps(info.half_caps),
        "single_caps": caps(info.single_caps),
        "double_caps": caps(info.double_caps),
        "vector_widths": {
            "char": widths.char,
            "short": widths.short,
            "int": widths.int,
            "long": widths.long,
            "half": widths.half,
            "float": widths.float,
            "double": widths.double,
        },
        "core_clock_mhz": info.core_clock_mhz,
        "memory_clock_mhz": info.memory_clock_mhz,
        "address_bits": info.address_bits,
        "max_allocation": info.max_allocation,
        "global_memory": info.global_memory,
        "local_memory": info.local_memory,
        "cache_size": info.cache_size,
        "cache_line": info.cache_line,
        "error_correction": info.error_correction,
    })
}
