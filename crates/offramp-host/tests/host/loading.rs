use offramp_core::{Command, ErrorKind};

use crate::support::{KERNELS, LIBRARY, RELOCATABLE, Random, Rig, SHARED, address, compile, line};

fn bump(rig: &Rig) -> [i64; 2] {
    let mut out = [0; 2];
    rig.run(|queue| rig.launch(queue, "bump", line(1), &[address(out.as_mut_ptr())]));
    out
}

fn refusal(image: &[u8]) -> String {
    let error = Rig::with_image(1, image).err().expect("the image loaded");
    assert_eq!(error.kind(), ErrorKind::InvalidBinary);
    error.to_string()
}

#[test]
fn the_header_serves_both_languages_compilers_and_kinds_of_image() {
    #[repr(C)]
    struct Args(i8, [u8; 7], f64, i16, [u8; 6], *mut f64);
    let c = &["-xc", "-std=c11", "-shared", "-fvisibility=hidden"];
    let cpp = &["-xc++", "-std=c++11", "-shared", "-fvisibility=hidden"];
    for compiler in ["gcc", "clang-22"] {
        for flags in [c, cpp, RELOCATABLE] {
            let rig = Rig::with_image(2, &compile(compiler, flags, KERNELS)).unwrap();
            let mut sum = 0.0;
            let args = Args(-1, [0; 7], 0.5, 300, [0; 6], &raw mut sum);
            // SAFETY: the structure has no padding.
            let args: [u8; 32] = unsafe { std::mem::transmute(args) };
            let launch =
                Command::Launch { kernel: rig.kernel("mixed"), grid: line(1), args: &args };
            rig.run(|queue| rig.submit(queue, launch).unwrap());
            assert_eq!(sum, 299.5, "{compiler} {flags:?}");
            assert_eq!(bump(&rig), [41, 8], "{compiler} {flags:?}");

            let mut good = 0u64;
            let grid = offramp_core::Grid { dynamic_local: 1, ..line(3) };
            rig.run(|queue| rig.launch(queue, "memories", grid, &[address(&raw mut good)]));
            assert_eq!(good, 3, "{compiler} {flags:?}");
        }
    }
}

#[test]
fn each_load_has_its_own_globals() {
    for image in [LIBRARY.clone(), compile("cc", RELOCATABLE, KERNELS)] {
        let [first, second] = [(); 2].map(|()| Rig::with_image(1, &image).unwrap());
        assert_eq!([bump(&first), bump(&first), bump(&second)], [[41, 8], [42, 9], [41, 8]]);
        // SAFETY: the module is loaded and the variable is an `int`.
        let counter =
            unsafe { *(first.host.variable(first.module, "counter").unwrap() as *const i32) };
        assert_eq!(counter, 42);
        // SAFETY: the module is loaded.
        let foreign = unsafe { first.host.variable(first.module, "environ") };
        assert_eq!(foreign.unwrap_err().kind(), ErrorKind::NotFound);
    }
}

#[test]
fn constructors_and_destructors_run_for_each_copy_of_an_inline_variable() {
    let source = r#"
        #include <offramp_host.h>
        struct Life {
            volatile long value = 0;
            long *report = nullptr;
            Life() { value = 5; }
            ~Life() { *report = value; }
        };
        inline Life life;
        OFFRAMP_KERNEL(tell, (long *, report)) { life.report = report; life.value = life.value + 1; }
    "#;
    let image = compile("g++", &["-xc++", "-std=c++17", "-shared"], source);
    for rig in [(); 2].map(|()| Rig::with_image(1, &image).unwrap()) {
        let mut report = 0i64;
        rig.run(|queue| rig.launch(queue, "tell", line(1), &[address(&raw mut report)]));
        assert_eq!(report, 0);
        // SAFETY: the launch has finished.
        unsafe { rig.host.unload_module(rig.module) };
        assert_eq!(report, 6);
    }
}

#[test]
fn a_relocatable_object_reaches_its_imports_and_tables() {
    let source = r#"
        #include <offramp_host.h>
        double fmod(double, double), floor(double);
        double (*volatile table[])(double) = {floor};
        static double total;
        OFFRAMP_KERNEL(math, (double *, x)) { total += fmod(x[0], 4) + table[0](x[0]); x[0] = total; }
    "#;
    for calls in ["-fplt", "-fno-plt"] {
        let rig = Rig::with_image(1, &compile("cc", &["-xc", "-c", calls], source)).unwrap();
        let mut x = 10.5f64;
        rig.run(|queue| rig.launch(queue, "math", line(1), &[address(&raw mut x)]));
        assert_eq!(x, 12.5);
    }
}

#[test]
fn what_cannot_be_loaded_is_named() {
    let unresolved = "void absent(void); void f(void) { absent(); }";
    assert!(refusal(&compile("cc", SHARED, unresolved)).contains("undefined symbol: absent"));
    assert!(refusal(&compile("cc", RELOCATABLE, unresolved)).contains("`absent`"));
    let constructor = "int x; __attribute__((constructor)) void f(void) { x = 1; }";
    assert!(refusal(&compile("cc", RELOCATABLE, constructor)).contains(".init_array"));
    let compact = ["-xc", "-c", "-Wa,--crel,--allow-experimental-crel"];
    assert!(refusal(&compile("clang-22", &compact, KERNELS)).contains("`SHT_RELA`"));
    assert!(refusal(b"not code").contains("ELF"));

    let newer = "const unsigned offramp_kernel_k[8] = {2}; void offramp_entry_k(void) {}";
    let rig = Rig::with_image(1, &compile("cc", SHARED, newer)).unwrap();
    // SAFETY: the module is loaded.
    let error = unsafe { rig.host.kernel(rig.module, "k") }.unwrap_err();
    assert!(error.to_string().contains("host ABI 2"), "{error}");
}

#[test]
fn a_damaged_relocatable_object_is_an_error_or_loads() {
    let object = compile("cc", RELOCATABLE, KERNELS);
    let host = offramp_host::with_threads(1);
    let mut random = Random(1);
    let mut refused = 0;
    for _ in 0..2000 {
        let mut image = object.clone();
        for _ in 0..4 {
            let at = random.below(image.len() as u64) as usize;
            image[at] = random.below(256) as u8;
        }
        // Keep the file's type: a shared object would run code on loading.
        image[16..18].copy_from_slice(&object[16..18]);
        // SAFETY: mapping a relocatable object runs none of it.
        match unsafe { host.load_module(&image) } {
            // SAFETY: nothing uses the module.
            Ok(module) => unsafe { host.unload_module(module) },
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 100);
}
