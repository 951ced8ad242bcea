//! Each kind of fault, in checked mode and in safe mode.

use offramp::{Check, Range, SliceMut};

use super::{ITEMS, Suspect, finish, whole_range};
use crate::context::assert_same;
use crate::{Context, Outcome};

/// Elements on either side of a kernel's slice, which no launch may change.
const MARGIN: usize = 64;
const UNTOUCHED: i32 = 0x5a5a_5a5a;

/// The work-item that `SLIP` picks.
const SLIPS: &str = "work-item 137 (local id 9 in group 2)";

/// Launches a kernel on a slice, and gives what the wait for it says.
type Launch<'a> = dyn Fn(Range, SliceMut<'_, i32>) -> Outcome<offramp::Result<()>> + 'a;

/// Runs a kernel with its bug and then without, in both modes. Without, it must do just what it does
/// unchecked.
fn catches(context: &Context, name: &str, words: &[&str]) -> Outcome {
    let (suspect, queue) = (Suspect::load(context, "accesses", Check::Bounds)?, &context.queue);
    let unchecked = context.device.load(&context.kernels.read("checked-accesses.spv")?)?;
    let start = [&[UNTOUCHED; MARGIN][..], &[0; ITEMS], &[UNTOUCHED; MARGIN]].concat();
    let run = |launch: &Launch<'_>| {
        let mut buffer = queue.upload(&start)?;
        let outcome = launch(whole_range(), buffer.slice_mut(MARGIN..MARGIN + ITEMS)?)?;
        let after = queue.download(&buffer)?;
        assert_same(
            &[&after[..MARGIN], &after[MARGIN + ITEMS..]].concat(),
            &[UNTOUCHED; 2 * MARGIN],
        );
        Outcome::Ok((outcome, after))
    };
    let safe = unchecked.kernel(name)?.checked()?;
    let in_mode = |is_safe, bad: i32| {
        run(&|range, data| match is_safe {
            true => finish(context, queue.run(&safe, range, (data, bad))),
            false => suspect.try_run(name, range, (data, bad)),
        })
    };
    let mut results = Vec::new();
    for is_safe in [false, true] {
        suspect.assert_fault(name, in_mode(is_safe, 1)?.0, words)?;
        let (outcome, result) = in_mode(is_safe, 0)?;
        outcome?;
        results.push(result);
    }
    let plain = unchecked.kernel(name)?;
    let (_, expected) = run(&|range, data| super::launch(context, &plain, range, (data, 0i32)))?;
    results.iter().for_each(|result| assert_same(result, &expected));
    Ok(())
}

/// Declares a test for each kernel, with the words that its report must hold.
macro_rules! bugs {
    ($($name:ident: $words:expr,)*) => {
        crate::cases!(checked_accesses: $($name),*);
        $(fn $name(context: &Context) -> Outcome {
            catches(context, stringify!($name), &$words)
        })*
    };
}

bugs! {
    write_past_end: [
        "out-of-bounds write",
        "work-item 255 (local id 63 in group 3)",
        "writes 4 bytes at offset 1024 of argument 0 (`data`), which has 1024 bytes",
    ],
    read_before_start: ["out-of-bounds read", SLIPS, "reads 4 bytes at offset -4 of argument 0"],
    unsigned_wrap: [SLIPS, "at offset 17179869180 of argument 0"],
    signed_overflow: [SLIPS, "out-of-bounds write"],
    vector_over_end: [SLIPS, "writes 16 bytes at offset 1012 of argument 0"],
    half_over_end: [SLIPS, "reads 2 bytes at offset 1024 of argument 0"],
    atomic_past_end: [SLIPS, "atomically updates 4 bytes at offset 1024 of argument 0"],
    copy_over_end: [SLIPS, "reads 640 bytes at offset 388 of argument 0"],
    async_over_end: ["out-of-bounds read", "of argument 0 (`data`), which has 1024 bytes"],
    async_size_wraps: ["out-of-bounds"],
    second_result_past_end: [SLIPS, "writes 4 bytes at offset 1024 of argument 0"],
    endless_search: [SLIPS, "reads 4 bytes at offset 1024 of argument 0"],
    misaligned: ["misaligned write", SLIPS, "at offset 550", "not a multiple of 4"],
    local_past_end: [SLIPS, "offset 256 of the local variable `tile`, which has 256 bytes"],
    local_misaligned: ["misaligned write", SLIPS, "offset 76 of the local variable `tile`"],
    private_past_end: [SLIPS, "offset 20 of a private variable, which has 20 bytes"],
    private_misaligned: ["misaligned read", SLIPS, "offset 5 of a private variable"],
    constant_past_end: [SLIPS, "offset 16 of the constant variable `primes`, which has 16 bytes"],
    variable_past_end: [SLIPS, "offset 32 of the global variable `totals`, which has 32 bytes"],
    chosen_buffer: [SLIPS, "offset 64 of the local variable `tile`, which has 64 bytes"],
    swapped_buffers: [SLIPS, "offset 256 of the local variable `small`"],
    null_pointer: ["null pointer write", SLIPS],
    unterminated_string: [SLIPS, "reads 1 byte at offset 16 of the constant variable `primes`"],
    unreachable: ["unreachable code", SLIPS],
    while_holding_a_lock: ["at offset 1024 of argument 0"],
    early_return: ["divergent barrier", "in group 2)", "has finished"],
    lone_barrier: ["divergent barrier", "in group 2)", "has finished"],
    uneven_trips: ["divergent barrier", "in group 2)", "has finished"],
    partial_collective: ["divergent barrier", "in group 2)"],
}
