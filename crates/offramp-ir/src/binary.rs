//! The compact binary forms. They change with the IR, so they suit caches and embedded data; what
//! must outlive a release is stored as SPIR-V.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::link::{Copier, Source, Symbol};
use crate::{Error, FuncId, Function, Global, GlobalId, Linkage, Module, Result};

/// The last byte is the version.
const MODULE_MAGIC: &[u8] = b"ORIR\x02";
const LIBRARY_MAGIC: &[u8] = b"ORIL\x01";

fn encode(magic: &[u8], data: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(data, magic.to_vec()).expect("writing to memory cannot fail")
}

fn decode<'a, T: Deserialize<'a>>(magic: &[u8], bytes: &'a [u8]) -> Result<T> {
    let unknown = || Error::Decode("it is not of this version of the format".into());
    let bytes = bytes.strip_prefix(magic).ok_or_else(unknown)?;
    postcard::from_bytes(bytes).map_err(|error| Error::Decode(error.to_string()))
}

impl Module {
    /// Whether `bytes` start as those from [`to_bytes`](Self::to_bytes) do.
    pub fn is_encoded(bytes: &[u8]) -> bool {
        bytes.starts_with(MODULE_MAGIC)
    }

    /// The module as bytes. Equal modules give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(MODULE_MAGIC, self)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote, and verifies it.
    ///
    /// # Errors
    /// [`Error::Decode`] or [`Error::Invalid`] if the bytes are anything else.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut module: Self = decode(MODULE_MAGIC, bytes)?;
        crate::verify(&module)?;
        module.functions.iter_mut().for_each(Function::index_constants);
        Ok(module)
    }
}

/// The table of contents of a library. An internal function has an empty name.
#[derive(Debug, Serialize, Deserialize)]
struct Contents<'a> {
    #[serde(borrow)]
    functions: Vec<(&'a str, &'a [u8])>,
    #[serde(borrow)]
    globals: Vec<&'a [u8]>,
}

/// A module whose functions are decoded only when they are used. Its bytes are trusted.
#[derive(Debug)]
pub struct Library<'a> {
    contents: Contents<'a>,
    exports: FxHashMap<&'a str, FuncId>,
}

impl<'a> Library<'a> {
    /// Encodes a verified module, without its source locations.
    pub fn encode(module: &Module) -> Vec<u8> {
        let strip = |func: &Function| {
            let mut func = func.clone();
            func.compact();
            func.values().for_each(|value| func[value].loc = crate::Loc::default());
            encode(&[], &func)
        };
        let bodies: Vec<_> = module.functions.iter().map(strip).collect();
        let globals: Vec<_> = module.globals.iter().map(|global| encode(&[], global)).collect();
        let functions = module.functions.iter().zip(&bodies).map(|(func, body)| {
            let exported = matches!(func.linkage, Linkage::Export | Linkage::Weak);
            (if exported { func.name.as_str() } else { "" }, body.as_slice())
        });
        let globals = globals.iter().map(Vec::as_slice).collect();
        encode(LIBRARY_MAGIC, &Contents { functions: functions.collect(), globals })
    }

    /// Reads the table of contents.
    ///
    /// # Errors
    /// [`Error::Decode`] if [`encode`](Self::encode) did not write the bytes.
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        let contents: Contents<'a> = decode(LIBRARY_MAGIC, bytes)?;
        let names = contents.functions.iter().enumerate().filter(|(_, entry)| !entry.0.is_empty());
        let exports = names.map(|(index, entry)| (entry.0, FuncId::new(index))).collect();
        Ok(Self { contents, exports })
    }

    /// Whether the library defines a function called `name`.
    pub fn exports(&self, name: &str) -> bool {
        self.exports.contains_key(name)
    }

    /// Gives a body to each declaration in `module` that the library exports, and adds whatever
    /// those bodies use.
    ///
    /// # Errors
    /// [`Error::Mismatch`] if a declaration has other types than its definition.
    pub fn resolve(&self, module: &mut Module) -> Result<()> {
        let mut copier = Copier::default();
        let mut declared = Vec::new();
        for id in module.function_ids().filter(|&id| module[id].is_declaration()) {
            if let Some(&export) = self.exports.get(module[id].name.as_str()) {
                copier.request_at(Symbol::Function(export), id.index());
                declared.push((id, module[id].param_types(), module[id].ret));
            }
        }
        copier.run(self, module)?;
        for (id, params, ret) in declared {
            if module[id].param_types() != params || module[id].ret != ret {
                return Err(Error::Mismatch(module[id].name.clone()));
            }
        }
        Ok(())
    }
}

impl Source for Library<'_> {
    fn function(&self, id: FuncId) -> Result<Function> {
        decode(&[], self.contents.functions[id.index()].1)
    }

    fn global(&self, id: GlobalId) -> Result<Global> {
        decode(&[], self.contents.globals[id.index()])
    }
}
