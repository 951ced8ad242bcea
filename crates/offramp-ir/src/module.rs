//! Modules: functions, globals and what users may ask about kernels.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

use crate::{Function, ImageType, Space, Type};

entity! {
    /// A function of one module.
    FuncId, "f"
}

entity! {
    /// A global of one module.
    GlobalId, "g"
}

named_enum! {
    /// Who can see a function or global.
    Linkage {
        /// This module only. The name need not be unique.
        Internal: "internal",
        /// Defined here for all. Kernels are exported.
        Export: "export",
        /// Exported, unless another module defines the name too.
        Weak: "weak",
        /// Defined in another module.
        Import: "import",
    }
}

/// An address stored in a global's initial value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relocation {
    /// Where the 8 bytes go.
    pub offset: u64,
    /// The global whose address they hold.
    pub target: GlobalId,
    /// Bytes added to that address.
    pub addend: i64,
}

/// A variable in global, constant or local memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Global {
    /// Its symbol.
    pub name: String,
    /// Who else can see it.
    pub linkage: Linkage,
    /// Where it lives. A private one is read-only data.
    pub space: Space,
    /// In bytes.
    pub size: u64,
    /// A power of two.
    pub align: u32,
    /// Its first bytes; the rest are zero. Local variables have no initial value.
    pub init: Vec<u8>,
    /// Addresses written over `init`.
    pub relocations: Vec<Relocation>,
}

impl Global {
    /// An internal variable of zeros.
    pub fn new(name: impl Into<String>, space: Space, size: u64, align: u32) -> Self {
        let (name, linkage) = (name.into(), Linkage::Internal);
        Self { name, linkage, space, size, align, init: Vec::new(), relocations: Vec::new() }
    }
}

named_enum! {
    /// What a kernel may do with an image.
    Access {
        None: "none",
        ReadOnly: "read_only",
        WriteOnly: "write_only",
        ReadWrite: "read_write",
    }
}

bitflags::bitflags! {
    /// The qualifiers of a pointer argument.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Qualifiers: u8 {
        /// It points at `const`.
        const CONST = 1;
        /// It is `restrict`.
        const RESTRICT = 2;
        /// It points at `volatile`.
        const VOLATILE = 4;
    }
}

/// How a kernel takes an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArgKind {
    /// Bytes by value. The parameter is the scalar or vector itself or, for a struct, a private
    /// pointer to a copy that the kernel may change.
    Value {
        /// In bytes, padding included.
        size: u32,
        /// A power of two.
        align: u32,
    },
    /// A pointer into global, constant or local memory.
    Pointer(Space),
    /// An image, passed as a [`Descriptor`](crate::image::Descriptor). The parameter is a global
    /// pointer to its pixels.
    Image,
    /// A sampler. The parameter is an `i32` of OpenCL C's `CLK_` bits.
    Sampler,
}

/// One argument of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArgInfo {
    /// How it is passed.
    pub kind: ArgKind,
    /// Its name in the source; empty when unknown.
    pub name: String,
    /// Its type as OpenCL reports it, such as `float4*`; empty when unknown.
    pub type_name: String,
    /// Its qualifiers.
    pub qualifiers: Qualifiers,
    /// Its access qualifier.
    pub access: Access,
    /// Its type, if it is an image.
    pub image: Option<ImageType>,
}

impl ArgInfo {
    /// An argument of which only the kind is known.
    pub fn new(kind: ArgKind) -> Self {
        Self {
            kind,
            name: String::new(),
            type_name: String::new(),
            qualifiers: Qualifiers::empty(),
            access: Access::None,
            image: None,
        }
    }

    /// An image of which only the type is known.
    pub fn of_image(image: ImageType) -> Self {
        let (type_name, access) = (image.name(), image.access);
        Self { type_name, access, image: Some(image), ..Self::new(ArgKind::Image) }
    }

    /// The argument that a scalar, vector or pointer parameter stands for.
    pub fn of_type(ty: Type) -> Self {
        let size = ty.padded_bytes();
        Self::new(ty.space().map_or(ArgKind::Value { size, align: size }, ArgKind::Pointer))
    }
}

/// What makes a function a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelInfo {
    /// One for each parameter.
    pub args: Vec<ArgInfo>,
    /// `reqd_work_group_size`.
    pub required_group_size: Option<[u32; 3]>,
    /// `work_group_size_hint`.
    pub group_size_hint: Option<[u32; 3]>,
    /// `vec_type_hint`, as a type name of OpenCL C.
    pub vec_type_hint: Option<String>,
    /// The sub-group size that the kernel insists on.
    pub required_sub_group_size: Option<u32>,
    /// Whether the group size must divide the global size, as before OpenCL C 2.0.
    pub uniform_groups: bool,
}

/// A specialisation constant that the SPIR-V declared. The reader has already applied its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SpecConstant {
    /// Its `SpecId`.
    pub id: u32,
    /// The size of its value in bytes; 1 for a truth value.
    pub size: u32,
}

/// A translation unit or a linked program. Index it with a [`FuncId`] or a [`GlobalId`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Module {
    /// Definitions and declarations.
    pub functions: Vec<Function>,
    /// Variables outside functions, and kernels' local variables.
    pub globals: Vec<Global>,
    /// The source files that a [`Loc`](crate::Loc) names.
    pub files: Vec<String>,
    /// The specialisation constants.
    pub spec_constants: Vec<SpecConstant>,
}

impl Module {
    /// Adds a function.
    pub fn add_function(&mut self, function: Function) -> FuncId {
        self.functions.push(function);
        FuncId::new(self.functions.len() - 1)
    }

    /// Adds a global.
    pub fn add_global(&mut self, global: Global) -> GlobalId {
        self.globals.push(global);
        GlobalId::new(self.globals.len() - 1)
    }

    /// Every function's id.
    pub fn function_ids(&self) -> impl Iterator<Item = FuncId> + use<> {
        (0..self.functions.len()).map(FuncId::new)
    }

    /// The first function called `name`, by linear search.
    pub fn find_function(&self, name: &str) -> Option<FuncId> {
        self.function_ids().find(|&id| self[id].name == name)
    }

    /// The kernels that the module defines, in order.
    pub fn kernels(&self) -> impl Iterator<Item = FuncId> + '_ {
        self.function_ids().filter(|&id| self[id].kernel.is_some() && !self[id].is_declaration())
    }
}

impl Index<FuncId> for Module {
    type Output = Function;

    fn index(&self, id: FuncId) -> &Function {
        &self.functions[id.index()]
    }
}

impl IndexMut<FuncId> for Module {
    fn index_mut(&mut self, id: FuncId) -> &mut Function {
        &mut self.functions[id.index()]
    }
}

impl Index<GlobalId> for Module {
    type Output = Global;

    fn index(&self, id: GlobalId) -> &Global {
        &self.globals[id.index()]
    }
}

impl IndexMut<GlobalId> for Module {
    fn index_mut(&mut self, id: GlobalId) -> &mut Global {
        &mut self.globals[id.index()]
    }
}
