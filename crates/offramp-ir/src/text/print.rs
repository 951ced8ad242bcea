//! Writes the text form.

use std::fmt::{self, Display, Formatter};

use rustc_hash::FxHashSet;

use crate::{
    ArgInfo, ArgKind, Function, Global, ImageType, Inst, KernelInfo, Linkage, Module, Op, Type,
    Value,
};

/// The text of each symbol. Without a module, symbols print as their ids.
#[derive(Default)]
struct Names {
    functions: Vec<String>,
    globals: Vec<String>,
}

impl Names {
    /// Internal symbols may share a name, so later ones get a suffix.
    fn new(module: &Module) -> Self {
        let mut taken = FxHashSet::default();
        let mut unique = |name: &String| {
            let mut text = name.clone();
            while !taken.insert(text.clone()) {
                text = format!("{text}.{}", taken.len());
            }
            symbol(&text)
        };
        let functions = module.functions.iter().map(|func| unique(&func.name)).collect();
        let globals = module.globals.iter().map(|global| unique(&global.name)).collect();
        Self { functions, globals }
    }
}

fn lookup(names: &[String], index: usize, id: impl Display) -> String {
    names.get(index).cloned().unwrap_or_else(|| format!("@{id}"))
}

fn symbol(name: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_.$".contains(c);
    if !name.is_empty() && name.chars().all(plain) {
        format!("@{name}")
    } else {
        format!("@{}", quoted(name))
    }
}

/// Quotes `text`, with `\XX` for each byte that is not plain.
fn quoted(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:02x}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

fn joined<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

fn flag_words<F: bitflags::Flags>(flags: &F, prefix: &str) -> String {
    flags.iter_names().map(|(name, _)| format!("{prefix}{}", name.to_lowercase())).collect()
}

fn lane(ty: Type, bits: u64) -> String {
    match ty.float_from_bits(bits) {
        number if ty.is_float() && number.is_finite() && ty.bits() == 64 => format!("{number:?}"),
        number if ty.is_float() && number.is_finite() => format!("{:?}", number as f32),
        _ if ty.is_float() => format!("{bits:#x}"),
        _ if ty.is_bool() => bits.to_string(),
        _ => ty.signed(bits).to_string(),
    }
}

fn image_type(image: ImageType) -> String {
    format!("{}{} {}", image.shape, if image.depth { " depth" } else { "" }, image.access)
}

