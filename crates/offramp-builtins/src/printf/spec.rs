//! Splitting a format into text and conversion specifications.

/// Field widths and precisions are held to this, the least that C lets an implementation have.
const MAX_FIELD: usize = 4095;

/// One conversion: `%[flags][width][.precision][vector][length]conversion`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Spec {
    pub(super) left: bool,
    pub(super) plus: bool,
    pub(super) space: bool,
    pub(super) alternate: bool,
    pub(super) zeros: bool,
    pub(super) width: usize,
    pub(super) precision: Option<usize>,
    /// The bits that the length modifier names.
    pub(super) bits: Option<u32>,
    pub(super) conversion: u8,
}

/// A run of a format: the bytes as written, and what they mean if they are a conversion.
pub(super) type Piece<'a> = (&'a [u8], Option<Spec>);

/// The pieces of `format`. `%%` is the text `%`.
pub(super) fn pieces(mut format: &[u8]) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let start = format;
        let spec = match format.strip_prefix(b"%") {
            _ if format.is_empty() => return None,
            Some([b'%', rest @ ..]) => {
                format = rest;
                return Some((&start[..1], None));
            }
            Some(rest) => {
                format = rest;
                parse(&mut format)
            }
            None => {
                take_while(&mut format, |byte| byte != b'%');
                None
            }
        };
        Some((&start[..start.len() - format.len()], spec))
    })
}

fn take_while<'a>(rest: &mut &'a [u8], keep: impl Fn(u8) -> bool) -> &'a [u8] {
    let (taken, after) = rest.split_at(rest.iter().take_while(|&&byte| keep(byte)).count());
    *rest = after;
    taken
}

fn take_number(rest: &mut &[u8]) -> usize {
    let digits = take_while(rest, |byte| byte.is_ascii_digit()).iter();
    digits.fold(0, |number, digit| (number * 10 + usize::from(digit - b'0')).min(MAX_FIELD))
}

/// The number after `marker`, if that comes next.
fn take_marked_number(rest: &mut &[u8], marker: &[u8]) -> Option<usize> {
    *rest = rest.strip_prefix(marker)?;
    Some(take_number(rest))
}

/// Reads what follows a `%`.
fn parse(rest: &mut &[u8]) -> Option<Spec> {
    let flags = take_while(rest, |byte| b"-+ #0".contains(&byte));
    let width = take_number(rest);
    let precision = take_marked_number(rest, b".");
    // The argument itself says how many lanes it has.
    take_marked_number(rest, b"v");
    let bits = match take_while(rest, |byte| b"hlztj".contains(&byte)) {
        b"" => None,
        b"hh" => Some(8),
        b"h" => Some(16),
        b"hl" => Some(32),
        b"l" | b"ll" | b"z" | b"t" | b"j" => Some(64),
        _ => return None,
    };
    let conversion = *rest.first().filter(|byte| b"diouxXfFeEgGaAcsp".contains(byte))?;
    *rest = &rest[1..];
    let [left, plus, space, alternate, zeros] = b"-+ #0".map(|flag| flags.contains(&flag));
    Some(Spec { left, plus, space, alternate, zeros, width, precision, bits, conversion })
}
