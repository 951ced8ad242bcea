//! Bitcode for a GPU's own triple.

use offramp_codegen_llvm::Error;
use offramp_ir::Arch;

use crate::support::{LIBRARIES, report, tool};

fn assemble(triple: &str, convention: &str, attributes: &str, body: &str) -> Vec<u8> {
    let text = format!(
        "target triple = \"{triple}\"
        define {convention} void @answer(ptr addrspace(1) %out) {attributes} {{
            {body}
            store i32 42, ptr addrspace(1) %out
            ret void
        }}"
    );
    let command = format!("clang-19 --target={triple} -nogpulib -w -x ir -c -emit-llvm in -o -");
    tool(&command, text.as_bytes())
}

fn for_nvidia(body: &str) -> Vec<u8> {
    assemble("nvptx64-nvidia-cuda", "ptx_kernel", "", body)
}

fn for_amd(body: &str) -> Vec<u8> {
    assemble("amdgcn-amd-amdhsa", "amdgpu_kernel", r#""target-cpu"="gfx942""#, body)
}

#[test]
fn nvidia_bitcode_becomes_ptx() {
    let bitcode = for_nvidia("");
    for llvm in LIBRARIES.iter() {
        let ptx = llvm.compile_bitcode(&bitcode, Arch::Nvptx, "sm_90").unwrap();
        let ptx = String::from_utf8(ptx).unwrap();
        let ptx = ptx.strip_suffix('\0').unwrap();
        assert!(ptx.contains(".entry answer(") && ptx.contains(".target sm_90"), "{ptx}");
        tool("ptxas -arch=sm_90 in -o out", ptx.as_bytes());
    }
}

#[test]
fn a_gpu_newer_than_llvm_gets_the_newest_ptx_that_llvm_knows() {
    let ptx = LIBRARIES[1].compile_bitcode(&for_nvidia(""), Arch::Nvptx, "sm_120").unwrap();
    assert!(String::from_utf8(ptx).unwrap().contains(".target sm_90"));
}

#[test]
fn amd_bitcode_becomes_a_code_object() {
    let bitcode = for_amd("");
    for llvm in LIBRARIES.iter() {
        let code = llvm.compile_bitcode(&bitcode, Arch::Amdgcn, "gfx942:xnack-").unwrap();
        let text = report("llvm-readelf-22 --file-header --dyn-syms in", &code);
        assert!(text.contains("Type: DYN") && text.contains("answer.kd"), "{text}");
    }
}

#[test]
fn another_devices_bitcode_is_refused() {
    for (bitcode, arch, processor, named) in [
        (for_amd(""), Arch::Nvptx, "sm_90", "amdgcn-amd-amdhsa"),
        (for_nvidia(""), Arch::Amdgcn, "gfx942", "nvptx64-nvidia-cuda"),
        (for_amd(""), Arch::Amdgcn, "gfx1100", "gfx942"),
    ] {
        let error = LIBRARIES[0].compile_bitcode(&bitcode, arch, processor).unwrap_err();
        assert!(matches!(&error, Error::WrongTarget { found, .. } if found == named), "{error}");
    }
}

#[test]
fn what_llvm_cannot_select_is_an_error() {
    let bitcode = for_nvidia("call void @llvm.amdgcn.s.barrier()");
    let error = LIBRARIES[0].compile_bitcode(&bitcode, Arch::Nvptx, "sm_90").unwrap_err();
    assert!(error.to_string().contains("Cannot select"), "{error}");
}

#[test]
fn cut_bitcode_is_an_error() {
    let bitcode = for_nvidia("");
    for length in [0, 3, 4, 40, 41, bitcode.len() / 4 * 2] {
        let result = LIBRARIES[0].compile_bitcode(&bitcode[..length], Arch::Nvptx, "sm_90");
        assert!(matches!(result, Err(Error::InvalidModule(_))), "{length}: {result:?}");
    }
}

#[test]
fn damaged_bitcode_never_ends_the_process() {
    let bitcode = for_nvidia("");
    let refused = (8..bitcode.len()).step_by(23).filter(|&at| {
        let mut damaged = bitcode.clone();
        damaged[at] ^= 0x5a;
        LIBRARIES[0].compile_bitcode(&damaged, Arch::Nvptx, "sm_90").is_err()
    });
    assert_ne!(refused.count(), 0);
}
