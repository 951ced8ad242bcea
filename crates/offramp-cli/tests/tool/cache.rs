use std::fs;

use crate::{Sandbox, assert_has, words};

#[test]
fn it_is_shown_and_cleared_and_other_files_stay() {
    let sandbox = Sandbox::with(&[("k.cl", b"kernel void k() {}")]);
    assert_has(&sandbox.output(&["cache"]), "entries    0\nsize       0 B of 1.00 GiB\n");
    assert_has(&sandbox.output(&words("cache clear")), "Removed 0 entries");
    sandbox.output(&words("run k.cl --global 1"));
    fs::write(sandbox.path("cache/notes.txt"), "mine").unwrap();

    let before = sandbox.json(&words("cache show --json"));
    assert!(before["entries"].as_u64().unwrap() >= 2 && before["bytes"] != 0, "{before}");
    assert_eq!(before["directory"], sandbox.path("cache").to_str().unwrap());
    let after = sandbox.json(&words("cache clear --json"));
    assert_eq!((&after["removed"]["entries"], &after["entries"]), (&before["entries"], &0.into()));
    assert!(sandbox.path("cache/notes.txt").exists());
}

#[test]
fn its_settings_are_explained() {
    let mut sandbox = Sandbox::with(&[("file", b"")]);
    assert_has(&sandbox.set("OFFRAMP_CACHE_DIR", "file").error(&["cache"]), "cannot read");
    assert_has(&sandbox.set("OFFRAMP_CACHE_SIZE", "0").output(&["cache"]), "The cache is off");
    assert_has(
        &sandbox.set("OFFRAMP_CACHE_SIZE", "big").error(&["cache"]),
        "OFFRAMP_CACHE_SIZE is `big`",
    );
}
