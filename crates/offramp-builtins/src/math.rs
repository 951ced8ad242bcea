//! The functions that the math library holds.

use offramp_ir::{Builder, CastOp, ExtOp, Flags, FloatCmp, Result, Type, Value};

use crate::emit::Emit;
use crate::library::Imports;

/// The largest `half` below 1.
const HALF_BELOW_ONE: f64 = 1.0 - 1.0 / 2048.0;

/// Calls the library for `op`, whose result has type `ty`. Operands are not `half`, even if the
/// result is: it is computed as `float`, and the caller rounds it.
pub(crate) fn expand(
    b: &mut Builder<'_>,
    imports: &mut Imports<'_>,
    op: ExtOp,
    ty: Type,
    args: &[Value],
    flags: Flags,
) -> Result<Value> {
    let (inputs, output) = match args.split_last() {
        Some((&last, rest)) if b.ty(last).is_ptr() => (rest, Some(last)),
        _ => (args, None),
    };
    let relaxed = flags.contains(Flags::APPROX) && ty.element() == Type::F32;
    let results = imports.call(b, library_name(op, relaxed), inputs)?;
    if let (Some(pointer), Some(&second)) = (output, results.get(1)) {
        let second = match op {
            ExtOp::Frexp | ExtOp::LgammaR | ExtOp::Remquo => {
                b.cast(CastOp::FpToSi, second, Type::I32.with_lanes(ty.lanes))
            }
            _ => b.resize_float(second, ty),
        };
        b.store(pointer, second, b.ty(second).padded_bytes());
    }
    let result = results[0];
    if op == ExtOp::Fract && ty.element() == Type::F16 {
        let rounds_to_one = b.fcmp_float(FloatCmp::Ogt, result, HALF_BELOW_ONE);
        return Ok(b.select_imm(rounds_to_one, Type::F32.float_to_bits(HALF_BELOW_ONE), result));
    }
    Ok(result)
}

/// The function that serves `op`. Only those that can be made much cheaper have a native form.
fn library_name(op: ExtOp, relaxed: bool) -> &'static str {
    match op {
        ExtOp::NativeSin | ExtOp::NativeCos | ExtOp::NativeTan | ExtOp::NativePowr => op.name(),
        ExtOp::Sin if relaxed => "native_sin",
        ExtOp::Cos if relaxed => "native_cos",
        ExtOp::Tan if relaxed => "native_tan",
        _ => op.name().trim_start_matches("half_").trim_start_matches("native_"),
    }
}
