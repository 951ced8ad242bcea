//! The container of `CL_PROGRAM_BINARIES`. `docs/opencl.md` has its layout.
//!
//! It holds SPIR-V, so it loads on any device. A later release must read every earlier version.
//! The fuzzers compile this file by itself, so it uses nothing else of the driver.

use opencl_sys::{self as cl, cl_program_binary_type};

const MAGIC: &[u8; 8] = b"OFFRAMP\0";
const VERSION: u32 = 1;
const CUT_SHORT: &str = "the binary is cut short";

const KINDS: [cl_program_binary_type; 3] = [
    cl::CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
    cl::CL_PROGRAM_BINARY_TYPE_LIBRARY,
    cl::CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
];

pub(crate) fn write(kind: cl_program_binary_type, spirv: &[u8]) -> Vec<u8> {
    let len = spirv.len() as u64;
    let mut bytes =
        [MAGIC.as_slice(), &VERSION.to_le_bytes(), &kind.to_le_bytes(), &len.to_le_bytes(), spirv]
            .concat();
    let checksum = blake3::hash(&bytes);
    bytes.extend_from_slice(checksum.as_bytes());
    bytes
}

/// The kind of program and its SPIR-V, or what is wrong with the binary. Bytes after the checksum
/// are ignored, since programs that save binaries often add a terminator.
pub(crate) fn read(bytes: &[u8]) -> Result<(cl_program_binary_type, &[u8]), String> {
    let mut rest = bytes.strip_prefix(MAGIC).ok_or("the binary is not offramp's")?;
    let version = u32::from_le_bytes(take(&mut rest)?);
    if version != VERSION {
        return Err(format!(
            "the binary has version {version}, but this release of offramp reads up to {VERSION}"
        ));
    }
    let kind = u32::from_le_bytes(take(&mut rest)?);
    let len = u64::from_le_bytes(take(&mut rest)?);
    let spirv = rest.split_off(..len as usize).ok_or(CUT_SHORT)?;
    let covered = &bytes[..bytes.len() - rest.len()];
    if blake3::hash(covered) != take::<{ blake3::OUT_LEN }>(&mut rest)? {
        return Err("the binary is damaged: its checksum is wrong".into());
    }
    if !KINDS.contains(&kind) {
        return Err(format!("the binary is of unknown kind {kind}"));
    }
    Ok((kind, spirv))
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], &'static str> {
    let (first, rest) = bytes.split_first_chunk().ok_or(CUT_SHORT)?;
    *bytes = rest;
    Ok(*first)
}

#[cfg(test)]
mod tests {
    use super::{KINDS, read, write};

    #[test]
    fn any_change_or_cut_is_refused() {
        let bytes = write(KINDS[1], b"some code");
        assert_eq!(read(&bytes).unwrap(), (KINDS[1], &b"some code"[..]));
        for index in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[index] ^= 1;
            assert!(read(&changed).is_err() && read(&bytes[..index]).is_err(), "{index}");
        }
    }
}
