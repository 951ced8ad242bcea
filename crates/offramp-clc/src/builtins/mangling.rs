//! Itanium name mangling, as far as OpenCL's built-in functions use it.
//!
//! The IR's types say neither whether an integer is signed nor what a pointer points at. For a
//! call of a built-in, the mangled name does.

use offramp_ir::Scalar;
use smallvec::SmallVec;

/// No built-in has a type nested deeper than a pointer to a qualified atomic.
const MAX_DEPTH: u32 = 8;

/// A parameter's type, or what it points at, with qualifiers dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Param<'a> {
    /// What is left when the lanes are taken away.
    pub(super) element: Element<'a>,
    pub(super) lanes: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Element<'a> {
    Void,
    Number {
        scalar: Scalar,
        signed: bool,
    },
    /// An enumeration, or an opaque type such as `ocl_event`.
    Named(&'a str),
}

/// A function's name in the source, and its parameters.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Signature<'a> {
    pub(super) name: &'a str,
    pub(super) params: SmallVec<[Param<'a>; 6]>,
}

/// Reads a mangled name. `None` if it is not one, or has types that no built-in has.
pub(super) fn demangle(symbol: &str) -> Option<Signature<'_>> {
    let mut parser = Parser { rest: symbol.strip_prefix("_Z")?, seen: SmallVec::new() };
    let name = parser.identifier()?;
    let mut params = SmallVec::new();
    while !matches!(parser.rest, "" | "v" | "z") {
        params.push(parser.param(0)?);
    }
    Some(Signature { name, params })
}

struct Parser<'a> {
    rest: &'a str,
    /// The types that a substitution may refer to, in order of completion.
    seen: SmallVec<[Param<'a>; 8]>,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// The text up to the next underscore, which is skipped.
    fn until_underscore(&mut self) -> Option<&'a str> {
        let text;
        (text, self.rest) = self.rest.split_once('_')?;
        Some(text)
    }

    /// A length and then that many bytes.
    fn identifier(&mut self) -> Option<&'a str> {
        let (length, rest) = self.rest.split_at(self.rest.find(|c: char| !c.is_ascii_digit())?);
        let name;
        (name, self.rest) = rest.split_at_checked(length.parse().ok()?)?;
        Some(name)
    }

    /// Skips an address space and `restrict`, `volatile` and `const`.
    fn qualifiers(&mut self) -> Option<()> {
        while !self.rest.starts_with("U7_Atomic") && self.eat("U") {
            self.identifier()?;
        }
        self.rest = self.rest.trim_start_matches(['r', 'V', 'K']);
        Some(())
    }

    fn param(&mut self, depth: u32) -> Option<Param<'a>> {
        if depth > MAX_DEPTH {
            return None;
        }
        let plain = |element| Param { element, lanes: 1 };
        let param = if self.eat("S") {
            let index = match self.until_underscore()? {
                "" => 0,
                digits => usize::from(u16::from_str_radix(digits, 36).ok()?) + 1,
            };
            return self.seen.get(index).copied();
        } else if self.eat("Dv") {
            let lanes = self.until_underscore()?.parse().ok()?;
            Param { lanes, ..self.param(depth + 1)? }
        } else if self.eat("P") {
            // A pointee counts as qualified even by the private space, which is not spelled.
            self.qualifiers()?;
            let pointee = self.param(depth + 1)?;
            self.seen.push(pointee);
            pointee
        } else if self.eat("U7_Atomic") {
            self.param(depth + 1)?
        } else if self.rest.starts_with(|c: char| c.is_ascii_digit()) {
            plain(Element::Named(self.identifier()?))
        } else {
            return self.basic().map(plain);
        };
        self.seen.push(param);
        Some(param)
    }

    fn basic(&mut self) -> Option<Element<'a>> {
        const NUMBERS: [(&str, Scalar, bool); 16] = [
            ("f", Scalar::F32, true),
            ("i", Scalar::I32, true),
            ("j", Scalar::I32, false),
            ("d", Scalar::F64, true),
            ("l", Scalar::I64, true),
            ("m", Scalar::I64, false),
            ("x", Scalar::I64, true),
            ("y", Scalar::I64, false),
            ("s", Scalar::I16, true),
            ("t", Scalar::I16, false),
            ("c", Scalar::I8, true),
            ("a", Scalar::I8, true),
            ("h", Scalar::I8, false),
            ("b", Scalar::I1, false),
            ("Dh", Scalar::F16, true),
            ("DF16_", Scalar::F16, true),
        ];
        if self.eat("v") {
            return Some(Element::Void);
        }
        let (_, scalar, signed) = NUMBERS.into_iter().find(|(code, ..)| self.eat(code))?;
        Some(Element::Number { scalar, signed })
    }
}

#[cfg(test)]
mod tests {
    use super::{Element, Param, demangle};

    fn spelled(symbol: &str) -> Option<String> {
        let spell = |param: &Param<'_>| {
            let element = match param.element {
                Element::Void => "void".to_owned(),
                Element::Number { scalar, signed: true } => format!("{scalar:?}"),
                Element::Number { scalar, signed: false } => format!("u{scalar:?}"),
                Element::Named(name) => name.to_owned(),
            };
            format!("{element}x{}", param.lanes)
        };
        let signature = demangle(symbol)?;
        let params: Vec<_> = signature.params.iter().map(spell).collect();
        Some(format!("{}({})", signature.name, params.join(" ")))
    }

    #[test]
    fn substitutions_refer_to_the_right_types() {
        for (symbol, expected) in [
            ("_Z12get_work_dimv", "get_work_dim()"),
            ("_Z6remquoDv4_fS_PU3AS4Dv4_i", "remquo(F32x4 F32x4 I32x4)"),
            ("_Z4copyPU3AS3Dv4_hPU3AS1KS_m9ocl_event", "copy(uI8x4 uI8x4 uI64x1 ocl_eventx1)"),
            (
                "_Z3casPU3AS4VU7_AtomicjPU3AS4jj5orderS4_",
                "cas(uI32x1 uI32x1 uI32x1 orderx1 orderx1)",
            ),
            ("_Z3casPU3AS3VU7_AtomicmPm5orderS4_", "cas(uI64x1 uI64x1 orderx1 orderx1)"),
            ("_Z5fenceDhPU3AS4Kv", "fence(F16x1 voidx1)"),
        ] {
            assert_eq!(spelled(symbol).as_deref(), Some(expected));
        }
    }

    #[test]
    fn malformed_names_are_not_built_ins() {
        let deep = format!("_Z1f{}i", "P".repeat(100_000));
        for symbol in ["sin", "_Z", "_Z9sin", "_Z3sinS_", "_Z3sinDv", "_Z1éf", "_Z3sinQ", &deep] {
            assert_eq!(demangle(symbol), None);
        }
    }
}
