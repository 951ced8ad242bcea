use serde_json::json;

use crate::{Sandbox, assert_has, row};

#[test]
fn each_platform_has_devices_or_a_reason() {
    let sandbox = Sandbox::with(&[]);
    let (report, text) = (sandbox.json(&["devices", "--json"]), sandbox.output(&["devices"]));
    let platforms = report["platforms"].as_array().unwrap();
    assert!(platforms.iter().any(|platform| platform["name"] == "cuda"));
    for platform in platforms {
        let name = platform["name"].as_str().unwrap();
        match platform["absent"].as_str() {
            Some(reason) => {
                let first_line = reason.lines().next().unwrap();
                assert!(text.contains(&format!("{name}: absent\n  {first_line}")), "{text}");
            }
            None => assert!(text.contains(&format!("{name}:0: ")), "{text}"),
        }
    }
    let host = &platforms.last().unwrap()["devices"][0];
    assert_eq!(host["type"], "host");
    assert!(host["compute_units"].as_u64().unwrap() > 0);
}

#[test]
fn the_hosts_code_generator_is_named() {
    let listing = |llvm: &str| {
        let mut tool = std::process::Command::new(env!("CARGO_BIN_EXE_offramp"));
        String::from_utf8(tool.arg("devices").env("OFFRAMP_LLVM", llvm).output().unwrap().stdout)
            .unwrap()
    };
    assert!(listing("").contains("code generator llvm\n"));
    assert!(listing("none").contains("code generator cranelift\n"));
    assert!(
        listing("no such file").contains("code generator none: OFFRAMP_LLVM is `no such file`")
    );
}

#[test]
fn the_variable_hides_platforms_whatever_its_case_and_spaces() {
    let mut sandbox = Sandbox::with(&[]);
    for selector in ["host", " CPU ", "Host : 0,", "host:rank", "cpu,host,cpu:0"] {
        let report = sandbox.set("OFFRAMP_DEVICE", selector).json(&["devices", "--json"]);
        assert_eq!(report["order"], json!(["host:0"]), "{selector}");
        let reason = row(&report["platforms"], "name", "cuda")["absent"].as_str().unwrap();
        assert_has(reason, "which leaves it out");
    }
}

#[test]
fn an_absent_platform_falls_back_on_the_next() {
    let mut sandbox = Sandbox::with(&[]);
    sandbox.set("OFFRAMP_DEVICE", "cuda:99, hip:99, name=no such product, cpu");
    assert_eq!(sandbox.json(&["devices", "--json"])["order"], json!(["host:0"]));
}

#[test]
fn a_bad_selector_names_the_variable_and_what_it_takes() {
    let mut sandbox = Sandbox::with(&[]);
    for selector in ["cdua", "0", "cuda:first", "cuda:-1", "host;cuda", "all:0", "name=", ","] {
        let message = sandbox.set("OFFRAMP_DEVICE", selector).error(&["devices"]);
        assert_has(&message, &format!("OFFRAMP_DEVICE is `{selector}`, but it takes a list"));
    }
    sandbox.set("OFFRAMP_DEVICE", "gpu:rank").set("OMPI_COMM_WORLD_LOCAL_RANK", "first");
    assert_has(&sandbox.error(&["devices"]), "OMPI_COMM_WORLD_LOCAL_RANK is `first`");
}

#[test]
fn a_selector_that_matches_nothing_says_what_there_is() {
    let mut sandbox = Sandbox::with(&[]);
    let message = sandbox.error(&["bench", "--device", "host:1"]);
    assert_has(&message, "there is no device `host:1`\n  host: has host:0 (");
    assert_has(&sandbox.error(&["bench", "--device", "hots"]), "help: write a list");

    let message = sandbox.set("OFFRAMP_DEVICE", "host:1").error(&["bench"]);
    assert_has(&message, "OFFRAMP_DEVICE is `host:1`, which selects none of host:0");
    let message = sandbox.set("OFFRAMP_DEVICE", "gpu").error(&["bench", "--device", "cpu"]);
    assert_has(&message, "OFFRAMP_DEVICE is `gpu`, which leaves it out");
}
