// Functions that take a number apart or put it together. All are exact.
//
// A function with two results returns them as a real2; an integer result is held as a real.

// Scaling by 2^SUBNORMAL_SHIFT makes every subnormal number normal.
#define SUBNORMAL_SHIFT (FRACTION_BITS + 1)

static real normalized(real magnitude) {
    return magnitude * (magnitude < MIN_NORMAL ? power_of_two(SUBNORMAL_SHIFT) : 1.0);
}

// The e of an ordinary |x| = m 2^e, with m in [1, 2).
static int exponent_of(real x) {
    int biased = (int)(to_bits(normalized(fabs(x))) >> FRACTION_BITS);
    return biased - (fabs(x) < MIN_NORMAL ? BIAS + SUBNORMAL_SHIFT : BIAS);
}

// The m of an ordinary |x| = m 2^e, with m in [1, 2).
static real mantissa_of(real x) {
    return from_bits((to_bits(normalized(fabs(x))) & FRACTION_MASK) | to_bits(1.0));
}

real math_ldexp(real x, int n) {
    int exponent = int_within(exponent_of(x) + int_within(n, 4 * BIAS), 2 * (BIAS - 1));
    return is_ordinary(x) ? copysign(scale(mantissa_of(x), exponent), x) : x;
}

real2 math_frexp(real x) {
    real fraction = is_ordinary(x) ? copysign(0.5 * mantissa_of(x), x) : x;
    return (real2)(fraction, (real)(is_ordinary(x) ? exponent_of(x) + 1 : 0));
}

int math_ilogb(real x) {
    int special = x == 0.0 ? FP_ILOGB0 : is_nan(x) ? FP_ILOGBNAN : INT_MAX;
    return is_ordinary(x) ? exponent_of(x) : special;
}

real math_logb(real x) {
    return is_ordinary(x) ? (real)exponent_of(x) : x == 0.0 ? -INF : fabs(x);
}

real2 math_modf(real x) {
    real whole = trunc(x);
    return (real2)(copysign(fabs(x) == INF ? 0.0 : x - whole, x), whole);
}

real2 math_fract(real x) {
    real whole = floor(x);
    real fraction = at_most(x - whole, 1.0 - 0.5 * EPSILON);
    return (real2)(x == 0.0 || fabs(x) == INF ? copysign(0.0, x) : fraction, whole);
}

real math_round(real x) {
    // The number just below one half: one half itself would carry that number up to 1.
    return trunc(x + copysign(0.5 - 0.25 * EPSILON, x));
}

real math_fdim(real x, real y) { return x <= y ? 0.0 : x - y; }

real math_maxmag(real x, real y) {
    return fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : fmax(x, y);
}

real math_minmag(real x, real y) {
    return fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : fmin(x, y);
}
