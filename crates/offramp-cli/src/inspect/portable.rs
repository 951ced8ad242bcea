//! A SPIR-V module, described as one image that runs anywhere.

use anyhow::Result;
use offramp_binary::Format;
use offramp_compiler::Variables;
use offramp_compiler::ir::{ArgKind, Function, Linkage, Space, lower};
use offramp_compiler::spirv::ReadOptions;
use serde_json::{Value, json};

pub(super) fn image(bytes: &[u8]) -> Result<Value> {
    let module = offramp_compiler::read(bytes, &ReadOptions::default())?;
    let kernels = module.kernels().map(|id| kernel(&module[id])).collect::<Result<Vec<_>>>()?;
    let variables = Variables::new(&module)?.symbols.into_iter();
    let variables =
        variables.map(|v| json!({ "name": v.name, "size": v.size, "writable": v.writable }));
    let constants = module.spec_constants.iter().map(|c| json!({ "id": c.id, "size": c.size }));
    let functions = module.functions.iter().filter(|f| f.is_declaration()).map(|f| f.name.as_str());
    let globals =
        module.globals.iter().filter(|g| g.linkage == Linkage::Import).map(|g| g.name.as_str());
    Ok(json!({
        "format": Format::SpirV.to_string(),
        "architecture": "spirv64",
        "target": "any device",
        "kernels": kernels,
        "variables": Value::from_iter(variables),
        "spec_constants": Value::from_iter(constants),
        "imports": Value::from_iter(functions.chain(globals)),
    }))
}

fn kernel(function: &Function) -> Result<Value> {
    let info = function.kernel.clone().unwrap_or_default();
    // A caller's argument block has no room for pointers to local memory.
    let in_block = |kind| kind != ArgKind::Pointer(Space::Local);
    let passed: Vec<_> = info.args.iter().filter(|arg| in_block(arg.kind)).cloned().collect();
    let mut places = lower::lay_out_params(&function.name, &passed)?.into_iter();

    let known = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let params = info.args.iter().map(|arg| {
        let place = if in_block(arg.kind) { places.next() } else { None };
        json!({
            "name": known(&arg.name),
            "type": known(&arg.type_name),
            "space": if let ArgKind::Pointer(space) = arg.kind { Some(space.name()) } else { None },
            "offset": place.map(|place| place.offset),
            "size": place.map(|place| place.size),
            "align": place.map(|place| place.align),
        })
    });
    Ok(json!({
        "name": function.name,
        "params": Value::from_iter(params),
        "required_group_size": info.required_group_size,
    }))
}
