//! An image filter: twists a test card, and writes the result to `swirl.png`.

use std::error::Error;
use std::fs::File;

use offramp::{Addressing, Device, Filter, Format, Sampler, Shape};

offramp::include_kernels!("filter");

const SIDE: usize = 512;
const SQUARE: usize = 32;
const ANGLE: f32 = 4.0;
const PICTURE: &str = "swirl.png";
/// A GPU blends with weights of 8 bits, so a colour may be off by this much in 255.
const TOLERANCE: f32 = 2.0;

type Pixel = [u8; 4];

fn main() -> Result<(), Box<dyn Error>> {
    let device = Device::best()?;
    let (kernels, queue) = (Kernels::new(device)?, device.queue()?);

    let card: Vec<Pixel> = (0..SIDE * SIDE).map(|i| test_card(i % SIDE, i / SIDE)).collect();
    let source = queue.upload_image(Shape::d2(SIDE, SIDE), Format::RGBA8, &card)?;
    let mut result = device.image(source.shape(), source.format())?;
    let sampler = Sampler::pixels(Addressing::ClampToEdge, Filter::Linear);
    kernels.swirl(&queue, [SIDE, SIDE], &source, sampler, ANGLE, &mut result)?;
    let pixels: Vec<Pixel> = queue.download_image(&result)?;

    for (i, pixel) in pixels.iter().enumerate() {
        let wanted = swirl_on_host(i % SIDE, i / SIDE);
        let is_close =
            |channel: usize| (f32::from(pixel[channel]) - wanted[channel]).abs() <= TOLERANCE;
        assert!((0..4).all(is_close), "pixel {i} is {pixel:?}, not {wanted:?}");
    }

    let mut encoder = png::Encoder::new(File::create(PICTURE)?, SIDE as u32, SIDE as u32);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    writer.finish()?;
    println!("wrote {PICTURE} on {device}");
    Ok(())
}

/// A chequerboard of cream and a gradient.
fn test_card(x: usize, y: usize) -> Pixel {
    let ramp = |position: usize| (position * 200 / SIDE) as u8;
    match (x / SQUARE + y / SQUARE) % 2 {
        0 => [250, 245, 230, 255],
        _ => [30 + ramp(x), 40 + ramp(y) / 2, 220 - ramp(x), 255],
    }
}

/// What the kernel and the sampler should give for one pixel.
fn swirl_on_host(x: usize, y: usize) -> [f32; 4] {
    let centre = SIDE as f32 / 2.0;
    let [dx, dy] = [x, y].map(|position| position as f32 + 0.5 - centre);
    let nearness = (1.0 - dx.hypot(dy) / centre).max(0.0);
    let (sin, cos) = (ANGLE * nearness * nearness).sin_cos();

    // The two pixels on either side of a position, each with its weight.
    let neighbours = |offset: f32| {
        let position = centre + offset - 0.5;
        let (before, weight) = (position.floor(), position - position.floor());
        [(before, 1.0 - weight), (before + 1.0, weight)]
            .map(|(pixel, weight)| ((pixel as usize).min(SIDE - 1), weight))
    };
    let mut colour = [0.0; 4];
    for (row, row_weight) in neighbours(dy * cos + dx * sin) {
        for (column, column_weight) in neighbours(dx * cos - dy * sin) {
            for (sum, channel) in colour.iter_mut().zip(test_card(column, row)) {
                *sum += f32::from(channel) * row_weight * column_weight;
            }
        }
    }
    colour
}
