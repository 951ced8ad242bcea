//! Compiles the math library and writes `library/compiled.bin`. Needs clang 22.

mod compile;
mod straighten;

use anyhow::{Context, Result};

fn main() -> Result<()> {
    let (path, bytes) = (compile::directory().join("compiled.bin"), compile::library()?);
    std::fs::write(&path, &bytes).with_context(|| format!("cannot write {}", path.display()))?;
    println!("wrote {} bytes to {}", bytes.len(), path.display());
    Ok(())
}
