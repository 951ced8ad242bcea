//! Owning wrappers over LLVM's target machines and modules. Each compilation has its own, so
//! compilations share no state and run in parallel.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_int, c_uint, c_void};
use std::ptr::null_mut;
use std::rc::Rc;

use super::api::{Api, Ref};
use crate::{Error, Result};

const CODEGEN_LEVEL_DEFAULT: c_int = 2;
const RELOCATION_PIC: c_int = 2;
const CODE_MODEL_DEFAULT: c_int = 0;
const VERIFIER_RETURN_STATUS: c_int = 2;
const SEVERITY_ERROR: c_int = 0;
const FUNCTION_INDEX: c_uint = c_uint::MAX;

/// `LLVMCodeGenFileType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    Assembly = 0,
    Object = 1,
}

/// What to generate code for, in LLVM's words. LLVM prints a warning for a processor or feature
/// that it does not know, so whoever makes one of these checks them first.
#[derive(Clone, Debug)]
pub(crate) struct MachineSpec {
    pub(crate) back_end: &'static str,
    pub(crate) triple: &'static CStr,
    pub(crate) processor: String,
    pub(crate) features: String,
}

/// A target machine that emits position-independent code.
pub(crate) struct Machine<'a> {
    api: &'a Api,
    raw: Ref,
}

impl<'a> Machine<'a> {
    pub(crate) fn new(api: &'a Api, spec: &MachineSpec) -> Result<Self> {
        let refuse = |reason| Error::UnsupportedTarget {
            version: api.version[0],
            target: spec.triple.to_string_lossy().into_owned(),
            reason,
        };
        let c_string = |text: &str| CString::new(text).map_err(|error| refuse(error.to_string()));
        let (processor, features) = (c_string(&spec.processor)?, c_string(&spec.features)?);
        let target = api.target(spec.back_end, spec.triple).map_err(refuse)?;
        // SAFETY: `target` is registered, and LLVM copies the three strings.
        let raw = unsafe {
            (api.call.create_machine)(
                target,
                spec.triple.as_ptr(),
                processor.as_ptr(),
                features.as_ptr(),
                CODEGEN_LEVEL_DEFAULT,
                RELOCATION_PIC,
                CODE_MODEL_DEFAULT,
            )
        };
        if raw.is_null() {
            return Err(refuse("it has no such target machine".to_owned()));
        }
        Ok(Self { api, raw })
    }

    /// The data layout string, which differs between releases.
    pub(crate) fn layout(&self) -> String {
        let call = &self.api.call;
        // SAFETY: the machine is live, and the layout and its text are ours to free.
        unsafe {
            let layout = (call.create_layout)(self.raw);
            let text = self.api.take((call.layout_text)(layout));
            (call.dispose_layout)(layout);
            text
        }
    }
}

impl Drop for Machine<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the machine's only owner.
        unsafe { (self.api.call.dispose_machine)(self.raw) };
    }
}

/// Collects the errors that a context reports. Without a handler LLVM prints them and exits.
struct Diagnostics<'a> {
    api: &'a Api,
    errors: RefCell<Vec<String>>,
}

/// # Safety
/// `info` is a live diagnostic, and `sink` points to the `Diagnostics` of its context.
unsafe extern "C" fn on_diagnostic(info: Ref, sink: *mut c_void) {
    // SAFETY: as the caller promises.
    unsafe {
        let Diagnostics { api, errors } = &*sink.cast::<Diagnostics<'_>>();
        if (api.call.diagnostic_severity)(info) == SEVERITY_ERROR {
            errors.borrow_mut().push(api.take((api.call.diagnostic_description)(info)));
        }
    }
}

/// A verified module in a context of its own.
pub(crate) struct Module<'a> {
    api: &'a Api,
    context: Ref,
    raw: Ref,
    diagnostics: Rc<Diagnostics<'a>>,
}

