//! Tests of checked mode, with the kernels in `kernels/checked`.

mod accesses;
mod arguments;
mod correct;
mod races;
mod safe;

use std::fs;
use std::path::Path;

use anyhow::Context as _;
use offramp::{Args, Check, ErrorKind, Kernel, Module, Program, Range};

use crate::context::{assert_error, skip};
use crate::{Case, Context, Outcome};

pub(crate) const GROUPS: &[&[Case]] =
    &[accesses::CASES, arguments::CASES, safe::CASES, races::CASES, correct::CASES];

const SOURCES: [&str; 3] = ["accesses", "arguments", "races"];
/// The launch that `bugs.h` describes.
const GROUP_COUNT: usize = 4;
const GROUP_SIZE: usize = 64;
const ITEMS: usize = GROUP_COUNT * GROUP_SIZE;

/// Writes every source and its SPIR-V into `directory`.
pub(crate) fn build(directory: &Path) -> anyhow::Result<()> {
    let sources = Path::new(crate::kernels::SOURCES).join("checked");
    let header = fs::read_to_string(sources.join("bugs.h"))?;
    for name in SOURCES {
        let text = fs::read_to_string(sources.join(format!("{name}.cl")))?;
        let body = text.replace("#include \"bugs.h\"", "");
        let module =
            Module::from_source(&format!("{header}#line 1 \"{name}.cl\"\n{body}"), "-cl-std=CL3.0")
                .with_context(|| format!("{name}.cl"))?;
        fs::write(directory.join(format!("checked-{name}.spv")), module.to_spirv()?)?;
        fs::write(directory.join(format!("checked-{name}.cl")), text)?;
    }
    Ok(())
}

fn whole_range() -> Range {
    Range::groups(GROUP_COUNT, GROUP_SIZE)
}

/// One of the sources, loaded with checks.
struct Suspect<'a> {
    context: &'a Context<'a>,
    name: &'static str,
    program: Program,
}

impl<'a> Suspect<'a> {
    fn load(context: &'a Context<'a>, name: &'static str, check: Check) -> Outcome<Self> {
        let program =
            context.device.load(&context.kernels.read(&format!("checked-{name}.spv"))?)?;
        Ok(Self { context, name, program: program.with_check(check) })
    }

    /// The file and line of the first comment with `word` below the name of `kernel`.
    fn place(&self, kernel: &str, word: &str) -> Outcome<String> {
        let text =
            String::from_utf8(self.context.kernels.read(&format!("checked-{}.cl", self.name))?)?;
        let starts = |line: &str| {
            line.starts_with(&format!("BUG({kernel})")) || line.contains(&format!("void {kernel}("))
        };
        let is_marked = |line: &str| {
            line.split_once("//").is_some_and(|(_, comment)| comment.split(' ').any(|w| w == word))
        };
        let mut lines = (1..).zip(text.lines()).skip_while(|(_, line)| !starts(line));
        let (number, _) = lines.find(|(_, line)| is_marked(line)).ok_or("no line is marked")?;
        Ok(format!("{}.cl:{number},", self.name))
    }

    /// Launches a kernel, and gives what the wait for it says.
    fn try_run(
        &self,
        kernel: &str,
        range: impl Into<Range>,
        args: impl Args,
    ) -> Outcome<offramp::Result<()>> {
        launch(self.context, &self.program.kernel(kernel)?, range, args)
    }

    /// Asserts that a launch fails at its marked line, with these words in the report.
    #[track_caller]
    fn assert_fault(&self, kernel: &str, outcome: offramp::Result<()>, words: &[&str]) -> Outcome {
        let heading = format!("in kernel `{kernel}` at {}", self.place(kernel, "here")?);
        assert_error(outcome, ErrorKind::KernelFault, &[&[heading.as_str()], words].concat());
        Ok(self.context.queue.sync()?)
    }
}

/// Launches a checked kernel, and gives what the wait for it says.
fn launch(
    context: &Context,
    kernel: &Kernel,
    range: impl Into<Range>,
    args: impl Args,
) -> Outcome<offramp::Result<()>> {
    // SAFETY: the kernel is checked, and its tests give it only mistakes that the checks stop.
    finish(context, unsafe { context.queue.launch(kernel, range, args) })
}

/// Waits for a launch that was to be accepted.
fn finish(context: &Context, enqueued: offramp::Result<()>) -> Outcome<offramp::Result<()>> {
    match enqueued {
        Err(error) if context.is_double() && error.kind() != ErrorKind::Compile => {
            skip("the stand-in for HIP loads AMD code, but cannot run it")
        }
        enqueued => match enqueued.map(|()| context.queue.sync())? {
            Err(error) if error.kind() != ErrorKind::KernelFault => Err(error.into()),
            outcome => Ok(outcome),
        },
    }
}
