//! Seeded structs and unions of every shape. The generated code asserts each one's layout, so a
//! wrong one does not compile.

use std::fmt::Write as _;

use fastrand::Rng;

const SEED: u64 = 1;
const RECORDS: usize = 120;
/// Only the first records are held by others, which keeps them all small.
const NESTED: usize = 30;
const NUMBERS: [&str; 12] = [
    "char", "bool", "ushort", "half", "int", "float", "long", "double", "char3", "short2",
    "float3", "ulong4",
];
const ATTRIBUTES: [&str; 5] =
    ["packed", "packed", "aligned(2)", "aligned(32)", "packed, aligned(4)"];

/// OpenCL C in which the kernel `size_N` gives the size of the type `RN`.
pub(crate) fn source() -> String {
    let mut rng = Rng::with_seed(SEED);
    let mut text = String::from("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n");
    for index in 0..RECORDS {
        let pack = rng.choice(["", "", "", "", "1", "2", "8"]).unwrap();
        let kind = if rng.u8(..5) == 0 { "union" } else { "struct" };
        writeln!(text, "#pragma pack({pack})\ntypedef {kind} {} {{", attribute(&mut rng, 3))
            .unwrap();
        for field in 0..rng.usize(1..6) {
            let ty = match index > 0 && rng.u8(..4) == 0 {
                true => format!("R{}", rng.usize(..index.min(NESTED))),
                false => rng.choice(NUMBERS).unwrap().to_owned(),
            };
            let extent = rng.choice(["", "", "", "[3]", "[2][1]"]).unwrap();
            writeln!(text, "    {ty} f{field}{extent} {};", attribute(&mut rng, 8)).unwrap();
        }
        writeln!(text, "}} R{index};").unwrap();
        let body = "*size = sizeof *record;";
        writeln!(
            text,
            "kernel void size_{index}(global R{index} *record, global ulong *size) {{ {body} }}"
        )
        .unwrap();
    }
    text
}

/// An attribute, one time in `odds`.
fn attribute(rng: &mut Rng, odds: u8) -> String {
    let chosen = rng.choice(ATTRIBUTES).filter(|_| rng.u8(..odds) == 0);
    chosen.map(|words| format!("__attribute__(({words}))")).unwrap_or_default()
}
