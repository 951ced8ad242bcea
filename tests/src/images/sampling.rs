//! Every type of image, through every sampler and with none.

use offramp::{Addressing, ChannelOrder, ChannelType, Filter, Format, Range, Shape};

use super::model::{BUFFER, Geometry, Modes, PLANE, Picture, Point, SAMPLED};
use super::{Bench, OWN, assert_near};
use crate::{Context, Outcome, cases};

cases!(images_sampling: nearest, linear, whole_coordinates, one_texel, along_rows, no_sampler, wild_coordinates);

/// Not a whole number of vectors.
const POINTS: usize = 333;
const UNTILED: [Addressing; 3] = [Addressing::None, Addressing::ClampToEdge, Addressing::Border];

/// The samplers with this filter whose results OpenCL defines.
fn all_modes(filter: Filter) -> impl Iterator<Item = Modes> {
    let normalized = move |&addressing| Modes { normalized: true, addressing, filter };
    let pixels = UNTILED.map(|addressing| Modes::pixels(addressing, filter));
    Addressing::ALL.iter().map(normalized).chain(pixels)
}

/// Points on a grid of eighths of a texel, up to two images away if the sampler allows that. A
/// normalised one is moved off the edges of texels, where rounding could take it either way.
pub(super) fn points(geometry: Geometry, modes: Modes) -> Vec<Point> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut coordinate = |axis: usize, is_far: bool| {
        let size = geometry.shape.extent()[axis] as i32;
        let eighths = match modes.addressing {
            Addressing::None => random.i32(4..(8 * size - 4).max(5)),
            _ if is_far => random.i32(-16 * size..24 * size),
            _ => random.i32(-12..8 * size + 12),
        };
        let texels = eighths as f32 / 8.0;
        let is_scaled = modes.normalized && axis < geometry.dimensions;
        if is_scaled { (texels + 1.0 / 16.0) / size as f32 } else { texels }
    };
    let point = |index: usize| {
        let [x, y, z] = [0, 1, 2].map(|axis| coordinate(axis, index.is_multiple_of(3)));
        [x, y, z, 0.0]
    };
    (0..POINTS).map(point).collect()
}

impl Bench<'_> {
    fn sample(
        &self,
        kernel: &str,
        picture: &Picture,
        modes: Modes,
        at: &[Point],
    ) -> Outcome<Vec<Point>> {
        let queue = &self.context.queue;
        let (image, mut out) = (self.upload(picture)?, queue.buffer::<Point>(at.len())?);
        let name = format!("{kernel}_{}", picture.geometry.name);
        self.run(&name, at.len(), (&image, modes.sampler(), &queue.upload(at)?, &mut out))?;
        Ok(queue.download(&out)?)
    }

    fn check_points(&self, kernel: &str, picture: &Picture, modes: Modes, at: &[Point]) -> Outcome {
        for (found, &point) in self.sample(kernel, picture, modes, at)?.into_iter().zip(at) {
            let (expected, tolerance) =
                (picture.sample(modes, point), self.tolerance(modes.filter));
            let what = || format!("{} with {modes:?} at {point:?}", picture.geometry.name);
            assert_near(found.map(f64::from), expected, tolerance, what);
        }
        Ok(())
    }

    pub(super) fn check_sampler(&self, geometry: Geometry, modes: Modes) -> Outcome {
        let picture = Picture::noise(geometry, Format::RGBA8);
        self.check_points("sample", &picture, modes, &points(geometry, modes))
    }

    /// Copies every other texel between two formats, and asks about both images.
    pub(super) fn check_access(&self, geometry: Geometry) -> Outcome {
        let queue = &self.context.queue;
        let from = Picture::noise(geometry, Format::new(ChannelOrder::Bgra, ChannelType::Unorm8));
        let mut to = self.context.device.image(geometry.shape, Format::RGBA32F)?;
        let [width, height, depth] = geometry.shape.extent().map(|size| size as i32);
        let place = |index| [index % width, index / width % height, index / width / height, 0];
        let at: Vec<_> = (0..width * height * depth).step_by(2).map(place).collect();
        let mut facts = queue.buffer::<[i32; 4]>(2)?;
        let args = (&self.upload(&from)?, &mut to, &queue.upload(&at)?, &mut facts);
        self.run(&format!("access_{}", geometry.name), at.len(), args)?;
        assert_eq!(
            queue.download(&facts)?,
            [[width, height, depth, 0], [1; 4]],
            "{}",
            geometry.name
        );
        for (index, found) in (0..).zip(queue.download_image::<Point>(&to)?) {
            let [x, y, z, _] = place(index).map(i64::from);
            let expected = if index % 2 == 0 { from.texel([x, y, z]) } else { [0.0; 4] };
            assert_near(found.map(f64::from), expected, 0.0, || {
                format!("{} {index}", geometry.name)
            });
        }
        Ok(())
    }
}

fn every_sampler(context: &Context, filter: Filter) -> Outcome {
    let bench = Bench::load(context, OWN)?;
    SAMPLED.into_iter().try_for_each(|geometry| {
        all_modes(filter).try_for_each(|modes| bench.check_sampler(geometry, modes))
    })
}

