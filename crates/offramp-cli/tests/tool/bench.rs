use crate::{Sandbox, assert_has, row, words};

const QUICK: &str = "bench --device cpu --time 0 --size 1";

#[test]
fn every_figure_is_measured_without_clang_and_with_either_generator() {
    let mut sandbox = Sandbox::with(&[]);
    sandbox.set("OFFRAMP_CLANG", "/no/such/clang");
    for llvm in ["", "none"] {
        let report = sandbox.set("OFFRAMP_LLVM", llvm).json(&words(&format!("{QUICK} --json")));
        let host = row(&report["devices"], "id", "host:0");
        for key in [
            "memory_bytes_per_second",
            "upload_bytes_per_second",
            "f32_flops",
            "f64_flops",
            "latency_seconds",
        ] {
            assert!(host[key].as_f64().unwrap() > 0.0, "{key}");
        }
        assert!(host["pinned_upload_bytes_per_second"].is_null());
        assert_eq!(host["buffer_bytes"], 1 << 20);
    }
}

#[test]
fn progress_stays_out_of_the_results() {
    let (results, progress) = Sandbox::with(&[]).run(&words(QUICK), 0);
    assert!(results.starts_with("host:0: ") && !results.contains("[1/"), "{results}");
    assert_has(&results, "FLOP/s");
    assert_has(&progress, "host:0 [1/9] memory bandwidth\n");
}

#[test]
fn a_size_that_does_not_fit_is_an_error() {
    let sandbox = Sandbox::with(&[]);
    assert_has(
        &sandbox.error(&words("bench --device cpu --size 4000000000")),
        "memory bandwidth: ",
    );
    sandbox.run(&words("bench --time=-1"), 2);
}

#[test]
fn the_embedded_kernels_are_those_of_their_source() {
    let kernels = concat!(env!("CARGO_MANIFEST_DIR"), "/kernels");
    let sandbox = Sandbox::with(&[]);
    sandbox.output(&["compile", &format!("{kernels}/probe.cl")]);
    let inspect = |file: &str| sandbox.json(&["inspect", file, "--json"]);
    assert_eq!(inspect("probe.spv"), inspect(&format!("{kernels}/probe.spv")));
}
