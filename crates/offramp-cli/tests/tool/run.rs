use std::fs;
use std::path::Path;

use npyz::NpyFile;
use serde_json::{Value, json};

use crate::{Sandbox, assert_has, row, words};

const KERNELS: &str = "
kernel void scale(float by, global const float *src, global float *dst) {
    size_t i = get_global_linear_id();
    dst[i] = by * src[i];
}
kernel void sums(global float *values, local float *scratch, global float *sums) {
    scratch[get_local_id(0)] = values[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        for (size_t i = 0; i < get_local_size(0); i++) sums[get_group_id(0)] += scratch[i];
}
kernel void pair(char low, ulong high, int3 v, global long *a, global long *b) {
    *a = low + v.x + v.y + v.z;
    *b = high;
}
kernel void swap(global float2 *z) { z[get_global_id(0)] = z[get_global_id(0)].yx; }

typedef double real;
typedef struct { char id; float place[2]; } Body;
kernel void weigh(real by, global const Body *bodies, global real *out) {
    Body body = bodies[get_global_id(0)];
    out[get_global_id(0)] = by * body.id + body.place[0] * body.place[1];
}
kernel void spawn(global Body *bodies) {
    int i = get_global_id(0);
    bodies[i] = (Body){i + 1, {2, 3}};
    printf(\"body %d\\n\", i);
}

#define PIXEL (int2)(get_global_id(0), get_global_id(1))
kernel void shift(read_only image2d_t src, sampler_t sampler, write_only image2d_t dst) {
    write_imagef(dst, PIXEL, read_imagef(src, sampler, convert_float2(PIXEL) + (float2)(0, 0.5f)));
}
kernel void count(read_only image2d_t src, write_only image2d_t dst) {
    write_imageui(dst, PIXEL, read_imageui(src, PIXEL) + 1);
}
kernel void layers(read_only image1d_array_t src, global float4 *out) {
    *out = read_imagef(src, (int2)(2, 1));
}
";

/// Has the kernels as `k.cl`, and the arrays that NumPy wrote.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with(&[("k.cl", KERNELS.as_bytes())]);
    let arrays = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tool/arrays");
    for file in fs::read_dir(arrays).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), sandbox.0.path().join(file.file_name())).unwrap();
    }
    sandbox
}

impl Sandbox {
    /// The first numbers of the array `name` after `offramp run LINE`.
    #[track_caller]
    fn result(&self, line: &str, name: &str) -> Value {
        row(&self.json(&words(&format!("run {line} --json")))["arrays"], "name", name)["first"]
            .clone()
    }

    fn floats(&self, file: &str) -> (Vec<u64>, npyz::Order, Vec<f32>) {
        let array = NpyFile::new(fs::File::open(self.path(file)).unwrap()).unwrap();
        (array.shape().to_vec(), array.order(), array.into_vec().unwrap())
    }
}

#[test]
fn every_form_of_an_array_gives_the_same_result() {
    let sandbox = sandbox();
    for form in ["plain", "big-endian", "fortran", "version-2", "version-3"] {
        sandbox
            .output(&words(&format!("run k.cl -k scale 2 {form}.npy --global 4x3x2 -o out.npy")));
        assert_eq!(sandbox.floats("out.npy"), sandbox.floats("doubled.npy"), "{form}");
    }
}

#[test]
fn arguments_go_by_order_or_name_and_inputs_are_left_alone() {
    let sandbox = sandbox();
    let before = fs::read(sandbox.path("row.npy")).unwrap();
    fs::write(sandbox.path("n=8 (copy).NPY"), &before).unwrap();
    for line in
        ["-0.5 row.npy", "dst=row.npy src=row.npy by=-0.5f", "1=row.npy by=F32:-5e-1 dst=ZEROS"]
    {
        let first = sandbox.result(&format!("k.cl -k scale {line}"), "dst");
        assert_eq!(first, json!([-0.0, -0.5, -1.0, -1.5, -2.0, -2.5]), "{line}");
    }
    assert_eq!(fs::read(sandbox.path("row.npy")).unwrap(), before);

    let text = sandbox.output(&[
        "run",
        "k.cl",
        "-k",
        "scale",
        "3",
        "n=8 (copy).NPY",
        "-o",
        "my result.npy",
    ]);
    assert_has(&text, "8 work-items in ");
    assert_has(
        &text,
        "dst    float32  8      0.0 3.0 6.0 9.0 12.0 15.0 18.0 21.0  my result.npy\n",
    );
}

