//! Types, and their layout in OpenCL's memory.

use offramp_ir::{Space, Type};
use rustc_hash::FxHashMap;
use spirv::{Decoration, Op, StorageClass};

use super::Reader;
use super::decode::{Id, Operands};
use super::handles::image_type;
use crate::error::{Result, bail, ensure, error};
use crate::handle::Handle;
use crate::{limits, mapping};

pub(super) enum Kind {
    /// A scalar, pointer, event, image or sampler, or `void`.
    Scalar(Type),
    Vector {
        ty: Type,
        element: Id,
    },
    Array {
        element: Id,
        length: u64,
    },
    Struct {
        members: Vec<Member>,
        packed: bool,
    },
    /// An opaque struct, a function or a sampled image: it has no size and no value.
    Opaque,
}

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub(super) ty: Id,
    pub(super) offset: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Layout {
    pub(super) size: u64,
    pub(super) align: u32,
}

pub(super) struct TypeInfo {
    pub(super) kind: Kind,
    pub(super) layout: Layout,
    /// How many composites deep the type is.
    pub(super) depth: u32,
    /// What a pointer points at; unknown while it has only been declared forward.
    pointee: Option<Id>,
    /// The width of an integer narrower than the IR type that holds it, zero-extended.
    pub(super) odd_bits: Option<u32>,
    pub(super) handle: Option<Handle>,
}

impl TypeInfo {
    fn new(kind: Kind, layout: Layout, depth: u32) -> Self {
        Self { kind, layout, depth, pointee: None, odd_bits: None, handle: None }
    }

    fn of_handle(handle: Handle) -> Self {
        Self { handle: Some(handle), ..Self::scalar(handle.ty()) }
    }

    fn scalar(ty: Type) -> Self {
        Self::new(Kind::Scalar(ty), layout_of(ty), 0)
    }

    /// The IR's type, unless this is a struct, an array or opaque.
    pub(super) fn value_type(&self) -> Option<Type> {
        match self.kind {
            Kind::Scalar(ty) | Kind::Vector { ty, .. } => Some(ty),
            _ => None,
        }
    }

    pub(super) fn is_aggregate(&self) -> bool {
        matches!(self.kind, Kind::Array { .. } | Kind::Struct { .. })
    }

    /// How many members, elements or lanes there are.
    pub(super) fn length(&self) -> u64 {
        match &self.kind {
            Kind::Vector { ty, .. } => ty.lanes.into(),
            Kind::Array { length, .. } => *length,
            Kind::Struct { members, .. } => members.len() as u64,
            Kind::Scalar(_) | Kind::Opaque => 0,
        }
    }
}

fn layout_of(ty: Type) -> Layout {
    Layout { size: ty.padded_bytes().into(), align: ty.padded_bytes() }
}

#[derive(Default)]
pub(super) struct Types(FxHashMap<Id, TypeInfo>);

impl Types {
    pub(super) fn get(&self, id: Id) -> Result<&TypeInfo> {
        self.0.get(&id).ok_or_else(|| error!(Invalid, "%{id} is not a type"))
    }

    /// The IR's type for a scalar, vector or pointer.
    pub(super) fn value(&self, id: Id) -> Result<Type> {
        let ty = self.get(id)?.value_type();
        ty.ok_or_else(|| error!(Invalid, "type %{id} is not a scalar, vector or pointer"))
    }

    /// The IR's type for a parameter or result: a struct or array goes by address.
    pub(super) fn passed(&self, id: Id) -> Result<Type> {
        if self.get(id)?.is_aggregate() { Ok(Type::ptr(Space::Private)) } else { self.value(id) }
    }

    pub(super) fn layout(&self, id: Id) -> Result<Layout> {
        let info = self.get(id)?;
        let has_size = !matches!(info.kind, Kind::Opaque | Kind::Scalar(Type::VOID));
        ensure!(has_size, Invalid, "type %{id} has no size");
        Ok(info.layout)
    }

    pub(super) fn pointee(&self, id: Id) -> Result<Id> {
        self.get(id)?.pointee.ok_or_else(|| error!(Invalid, "type %{id} is not a pointer"))
    }

    /// The size of the first scalar or vector in what a pointer points at.
    pub(super) fn first_element(&self, pointer: Id) -> Result<u32> {
        let mut ty = self.pointee(pointer)?;
        while self.get(ty)?.is_aggregate() {
            ty = self.member(ty, 0)?.ty;
        }
        Ok(self.value(ty)?.padded_bytes())
    }

    /// A member, element or lane of a composite.
    pub(super) fn member(&self, id: Id, index: u64) -> Result<Member> {
        let info = self.get(id)?;
        let length = info.length();
        match &info.kind {
            Kind::Struct { members, .. } if index < length => Ok(members[index as usize]),
            &(Kind::Vector { element, .. } | Kind::Array { element, .. }) if index < length => {
                Ok(Member { ty: element, offset: index * self.layout(element)?.size })
            }
            _ => bail!(Invalid, "index {index} into type %{id}, which has {length} members"),
        }
    }

    fn vector(&self, element: Id, lanes: u32) -> Result<TypeInfo> {
        let info = self.get(element)?;
        let scalar =
            info.value_type().filter(|ty| !ty.is_vector() && !ty.is_ptr() && !ty.is_void());
        let scalar = scalar.ok_or_else(|| error!(Invalid, "a vector of type %{element}"))?;
        // clang's optimiser makes vectors of one lane, which are scalars in the IR.
        let lanes = (mapping::VECTOR_LANES
            .into_iter()
            .chain([1])
            .find(|&known| u32::from(known) == lanes))
        .ok_or_else(|| error!(Unsupported, "a vector of {lanes} lanes, not 2, 3, 4, 8 or 16"))?;
        let ty = scalar.with_lanes(lanes);
        let vector = TypeInfo::new(Kind::Vector { ty, element }, layout_of(ty), 1);
        Ok(TypeInfo { odd_bits: info.odd_bits, ..vector })
    }

