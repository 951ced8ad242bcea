//! The physics in plain Rust: where the bodies start, and what one step should do to them.
//! The gravitational constant, and each galaxy's mass and radius, are 1.

use std::f32::consts::PI;

pub(crate) const TIME_STEP: f32 = 0.055;
/// Added to each squared distance, so that close bodies do not fling each other away.
pub(crate) const SOFTENING_SQUARED: f32 = 0.04;

/// The share of a galaxy's mass in its disc. The rest is one body at its centre.
const DISC_MASS: f32 = 0.04;
const DISC_THICKNESS: f32 = 0.02;
/// What rounding in `f32` may add to a position or velocity in one step, and more for each body.
const TOLERANCE: f64 = 5e-6;
const TOLERANCE_PER_BODY: f64 = 3e-8;
/// Every body is checked up to this many, and an even sample of this size beyond.
const MOST_CHECKED: usize = 8192;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Body {
    pub(crate) position: [f32; 3],
    pub(crate) velocity: [f32; 3],
    pub(crate) mass: f32,
}

/// Two spinning discs about to pass close by: one is the first half of the bodies and the other
/// the second, each from its centre outwards.
pub(crate) fn on_collision_course(count: usize) -> Vec<Body> {
    let centre = |side: f32| Body {
        position: [-1.6 * side, -side, 0.0],
        velocity: [0.47 * side, -0.1 * side, 0.0],
        mass: 1.0 - DISC_MASS,
    };
    galaxy(centre(1.0), 0.2, count / 2).chain(galaxy(centre(-1.0), -0.7, count / 2)).collect()
}

/// Stars in circular orbits round `centre`, in a disc that is tilted about the x axis.
fn galaxy(centre: Body, tilt: f32, count: usize) -> impl Iterator<Item = Body> {
    let star = move |index: usize| {
        let inside = index as f32 / count as f32;
        let radius = inside.powf(0.7);
        let enclosed = centre.mass + DISC_MASS * inside;
        let speed = radius * (enclosed / (radius * radius + SOFTENING_SQUARED).powf(1.5)).sqrt();
        let (sin, cos) = (2.0 * PI * scatter(2 * index)).sin_cos();
        let height = DISC_THICKNESS * (scatter(2 * index + 1) - 0.5);
        let place = |[x, y, z]: [f32; 3], [cx, cy, cz]: [f32; 3]| {
            [cx + x, cy + y * tilt.cos() - z * tilt.sin(), cz + y * tilt.sin() + z * tilt.cos()]
        };
        Body {
            position: place([radius * cos, radius * sin, height], centre.position),
            velocity: place([-speed * sin, speed * cos, 0.0], centre.velocity),
            mass: DISC_MASS / count as f32,
        }
    };
    std::iter::once(centre).chain((1..count).map(star))
}

/// A number from 0 to 1 that looks random, and is the same in every run.
pub(crate) fn scatter(seed: usize) -> f32 {
    let mix = |x: u64, _| (x ^ x >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((0..3).fold(seed as u64 + 1, mix) >> 40) as f32 / (1 << 24) as f32
}

/// Checks that `after` is one step on from `before`, computed in `f64`.
pub(crate) fn check_step(before: &[Body], after: &[Body]) -> Result<(), String> {
    let dt = f64::from(TIME_STEP);
    let tolerance = TOLERANCE + TOLERANCE_PER_BODY * before.len() as f64;
    // An odd stride reaches every lane of a vector.
    for index in (0..before.len()).step_by(before.len().div_ceil(MOST_CHECKED) | 1) {
        let (old, new) = (before[index], after[index]);
        for (axis, acceleration) in acceleration(&old, before).into_iter().enumerate() {
            let velocity = f64::from(old.velocity[axis]) + acceleration * dt;
            let position = f64::from(old.position[axis]) + velocity * dt;
            let is_near = |got: f32, wanted: f64| (f64::from(got) - wanted).abs() < tolerance;
            if !is_near(new.velocity[axis], velocity) || !is_near(new.position[axis], position) {
                return Err(format!(
                    "body {index} is {new:?}, but along axis {axis} it should be at {position} \
                     with velocity {velocity}"
                ));
            }
        }
    }
    Ok(())
}

fn acceleration(body: &Body, bodies: &[Body]) -> [f64; 3] {
    let mut total = [0.0; 3];
    for other in bodies {
        let x = f64::from(other.position[0] - body.position[0]);
        let y = f64::from(other.position[1] - body.position[1]);
        let z = f64::from(other.position[2] - body.position[2]);
        let squared = x * x + y * y + z * z + f64::from(SOFTENING_SQUARED);
        let pull = f64::from(other.mass) / (squared * squared.sqrt());
        total = [total[0] + x * pull, total[1] + y * pull, total[2] + z * pull];
    }
    total
}
