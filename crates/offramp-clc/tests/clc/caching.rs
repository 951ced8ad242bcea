//! A cached result is used exactly when clang would give the same again.

use std::fs;
use std::path::PathBuf;

use offramp_cache::Cache;
use offramp_clc::{Clang, Header, Options, Profile, Request};
use offramp_ir::Module;
use tempfile::TempDir;

use crate::script;

const SOURCE: &str = "#include \"sub/outer.h\"\n#warning noted\nconstant char value = VALUE;";

/// A cache, and a clang that counts its runs.
struct Bench {
    root: TempDir,
    clang: Clang,
    cache: Cache,
}

impl Bench {
    fn new() -> Self {
        let root = TempDir::with_prefix("odd $ # name").unwrap();
        let real = Clang::find().unwrap();
        let commands = format!("echo >> \"$0.runs\"; exec '{}' \"$@\"", real.program().display());
        let clang = script(&root.path().join("counter"), &commands);
        let cache = Cache::new(root.path().join("cache"), 1 << 20);
        Self { root, clang, cache }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn runs(&self) -> u64 {
        self.path("counter.runs").metadata().map_or(0, |file| file.len())
    }

    /// Whether building `request` ran clang.
    fn misses(&self, request: &Request<'_>) -> bool {
        let before = self.runs();
        self.clang.compile_cached(request, &self.cache).unwrap();
        self.runs() > before
    }

    /// What `VALUE` is in [`SOURCE`], and how often clang has run by then.
    fn value(&self) -> (u8, u64) {
        let [first, second] = ["first", "second"].map(|name| self.path(name));
        let options = format!("-I '{}' -I '{}'", first.display(), second.display());
        let (options, profile) = (Options::parse(&options).unwrap(), Profile::default());
        let request = Request::new(SOURCE.as_bytes(), &options, &profile);
        let encoded = self.clang.compile_cached(&request, &self.cache).unwrap();
        assert!(encoded.log.contains("noted"));
        (Module::from_bytes(&encoded.bytes).unwrap().globals[0].init[0], self.runs())
    }
}

#[test]
fn an_edited_removed_or_newly_shadowing_header_is_noticed() {
    let bench = Bench::new();
    bench.write("second/sub/outer.h", "#include \"inner.h\"");
    bench.write("second/inner.h", "#define VALUE 1");
    assert_eq!(bench.value(), (1, 1));
    bench.write("second/inner.h", "#define VALUE 1");
    bench.write("first/unrelated.h", "");
    assert_eq!(bench.value(), (1, 1));

    bench.write("second/inner.h", "#define VALUE 2");
    assert_eq!(bench.value(), (2, 2));
    bench.write("first/inner.h", "#define VALUE 3");
    assert_eq!(bench.value(), (3, 3));
    bench.write("second/sub/inner.h", "#define VALUE 4");
    assert_eq!(bench.value(), (4, 4));
    bench.write("first/sub/outer.h", "#define VALUE 5");
    assert_eq!(bench.value(), (5, 5));
    fs::remove_dir_all(bench.path("first")).unwrap();
    assert_eq!(bench.value(), (4, 6));
    assert_eq!(bench.value(), (4, 6));
}

#[test]
fn each_part_of_a_request_and_clang_itself_is_in_the_key() {
    let bench = Bench::new();
    let (options, profile) = (Options::default(), Profile::default());
    let other_options = Options::parse("-DA").unwrap();
    let mut other_profile = profile.clone();
    other_profile.opencl_version = 120;
    let base = Request::new(b"kernel void k() {}", &options, &profile);
    let requests = [
        base,
        Request { source: b"kernel void j() {}", ..base },
        Request { options: &other_options, ..base },
        Request { profile: &other_profile, ..base },
        Request { headers: &[Header { name: "a.h", text: b"1" }], ..base },
        Request { headers: &[Header { name: "a.h", text: b"2" }], ..base },
    ];
    assert!(requests.iter().all(|request| bench.misses(request)));
    assert!(!requests.iter().any(|request| bench.misses(request)));

    let upgraded = fs::read_to_string(bench.clang.program()).unwrap() + "# upgraded";
    script(bench.clang.program(), &upgraded);
    assert!(bench.misses(&base));
}

#[test]
fn what_depends_on_the_clock_or_on_unlisted_files_is_not_cached() {
    let bench = Bench::new();
    bench.write("date.h", "constant char today[] = __DATE__;");
    let (options, profile) = (Options::default(), Profile::default());
    for source in [
        "constant char now[] = __TIME__;",
        "#if __has_include(\"later.h\")\n#endif",
        &format!("#include \"{}\"", bench.path("date.h").display()),
    ] {
        let request = Request::new(source.as_bytes(), &options, &profile);
        assert!(bench.misses(&request) && bench.misses(&request), "{source}");
    }
}

#[test]
fn a_header_that_changes_during_the_compile_is_not_trusted() {
    let bench = Bench::new();
    bench.write("a.h", "");
    let real = bench.clang.program().display();
    let commands = format!("'{real}' \"$@\"; echo '#error new' > \"${{0%/*}}/a.h\"");
    let clang = script(&bench.path("editor"), &commands);
    let source = format!("#include \"{}\"", bench.path("a.h").display());
    let (options, profile) = (Options::default(), Profile::default());
    let compiled = clang.compile(&Request::new(source.as_bytes(), &options, &profile)).unwrap();
    assert_eq!(compiled.includes, None);
}
