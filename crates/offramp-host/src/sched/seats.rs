//! Deals the units of one command out to threads: equal shares first, then stealing.
//!
//! A thread that keeps its seat from launch to launch keeps its part of the data in its cache.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crossbeam_utils::CachePadded;

/// A thread takes this fraction of its share at a time. What it has taken cannot be stolen, so
/// chunks shrink towards the end.
const CHUNK_DIVISOR: u32 = 8;

/// Every access is relaxed: a share is only numbers, and the team's gate orders all else.
#[derive(Default)]
struct Seat {
    taken: AtomicBool,
    /// The units that nobody has started, as one word so that both ends change atomically.
    share: AtomicU64,
}

fn pack(share: Range<u32>) -> u64 {
    u64::from(share.start) << 32 | u64::from(share.end)
}

fn unpack(word: u64) -> Range<u32> {
    (word >> 32) as u32..word as u32
}

impl Seat {
    /// Removes units from a share that has some. `split` returns those to take and those to leave.
    fn take(&self, split: impl Fn(Range<u32>) -> (Range<u32>, Range<u32>)) -> Option<Range<u32>> {
        let rest = |word| Some(unpack(word)).filter(|s| !s.is_empty()).map(|s| pack(split(s).1));
        let before = self.share.fetch_update(Relaxed, Relaxed, rest).ok()?;
        Some(split(unpack(before)).0)
    }

    fn take_chunk(&self) -> Option<Range<u32>> {
        self.take(|Range { start, end }| {
            let cut = start + (end - start).div_ceil(CHUNK_DIVISOR);
            (start..cut, cut..end)
        })
    }

    fn take_back_half(&self) -> Option<Range<u32>> {
        self.take(|Range { start, end }| {
            let cut = start + (end - start) / 2;
            (cut..end, start..cut)
        })
    }
}

pub(super) struct Seats(Box<[CachePadded<Seat>]>);

impl Seats {
    pub(super) fn new(count: usize) -> Self {
        Self((0..count).map(|_| CachePadded::default()).collect())
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// Shares `units` among the first `count` seats, which nobody is using.
    pub(super) fn deal(&self, units: u32, count: usize) {
        let (each, extra) = (units / count as u32, units as usize % count);
        let mut start = 0;
        for (index, seat) in self.0[..count].iter().enumerate() {
            let end = start + each + u32::from(index < extra);
            seat.taken.store(false, Relaxed);
            seat.share.store(pack(start..end), Relaxed);
            start = end;
        }
    }

    /// Takes the first free seat from `preferred` on. At most `count` threads sit after a deal.
    pub(super) fn sit(&self, preferred: usize, count: usize) -> Chunks<'_> {
        let seats = &self.0[..count];
        let mut order = (0..count).map(|step| (preferred + step) % count);
        let own = order.find(|&index| !seats[index].taken.swap(true, Relaxed));
        Chunks { seats, own: own.expect("there is a seat for each thread let in") }
    }
}

/// The units that one thread is to run. It ends when no seat has any left.
pub(super) struct Chunks<'a> {
    seats: &'a [CachePadded<Seat>],
    own: usize,
}

impl Iterator for Chunks<'_> {
    type Item = Range<u32>;

    fn next(&mut self) -> Option<Range<u32>> {
        let own = &self.seats[self.own];
        loop {
            if let Some(chunk) = own.take_chunk() {
                return Some(chunk);
            }
            let mut others = self.seats[self.own + 1..].iter().chain(&self.seats[..self.own]);
            let stolen = others.find_map(|victim| victim.take_back_half())?;
            if stolen.len() == 1 {
                return Some(stolen);
            }
            // Nobody else writes to an empty share.
            own.share.store(pack(stolen), Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Seats;

    #[test]
    fn every_unit_is_dealt_once_however_many_threads_come() {
        for (units, count, threads) in [(2, 2, 1), (17, 5, 2), (1000, 8, 8), (u32::MAX, 7, 3)] {
            let seats = Seats::new(8);
            seats.deal(units, count);
            let mut hands: Vec<_> = (0..threads).map(|_| seats.sit(3, count)).collect();
            let mut chunks = Vec::new();
            while !hands.is_empty() {
                hands.retain_mut(|hand| hand.next().map(|chunk| chunks.push(chunk)).is_some());
            }
            chunks.sort_by_key(|chunk| chunk.start);
            let end = chunks.iter().try_fold(0, |at, c| (c.start == at).then_some(c.end));
            assert_eq!(end, Some(units));
        }
    }
}
