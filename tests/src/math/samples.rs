//! Operands for the math functions: every pair of edge cases, then seeded random ones.

use std::f64::consts::FRAC_PI_2;

use super::Format;

const SEED: u64 = 0x6f66_6672_616d_7021;
const EDGE_INTEGERS: [i32; 11] = [0, 1, -1, 2, -2, 3, -3, 150, -1075, i32::MAX, i32::MIN];

/// The operands of one evaluation.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    /// `x`, `y` and `z`.
    pub reals: [f64; 3],
    /// `n`.
    pub integer: i32,
}

/// The edge cases and `random` more samples. The numbers are not yet rounded to `format`.
pub(super) fn samples(format: Format, random: usize) -> Vec<Sample> {
    let edges = edges(format);
    let mut source = Source { random: fastrand::Rng::with_seed(SEED), format };
    let mut samples = Vec::new();
    for &x in &edges {
        for (&y, &integer) in edges.iter().zip(EDGE_INTEGERS.iter().cycle()) {
            let z = edges[source.random.usize(..edges.len())];
            samples.push(Sample { reals: [x, y, z], integer });
        }
    }
    samples.extend((0..random).map(|_| source.sample()));
    samples
}

fn edges(format: Format) -> Vec<f64> {
    let (epsilon, min_normal) = (2f64.powi(1 - format.precision()), 2f64.powi(1 - format.bias()));
    let largest = (2.0 - epsilon) * 2f64.powi(format.bias());
    let small = [0.0, min_normal * epsilon, min_normal, 0.5 - epsilon / 4.0, 0.5];
    let near_one = [1.0 - epsilon / 2.0, 1.0, 1.0 + epsilon, 1.5, 2.0, 2.5, 3.0];
    let large = [1.0 / epsilon + 1.0, 2.0 / epsilon, largest, f64::INFINITY];
    // Of all doubles, this comes closest to a multiple of pi/2.
    let hardest_angle = 6_381_956_970_095_103.0 * 2f64.powi(797);
    let sizes = small.into_iter().chain(near_one).chain(large).chain([hardest_angle]);
    sizes.flat_map(|size| [size, -size]).chain([f64::NAN]).collect()
}

struct Source {
    random: fastrand::Rng,
    format: Format,
}

impl Source {
    fn sample(&mut self) -> Sample {
        let [x, mut y, mut z] = [(); 3].map(|()| self.real());
        if self.random.u8(..4) == 0 {
            // Powers that span the whole range, and sums that cancel.
            y = (2.0 * self.random.f64() - 1.0) * f64::from(self.format.bias()) / x.abs().log2();
            z = -x * y;
        }
        Sample { reals: [x, y, z], integer: self.random.i32(..) >> self.random.u32(..32) }
    }

    fn real(&mut self) -> f64 {
        let (precision, bias) = (self.format.precision(), self.format.bias());
        let unit = self.random.f64();
        let size = match self.random.u8(..8) {
            0 => (1.0 + unit) * self.power_of_two(1 - bias - precision, bias),
            1 => (1.0 + unit) * self.power_of_two(-precision, precision),
            2 => 1.0 + (unit - 0.5) * self.power_of_two(-precision, 0),
            3 => (unit * self.power_of_two(0, precision)).round() * FRAC_PI_2,
            4 => unit * f64::from(bias + precision),
            5 => unit * 32.0,
            6 => unit * 4.0,
            _ => unit,
        };
        if self.random.bool() { size } else { -size }
    }

    fn power_of_two(&mut self, low: i32, high: i32) -> f64 {
        f64::from(self.random.i32(low..=high)).exp2()
    }
}
