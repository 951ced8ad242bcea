//! The language's self-checking kernels pass with checks on: no false report, and no wrong result.

use offramp::{Check, ErrorKind, Range};

use super::{finish, launch};
use crate::{Context, Outcome, cases};

cases!(checked_correct: with_bounds, with_races, in_safe_mode);

/// As `check.h` has them.
const PASSED: u32 = 1;
const ELEMENTS: u32 = 4096;
const GROUPS: usize = 3;
const GROUP_SIZE: usize = 75;

/// Runs each kernel of `files`, in safe mode if `check` is `None`.
fn passes(context: &Context, files: &[&str], check: Option<Check>) -> Outcome {
    let queue = &context.queue;
    let input = queue.upload(&Vec::from_iter(0..ELEMENTS))?;
    for file in files {
        let program = context.device.load(&context.kernels.read(&format!("{file}.spv"))?)?;
        for name in program.kernel_names() {
            let mut scratch = queue.buffer::<u32>(ELEMENTS as usize)?;
            let mut verdicts = queue.buffer::<u32>(GROUPS * GROUP_SIZE)?;
            let (range, args) =
                (Range::groups(GROUPS, GROUP_SIZE), (&mut verdicts, &input, &mut scratch));
            match check {
                Some(check) => {
                    launch(context, &program.with_check(check).kernel(name)?, range, args)??
                }
                None => match program.kernel(name)?.checked() {
                    Err(error) if error.kind() == ErrorKind::Unsupported && *file == "spaces" => {
                        continue;
                    }
                    kernel => finish(context, queue.run(&kernel?, range, args))??,
                },
            }
            let wrong = queue.download(&verdicts)?.into_iter().find(|&verdict| verdict != PASSED);
            assert_eq!(wrong, None, "the line at which `{name}` of {file}.cl fails");
        }
    }
    Ok(())
}

fn with_bounds(context: &Context) -> Outcome {
    let files =
        ["structs", "spaces", "control", "barriers", "atomics", "transfers", "groups", "subgroups"];
    passes(context, &files, Some(Check::Bounds))
}

fn with_races(context: &Context) -> Outcome {
    passes(context, &["barriers", "atomics", "transfers", "groups"], Some(Check::Race))
}

fn in_safe_mode(context: &Context) -> Outcome {
    passes(context, &["spaces", "control", "barriers", "groups"], None)
}
