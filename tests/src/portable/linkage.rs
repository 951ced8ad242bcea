//! What belongs to a program as a whole: its modules, variables, constants and output.

use std::io::Seek;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use offramp::{Module, Range};

use crate::context::assert_same;
use crate::{Context, Outcome, cases};

cases!(linkage:
    two_modules, an_unresolved_import, variables_outlive_launches, specialisation_constants,
    printf_formats, printf_from_many_work_items,
);

fn module(context: &Context, file: &str) -> Outcome<Module> {
    Ok(Module::from_spirv(&context.kernels.read(file)?)?)
}

fn two_modules(context: &Context) -> Outcome {
    let linked = Module::link(&[module(context, "client.spv")?, module(context, "library.spv")?])?;
    let kernel = context.device.program(&linked)?.kernel("linked")?;
    let mut out = context.queue.buffer::<i32>(16)?;
    context.run(&kernel, Range::groups(1, 16), (&mut out,))?;
    let expected = Vec::from_iter((0..16).map(|id| 3 * (16 - id) + 1000 * (1 + id % 2)));
    assert_same(&context.queue.download(&out)?, &expected);
    Ok(())
}

fn an_unresolved_import(context: &Context) -> Outcome {
    let message =
        context.device.load(&context.kernels.read("client.spv")?).unwrap_err().to_string();
    assert!(message.contains("`reversed`") || message.contains("`offsets`"), "{message}");
    Ok(())
}

/// Each group size may be a variant of its own, and all of them share one counter.
fn variables_outlive_launches(context: &Context) -> Outcome {
    let (used, fresh) = (context.load_spirv("programs.spv")?, context.load_spirv("programs.spv")?);
    let count = used.kernel("count")?;
    context.run(&count, Range::groups(5, 64), ())?;
    context.run(&count, Range::groups(2, 3), ())?;
    for (program, expected) in [(used, 100 + 320 + 6), (fresh, 100)] {
        let mut out = context.queue.buffer::<u32>(1)?;
        context.run(&program.kernel("read_counter")?, 1, (&mut out,))?;
        assert_eq!(context.queue.download(&out)?, [expected]);
        assert_eq!(context.queue.download(&program.variable::<u32>("counter")?)?, [expected]);
    }
    Ok(())
}

fn specialisation_constants(context: &Context) -> Outcome {
    let (spirv, queue) = (context.kernels.read("specialised.spv")?, &context.queue);
    let (count, scale) = (7u32.to_le_bytes(), 8f32.to_le_bytes());
    let values: [(u32, &[u8]); 3] = [(1, &count), (2, &[1]), (30, &scale)];
    for (values, expected) in [(&values[..0], (15, 0.5)), (&values[..], (-21, 8.0))] {
        let program = context.device.program(&Module::from_spirv_specialized(&spirv, values)?)?;
        let (mut whole, mut real) = (queue.buffer::<i32>(1)?, queue.buffer::<f32>(1)?);
        context.run(&program.kernel("specialised")?, 1, (&mut whole, &mut real))?;
        assert_eq!((queue.download(&whole)?[0], queue.download(&real)?[0]), expected);
    }
    Ok(())
}

/// What kernels print while `launches` runs.
fn printed(launches: impl FnOnce() -> Outcome) -> Outcome<String> {
    let (mut file, stdout) = (tempfile::tempfile()?, std::io::stdout());
    let saved = stdout.as_fd().try_clone_to_owned()?;
    redirect_stdout(file.as_fd());
    let outcome = launches();
    redirect_stdout(saved.as_fd());
    outcome?;
    file.rewind()?;
    Ok(std::io::read_to_string(file)?)
}

fn redirect_stdout(to: BorrowedFd<'_>) {
    // SAFETY: `to` is open, and standard output stays open throughout.
    assert_ne!(unsafe { libc::dup2(to.as_raw_fd(), libc::STDOUT_FILENO) }, -1);
}

fn printf_formats(context: &Context) -> Outcome {
    let kernel = context.portable_kernel("print_formats")?;
    let expected = "-10    10|a   |k 4 10995116277760 text%\n\
                    1.500000 1.50e+03 1.5 0x1.8p+0\n\
                    10,1,2,3 1.5,-1.5 0x1,0x2,0xff\n";
    assert_eq!(printed(|| context.run(&kernel, 1, (10i32, 1.5f32)))?, expected);
    Ok(())
}

fn printf_from_many_work_items(context: &Context) -> Outcome {
    let kernel = context.portable_kernel("print_odd_ids")?;
    let text = printed(|| context.run(&kernel, Range::groups(8, 50), ()))?;
    let ids = text.lines().map(|line| line.trim_start_matches("item ").parse());
    let mut ids = ids.collect::<Result<Vec<u32>, _>>()?;
    ids.sort_unstable();
    assert_same(&ids, &Vec::from_iter((1..400).step_by(2)));
    Ok(())
}
