//! Prints the IR of an OpenCL C file: `translate FILE [BUILD OPTIONS]`.

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use offramp_clc::{Clang, Options, Profile, Request};

fn translate() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = PathBuf::from(arguments.next().ok_or("usage: translate FILE [BUILD OPTIONS]")?);
    let options = Options::parse(&arguments.collect::<Vec<_>>().join(" "))?;
    let (source, profile) = (std::fs::read(&path)?, Profile::default());
    let request = Request { path: Some(&path), ..Request::new(&source, &options, &profile) };
    let compiled = Clang::find()?.compile(&request)?;
    eprint!("{}", compiled.log);
    print!("{}", compiled.module);
    Ok(())
}

fn main() -> ExitCode {
    translate()
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
