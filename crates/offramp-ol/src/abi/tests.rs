//! Has the C compiler hold every constant, size and offset to the installed header.

use std::fs;
use std::mem::offset_of;
use std::process::Command;

use offramp_core::Handle;

use super::{Code, Dimensions, ENUMERATIONS, ErrorStruct, FloatFlag, LaunchSize};
use crate::objects::DeviceObject;
use crate::status::Status;

const HEADER: &str = "/usr/lib/llvm-22/include/offload/OffloadAPI.h";

/// C expressions, and the values that this crate takes them to have.
fn facts() -> Vec<(String, usize)> {
    let launch = |field| format!("offsetof(ol_kernel_launch_size_args_t, {field})");
    let mut facts = vec![
        ("sizeof(bool)".into(), size_of::<bool>()),
        ("sizeof(ol_result_t)".into(), size_of::<Status>()),
        ("sizeof(ol_device_handle_t)".into(), size_of::<Handle<DeviceObject>>()),
        ("sizeof(ol_device_fp_capability_flags_t)".into(), size_of::<FloatFlag>()),
        ("sizeof(ol_memory_register_flags_t)".into(), size_of::<u32>()),
        ("sizeof(ol_dimensions_t)".into(), size_of::<Dimensions>()),
        ("offsetof(ol_dimensions_t, y)".into(), size_of::<u32>()),
        ("offsetof(ol_dimensions_t, z)".into(), 2 * size_of::<u32>()),
        ("sizeof(ol_error_struct_t)".into(), size_of::<ErrorStruct>()),
        ("offsetof(ol_error_struct_t, Code)".into(), offset_of!(ErrorStruct, code)),
        ("offsetof(ol_error_struct_t, Details)".into(), offset_of!(ErrorStruct, details)),
        ("sizeof(ol_kernel_launch_size_args_t)".into(), size_of::<LaunchSize>()),
        (launch("Dimensions"), offset_of!(LaunchSize, dimensions)),
        (launch("NumGroups"), offset_of!(LaunchSize, num_groups)),
        (launch("GroupSize"), offset_of!(LaunchSize, group_size)),
        (launch("DynSharedMemory"), offset_of!(LaunchSize, dyn_shared_memory)),
    ];
    for (name, prefix, members) in ENUMERATIONS {
        facts.push((format!("sizeof({name})"), size_of::<Code>()));
        facts.extend(
            members.iter().map(|(name, value)| (format!("{prefix}{name}"), *value as usize)),
        );
        // The header ends each list with the value after the last, so none is missing here.
        let last = members[members.len() - 1].1 as usize;
        facts.push((
            format!("{prefix}LAST"),
            if name.ends_with("flag_t") { last * 2 } else { last + 1 },
        ));
    }
    facts
}

#[test]
fn constants_and_layouts_match_the_header() {
    let header = fs::read_to_string(HEADER).expect("`cargo xtask test` installs the header");
    assert_eq!(header.matches("typedef enum").count(), ENUMERATIONS.len());

    let mut source = format!("#include <stdbool.h>\n#include <{HEADER}>\n");
    for (expression, value) in facts() {
        source += &format!("_Static_assert({expression} == {value}, \"{expression}\");\n");
    }
    let file = tempfile::NamedTempFile::with_suffix(".c").unwrap();
    fs::write(&file, source).unwrap();
    let output = Command::new("cc").arg("-fsyntax-only").arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