    fn array(&self, element: Id, length: u64) -> Result<TypeInfo> {
        let Layout { size, align } = self.layout(element)?;
        let layout = Layout { size: size.saturating_mul(length), align };
        Ok(TypeInfo::new(Kind::Array { element, length }, layout, self.get(element)?.depth + 1))
    }

    fn structure(&self, member_types: &[Id], packed: bool) -> Result<TypeInfo> {
        let mut members = Vec::with_capacity(member_types.len());
        let (mut size, mut align, mut depth) = (0_u64, 1, 0);
        for &ty in member_types {
            let layout = self.layout(ty)?;
            let member_align = if packed { 1 } else { layout.align };
            let offset = size.next_multiple_of(member_align.into());
            members.push(Member { ty, offset });
            size = offset + layout.size;
            align = align.max(member_align);
            depth = depth.max(self.get(ty)?.depth);
        }
        let layout = Layout { size: size.next_multiple_of(align.into()), align };
        Ok(TypeInfo::new(Kind::Struct { members, packed }, layout, depth + 1))
    }

    fn insert(&mut self, id: Id, info: TypeInfo) -> Result<()> {
        let (size, limit) = (info.layout.size, limits::TYPE_BYTES);
        ensure!(size <= limit, TooLarge, "type %{id} has {size} bytes, and the limit is {limit}");
        let limit = limits::NESTING;
        ensure!(info.depth <= limit, TooLarge, "type %{id} nests more than {limit} deep");
        if let Some(old) = self.0.get(&id) {
            let is_forward = old.pointee.is_none() && old.value_type().is_some_and(Type::is_ptr);
            let completes = is_forward && old.value_type() == info.value_type();
            ensure!(completes, Invalid, "%{id} is defined twice");
        }
        self.0.insert(id, info);
        Ok(())
    }
}

impl Reader<'_> {
    pub(super) fn declare_type(&mut self, op: Op, operands: &mut Operands<'_>) -> Result<()> {
        let id = operands.word()?;
        let info = match op {
            Op::TypeVoid => TypeInfo::scalar(Type::VOID),
            Op::TypeBool => TypeInfo::scalar(Type::I1),
            Op::TypeEvent => TypeInfo::scalar(Type::I64),
            Op::TypeImage => TypeInfo::of_handle(Handle::Image(image_type(operands)?)),
            Op::TypeSampler => TypeInfo::of_handle(Handle::Sampler),
            Op::TypeInt => integer(operands.word()?)?,
            Op::TypeFloat => float(operands)?,
            Op::TypeVector => self.types.vector(operands.word()?, operands.word()?)?,
            Op::TypeArray => self.types.array(operands.word()?, self.integer(operands.word()?)?)?,
            Op::TypeStruct => {
                self.types.structure(operands.rest(), self.preamble.has(id, Decoration::CPacked))?
            }
            Op::TypePointer | Op::TypeForwardPointer => {
                let pointer = TypeInfo::scalar(Type::ptr(space(operands)?));
                TypeInfo { pointee: operands.optional(), ..pointer }
            }
            _ => TypeInfo::new(Kind::Opaque, Layout { size: 0, align: 1 }, 0),
        };
        self.types.insert(id, info)
    }

    /// The alignment of a variable or parameter: that of its type, or more if it is decorated so.
    pub(super) fn alignment(&self, id: Id, ty: Id) -> Result<u32> {
        let stated = if let Some(mut operands) = self.preamble.decoration(id, Decoration::Alignment)
        {
            operands.word()?.into()
        } else if let Some(mut operands) = self.preamble.decoration(id, Decoration::AlignmentId) {
            self.integer(operands.word()?)?
        } else {
            1
        };
        Ok(checked_alignment(stated)?.max(self.types.layout(ty)?.align))
    }
}

pub(super) fn checked_alignment(align: u64) -> Result<u32> {
    // clang writes an alignment as a signed byte, and 0 for one that it does not know.
    const BYTE_OF_128: u64 = i8::MIN as u32 as u64;
    let align = if align == BYTE_OF_128 { 128 } else { align.max(1) };
    ensure!(align.is_power_of_two(), Invalid, "an alignment of {align} is not a power of two");
    let limit = limits::ALIGNMENT;
    ensure!(align <= limit.into(), TooLarge, "an alignment of {align}, and the limit is {limit}");
    Ok(align as u32)
}

pub(super) fn space(operands: &mut Operands<'_>) -> Result<Space> {
    let class = operands.enumerant(StorageClass::from_u32)?;
    mapping::SPACES.ir(class).ok_or_else(|| error!(Unsupported, "the {class:?} storage class"))
}

fn integer(bits: u32) -> Result<TypeInfo> {
    let mut types = [Type::I8, Type::I16, Type::I32, Type::I64].into_iter();
    let ty = (types.find(|ty| (1..=ty.bits()).contains(&bits)))
        .ok_or_else(|| error!(Unsupported, "a {bits}-bit integer"))?;
    Ok(TypeInfo { odd_bits: (bits != ty.bits()).then_some(bits), ..TypeInfo::scalar(ty) })
}

fn float(operands: &mut Operands<'_>) -> Result<TypeInfo> {
    let bits = operands.word()?;
    ensure!(operands.is_empty(), Unsupported, "a floating-point encoding other than IEEE 754's");
    let ty = [Type::F16, Type::F32, Type::F64].into_iter().find(|ty| ty.bits() == bits);
    ty.map(TypeInfo::scalar).ok_or_else(|| error!(Unsupported, "a {bits}-bit floating-point type"))
}