#[test]
fn scalars_vectors_and_local_memory_reach_the_kernel() {
    let sandbox = sandbox();
    assert_eq!(
        sandbox.result("k.cl -k sums row.npy local:4 zeros:2 --local 4", "sums"),
        json!([6.0, 22.0])
    );
    let pair = "k.cl -k pair -3 0x100000000 10,20,30 zeros:1";
    assert_eq!(
        [sandbox.result(pair, "a"), sandbox.result(pair, "b")],
        [json!([57]), json!([1u64 << 32])]
    );
    assert_eq!(sandbox.result("k.cl -k swap complex.npy", "z"), json!([2.0, 1.0, 4.0, 3.0]));
    assert_eq!(sandbox.result("k.cl -k swap row.npy", "z"), json!([1.0, 0.0, 3.0, 2.0, 5.0, 4.0]));
}

#[test]
fn structs_and_aliases_are_known_from_source_and_from_spirv_without_clang() {
    let mut sandbox = sandbox();
    assert_eq!(sandbox.result("k.cl -k weigh 10 bodies.npy", "out"), json!([11.0, 32.0]));
    sandbox.output(&words("compile k.cl"));
    sandbox.set("OFFRAMP_CLANG", "/no/such/clang").output(&words("compile k.spv -o again.spv"));
    assert_eq!(sandbox.result("again.spv -k weigh 10 bodies.npy", "out"), json!([11.0, 32.0]));
}

#[test]
fn saved_structs_have_their_fields_and_printing_stays_out_of_the_json() {
    let sandbox = sandbox();
    let (report, printed) = sandbox.run(&words("run k.cl -k spawn zeros:2 -o new.npy --json"), 0);
    assert!(serde_json::from_str::<Value>(&report).is_ok(), "{report}");
    assert_has(&printed, "body 1\n");
    let saved = NpyFile::new(fs::File::open(sandbox.path("new.npy")).unwrap()).unwrap();
    assert_eq!(saved.dtype().descr(), "[('id', '<i1'), ('', '|V3'), ('place', '<f4', (2,)), ]");
    assert_eq!(sandbox.result("k.cl -k weigh 10 new.npy", "out"), json!([16.0, 26.0]));
}

#[test]
fn an_image_is_normalised_or_not_as_the_kernel_reads_it() {
    let sandbox = sandbox();
    assert_eq!(sandbox.result("k.cl -k count grey.npy", "dst"), json!([1, 52, 103, 154, 205, 255]));
    assert_eq!(
        sandbox.result("k.cl -k layers plain.npy zeros:1 --global 1", "out"),
        json!([20.0, 21.0, 22.0, 23.0])
    );

    sandbox.output(&words("run k.cl -k shift grey.npy LINEAR,clamp zeros:f32 -o out.npy"));
    let (shape, _, pixels) = sandbox.floats("out.npy");
    let tenths: Vec<_> = pixels.iter().map(|pixel| (pixel * 10.0).round()).collect();
    assert_eq!((shape, tenths), (vec![2, 3], vec![0.0, 1.0, 3.0, 3.0, 7.0, 9.0]));
}

#[test]
fn a_native_kernel_takes_stated_types() {
    let sandbox = sandbox();
    let source = "#include <offramp_host.h>
        OFFRAMP_KERNEL(add, (float *, values), (short, amount)) {
            for (uint32_t i = 0; i < group->size[0]; i++)
                values[group->id[0] * group->size[0] + i] += amount + (int)group->dynamic_local_bytes;
        }";
    fs::write(sandbox.path("add.c"), source).unwrap();
    let include = concat!(env!("CARGO_MANIFEST_DIR"), "/../offramp-host/include");
    let mut cc = sandbox.command("cc");
    assert!(
        cc.args(words("-shared -fPIC add.c -o add.so -I")).arg(include).status().unwrap().success()
    );

    let first = sandbox.result("add.so -d cpu row.npy i16:-2 local:f32:3 --local 4", "0");
    assert_eq!(first, json!([10.0, 11.0, 12.0, 13.0, 14.0, 15.0]));
    assert_has(&sandbox.error(&words("run add.so -d cpu row.npy 2")), "help: state it");
    assert_has(
        &sandbox.error(&words("run add.so -d cpu row.npy i32:2")),
        "given 4 bytes, but takes 2",
    );
}

