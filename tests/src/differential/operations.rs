//! The operations that kernels are made of. Each is a function with one body in OpenCL C and
//! another, lane by lane, in C. All are defined for every input and have one right answer, the
//! bits of a NaN aside.

use std::collections::HashSet;

use super::types::{Class, Type};

/// An operation whose operands `a`, `b` and so on and whose result have one type.
pub(super) struct Operation {
    name: &'static str,
    pub(super) arity: usize,
    opencl: &'static str,
    c: &'static str,
}

const fn op(name: &'static str, arity: usize, opencl: &'static str, c: &'static str) -> Operation {
    Operation { name, arity, opencl, c }
}

/// `{UP}` and `{DOWN}` go to and from a type that wraps. A divisor is never 0 or -1.
#[rustfmt::skip]
pub(super) const ON_INTEGERS: &[Operation] = &[
    op("add", 2, "{DOWN}({UP}(a) + {UP}(b))", "(uwide)a + b"),
    op("sub", 2, "{DOWN}({UP}(a) - {UP}(b))", "(uwide)a - b"),
    op("mul", 2, "{DOWN}({UP}(a) * {UP}(b))", "(uwide)a * b"),
    op("negate", 1, "{DOWN}(-{UP}(a))", "-(wide)a"),
    op("div", 2, "a / ((b & ({T})~2) | ({T})4)", "(wide)a / ((b & ~2) | 4)"),
    op("rem", 2, "a % ((b & ({T})~2) | ({T})4)", "(wide)a % ((b & ~2) | 4)"),
    op("div7", 1, "a / ({T})7", "a / 7"),
    op("rem8", 1, "a % ({T})8", "a % 8"),
    op("and", 2, "a & b", "a & b"),
    op("or", 2, "a | b", "a | b"),
    op("xor", 2, "a ^ b", "a ^ b"),
    op("not", 1, "~a", "~a"),
    op("shl", 2, "{DOWN}({UP}(a) << {UP}(b))", "(uwide)a << (b & {SHIFT})"),
    op("shr", 2, "a >> b", "(wide)a >> (b & {SHIFT})"),
    op("less", 2, "{DOWN}(a < b)", "a < b ? {TRUE} : 0"),
    op("equal", 2, "{DOWN}(a == b)", "a == b ? {TRUE} : 0"),
    op("implies", 2, "{DOWN}(!a || (a && b))", "!a || b ? {TRUE} : 0"),
    op("if_less", 4, "a < b ? c : d", "a < b ? c : d"),
    op("if_at_least", 4, "a >= b ? c : d", "a >= b ? c : d"),
    op("select", 3, "select(a, b, c)", "({TRUE} < 0 ? ({S})c < 0 : c != 0) ? b : a"),
    op("bitselect", 3, "bitselect(a, b, c)", "(a & ~c) | (b & c)"),
    op("min", 2, "min(a, b)", "a < b ? a : b"),
    op("max", 2, "max(a, b)", "a > b ? a : b"),
    op("abs", 1, "{DOWN}(abs(a))", "a < 0 ? -(wide)a : a"),
    op("abs_diff", 2, "{DOWN}(abs_diff(a, b))", "a < b ? (wide)b - a : (wide)a - b"),
    op("add_sat", 2, "add_sat(a, b)", "SATURATE((wide)a + b, {MIN}, {MAX})"),
    op("sub_sat", 2, "sub_sat(a, b)", "SATURATE((wide)a - b, {MIN}, {MAX})"),
    op("rhadd", 2, "rhadd(a, b)", "((wide)a + b + 1) >> 1"),
    op("mul_hi", 2, "mul_hi(a, b)", "(uwide)a * b >> {BITS}"),
    op("popcount", 1, "popcount(a)", "__builtin_popcountl(({U})a)"),
    op("clz", 1, "clz(a)", "a ? __builtin_clzl(({U})a) + {BITS} - 64 : {BITS}"),
    op("rotate", 2, "rotate(a, b)", "((uwide)({U})a << {BITS} | ({U})a) << (b & ({BITS} - 1)) >> {BITS}"),
];

