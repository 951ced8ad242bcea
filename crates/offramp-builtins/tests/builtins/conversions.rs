//! Conversions in every rounding direction, against exact comparisons.

use std::cmp::Ordering;

use offramp_ir::{Conversion, Op, Rounding, Type};
use proptest::prelude::{Strategy, any, proptest};
use proptest::sample::select;

use crate::{FLOATS, INTEGERS, applying, evaluate, expanded, host, integer, saturated, seeded};

fn convert(from: Type, to: Type, how: Conversion, bits: u64) -> u64 {
    evaluate(&expanded(applying(Op::Convert(how), to, &[from]), &host()), &[bits & from.mask()])
}

fn modes(saturate: bool) -> impl Strategy<Value = Conversion> {
    (any::<(bool, bool)>(), select(Rounding::ALL)).prop_map(move |(signs, rounding)| Conversion {
        from_signed: signs.0,
        to_signed: signs.1,
        saturate,
        rounding,
    })
}

/// Integers at or near one or two powers of two, where ties and limits are, and any others.
fn awkward_integers() -> impl Strategy<Value = u64> {
    (0..65u32, 0..65u32, -2..3i64, any::<(u64, bool)>()).prop_map(
        |(a, b, near, (noise, negate))| {
            let power = |n| 1u64.checked_shl(n).unwrap_or(0);
            let size = [power(a), power(a) | power(b), noise >> (a % 64)][(noise % 3) as usize];
            let size = size.wrapping_add_signed(near);
            if negate { size.wrapping_neg() } else { size }
        },
    )
}

fn awkward_reals() -> impl Strategy<Value = f64> {
    let scales = [0.25, 0.5, 1.0, 1.0, 2.0, 1e-9, 2f64.powi(-30), 2f64.powi(-160), 2f64.powi(70)];
    let scales = [&scales[..], &[f64::INFINITY]].concat();
    (awkward_integers(), select(scales)).prop_map(|(n, scale)| n as i64 as f64 * scale)
}

/// Checks that the lane `bits` is `exact` rounded in a direction. `compare` orders a number
/// against the exact value.
fn assert_directed(ty: Type, bits: u64, rounding: Rounding, compare: impl Fn(f64) -> Ordering) {
    let found = ty.float_from_bits(bits);
    let up = match rounding {
        Rounding::Zero => found.is_sign_negative(),
        direction => direction == Rounding::Up,
    };
    let side = if up { Ordering::Greater } else { Ordering::Less };
    if compare(found) != Ordering::Equal {
        let outward = up == found.is_sign_negative();
        let neighbour = ty.float_from_bits(if outward { bits + 1 } else { bits - 1 });
        assert_eq!((compare(found), compare(neighbour)), (side, side.reverse()), "gave {found}");
    }
}

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn integers_saturate(
        from in select(&INTEGERS), to in select(&INTEGERS), how in modes(true), x in awkward_integers()
    ) {
        let right = saturated(to, how.to_signed, integer(from, how.from_signed, x));
        assert_eq!(convert(from, to, how, x), right);
    }

    #[test]
    fn floats_round_and_saturate_to_integers(
        from in select(&FLOATS), to in select(&INTEGERS), how in modes(true), x in awkward_reals()
    ) {
        let bits = from.float_to_bits(x);
        let round = match how.rounding {
            Rounding::NearestEven => f64::round_ties_even,
            Rounding::Zero => f64::trunc,
            Rounding::Up => f64::ceil,
            Rounding::Down => f64::floor,
        };
        let right = saturated(to, how.to_signed, round(from.float_from_bits(bits)) as i128);
        assert_eq!(convert(from, to, how, bits), right);
    }

    #[test]
    fn integers_round_to_floats(
        from in select(&INTEGERS), to in select(&FLOATS), how in modes(false), x in awkward_integers()
    ) {
        let (exact, found) = (integer(from, how.from_signed, x), convert(from, to, how, x));
        if how.rounding == Rounding::NearestEven {
            let nearest = if to == Type::F32 { f64::from(exact as f32) } else { exact as f64 };
            assert_eq!(found, to.float_to_bits(nearest));
        } else {
            assert_directed(to, found, how.rounding, |number| (number as i128).cmp(&exact));
        }
    }

    #[test]
    fn floats_round_to_floats(
        from in select(&FLOATS), to in select(&FLOATS), how in modes(false), x in awkward_reals()
    ) {
        let bits = from.float_to_bits(x);
        let (exact, found) = (from.float_from_bits(bits), convert(from, to, how, bits));
        if exact.is_nan() {
            assert!(to.float_from_bits(found).is_nan());
        } else if how.rounding == Rounding::NearestEven {
            assert_eq!(found, to.float_to_bits(exact));
        } else {
            assert_directed(to, found, how.rounding, |number| number.total_cmp(&exact));
        }
    }
}
