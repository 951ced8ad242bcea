//! What a device offers to OpenCL C, which a source sees as predefined macros.

use std::fmt::Write;

use crate::Standard;

/// The extensions that the compiler implements.
const EXTENSIONS: &[&str] = &[
    "cl_khr_3d_image_writes",
    "cl_khr_byte_addressable_store",
    "cl_khr_depth_images",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_khr_subgroups",
];

/// The optional features of OpenCL C 3.0 that the compiler implements.
const FEATURES: &[&str] = &[
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_int64",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
];

/// Extension macros that the header of some clang versions defines whatever `-cl-ext` says.
const EXTENSIONS_IN_HEADER: &[&str] = &[
    "__opencl_c_ext_image_raw10_raw12",
    "__opencl_c_integer_dot_product_input_4x8bit",
    "__opencl_c_integer_dot_product_input_4x8bit_packed",
    "__opencl_c_kernel_clock_scope_device",
    "__opencl_c_kernel_clock_scope_sub_group",
    "__opencl_c_kernel_clock_scope_work_group",
    "cl_ext_float_atomics",
    "cl_khr_extended_bit_ops",
    "cl_khr_integer_dot_product",
    "cl_khr_kernel_clock",
    "cl_khr_subgroup_rotate",
];

/// A device as a source sees it. The default has everything that the compiler implements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Profile {
    /// The value of `__OPENCL_VERSION__`: 300 for OpenCL 3.0.
    pub opencl_version: u32,
    /// The extensions, such as `cl_khr_fp16`. Each is defined as a macro.
    pub extensions: Vec<String>,
    /// The features, such as `__opencl_c_fp64`. Each is defined as a macro in OpenCL C 3.0.
    pub features: Vec<String>,
}

impl Default for Profile {
    fn default() -> Self {
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        Self { opencl_version: 300, extensions: owned(EXTENSIONS), features: owned(FEATURES) }
    }
}

impl Profile {
    fn has(&self, name: &str) -> bool {
        self.extensions.iter().chain(&self.features).any(|known| known == name)
    }

    /// The arguments that turn on exactly this profile's extensions and features.
    pub(crate) fn arguments(&self, standard: Standard) -> Vec<String> {
        // clang's full header does not parse without the types of images. For a profile without
        // them, the prelude hides the macros.
        let mut list =
            String::from("-cl-ext=-all,+__opencl_c_images,+__opencl_c_read_write_images");
        for name in self.extensions.iter().chain(&self.features) {
            list.push_str(",+");
            list.push_str(name);
        }
        // clang defines only the names that it knows, and those only from certain versions on.
        let features = self.features.iter().filter(|_| standard >= Standard::V3_0);
        let macros = self.extensions.iter().chain(features).map(|name| format!("-D{name}=1"));
        let version = format!("-D__OPENCL_VERSION__={}", self.opencl_version);
        [list, version].into_iter().chain(macros).collect()
    }

    /// Text to include before the source, which takes back what clang claims on its own.
    pub(crate) fn prelude(&self, standard: Standard) -> String {
        let mut names = [EXTENSIONS, EXTENSIONS_IN_HEADER].concat();
        // OpenCL C 2.0 has no optional features, and clang declares its built-ins by these names.
        if standard >= Standard::V3_0 {
            names.extend(FEATURES);
        }
        if !self.has("__opencl_c_images") {
            names.push("__IMAGE_SUPPORT__");
        }
        let mut text = String::new();
        for name in names.into_iter().filter(|name| !self.has(name)) {
            let _ = writeln!(text, "#undef {name}");
        }
        if !self.has("cl_ext_float_atomics") {
            for width in [16, 32, 64] {
                for space in ["global", "local"] {
                    for operation in ["load_store", "add", "min_max"] {
                        let name = format!("__opencl_c_ext_fp{width}_{space}_atomic_{operation}");
                        let _ = writeln!(text, "#undef {name}");
                    }
                }
            }
        }
        text
    }
}
