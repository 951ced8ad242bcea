//! Reads the text form.

use rustc_hash::FxHashMap;

use super::body::Body;
use super::lex::{Line, Parsed, parse_hex};
use crate::{
    Access, ArgInfo, ArgKind, Error, FuncId, Function, Global, GlobalId, ImageShape, ImageType,
    KernelInfo, Linkage, Module, Relocation, Result, Space, SpecConstant, Type,
};

/// The id of each function and global, by name.
#[derive(Default)]
pub(super) struct Symbols {
    functions: FxHashMap<String, FuncId>,
    globals: FxHashMap<String, GlobalId>,
}

impl Symbols {
    fn collect(text: &str) -> Self {
        let mut symbols = Self::default();
        let (mut functions, mut globals) = (0.., 0..);
        for mut line in text.lines().map(Line) {
            match (line.word(), line.symbol()) {
                ("func" | "kernel", Ok(name)) => {
                    symbols.functions.extend(functions.next().map(|id| (name, FuncId(id))));
                }
                ("global", Ok(name)) => {
                    symbols.globals.extend(globals.next().map(|id| (name, GlobalId(id))));
                }
                _ => {}
            }
        }
        symbols
    }

    pub(super) fn function(&self, line: &mut Line<'_>) -> Parsed<FuncId> {
        let name = line.symbol()?;
        self.functions.get(&name).copied().ok_or_else(|| format!("no function is called `{name}`"))
    }

    pub(super) fn global(&self, line: &mut Line<'_>) -> Parsed<GlobalId> {
        let name = line.symbol()?;
        self.globals.get(&name).copied().ok_or_else(|| format!("no global is called `{name}`"))
    }
}

/// Reads a module and verifies it. Values and blocks may have any names.
///
/// # Errors
/// [`Error::Syntax`] with the line, or what [`verify`](crate::verify) finds.
pub fn parse(text: &str) -> Result<Module> {
    let text = text.trim_start_matches('\u{feff}');
    let symbols = Symbols::collect(text);
    let mut module = Module::default();
    let mut open = None;
    let syntax = |index: usize, message| Error::Syntax { line: index + 1, message };
    for (index, mut line) in text.lines().map(Line).enumerate() {
        if !line.is_done() {
            parse_line(&mut line, &symbols, &mut module, &mut open)
                .and_then(|()| if line.is_done() { Ok(()) } else { line.expected("nothing more") })
                .map_err(|message| syntax(index, message))?;
        }
    }
    if open.is_some() {
        return Err(syntax(text.lines().count(), "expected `}`".into()));
    }
    crate::verify(&module)?;
    Ok(module)
}

fn parse_line<'a>(
    line: &mut Line<'a>,
    symbols: &Symbols,
    module: &mut Module,
    open: &mut Option<Body<'a>>,
) -> Parsed<()> {
    if let Some(body) = open.take_if(|_| line.eat("}")) {
        module.add_function(body.finish()?);
        return Ok(());
    }
    if let Some(body) = open {
        return body.parse_line(line, symbols);
    }
    match line.word() {
        "file" => module.files.push(line.string()?),
        "spec_constant" => {
            module.spec_constants.push(SpecConstant { id: line.number()?, size: line.number()? });
        }
        "global" => module.globals.push(parse_global(line, symbols)?),
        keyword @ ("func" | "kernel") => {
            let body = parse_header(line, keyword == "kernel")?;
            if line.eat("{") {
                *open = Some(body);
            } else {
                module.add_function(body.finish()?);
            }
        }
        other => return Err(format!("expected `func`, `kernel` or `global`, found `{other}`")),
    }
    Ok(())
}

fn parse_global(line: &mut Line<'_>, symbols: &Symbols) -> Parsed<Global> {
    let (name, space, size) = (line.symbol()?, line.named(Space::from_name)?, line.number()?);
    line.expect("align")?;
    let mut global = Global::new(name, space, size, line.number()?);
    global.linkage = line.maybe(Linkage::from_name).unwrap_or(Linkage::Internal);
    if line.eat("=") {
        global.init = line.named(parse_hex)?;
    }
    while line.eat("address(") {
        let (offset, target, addend) = (line.number()?, symbols.global(line)?, line.number()?);
        global.relocations.push(Relocation { offset, target, addend });
        line.expect(")")?;
    }
    Ok(global)
}

fn parse_header<'a>(line: &mut Line<'a>, is_kernel: bool) -> Parsed<Body<'a>> {
    let name = line.symbol()?;
    line.expect("(")?;
    let params = line.list(|line| {
        let name = line.word();
        line.expect(":")?;
        Ok((name, line.ty()?))
    })?;
    line.expect(")")?;
    let (names, types): (Vec<_>, Vec<_>) = params.into_iter().unzip();
    let mut func =
        Function::new(name, &types, if line.eat("->") { line.ty()? } else { Type::VOID });
    let usual = if is_kernel { Linkage::Export } else { Linkage::Internal };
    func.linkage = line.maybe(Linkage::from_name).unwrap_or(usual);
    func.kernel = is_kernel.then(KernelInfo::default);
    Ok(Body::new(func, &names))
}

/// Reads the rest of a line that describes a kernel, or gives `false` if `keyword` starts none.
pub(super) fn parse_attribute(
    keyword: &str,
    line: &mut Line<'_>,
    info: &mut KernelInfo,
) -> Parsed<bool> {
    let mut size = || Ok::<_, String>(Some([line.number()?, line.number()?, line.number()?]));
    match keyword {
        "required_group_size" => info.required_group_size = size()?,
        "group_size_hint" => info.group_size_hint = size()?,
        "vec_type_hint" => info.vec_type_hint = Some(line.string()?),
        "required_sub_group_size" => info.required_sub_group_size = Some(line.number()?),
        "uniform_groups" => info.uniform_groups = true,
        "arg" => info.args.push(parse_arg(line)?),
        _ => return Ok(false),
    }
    Ok(true)
}

pub(super) fn parse_image_type(line: &mut Line<'_>) -> Parsed<ImageType> {
    let (shape, depth) = (line.named(ImageShape::from_name)?, line.eat("depth"));
    Ok(ImageType { shape, depth, access: line.named(Access::from_name)? })
}

fn parse_arg(line: &mut Line<'_>) -> Parsed<ArgInfo> {
    let (word, open) = (line.word(), line.eat("("));
    let kind = match word {
        "value" => ArgKind::Value { size: line.number()?, align: line.number()? },
        "pointer" => ArgKind::Pointer(line.named(Space::from_name)?),
        "image" => ArgKind::Image,
        "sampler" => ArgKind::Sampler,
        _ => return Err(format!("`{word}` is no kind of argument")),
    };
    let image = (kind == ArgKind::Image).then(|| parse_image_type(line)).transpose()?;
    if open {
        line.expect(")")?;
    }
    let (name, type_name, access) =
        (line.string()?, line.string()?, line.named(Access::from_name)?);
    Ok(ArgInfo {
        name,
        type_name,
        access,
        image,
        qualifiers: line.flags("+"),
        ..ArgInfo::new(kind)
    })
}