#[test]
fn an_access_out_of_bounds_is_reported_and_nothing_is_written() {
    let sandbox = sandbox();
    let message = sandbox.error(&words("run k.cl -k scale 1 row.npy zeros:7 -o out.npy"));
    assert!(message.contains("out-of-bounds write") && message.contains("k.cl:4"), "{message}");
    assert!(!sandbox.path("out.npy").exists());
    assert_eq!(
        sandbox.json(&words("run k.cl -k scale 1 row.npy --unchecked --json"))["checked"],
        false
    );
}

#[test]
fn each_mistake_is_named() {
    let sandbox = sandbox();
    let plain = fs::read(sandbox.path("plain.npy")).unwrap();
    fs::write(sandbox.path("cut.npy"), &plain[..plain.len() - 4]).unwrap();
    fs::write(sandbox.path("both.npz"), b"PK\x03\x04").unwrap();
    let nested = [&plain[..10], "[('a', ".repeat(30).as_bytes()].concat();
    fs::write(sandbox.path("nested.npy"), nested).unwrap();
    sandbox.output(&words("compile k.cl"));
    for (line, cause) in [
        ("1", "choose with --kernel: scale, sums"),
        ("-k scale", "argument 0 (float by) is missing\nhelp: the kernel takes (float by, global"),
        ("-k scale 1 row.npy zeros 4", "`4` is one argument too many"),
        ("-k scale factor=1", "there is no argument `factor`"),
        ("-k scale by=1 0=2", "argument 0 (float by) is given twice"),
        ("-k scale two row.npy", "`two` is not a number"),
        ("-k scale 2,5 row.npy", "`2,5` is 2 numbers, but it takes 1"),
        ("-k scale i32:2 row.npy", "it is given as int32"),
        ("-k scale 1 2", "it takes a .npy file"),
        ("-k scale 1 doubles.npy", "doubles.npy: it holds float64, not float32"),
        ("-k scale 1 missing.npy", "missing.npy: No such file"),
        ("-k scale 1 k.cl", "k.cl: it is not a .npy file"),
        ("-k scale 1 cut.npy", "92 bytes of data, but its header promises 96"),
        ("-k scale 1 both.npz", "it is an archive"),
        ("-k scale 1 nested.npy", "nested more than 6 deep"),
        ("-k scale 1 objects.npy", "it holds Python objects"),
        (
            "-k scale 1 plain.npy",
            "give `--global 4x3x2` (x is NumPy's last axis), or `--global 24`",
        ),
        ("-k scale 1 zeros", "no other array gives it a shape"),
        ("-k scale 1 zeros:99999x99999x99999x99999", "larger than the limit"),
        ("-k scale 1 row.npy -o src=out.npy", "the kernel does not write argument 1"),
        ("-k scale 1 row.npy -o no/out.npy", "the directory of no/out.npy does not exist"),
        ("-k sums row.npy 4", "written `local:256`"),
        ("-k pair 128 0 1,2,3 zeros:1", "128 is outside char's range"),
        ("-k pair 0 0 1,2,3 zeros:1 -o out.npy", "`-o a=out.npy` or `-o b=out.npy`"),
        ("-k pair 0 0 1,2,3 zeros:1 -o a=out.npy -o b=./out.npy", "two outputs go to"),
        ("-k weigh 1 packed-bodies.npy", "align=True"),
        ("-k weigh 1 swapped-bodies.npy", "no int8 for `id` at byte 0"),
        ("-k weigh 1 swapped-bodies.npy", "are {id: int8, place: float32[2]}"),
        ("-k count row.npy", "the shape [8], but an image2d_t has 2 axes"),
        ("-k count plain.npy", "it holds float32, but the kernel takes its pixels as integers"),
        ("-k count grey.npy zeros:2x3x3", "cannot have 3 channels"),
        ("-k count grey.npy zeros:2x2", "out-of-range image write"),
        ("-k shift grey.npy cubic", "`cubic` is no mode of a sampler"),
        ("-k shift grey.npy linear,nearest", "two modes of one kind"),
        ("-k shift grey.npy repeat", "must be `normalized` too"),
    ] {
        assert_has(&sandbox.error(&words(&format!("run k.spv {line}"))), cause);
    }
    sandbox.run(&words("run k.spv --global 0"), 2);
}
