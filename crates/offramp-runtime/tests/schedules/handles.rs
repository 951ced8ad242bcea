use std::sync::Arc;

use offramp_core::{HandleKind, HandleTable};

use crate::{Racer, explore, race};

#[derive(Clone, Debug, PartialEq)]
struct Thing(u32);

impl HandleKind for Thing {
    const TAG: u8 = 1;
    const NAME: &'static str = "thing";
}

#[test]
fn a_handle_is_removed_once_and_never_names_its_slots_next_object() {
    explore(|| {
        let table = Arc::new(HandleTable::new());
        let old = table.insert(Thing(0)).unwrap();
        let racer = |number| -> Racer<bool> {
            let table = Arc::clone(&table);
            Box::new(move || {
                let is_first = table.remove(old).inspect(|thing| assert_eq!(thing.0, 0)).is_ok();
                let new = table.insert(Thing(number))?;
                assert!(new != old && table.get(old).is_err());
                assert_eq!(table.remove(new)?, Thing(number));
                Ok(is_first)
            })
        };
        let firsts = race([1, 2, 3].map(racer)).map(Result::unwrap);
        assert_eq!(firsts.iter().filter(|&&is_first| is_first).count(), 1);
    });
}

#[test]
fn draining_loses_and_repeats_nothing() {
    explore(|| {
        let table = Arc::new(HandleTable::new());
        let old = table.insert(Thing(0)).unwrap();
        let [drainer, remover, inserter] = [(); 3].map(|()| Arc::clone(&table));
        let taken = race::<Vec<Thing>, 3>([
            Box::new(move || Ok(drainer.drain())),
            Box::new(move || Ok(remover.remove(old).into_iter().collect())),
            Box::new(move || inserter.insert(Thing(1)).map(|_| Vec::new())),
        ]);
        let mut all = [taken.map(Result::unwrap).concat(), table.drain()].concat();
        all.sort_by_key(|thing| thing.0);
        assert_eq!(all, [Thing(0), Thing(1)]);
    });
}
