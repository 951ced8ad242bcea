//! The geometric functions. Operands are `f32` or `f64`.

use offramp_ir::{BinaryOp, Builder, ExtOp, Flags, FloatCmp, Result, UnaryOp, Value};

use crate::emit::Emit;
use crate::expand::no_such_form;
use crate::float::{rsqrt, sqrt};
use crate::library::Imports;

/// The library's functions take this many components.
const COMPONENTS: usize = 4;

/// Whether `op` is a geometric function.
pub(crate) fn covers(op: ExtOp) -> bool {
    (ExtOp::Cross..=ExtOp::FastNormalize).contains(&op)
}

/// Expands a geometric function.
pub(crate) fn expand(
    b: &mut Builder<'_>,
    imports: &mut Imports<'_>,
    op: ExtOp,
    args: &[Value],
) -> Result<Value> {
    Ok(match (op, args) {
        _ if args.iter().any(|&x| usize::from(b.ty(x).lanes) > COMPONENTS) => {
            return Err(no_such_form(b, op.name(), args));
        }
        (ExtOp::Cross, &[x, y]) => cross(b, x, y),
        (ExtOp::Length, &[x]) => length(b, imports, x)?,
        (ExtOp::Distance, &[x, y]) => {
            let difference = b.binary(BinaryOp::FSub, x, y);
            length(b, imports, difference)?
        }
        (ExtOp::Normalize, &[x]) => {
            let components = components(b, x);
            let direction = imports.call(b, "normalize", &components)?;
            b.build(&direction[..b.ty(x).lanes.into()])
        }
        (ExtOp::FastLength, &[x]) => fast_length(b, x),
        (ExtOp::FastDistance, &[x, y]) => {
            let difference = b.binary(BinaryOp::FSub, x, y);
            fast_length(b, difference)
        }
        (ExtOp::FastNormalize, &[x]) => fast_normalize(b, x),
        _ => return Err(no_such_form(b, op.name(), args)),
    })
}

pub(crate) fn dot(b: &mut Builder<'_>, x: Value, y: Value) -> Value {
    let (xs, ys) = (b.lanes_of(x), b.lanes_of(y));
    let first = b.binary(BinaryOp::FMul, xs[0], ys[0]);
    xs.into_iter().zip(ys).skip(1).fold(first, |sum, (x, y)| b.mul_add(x, y, sum))
}

/// The lanes of `x`, padded with zeros.
fn components(b: &mut Builder<'_>, x: Value) -> Vec<Value> {
    let mut lanes = b.lanes_of(x);
    lanes.resize(COMPONENTS, b.constant(b.ty(x).element(), 0));
    lanes
}

fn cross(b: &mut Builder<'_>, x: Value, y: Value) -> Value {
    let (xs, ys) = (b.lanes_of(x), b.lanes_of(y));
    let mut lanes = Vec::from([(1, 2), (2, 0), (0, 1)].map(|(i, j)| {
        let subtracted = b.binary(BinaryOp::FMul, xs[j], ys[i]);
        let negated = b.unary(UnaryOp::FNeg, subtracted);
        b.mul_add(xs[i], ys[j], negated)
    }));
    lanes.resize(xs.len(), b.constant(b.ty(x).element(), 0));
    b.build(&lanes)
}

fn length(b: &mut Builder<'_>, imports: &mut Imports<'_>, x: Value) -> Result<Value> {
    if !b.ty(x).is_vector() {
        return Ok(b.fabs(x));
    }
    let components = components(b, x);
    Ok(imports.call(b, "length", &components)?[0])
}

fn fast_length(b: &mut Builder<'_>, x: Value) -> Value {
    let square = dot(b, x, x);
    sqrt(b, square, Flags::RELAXED)
}

fn fast_normalize(b: &mut Builder<'_>, x: Value) -> Value {
    let square = dot(b, x, x);
    let (is_zero, inverse) =
        (b.fcmp_float(FloatCmp::Oeq, square, 0.0), rsqrt(b, square, Flags::RELAXED));
    let inverse = b.splat(inverse, b.ty(x).lanes);
    let scaled = b.binary(BinaryOp::FMul, x, inverse);
    b.select(is_zero, x, scaled)
}
