//! The report of `offramp inspect` as text. What a file does not state is left out.

use std::fmt::{self, Write as _};

use serde_json::Value;

/// A kernel's figures: the key in the report, and the words around the value.
const FIGURES: [(&str, &str, &str); 5] = [
    ("static_local_bytes", "", " bytes of local memory"),
    ("private_bytes", "", " private bytes"),
    ("registers", "", " registers"),
    ("max_group_size", "groups of up to ", ""),
    ("required_group_size", "groups of exactly ", ""),
];

pub(crate) fn text(report: &Value) -> Result<String, fmt::Error> {
    let mut text = String::new();
    let images = list(&report["images"]);
    if images.first().is_none_or(|image| image["format"] != report["format"]) {
        writeln!(text, "{}", word(&report["format"]))?;
    }
    for image in images {
        writeln!(text, "{} for {}", word(&image["format"]), word(&image["target"]))?;
        list(&image["kernels"]).iter().try_for_each(|one| kernel(&mut text, one))?;
        for variable in list(&image["variables"]) {
            let kind = if variable["writable"] == true { "variable" } else { "constant" };
            writeln!(text, "  {kind} {}: size {}", word(&variable["name"]), variable["size"])?;
        }
        for constant in list(&image["spec_constants"]) {
            writeln!(
                text,
                "  specialisation constant {}: size {}",
                constant["id"], constant["size"]
            )?;
        }
        for import in list(&image["imports"]) {
            writeln!(text, "  import {}", word(import))?;
        }
        for hook in ["constructor", "destructor"].into_iter().filter(|hook| !image[hook].is_null())
        {
            writeln!(text, "  {hook} {}", word(&image[hook]))?;
        }
    }
    Ok(text)
}

fn kernel(text: &mut String, kernel: &Value) -> fmt::Result {
    let stated = FIGURES.iter().filter(|(key, ..)| !kernel[key].is_null() && kernel[key] != 0);
    let figures: Vec<_> =
        stated.map(|(key, before, after)| format!("{before}{}{after}", kernel[key])).collect();
    let colon = if figures.is_empty() { "" } else { ": " };
    writeln!(text, "  kernel {}{colon}{}", word(&kernel["name"]), figures.join(", "))?;

    for (index, param) in list(&kernel["params"]).iter().enumerate() {
        write!(text, "    parameter {index}")?;
        for key in ["space", "type", "name"].into_iter().filter(|key| !param[key].is_null()) {
            write!(text, " {}", word(&param[key]))?;
        }
        if !param["offset"].is_null() {
            write!(
                text,
                ": offset {}, size {}, alignment {}",
                param["offset"], param["size"], param["align"]
            )?;
        }
        writeln!(text)?;
    }
    Ok(())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Names come from the file, and must not be able to steer the terminal.
fn word(value: &Value) -> impl fmt::Display {
    value.as_str().unwrap_or_default().escape_debug()
}
