use offramp::{ErrorKind, Local, Program, Range};

use super::{eventually, words};
use crate::context::{assert_error, skip};
use crate::kernels::Kernels;
use crate::{Context, Outcome};

crate::cases!(programs:
    every_format_runs,
    bad_bytes_are_invalid_binaries,
    foreign_binaries_are_named,
    missing_names_are_listed,
    variables_keep_their_values,
    each_load_has_its_own_variables,
    constants_cannot_be_written,
    constructors_and_destructors_run,
    occupancy_can_be_launched,
);

fn try_load(context: &Context, bytes: &[u8]) -> offramp::Result<Program> {
    // SAFETY: the bytes are the suite's own kernels, whole or cut short, or are no code at all.
    unsafe { context.device.load_native(bytes) }
}

fn every_format_runs(context: &Context) -> Outcome {
    for file in Kernels::formats_for(context.device) {
        // The bytes are misaligned, and are overwritten as soon as they are loaded.
        let mut bytes = [&[0][..], &context.kernels.read(&file)?].concat();
        let program = try_load(context, &bytes[1..])?;
        bytes.fill(0xff);

        let kernel = program.kernel("mixed")?;
        let layout: Vec<_> =
            kernel.params().iter().map(|param| (param.offset, param.size)).collect();
        assert_eq!(layout, [(0, 1), (8, 8), (16, 2), (24, 24), (48, 8), (56, 1)], "{file}");
        let mut out = context.device.buffer::<u32>(3)?;
        // SAFETY: there is an element for each work-item.
        unsafe { context.queue.launch(&program.kernel("number")?, 3, (&mut out,)) }?;
        assert_eq!(context.queue.download(&out)?, [1, 2, 3], "{file}");
    }
    Ok(())
}

fn bad_bytes_are_invalid_binaries(context: &Context) -> Outcome {
    let wanted = context.device.info().target.architecture.as_str();
    let wanted = if context.is_host() {
        "this device is"
    } else if wanted == "amdgcn" {
        "AMD gfx"
    } else {
        "NVIDIA sm_"
    };
    assert_error(try_load(context, &[]), ErrorKind::InvalidBinary, &["empty", wanted]);
    assert_error(
        try_load(context, bytemuck::cast_slice(&words(100, 1))),
        ErrorKind::InvalidBinary,
        &[wanted],
    );
    for file in Kernels::formats_for(context.device) {
        let bytes = context.kernels.read(&file)?;
        // Text that is cut between two functions is a whole, shorter program.
        let cuts = if file.ends_with(".ptx") {
            vec![3, 30]
        } else {
            vec![3, 30, bytes.len() / 2, bytes.len() - 9]
        };
        for cut in cuts {
            assert_error(try_load(context, &bytes[..cut]), ErrorKind::InvalidBinary, &[]);
        }
    }
    Ok(())
}

fn foreign_binaries_are_named(context: &Context) -> Outcome {
    let info = context.device.info();
    let other_nvidia = if info.target.processor == "sm_75" { "sm_80" } else { "sm_75" };
    let other_amd = if info.target.processor == "gfx942" { "gfx90a" } else { "gfx942" };
    let mut foreign = vec![
        (format!("suite.{other_nvidia}.cubin"), other_nvidia),
        (format!("suite.{other_amd}.hsaco"), other_amd),
    ];
    if !context.is_host() {
        foreign.push(("suite.so".into(), "shared object"));
    }
    for (file, found) in foreign {
        let result = try_load(context, &context.kernels.read(&file)?);
        assert_error(result, ErrorKind::InvalidBinary, &[found, "this device is"]);
    }
    Ok(())
}

fn missing_names_are_listed(context: &Context) -> Outcome {
    let program = context.program()?;
    assert!(program.kernel_names().contains(&"saxpy"));
    assert_error(program.kernel("Saxpy"), ErrorKind::NotFound, &["`Saxpy`", "saxpy"]);
    assert_error(program.kernel("counter"), ErrorKind::NotFound, &["no kernel"]);
    assert_error(program.kernel("saxpy\0"), ErrorKind::NotFound, &[]);
    assert_error(program.variable::<u8>("saxpy"), ErrorKind::NotFound, &["no variable", "counter"]);
    assert_error(program.variable::<u64>("counter"), ErrorKind::InvalidValue, &["4 bytes", "u64"]);
    Ok(())
}

fn count(context: &Context, program: &Program) -> Outcome {
    // SAFETY: the kernel touches only variables, which are used on this queue alone.
    Ok(unsafe { context.queue.launch(&program.kernel("count")?, 1, ()) }?)
}

fn variables_keep_their_values(context: &Context) -> Outcome {
    let (program, queue) = (context.program()?, &context.queue);
    let (counter, mut table) =
        (program.variable::<u32>("counter")?, program.variable::<u64>("table")?);
    assert_eq!(queue.download(&table)?, [0; 4]);
    count(context, &program)?;
    queue.write(table.slice_mut(3..)?, &[10])?;
    count(context, &program)?;
    drop(program);
    assert_eq!(queue.download(&counter)?, [52]);
    Ok(())
}

fn each_load_has_its_own_variables(context: &Context) -> Outcome {
    let (first, second) = (context.program()?, context.program()?);
    count(context, &first)?;
    assert_eq!(context.queue.download(&first.variable::<u32>("counter")?)?, [41]);
    assert_eq!(context.queue.download(&second.variable::<u32>("counter")?)?, [40]);
    Ok(())
}

fn constants_cannot_be_written(context: &Context) -> Outcome {
    if !context.is_host() {
        return skip("only the host protects constants");
    }
    let mut fixed = context.program()?.variable::<u32>("fixed")?;
    assert_error(context.queue.fill(&mut fixed, 0), ErrorKind::InvalidAddress, &["read-only"]);
    assert_error(
        context.queue.write(&mut fixed, &[0, 0]),
        ErrorKind::InvalidAddress,
        &["read-only"],
    );
    assert_error(fixed.view_mut(), ErrorKind::InvalidAddress, &["read-only"]);
    assert_eq!(*fixed.view()?, [7, 8]);
    Ok(())
}

fn constructors_and_destructors_run(context: &Context) -> Outcome {
    let program = context.program()?;
    assert_eq!(context.queue.download(&program.variable::<u32>("constructed")?)?, [12]);
    let mut last_word = context.device.pinned_buffer::<u32>(1)?;
    last_word.view_mut()?[0] = 1;
    context.queue.write(&mut program.variable::<u64>("farewell")?, &[last_word.address()])?;
    drop(program);
    // SAFETY: the buffer is live host memory, and the read is volatile because a device writes it.
    eventually(
        "the destructor",
        || unsafe { (last_word.address() as *const u32).read_volatile() } == 99,
    );
    Ok(())
}

fn occupancy_can_be_launched(context: &Context) -> Outcome {
    let kernel = context.kernel("reverse")?;
    let occupancy = kernel.occupancy(4096)?;
    let size = occupancy.group_size as usize;
    assert!(0 < size && size <= kernel.max_group_size()? && occupancy.groups_per_unit > 0);
    let mut data = context.queue.upload(&[1u32, 2, 3])?;
    // SAFETY: the one group reverses three words through more than enough local memory.
    unsafe {
        context.queue.launch(
            &kernel,
            Range::groups(1, size),
            (&mut data, 3u32, Local::of::<u8>(4096)),
        )
    }?;
    assert_eq!(context.queue.download(&data)?, [3, 2, 1]);
    assert_error(kernel.occupancy(usize::MAX), ErrorKind::OutOfResources, &["local memory"]);
    Ok(())
}
