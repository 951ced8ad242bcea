//! Recovers the program-scope samplers that clang loses.
//!
//! clang puts such a sampler's value wherever it is passed to a function, and never defines the
//! variable. In `c ? a : b` it loads from that variable all the same. So a second compile passes each
//! one to a function, and the value found there replaces the loads.

use offramp_ir::{Function, ImageOp, Linkage, Module, Op, Type};
use rustc_hash::FxHashMap;

use crate::{Clang, Keep, Request, Result, read};

/// How clang ends the declaration of a sampler.
const DECLARATION_END: &str = r#"constant target("spirv.Sampler"), align 8"#;
/// Starts the name of the kernel that uses a sampler.
const PROBE: &str = "__offramp_probe_";

/// Mends `module`, which was read from `text`. Runs clang only if some sampler is lost.
pub(crate) fn recover(
    clang: &Clang,
    request: &Request<'_>,
    text: &str,
    module: &mut Module,
) -> Result<()> {
    // Variables come before functions.
    let declarations = text.lines().take_while(|line| !line.starts_with("define"));
    let names = declarations.filter_map(lost_sampler);
    let probes: String = names.map(probe).collect();
    if probes.is_empty() {
        return Ok(());
    }
    let source = [request.source, b"\n\n", probes.as_bytes()].concat();
    let request = Request { source: &source, keep: Keep::Kernels, ..*request };
    let probed = read::module(&clang.run(&request, &[])?.text, &request)?;
    let values: FxHashMap<_, _> = probed.functions.iter().filter_map(finding).collect();
    let Module { functions, globals, .. } = module;
    for func in functions.iter_mut().filter(|func| !func.is_declaration()) {
        func.rewrite(|b, value| {
            let load = Some(&b.func[value]).filter(|inst| matches!(inst.op, Op::Load { .. }))?;
            let Op::GlobalAddr(id) = b.func[load.args[0]].op else { return None };
            let bits = *values.get(globals[id.index()].name.as_str())?;
            Some(b.constant(Type::I32, bits))
        });
        func.compact();
    }
    // Nothing uses them now, and no other module has them.
    for global in globals.iter_mut().filter(|global| values.contains_key(global.name.as_str())) {
        global.linkage = Linkage::Internal;
    }
    Ok(())
}

/// The sampler that `line` declares, if code at the end of the source can name it.
fn lost_sampler(line: &str) -> Option<&str> {
    let (name, _) =
        line.strip_prefix('@')?.strip_suffix(DECLARATION_END)?.split_once(" = external")?;
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_').then_some(name)
}

fn probe(name: &str) -> String {
    format!("__kernel void {PROBE}{name}(image1d_t __i) {{ (void)read_imagef(__i, {name}, 0); }}\n")
}

/// The name and bits of the sampler that `func` uses, if it is a probe.
fn finding(func: &Function) -> Option<(&str, u64)> {
    let name = func.name.strip_prefix(PROBE)?;
    let read =
        func.placed().find(|&value| matches!(func[value].op, Op::Image(ImageOp::Sample, _)))?;
    Some((name, func.as_const(func[read].args[1])?))
}
