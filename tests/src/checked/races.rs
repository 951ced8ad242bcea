//! What only the host finds: races, and a barrier that is reached on different trips of a loop.

use offramp::{Check, ErrorKind, Range};

use super::{ITEMS, Suspect, whole_range};
use crate::context::{assert_error, skip};
use crate::{Context, Outcome};

fn load<'a>(context: &'a Context<'a>, check: Check) -> Outcome<Suspect<'a>> {
    if context.device.info().platform != "host" {
        return skip("only the host looks for this");
    }
    Suspect::load(context, "races", check)
}

fn finds(context: &Context, name: &str, words: &[&str]) -> Outcome {
    let suspect = load(context, Check::Race)?;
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
        crate::cases!(checked_races: $($name,)* aliased_arguments, barrier_on_another_trip, correct_programs_pass);
        $(fn $name(context: &Context) -> Outcome {
            finds(context, stringify!($name), &$words)
        })*
    };
}

races! {
    read_after_write: ["(local id 1 in", "reads offset 0 of the local variable `tile`", "(local id 0 in"],
    write_after_read: ["(local id 63 in", "writes offset 252 of the local variable `tile`", "reads it"],
    first_reader_overwrites: ["(local id 1 in", "of the local variable `leader`", "(local id 0 in"],
    global_neighbours: ["(local id 5 in", "of argument 0 (`data`)", "(local id 4 in", "writes it"],
    between_groups: ["writes offset 0 of argument 0", "writes it"],
    lost_update: ["the global variable `shared_total`"],
    counter_not_yet_cleared: ["atomically updates offset 0 of the local variable `count`"],
    counter_not_yet_complete: ["reads offset 0", "atomically updates it"],
    in_lockstep_no_more: ["of the local variable `sums`"],
    overlapping_sizes: ["work-item 2 ", "writes offset 3 of", "work-item 1 "],
}

fn aliased_arguments(context: &Context) -> Outcome {
    let suspect = load(context, Check::Race)?;
    let (from, mut to) = (context.queue.buffer::<i32>(70)?, context.queue.buffer::<i32>(70)?);
    let range = Range::new(70).group(64);
    suspect.try_run("shift", range, (&from, &mut to))??;
    let in_place = suspect.try_run("shift", range, (to.address(), &mut to))?;
    assert_error(in_place, ErrorKind::KernelFault, &["data race"]);
    Ok(())
}

fn barrier_on_another_trip(context: &Context) -> Outcome {
    let (suspect, name) = (load(context, Check::Bounds)?, "barrier_on_another_trip");
    let mut data = context.queue.buffer::<i32>(ITEMS)?;
    let outcome = suspect.try_run(name, whole_range(), (&mut data, 1i32))?;
    suspect.assert_fault(name, outcome, &["divergent barrier", "in group 2)", "trip"])?;
    Ok(suspect.try_run(name, whole_range(), (&mut data, 0i32))??)
}

fn correct_programs_pass(context: &Context) -> Outcome {
    let suspect = load(context, Check::Race)?;
    for name in [
        "neighbouring_bytes",
        "one_flag",
        "under_a_lock",
        "last_group_sums",
        "uneven_inner_loop",
        "exchange_loop",
    ] {
        for _ in 0..20 {
            suspect.try_run(name, whole_range(), (&mut context.queue.buffer::<i32>(ITEMS)?,))??;
        }
    }
    Ok(())
}