/// A `double` is exact enough that rounding its result again changes nothing. Adding zero hides
/// which zero `fmin` and `fmax` choose.
#[rustfmt::skip]
pub(super) const ON_FLOATS: &[Operation] = &[
    op("add", 2, "a + b", "(double)a + b"),
    op("sub", 2, "a - b", "(double)a - b"),
    op("mul", 2, "a * b", "(double)a * b"),
    op("negate", 1, "-a", "-a"),
    op("fabs", 1, "fabs(a)", "fabs(a)"),
    op("floor", 1, "floor(a)", "floor(a)"),
    op("ceil", 1, "ceil(a)", "ceil(a)"),
    op("trunc", 1, "trunc(a)", "trunc(a)"),
    op("rint", 1, "rint(a)", "rint(a)"),
    op("round", 1, "round(a)", "round(a)"),
    op("fmin", 2, "fmin(a, b) + ({T})0", "fmin(a, b) + 0"),
    op("fmax", 2, "fmax(a, b) + ({T})0", "fmax(a, b) + 0"),
    op("copysign", 2, "copysign(a, b == b ? b : ({T})1)", "copysign(a, b == b ? b : 1)"),
    op("if_less", 4, "a < b ? c : d", "a < b ? c : d"),
    op("if_unequal", 4, "a != b ? c : d", "a != b ? c : d"),
    op("unless_at_most", 4, "!(a <= b) ? c : d", "!(a <= b) ? c : d"),
    op("if_finite", 2, "select(b, a, {AS_MASK}(isfinite(a)))", "isfinite((double)a) ? a : b"),
];

/// OpenCL does not ask that these be correctly rounded for `half`.
pub(super) const ON_WIDE_FLOATS: &[Operation] = &[
    op("div", 2, "a / b", "(double)a / b"),
    op("sqrt", 1, "sqrt(fabs(a))", "sqrt(fabs(a))"),
    op("fma", 3, "fma(a, b, c)", "{BITS} == 32 ? fmaf(a, b, c) : fma(a, b, c)"),
];

/// A rounding direction: its suffix in OpenCL C, its mode in C, and C's function for it.
pub(super) const ROUNDINGS: [[&str; 3]; 4] = [
    ["_rte", "FE_TONEAREST", "rint"],
    ["_rtz", "FE_TOWARDZERO", "trunc"],
    ["_rtp", "FE_UPWARD", "ceil"],
    ["_rtn", "FE_DOWNWARD", "floor"],
];

const OPERANDS: [&str; 4] = ["a", "b", "c", "d"];

/// The functions that one kernel uses, in each language. Each method gives a function's name.
#[derive(Default)]
pub(super) struct Library {
    pub(super) opencl: String,
    pub(super) c: String,
    defined: HashSet<String>,
}

impl Library {
    pub(super) fn operation(&mut self, operation: &Operation, ty: Type) -> String {
        let [opencl, c] = [operation.opencl, operation.c].map(|template| expand(template, ty));
        self.lanewise(
            format!("{}_{ty}", operation.name),
            ty,
            &vec![ty; operation.arity],
            &opencl,
            &c,
        )
    }

    /// A conversion, which saturates if it might otherwise be undefined.
    pub(super) fn conversion(
        &mut self,
        from: Type,
        to: Type,
        saturate: bool,
        rounding: Option<[&str; 3]>,
    ) -> String {
        let [suffix, mode, round] = rounding.unwrap_or(["", "FE_TONEAREST", "trunc"]);
        let (modes, c) = match (from.is_float(), to.is_float()) {
            (_, true) => (suffix.to_owned(), format!("ROUNDED({}, a, {mode})", to.element())),
            (true, false) => {
                let whole = format!("(long double){round}(a)");
                (
                    format!("_sat{suffix}"),
                    format!("a != a ? 0 : SATURATE({whole}, {{MIN}}, {{MAX}})"),
                )
            }
            _ if saturate => ("_sat".into(), "SATURATE((wide)a, {MIN}, {MAX})".into()),
            _ => (String::new(), "a".into()),
        };
        let opencl = format!("convert_{to}{modes}(a)");
        self.lanewise(format!("{from}_to_{to}{modes}"), to, &[from], &opencl, &expand(&c, to))
    }

    /// A plain conversion to an integer, of floats that are first brought into its range.
    pub(super) fn truncation(&mut self, from: Type, to: Type) -> String {
        let opencl = format!("convert_{to}(fmin(fabs(a), ({from})127))");
        self.lanewise(format!("{from}_into_{to}"), to, &[from], &opencl, "fmin(fabs(a), 127)")
    }

    pub(super) fn reinterpretation(&mut self, from: Type, to: Type) -> String {
        let bodies = [format!("as_{to}(a)"), format!("REINTERPRET({to}, a)")];
        self.whole(format!("{from}_as_{to}"), to, from, bodies)
    }