impl<'a> Module<'a> {
    /// Reads IR text or bitcode.
    pub(crate) fn parse(api: &'a Api, bytes: &[u8]) -> Result<Self> {
        let call = &api.call;
        let diagnostics = Rc::new(Diagnostics { api, errors: RefCell::default() });
        let sink = Rc::as_ptr(&diagnostics).cast_mut().cast();
        let mut message = null_mut();
        // SAFETY: `diagnostics` outlives the context, which `drop` frees first. The buffer is a
        // copy of `bytes`, and parsing consumes it. The module is used only if parsing made it.
        unsafe {
            let context = (call.create_context)();
            let mut module = Self { api, context, raw: null_mut(), diagnostics };
            (call.set_diagnostic_handler)(context, on_diagnostic, sink);
            let buffer = (call.create_buffer)(bytes.as_ptr().cast(), bytes.len(), c"".as_ptr());
            let failed = (call.parse_ir)(context, buffer, &mut module.raw, &mut message) != 0
                || (call.verify_module)(module.raw, VERIFIER_RETURN_STATUS, &mut message) != 0;
            let message = api.take(message);
            if failed {
                let message = message.trim().trim_start_matches("error: ");
                return Err(Error::InvalidModule(message.to_owned()));
            }
            Ok(module)
        }
    }

    pub(crate) fn triple(&self) -> String {
        // SAFETY: the module is live and owns the string.
        let triple = unsafe { CStr::from_ptr((self.api.call.module_triple)(self.raw)) };
        triple.to_string_lossy().into_owned()
    }

    /// The processors that the module's functions were compiled for, with repeats.
    pub(crate) fn processors(&self) -> Vec<String> {
        const KEY: &str = "target-cpu";
        let call = &self.api.call;
        let (key, key_length) = (KEY.as_ptr().cast(), KEY.len() as c_uint);
        let mut processors = Vec::new();
        // SAFETY: the module is live, and owns its functions and their attributes' text.
        unsafe {
            let mut function = (call.first_function)(self.raw);
            while !function.is_null() {
                let attribute = (call.string_attribute)(function, FUNCTION_INDEX, key, key_length);
                if !attribute.is_null() {
                    let mut length = 0;
                    let start = (call.attribute_value)(attribute, &mut length).cast::<u8>();
                    if length != 0 {
                        let name = std::slice::from_raw_parts(start, length as usize);
                        processors.push(String::from_utf8_lossy(name).into_owned());
                    }
                }
                function = (call.next_function)(function);
            }
        }
        processors
    }

    /// Runs `passes`, in the syntax of `opt -passes`.
    pub(crate) fn optimize(&mut self, machine: &Machine<'_>, passes: &CStr) -> Result<()> {
        let call = &self.api.call;
        // SAFETY: the module and machine are live. The layout, options and error are ours to free.
        unsafe {
            let layout = (call.create_layout)(machine.raw);
            (call.set_module_layout)(self.raw, layout);
            (call.dispose_layout)(layout);

            let options = (call.create_pass_options)();
            let error = (call.run_passes)(self.raw, passes.as_ptr(), machine.raw, options);
            (call.dispose_pass_options)(options);
            if !error.is_null() {
                let message = (call.get_error_message)(error);
                let text = CStr::from_ptr(message).to_string_lossy().into_owned();
                (call.dispose_error_message)(message);
                return Err(Error::Compile(text));
            }
        }
        self.check_diagnostics()
    }

    pub(crate) fn text(&self) -> String {
        // SAFETY: the module is live, and the string is new.
        unsafe { self.api.take((self.api.call.print_module)(self.raw)) }
    }

    /// Generates code, which leaves the module unfit for anything else.
    pub(crate) fn emit(self, machine: &Machine<'_>, kind: FileKind) -> Result<Vec<u8>> {
        let call = &self.api.call;
        let (mut message, mut buffer) = (null_mut(), null_mut());
        // SAFETY: the module and machine are live. The buffer is ours, and is copied before it
        // is freed.
        let bytes = unsafe {
            if (call.emit)(machine.raw, self.raw, kind as c_int, &mut message, &mut buffer) != 0 {
                return Err(Error::Compile(self.api.take(message)));
            }
            let start = (call.buffer_start)(buffer).cast::<u8>();
            let bytes = std::slice::from_raw_parts(start, (call.buffer_size)(buffer)).to_vec();
            (call.dispose_buffer)(buffer);
            bytes
        };
        self.check_diagnostics()?;
        Ok(bytes)
    }

    fn check_diagnostics(&self) -> Result<()> {
        let errors = self.diagnostics.errors.take();
        if errors.is_empty() { Ok(()) } else { Err(Error::Compile(errors.join("\n"))) }
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the context's only owner. A context frees its modules.
        unsafe { (self.api.call.dispose_context)(self.context) };
    }
}
