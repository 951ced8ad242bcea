//! Timing, and the rows of the report.

use std::time::{Duration, Instant};

use anyhow::Result;

/// The seconds that one call of `work` takes.
pub(crate) fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64())
}

/// The seconds that one of `count` calls of `work` takes.
pub(crate) fn each_of(count: u32, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    Ok(seconds(|| (0..count).try_for_each(|_| work()))? / f64::from(count))
}

/// The median of `rounds` samples, after one that warms up.
pub(crate) fn median(rounds: usize, mut sample: impl FnMut() -> Result<f64>) -> Result<f64> {
    sample()?;
    Ok(middle((0..rounds).map(|_| sample()).collect::<Result<_>>()?))
}

/// The medians of two measurements that take turns, so that both see the same machine.
pub(crate) fn medians(
    rounds: usize,
    mut ours: impl FnMut() -> Result<f64>,
    mut peer: impl FnMut() -> Result<f64>,
) -> Result<(f64, f64)> {
    let pairs: Vec<(f64, f64)> =
        (0..=rounds).map(|_| Ok((ours()?, peer()?))).collect::<Result<_>>()?;
    let (ours, peer) = pairs[1..].iter().copied().unzip();
    Ok((middle(ours), middle(peer)))
}

fn middle(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The percentage of one core that the whole process uses during `work`.
pub(crate) fn core_use(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let before = processor_time();
    let wall = seconds(work)?;
    Ok(100.0 * (processor_time() - before).as_secs_f64() / wall)
}

fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

pub(crate) fn heading(title: &str, peer: &str) {
    println!("\n{title}\n{:44}{:>12}{peer:>12}{:>14}", "", "offramp", "times faster");
}

pub(crate) fn alone(name: &str, unit: &str, value: f64) {
    println!("{:44}{value:12.3}", format!("{name}, {unit}"));
}

/// A row from two times in seconds, which `show` turns into `unit`.
pub(crate) fn versus(name: &str, unit: &str, (ours, peer): (f64, f64), show: impl Fn(f64) -> f64) {
    println!(
        "{:44}{:12.3}{:12.3}{:14.3}",
        format!("{name}, {unit}"),
        show(ours),
        show(peer),
        peer / ours
    );
}

pub(crate) fn micros(seconds: f64) -> f64 {
    seconds * 1e6
}