    pub(super) fn splat(&mut self, ty: Type) -> String {
        let c = format!("VECTOR({ty}, {})", vec!["a"; ty.lanes as usize].join(", "));
        self.whole(format!("splat_{ty}"), ty, ty.element(), [format!("({ty})a"), c])
    }

    pub(super) fn swizzle(&mut self, from: Type, lanes: &[u32]) -> String {
        let to = from.with_lanes(lanes.len() as u32);
        let digits: String = lanes.iter().map(|lane| format!("{lane:x}")).collect();
        let picks: Vec<_> = lanes.iter().map(|lane| format!("a.s[{lane}]")).collect();
        let bodies = [format!("a.s{digits}"), format!("VECTOR({to}, {})", picks.join(", "))];
        self.whole(format!("swizzle_{from}_{digits}"), to, from, bodies)
    }

    /// `any` or `all` of a signed vector.
    pub(super) fn reduction(&mut self, ty: Type, all: bool) -> String {
        let (name, joiner) = if all { ("all", " && ") } else { ("any", " || ") };
        let lanes: Vec<_> = (0..ty.lanes).map(|lane| format!("a.s[{lane}] < 0")).collect();
        self.whole(
            format!("{name}_{ty}"),
            Type::UINT,
            ty,
            [format!("{name}(a)"), lanes.join(joiner)],
        )
    }

    /// A `ulong` that depends on every bit, and is the same for all NaNs.
    pub(super) fn digest(&mut self, ty: Type) -> String {
        let body = if ty.is_vector() {
            let lane = self.digest(ty.element());
            (0..ty.lanes)
                .fold("0".into(), |sum, at| format!("({sum}) * 31 + {lane}(LANE(a, {at:x}))"))
        } else if ty.is_float() {
            format!("a != a ? 1 : {}(a)", self.reinterpretation(ty, ty.with_class(Class::Unsigned)))
        } else {
            "a".into()
        };
        self.whole(format!("digest_{ty}"), Type::ULONG, ty, [body.clone(), body])
    }

    fn whole(&mut self, name: String, result: Type, operand: Type, bodies: [String; 2]) -> String {
        if self.defined.insert(name.clone()) {
            for (text, body) in [&mut self.opencl, &mut self.c].into_iter().zip(bodies) {
                *text += &format!("static {result} {name}({operand} a) {{ return {body}; }}\n");
            }
        }
        name
    }

    fn lanewise(
        &mut self,
        name: String,
        result: Type,
        operands: &[Type],
        opencl: &str,
        c: &str,
    ) -> String {
        if self.defined.insert(name.clone()) {
            let each = |item: fn(&Type, &str) -> String| -> Vec<String> {
                operands.iter().zip(OPERANDS).map(|(ty, name)| item(ty, name)).collect()
            };
            let params = each(|ty, name| format!("{ty} {name}")).join(", ");
            self.opencl += &format!("static {result} {name}({params}) {{ return {opencl}; }}\n");
            let params = each(|ty, name| format!("{ty} all_{name}")).join(", ");
            let lanes =
                each(|ty, name| format!("{0} {name} = (({0} *)&all_{name})[i];", ty.element()));
            let (lanes, count, element) = (lanes.join(" "), result.lanes, result.element());
            self.c += &format!(
                "static {result} {name}({params}) {{ {result} r; for (int i = 0; i < {count}; i++) \
                 {{ {lanes} (({element} *)&r)[i] = {c}; }} return r; }}\n"
            );
        }
        name
    }
}

/// Fills in a template. Scalars narrower than `int` are promoted, and vectors are not.
fn expand(template: &str, ty: Type) -> String {
    let [signed, unsigned] = [Class::Signed, Class::Unsigned].map(|class| ty.with_class(class));
    let promoted =
        if ty.is_vector() { unsigned } else { Type { bits: ty.bits.max(32), ..unsigned } };
    let cast = |to: Type| if ty.is_vector() { format!("as_{to}") } else { format!("({to})") };
    let [min, max] = ty.range();
    let words = [
        ("{T}", ty.to_string()),
        ("{S}", signed.element().to_string()),
        ("{U}", unsigned.element().to_string()),
        ("{UP}", cast(promoted)),
        ("{DOWN}", cast(ty)),
        ("{AS_MASK}", cast(signed)),
        ("{BITS}", ty.bits.to_string()),
        ("{SHIFT}", (promoted.bits - 1).to_string()),
        ("{TRUE}", if ty.is_vector() { "-1" } else { "1" }.into()),
        ("{MIN}", min),
        ("{MAX}", max),
    ];
    words.iter().fold(template.into(), |text, (word, meaning)| text.replace(word, meaning))
}