fn nearest(context: &Context) -> Outcome {
    every_sampler(context, Filter::Nearest)
}

fn linear(context: &Context) -> Outcome {
    every_sampler(context, Filter::Linear)
}

fn whole_coordinates(context: &Context) -> Outcome {
    let bench = Bench::load(context, OWN)?;
    for geometry in SAMPLED {
        let picture = Picture::noise(geometry, Format::RGBA8);
        for modes in UNTILED.map(|addressing| Modes::pixels(addressing, Filter::Nearest)) {
            let at: Vec<_> = points(geometry, modes).iter().map(|at| at.map(f32::floor)).collect();
            bench.check_points("sample_whole", &picture, modes, &at)?;
        }
    }
    Ok(())
}

/// Both neighbours of every point are the same texel, or the border.
fn one_texel(context: &Context) -> Outcome {
    let bench = Bench::load(context, OWN)?;
    let geometry = Geometry { shape: Shape::d2(1, 1), ..PLANE };
    all_modes(Filter::Linear).try_for_each(|modes| bench.check_sampler(geometry, modes))
}

/// Rows are stretched, shrunk and reversed, and run over both ends of the image.
fn along_rows(context: &Context) -> Outcome {
    const ITEMS: [usize; 2] = [96, 4];
    let (bench, queue) = (Bench::load(context, OWN)?, &context.queue);
    let picture = Picture::noise(Geometry { shape: Shape::d2(77, 3), ..PLANE }, Format::RGBA8);
    let (image, mut out) =
        (bench.upload(&picture)?, queue.buffer::<[Point; 2]>(ITEMS[0] * ITEMS[1])?);
    let walks = [(0.375f32, -2.0f32), (1.0, -5.25), (1.875, -9.0), (2.125, 0.0), (-1.0, 80.0)];
    for modes in Filter::ALL.iter().map(|&filter| Modes::pixels(Addressing::ClampToEdge, filter)) {
        for (scale, start) in walks {
            let range = Range::new(ITEMS).group([32, 1]);
            bench.run("follow", range, (&image, modes.sampler(), scale, start, &mut out))?;
            for (index, [sampled, shifted]) in queue.download(&out)?.into_iter().enumerate() {
                let (x, y) = (index % ITEMS[0], index / ITEMS[0]);
                let what = || format!("{modes:?} by {scale} at {x}, {y}");
                let point = [start + scale * x as f32, y as f32 - 0.25, 0.0, 0.0];
                let (expected, slack) =
                    (picture.sample(modes, point), bench.tolerance(modes.filter));
                assert_near(sampled.map(f64::from), expected, slack, what);
                let expected = picture.texel([x as i64 - 3, y as i64 - 1, 0]);
                assert_near(shifted.map(f64::from), expected, 0.0, what);
            }
        }
    }
    Ok(())
}

fn no_sampler(context: &Context) -> Outcome {
    let bench = Bench::load(context, OWN)?;
    SAMPLED.into_iter().chain([BUFFER]).try_for_each(|geometry| bench.check_access(geometry))
}

/// Whatever the coordinates, a read gives a texel or the border, and a write outside does nothing.
fn wild_coordinates(context: &Context) -> Outcome {
    const LEVEL: u8 = 51;
    let (bench, queue, volume) = (Bench::load(context, OWN)?, &context.queue, SAMPLED[4]);
    let mut picture = Picture::noise(volume, Format::RGBA8);
    picture.bytes.fill(LEVEL);
    let wild = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, -3e9, 2_147_483_648.0, 0.5];
    let pairs = wild.iter().flat_map(|&x| wild.map(|y| (x, y)));
    let at: Vec<_> = pairs.flat_map(|(x, y)| wild.map(|z| [x, y, z, 0.0])).collect();
    for modes in all_modes(Filter::Nearest).chain(all_modes(Filter::Linear)) {
        let level = f32::from(LEVEL) / 255.0;
        let least = if modes.addressing == Addressing::Border { 0.0 } else { level };
        for (found, point) in bench.sample("sample", &picture, modes, &at)?.iter().zip(&at) {
            let is_from_image = (least - 1e-4..level + 1e-4).contains(&found[0]);
            assert!(is_from_image, "{modes:?} gives {found:?} at {point:?}");
        }
    }

    let [width, height, depth] = volume.shape.extent().map(|size| size as i32);
    let beyond = |size| [-1, size, i32::MIN, i32::MAX, 1 << 30];
    let outside = [
        beyond(width).map(|x| [x, 1, 1, 0]),
        beyond(height).map(|y| [1, y, 1, 0]),
        beyond(depth).map(|z| [1, 1, z, 0]),
    ];
    let (at, mut facts) = (queue.upload(outside.as_flattened())?, queue.buffer::<[i32; 4]>(2)?);
    let mut to = context.device.image(volume.shape, Format::RGBA8)?;
    bench.run(
        "access_image3d_t",
        at.len(),
        (&bench.upload(&picture)?, &mut to, &at, &mut facts),
    )?;
    assert!(queue.download_image::<u8>(&to)?.iter().all(|&byte| byte == 0));
    Ok(())
}
