//! The `Kernels` struct, and its two functions for each kernel.

use super::code::{Code, put};
use super::names::{Names, literal, quoted};
use super::params::{self, Param};
use super::record::{PADDING, UNALIGNED};
use super::spirv_file;
use crate::unit::{Kernel, Unit};

/// The longest tuple that `offramp::Args` is implemented for.
const MAX_TUPLE: usize = 16;
/// The members of `Kernels` that are not kernels, and the methods that a call would find first.
const OWN_MEMBERS: [&str; 5] = ["new", "programs", "clone", "into", "try_into"];
/// What a parameter cannot be called: ours, and what a pattern would take for a constructor.
const OWN_PARAMS: [&str; 8] = ["queue", "range", "Some", "None", "Ok", "Err", PADDING, UNALIGNED];

/// One kernel, with the names of its members in `Kernels`.
struct Launcher<'a> {
    /// The index of its unit.
    program: usize,
    kernel: &'a Kernel,
    call: Call,
    /// Its field and its safe function.
    name: String,
    unchecked: String,
    /// The field of its checked form, if it has one.
    checked: Option<String>,
}

/// The parts that a kernel's two functions share.
struct Call {
    generics: String,
    params: Vec<String>,
    assertions: Vec<String>,
    args: String,
}

/// Writes `Kernels`. Each of `kernels` has the index of its unit, and `types` are the names that
/// the module's types have taken.
pub(super) fn write(
    code: &mut Code,
    set: &str,
    units: &[Unit],
    kernels: Vec<(usize, &Kernel, Vec<Param>)>,
    types: &Names,
) {
    // A kernel's own name comes before one that is derived from another's.
    let mut members = Names::new(&OWN_MEMBERS);
    let names: Vec<_> = kernels.iter().map(|(_, kernel, _)| members.claim(&kernel.name)).collect();
    let mut launchers = Vec::new();
    for ((program, kernel, params), name) in kernels.into_iter().zip(names) {
        let unchecked = members.claim(&format!("{}_unchecked", kernel.name));
        let checked = kernel.refusal.is_none().then(|| members.claim(&format!("{name}_checked")));
        let call = Call::new(kernel, &params, types.clone());
        launchers.push(Launcher { program, kernel, call, name, unchecked, checked });
    }

    write_struct(code, units, &launchers);
    put!(code, "\nimpl Kernels {{");
    write_constructor(code, set, units.len(), &launchers);
    for launcher in &launchers {
        if let Some(field) = &launcher.checked {
            launcher.write_checked(code, field);
        }
        launcher.write_unchecked(code);
    }
    put!(code, "}}");
}

fn write_struct(code: &mut Code, units: &[Unit], launchers: &[Launcher<'_>]) {
    let file = |unit: &Unit| quoted(&unit.path.file_name().unwrap_or_default().to_string_lossy());
    let files: Vec<_> = units.iter().map(file).collect();
    put!(code, "/// The kernels of {}, on one device.", files.join(", "));
    put!(code, "#[derive(Clone, Debug)]\npub struct Kernels {{");
    for Launcher { kernel, name, checked, .. } in launchers {
        put!(code, "/// The kernel {}, to ask for its limits.", quoted(&kernel.name));
        put!(code, "pub {name}: ::offramp::Kernel,");
        if let Some(checked) = checked {
            put!(code, "{checked}: ::offramp::CheckedKernel,");
        }
    }
    put!(code, "programs: [::offramp::Program; {}],\n}}", units.len());
}

fn write_constructor(code: &mut Code, set: &str, units: usize, launchers: &[Launcher<'_>]) {
    code.push(
        "/// Loads the kernels on `device`. Each is compiled for it at its first launch.
        ///
        /// # Errors
        /// If nothing can generate code for the device.
        pub fn new(device: ::offramp::Device) -> ::offramp::Result<Self> {
            let programs = [",
    );
    for index in 0..units {
        put!(code, "device.load(include_bytes!({}))?,", literal(&spirv_file(set, index)));
    }
    put!(code, "];\nOk(Self {{");
    for Launcher { program, kernel, name, checked, .. } in launchers {
        let kernel = format!("programs[{program}].kernel({})?", literal(&kernel.name));
        put!(code, "{name}: {kernel},");
        if let Some(checked) = checked {
            put!(code, "{checked}: {kernel}.checked()?,");
        }
    }
    code.push(
        "programs,
            })
        }

        /// The program of each file, to reach its variables.
        pub fn programs(&self) -> &[::offramp::Program] {
            &self.programs
        }",
    );
}

impl Launcher<'_> {
    fn write_checked(&self, code: &mut Code, field: &str) {
        self.write_summary(code, "with every access checked");
        code.push(
            "///
            /// # Errors
            /// If the launch is refused. A check that fails later is an error of the next wait.",
        );
        self.call.write_head(code, &format!("pub fn {}", self.name));
        put!(code, "queue.run(&self.{field}, range, {})\n}}", self.call.args);
    }

    fn write_unchecked(&self, code: &mut Code) {
        self.write_summary(code, "with no checks in it");
        if let Some(reason) = &self.kernel.refusal {
            put!(code, "///\n/// It has no safe function:");
            reason.lines().for_each(|line| put!(code, "/// {}", quoted(line)));
        }
        code.push(
            "///
            /// # Safety
            /// As for [`Queue::launch`](::offramp::Queue::launch): over this range, the kernel stays
            /// inside its arguments and has no other undefined behaviour.
            ///
            /// # Errors
            /// If the launch is refused.",
        );
        self.call.write_head(code, &format!("pub unsafe fn {}", self.unchecked));
        put!(code, "// SAFETY: the caller vouches for the kernel.");
        put!(code, "unsafe {{ queue.launch(&self.{}, range, {}) }}\n}}", self.name, self.call.args);
    }

    fn write_summary(&self, code: &mut Code, manner: &str) {
        let Kernel { name, args, required_group_size, .. } = self.kernel;
        let args: Vec<_> = args.iter().map(|arg| params::declaration(&arg.info)).collect();
        let declaration = quoted(&format!("kernel void {name}({})", args.join(", ")));
        put!(code, "\n/// Enqueues {} over `range`, {manner}.\n///", quoted(name));
        put!(code, "/// {declaration}");
        if let Some([x, y, z]) = required_group_size {
            put!(code, "///\n/// It runs in groups of {x} by {y} by {z} work-items.");
        }
    }
}

