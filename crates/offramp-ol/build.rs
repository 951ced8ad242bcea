//! Gives the library upstream's name and symbol version. See `src/exports.rs` for the symbols.

fn main() {
    let options = [
        // GNU ld refuses a second version script beside the anonymous one that rustc passes.
        "-fuse-ld=lld",
        "-Xlinker",
        concat!("--version-script=", env!("CARGO_MANIFEST_DIR"), "/exports.map"),
        "-Wl,-soname,libLLVMOffload.so.22.1",
        // Results and worker threads outlive `dlclose`.
        "-Wl,-z,nodelete",
    ];
    for option in options {
        println!("cargo::rustc-link-arg-cdylib={option}");
    }
    println!("cargo::rerun-if-changed=exports.map");
}
