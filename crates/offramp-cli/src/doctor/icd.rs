//! Whether OpenCL programs find offramp's driver, by the rules of the ICD loaders.

use std::fs;
use std::path::{Path, PathBuf};

use libloading::Library;

use super::{Finding, Status, variable};
use crate::input;

const SUBJECT: &str = "OpenCL";
const DRIVER: &str = "libofframp_opencl.so";
const LOADER: &str = "libOpenCL.so.1";
const USUAL_VENDORS: &str = "/etc/OpenCL/vendors";
/// What a loader looks up in a driver.
const ENTRY_POINT: &[u8] = b"clGetExtensionFunctionAddress\0";

/// A driver that the loader is told of.
struct Registration {
    library: String,
    /// The file or variable that names it.
    source: String,
}

pub(super) fn check() -> Finding {
    let place = ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"].into_iter().find_map(variable);
    let place = place.unwrap_or_else(|| USUAL_VENDORS.to_owned());
    let ours = registrations(&place).into_iter().find(|one| one.library.contains("offramp"));
    let Some(Registration { library, source }) = ours else {
        let detail = format_args!("OpenCL programs do not see offramp: {place} does not list it");
        return Finding::new(SUBJECT, Status::Absent, detail).or_fix(how_to_register(&place));
    };
    if let Err(error) = load(&library) {
        let detail = format_args!("{source} names `{library}`, which does not load: {error}");
        return Finding::new(SUBJECT, Status::Failed, detail).or_fix(format!(
            "put the full path of {DRIVER} there, with nothing but a line feed after it"
        ));
    }
    if load(LOADER).is_err() {
        let detail = format_args!("{source} registers the driver, but there is no {LOADER}");
        return Finding::new(SUBJECT, Status::Warning, detail)
            .or_fix("install an ICD loader (`apt install ocl-icd-libopencl1`)");
    }
    Finding::new(SUBJECT, Status::Ok, format_args!("{source} registers {library}"))
}

/// `place` is a directory of `.icd` files, one such file, or a library.
fn registrations(place: &str) -> Vec<Registration> {
    let named = |library: &str, source: &str| Registration {
        library: library.to_owned(),
        source: source.to_owned(),
    };
    let listed = variable("OCL_ICD_FILENAMES").unwrap_or_default();
    let mut found: Vec<_> = listed.split(':').map(|one| named(one, "OCL_ICD_FILENAMES")).collect();
    let files: Vec<PathBuf> = match fs::read_dir(place) {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        // A bare name is looked for in the usual directory first.
        Err(_) if place.ends_with(".icd") => {
            vec![Path::new(USUAL_VENDORS).join(place), place.into()]
        }
        Err(_) if place.contains(".so") => return vec![named(place, "OCL_ICD_VENDORS")],
        Err(_) => Vec::new(),
    };
    for file in files.iter().filter(|file| file.extension().is_some_and(|ending| ending == "icd")) {
        let text = String::from_utf8_lossy(&input::read(file).unwrap_or_default()).into_owned();
        found.push(named(text.strip_suffix('\n').unwrap_or(&text), &file.display().to_string()));
    }
    found
}

fn load(library: &str) -> anyhow::Result<()> {
    // SAFETY: it is the loader, or a driver that the loader would open in any OpenCL program.
    let library = unsafe { Library::new(library) }.map_err(cause)?;
    // SAFETY: the symbol is only looked up.
    unsafe { library.get::<*const ()>(ENTRY_POINT) }.map_err(cause)?;
    Ok(())
}

/// The dynamic linker's own words.
fn cause(error: libloading::Error) -> anyhow::Error {
    anyhow::anyhow!("{}", anyhow::Error::new(error).root_cause())
}

fn how_to_register(place: &str) -> String {
    let program = std::env::current_exe().unwrap_or_default();
    let beside = [program.with_file_name(DRIVER), program.with_file_name("../lib").join(DRIVER)];
    match beside.iter().find_map(|path| path.canonicalize().ok()) {
        Some(driver) => {
            let vendors = if Path::new(place).is_dir() { place } else { USUAL_VENDORS };
            format!("to use it, write the line `{}` to {vendors}/offramp.icd", driver.display())
        }
        None => "to use it, install the .deb or the tarball that `cargo xtask dist` makes".into(),
    }
}
