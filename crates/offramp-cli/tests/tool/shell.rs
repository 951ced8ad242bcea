//! Manners towards shells, pipes and terminals.

use crate::{Sandbox, TOOL, assert_has, words};

#[test]
fn completions_know_the_subcommands_and_their_flags() {
    let sandbox = Sandbox::with(&[]);
    for shell in ["bash", "ZSH", "fish"] {
        let script = sandbox.output(&["completions", shell]);
        assert!(script.contains("doctor") && script.contains("unchecked"), "{shell}");
    }
    let script = sandbox.output(&words("completions bash"))
        + r#"COMP_WORDS=(offramp doc); COMP_CWORD=1; _offramp offramp doc offramp; echo "${COMPREPLY[@]}""#;
    assert_eq!(sandbox.command("bash").args(["-c", &script]).output().unwrap().stdout, b"doctor\n");
}

#[test]
fn colour_is_for_those_who_want_it() {
    let mut sandbox = Sandbox::with(&[]);
    let has_colour = |sandbox: &Sandbox| {
        let texts = [sandbox.output(&["devices"]), sandbox.error(&words("inspect missing"))];
        texts.map(|text| text.contains('\x1b'))
    };
    assert_eq!(has_colour(&sandbox), [false; 2]);
    assert_eq!(has_colour(sandbox.set("CLICOLOR_FORCE", "1")), [true; 2]);
    assert!(!sandbox.output(&words("devices --json")).contains('\x1b'));
    assert_eq!(has_colour(sandbox.set("NO_COLOR", "1")), [false; 2]);
}

#[test]
fn closed_pipes_change_no_exit_status() {
    let sandbox = Sandbox::with(&[("k.cl", b"#warning loud\nkernel void k() {}")]);
    for (line, status) in [
        ("devices", 0),
        ("doctor", 0),
        ("cache --json", 0),
        ("completions bash", 0),
        ("bench --device cpu --time 0 --size 1", 0),
        ("run k.cl --global 1", 0),
        ("profile -- false", 1),
        ("inspect missing", 1),
    ] {
        let closed = || std::io::pipe().unwrap().1;
        let mut command = sandbox.command(TOOL);
        command.args(words(line)).stdout(closed()).stderr(closed());
        assert_eq!(command.status().unwrap().code(), Some(status), "{line}");
    }
}

#[test]
fn a_full_disk_is_an_error() {
    let full = std::fs::File::create("/dev/full").unwrap();
    let output = Sandbox::with(&[]).command(TOOL).arg("devices").stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_has(&String::from_utf8(output.stderr).unwrap(), "cannot write the output");
}
