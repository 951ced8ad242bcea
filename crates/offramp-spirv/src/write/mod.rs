//! IR to SPIR-V. The IR's pointers have no type, so each is a pointer to bytes here, and is cast
//! where it is used.

mod body;
mod encode;
mod globals;
mod handles;
mod images;
mod kernels;
mod legalize;
mod memory;
mod sync;
mod types;

use offramp_ir::{BinaryOp, ExtOp, Flags, Function, Linkage, Module, Op, Scalar, UnaryOp};
use spirv::{Decoration, Op as Spv};

use self::encode::{Id, Output, Section, string};
use self::handles::Handles;
use crate::error::{Result, error};
use crate::{mapping, notes};

/// Writes a module as SPIR-V for OpenCL, little-endian. Equal modules give equal bytes.
///
/// # Errors
/// If the module fails the IR's verifier, or holds something that only kernel lowering makes.
pub fn write(module: &Module) -> Result<Vec<u8>> {
    offramp_ir::verify(module).map_err(|error| error!(Unwritable, "{error}"))?;
    let module = legalize::module(module);
    let mut writer = Writer::new(&module, Handles::find(&module)?);
    writer.write_globals()?;
    // SPIR-V wants declarations before definitions.
    let (declarations, definitions): (Vec<_>, Vec<_>) =
        module.function_ids().partition(|&id| module[id].is_declaration());
    for id in declarations.into_iter().chain(definitions) {
        writer.write_function(id)?;
    }
    writer.write_entry_points();
    if module.functions.iter().any(is_correctly_rounded) {
        writer.out.add_string(notes::CORRECTLY_ROUNDED);
    }
    writer.out.finish()
}

/// Whether `func` has a `float` division or square root that must be correctly rounded.
fn is_correctly_rounded(func: &Function) -> bool {
    func.placed().map(|value| &func[value]).any(|inst| {
        matches!(
            inst.op,
            Op::Binary(BinaryOp::FDiv) | Op::Unary(UnaryOp::Sqrt) | Op::Ext(ExtOp::Sqrt)
        ) && inst.ty.scalar == Scalar::F32
            && !inst.flags.intersects(Flags::RELAXED | Flags::APPROX)
    })
}

struct Writer<'m> {
    module: &'m Module,
    handles: Handles,
    out: Output,
    functions: Vec<Id>,
    variables: Vec<Id>,
    files: Vec<Id>,
    /// The input variables made so far.
    built_ins: Vec<(spirv::BuiltIn, Id)>,
}

impl<'m> Writer<'m> {
    fn new(module: &'m Module, handles: Handles) -> Self {
        let mut out = Output::new();
        Self {
            module,
            handles,
            functions: module.functions.iter().map(|_| out.id()).collect(),
            variables: module.globals.iter().map(|_| out.id()).collect(),
            files: module.files.iter().map(|file| out.add_string(file)).collect(),
            built_ins: Vec::new(),
            out,
        }
    }

    /// Names a function or variable, and says who else can see it.
    fn symbol(&mut self, id: Id, name: &str, linkage: Linkage) {
        self.out.name(id, name);
        if let Some(linkage) = mapping::LINKAGES.spirv(linkage) {
            if linkage == spirv::LinkageType::LinkOnceODR {
                self.out.extension("SPV_KHR_linkonce_odr");
            }
            let mut operands = vec![id, Decoration::LinkageAttributes as u32];
            operands.extend(string(name).chain([linkage as u32]));
            self.out.push(Section::Decorations, Spv::Decorate, &operands);
        }
    }
}
