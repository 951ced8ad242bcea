//! Truncated and mutated files never cause a panic or an outsized allocation.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use offramp_binary::{Format, identify, inspect, select};
use proptest::prelude::{ProptestConfig, any};
use proptest::sample::{Index, select as one_of};
use proptest::test_runner::RngSeed;
use proptest::{prop_assert, prop_oneof, proptest};

use crate::samples::{ALL, LIMITS_PTX, PTX};

/// No sample unpacks to more than 64 KiB; an LZ4 entry may reserve 255 times its packed size.
const ALLOCATION_LIMIT: usize = 4 << 20;

thread_local! {
    static LARGEST_ALLOCATION: Cell<usize> = const { Cell::new(0) };
}

struct Recording;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Recording {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST_ALLOCATION.set(LARGEST_ALLOCATION.get().max(layout.size()));
        // SAFETY: the caller's obligations are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `alloc` above got the block from `System`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Recording = Recording;

#[test]
fn every_truncated_binary_is_refused() {
    for sample in ALL.iter().filter(|sample| identify(&sample.bytes) != Some(Format::Ptx)) {
        let size = sample.bytes.len();
        for cut in (0..size).filter(|cut| *cut < 256 || size - cut < 64 || cut % 61 == 0) {
            let result = select(&sample.bytes[..cut], &sample.device);
            assert!(result.is_err(), "{} cut to {cut} of {size} bytes", sample.name);
        }
    }
}

#[test]
fn ptx_cut_inside_a_kernel_is_refused() {
    let text = str::from_utf8(&PTX).unwrap();
    let start = text.find(".visible .entry mixed").unwrap();
    let end = start + text[start..].find("\n}").unwrap() + 1;
    for cut in start + 1..=end {
        assert!(inspect(&PTX[..cut]).is_err(), "cut to {cut} bytes");
    }
}

#[test]
fn ptx_cut_before_a_promised_function_is_refused() {
    let cut = &LIMITS_PTX[..LIMITS_PTX.rfind(".func").unwrap()];
    assert!(inspect(cut.as_bytes()).unwrap_err().to_string().contains("`helper`"));
}

#[test]
fn a_huge_declared_size_is_refused_without_allocating_it() {
    /// Where the first entry of a fatbin declares its unpacked size.
    const UNPACKED_SIZE: std::ops::Range<usize> = 72..80;
    for sample in ALL.iter().filter(|s| matches!(s.name, "LZ4 fatbin" | "zstd fatbin")) {
        for (size, complaint) in [(1_u64 << 29, "bytes declared"), (1 << 40, "the limit is")] {
            let mut bytes = sample.bytes.clone();
            bytes[UNPACKED_SIZE].copy_from_slice(&size.to_le_bytes());
            LARGEST_ALLOCATION.set(0);
            assert!(inspect(&bytes).unwrap_err().to_string().contains(complaint));
            assert!(LARGEST_ALLOCATION.get() < ALLOCATION_LIMIT);
        }
    }
}

/// Values that tend to break a length, a count or a piece of text.
const EXTREMES: &[&[u8]] = &[
    &[0; 8],
    &[0xff; 8],
    &[0xff; 2],
    b"\xff\xff\xff\x7f",
    b"\0\0\0\x20",
    b"{",
    b"\"",
    b"/*",
    b"[]",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn mutations_cause_no_panic_and_no_large_allocation(
        sample: Index,
        // Headers and tables gather at the two ends of a file.
        edits in proptest::collection::vec(
            (
                any::<Index>(),
                one_of(&[128, 3000, usize::MAX][..]),
                any::<bool>(),
                prop_oneof![
                    proptest::collection::vec(any::<u8>(), 1..3),
                    proptest::strategy::Strategy::prop_map(one_of(EXTREMES), <[u8]>::to_vec),
                ],
            ),
            1..4,
        ),
    ) {
        let sample = sample.get(&ALL);
        let mut bytes = sample.bytes.clone();
        for (place, window, from_end, value) in edits {
            let distance = place.index(window.min(bytes.len()));
            let start = if from_end { bytes.len() - 1 - distance } else { distance };
            bytes[start..].iter_mut().zip(value).for_each(|(byte, new)| *byte = new);
        }
        LARGEST_ALLOCATION.set(0);
        if let Ok(image) = select(&bytes, &sample.device) {
            for kernel in &image.kernels {
                prop_assert!(kernel.params.iter().all(|p| p.offset + p.size <= kernel.args_size()));
            }
        }
        prop_assert!(LARGEST_ALLOCATION.get() < ALLOCATION_LIMIT, "{}", sample.name);
    }
}
