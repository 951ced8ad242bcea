//! Tests of images and samplers, against a model written from the OpenCL specification.

mod formats;
mod model;
mod programs;
mod sampling;

use std::fs;
use std::path::Path;

use offramp::{Args, Filter, Image, Kernel, Module, Program, Range};

use self::model::{Color, Picture};
use crate::context::skip;
use crate::kernels::{SOURCES, run};
use crate::{Case, Context, Outcome};

pub(crate) const GROUPS: &[&[Case]] = &[sampling::CASES, formats::CASES, programs::CASES];

const OPTIONS: &str = "-cl-std=CL3.0";
const SOURCE: &str = "images.cl";
/// The SPIR-V of [`SOURCE`] from offramp, from LLVM's back end and from Khronos's translator.
const OWN: &str = "images.spv";
const FROM_CLANG: &str = "images.clang.spv";
const FROM_TRANSLATOR: &str = "images.translator.spv";

/// Writes the source and its SPIR-V into `directory`.
pub(crate) fn build(directory: &Path) -> anyhow::Result<()> {
    let source = fs::read_to_string(Path::new(SOURCES).join("images").join(SOURCE))?;
    fs::write(directory.join(OWN), Module::from_source(&source, OPTIONS)?.to_spirv()?)?;
    fs::write(directory.join(SOURCE), source)?;
    let old_clang = "clang-15 --target=spir64 -Xclang -no-opaque-pointers -emit-llvm -O0";
    let steps = [
        format!("spirv-val --target-env spv1.0 {OWN}"),
        format!("clang-22 --target=spirv64 -O2 {OPTIONS} -c {SOURCE} -o {FROM_CLANG}"),
        format!("{old_clang} {OPTIONS} -c {SOURCE} -o images.bc"),
        format!("llvm-spirv-15 images.bc -o {FROM_TRANSLATOR}"),
    ];
    steps.iter().try_for_each(|step| run(directory, step, &[]))
}

/// A device, and the kernels of [`SOURCE`] on it.
struct Bench<'a> {
    context: &'a Context<'a>,
    program: Program,
}

impl<'a> Bench<'a> {
    fn load(context: &'a Context<'a>, file: &str) -> Outcome<Self> {
        Ok(Self { context, program: context.device.load(&context.kernels.read(file)?)? })
    }

    fn kernel(&self, name: &str) -> Outcome<Kernel> {
        Ok(self.program.kernel(name)?)
    }

    fn upload(&self, picture: &Picture) -> Outcome<Image> {
        Ok(self.context.queue.upload_image(picture.shape(), picture.format, &picture.bytes)?)
    }

    /// Launches a kernel and waits. Every caller passes buffers that are long enough.
    fn run(&self, name: &str, range: impl Into<Range>, args: impl Args) -> Outcome {
        let (kernel, queue) = (self.kernel(name)?, &self.context.queue);
        // SAFETY: the kernels stay within the buffers that their tests give them.
        match unsafe { queue.launch(&kernel, range, args) }.and_then(|()| queue.sync()) {
            Err(error) if self.context.is_double() && error.to_string().contains("not support") => {
                skip("the stand-in for HIP loads AMD code, but cannot run it")
            }
            result => Ok(result?),
        }
    }

    /// How far a colour from 0 to 1 may be off. Texture units keep eight bits of each weight.
    fn tolerance(&self, filter: Filter) -> f64 {
        match filter {
            Filter::Nearest => 0.0,
            _ if self.context.device.info().platform == "cuda" => 1.0 / 128.0,
            _ => 1e-5,
        }
    }
}

/// Asserts that a colour is within `tolerance`, beyond the 1.5 ulp that a conversion may take.
#[track_caller]
fn assert_near(found: Color, expected: Color, tolerance: f64, what: impl FnOnce() -> String) {
    let is_near = |(found, expected): (&f64, f64)| {
        (found - expected).abs() <= tolerance + 1.5 * f64::from(f32::EPSILON) * expected.abs()
    };
    assert!(found.iter().zip(expected).all(is_near), "{}: {found:?}, not {expected:?}", what());
}
