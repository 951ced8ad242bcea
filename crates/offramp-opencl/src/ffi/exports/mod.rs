//! The C entry points, as tables of their signatures.
//!
//! A row is a C function and the `api` function that serves it. Parameters that `|` joins become
//! one Rust value, of whatever type that function takes; types after `;` are ignored parameters.
//! `-> status` appends the `errcode_ret` parameter and returns a pointer; `-> pointer` and `-> ()`
//! have no way to report a code. The compiler checks each row against the dispatch table's type.

/// Defines one entry point.
macro_rules! entry_point {
    (@call $name:ident $body:path, $($arg:ident $($more:ident)*),*) => {
        $crate::ffi::guard(stringify!($name), || $body($(
            // SAFETY: the C caller promises what OpenCL demands of each argument, and the values
            // are kept no longer than it allows.
            unsafe { $crate::ffi::args::FromC::from_c(entry_point!(@join $arg $($more)*)) }?
        ),*))
    };
    (@join $arg:ident) => { $arg };
    (@join $($arg:ident)*) => { ($($arg),*) };
    ($name:ident [$($params:tt)*] [$($call:tt)*]) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($params)*) -> opencl_sys::cl_int {
            $crate::ffi::code(stringify!($name), entry_point!(@call $name $($call)*))
        }
    };
    ($name:ident [$($params:tt)*] [$($call:tt)*] status) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($params)* status: *mut opencl_sys::cl_int) -> $crate::handle::Raw {
            $crate::ffi::pointer(stringify!($name), entry_point!(@call $name $($call)*), $crate::ffi::Out(status))
        }
    };
    ($name:ident [$($params:tt)*] [$($call:tt)*] pointer) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($params)*) -> $crate::handle::Raw {
            $crate::ffi::pointer(stringify!($name), entry_point!(@call $name $($call)*), $crate::ffi::Out::NONE)
        }
    };
    ($name:ident [$($params:tt)*] [$($call:tt)*] ()) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($params)*) {
            $crate::ffi::code(stringify!($name), entry_point!(@call $name $($call)*));
        }
    };
}

/// Defines entry points, and either `install`, which puts them in the dispatch table, or `find`,
/// which looks them up by name.
macro_rules! entry_points {
    (@dispatched $($name:ident)*) => {
        pub(super) const fn install(table: &mut opencl_sys::cl_icd::cl_icd_dispatch) {
            $(table.$name = Some($name);)*
        }
    };
    (@by_name $($name:ident)*) => {
        pub(super) fn find(name: &str) -> Option<$crate::handle::Raw> {
            match name {
                $(stringify!($name) => Some($name as $crate::handle::Raw),)*
                _ => None,
            }
        }
    };
    ($reach:ident: $(
        $name:ident(
            $($arg:ident: $type:ty $(| $more:ident: $more_type:ty)*),* $(; $($ignored:ty),*)?
        ) $(-> $returns:tt)? => $body:path;
    )*) => {
        $(entry_point! {
            $name
            [$($arg: $type, $($more: $more_type,)*)* $($(_: $ignored,)*)?]
            [$body, $($arg $($more)*),*]
            $($returns)?
        })*
        entry_points!(@$reach $($name)*);
    };
}

mod absent;
mod commands;
mod extensions;
mod images;
mod objects;
mod programs;

use opencl_sys::cl_icd::cl_icd_dispatch;

use crate::handle::Raw;

/// The table through which the loader calls us. Every handle starts with its address.
#[repr(transparent)]
pub(crate) struct Dispatch(cl_icd_dispatch);

pub(crate) static DISPATCH: Dispatch = {
    // SAFETY: every field is an optional function. Those that stay null exist only on Windows.
    let mut table: cl_icd_dispatch = unsafe { std::mem::zeroed() };
    objects::install(&mut table);
    commands::install(&mut table);
    images::install(&mut table);
    programs::install(&mut table);
    absent::install(&mut table);
    Dispatch(table)
};

/// The entry point of an extension, by name.
pub(crate) fn extension_function(name: &str) -> Option<Raw> {
    match name {
        // The loader asks for this one to learn the platform's suffix.
        "clGetPlatformInfo" => DISPATCH.0.clGetPlatformInfo.map(|function| function as Raw),
        "clGetKernelSubGroupInfoKHR" => {
            DISPATCH.0.clGetKernelSubGroupInfoKHR.map(|function| function as Raw)
        }
        _ => extensions::find(name),
    }
}
