use proptest::prelude::{any, prop_assert, prop_assert_eq, proptest};
use proptest::test_runner::{Config, RngSeed};

use super::{
    CHUNKS, FIRST_CHUNK, Handle, HandleKind, HandleProblem, HandleTable, MAX_SLOTS, locate,
};
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
struct Tagged<const TAG: u8>(usize);

impl<const TAG: u8> HandleKind for Tagged<TAG> {
    const TAG: u8 = TAG;
    const NAME: &'static str = "thing";
}

fn refused<T>(problem: HandleProblem) -> Result<T> {
    Err(Error::InvalidHandle { expected: "thing", problem })
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn stale_and_wrong_kind_handles_are_always_errors(
        steps in proptest::collection::vec((0..20u8, any::<usize>()), 1..300),
    ) {
        let (table, other) = (HandleTable::<Tagged<1>>::new(), HandleTable::<Tagged<2>>::new());
        let (mut live, mut dead) = (Vec::new(), Vec::new());
        for (step, value) in steps {
            match step {
                0 => {
                    prop_assert_eq!(table.drain().len(), live.len());
                    dead.extend(live.drain(..).map(|(handle, _)| handle));
                }
                1..8 if !live.is_empty() => {
                    let (handle, value) = live.swap_remove(value % live.len());
                    prop_assert_eq!(table.remove(handle), Ok(Tagged(value)));
                    dead.push(handle);
                }
                _ => {
                    other.insert(Tagged(value)).unwrap();
                    live.push((table.insert(Tagged(value)).unwrap(), value));
                }
            }
            for &handle in &dead {
                prop_assert_eq!(table.get(handle), refused(HandleProblem::Destroyed));
                prop_assert_eq!(table.remove(handle), refused(HandleProblem::Destroyed));
            }
            for &(handle, value) in &live {
                prop_assert_eq!(table.get(handle), Ok(Tagged(value)));
                let foreign = Handle::from_bits(handle.to_bits());
                prop_assert_eq!(other.get(foreign), refused(HandleProblem::WrongKind));
            }
        }
    }

    #[test]
    fn made_up_handles_are_errors(flip in 1..u64::MAX, shift in 0..64u32) {
        let table = HandleTable::<Tagged<1>>::new();
        let real = table.insert(Tagged(7)).unwrap().to_bits();
        let forged = Handle::from_bits(real ^ (flip >> shift).max(1));
        prop_assert!(table.get(forged).is_err());
        prop_assert!(table.remove(forged).is_err());
    }
}

#[test]
fn null_is_named() {
    let table = HandleTable::<Tagged<1>>::new();
    assert_eq!(table.get(Handle::NULL), refused(HandleProblem::Null));
}

#[test]
fn a_slot_is_retired_before_its_generation_wraps() {
    let table = HandleTable::<Tagged<1>>::new();
    table.remove(table.insert(Tagged(0)).unwrap()).unwrap();
    table.slot_at(0).unwrap().write().generation = u32::MAX - 1;
    let last = table.insert(Tagged(1)).unwrap();
    table.remove(last).unwrap();
    assert_eq!(table.insert(Tagged(2)).unwrap().index(), 1);
    assert_eq!(table.get(last), refused(HandleProblem::Destroyed));
}

#[test]
fn the_last_index_has_a_chunk() {
    let (chunk, offset) = locate(MAX_SLOTS - 1);
    assert_eq!(chunk, CHUNKS - 1);
    assert!(offset < (FIRST_CHUNK as usize) << chunk);
}

#[test]
fn racing_removals_succeed_once() {
    let table = HandleTable::<Tagged<1>>::new();
    let handles: Vec<_> = (0..2000).map(|n| table.insert(Tagged(n)).unwrap()).collect();
    let remove_all = || handles.iter().filter(|&&handle| table.remove(handle).is_ok()).count();
    let removed: usize = std::thread::scope(|scope| {
        let threads = [(); 4].map(|()| scope.spawn(remove_all));
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    assert_eq!(removed, handles.len());
}
