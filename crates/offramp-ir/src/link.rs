//! Joining modules, and taking parts of them.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::{Error, FuncId, Function, Global, GlobalId, Linkage, Module, Op, Result};

/// A function or a global.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    Function(FuncId),
    Global(GlobalId),
}

impl Symbol {
    fn index(self) -> usize {
        match self {
            Self::Function(id) => id.index(),
            Self::Global(id) => id.index(),
        }
    }
}

/// Replaces the index of each symbol that `func` uses. Removed instructions are dropped first.
pub(crate) fn renumber_function(func: &mut Function, mut map: impl FnMut(Symbol) -> usize) {
    func.compact();
    for value in func.values() {
        match &mut func[value].op {
            Op::Call(id) => *id = FuncId::new(map(Symbol::Function(*id))),
            Op::GlobalAddr(id) => *id = GlobalId::new(map(Symbol::Global(*id))),
            _ => {}
        }
    }
    func.index_constants();
}

fn renumber_global(global: &mut Global, mut map: impl FnMut(Symbol) -> usize) {
    for relocation in &mut global.relocations {
        relocation.target = GlobalId::new(map(Symbol::Global(relocation.target)));
    }
}

/// Somewhere that symbols can be copied from.
pub(crate) trait Source {
    fn function(&self, id: FuncId) -> Result<Function>;
    fn global(&self, id: GlobalId) -> Result<Global>;
}

impl Source for Module {
    fn function(&self, id: FuncId) -> Result<Function> {
        Ok(self[id].clone())
    }

    fn global(&self, id: GlobalId) -> Result<Global> {
        Ok(self[id].clone())
    }
}

/// Copies symbols, and all that they use, into another module.
#[derive(Default)]
pub(crate) struct Copier {
    index: FxHashMap<Symbol, usize>,
    pending: Vec<(Symbol, usize)>,
}

impl Copier {
    /// Asks for `symbol` to be copied over the entry at `index`.
    pub(crate) fn request_at(&mut self, symbol: Symbol, index: usize) {
        self.index.insert(symbol, index);
        self.pending.push((symbol, index));
    }

    /// Asks for `symbol` to be copied, and says where it will be.
    fn request(&mut self, symbol: Symbol, into: &mut Module) -> usize {
        if let Some(&index) = self.index.get(&symbol) {
            return index;
        }
        let index = match symbol {
            Symbol::Function(_) => {
                into.add_function(Function::new("", &[], crate::Type::VOID)).index()
            }
            Symbol::Global(_) => {
                into.add_global(Global::new("", crate::Space::Global, 0, 1)).index()
            }
        };
        self.request_at(symbol, index);
        index
    }

    pub(crate) fn run(&mut self, from: &impl Source, into: &mut Module) -> Result<()> {
        while let Some((symbol, index)) = self.pending.pop() {
            match symbol {
                Symbol::Function(id) => {
                    let mut func = from.function(id)?;
                    renumber_function(&mut func, |used| self.request(used, into));
                    into.functions[index] = func;
                }
                Symbol::Global(id) => {
                    let mut global = from.global(id)?;
                    renumber_global(&mut global, |used| self.request(used, into));
                    into.globals[index] = global;
                }
            }
        }
        Ok(())
    }
}

impl Module {
    /// A module of `roots`, which come first and in order, the `globals` likewise, and all that
    /// they use.
    pub fn extract(&self, roots: &[FuncId], globals: &[GlobalId]) -> Self {
        let (files, spec_constants) = (self.files.clone(), self.spec_constants.clone());
        let mut part = Self { files, spec_constants, ..Self::default() };
        let mut copier = Copier::default();
        let functions = roots.iter().map(|&id| Symbol::Function(id));
        for symbol in functions.chain(globals.iter().map(|&id| Symbol::Global(id))) {
            copier.request(symbol, &mut part);
        }
        copier.run(self, &mut part).expect("copying from a module cannot fail");
        part
    }

    /// Checks that every function and global has a definition.
    ///
    /// # Errors
    /// [`Error::Unresolved`] for the first that has none.
    pub fn require_definitions(&self) -> Result<()> {
        let functions = self.functions.iter().filter(|func| func.is_declaration());
        let globals = self.globals.iter().filter(|global| global.linkage == Linkage::Import);
        let mut missing =
            functions.map(|func| &func.name).chain(globals.map(|global| &global.name));
        missing.next().map_or(Ok(()), |name| Err(Error::Unresolved(name.clone())))
    }

