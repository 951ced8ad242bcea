//! The table of the functions of LLVM's C API that this crate calls.

use std::error::Error as _;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::path::Path;

use libloading::os::unix::Library;
use parking_lot::Mutex;

use super::{OLDEST_MAJOR, contain};
use crate::{Error, Result};

/// Any of the C API's opaque references. The wrappers in `session` keep the kinds apart.
pub(super) type Ref = *mut c_void;
/// A string that LLVM allocated.
pub(super) type Message = *mut c_char;
type Text = *const c_char;
type Bool = c_int;

macro_rules! functions {
    ($($field:ident = $symbol:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        /// Every entry is required.
        pub(super) struct Functions {
            $(pub(super) $field: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl Functions {
            fn resolve(library: &Library) -> Result<Self, String> {
                Ok(Self {
                    // SAFETY: each type is the function's declaration in `llvm-c`.
                    $($field: unsafe { symbol(library, stringify!($symbol)) }?,)*
                })
            }
        }
    };
}

functions! {
    get_version = LLVMGetVersion(*mut c_uint, *mut c_uint, *mut c_uint);
    install_fatal_error_handler = LLVMInstallFatalErrorHandler(unsafe extern "C" fn(Text));
    dispose_message = LLVMDisposeMessage(Message);
    get_error_message = LLVMGetErrorMessage(Ref) -> Message;
    dispose_error_message = LLVMDisposeErrorMessage(Message);

    create_context = LLVMContextCreate() -> Ref;
    dispose_context = LLVMContextDispose(Ref);
    set_diagnostic_handler =
        LLVMContextSetDiagnosticHandler(Ref, unsafe extern "C" fn(Ref, *mut c_void), *mut c_void);
    diagnostic_description = LLVMGetDiagInfoDescription(Ref) -> Message;
    diagnostic_severity = LLVMGetDiagInfoSeverity(Ref) -> c_int;

    create_buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(Text, usize, Text) -> Ref;
    dispose_buffer = LLVMDisposeMemoryBuffer(Ref);
    buffer_start = LLVMGetBufferStart(Ref) -> Text;
    buffer_size = LLVMGetBufferSize(Ref) -> usize;

    parse_ir = LLVMParseIRInContext(Ref, Ref, *mut Ref, *mut Message) -> Bool;
    verify_module = LLVMVerifyModule(Ref, c_int, *mut Message) -> Bool;
    print_module = LLVMPrintModuleToString(Ref) -> Message;
    module_triple = LLVMGetTarget(Ref) -> Text;
    first_function = LLVMGetFirstFunction(Ref) -> Ref;
    next_function = LLVMGetNextFunction(Ref) -> Ref;
    string_attribute = LLVMGetStringAttributeAtIndex(Ref, c_uint, Text, c_uint) -> Ref;
    attribute_value = LLVMGetStringAttributeValue(Ref, *mut c_uint) -> Text;
    set_module_layout = LLVMSetModuleDataLayout(Ref, Ref);

    host_cpu_name = LLVMGetHostCPUName() -> Message;
    host_cpu_features = LLVMGetHostCPUFeatures() -> Message;
    target_from_triple = LLVMGetTargetFromTriple(Text, *mut Ref, *mut Message) -> Bool;
    create_machine = LLVMCreateTargetMachine(Ref, Text, Text, Text, c_int, c_int, c_int) -> Ref;
    dispose_machine = LLVMDisposeTargetMachine(Ref);
    create_layout = LLVMCreateTargetDataLayout(Ref) -> Ref;
    dispose_layout = LLVMDisposeTargetData(Ref);
    layout_text = LLVMCopyStringRepOfTargetData(Ref) -> Message;
    emit = LLVMTargetMachineEmitToMemoryBuffer(Ref, Ref, c_int, *mut Message, *mut Ref) -> Bool;

    create_pass_options = LLVMCreatePassBuilderOptions() -> Ref;
    dispose_pass_options = LLVMDisposePassBuilderOptions(Ref);
    run_passes = LLVMRunPasses(Ref, Text, Ref, Ref) -> Ref;
}

/// The parts of a back end that must be registered before it can emit code.
const BACK_END_PARTS: [&str; 4] = ["TargetInfo", "Target", "TargetMC", "AsmPrinter"];

/// The back ends registered so far, with the address of their library's first function. LLVM's
/// registry has no lock, and two `Api`s can share one library.
static REGISTERED: Mutex<Vec<(usize, &str)>> = Mutex::new(Vec::new());

/// A loaded libLLVM. It is never unloaded: LLVM's static destructors do not allow for that.
pub(crate) struct Api {
    library: &'static Library,
    pub(super) call: Functions,
    pub(crate) version: [u32; 3],
}

impl Api {
    /// Loads the library at `path`, without adding its symbols to the process's global scope.
    pub(crate) fn load(path: &Path) -> Result<Self> {
        let refuse = |reason| Error::Load { path: path.to_owned(), reason };
        // SAFETY: the file is an installed LLVM, or one that the user names as such. Its
        // initialisers touch only its own statics.
        let library = unsafe { Library::open(Some(path), load_flags()) }.map_err(|error| {
            refuse(error.source().map_or_else(|| error.to_string(), ToString::to_string))
        })?;
        let library = Box::leak(Box::new(library));
        let call = Functions::resolve(library).map_err(refuse)?;

        let [mut major, mut minor, mut patch] = [0; 3];
        // SAFETY: the three pointers are to live integers.
        unsafe { (call.get_version)(&mut major, &mut minor, &mut patch) };
        if major < OLDEST_MAJOR {
            return Err(refuse(format!(
                "it is LLVM {major}, and {OLDEST_MAJOR} or later is needed"
            )));
        }
        // SAFETY: the handler may be called on any thread.
        unsafe { (call.install_fatal_error_handler)(contain::on_fatal_error) };
        Ok(Self { library, call, version: [major, minor, patch] })
    }

    /// Registers the back end called `name`, such as `X86`, and finds the target for `triple`.
    pub(super) fn target(&self, name: &'static str, triple: &CStr) -> Result<Ref, String> {
        let mut registered = REGISTERED.lock();
        let key = (self.call.get_version as usize, name);
        if !registered.contains(&key) {
            for part in BACK_END_PARTS {
                self.initialize(name, part)
                    .map_err(|_| format!("it was built without the {name} back end"))?;
            }
            // Only inline assembly needs the parser, and NVPTX has none.
            self.initialize(name, "AsmParser").ok();
            registered.push(key);
        }
        let (mut target, mut message) = (std::ptr::null_mut(), std::ptr::null_mut());
        // SAFETY: `triple` ends in a NUL, and the message is ours if the call fails.
        unsafe {
            match (self.call.target_from_triple)(triple.as_ptr(), &mut target, &mut message) {
                0 => Ok(target),
                _ => Err(self.take(message)),
            }
        }
    }

    fn initialize(&self, back_end: &str, part: &str) -> Result<(), String> {
        let name = format!("LLVMInitialize{back_end}{part}");
        // SAFETY: every such function is `void (void)`, and the caller holds `REGISTERED`.
        unsafe { symbol::<unsafe extern "C" fn()>(self.library, &name)?() };
        Ok(())
    }

    /// The name and the feature list of the CPU that runs this program.
    pub(crate) fn host_cpu(&self) -> (String, String) {
        // SAFETY: both calls return a new message.
        unsafe {
            (self.take((self.call.host_cpu_name)()), self.take((self.call.host_cpu_features)()))
        }
    }

    /// Copies and frees `message`. Null is the empty string.
    ///
    /// # Safety
    /// `message` is null, or a string that this library allocated and that is not used again.
    pub(super) unsafe fn take(&self, message: Message) -> String {
        if message.is_null() {
            return String::new();
        }
        // SAFETY: the caller hands over a live string.
        unsafe {
            let text = CStr::from_ptr(message).to_string_lossy().into_owned();
            (self.call.dispose_message)(message);
            text
        }
    }
}

/// Some of LLVM's symbols carry no version, and would bind to those of another release in the global
/// scope. So they are bound at once, before one can arrive, and to this library first if one is
/// there already. Sanitizers and replaced allocators do not allow the latter, so it is not the rule.
fn load_flags() -> c_int {
    // SAFETY: the name is a C string.
    let other = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"LLVMContextCreate".as_ptr()) };
    libc::RTLD_NOW | libc::RTLD_LOCAL | if other.is_null() { 0 } else { libc::RTLD_DEEPBIND }
}

/// # Safety
/// `T` is the type of the function called `name`, and `library` stays loaded while it is used.
unsafe fn symbol<T: Copy>(library: &Library, name: &str) -> Result<T, String> {
    // SAFETY: the caller vouches for the type.
    match unsafe { library.get::<T>(name) } {
        Ok(function) => Ok(*function),
        Err(_) => Err(format!("it has no `{name}`, so it is not LLVM {OLDEST_MAJOR} or later")),
    }
}
