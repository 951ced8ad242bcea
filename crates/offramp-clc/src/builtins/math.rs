//! Math, integer, common, geometric and relational functions, and conversions.

use offramp_ir::{
    BinaryOp, CastOp, Conversion, ExtOp, FloatCmp, IntCmp, Op, Rounding, Type, Value,
};
use smallvec::SmallVec;

use super::mangling::Element;
use super::{Call, Kind};

/// The functions whose instruction depends on the sign, with the signed and the unsigned one.
const INTEGER: [(&str, ExtOp, ExtOp); 15] = [
    ("abs", ExtOp::SAbs, ExtOp::UAbs),
    ("abs_diff", ExtOp::SAbsDiff, ExtOp::UAbsDiff),
    ("add_sat", ExtOp::SAddSat, ExtOp::UAddSat),
    ("sub_sat", ExtOp::SSubSat, ExtOp::USubSat),
    ("hadd", ExtOp::SHadd, ExtOp::UHadd),
    ("rhadd", ExtOp::SRhadd, ExtOp::URhadd),
    ("clamp", ExtOp::SClamp, ExtOp::UClamp),
    ("max", ExtOp::SMax, ExtOp::UMax),
    ("min", ExtOp::SMin, ExtOp::UMin),
    ("mul_hi", ExtOp::SMulHi, ExtOp::UMulHi),
    ("mad_hi", ExtOp::SMadHi, ExtOp::UMadHi),
    ("mad_sat", ExtOp::SMadSat, ExtOp::UMadSat),
    ("upsample", ExtOp::SUpsample, ExtOp::UUpsample),
    ("mul24", ExtOp::SMul24, ExtOp::UMul24),
    ("mad24", ExtOp::SMad24, ExtOp::UMad24),
];

const COMPARISONS: [(&str, FloatCmp); 9] = [
    ("isequal", FloatCmp::Oeq),
    ("isnotequal", FloatCmp::Une),
    ("isgreater", FloatCmp::Ogt),
    ("isgreaterequal", FloatCmp::Oge),
    ("isless", FloatCmp::Olt),
    ("islessequal", FloatCmp::Ole),
    ("islessgreater", FloatCmp::One),
    ("isordered", FloatCmp::Ord),
    ("isunordered", FloatCmp::Uno),
];

fn instruction(name: &str, kind: Kind) -> Option<ExtOp> {
    match (name, kind) {
        ("select" | "bitselect" | "shuffle" | "shuffle2", _) => ExtOp::from_name(name),
        ("clamp", Kind::Float) => Some(ExtOp::Fclamp),
        ("max", Kind::Float) => Some(ExtOp::FmaxCommon),
        ("min", Kind::Float) => Some(ExtOp::FminCommon),
        // SPIR-V numbers the floating-point instructions first, under OpenCL C's names.
        (_, Kind::Float) => ExtOp::from_name(name).filter(|&op| op <= ExtOp::FastNormalize),
        ("clz" | "ctz" | "popcount" | "rotate" | "nan", _) => ExtOp::from_name(name),
        _ => {
            let &(_, signed, unsigned) = INTEGER.iter().find(|entry| entry.0 == name)?;
            Some(if kind == Kind::Signed { signed } else { unsigned })
        }
    }
}

/// The functions that are instructions of `OpenCL.std`, and `dot`.
pub(super) fn extended(call: &mut Call<'_, '_>) -> Option<Value> {
    let kind = call.kind()?;
    if !call.params.iter().all(|param| matches!(param.element, Element::Number { .. })) {
        return None;
    }
    let op = match (call.name, kind, call.params.first()?.lanes) {
        ("dot", Kind::Float, 1) => Op::Binary(BinaryOp::FMul),
        ("dot", Kind::Float, _) => Op::Dot,
        _ => Op::Ext(instruction(call.name, kind)?),
    };
    // OpenCL C lets a scalar stand for a vector in `max`, `ldexp`, `mix` and others.
    let widen = |&arg: &Value| match call.b.ty(arg) {
        ty if ty.is_vector() || ty.is_ptr() => arg,
        _ => call.b.splat(arg, call.ty.lanes),
    };
    let args: SmallVec<[Value; 4]> = call.args.iter().map(widen).collect();
    Some(call.emit(op, &args))
}

