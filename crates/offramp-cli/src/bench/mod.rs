//! `offramp bench`.

mod measure;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result};
use indicatif::{ProgressBar, ProgressStyle};
use offramp::Device;
use serde_json::{Map, Value, json};

use self::measure::{Bench, FIGURES, Figure};
use crate::output::{self, FAINT, STRONG};
use crate::{devices, probe};

const TICK: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The devices to measure, such as `cuda:0` or `cpu` [default: all]
    #[arg(short, long, value_name = "SELECTOR")]
    device: Option<String>,
    /// How long to spend on each figure.
    #[arg(long, value_name = "SECONDS", default_value = "0.5", value_parser = parse_time)]
    time: Duration,
    /// The size of the buffers [default: 256, or four times the cache if that is more]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..))]
    size: Option<u32>,
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

fn parse_time(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.trim().parse()?)?)
}

/// A device that fails is reported, and the others are still measured.
pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let (mut reports, mut status) = (Vec::new(), ExitCode::SUCCESS);
    for device in devices::chosen(args.device.as_deref())? {
        match measure(args, device).with_context(|| device.to_string()) {
            Ok(results) if args.json => reports.push(json(device, &results)),
            Ok(results) => output::show(&text(device, &results))?,
            Err(error) => {
                output::error(&error);
                status = ExitCode::FAILURE;
            }
        }
    }
    if args.json {
        output::json(&json!({ "devices": reports }))?;
    }
    Ok(status)
}

struct Results {
    buffer_bytes: usize,
    /// `None` for what the device does not have.
    values: Vec<(&'static Figure, Option<f64>)>,
}

fn measure(args: &Args, device: Device) -> Result<Results> {
    let bytes = args.size.map(|mebibytes| (mebibytes as usize) << 20);
    let bench = Bench::new(device, &probe::module()?, bytes, args.time)?;
    let style = ProgressStyle::with_template("{prefix} [{bar:24}] {msg}")?.progress_chars("=> ");
    let bar = ProgressBar::new(FIGURES.len() as u64).with_style(style).with_prefix(device.id());
    let bar = bar.with_finish(indicatif::ProgressFinish::AndClear);
    bar.enable_steady_tick(TICK);
    let mut values = Vec::new();
    for (figure, step) in FIGURES.iter().zip(1..) {
        if bar.is_hidden() {
            let (device, steps) = (device.id(), FIGURES.len());
            output::note(format_args!("{device} [{step}/{steps}] {}\n", figure.name));
        }
        bar.set_message(figure.name);
        values.push((figure, (figure.measure)(&bench).context(figure.name)?));
        bar.inc(1);
    }
    Ok(Results { buffer_bytes: bench.bytes, values })
}

fn text(device: Device, results: &Results) -> String {
    let mut text = format!("{STRONG}{}: {}{STRONG:#}\n", device.id(), device.info().name);
    for (Figure { name, method, format, .. }, value) in &results.values {
        let Some(value) = value.map(format) else { continue };
        let (number, unit) = value.split_once(' ').unwrap_or_default();
        text += &format!("  {name:<18}{number:>5} {unit:<9}{FAINT}{method}{FAINT:#}\n");
    }
    text
}

fn json(device: Device, results: &Results) -> Value {
    let mut report = Map::new();
    report.insert("id".into(), device.id().into());
    report.insert("name".into(), device.info().name.as_str().into());
    report.insert("buffer_bytes".into(), results.buffer_bytes.into());
    report.extend(results.values.iter().map(|(figure, value)| (figure.key.into(), json!(value))));
    report.into()
}
