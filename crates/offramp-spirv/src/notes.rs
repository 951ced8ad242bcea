//! Facts about a kernel for which SPIR-V has no instruction. Each travels as an `OpString` of the
//! form `key.kernel.value`, as the Khronos translator's argument types do.

use offramp_ir::Qualifiers;

/// The type name of each argument, each followed by a comma.
pub(crate) const ARG_TYPES: &str = "kernel_arg_type";
/// The qualifiers of each argument, each list followed by a comma.
pub(crate) const ARG_QUALIFIERS: &str = "kernel_arg_type_qual";
/// The type of `vec_type_hint`, whose sign the execution mode loses.
pub(crate) const VEC_TYPE_HINT: &str = "vec_type_hint";
/// Present, with no value, if the group size must divide the global size.
pub(crate) const UNIFORM_GROUPS: &str = "uniform_work_group_size";
/// A whole string, present if the module's `float` divisions and roots are correctly rounded.
pub(crate) const CORRECTLY_ROUNDED: &str = "fp32_correctly_rounded_divide_sqrt";

/// The words in [`ARG_QUALIFIERS`].
pub(crate) const QUALIFIERS: &[(&str, Qualifiers)] = &[
    ("restrict", Qualifiers::RESTRICT),
    ("const", Qualifiers::CONST),
    ("volatile", Qualifiers::VOLATILE),
];

pub(crate) fn format(key: &str, kernel: &str, value: &str) -> String {
    format!("{key}.{kernel}.{value}")
}

/// Splits a note into its key and kernel, and its value.
pub(crate) fn parse(note: &str) -> Option<((&str, &str), &str)> {
    let (key, rest) = note.split_once('.')?;
    let (kernel, value) = rest.split_once('.')?;
    Some(((key, kernel), value))
}
