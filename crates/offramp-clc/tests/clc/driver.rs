//! Running clang: options, headers, diagnostics and failures.

use std::fs;
use std::path::Path;
use std::time::Duration;

use offramp_clc::{Clang, Error, Header, Keep, Options, Profile, Request};

use crate::{compile, script, versions};

#[test]
fn errors_and_warnings_name_the_users_file_and_line() {
    let (options, profile) = (Options::default(), Profile::default());
    for clang in versions() {
        let request = Request::new(b"\nkernel void k() { missing = 1; }", &options, &profile);
        let Err(Error::Rejected(log)) = clang.compile(&request) else { panic!("it compiled") };
        assert!(log.starts_with("<source>:2:19: error: use of undeclared identifier"), "{log}");

        let path = Some(Path::new("my kernels/a.cl"));
        let request = Request { source: b"#warning careful\n", path, ..request };
        let log = clang.compile(&request).unwrap().log;
        assert!(log.starts_with("my kernels/a.cl:1:2: warning: careful"), "{log}");

        let warns = |options| compile(&clang, "#warning careful\n", options, Keep::Kernels);
        assert!(matches!(warns("-Werror"), Err(Error::Rejected(_))));
        assert!(warns("-w -Werror").is_ok());
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let clean = "#define TWO \\\n 2\nkernel void k(global int *p) {\n *p = TWO;\n}\n";
    let saved = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let clang = Clang::find().unwrap();
    let text = |source| compile(&clang, source, "", Keep::Kernels).unwrap().to_string();
    assert_eq!(text(&saved), text(clean));
}

#[test]
fn headers_in_memory_come_before_those_on_disk() {
    let root = tempfile::tempdir().unwrap();
    let directory = root.path().join("with space");
    fs::create_dir(&directory).unwrap();
    fs::write(directory.join("a.h"), "#error the one on disk").unwrap();
    fs::write(directory.join("disk.h"), "#define D 8").unwrap();
    let escaping = format!("../..{}/escaped.h", root.path().display());
    let headers = [
        Header { name: "a.h", text: b"#define A 1" },
        Header { name: "a.h", text: b"#error the second of one name" },
        Header { name: "./sub dir/b.h", text: b"#include \"../c.h\"\n#define B 2" },
        Header { name: "c.h", text: b"#define C 4" },
        Header { name: &escaping, text: b"" },
        Header { name: "", text: b"" },
    ];
    let source = b"#include \"a.h\"\n#include <sub dir/b.h>\n#include \"disk.h\"\n\
        _Static_assert(A + B + C + D == SUM, \"\");";
    let options = format!("-I \"{}\" -D \"SUM=10 + 5\"", directory.display());
    let (options, profile) = (Options::parse(&options).unwrap(), Profile::default());
    for clang in versions() {
        let request = Request { headers: &headers, ..Request::new(source, &options, &profile) };
        let includes = clang.compile(&request).unwrap().includes.unwrap();
        assert_eq!(includes.files().collect::<Vec<_>>(), [directory.join("disk.h")]);
        assert!(!root.path().join("escaped.h").exists());
    }
}

#[test]
fn the_value_of_an_option_is_never_an_option() {
    let clang = Clang::find().unwrap();
    let options = "-I -no-such-flag -I @no-such-file -I - -D \"A=1 -no-such-flag\"";
    assert!(compile(&clang, "", options, Keep::Kernels).is_ok());
}

#[test]
fn a_source_sees_exactly_the_profile() {
    let mut profile = Profile::default();
    profile.opencl_version = 120;
    profile.extensions.retain(|name| name != "cl_khr_subgroup_ballot" && name != "cl_khr_fp16");
    profile.extensions.retain(|name| !name.contains("image"));
    profile.features.retain(|name| !name.contains("image"));
    let mut source = String::from("_Static_assert(__OPENCL_VERSION__ == 120, \"\");\n");
    for name in &profile.extensions {
        source += &format!("#ifndef {name}\n#error no {name}\n#endif\n");
    }
    for name in &profile.features {
        source +=
            &format!("#if __OPENCL_C_VERSION__ == 300 && !{name}\n#error no {name}\n#endif\n");
    }
    for name in [
        "cl_khr_subgroup_ballot",
        "cl_khr_fp16",
        "cl_khr_3d_image_writes",
        "cl_ext_float_atomics",
        "__opencl_c_ext_fp32_local_atomic_add",
        "__IMAGE_SUPPORT__",
    ] {
        source += &format!("#ifdef {name}\n#error has {name}\n#endif\n");
    }
    source += "#if __OPENCL_C_VERSION__ == 300 && __opencl_c_images\n#error has images\n#endif\n";
    for clang in versions() {
        for standard in ["1.2", "2.0", "3.0"] {
            let options = Options::parse(&format!("-cl-std=CL{standard}")).unwrap();
            let compiled = clang.compile(&Request::new(source.as_bytes(), &options, &profile));
            assert_eq!(compiled.unwrap().log, "");
        }
    }
}

#[test]
fn a_clang_that_misbehaves_is_an_error() {
    let directory = tempfile::tempdir().unwrap();
    let garbage = r#"for word; do
        case $last in -o|-dependency-file) echo 'define spir_kernel void @k( {' > "$word";; esac
        last=$word
    done"#;
    for (name, commands, cause) in [
        ("crashes", "echo last words >&2; kill -SEGV $$", "crashed with signal 11\nlast words"),
        ("idles", "true", "wrote no output"),
        ("babbles", garbage, "cannot read clang's output"),
        ("leaves a daemon", "sleep 2 & echo error: no >&2; exit 1", "error: no"),
        ("hangs", "exec sleep 60", "did not finish within"),
        ("hangs in silence", "exec sleep 60 2>&-", "did not finish within"),
    ] {
        let mut clang = script(&directory.path().join(name), commands);
        if name.starts_with("hangs") {
            clang = clang.with_time_limit(Duration::from_millis(50));
        }
        let message = compile(&clang, "", "", Keep::Kernels).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
