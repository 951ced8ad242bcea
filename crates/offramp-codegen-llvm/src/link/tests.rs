//! Compares the linker with lld, which is told to put each section at the same address.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};

use super::link;

/// Has calls, constants, initialised pointers, zeros, a weak reference and ordered constructors.
const SOURCE: &str = r#"
#define EXPORT __attribute__((visibility("default")))
static const int table[4] = {1, 2, 3, 4};
EXPORT int value = 3;
EXPORT const int *pointers[2] = {&value, &table[2]};
volatile int zeros[5000];
extern EXPORT __attribute__((weak)) int absent;
__attribute__((noinline)) int pick(int i) { return table[i & 3] + *pointers[i & 1]; }
__attribute__((constructor(200))) void second(void) { zeros[1] = value * 2; }
__attribute__((constructor(101))) void first(void) { value += zeros[2]; }
__attribute__((destructor)) void last(void) { value = 0; }
EXPORT __attribute__((amdgpu_kernel)) void run(int *out, int i) {
    out[i] = pick(i) + zeros[i] + value + (&absent ? absent : 0);
}
"#;

const SECTIONS: [&str; 8] =
    [".note", ".rodata", ".text", ".init_array", ".fini_array", ".got", ".data", ".bss"];

type File<'a> = ElfFile64<'a, LittleEndian>;

/// Runs a tool, which must succeed without a warning.
fn run(directory: &Path, command: &str) {
    let mut words = command.split(' ');
    let tool = words.next().unwrap();
    let output = Command::new(tool).args(words).current_dir(directory).output().expect(tool);
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && errors.is_empty(), "{command}: {errors}");
}

fn compile(directory: &Path, source: &str, processor: &str) -> Vec<u8> {
    fs::write(directory.join("in.c"), source).unwrap();
    let flags =
        "--target=amdgcn-amd-amdhsa -nogpulib -O2 -fPIC -ffunction-sections -fdata-sections";
    run(directory, &format!("clang-22 {flags} -mcpu={processor} -c in.c -o in.o"));
    fs::read(directory.join("in.o")).unwrap()
}

fn link_with_lld(directory: &Path, ours: &File<'_>) -> Vec<u8> {
    let rules = SECTIONS.map(|name| {
        let address = ours.section_by_name(name).expect(name).address();
        let order = if name.ends_with("_array") { "SORT_BY_INIT_PRIORITY" } else { "SORT_NONE" };
        format!("{name} {address:#x} : {{ *({order}({name}*)) }}\n")
    });
    let own = [".dynsym", ".gnu.hash", ".hash", ".dynstr", ".rela.dyn", ".dynamic"];
    let own = own.map(|name| format!("{name} : {{ *({name}) }}\n"));
    let script = format!("SECTIONS {{\n{}. = 0x100000;\n{}}}", rules.concat(), own.concat());
    fs::write(directory.join("script"), script).unwrap();
    let flags = "-shared -Bsymbolic -O0 -z norelro -z nodynamic-undefined-weak";
    run(directory, &format!("ld.lld-22 {flags} -T script in.o -o lld.so"));
    fs::read(directory.join("lld.so")).unwrap()
}

fn exports(file: &File<'_>) -> BTreeSet<(String, u64, u64)> {
    let defined = file.dynamic_symbols().filter(|symbol| !symbol.is_undefined());
    defined.map(|symbol| (symbol.name().unwrap().into(), symbol.address(), symbol.size())).collect()
}

fn dynamic_relocations(file: &File<'_>) -> BTreeSet<(u64, i64, String)> {
    let relocations = file.dynamic_relocations().unwrap();
    relocations.map(|(at, how)| (at, how.addend(), format!("{:?}", how.flags()))).collect()
}

#[test]
fn the_result_is_what_lld_makes() {
    for processor in ["gfx90a", "gfx942", "gfx1100"] {
        let directory = tempfile::tempdir().unwrap();
        let directory = directory.path();
        let linked = link(&compile(directory, SOURCE, processor)).unwrap();
        fs::write(directory.join("ours.so"), &linked).unwrap();
        run(directory, "llvm-readobj-22 --all --hash-table --dyn-relocations ours.so");
        run(directory, "llvm-objdump-22 --disassemble ours.so");

        let ours = File::parse(&linked).unwrap();
        let reference = link_with_lld(directory, &ours);
        let theirs = File::parse(&reference).unwrap();
        assert_eq!(ours.flags(), theirs.flags());
        assert_eq!(ours.kind(), theirs.kind());
        assert_eq!(exports(&ours), exports(&theirs));
        assert_eq!(dynamic_relocations(&ours), dynamic_relocations(&theirs));
        for name in SECTIONS {
            let [ours, theirs] = [&ours, &theirs].map(|file| file.section_by_name(name).unwrap());
            assert_eq!(ours.size(), theirs.size(), "{name} for {processor}");
            assert!(ours.data() == theirs.data(), "{name} for {processor}");
        }
    }
}

#[test]
fn an_undefined_symbol_is_named() {
    let directory = tempfile::tempdir().unwrap();
    let source = "int missing(int); int call(int i) { return missing(i) + 1; }";
    let error = link(&compile(directory.path(), source, "gfx942")).unwrap_err();
    assert!(error.to_string().contains("`missing` is used but not defined"), "{error}");
}
