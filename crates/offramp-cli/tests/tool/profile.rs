use std::fs;

use serde_json::json;

use crate::{Sandbox, TOOL, assert_has, row, words};

const KERNEL: &[u8] = b"kernel void ones(global int *out) { out[get_global_id(0)] = 1; }";

#[test]
fn the_processes_of_a_command_are_summed_and_can_be_kept() {
    let mut sandbox = Sandbox::with(&[("k.cl", KERNEL)]);
    sandbox.set("TOOL", TOOL);
    let script = r#""$TOOL" run k.cl zeros:100 && "$TOOL" run k.cl zeros:28"#;
    let (report, relayed) =
        sandbox.run(&["profile", "--json", "--trace", "all.json", "--", "sh", "-c", script], 0);
    assert_has(&relayed, "100 work-items");
    let again = sandbox.json(&words("profile --json --read all.json"));
    for report in [serde_json::from_str(&report).unwrap(), again] {
        assert_eq!(report["processes"], 2);
        let kernel = row(&report["kernels"], "name", "ones");
        assert_eq!(kernel["calls"], 2);
        let [least, most, total] =
            ["min", "max", "total"].map(|key| kernel[format!("{key}_seconds")].as_f64().unwrap());
        assert!(least <= most && (least + most - total).abs() < 1e-9);
        assert_eq!(row(&report["copies"], "name", "copy device to host")["bytes"], 512);
    }
}

#[test]
fn the_table_has_a_row_for_each_kernel_and_copy() {
    let slice = |cat, name, dur, args| {
        json!({
            "ph": "X", "pid": 1, "tid": 2, "ts": 0,
            "cat": cat, "name": name, "dur": dur, "args": args,
        })
    };
    let trace = json!({ "traceEvents": [
        { "ph": "M", "pid": 1, "tid": 1, "name": "process_name" },
        slice("kernel", "small", 250, json!({ "device": "cuda:0" })),
        slice("kernel", "large", 1000, json!({ "device": "cuda:0" })),
        slice("kernel", "large", 2750, json!({ "device": "cuda:0" })),
        slice("copy", "fill", 1000, json!({ "device": "cuda:0", "bytes": 2_000_000 })),
    ]});
    let sandbox = Sandbox::with(&[("t.json", format!("{trace:#}").as_bytes())]);
    let wanted = "
Kernel  device  calls    total  share     mean      min      max
large   cuda:0      2  3.75 ms    94%  1.88 ms  1.00 ms  2.75 ms
small   cuda:0      1   250 µs     6%   250 µs   250 µs   250 µs

Copy  device  calls    total  share     mean     bytes       rate
fill  cuda:0      1  1.00 ms   100%  1.00 ms  1.91 MiB  2.00 GB/s
";
    assert_eq!(sandbox.output(&words("profile --read t.json")), wanted);
    fs::copy(sandbox.path("t.json"), sandbox.path("trace.7.json")).unwrap();
    assert_eq!(sandbox.output(&words("profile --read .")), wanted);

    let whole = trace.to_string();
    fs::write(sandbox.path("cut.json"), &whole[..whole.len() - 10]).unwrap();
    let (table, warning) = sandbox.run(&words("profile --read cut.json"), 0);
    assert!(table.contains("large") && !table.contains("fill") && warning.contains("ends early"));
    for other in ["{}", "[1]", "text", ""] {
        fs::write(sandbox.path("other.json"), other).unwrap();
        assert_has(
            &sandbox.error(&words("profile --read other.json")),
            "other.json: it is not a trace",
        );
    }
}

#[test]
fn the_exit_status_is_the_commands() {
    let sandbox = Sandbox::with(&[("data", b"")]);
    let (report, _) = sandbox.run(&["profile", "sh", "-c", "echo mine; exit 7"], 7);
    assert_has(&report, "mine\nNo process used offramp");
    assert_has(&sandbox.run(&["profile", "--", "sh", "-c", "kill -TERM $$"], 143).1, "SIGTERM");
    assert_has(&sandbox.run(&words("profile -- ./missing"), 127).1, "cannot run ./missing");
    sandbox.run(&words("profile -- ./data"), 126);
    assert_has(
        &sandbox.error(&words("profile --trace no/t.json -- echo ran")),
        "cannot write no/t.json",
    );
}