impl Call {
    fn new(kernel: &Kernel, params: &[Param], mut types: Names) -> Self {
        let mut names = Names::new(&OWN_PARAMS);
        let has_slice = params.iter().any(|param| matches!(param, Param::Slice { .. }));
        let mut generics = Vec::from_iter(has_slice.then(|| "'a".to_owned()));
        let (mut declared, mut assertions, mut args) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (arg, param)) in kernel.args.iter().zip(params).enumerate() {
            let name = match arg.info.name.as_str() {
                "" => names.claim(&format!("arg{index}")),
                name => names.claim(name),
            };
            let mut or_generic = |ty: &Option<String>| {
                ty.clone().unwrap_or_else(|| {
                    let generic = types.claim(&format!("T{index}"));
                    generics.push(format!("{generic}: ::offramp::Pod"));
                    generic
                })
            };
            let ty = match param {
                Param::Value { ty: Some(ty), .. } => ty.clone(),
                Param::Value { ty: None, size } => {
                    let ty = or_generic(&None);
                    let test = format!("::core::mem::size_of::<{ty}>() == {size}");
                    let message = literal(&format!("`{name}` takes {size} bytes"));
                    assertions.push(format!("const {{ assert!({test}, {message}) }};"));
                    ty
                }
                Param::Slice { element, is_mutable } => {
                    let slice = if *is_mutable { "SliceMut" } else { "Slice" };
                    format!("impl Into<::offramp::{slice}<'a, {}>>", or_generic(element))
                }
                Param::Local => "::offramp::Local".to_owned(),
                Param::Image { is_mutable: true } => "&mut ::offramp::Image".to_owned(),
                Param::Image { is_mutable: false } => "&::offramp::Image".to_owned(),
                Param::Sampler => "::offramp::Sampler".to_owned(),
            };
            declared.push(format!("{name}: {ty}"));
            let is_slice = matches!(param, Param::Slice { .. });
            args.push(if is_slice { format!("{name}.into()") } else { name });
        }
        let generics = generics.join(", ");
        let generics = if generics.is_empty() { generics } else { format!("<{generics}>") };
        Self { generics, params: declared, assertions, args: argument_list(&args) }
    }

    /// Writes the function up to its launch. `start` is all that comes before the generics.
    fn write_head(&self, code: &mut Code, start: &str) {
        put!(code, "{start}{}(\n&self,\nqueue: &::offramp::Queue,", self.generics);
        put!(code, "range: impl Into<::offramp::Range>,");
        for param in &self.params {
            put!(code, "{param},");
        }
        put!(code, ") -> ::offramp::Result<()> {{");
        self.assertions.iter().for_each(|assertion| code.push(assertion));
    }
}

/// An expression that is `offramp::Args`.
fn argument_list(args: &[String]) -> String {
    match args {
        [only] => format!("({only},)"),
        _ if args.len() <= MAX_TUPLE => format!("({})", args.join(", ")),
        _ => format!("<[&dyn ::offramp::Arg; {}]>::as_slice(&[&{}])", args.len(), args.join(", &")),
    }
}
