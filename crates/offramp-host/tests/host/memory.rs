use std::fs;
use std::path::Path;

use offramp_core::{Command, ErrorKind, MemoryKind, Rect};

use crate::support::{Rig, address};

fn numbered(len: usize) -> Vec<u8> {
    let mut bytes = Vec::from_iter(0..251).repeat(len.div_ceil(251));
    bytes.truncate(len);
    bytes
}

/// Lengths on each side of every threshold: one piece, several, and past the cache.
fn lengths(rig: &Rig) -> [usize; 5] {
    [1, 100, 65_537, 1_000_003, rig.host.info().cache_size as usize + 77]
}

#[test]
fn allocations_are_aligned_and_writable_to_their_ends() {
    let host = offramp_host::with_threads(1);
    for size in [1, 4097, (2 << 20) - 1, 2 << 20, (6 << 20) + 1].repeat(8) {
        let block = host.allocate(MemoryKind::Device, size).unwrap();
        assert_eq!(block % 256, 0);
        // SAFETY: both bytes are inside the block, which is then unused.
        unsafe {
            (block as *mut u8).write_volatile(1);
            (block as *mut u8).add(size - 1).write_volatile(1);
            host.free(MemoryKind::Device, block, size);
        }
    }
    for size in [1 << 56, usize::MAX] {
        let error = host.allocate(MemoryKind::Pinned, size).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfMemory);
    }
}

#[test]
fn large_allocations_ask_for_huge_pages() {
    if !Path::new("/sys/kernel/mm/transparent_hugepage").exists() {
        return eprintln!("skipped: this kernel has no transparent huge pages");
    }
    const SIZE: usize = 4 << 20;
    let host = offramp_host::with_threads(1);
    let block = host.allocate(MemoryKind::Device, SIZE).unwrap();
    let holds_block = |line: &str| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let [start, end] = [start, end].map(|text| u64::from_str_radix(text, 16).ok());
        Some((start?..end?).contains(&block))
    };
    let maps = fs::read_to_string("/proc/self/smaps").unwrap();
    let mut entry = maps.lines().skip_while(|line| holds_block(line) != Some(true));
    let flags = entry.find_map(|line| line.strip_prefix("VmFlags:")).unwrap();
    assert!(flags.split(' ').any(|flag| flag == "hg"), "{flags}");
    // SAFETY: nothing uses the block.
    unsafe { host.free(MemoryKind::Device, block, SIZE) };
}

#[test]
fn copies_move_exactly_their_bytes() {
    let rig = Rig::new(3);
    for len in lengths(&rig) {
        let source = numbered(len + 1);
        let mut target = vec![0xff; len + 6];
        let (dst, src) = (address(target.as_mut_ptr()) + 3, address(source.as_ptr()) + 1);
        rig.run(|queue| rig.submit(queue, Command::Copy { dst, src, len }).unwrap());
        assert!(target == [&[0xff; 3], &source[1..], &[0xff; 3]].concat(), "{len} bytes");
    }
}

#[test]
fn rectangles_leave_the_gaps_between_rows_alone() {
    let rig = Rig::new(3);
    for (width, rows, gap) in [(1, 1, 0), (7, 30_000, 2), (200_001, 3, 5), (1000, 1000, 0)] {
        let source = numbered((width + 2 * gap) * rows);
        let mut target = vec![0xff; (width + gap) * rows];
        let dst = Rect { address: address(target.as_mut_ptr()), pitch: width + gap };
        let src = Rect { address: address(source.as_ptr()), pitch: width + 2 * gap };
        rig.run(|queue| rig.submit(queue, Command::CopyRect { dst, src, width, rows }).unwrap());
        for (got, given) in target.chunks(dst.pitch).zip(source.chunks(src.pitch)) {
            assert!(got == [&given[..width], &vec![0xff; gap]].concat(), "{width}x{rows}");
        }
    }
}

#[test]
fn fills_repeat_patterns_of_any_width() {
    let rig = Rig::new(3);
    for pattern in [vec![7], vec![0; 4], numbered(4), numbered(17), numbered(70_001)] {
        for repeats in lengths(&rig).map(|len| len.div_ceil(pattern.len())) {
            let len = repeats * pattern.len();
            let mut target = vec![0xff; len + 2];
            let fill =
                Command::Fill { dst: address(target.as_mut_ptr()) + 1, pattern: &pattern, len };
            rig.run(|queue| rig.submit(queue, fill).unwrap());
            assert!(target[1..=len] == pattern.repeat(repeats), "{repeats} of {}", pattern.len());
            assert_eq!([target[0], target[len + 1]], [0xff; 2]);
        }
    }
}
