//! Checks that a module obeys the rules that every pass assumes.

mod ext;
mod images;
mod operands;

use crate::cfg::{Cfg, Dominators};
use crate::{ArgKind, Block, Error, Function, Global, Linkage, Module, Op, Result, Space, Value};

/// What a check found wrong.
type Check = std::result::Result<(), String>;

fn require(holds: bool, rule: &str) -> Check {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}

/// Checks every global and function. It accepts any input without panicking.
///
/// # Errors
/// [`Error::Invalid`], naming the first symbol, rule and instruction at fault.
pub fn verify(module: &Module) -> Result<()> {
    for global in &module.globals {
        check_global(global, module).map_err(|message| invalid(&global.name, message))?;
    }
    for func in &module.functions {
        check_signature(func).map_err(|message| invalid(&func.name, message))?;
    }
    for func in &module.functions {
        check_body(func, Some(module)).map_err(|message| invalid(&func.name, message))?;
    }
    Ok(())
}

/// Checks one function, except for its references to other symbols.
///
/// # Errors
/// As [`verify`].
pub fn verify_function(func: &Function) -> Result<()> {
    let checked = check_signature(func).and_then(|()| check_body(func, None));
    checked.map_err(|message| invalid(&func.name, message))
}

fn invalid(symbol: &str, message: String) -> Error {
    Error::Invalid { symbol: symbol.to_owned(), message }
}

fn check_global(global: &Global, module: &Module) -> Check {
    require(global.align.is_power_of_two(), "its alignment is not a power of two")?;
    require(global.space != Space::Generic, "it is in the generic space")?;
    require(global.init.len() as u64 <= global.size, "its initial value is larger than it")?;
    global.relocations.iter().try_for_each(|relocation| {
        let fits = relocation.offset.checked_add(8).is_some_and(|end| end <= global.size);
        require(fits, "its initial value has an address past its end")?;
        let target = module.globals.get(relocation.target.index());
        let valid = target.is_some_and(|target| target.space != Space::Local);
        require(valid, "its initial value points at a local or missing variable")
    })
}

fn check_signature(func: &Function) -> Check {
    for (index, &param) in func.params().iter().enumerate() {
        let valid = param.index() < func.value_count() && func[param].op == Op::Param(index as u32);
        require(valid && !func.ty(param).is_void(), "a parameter is malformed")?;
    }
    let imported = func.linkage == Linkage::Import;
    require(!imported || func.is_declaration(), "it is imported but has a body")?;
    let Some(info) = func.kernel.as_ref().filter(|_| !func.is_declaration()) else { return Ok(()) };
    require(func.ret.is_void(), "a kernel returns nothing")?;
    require(info.args.len() == func.params().len(), "each parameter needs one description")?;
    let empty = info.required_group_size.is_some_and(|size| size.contains(&0));
    require(!empty, "its required group size is zero")?;
    for (index, (arg, ty)) in info.args.iter().zip(func.param_types()).enumerate() {
        let space = ty.space().filter(|_| !ty.is_vector());
        let valid = match arg.kind {
            ArgKind::Value { size, align } => {
                let fits = space == Some(Space::Private) || (!ty.is_ptr() && ty.bytes() <= size);
                fits && align.is_power_of_two()
            }
            ArgKind::Pointer(Space::Private | Space::Generic) => false,
            ArgKind::Pointer(declared) => space == Some(declared),
            ArgKind::Image => {
                space == Some(Space::Global) && arg.image.is_some_and(images::is_valid)
            }
            ArgKind::Sampler => ty == crate::Type::I32,
        };
        if !valid {
            return Err(format!("argument {index} is a {ty}, and cannot be {:?}", arg.kind));
        }
    }
    Ok(())
}

/// Where each placed instruction is.
type Places = Vec<Option<(Block, usize)>>;

fn check_body(func: &Function, module: Option<&Module>) -> Check {
    let places = check_layout(func)?;
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    for block in func.blocks() {
        for &value in &func[block].insts {
            let inst = &func[value];
            let floating = inst.args.iter().filter(|&&arg| func[arg].op.floats());
            std::iter::once(&value)
                .chain(floating)
                .try_for_each(|&each| operands::check(func, each, module))
                .and_then(|()| check_uses(func, value, &places, &cfg, &dominators))
                .map_err(|rule| format!("{rule}, in `{}` of {block}", func.display_inst(value)))?;
        }
    }
    Ok(())
}

/// Checks the shape of blocks and that all indices are in range.
fn check_layout(func: &Function) -> std::result::Result<Places, String> {
    let mut places = vec![None; func.value_count()];
    for block in func.blocks() {
        let insts = &func[block].insts;
        require(!insts.is_empty(), "a block is empty")?;
        for (position, &value) in insts.iter().enumerate() {
            let place = places.get_mut(value.index()).ok_or("an instruction does not exist")?;
            require(place.replace((block, position)).is_none(), "an instruction is placed twice")?;
            let inst = &func[value];
            let exists = |block: Block| block.index() < func.block_count();
            let after_phi = position == 0 || func[insts[position - 1]].op.is_phi();
            let rules = [
                (!inst.op.floats(), "a constant, parameter or slot is in a block"),
                (inst.op.is_terminator() == (position + 1 == insts.len()), "misplaced terminator"),
                (after_phi || !inst.op.is_phi(), "a phi follows another instruction"),
                (inst.args.iter().all(|arg| arg.index() < func.value_count()), "missing operand"),
                (inst.op.targets().iter().all(|&to| exists(to)), "missing target"),
                (inst.incoming().all(|(from, _)| exists(from)), "missing predecessor"),
                (!inst.op.targets().contains(&Block::ENTRY), "a jump goes to the entry block"),
            ];
            if let Some((_, rule)) = rules.iter().find(|(holds, _)| !holds) {
                return Err(format!("{rule}, at {value} = `{}` of {block}", inst.op));
            }
        }
    }
    Ok(places)
}

fn check_uses(
    func: &Function,
    user: Value,
    places: &Places,
    cfg: &Cfg,
    tree: &Dominators,
) -> Check {
    let Some((block, position)) = places[user.index()].filter(|at| cfg.is_reachable(at.0)) else {
        return Ok(());
    };
    let available = |arg: Value, block: Block, position: usize| {
        let defined = places[arg.index()].is_some_and(|(home, at)| {
            if home == block { at < position } else { tree.dominates(home, block) }
        });
        if defined || func[arg].op.floats() {
            return Ok(());
        }
        Err(format!("{arg} is not defined on every path to its use"))
    };
    let inst = &func[user];
    if !inst.op.is_phi() {
        return inst.args.iter().try_for_each(|&arg| available(arg, block, position));
    }
    let mut entries: Vec<_> = inst.incoming().filter(|entry| cfg.is_reachable(entry.0)).collect();
    entries.sort_unstable_by_key(|entry| cfg.position(entry.0));
    let complete = entries.iter().map(|entry| &entry.0).eq(cfg.predecessors(block));
    require(complete && block != Block::ENTRY, "a phi needs one entry for each predecessor")?;
    entries.iter().try_for_each(|&(pred, arg)| available(arg, pred, usize::MAX))
}
