//! Prints the worst error of each math function, in ulp, as a Markdown table.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use offramp::Device;
use offramp_tests::kernels::Kernels;
use offramp_tests::math::{Format, Worst, measure};

/// Measures the math functions against a reference of higher precision.
#[derive(Parser)]
struct Options {
    /// The device to measure.
    #[arg(long, default_value = "host")]
    device: String,
    /// The random samples for each function and type, besides the edge cases.
    #[arg(long, default_value_t = 200_000)]
    samples: usize,
    /// A directory of built kernels.
    #[arg(long)]
    kernels: Option<PathBuf>,
}

fn cell(worst: Option<&Worst>) -> String {
    match worst {
        None => String::new(),
        Some(worst) if worst.limit == 0.0 && worst.error == 0.0 => "exact".into(),
        Some(worst) => format!("{:.2} ({})", worst.error, worst.limit),
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    let (queue, kernels) =
        (Device::find(&options.device)?.queue()?, Kernels::find(options.kernels)?);
    let columns = Format::ALL.map(|format| measure(&queue, &kernels, format, 1, options.samples));
    let columns = columns.into_iter().collect::<Result<Vec<_>>>()?;

    println!("| Function | half | float | double |\n|---|---|---|---|");
    for Worst { name, .. } in &columns[Format::Float as usize] {
        let cells = columns.iter().map(|column| cell(column.iter().find(|row| row.name == *name)));
        println!("| {name} | {} |", cells.collect::<Vec<_>>().join(" | "));
    }
    let failed: Vec<_> = columns.iter().flatten().filter(|row| row.error > row.limit).collect();
    ensure!(failed.is_empty(), "past their limits: {failed:#?}");
    Ok(())
}
