//! Link options of the driver.

fn main() {
    let options = [
        // The loader exports the same names. Our dispatch table must hold ours, not its.
        "-Wl,-Bsymbolic",
        "-Wl,-soname,libofframp_opencl.so",
        // Handles and worker threads outlive `dlclose`.
        "-Wl,-z,nodelete",
    ];
    for option in options {
        println!("cargo::rustc-link-arg-cdylib={option}");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
