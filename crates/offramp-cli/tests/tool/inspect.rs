use std::fs::File;

use serde_json::json;

use crate::Sandbox;

const PTX: &str = ".version 8.0\n.target sm_80\n.address_size 64\n.global .u32 hits[4];\n\
                   .visible .entry scale(.param .f32 by, .param .u64 data) .maxntid 128 { ret; }\n";

#[test]
fn kernels_and_variables_are_listed() {
    let sandbox = Sandbox::with(&[(
        "a kernel.PTX",
        format!("\u{feff}{}", PTX.replace('\n', "\r\n")).as_bytes(),
    )]);
    let expected = "PTX for sm_80
  kernel scale: groups of up to 128
    parameter 0: offset 0, size 4, alignment 4
    parameter 1: offset 8, size 8, alignment 8
  variable hits: size 16
";
    assert_eq!(sandbox.output(&["inspect", "a kernel.PTX"]), expected);

    let report = sandbox.json(&["inspect", "--json", "a kernel.PTX"]);
    let param = &report["images"][0]["kernels"][0]["params"][1];
    assert_eq!(*param, json!({ "offset": 8, "size": 8, "align": 8 }));
}

#[test]
fn a_bad_file_is_an_error_that_names_it_and_the_cause() {
    let cut = &PTX.as_bytes()[..PTX.len() - 3];
    let sandbox = Sandbox::with(&[("empty", b""), ("junk", b"\x1b[2J"), ("cut", cut)]);
    File::create(sandbox.0.path().join("huge")).unwrap().set_len(1 << 40).unwrap();
    for (file, cause) in [
        ("empty", "the binary is empty"),
        ("junk", r#"not a kernel binary: 4 bytes that start with "\x1b[2J""#),
        ("cut", "invalid PTX: line 5: truncated"),
        ("absent", "No such file"),
        (".", "Is a directory"),
        ("huge", "the file is larger than the limit"),
    ] {
        let error = sandbox.error(&["inspect", "--json", file]);
        assert!(error.starts_with(&format!("error: {file}: {cause}")), "{error}");
    }
}
