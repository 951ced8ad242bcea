//! The accuracy of every math function in every width, against a reference of higher precision.

mod reference;
mod samples;

use std::path::Path;

use anyhow::Result;
use offramp::{Module, Queue};

use self::reference::Reference;
pub use self::samples::Sample;
use crate::context::skip;
use crate::kernels::{Kernels, SOURCES, run};
use crate::{Context, Outcome};

crate::cases!(math: halves, floats, doubles, vectors_of_half, vectors_of_float, vectors_of_double);

/// The random samples of a test, besides the edge cases.
const QUICK_SAMPLES: usize = 2000;

/// The width of the vectors that are tested besides scalars.
const VECTOR_LANES: usize = 2;

/// A floating-point type of OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// `half`.
    Half,
    /// `float`.
    Float,
    /// `double`.
    Double,
}

impl Format {
    /// Narrowest first.
    pub const ALL: [Self; 3] = [Self::Half, Self::Float, Self::Double];

    fn name(self) -> &'static str {
        ["half", "float", "double"][self as usize]
    }

    fn precision(self) -> i32 {
        [11, 24, 53][self as usize]
    }

    fn bias(self) -> i32 {
        [15, 127, 1023][self as usize]
    }

    fn file(self, lanes: usize) -> String {
        format!("math-{}{lanes}.spv", self.name())
    }
}

/// The worst result of one function.
#[derive(Clone, Debug)]
pub struct Worst {
    /// The function.
    pub name: String,
    /// The error allowed, in ulp.
    pub limit: f64,
    /// The error found, in ulp.
    pub error: f64,
    /// Where it was found.
    pub sample: Sample,
    /// What the function gave there.
    pub result: f64,
}

/// Builds the kernels and their reference into `directory`.
pub(crate) fn build(directory: &Path) -> Result<()> {
    let sources = format!("{SOURCES}/math");
    let compile = format!("cc -O1 -shared -fPIC -o {}", reference::FILE);
    run(directory, &compile, &[&format!("{sources}/reference.c"), "-lm"])?;
    let source = std::fs::read_to_string(format!("{sources}/evaluate.cl"))?;
    for format in Format::ALL {
        for (lanes, suffix) in [(1, String::new()), (VECTOR_LANES, VECTOR_LANES.to_string())] {
            let (real, is_float) = (format.name(), u8::from(format == Format::Float));
            let options =
                format!("-DREAL={real} -DIS_FLOAT={is_float} -DLANES={suffix} -I \"{sources}\"");
            let spirv = Module::from_source(&source, &options)?.to_spirv()?;
            std::fs::write(directory.join(format.file(lanes)), spirv)?;
        }
    }
    Ok(())
}

/// Runs every function that `format` has, `lanes` at a time, on the edge cases and on `random` more
/// samples.
pub fn measure(
    queue: &Queue,
    kernels: &Kernels,
    format: Format,
    lanes: usize,
    random: usize,
) -> Result<Vec<Worst>> {
    let reference = Reference::load(kernels, format)?;
    let rows = reference.rows();
    let mut samples = samples::samples(format, random);
    samples.resize(samples.len().next_multiple_of(lanes), Sample::default());
    for sample in &mut samples {
        sample.reals = sample.reals.map(|x| reference.nearest(x));
    }

    let kernel = queue.device().load(&kernels.read(&format.file(lanes))?)?.kernel("evaluate")?;
    let upload = |k: usize| queue.upload(&samples.iter().map(|s| s.reals[k]).collect::<Vec<_>>());
    let (x, y, z) = (upload(0)?, upload(1)?, upload(2)?);
    let n = queue.upload(&samples.iter().map(|sample| sample.integer).collect::<Vec<_>>())?;
    let mut results = queue.buffer::<f64>(rows.len() * samples.len())?;
    // SAFETY: each work-item reads `lanes` samples and writes as many results for each row.
    unsafe { queue.launch(&kernel, samples.len() / lanes, (&x, &y, &z, &n, &mut results)) }?;
    let results = queue.download(&results)?;

    let rows = rows.iter().zip(results.chunks(samples.len()));
    let worst = rows.filter_map(|(row, results)| Some((row, row.limit?, results)));
    let worst = worst.map(|(row, limit, results)| {
        let judged = samples.iter().zip(results).filter_map(|(sample, &result)| {
            Some((reference.error(row, sample, result)?, *sample, result))
        });
        let (error, sample, result) = judged
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .ok_or_else(|| anyhow::anyhow!("no sample suits {}", row.name))?;
        Ok(Worst { name: row.name.clone(), limit, error, sample, result })
    });
    worst.collect()
}

fn check(context: &Context, format: Format, lanes: usize) -> Outcome {
    if context.is_double() {
        return skip("the stand-in for HIP cannot run AMD code");
    }
    let mut worst = measure(&context.queue, context.kernels, format, lanes, QUICK_SAMPLES)?;
    worst.retain(|worst| worst.error > worst.limit);
    assert!(worst.is_empty(), "past their limits: {worst:?}");
    Ok(())
}

fn halves(context: &Context) -> Outcome {
    check(context, Format::Half, 1)
}

fn floats(context: &Context) -> Outcome {
    check(context, Format::Float, 1)
}

fn doubles(context: &Context) -> Outcome {
    check(context, Format::Double, 1)
}

fn vectors_of_half(context: &Context) -> Outcome {
    check(context, Format::Half, VECTOR_LANES)
}

fn vectors_of_float(context: &Context) -> Outcome {
    check(context, Format::Float, VECTOR_LANES)
}

fn vectors_of_double(context: &Context) -> Outcome {
    check(context, Format::Double, VECTOR_LANES)
}
