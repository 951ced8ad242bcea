//! Reads the LLVM IR that clang writes for OpenCL C.
//!
//! This is not a general reader of LLVM IR. It takes what clang's front end produces before any
//! pass has run, with values left unnamed.

mod attributes;
mod body;
mod call;
mod constant;
mod instruction;
pub(crate) mod lexer;
mod metadata;
mod outline;
#[cfg(test)]
mod tests;
mod types;
mod wide;

use offramp_ir::{FuncId, Function, Global, GlobalId, Linkage, Module, Type};
use rustc_hash::FxHashMap;

use self::attributes::Attributes;
use self::lexer::{Lexer, Token, unescape_text};
use self::outline::{Kind, Outline, Symbol};
use self::types::Ty;
use crate::{Error, Keep, Request, Result};

/// From version 21 clang puts a kernel's body in a function with this before its name, and
/// makes the kernel call that. The two are read as one, so that all versions give the same module.
const KERNEL_BODY_PREFIX: &str = "__clang_ocl_kern_imp_";

/// Reads the definitions in `text` that `request` keeps, and all that they use.
pub(crate) fn module(text: &str, request: &Request<'_>) -> Result<Module> {
    let outline = Outline::new(text)?;
    let mut reader = Reader {
        outline: &outline,
        request,
        module: Module::default(),
        types: FxHashMap::default(),
        functions: FxHashMap::default(),
        globals: FxHashMap::default(),
        files: FxHashMap::default(),
        pending: Vec::new(),
        depth: 0,
    };
    for symbol in &outline.symbols {
        reader.keep_if_wanted(symbol).map_err(|error| error.at(&place(symbol.name)))?;
    }
    while let Some(pending) = reader.pending.pop() {
        match pending {
            Pending::Body(id, text) => body::read(&mut reader, id, text)?,
            Pending::Initialiser(id, ty, mut lexer) => {
                let outcome = reader.initialise(id, &ty, 0, &mut lexer);
                outcome
                    .and_then(|()| reader.finish_variable(id, lexer))
                    .map_err(|error| error.at(&place(&reader.module[id].name)))?;
            }
        }
    }
    let mut module = reader.module;
    crate::resolve_builtins(&mut module)?;
    offramp_ir::verify(&module).map_err(|error| Error::Unreadable(error.to_string()))?;
    Ok(module)
}

fn place(symbol: &str) -> String {
    format!("in `{symbol}`")
}

/// A definition that something refers to, and that has yet to be read.
enum Pending<'a> {
    Body(FuncId, &'a str),
    Initialiser(GlobalId, Ty, Lexer<'a>),
}

struct Reader<'a> {
    outline: &'a Outline<'a>,
    request: &'a Request<'a>,
    module: Module,
    types: FxHashMap<&'a str, Ty>,
    functions: FxHashMap<&'a str, FuncId>,
    globals: FxHashMap<&'a str, GlobalId>,
    /// Indices into the module's files, by the number of a scope's or a file's metadata node.
    files: FxHashMap<&'a str, u32>,
    pending: Vec<Pending<'a>>,
    /// How many types and constants enclose the one being read.
    depth: u32,
}

fn is_kernel(symbol: &Symbol<'_>) -> bool {
    let mut words = symbol.header.split(' ').take_while(|word| !word.starts_with('@'));
    symbol.kind == Kind::Definition && words.any(|word| word == "spir_kernel")
}

impl<'a> Reader<'a> {
    fn keep_if_wanted(&mut self, symbol: &Symbol<'a>) -> Result<()> {
        let is_exported =
            matches!(attributes::linkage(symbol.header), Linkage::Export | Linkage::Weak);
        if !is_exported || symbol.name.starts_with("llvm.") {
            return Ok(());
        }
        match symbol.kind {
            Kind::Variable => self.global(symbol.name).map(drop),
            Kind::Definition if self.request.keep == Keep::Exports || is_kernel(symbol) => {
                self.function(symbol.name).map(drop)
            }
            Kind::Definition | Kind::Declaration => Ok(()),
        }
    }