fn operation(op: &Op, names: &Names) -> String {
    let sign = |signed| if signed { "signed" } else { "unsigned" };
    match op {
        Op::Param(index) => format!("param({index})"),
        Op::Const(_) | Op::ConstVector(_) | Op::Undef | Op::GlobalAddr(_) => "constant".into(),
        Op::Slot { size, align } => format!("slot({size} {align})"),
        Op::Phi(blocks) => format!("phi({})", joined(blocks, " ")),
        Op::Unary(op) => op.to_string(),
        Op::Binary(op) => op.to_string(),
        Op::Cast(op) => op.to_string(),
        Op::ICmp(cmp) => format!("icmp({cmp})"),
        Op::FCmp(cmp) => format!("fcmp({cmp})"),
        Op::Extract(lane) => format!("extract({lane})"),
        Op::Insert(lane) => format!("insert({lane})"),
        Op::Shuffle(lanes) => format!("shuffle({})", joined(lanes, " ")),
        Op::Load { align } => format!("load({align})"),
        Op::Store { align } => format!("store({align})"),
        Op::MaskedLoad { align } => format!("masked_load({align})"),
        Op::MaskedStore { align } => format!("masked_store({align})"),
        Op::Gather { align, scale } => format!("gather({align} {scale})"),
        Op::Scatter { align, scale } => format!("scatter({align} {scale})"),
        Op::Atomic(op, order, scope) => format!("atomic({op} {order} {scope})"),
        Op::Fence(order, scope, fences) => {
            format!("fence({order} {scope}{})", flag_words(fences, " "))
        }
        Op::Barrier { execution, memory, fences } => {
            format!("barrier({execution} {memory}{})", flag_words(fences, " "))
        }
        Op::Arg(offset) => format!("argument({offset})"),
        Op::Register(register, dimension) => format!("register({register} {dimension})"),
        Op::IsSpace(space) => format!("is_space({space})"),
        Op::Jump(target) => format!("jump({target})"),
        Op::Branch([if_true, if_false]) => format!("branch({if_true} {if_false})"),
        Op::Switch(table) => {
            let cases = table.cases.iter().zip(&table.targets);
            let cases: String = cases.map(|(case, target)| format!(" {case} {target}")).collect();
            format!("switch({}{cases})", joined(table.targets.last(), ""))
        }
        Op::Call(id) => format!("call({})", lookup(&names.functions, id.index(), id)),
        Op::Ext(op) => format!("ext({op})"),
        Op::Convert(how) => {
            let saturate = if how.saturate { " saturate" } else { "" };
            let (from, to) = (sign(how.from_signed), sign(how.to_signed));
            format!("convert({from} {to} {}{saturate})", how.rounding)
        }
        Op::Query(query, dimension) => format!("query({query} {dimension})"),
        Op::Group(scope, op, None) => format!("group({scope} {op})"),
        Op::Group(scope, op, Some(combine)) => format!("group({scope} {op} {combine})"),
        Op::AsyncCopy { element_bytes } => format!("async_copy({element_bytes})"),
        Op::MemCopy { align } => format!("memcopy({align})"),
        Op::MemSet { align } => format!("memset({align})"),
        Op::Image(op, image) => format!("image({op} {})", image_type(*image)),
        Op::Cpu(op) => format!("cpu({op})"),
        Op::TextureHandle { arg, sampler } => format!("texture_handle({arg} {sampler})"),
        Op::Texture(channel) => format!("texture({channel})"),
        Op::Check(site) => format!("check({site})"),
        _ => joined(BARE.iter().find(|(_, bare)| bare == op).map(|(name, _)| name), ""),
    }
}

/// The operations that have no fixed parts.
pub(super) const BARE: &[(&str, Op)] = &[
    ("fma", Op::Fma),
    ("muladd", Op::MulAdd),
    ("select", Op::Select),
    ("ptradd", Op::PtrAdd),
    ("splat", Op::Splat),
    ("build", Op::Build),
    ("any", Op::Any),
    ("all", Op::All),
    ("static_local", Op::StaticLocal),
    ("dynamic_local", Op::DynamicLocal),
    ("lane_shuffle", Op::LaneShuffle),
    ("lane_ballot", Op::LaneBallot),
    ("return", Op::Return),
    ("unreachable", Op::Unreachable),
    ("dot", Op::Dot),
    ("wait_events", Op::WaitEvents),
    ("extract_dynamic", Op::ExtractDynamic),
    ("insert_dynamic", Op::InsertDynamic),
];

fn operand(func: &Function, value: Value, names: &Names) -> String {
    if value.index() >= func.value_count() {
        return value.to_string();
    }
    let ty = func.ty(value);
    match &func[value].op {
        Op::Const(bits) => format!("{ty} {}", lane(ty, *bits)),
        Op::ConstVector(lanes) => {
            format!("{ty} ({})", joined(lanes.iter().map(|&bits| lane(ty, bits)), " "))
        }
        Op::Undef => format!("{ty} undef"),
        Op::GlobalAddr(id) => format!("{ty} {}", lookup(&names.globals, id.index(), id)),
        _ => value.to_string(),
    }
}

fn instruction(func: &Function, value: Value, names: &Names) -> String {
    let Inst { op, ty, args, flags, loc } = &func[value];
    let mut text = if ty.is_void() { String::new() } else { format!("{value}: {ty} = ") };
    text += &operation(op, names);
    if !args.is_empty() {
        text += " ";
        text += &joined(args.iter().map(|&arg| operand(func, arg, names)), ", ");
    }
    text += &flag_words(flags, " +");
    if loc.line != 0 {
        text += &format!(" #{}:{}", loc.file, loc.line);
    }
    text
}

