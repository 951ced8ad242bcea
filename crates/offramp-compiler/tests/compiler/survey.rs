//! What is known of a kernel's pointers before it is compiled.

use offramp_compiler::ir::check::{Mode, Survey};
use offramp_compiler::{Error, Variant};

use crate::{gpu, program};

/// A kernel of three buffers and a condition, with this body.
fn kernel(body: &str) -> String {
    format!(
        "global @total global 8 align 8
         kernel @k(a: global*, b: global*, c: global*, flag: i32) {{
         entry:
             is_set: i1 = icmp(ne) flag, i32 0
             {body}
             return
         }}"
    )
}

fn survey(body: &str) -> Survey {
    program(&kernel(body)).unwrap().survey(0).unwrap().clone()
}

#[test]
fn each_buffer_that_may_be_written_is_found() {
    let chosen = survey(
        "either: global* = select is_set, a, c
         x: i32 = load(4) b
         store(4) either, x",
    );
    assert_eq!((chosen.writes, chosen.writes_variables), (vec![true, false, true, false], false));
    assert_eq!(chosen.refusal, None);

    let built_in = survey(
        "x: f32x4 = ext(vloadn) i64 0, a, i32 4
         y: f32x4 = ext(fract) x, b
         z: i32 = atomic(load relaxed device) c
         old: i32 = atomic(add relaxed device) global* @total, z",
    );
    assert_eq!(
        (built_in.writes, built_in.writes_variables),
        (vec![false, true, false, false], true)
    );
}

#[test]
fn an_untraced_write_may_be_to_any_buffer_whose_address_escapes() {
    let found = survey(
        "address: i64 = ptrtoint b
         aligned: i64 = and address, i64 -16
         pointer: global* = inttoptr aligned
         x: i32 = load(4) a
         store(4) pointer, x",
    );
    assert_eq!(found.writes, [false, true, false, false]);
    assert!(found.refusal.is_some_and(|text| text.contains("from an integer")));
}

#[test]
fn images_of_integers_are_found() {
    let text = r#"kernel @k(counts: global*, colors: global*, labels: global*) {
        arg image(1d read_only) "counts" "image1d_t" read_only
        arg image(1d read_only) "colors" "image1d_t" read_only
        arg image(1d write_only) "labels" "image1d_t" write_only
    entry:
        count: i32x4 = image(read 1d read_only) counts, i32 0
        color: f32x4 = image(read 1d read_only) colors, i32 0
        image(write 1d write_only) labels, i32 0, count
        return
    }"#;
    assert_eq!(program(text).unwrap().survey(0).unwrap().integer_texels, [true, false, true]);
}

#[test]
fn safe_mode_refuses_what_only_the_compiler_may_use() {
    let bodies = [
        "record: global* = argument(32)\n store(8) record, i64 0",
        "buffer: global* = query(printf_buffer 0)\n store(8) buffer, i64 -1",
        "memory: local* = dynamic_local\n store(4) memory, flag",
        "mask: i1x4 = splat is_set\n masked_store(4) a, i32x4 1, mask",
        "cpu(stream_store) a, i32x4 1",
    ];
    let mut variant = Variant::default();
    variant.check = Mode::Safe;
    for body in bodies {
        let refusal = program(&kernel(body)).unwrap().lower(0, &variant, &gpu()).unwrap_err();
        assert!(
            matches!(&refusal, Error::Unsupported(text) if text.contains("only the compiler")),
            "{body}: {refusal}"
        );
    }
}
