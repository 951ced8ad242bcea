//! The ways that a program can handle images, and the tools that it can come through.

use offramp::{
    Addressing, ChannelOrder, ChannelType, ErrorKind, Filter, Format, Module, Range, Shape,
};

use super::formats::Lanes;
use super::model::{BUFFER, Geometry, Modes, PLANE, Picture, Point, SAMPLED};
use super::sampling::points;
use super::{Bench, FROM_CLANG, FROM_TRANSLATOR, OPTIONS, OWN, SOURCE, assert_near};
use crate::context::skip;
use crate::{Context, Outcome, cases};

cases!(images_programs: constant_samplers, chosen_at_run_time, read_write, source, clang, translator);

const BORDERED: Modes = Modes::pixels(Addressing::Border, Filter::Nearest);
const TILED: Modes =
    Modes { normalized: true, addressing: Addressing::Repeat, filter: Filter::Linear };

impl Bench<'_> {
    fn check_constant_samplers(&self) -> Outcome {
        let (queue, picture) = (&self.context.queue, Picture::noise(PLANE, Format::RGBA32F));
        let at = points(PLANE, TILED);
        let mut out = queue.buffer::<[Point; 2]>(at.len())?;
        let args = (&self.upload(&picture)?, &queue.upload(&at)?, &mut out);
        self.run("constant_samplers", at.len(), args)?;
        for (both, &point) in queue.download(&out)?.into_iter().zip(&at) {
            for (found, modes) in both.into_iter().zip([BORDERED, TILED]) {
                let (expected, slack) =
                    (picture.sample(modes, point), self.tolerance(modes.filter));
                assert_near(found.map(f64::from), expected, slack, || {
                    format!("{modes:?} {point:?}")
                });
            }
        }
        Ok(())
    }

    /// A little of everything that a front end has to understand.
    fn check_front_end(&self) -> Outcome {
        SAMPLED.into_iter().chain([BUFFER]).try_for_each(|geometry| self.check_access(geometry))?;
        SAMPLED.into_iter().try_for_each(|geometry| self.check_sampler(geometry, TILED))?;
        self.check_format(Format::new(ChannelOrder::Rg, ChannelType::I16), Lanes::Int)?;
        self.check_format(Format::new(ChannelOrder::Depth, ChannelType::Unorm16), Lanes::Depth)?;
        self.check_format(Format::RGBA8, Lanes::Half)?;
        self.check_constant_samplers()
    }
}

fn constant_samplers(context: &Context) -> Outcome {
    Bench::load(context, OWN)?.check_constant_samplers()
}

/// Neighbouring work-items take different images, of different formats, and different samplers.
fn chosen_at_run_time(context: &Context) -> Outcome {
    let (bench, queue) = (Bench::load(context, OWN)?, &context.queue);
    let smaller = Geometry { shape: Shape::d2(4, 9), ..PLANE };
    let pictures = [Picture::noise(PLANE, Format::RGBA8), Picture::noise(smaller, Format::R32F)];
    let samplers = [Modes::pixels(Addressing::ClampToEdge, Filter::Linear), BORDERED];
    let at = points(PLANE, BORDERED);
    let mut out = queue.buffer::<Point>(at.len())?;
    let (even, odd) = (bench.upload(&pictures[0])?, bench.upload(&pictures[1])?);
    let args = (&even, &odd, samplers[0].sampler(), &queue.upload(&at)?, &mut out);
    bench.run("choose", at.len(), args)?;
    for (index, found) in queue.download(&out)?.into_iter().enumerate() {
        let (picture, modes) = (&pictures[index % 2], samplers[index / 2 % 2]);
        let (expected, slack) = (picture.sample(modes, at[index]), bench.tolerance(modes.filter));
        assert_near(found.map(f64::from), expected, slack, || format!("work-item {index}"));
    }
    Ok(())
}

fn read_write(context: &Context) -> Outcome {
    const WIDTH: usize = 64;
    let (bench, queue) = (Bench::load(context, OWN)?, &context.queue);
    let start: Vec<i32> = (0..2 * WIDTH as i32).collect();
    let format = Format::new(ChannelOrder::R, ChannelType::I32);
    let mut image = queue.upload_image(Shape::d2(WIDTH, 2), format, &start)?;
    let mut out = queue.buffer::<i32>(WIDTH)?;
    bench.run("in_place", Range::from(WIDTH).group(WIDTH), (&mut image, &mut out))?;
    let expected: Vec<_> = (0..WIDTH).map(|x| 9 * start[WIDTH + (x ^ 1)] + 4).collect();
    assert_eq!(queue.download(&out)?, expected);
    Ok(())
}

fn source(context: &Context) -> Outcome {
    let text = String::from_utf8(context.kernels.read(SOURCE)?)?;
    match Module::from_source(&text, OPTIONS) {
        Err(error) if error.kind() == ErrorKind::Unavailable => skip("there is no clang"),
        module => Bench { context, program: context.device.program(&module?)? }.check_front_end(),
    }
}

fn clang(context: &Context) -> Outcome {
    Bench::load(context, FROM_CLANG)?.check_front_end()
}

fn translator(context: &Context) -> Outcome {
    Bench::load(context, FROM_TRANSLATOR)?.check_front_end()
}
