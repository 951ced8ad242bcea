//! Loading libraries, and files that are not LLVM.

use std::env::consts::ARCH;
use std::path::Path;

use offramp_codegen_llvm::Llvm;

use crate::support::LIBRARIES;

#[test]
fn several_releases_share_a_process() {
    assert_eq!([0, 1].map(|index| LIBRARIES[index].version().unwrap()[0]), [22, 19]);
}

#[test]
fn a_file_that_is_not_llvm_fails_only_when_it_is_needed() {
    let text = tempfile::NamedTempFile::new().unwrap();
    let math = format!("/usr/lib/{ARCH}-linux-gnu/libm.so.6");
    for (path, cause) in [(text.path(), "too short"), (Path::new(&math), "no `LLVMGetVersion`")] {
        // SAFETY: one file is empty, and the other is the C library's.
        let message = unsafe { Llvm::at(path) }.unwrap().version().unwrap_err().to_string();
        assert!(message.contains(cause) && message.contains(path.to_str().unwrap()), "{message}");
    }
}
