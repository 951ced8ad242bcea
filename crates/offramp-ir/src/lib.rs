//! The intermediate representation of offramp's kernel compiler.
//!
//! # Design
//! - **SSA with dense indices.** A [`Value`] names an [`Inst`] of one [`Function`]. Constants,
//!   parameters, addresses of globals and stack slots *float*: they belong to no block and may be
//!   used anywhere. All other instructions sit in a [`Block`]: phis first, one terminator last.
//! - **No aggregates.** A [`Type`] is a scalar times a lane count. Front ends turn structs and
//!   arrays into stack slots, byte offsets and [`Op::MemCopy`].
//! - **No poison.** Where an operation's result is called *unspecified* it is some fixed value.
//! - **Two levels in one set of operations.** Front ends produce *high* operations, which map
//!   onto SPIR-V. The built-in library and kernel lowering remove them, so that a
//!   [`CodeGenerator`] sees only *core* operations ([`Op::is_core`]) and only translates.
//! - **Targets are data.** A [`Target`] lists the primitives that a generator takes, and passes
//!   rewrite the rest.

#[macro_use]
mod macros;

mod binary;
mod builder;
pub mod cfg;
pub mod check;
mod codegen;
mod error;
mod ext;
mod fold;
mod function;
mod gpu;
mod host;
pub mod image;
mod legalize;
mod link;
pub mod lower;
mod module;
mod op;
mod operators;
pub mod passes;
mod target;
mod text;
mod types;
mod vectorize;
mod verify;

pub use binary::Library;
pub use builder::Builder;
pub use codegen::{CodeGenerator, ConstantData, LoweredKernel};
pub use error::{Error, Result};
pub use ext::ExtOp;
pub use fold::fold_lane;
pub use function::{Block, BlockData, Flags, Function, Inst, Loc, Value};
pub use host::op::CpuOp;
pub use host::walks_along_y;
pub use link::link;
pub use module::{
    Access, ArgInfo, ArgKind, FuncId, Global, GlobalId, KernelInfo, Linkage, Module, Qualifiers,
    Relocation, SpecConstant,
};
pub use op::{Conversion, Op, SwitchTable};
pub use operators::{
    AtomicOp, BinaryOp, CastOp, Combine, Fences, FloatCmp, GroupOp, ImageOp, ImageShape, ImageType,
    IntCmp, Order, Query, Register, Rounding, Scope, UnaryOp,
};
pub use target::{Arch, Target, Vectors};
pub use text::parse;
pub use types::{Scalar, Space, Type};
pub use verify::{verify, verify_function};
