//! The platform.

use std::sync::Arc;

use offramp_runtime::compiler::clc::Profile;
use opencl_sys::{self as cl, cl_ulong, cl_version, version_major, version_minor};

use crate::core::{Platform, clock};
use crate::error::{Error, Result, error, require};
use crate::ffi::{self, InfoOut, ListOut, Text, name_version};
use crate::handle::{Object, Raw};

pub(super) const NAME: &str = "offramp";
pub(super) const RELEASE: &str = env!("CARGO_PKG_VERSION");
pub(super) const PROFILE: &str = "FULL_PROFILE";

pub(crate) fn list(out: ListOut) -> Result {
    check_room(&out)?;
    out.fill([Platform::get()?.handle()].into_iter());
    out.count.set(1);
    Ok(())
}

pub(super) fn check_room(out: &ListOut) -> Result {
    require!(out.room() != Some(0), CL_INVALID_VALUE, "the list has no room");
    require!(
        out.room().is_some() || out.count.is_wanted(),
        CL_INVALID_VALUE,
        "nothing is asked for"
    );
    Ok(())
}

pub(crate) fn info(platform: Arc<Platform>, name: cl::cl_platform_info, out: InfoOut) -> Result {
    match name {
        cl::CL_PLATFORM_PROFILE => out.text(PROFILE),
        cl::CL_PLATFORM_VERSION => out.text(version_text(platform.version)),
        cl::CL_PLATFORM_NUMERIC_VERSION => out.value(platform.version),
        cl::CL_PLATFORM_NAME | cl::CL_PLATFORM_VENDOR => out.text(NAME),
        cl::CL_PLATFORM_ICD_SUFFIX_KHR => out.text("OFFRAMP"),
        cl::CL_PLATFORM_EXTENSIONS => extension_names(&platform.profile, out),
        cl::CL_PLATFORM_EXTENSIONS_WITH_VERSION => extension_versions(&platform.profile, out),
        cl::CL_PLATFORM_HOST_TIMER_RESOLUTION => out.value::<cl_ulong>(clock::resolution()),
        _ => Err(Error::unknown_query("platform", name)),
    }
}

/// An earlier version than ours is given bare, for programs that compare the whole string.
pub(super) fn version_text(version: cl_version) -> String {
    match (version_major(version), version_minor(version)) {
        (major @ ..3, minor) => format!("OpenCL {major}.{minor} "),
        (major, minor) => format!("OpenCL {major}.{minor} {NAME} {RELEASE}"),
    }
}

pub(super) fn extension_names(profile: &Profile, out: InfoOut) -> Result {
    out.text(profile.extensions.iter().flat_map(|name| [name, " "]).collect::<String>())
}

pub(super) fn extension_versions(profile: &Profile, out: InfoOut) -> Result {
    let entry = |name: &String| name_version(name, Platform::extension_version(name));
    out.slice(&profile.extensions.iter().map(entry).collect::<Vec<_>>())
}

pub(crate) fn function(Text(name): Text) -> Result<Raw> {
    let name = name.unwrap_or_default();
    ffi::extension_function(&name).ok_or_else(|| error!(CL_INVALID_VALUE, "`{name}` is unknown"))
}

pub(crate) fn function_of(_: Arc<Platform>, name: Text) -> Result<Raw> {
    function(name)
}

/// A hint, and clang is a process that has ended.
pub(crate) fn unload_compiler() -> Result {
    Ok(())
}

pub(crate) fn unload_compiler_of(_: Arc<Platform>) -> Result {
    unload_compiler()
}
