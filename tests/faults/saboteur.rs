//! Decides which backend calls fail, and keeps the books that show a leak or a broken contract.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use offramp_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// Every injected error says this.
pub(crate) const MARK: &str = "injected fault";

/// What becomes of the chosen call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Harm {
    /// It fails, and later calls work.
    Refusal,
    /// It and all later calls find the device lost.
    Loss,
}

/// Makes call number `index`, from zero, of `method` fail.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Fault {
    pub(crate) method: String,
    pub(crate) index: usize,
    pub(crate) harm: Harm,
}

/// How many there are of each thing, by name.
pub(crate) type Tally = BTreeMap<String, usize>;

pub(crate) struct Saboteur {
    pub(crate) fault: Option<Fault>,
    pub(crate) has_struck: bool,
    pub(crate) is_lost: bool,
    /// Counting allocates nothing, so the tests of that still hold.
    calls: BTreeMap<&'static str, usize>,
    /// What has been made and not yet given back: the size of each, by kind and handle.
    live: BTreeMap<(&'static str, usize), usize>,
    /// The bytes that live things may take together.
    pub(crate) capacity: usize,
    /// The bytes that every launch, queue and module needs to find free.
    pub(crate) overhead: usize,
}

pub(crate) fn saboteur() -> MutexGuard<'static, Saboteur> {
    static SABOTEUR: Mutex<Saboteur> = Mutex::new(Saboteur {
        fault: None,
        has_struck: false,
        is_lost: false,
        calls: BTreeMap::new(),
        live: BTreeMap::new(),
        capacity: usize::MAX,
        overhead: 0,
    });
    SABOTEUR.lock().expect("nothing panics under the lock")
}

impl Saboteur {
    /// Counts a call, and says whether it may go ahead.
    pub(crate) fn admit(&mut self, method: &'static str) -> Result<()> {
        let count = self.calls.entry(method).or_default();
        let index = std::mem::replace(count, *count + 1);
        if let Some(fault) = self.fault.take_if(|it| it.method == method && it.index == index) {
            self.has_struck = true;
            self.is_lost = fault.harm == Harm::Loss;
            if !self.is_lost {
                return Err(Error::Driver(format!("{MARK} in {method}")));
            }
        }
        if self.is_lost {
            Err(Error::DeviceLost(format!("{MARK} on the mock GPU")))
        } else {
            Ok(())
        }
    }

    /// How many calls that can fail there have been, by method.
    pub(crate) fn calls(&self) -> Tally {
        self.calls.iter().map(|(method, count)| ((*method).to_owned(), *count)).collect()
    }

    /// Fails unless `size` bytes are free.
    pub(crate) fn find_room(&self, size: usize) -> Result<()> {
        let used = || self.live.values().sum::<usize>();
        if self.capacity != usize::MAX && used() + size > self.capacity {
            return Err(Error::OutOfMemory(format!("the mock GPU has no room for {size} bytes")));
        }
        Ok(())
    }

    pub(crate) fn note_made(&mut self, kind: &'static str, handle: usize, size: usize) {
        if self.live.insert((kind, handle), size).is_some() {
            broken(kind, "made twice");
        }
    }

    pub(crate) fn expect_live(&self, kind: &'static str, handle: usize) {
        if !self.live.contains_key(&(kind, handle)) {
            broken(kind, "used while it was not live");
        }
    }

    /// Says whether the real thing may go too. A lost device's work has not really stopped.
    pub(crate) fn note_released(&mut self, kind: &'static str, handle: usize) -> bool {
        self.expect_live(kind, handle);
        self.live.remove(&(kind, handle));
        !self.is_lost
    }

    /// The live things, by kind.
    pub(crate) fn live(&self) -> Tally {
        let mut tally = Tally::new();
        self.live.keys().for_each(|(kind, _)| *tally.entry((*kind).to_owned()).or_default() += 1);
        tally
    }
}

/// Ends the process, since a panic could be caught and taken for the injected failure's.
fn broken(kind: &str, how: &str) -> ! {
    eprintln!("the runtime broke the backend's contract: a {kind} was {how}");
    std::process::abort()
}