fn write_arg(f: &mut Formatter<'_>, arg: &ArgInfo) -> fmt::Result {
    let kind = match arg.kind {
        ArgKind::Value { size, align } => format!("value({size} {align})"),
        ArgKind::Pointer(space) => format!("pointer({space})"),
        ArgKind::Image => format!("image({})", joined(arg.image.map(image_type), "")),
        ArgKind::Sampler => "sampler".into(),
    };
    let (name, type_name) = (quoted(&arg.name), quoted(&arg.type_name));
    let qualifiers = flag_words(&arg.qualifiers, " +");
    writeln!(f, "    arg {kind} {name} {type_name} {}{qualifiers}", arg.access)
}

fn write_kernel_info(f: &mut Formatter<'_>, func: &Function, info: &KernelInfo) -> fmt::Result {
    if !info.args.iter().cloned().eq(func.param_types().into_iter().map(ArgInfo::of_type)) {
        info.args.iter().try_for_each(|arg| write_arg(f, arg))?;
    }
    if let Some(size) = info.required_group_size {
        writeln!(f, "    required_group_size {}", joined(size, " "))?;
    }
    if let Some(size) = info.group_size_hint {
        writeln!(f, "    group_size_hint {}", joined(size, " "))?;
    }
    if let Some(name) = &info.vec_type_hint {
        writeln!(f, "    vec_type_hint {}", quoted(name))?;
    }
    if let Some(size) = info.required_sub_group_size {
        writeln!(f, "    required_sub_group_size {size}")?;
    }
    if info.uniform_groups {
        writeln!(f, "    uniform_groups")?;
    }
    Ok(())
}

fn write_function(
    f: &mut Formatter<'_>,
    func: &Function,
    name: &str,
    names: &Names,
) -> fmt::Result {
    let (keyword, usual) = match func.kernel {
        Some(_) => ("kernel", Linkage::Export),
        None => ("func", Linkage::Internal),
    };
    let params = func.params().iter().map(|&param| format!("{param}: {}", func.ty(param)));
    write!(f, "{keyword} {name}({})", joined(params, ", "))?;
    if !func.ret.is_void() {
        write!(f, " -> {}", func.ret)?;
    }
    if func.linkage != usual {
        write!(f, " {}", func.linkage)?;
    }
    if func.is_declaration() {
        return writeln!(f);
    }
    writeln!(f, " {{")?;
    if let Some(info) = &func.kernel {
        write_kernel_info(f, func, info)?;
    }
    for slot in func.slots() {
        writeln!(f, "    {}", instruction(func, slot, names))?;
    }
    for block in func.blocks() {
        writeln!(f, "{block}:")?;
        for &value in &func[block].insts {
            writeln!(f, "    {}", instruction(func, value, names))?;
        }
    }
    writeln!(f, "}}")
}

fn write_global(f: &mut Formatter<'_>, global: &Global, name: &str, names: &Names) -> fmt::Result {
    write!(f, "global {name} {} {} align {}", global.space, global.size, global.align)?;
    if global.linkage != Linkage::Internal {
        write!(f, " {}", global.linkage)?;
    }
    if !global.init.is_empty() {
        f.write_str(" = ")?;
        global.init.iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
    }
    for relocation in &global.relocations {
        let target = lookup(&names.globals, relocation.target.index(), relocation.target);
        write!(f, " address({} {target} {})", relocation.offset, relocation.addend)?;
    }
    writeln!(f)
}

impl Function {
    /// One instruction in the text form, for messages.
    pub fn display_inst(&self, value: Value) -> String {
        instruction(self, value, &Names::default())
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&operation(self, &Names::default()))
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_function(f, self, &symbol(&self.name), &Names::default())
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let names = Names::new(self);
        for file in &self.files {
            writeln!(f, "file {}", quoted(file))?;
        }
        for constant in &self.spec_constants {
            writeln!(f, "spec_constant {} {}", constant.id, constant.size)?;
        }
        for (global, name) in self.globals.iter().zip(&names.globals) {
            write_global(f, global, name, &names)?;
        }
        for (func, name) in self.functions.iter().zip(&names.functions) {
            writeln!(f)?;
            write_function(f, func, name, &names)?;
        }
        Ok(())
    }
}
