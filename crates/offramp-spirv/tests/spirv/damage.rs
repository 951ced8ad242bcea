//! A damaged module is an error or a module that verifies, and never a panic.

use proptest::prelude::{ProptestConfig, Strategy, any};
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use proptest::{prop_oneof, proptest};

use crate::producers::SAMPLES;

const HEADER_WORDS: usize = 5;

#[derive(Clone, Debug)]
enum Damage {
    FlipBit(u32),
    Set(u32),
    /// Mostly puts an id or opcode where another belongs, which gets furthest into the reader.
    CopyWord(Index),
    Step(i32),
    SetOpcode(u32),
    RemoveWord,
}

fn damage() -> impl Strategy<Value = Damage> {
    prop_oneof![
        1 => (0..u32::BITS).prop_map(Damage::FlipBit),
        1 => prop_oneof![0..4_u32, u32::MAX - 1.., any::<u32>()].prop_map(Damage::Set),
        3 => any::<Index>().prop_map(Damage::CopyWord),
        3 => (-3..4).prop_map(Damage::Step),
        2 => (0..410_u32).prop_map(Damage::SetOpcode),
        1 => proptest::strategy::Just(Damage::RemoveWord),
    ]
}

/// Where each instruction starts.
fn starts(words: &[u32]) -> Vec<usize> {
    let next = |&at: &usize| {
        Some(at + (words[at] >> 16).max(1) as usize).filter(|&next| next < words.len())
    };
    std::iter::successors(Some(HEADER_WORDS), next).collect()
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

fn apply(words: &mut Vec<u32>, place: Index, damage: &Damage) {
    let at = place.index(words.len());
    match damage {
        Damage::FlipBit(bit) => words[at] ^= 1 << bit,
        Damage::Set(word) => words[at] = *word,
        Damage::CopyWord(from) => words[at] = *from.get(words),
        Damage::Step(by) => words[at] = words[at].wrapping_add_signed(*by),
        Damage::SetOpcode(opcode) => {
            let at = *place.get(&starts(words));
            words[at] = words[at] & !0xffff | opcode;
        }
        Damage::RemoveWord => _ = words.remove(at),
    }
}

fn check(bytes: &[u8]) {
    if let Ok(module) = offramp_spirv::read(bytes) {
        offramp_ir::verify(&module).unwrap();
        if let Ok(written) = offramp_spirv::write(&module) {
            offramp_spirv::read(&written).unwrap();
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: ProptestConfig::default().cases * 8,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn changed_words(sample: Index, changes in proptest::collection::vec((any::<Index>(), damage()), 1..3)) {
        let mut words = words(&sample.get(&SAMPLES).bytes);
        for (place, damage) in &changes {
            apply(&mut words, *place, damage);
        }
        check(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
    }

    #[test]
    fn cut_short(sample: Index, end: Index, on_a_word: bool) {
        let bytes = &sample.get(&SAMPLES).bytes;
        let end = end.index(bytes.len());
        check(&bytes[..if on_a_word { end - end % 4 } else { end }]);
    }
}
