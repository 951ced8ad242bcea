// Exponentials: x = n log(2) + r with r small, a polynomial in r, and a scaling by 2^n.

// Arguments are held to this many binary orders: far past overflow and underflow, yet within the
// reach of `scale`.
#define EXP2_LIMIT (1.9 * BIAS)
#define EXP_LIMIT (EXP2_LIMIT * LN_2)

// Rounds as ROUNDER does, and leaves the bits that `scale_biased` takes.
#define BIASED_ROUNDER (ROUNDER + 2 * BIAS)

// e^r, for |r| up to log(2) / 2.
static real exp_near_zero(real r) { return fma(fma(exp_poly(r), r, 1.0), r, 1.0); }

// e^x 2^shift.
static real shifted_exp(real x, int shift) {
    x = within(x, EXP_LIMIT);
    real sum = fma(x, LOG2_E, BIASED_ROUNDER);
    real n = sum - BIASED_ROUNDER;
    real r = fma(n, -LN_2_LO, fma(n, -LN_2, x));
    return scale_biased(exp_near_zero(r), to_bits(sum) + shift);
}

// e^x factor, which is right even where e^x alone is out of range.
static real exp_pair_times(pair x, real factor) {
    real lead = within(x.x, EXP_LIMIT);
    real trail = lead == x.x ? x.y : 0.0;
    real sum = fma(lead, LOG2_E, BIASED_ROUNDER);
    real n = sum - BIASED_ROUNDER;
    real r = fma(n, -LN_2, lead) + fma(n, -LN_2_LO, trail);
    return scale_biased(exp_near_zero(r) * factor, to_bits(sum));
}

real math_exp(real x) { return shifted_exp(x, 0); }

real math_exp2(real x) {
    x = within(x, EXP2_LIMIT);
    real sum = x + BIASED_ROUNDER;
    real r = x - (sum - BIASED_ROUNDER);
    return scale_biased(fma(exp2_poly(r), r, 1.0), to_bits(sum));
}

real math_exp10(real x) {
    x = within(x, EXP2_LIMIT * LOG10_2);
    real sum = fma(x, LOG2_10, BIASED_ROUNDER);
    real n = sum - BIASED_ROUNDER;
    real r = fma(n, -LOG10_2_LO, fma(n, -LOG10_2, x));
    return scale_biased(fma(exp10_poly(r), r, 1.0), to_bits(sum));
}

real math_expm1(real x) {
    // Below the lower limit the result is -1; at the upper one it has overflowed.
    real held = at_least(at_most(x, (BIAS + 1.25) * LN_2), -WIDTH * LN_2);
    real sum = fma(held, LOG2_E, ROUNDER);
    real n = sum - ROUNDER;
    real lead = fma(n, -LN_2, held);
    real trail = n * -LN_2_LO;
    real r = lead + trail;
    real small = lead + fma(r * r, exp_poly(r), trail);
    // 2^n (1 + small) - 1, computed at half its size because 2^n may overflow.
    real half_power = power_of_two(rounded_integer(sum) - 1);
    real result = 2.0 * fma(half_power, small, half_power - 0.5);
    return fabs(x) < 0.5 * EPSILON ? x : result;
}
