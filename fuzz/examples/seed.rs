//! Fills `corpus/` from the files in a directory, such as the device suite's built kernels.

use std::path::Path;
use std::{env, fs, io};

use offramp_compiler::spirv::ReadOptions;

/// Larger files slow every mutation down, and reach no more code.
const LARGEST: usize = 48 << 10;

fn main() -> io::Result<()> {
    let source = env::args_os().nth(1).ok_or_else(|| io::Error::other("usage: seed DIRECTORY"))?;
    for file in fs::read_dir(source)? {
        let file = file?;
        if !file.file_type()?.is_file() {
            continue;
        }
        let (name, bytes) = (file.file_name().display().to_string(), fs::read(file.path())?);
        if let Ok(module) = offramp_compiler::read(&bytes, &ReadOptions::default()) {
            let sealed = offramp_fuzz::seal(&bytes);
            add("spirv", &name, &bytes)?;
            add("lowering", &name, &bytes)?;
            add("program-binary", &name, &sealed[..sealed.len() - blake3::OUT_LEN])?;
            add("program-binary", &format!("{name}.ir"), &module.to_bytes())?;
        } else if offramp_binary::identify(&bytes).is_some() {
            add("binary", &name, &bytes)?;
        }
    }
    Ok(())
}

fn add(target: &str, name: &str, bytes: &[u8]) -> io::Result<()> {
    if bytes.len() > LARGEST {
        return Ok(());
    }
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    fs::create_dir_all(&directory)?;
    fs::write(directory.join(name), bytes)
}