    /// The function called `name`. The first mention adds its signature and queues its body.
    fn function(&mut self, name: &'a str) -> Result<FuncId> {
        let own_name = name.strip_prefix(KERNEL_BODY_PREFIX).unwrap_or(name);
        if let Some(&id) = self.functions.get(own_name) {
            return Ok(id);
        }
        let symbol = self.outline.symbol(own_name).or_else(|| self.outline.symbol(name));
        let symbol = symbol.filter(|symbol| symbol.kind != Kind::Variable);
        let symbol = symbol.ok_or_else(|| Error::unsupported(format!("`{name}` as a function")))?;

        let mut lexer = Lexer::new(symbol.header);
        attributes::flags(&mut lexer);
        let ret = self.value_type(&mut lexer)?;
        lexer.advance();
        let params = self.params(&mut lexer)?;
        let types: Vec<_> = params.iter().map(|(ty, _)| *ty).collect();
        let mut func = Function::new(unescape_text(own_name), &types, ret);
        let mut body = symbol.body;
        if is_kernel(&symbol) {
            func.kernel = Some(self.kernel_info(&params, lexer)?);
            let inner = self.outline.symbol(&format!("{KERNEL_BODY_PREFIX}{own_name}"));
            body = inner.map_or(body, |inner| inner.body);
        }
        let is_defined = symbol.kind == Kind::Definition;
        func.linkage =
            if is_defined { attributes::linkage(symbol.header) } else { Linkage::Import };
        let id = self.module.add_function(func);
        self.functions.insert(own_name, id);
        if is_defined {
            self.pending.push(Pending::Body(id, body));
        }
        Ok(id)
    }

    fn params(&mut self, lexer: &mut Lexer<'a>) -> Result<Vec<(Type, Attributes)>> {
        lexer.expect(b'(')?;
        let mut params = Vec::new();
        while lexer.next_item(b')') {
            if !lexer.eat_word("...") {
                params.push((self.value_type(lexer)?, self.attributes(lexer)?));
            }
            if let Token::Local(_) = lexer.peek() {
                lexer.advance();
            }
        }
        Ok(params)
    }

    /// The variable called `name`. The first mention adds it and queues its initial value.
    fn global(&mut self, name: &'a str) -> Result<GlobalId> {
        if let Some(&id) = self.globals.get(name) {
            return Ok(id);
        }
        let symbol = self.outline.symbol(name).filter(|symbol| symbol.kind == Kind::Variable);
        let symbol = symbol.ok_or_else(|| Error::unsupported("blocks or pointers to functions"))?;
        let mut lexer = Lexer::new(symbol.header);
        while !matches!(lexer.peek(), Token::Word("addrspace" | "global" | "constant")) {
            if let Token::Word("alias") | Token::End = lexer.advance() {
                return Err(Error::unsupported(format!("the alias `{name}`")));
            }
        }
        let space = types::address_space(&mut lexer)?;
        attributes::flags(&mut lexer);
        let ty = self.ty(&mut lexer)?;
        let mut global = Global::new(unescape_text(name), space, ty.size(), ty.align());
        global.linkage = attributes::linkage(symbol.header);
        let is_defined = global.linkage != Linkage::Import;
        let id = self.module.add_global(global);
        self.globals.insert(name, id);
        if is_defined {
            self.pending.push(Pending::Initialiser(id, ty, lexer));
        }
        Ok(id)
    }

    /// Reads what follows a variable's initial value.
    fn finish_variable(&mut self, id: GlobalId, mut lexer: Lexer<'a>) -> Result<()> {
        while lexer.peek() != Token::End {
            if lexer.peek() == Token::Word("align") {
                self.module[id].align = attributes::alignment(&mut lexer)?;
            } else {
                lexer.advance();
            }
        }
        Ok(())
    }
}