    fn append(&mut self, mut other: Self) {
        let shift = |symbol: Symbol| match symbol {
            Symbol::Function(id) => id.index() + self.functions.len(),
            Symbol::Global(id) => id.index() + self.globals.len(),
        };
        for func in &mut other.functions {
            renumber_function(func, shift);
            for value in func.values() {
                let file = &mut func[value].loc.file;
                *file = file.saturating_add(self.files.len() as u32);
            }
        }
        other.globals.iter_mut().for_each(|global| renumber_global(global, shift));
        self.functions.append(&mut other.functions);
        self.globals.append(&mut other.globals);
        self.files.append(&mut other.files);
        self.spec_constants.append(&mut other.spec_constants);
    }
}

/// For each entry, the index of the one that its name stands for.
fn resolve<'a>(entries: impl Iterator<Item = (&'a str, Linkage)> + Clone) -> Result<Vec<usize>> {
    let rank =
        |linkage| [Linkage::Import, Linkage::Weak].iter().take_while(|&&l| l != linkage).count();
    let mut best = FxHashMap::default();
    for (index, (name, linkage)) in entries.clone().enumerate() {
        match best.entry(name) {
            _ if linkage == Linkage::Internal => {}
            Entry::Vacant(entry) => _ = entry.insert((index, linkage)),
            Entry::Occupied(entry) if [entry.get().1, linkage] == [Linkage::Export; 2] => {
                return Err(Error::Duplicate(name.to_owned()));
            }
            Entry::Occupied(mut entry) if rank(linkage) > rank(entry.get().1) => {
                entry.insert((index, linkage));
            }
            Entry::Occupied(_) => {}
        }
    }
    let choose = |(index, (name, linkage))| match linkage {
        Linkage::Internal => index,
        _ => best[name].0,
    };
    Ok(entries.enumerate().map(choose).collect())
}

/// Joins verified modules, binding each import to the export of its name. Imports that nothing
/// exports stay imports. Internal symbols that nothing uses are dropped.
///
/// # Errors
/// [`Error::Duplicate`] or [`Error::Mismatch`].
pub fn link(modules: impl IntoIterator<Item = Module>) -> Result<Module> {
    let mut all = Module::default();
    modules.into_iter().for_each(|module| all.append(module));
    let linkage =
        |func: &Function| if func.is_declaration() { Linkage::Import } else { func.linkage };
    let functions = resolve(all.functions.iter().map(|func| (func.name.as_str(), linkage(func))))?;
    let globals = resolve(all.globals.iter().map(|global| (global.name.as_str(), global.linkage)))?;
    for (func, &chosen) in all.functions.iter().zip(&functions) {
        let chosen = &all.functions[chosen];
        if func.ret != chosen.ret || func.param_types() != chosen.param_types() {
            return Err(Error::Mismatch(func.name.clone()));
        }
    }
    for (global, &chosen) in all.globals.iter().zip(&globals) {
        if global.space != all.globals[chosen].space {
            return Err(Error::Mismatch(global.name.clone()));
        }
    }
    let bind = |symbol: Symbol| match symbol {
        Symbol::Function(_) => functions[symbol.index()],
        Symbol::Global(_) => globals[symbol.index()],
    };
    all.functions.iter_mut().for_each(|func| renumber_function(func, bind));
    all.globals.iter_mut().for_each(|global| renumber_global(global, bind));

    let exported = |linkage| matches!(linkage, Linkage::Export | Linkage::Weak);
    let is_root = |func: &Function| {
        exported(linkage(func)) || (func.kernel.is_some() && !func.is_declaration())
    };
    let roots =
        all.function_ids().filter(|&id| functions[id.index()] == id.index() && is_root(&all[id]));
    let variables =
        (0..globals.len()).filter(|&id| globals[id] == id && exported(all.globals[id].linkage));
    Ok(all.extract(&roots.collect::<Vec<_>>(), &variables.map(GlobalId::new).collect::<Vec<_>>()))
}
