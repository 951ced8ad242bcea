//! The heat equation on a square plate, cut into one strip of rows for each MPI rank.
//!
//! A step computes a strip's two edge rows first, and sends them to the neighbours while the
//! device works on the interior. The answer has the same bits for any number of ranks.

use std::error::Error;
use std::f64::consts::PI;
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use mpi::datatype::PartitionMut;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Root, Source};
use mpi::{Rank, Threading};
use offramp::Device;

offramp::include_kernels!();

const SIDE: usize = 256;
const STEPS: i32 = 400;
/// The time step, in units of which 0.25 is the limit of stability.
const RATE: f32 = 0.2;
/// The plate starts as the sum of sine waves with these numbers of half periods across and down.
const WAVES: [(f64, f64); 2] = [(1.0, 1.0), (5.0, 8.0)];
const TOLERANCE: f64 = 1e-4;
/// Two edge rows and one between them.
const MIN_ROWS: usize = 3;

fn main() {
    // offramp has threads of its own, and none of them calls MPI.
    let (universe, _) = mpi::initialize_with_threading(Threading::Funneled).expect("MPI starts");
    let world = universe.world();
    if let Err(error) = run(&world) {
        // The other ranks would wait for this one for ever.
        eprintln!("rank {}: {error}", world.rank());
        world.abort(1);
    }
}

fn run(world: &SimpleCommunicator) -> Result<(), Box<dyn Error>> {
    if world.size() as usize > SIDE / MIN_ROWS {
        return Err(format!("{SIDE} rows are enough for {} ranks", SIDE / MIN_ROWS).into());
    }
    let device = Device::for_local_rank()?;
    let rows = rows_of(world, world.rank());
    println!("rank {} has rows {rows:?} on {device}", world.rank());
    let strip = solve(world, device, rows)?;
    gather(world, &strip).map_or(Ok(()), |plate| report(&plate))
}

fn rows_of(world: &SimpleCommunicator, rank: Rank) -> Range<usize> {
    let first = |rank: Rank| rank as usize * SIDE / world.size() as usize;
    first(rank)..first(rank + 1)
}

fn solve(
    world: &SimpleCommunicator,
    device: Device,
    rows: Range<usize>,
) -> offramp::Result<Vec<f32>> {
    let (kernels, queue) = (Kernels::new(device)?, device.queue()?);
    let cells = rows.start * SIDE..rows.end * SIDE;
    let start: Vec<f32> = cells.map(|cell| exact(cell, 0) as f32).collect();
    let edges = [&start[..SIDE], &start[start.len() - SIDE..]].concat();

    let (mut now, mut next) = (queue.upload(&start)?, queue.buffer(start.len())?);
    let mut halo = queue.upload(&exchange(world, &edges))?;
    let mut outgoing = queue.buffer(edges.len())?;
    let count = rows.len() as u32;
    for _ in 0..STEPS {
        kernels.edges(&queue, [SIDE, 2], RATE, count, &halo, &now, &mut next, &mut outgoing)?;
        let edges = queue.read_async(&outgoing)?;
        kernels.interior(&queue, [SIDE, rows.len() - 2], RATE, &now, &mut next)?;
        // This waits only for the edges, so the interior is under way during the exchange.
        let incoming = exchange(world, &edges.wait()?);
        queue.write_async(&mut halo, incoming)?;
        std::mem::swap(&mut now, &mut next);
    }
    queue.download(&now)
}

/// Trades a strip's first and last rows for the rows above and below it.
fn exchange(world: &SimpleCommunicator, edges: &[f32]) -> Vec<f32> {
    let mut halo = vec![0.0; edges.len()];
    let neighbours = [world.rank() - 1, world.rank() + 1];
    let sides = neighbours.into_iter().zip(edges.chunks(SIDE)).zip(halo.chunks_mut(SIDE));
    mpi::request::multiple_scope(2 * neighbours.len(), |scope, requests| {
        for ((rank, edge), row) in sides.filter(|((rank, _), _)| (0..world.size()).contains(rank)) {
            let neighbour = world.process_at_rank(rank);
            requests.add(neighbour.immediate_receive_into(scope, row));
            requests.add(neighbour.immediate_send(scope, edge));
        }
        requests.wait_all(&mut Vec::new());
    });
    halo
}

/// The whole plate, on rank 0.
fn gather(world: &SimpleCommunicator, strip: &[f32]) -> Option<Vec<f32>> {
    let root = world.process_at_rank(0);
    if world.rank() != root.rank() {
        root.gather_varcount_into(strip);
        return None;
    }
    let place = |rows: Range<usize>| ((rows.len() * SIDE) as i32, (rows.start * SIDE) as i32);
    let (counts, starts): (Vec<_>, Vec<_>) =
        (0..world.size()).map(|rank| place(rows_of(world, rank))).unzip();
    let mut plate = vec![0.0; SIDE * SIDE];
    root.gather_varcount_into_root(strip, &mut PartitionMut::new(&mut plate[..], counts, starts));
    Some(plate)
}

fn report(plate: &[f32]) -> Result<(), Box<dyn Error>> {
    let mut hasher = DefaultHasher::new();
    for (cell, &found) in plate.iter().enumerate() {
        let wanted = exact(cell, STEPS);
        let is_close = (f64::from(found) - wanted).abs() <= TOLERANCE;
        if !is_close {
            return Err(format!("cell {cell} is {found}, not {wanted}").into());
        }
        hasher.write_u32(found.to_bits());
    }
    println!("answer {:016x}, within {TOLERANCE} of the exact one", hasher.finish());
    Ok(())
}

/// The temperature of a cell after some steps: each step only scales each wave.
fn exact(cell: usize, steps: i32) -> f64 {
    let [x, y] = [cell % SIDE, cell / SIDE].map(|index| (index + 1) as f64);
    let wave = |(across, down): (f64, f64)| {
        let [across, down] = [across, down].map(|halves| halves * PI / (SIDE + 1) as f64);
        let decay = 1.0 - f64::from(RATE) * (4.0 - 2.0 * across.cos() - 2.0 * down.cos());
        decay.powi(steps) * (across * x).sin() * (down * y).sin()
    };
    WAVES.into_iter().map(wave).sum()
}
