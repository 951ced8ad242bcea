//! Draws the bodies as a telescope would see them.

use std::fs::File;
use std::io::BufWriter;

use crate::galaxies::{Body, scatter};

const WIDTH: usize = 1280;
const HEIGHT: usize = 720;
const PIXELS_PER_UNIT: f32 = 145.0;

type Colour = [f32; 3];

const SKY: Colour = [0.001, 0.0015, 0.004];
const CORE: Colour = [1.0, 0.8, 0.55];
const RIMS: [Colour; 2] = [[0.15, 0.4, 1.0], [1.0, 0.25, 0.2]];

/// The haze round the stars: each layer's radius in pixels, and its light from all of them.
const GLOWS: [(f32, f32); 3] = [(2.5, 5000.0), (7.0, 9000.0), (20.0, 7000.0)];
/// The same for the stars themselves, at their average brightness.
const POINT: (f32, f32) = (0.6, 5000.0);

pub(crate) fn save(bodies: &[Body], path: &str) -> Result<(), png::EncodingError> {
    let mut light = vec![SKY; WIDTH * HEIGHT];
    let per_galaxy = bodies.len() / 2;
    for (index, &Body { position: [x, y, _], .. }) in bodies.iter().enumerate() {
        let column = WIDTH as f32 / 2.0 + x * PIXELS_PER_UNIT;
        let row = HEIGHT as f32 / 2.0 - y * PIXELS_PER_UNIT;
        let outwards = ((index % per_galaxy) as f32 / per_galaxy as f32).powf(0.3);
        let rim = RIMS[index / per_galaxy];
        let colour = [0, 1, 2].map(|i| CORE[i] + (rim[i] - CORE[i]) * outwards);
        // A few stars are far brighter than the rest.
        let point = (POINT.0, POINT.1 * 5.0 * scatter(index + bodies.len()).powi(4));
        for (radius, total) in GLOWS.into_iter().chain([point]) {
            let share = colour.map(|channel| channel * total / bodies.len() as f32);
            add_spot(&mut light, [column, row], radius, share);
        }
    }

    let mut encoder =
        png::Encoder::new(BufWriter::new(File::create(path)?), WIDTH as u32, HEIGHT as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer
        .write_image_data(&light.as_flattened().iter().copied().map(expose).collect::<Vec<_>>())?;
    writer.finish()
}

/// Spreads `colour` over a Gaussian spot.
fn add_spot(light: &mut [Colour], [column, row]: [f32; 2], radius: f32, colour: Colour) {
    let weights = |centre: f32, limit: usize| {
        let reach = 3.5 * radius;
        let pixels = (centre - reach) as usize..limit.min((centre + reach + 1.0) as usize);
        pixels.map(move |pixel| {
            let distance = (pixel as f32 - centre) / radius;
            (pixel, (-0.5 * distance * distance).exp() / (radius * std::f32::consts::TAU.sqrt()))
        })
    };
    let columns: Vec<_> = weights(column, WIDTH).collect();
    for (row, down) in weights(row, HEIGHT) {
        for &(column, across) in &columns {
            let ([red, green, blue], weight) = (&mut light[row * WIDTH + column], down * across);
            *red += colour[0] * weight;
            *green += colour[1] * weight;
            *blue += colour[2] * weight;
        }
    }
}

/// Turns light into a pixel's value: highlights roll off as on film, then the display's gamma.
fn expose(light: f32) -> u8 {
    ((1.0 - (-light).exp()).powf(1.0 / 2.2) * 255.0).round() as u8
}