pub(super) fn relational(call: &mut Call<'_, '_>) -> Option<Value> {
    let condition = match (call.kind()?, call.args) {
        (Kind::Float, &[x, y]) => {
            let &(_, cmp) = COMPARISONS.iter().find(|entry| entry.0 == call.name)?;
            call.b.fcmp(cmp, x, y)
        }
        (Kind::Float, &[x]) => classify(call, x)?,
        (Kind::Signed, &[x]) if matches!(call.name, "any" | "all") => {
            let signs = call.b.icmp_imm(IntCmp::Slt, x, 0);
            let op = if call.name == "any" { Op::Any } else { Op::All };
            if call.b.ty(x).is_vector() { call.b.push(op, Type::I1, &[signs]) } else { signs }
        }
        _ => return None,
    };
    Some(call.truth(condition))
}

/// Tests the bits of `x`, so that the answer is right whatever is done with subnormals and NaNs.
fn classify(call: &mut Call<'_, '_>, x: Value) -> Option<Value> {
    let ty = call.b.ty(x);
    let infinity = ty.float_to_bits(f64::INFINITY);
    let least_normal = infinity & infinity.wrapping_neg();
    let unsigned = ty.mask() >> 1;
    let (mask, offset, cmp, bound) = match call.name {
        "isnan" => (unsigned, 0, IntCmp::Ugt, infinity),
        "isinf" => (unsigned, 0, IntCmp::Eq, infinity),
        "isfinite" => (unsigned, 0, IntCmp::Ult, infinity),
        "isnormal" => (unsigned, least_normal, IntCmp::Ult, infinity - least_normal),
        "signbit" => (ty.mask(), 0, IntCmp::Slt, 0),
        _ => return None,
    };
    let bits = call.b.cast(CastOp::Bitcast, x, ty.as_int());
    let bits = call.b.binary_imm(BinaryOp::And, bits, mask);
    let bits = call.b.binary_imm(BinaryOp::Sub, bits, offset);
    Some(call.b.icmp_imm(cmp, bits, bound))
}

/// Takes a rounding mode such as `_rtz` off the end of a name.
pub(super) fn split_rounding(name: &str) -> (&str, Option<Rounding>) {
    let split = name.rsplit_once('_');
    split
        .and_then(|(rest, mode)| Some((rest, Some(Rounding::from_name(mode)?))))
        .unwrap_or((name, None))
}

/// `convert_<type><lanes>[_sat][_<rounding>]`.
pub(super) fn conversion(call: &mut Call<'_, '_>) -> Option<Value> {
    let (name, rounding) = split_rounding(call.name.strip_prefix("convert_")?);
    let (name, saturate) = name.strip_suffix("_sat").map_or((name, false), |name| (name, true));
    let (to_signed, usual) = match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "char" | "short" | "int" | "long" => (true, Rounding::Zero),
        "uchar" | "ushort" | "uint" | "ulong" => (false, Rounding::Zero),
        "half" | "float" | "double" => (false, Rounding::NearestEven),
        _ => return None,
    };
    let (&[x], from) = (call.args, call.kind()?) else { return None };
    let from_signed = from == Kind::Signed;
    let rounding = rounding.unwrap_or(usual);
    Some(match from {
        Kind::Float if call.b.ty(x) == call.ty => x,
        Kind::Signed | Kind::Unsigned if call.ty.is_int() && !saturate => {
            call.b.resize(x, call.ty, from_signed)
        }
        _ => {
            call.emit(Op::Convert(Conversion { from_signed, to_signed, saturate, rounding }), &[x])
        }
    })
}
