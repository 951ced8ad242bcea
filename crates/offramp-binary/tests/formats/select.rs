//! Which image runs on which device, and what is said when none does.

use offramp_binary::{Format, Target, select};

use crate::samples::{self, CODE_OBJECT, CUBIN, PTX, PTXAS, PTXAS_12, amd, nvidia};

fn refusal(bytes: &[u8], device: &Target) -> String {
    select(bytes, device).unwrap_err().to_string()
}

/// Those of some NVIDIA processors that run `bytes`.
fn nvidia_hosts(bytes: &[u8]) -> Vec<u32> {
    let runs = |version: &u32| select(bytes, &nvidia(&format!("sm_{version}"))).is_ok();
    [75, 80, 86, 89, 90, 100, 103, 120].into_iter().filter(runs).collect()
}

#[test]
fn a_cubin_runs_on_later_processors_of_its_major_version() {
    for assembler in [PTXAS, PTXAS_12] {
        let hosts = |processor| nvidia_hosts(&samples::cubin(assembler, processor, &PTX));
        assert_eq!(hosts("sm_86"), [86, 89], "{assembler}");
        assert_eq!(hosts("sm_100"), [100, 103], "{assembler}");
        assert_eq!(hosts("sm_100a"), [100], "{assembler}");
        let exact = samples::cubin(assembler, "sm_90a", &PTX);
        assert_eq!(select(&exact, &nvidia("sm_90")).unwrap().target.id(), "sm_90a");
    }
}

#[test]
fn ptx_runs_on_all_later_processors_unless_it_is_specific() {
    let hosts = |to| nvidia_hosts(samples::LIMITS_PTX.replace("sm_80", to).as_bytes());
    assert_eq!(hosts("sm_89"), [89, 90, 100, 103, 120]);
    assert_eq!(hosts("sm_90a"), [90]);
    assert_eq!(hosts("sm_100f"), [100, 103]);
}

#[test]
fn a_fatbin_gives_the_closest_cubin_or_else_ptx() {
    let [sm_80, sm_86, sm_90a] =
        ["sm_80", "sm_86", "sm_90a"].map(|p| samples::cubin(PTXAS, p, &PTX));
    let images = [
        ("kind=ptx,sm=75", &PTX[..]),
        ("kind=elf,sm=80", &sm_80),
        ("kind=elf,sm=86", &sm_86),
        ("kind=elf,sm=90", &CUBIN),
        ("kind=elf,sm=90a", &sm_90a),
    ];
    let fatbin = samples::fatbin("size", &images);
    for (device, expected) in [("sm_80", &sm_80), ("sm_89", &sm_86), ("sm_90", &sm_90a)] {
        assert!(select(&fatbin, &nvidia(device)).unwrap().bytes == *expected, "{device}");
    }
    assert_eq!(select(&fatbin, &nvidia("sm_120")).unwrap().format, Format::Ptx);
    assert_eq!(
        refusal(&fatbin, &nvidia("sm_70")),
        "fatbin for sm_75, sm_80, sm_86, sm_90, sm_90a; this device is NVIDIA sm_70"
    );
}

#[test]
fn a_bundle_gives_the_image_whose_features_match() {
    let ids = ["gfx11-generic", "gfx1100", "gfx90a:xnack+", "gfx90a:xnack-"];
    let objects = ids.map(|id| samples::code_object(id, ""));
    let images: Vec<_> = ids.into_iter().zip(objects.iter().map(Vec::as_slice)).collect();
    let bundle = samples::bundle("", "-compress", &images);
    let chosen = |device| select(&bundle, &amd(device)).ok().map(|image| image.target.id());
    assert_eq!(chosen("gfx90a:sramecc+:xnack-").unwrap(), "gfx90a:xnack-");
    assert_eq!(chosen("gfx90a:sramecc-:xnack+").unwrap(), "gfx90a:xnack+");
    assert_eq!(chosen("gfx1100").unwrap(), "gfx1100");
    assert_eq!(chosen("gfx1151").unwrap(), "gfx11-generic");
    assert_eq!(chosen("gfx1200"), None);
}

#[test]
fn refusals_say_what_was_found_and_what_is_wanted() {
    let h100 = nvidia("sm_90");
    assert_eq!(
        refusal(&CODE_OBJECT, &h100),
        "AMD code object for gfx90a; this device is NVIDIA sm_90"
    );
    assert_eq!(refusal(&CUBIN, &amd("gfx942")), "cubin for sm_90; this device is AMD gfx942");
    assert_eq!(
        refusal(b"", &h100),
        "the binary is empty; this device is NVIDIA sm_90 and takes PTX, a cubin or a fatbin"
    );
    assert!(refusal(b"junk\n", &h100).contains(r#"5 bytes that start with "junk\n""#));
    assert!(refusal(&CUBIN[..1000], &h100).starts_with("invalid cubin: truncated"));
    assert!(refusal(&samples::SHARED_OBJECT, &h100).starts_with("host shared object for "));
    assert!(refusal(&samples::code_object("gfx90a", "-c"), &amd("gfx90a")).contains("not linked"));
}
