//! Graph replay: records a hundred small launches once, and then submits them as one.
//!
//! The launches are generations of Life. A glider moves one cell down and right in every four,
//! which tells where it must be at the end.

use std::time::Instant;

use offramp::{Buffer, Device, Queue, Result};

offramp::include_kernels!("replay");

const SIDE: usize = 16;
const GLIDER: [(usize, usize); 5] = [(1, 0), (2, 1), (0, 2), (1, 2), (2, 2)];
const GENERATIONS: usize = 100;
const ROUNDS: usize = 50;

fn main() -> Result<()> {
    let device = Device::best()?;
    let (kernels, queue) = (Kernels::new(device)?, device.queue()?);
    let mut board = queue.upload(&glider_after(0))?;
    let mut spare = queue.buffer(board.len())?;

    let mut round = |queue: &Queue, board: &mut Buffer<u8>| {
        for _ in 0..GENERATIONS / 2 {
            // SAFETY: both boards have a cell for each work-item, and the kernel wraps every index.
            unsafe {
                kernels.life_unchecked(queue, [SIDE, SIDE], &*board, &mut spare)?;
                kernels.life_unchecked(queue, [SIDE, SIDE], &spare, &mut *board)?;
            }
        }
        Ok(())
    };
    let recording = device.record(|recorder| round(recorder, &mut board))?;
    assert_eq!(queue.download(&board)?, glider_after(0), "recording runs nothing");

    let launched = time(&queue, || round(&queue, &mut board))?;
    assert_eq!(queue.download(&board)?, glider_after(ROUNDS * GENERATIONS));
    let replayed = time(&queue, || queue.replay(&recording))?;
    assert_eq!(queue.download(&board)?, glider_after(2 * ROUNDS * GENERATIONS));

    println!(
        "a generation takes {launched:.2} µs launched and {replayed:.2} µs replayed on {device}"
    );
    Ok(())
}

/// Runs all the rounds, and gives the microseconds for a generation in those after the first.
fn time(queue: &Queue, mut round: impl FnMut() -> Result<()>) -> Result<f64> {
    round()?;
    queue.sync()?;
    let start = Instant::now();
    (1..ROUNDS).try_for_each(|_| round())?;
    queue.sync()?;
    Ok(start.elapsed().as_secs_f64() * 1e6 / ((ROUNDS - 1) * GENERATIONS) as f64)
}

fn glider_after(generations: usize) -> Vec<u8> {
    let moved = |position: usize| (position + generations / 4) % SIDE;
    let mut board = vec![0; SIDE * SIDE];
    for (x, y) in GLIDER {
        board[moved(y) * SIDE + moved(x)] = 1;
    }
    board
}
