//! Race detection, which only the host has.

use offramp::{Check, ErrorKind, Range};

use super::{ITEMS, Suspect, whole_range};
use crate::context::{assert_error, skip};
use crate::{Context, Outcome};

fn load<'a>(context: &'a Context<'a>) -> Outcome<Suspect<'a>> {
    if context.device.info().platform != "host" {
        return skip("races are found on the host");
    }
    Suspect::load(context, "races", Check::Race)
}

fn finds(context: &Context, name: &str, words: &[&str]) -> Outcome {
    let suspect = load(context)?;
    let run = |bad: i32| {
        suspect.try_run(name, whole_range(), (&mut context.queue.buffer::<i32>(ITEMS)?, bad))
    };
    let other = format!("it at {}", suspect.place(name, "there")?);
    suspect.assert_fault(name, run(1)?, &[&["data race", other.as_str()], words].concat())?;
    Ok(run(0)??)
}

/// Declares a test for each kernel, with the words that its report must hold.
macro_rules! races {
    ($($name:ident: $words:expr,)*) => {
        crate::cases!(checked_races: $($name,)* aliased_arguments, correct_programs_pass);
        $(fn $name(context: &Context) -> Outcome {
            finds(context, stringify!($name), &$words)
        })*
    };
}

races! {
    read_after_write: ["(local id 1 in", "reads offset 0 of the local variable `tile`", "(local id 0 in"],
    write_after_read: ["(local id 63 in", "writes offset 252 of the local variable `tile`", "reads it"],
    global_neighbours: ["(local id 5 in", "of argument 0 (`data`)", "(local id 4 in", "writes it"],
    between_groups: ["writes offset 0 of argument 0", "writes it"],
    lost_update: ["the global variable `shared_total`"],
    counter_not_yet_cleared: ["atomically updates offset 0 of the local variable `count`"],
    counter_not_yet_complete: ["reads offset 0", "atomically updates it"],
    in_lockstep_no_more: ["of the local variable `sums`"],
    overlapping_sizes: ["work-item 2 ", "writes offset 3 of", "work-item 1 "],
}

fn aliased_arguments(context: &Context) -> Outcome {
    let suspect = load(context)?;
    let (from, mut to) = (context.queue.buffer::<i32>(70)?, context.queue.buffer::<i32>(70)?);
    let range = Range::new(70).group(64);
    suspect.try_run("shift", range, (&from, &mut to))??;
    let in_place = suspect.try_run("shift", range, (to.address(), &mut to))?;
    assert_error(in_place, ErrorKind::KernelFault, &["data race"]);
    Ok(())
}

fn correct_programs_pass(context: &Context) -> Outcome {
    let suspect = load(context)?;
    for name in
        ["neighbouring_bytes", "one_flag", "under_a_lock", "last_group_sums", "exchange_loop"]
    {
        for _ in 0..20 {
            suspect.try_run(name, whole_range(), (&mut context.queue.buffer::<i32>(ITEMS)?,))??;
        }
    }
    Ok(())
}
