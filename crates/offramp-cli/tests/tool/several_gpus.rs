//! Choosing among GPUs, which the stand-in HIP runtime supplies.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use offramp::Device;
use serde_json::json;

use crate::{Sandbox, assert_has, program, row};

static DOUBLE: LazyLock<PathBuf> = LazyLock::new(|| {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/hip-double/build.sh");
    let out = Path::new(env!("CARGO_TARGET_TMPDIR")).join("offramp-cli");
    assert!(Command::new("sh").arg(script).arg(&out).status().unwrap().success());
    out.join("libamdhip64.so.7")
});

/// A machine with two AMD GPUs and no other.
fn sandbox() -> Sandbox {
    let mut sandbox = Sandbox::with(&[]);
    sandbox.set("OFFRAMP_HIP", &*DOUBLE).set("CUDA_VISIBLE_DEVICES", "");
    sandbox.set("HIP_VISIBLE_DEVICES", "0,1");
    sandbox
}

#[test]
fn the_variable_gives_the_devices_and_their_order() {
    let mut sandbox = sandbox();
    for (selector, order) in [
        ("", json!(["hip:0", "hip:1", "host:0"])),
        ("gpu", json!(["hip:0", "hip:1"])),
        ("hip:1, cpu, HIP:0", json!(["hip:1", "host:0", "hip:0"])),
        ("gpu:1,all", json!(["hip:1", "hip:0", "host:0"])),
        ("name=Double 1", json!(["hip:1"])),
    ] {
        let report = sandbox.set("OFFRAMP_DEVICE", selector).json(&["devices", "--json"]);
        assert_eq!(report["order"], order, "{selector}");
    }
}

#[test]
fn the_vendors_variable_applies_first_and_once() {
    let mut sandbox = sandbox();
    sandbox.set("HIP_VISIBLE_DEVICES", "1").set("OFFRAMP_DEVICE", "hip:0");
    let report = sandbox.json(&["devices", "--json"]);
    let device = row(&row(&report["platforms"], "name", "hip")["devices"], "id", "hip:0");
    assert_eq!(device["name"], "HIP test double 1");

    sandbox.set("HIP_VISIBLE_DEVICES", "-1").set("OFFRAMP_DEVICE", "");
    assert_eq!(sandbox.json(&["devices", "--json"])["order"], json!(["host:0"]));
    assert_has(&sandbox.output(&["doctor"]), "unset HIP_VISIBLE_DEVICES");
}

#[test]
fn a_runtime_that_is_named_and_does_not_load_fails_the_doctor() {
    let (report, _) = Sandbox::with(&[]).set("OFFRAMP_HIP", "./missing.so").run(&["doctor"], 1);
    assert_has(&report, "fix: correct OFFRAMP_HIP");
}

#[test]
fn a_platform_is_opened_only_when_it_is_needed() {
    program::define(|| {
        Device::find(&std::env::var("WANTED").unwrap())?;
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        eprint!("{}", if maps.contains("libamdhip64") { "opened" } else { "closed" });
        Ok(())
    });
    let mut sandbox = sandbox();
    for (visible, wanted, outcome) in [
        ("", "all", "opened"),
        ("", "cpu", "closed"),
        ("", "cpu,gpu", "closed"),
        ("cpu", "gpu,name=e,all", "closed"),
        ("cpu,gpu", "all", "closed"),
        ("gpu:1,cpu", "host", "closed"),
    ] {
        let said = sandbox.set("OFFRAMP_DEVICE", visible).set("WANTED", wanted).run_program();
        assert_eq!(said, outcome, "`{wanted}` among `{visible}`");
    }
}

#[test]
fn ranks_take_the_gpus_in_turn() {
    program::define(|| {
        eprint!("{} {}", Device::for_local_rank()?.id(), Device::find("gpu:rank,cpu")?.id());
        Ok(())
    });
    assert_eq!(sandbox().run_program(), "hip:0 hip:0");
    for launcher in ["OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"] {
        assert_eq!(sandbox().set(launcher, "1").run_program(), "hip:1 hip:1");
        assert_eq!(sandbox().set(launcher, "2").run_program(), "hip:0 hip:0");
    }
    let mut in_slurm = sandbox();
    in_slurm.set("SLURM_LOCALID", "0").set("MPI_LOCALRANKID", "3");
    assert_eq!(in_slurm.run_program(), "hip:1 hip:1");
    assert_eq!(in_slurm.set("OFFRAMP_DEVICE", "cpu").run_program(), "host:0 host:0");
}

/// The stand-in aborts if it is called after its own teardown.
#[test]
fn a_gpus_times_are_read_before_its_driver_ends() {
    program::define(|| {
        let queue = Device::find("hip:1")?.queue()?;
        let data = vec![7u8; 8 << 20];
        assert_eq!(queue.download(&queue.upload(&data)?)?, data);
        Ok(())
    });
    let mut sandbox = sandbox();
    sandbox.set("OFFRAMP_TRACE", "trace.json").run_program();
    let report =
        sandbox.set("OFFRAMP_TRACE", "").json(&["profile", "--json", "--read", "trace.json"]);
    for name in ["copy host to device", "copy device to host"] {
        let copy = row(&report["copies"], "name", name);
        assert_eq!(
            [&copy["device"], &copy["calls"], &copy["bytes"]],
            [&json!("hip:1"), &json!(1), &json!(8 << 20)]
        );
    }
}
