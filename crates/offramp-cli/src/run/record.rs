//! A kernel's structs as NumPy's records, and whether an array's fields are where the kernel looks.

use anyhow::{Result, bail};
use npyz::{DType, Field, TypeChar};
use offramp_compiler::clc::types::{Record, Scalar, Type, TypeId};

use super::{array, number};

/// The types come from a file, so their nesting is bounded here.
const DEEPEST: usize = 32;

/// The layout of `types[id]`, with its padding. A union is plain bytes.
pub(super) fn dtype(types: &[Type], id: TypeId) -> Option<DType> {
    describe(types, id, DEEPEST)
}

fn describe(types: &[Type], id: TypeId, depth: usize) -> Option<DType> {
    let depth = depth.checked_sub(1)?;
    Some(match types.get(id)? {
        Type::Scalar(scalar) => array::dtype_of(*scalar, 1).ok()?,
        Type::Enum(enumeration) => array::dtype_of(enumeration.scalar, 1).ok()?,
        Type::Vector(scalar, lanes) => array::dtype_of(*scalar, *lanes as usize).ok()?,
        Type::Array(_, 0) | Type::Record(Record { size: 0, .. }) => array::raw_dtype(0).ok()?,
        Type::Array(element, len) => {
            DType::Array((*len).into(), Box::new(describe(types, *element, depth)?))
        }
        Type::Record(union) if union.is_union => array::raw_dtype(union.size as usize).ok()?,
        Type::Record(record) => DType::Record(fields(types, record, depth)?),
    })
}

fn fields(types: &[Type], record: &Record, depth: usize) -> Option<Vec<Field>> {
    let (mut fields, mut end) = (Vec::new(), 0);
    for field in &record.fields {
        let (dtype, offset) = (describe(types, field.ty, depth)?, field.offset as usize);
        pad(&mut fields, offset.checked_sub(end)?)?;
        end = offset.checked_add(dtype.num_bytes()?)?;
        // NumPy wants a name for each field, and C has several with none.
        let is_taken = fields.iter().any(|earlier| earlier.name == field.name);
        let name = if is_taken { format!("{}{offset}", field.name) } else { field.name.clone() };
        fields.extend((end > offset).then_some(Field { name, dtype }));
    }
    pad(&mut fields, (record.size as usize).checked_sub(end)?)?;
    Some(fields)
}

/// In a file, padding is a field with no name.
fn pad(fields: &mut Vec<Field>, bytes: usize) -> Option<()> {
    if bytes > 0 {
        fields.push(Field { name: String::new(), dtype: array::raw_dtype(bytes).ok()? });
    }
    Some(())
}

/// Checks that an array of `found` has a number of the right type wherever the kernel's `wanted`
/// has one. Names do not matter, and plain bytes pass for anything.
pub(super) fn check_fields(wanted: &DType, found: &DType) -> Result<()> {
    let item = found.num_bytes().unwrap_or(1);
    for_each_number(wanted, 0, "", &mut |offset, name, scalar| {
        if has_number(found, offset % item, scalar) {
            return Ok(());
        }
        let field = if name.is_empty() { String::new() } else { format!(" for `{name}`") };
        bail!(
            "it has no {}{field} at byte {offset} of an element\nhelp: the kernel's elements are {}",
            number::numpy_name(scalar),
            outline(wanted)
        )
    })
}

/// Calls `visit` with the offset, the field's name and the type of each number.
fn for_each_number(
    dtype: &DType,
    mut offset: usize,
    name: &str,
    visit: &mut dyn FnMut(usize, &str, Scalar) -> Result<()>,
) -> Result<()> {
    let mut visit_part = |part: &DType, name| {
        for_each_number(part, offset, name, visit)?;
        offset += part.num_bytes().unwrap_or(0);
        Ok(())
    };
    match dtype {
        DType::Array(len, element) => (0..*len).try_for_each(|_| visit_part(element, name)),
        DType::Record(fields) => {
            fields.iter().try_for_each(|one| visit_part(&one.dtype, &one.name))
        }
        DType::Plain(ty) => array::scalar_of(ty).map_or(Ok(()), |one| visit(offset, name, one)),
    }
}

fn has_number(dtype: &DType, mut offset: usize, scalar: Scalar) -> bool {
    let size = |part: &DType| part.num_bytes().unwrap_or(0);
    match dtype {
        DType::Plain(ty) if ty.type_char() == TypeChar::RawData => true,
        DType::Plain(ty) => {
            array::scalar_of(ty) == Some(scalar) && offset.is_multiple_of(scalar.size.into())
        }
        DType::Array(_, element) => has_number(element, offset % size(element).max(1), scalar),
        DType::Record(fields) => {
            for Field { dtype, .. } in fields {
                match offset.checked_sub(size(dtype)) {
                    Some(beyond) => offset = beyond,
                    None => return has_number(dtype, offset, scalar),
                }
            }
            false
        }
    }
}

/// Such as `{id: int8, place: float32[2]}`.
fn outline(mut dtype: &DType) -> String {
    let mut extents = String::new();
    while let DType::Array(len, element) = dtype {
        (extents, dtype) = (format!("{extents}[{len}]"), element);
    }
    let DType::Record(fields) = dtype else { return array::type_name(dtype) + &extents };
    let named = fields.iter().filter(|field| !field.name.is_empty());
    let fields: Vec<_> =
        named.map(|one| format!("{}: {}", one.name, outline(&one.dtype))).collect();
    format!("{{{}}}{extents}", crate::output::inert(&fields.join(", ")))
}
