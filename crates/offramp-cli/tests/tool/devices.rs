use crate::Sandbox;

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
