//! OpenCL C, through offramp's own SPIR-V. The kernels check themselves, as `check.h` describes.

use offramp::{Kernel, Program, Range};

use crate::{Context, Outcome, Stop, cases};

cases!(language:
    scalars, vectors, structs, spaces, control, barriers, atomics, transfers, groups, subgroups,
    builtins, wrong_results_are_seen,
);

const PASSED: u32 = 1;
/// The length of a kernel's input and scratch.
const ELEMENTS: u32 = 4096;

/// A count of groups, and their size.
pub(super) type Shape = (usize, usize);
/// Leaves the last vector, warp or wavefront of each group partly empty.
pub(super) const RAGGED: Shape = (3, 75);
const FULL: Shape = (2, 128);
const SINGLE: Shape = (3, 1);

/// The first work-item of `kernel` that does not pass, and why.
fn failure(context: &Context, kernel: &Kernel, (count, size): Shape) -> Outcome<Option<String>> {
    let queue = &context.queue;
    let input = queue.upload(&Vec::from_iter(0..ELEMENTS))?;
    let mut scratch = queue.buffer::<u32>(ELEMENTS as usize)?;
    let mut verdicts = queue.buffer::<u32>(count * size)?;
    context.run(kernel, Range::groups(count, size), (&mut verdicts, &input, &mut scratch))?;
    let mut verdicts = queue.download(&verdicts)?.into_iter().enumerate();
    Ok(verdicts.find(|&(_, verdict)| verdict != PASSED).map(|(item, line)| match line {
        0 => format!("work-item {item} checked nothing"),
        _ => format!("work-item {item} failed on line {line}"),
    }))
}

/// Runs every kernel of `program` in each shape, and reports all that fail.
pub(super) fn check(context: &Context, program: &Program, shapes: &[Shape]) -> Outcome {
    let names = program.kernel_names();
    assert!(!names.is_empty(), "the program has no kernels");
    let (mut outcome, mut failures) = (Ok(()), Vec::new());
    for name in names {
        let kernel = program.kernel(name)?;
        for &shape in shapes {
            match failure(context, &kernel, shape) {
                Ok(None) => {}
                Ok(Some(reason)) | Err(Stop::Failed(reason)) => {
                    failures.push(format!("{name} in groups of {}: {reason}", shape.1));
                    break;
                }
                // A device that cannot run the kernels still compiles and loads each.
                Err(skipped) => {
                    outcome = Err(skipped);
                    break;
                }
            }
        }
    }
    if failures.is_empty() { outcome } else { Err(Stop::Failed(failures.join("; "))) }
}

/// Declares a test for each source, with the shapes that it runs in.
macro_rules! sources {
    ($($name:ident: $shapes:expr,)*) => {$(
        fn $name(context: &Context) -> Outcome {
            check(context, &context.load_spirv(concat!(stringify!($name), ".spv"))?, &$shapes)
        }
    )*};
}

sources! {
    scalars: [RAGGED],
    vectors: [RAGGED],
    structs: [RAGGED],
    spaces: [RAGGED],
    control: [RAGGED],
    barriers: [RAGGED, FULL],
    atomics: [RAGGED],
    transfers: [RAGGED, SINGLE],
    groups: [RAGGED, SINGLE],
    subgroups: [RAGGED, FULL],
    builtins: [RAGGED],
}

fn wrong_results_are_seen(context: &Context) -> Outcome {
    let kernel = context.load_spirv("failing.spv")?.kernel("one_work_item_fails")?;
    assert_eq!(failure(context, &kernel, RAGGED)?.as_deref(), Some("work-item 5 failed on line 6"));
    Ok(())
}
