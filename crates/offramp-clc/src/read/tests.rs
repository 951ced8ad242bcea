//! The reader is given damaged text, as a faulty clang might write.

use crate::{Clang, Options, Profile, Request};

const SOURCE: &str = r#"
    typedef struct { char c; float3 v; global int *p; } S;
    global int table[4] = {1, 2};
    global S s = {1, (float3)(2, 3, 4), &table[1]};
    S twice(S x) { x.v = x.v.zyx * 2 + 1; return x; }
    __attribute__((reqd_work_group_size(1, 2, 3), vec_type_hint(int2)))
    kernel void k(global ulong *out, S in, global atomic_int *a, int n) {
        local float4 tile[2];
        switch (n) { case 1: case 2: *out = *out * 3ULL / n; break; default: s = twice(in); }
        event_t e = async_work_group_copy(tile, (global float4 *)out, 2, 0);
        vstore_half4_rtz(max(tile[1], 0.5f), n && __builtin_isinf(in.v.x), (global half *)out);
        printf("%d", atomic_compare_exchange_strong(a, &n, work_group_any(get_local_id(n))));
    }"#;

#[test]
fn damaged_text_is_an_error_or_a_valid_module() {
    let (options, profile) = (Options::parse("-cl-std=CL3.0").unwrap(), Profile::default());
    let request = Request::new(SOURCE.as_bytes(), &options, &profile);
    let clang = Clang::find().unwrap();
    let text = clang.run(&request, &[]).unwrap().text;
    super::module(&text, &request).unwrap();

    let words: Vec<_> = text.split_inclusive([' ', '\n', ',', '(', ')', '<', '>']).collect();
    let strange =
        ["", "\n", "é", "\"", "-1 ", "99999999999999999999 ", "void ", "i128 ", "<", "[0 x "];
    let mut state = 1_u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    let mut refused = 0;
    for round in 0..1500 {
        let mut damaged = words.clone();
        let position = below(words.len());
        match round % 8 {
            0 => damaged.truncate(position),
            1..4 => damaged[position] = strange[below(strange.len())],
            _ => damaged[position] = words[below(words.len())],
        }
        refused += usize::from(super::module(&damaged.concat(), &request).is_err());
    }
    assert!(refused > 300, "{refused}");
}
