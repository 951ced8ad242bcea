//! Collides two galaxies on every device, from one SPIR-V file, and draws the result.
//!
//! ```text
//! cargo run --release --example nbody [BODIES]
//! ```

mod galaxies;
mod picture;

use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;

use offramp::{Buffer, Device, Kernel, Queue, Range};

use crate::galaxies::{Body, SOFTENING_SQUARED, TIME_STEP};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const MODULE: &[u8] = include_bytes!("nbody.spv");
const PICTURE: &str = "nbody.png";

const DEFAULT_BODIES: usize = 8192;
const MAX_BODIES: usize = 1 << 17;
const STEPS: usize = 114;
const GROUP_SIZE: usize = 64;

/// The bodies on one device.
struct Simulation {
    queue: Queue,
    kernel: Kernel,
    now: Buffer<[f32; 4]>,
    next: Buffer<[f32; 4]>,
    velocities: Buffer<[f32; 4]>,
}

impl Simulation {
    fn new(device: Device, bodies: &[Body]) -> Result<Self> {
        let point = |&Body { position: [x, y, z], mass, .. }: &Body| [x, y, z, mass];
        let points: Vec<_> = bodies.iter().map(point).collect();
        let velocity = |&Body { velocity: [x, y, z], .. }: &Body| [x, y, z, 0.0];
        let velocities: Vec<_> = bodies.iter().map(velocity).collect();

        let queue = device.queue()?;
        Ok(Self {
            kernel: device.load(MODULE)?.kernel("advance")?,
            now: queue.upload(&points)?,
            next: queue.upload(&points)?,
            velocities: queue.upload(&velocities)?,
            queue,
        })
    }

    /// Enqueues one time step.
    fn step(&mut self) -> Result<()> {
        let range = Range::new(self.velocities.len()).group(GROUP_SIZE);
        let args = (TIME_STEP, SOFTENING_SQUARED, &self.now, &mut self.next, &mut self.velocities);
        // SAFETY: each buffer has an element for each work-item. The kernel only reads `now`, and
        // a work-item touches only its own element of the others.
        unsafe { self.queue.launch(&self.kernel, range, args) }?;
        std::mem::swap(&mut self.now, &mut self.next);
        Ok(())
    }

    /// Waits for the steps so far.
    fn bodies(&self) -> Result<Vec<Body>> {
        let points = self.queue.download(&self.now)?;
        let velocities = self.queue.download(&self.velocities)?;
        let body = |([x, y, z, mass], [vx, vy, vz, _]): ([f32; 4], [f32; 4])| Body {
            position: [x, y, z],
            velocity: [vx, vy, vz],
            mass,
        };
        Ok(points.into_iter().zip(velocities).map(body).collect())
    }

    /// Takes one step and checks it against plain Rust. Orbits are chaotic, so a whole run cannot
    /// be compared.
    fn checked_step(&mut self) -> Result<Vec<Body>> {
        let before = self.bodies()?;
        self.step()?;
        let after = self.bodies()?;
        galaxies::check_step(&before, &after)?;
        Ok(after)
    }
}

/// Runs the collision on `device`, prints its rate and returns the bodies at the end.
fn simulate(device: Device, bodies: &[Body]) -> Result<Vec<Body>> {
    let mut simulation = Simulation::new(device, bodies)?;
    simulation.checked_step()?;

    let timed_steps = STEPS - 2;
    let start = Instant::now();
    for _ in 0..timed_steps {
        simulation.step()?;
    }
    simulation.queue.sync()?;
    let seconds = start.elapsed().as_secs_f64();

    let end = simulation.checked_step()?;
    let billions = (timed_steps * bodies.len().pow(2)) as f64 / 1e9;
    println!("{device}: {:.1} billion interactions a second, verified", billions / seconds);
    Ok(end)
}

fn body_count() -> Result<usize> {
    let Some(text) = std::env::args_os().nth(1) else { return Ok(DEFAULT_BODIES) };
    let count = text.to_str().and_then(|text| text.parse().ok());
    let count = count.filter(|count: &usize| (1..=MAX_BODIES).contains(count));
    let count =
        count.ok_or(format!("{text:?} is not a number of bodies from 1 to {MAX_BODIES}"))?;
    Ok(count.next_multiple_of(GROUP_SIZE))
}

fn run() -> Result<()> {
    let bodies = galaxies::on_collision_course(body_count()?);
    println!("{} bodies, {STEPS} steps", bodies.len());
    let best = Device::best()?;
    let end = simulate(best, &bodies).map_err(|error| format!("{best}: {error}"))?;
    for device in Device::all().into_iter().filter(|&device| device != best) {
        simulate(device, &bodies).map_err(|error| format!("{device}: {error}"))?;
    }
    picture::save(&end, PICTURE).map_err(|error| format!("cannot write {PICTURE}: {error}"))?;
    println!("wrote {PICTURE}");
    Ok(())
}

fn main() -> ExitCode {
    if let Err(error) = run() {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use offramp::Device;

    use super::{MODULE, Simulation, galaxies, simulate};

    #[test]
    fn the_module_is_built_from_the_source_beside_it() {
        let output = Command::new("clang-22")
            .args(["--target=spirv64", "-cl-std=CL1.2", "-O2", "-c", "nbody.cl", "-o", "-"])
            .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/nbody"))
            .output()
            .expect("this test needs clang-22");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert!(output.stdout == MODULE, "nbody.spv is stale; nbody.cl says how to rebuild it");
    }

    #[test]
    fn the_host_agrees_with_the_reference() {
        simulate(Device::host().unwrap(), &galaxies::on_collision_course(256)).unwrap();
    }

    #[test]
    fn the_check_notices_one_wrong_body() {
        let before = galaxies::on_collision_course(64);
        let after =
            Simulation::new(Device::host().unwrap(), &before).unwrap().checked_step().unwrap();
        for wrong in [after[9].velocity[1] + 0.001, f32::NAN] {
            let mut after = after.clone();
            after[9].velocity[1] = wrong;
            assert!(galaxies::check_step(&before, &after).unwrap_err().contains("body 9"));
        }
    }
}
