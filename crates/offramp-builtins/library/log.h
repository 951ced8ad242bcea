// Logarithms: x = 2^n (1 + f) with 1 + f between sqrt(1/2) and sqrt(2).

// (n, f) for a positive, finite x.
static real2 log_reduce(real x) {
    word moved = to_bits(normalized(x)) + (to_bits(1.0) - to_bits(SQRT_HALF));
    int n = (int)(moved >> FRACTION_BITS) - (x < MIN_NORMAL ? BIAS + SUBNORMAL_SHIFT : BIAS);
    return (real2)((real)n, from_bits((moved & FRACTION_MASK) + to_bits(SQRT_HALF)) - 1.0);
}

// log(1 + f) - f.
static real log_tail(real f) {
#if WIDTH == 32
    return f * f * log_poly(f);
#else
    // log(1 + f) = 2 atanh(s), and 2 s - f = -f s = (s - 1) f^2 / 2.
    real s = f / (2.0 + f);
    real z = s * s;
    real half_square = 0.5 * f * f;
    return fma(s, fma(z + z, atanh_poly(z), half_square), -half_square);
#endif
}

// `result` if x is positive and finite, and otherwise the logarithm of x.
static real log_edges(real x, real result) {
    real special = x == 0.0 ? -INF : x < 0.0 ? QUIET_NAN : x;
    return x > 0.0 && x < INF ? result : special;
}

// n log(2) + log(1 + f) + correction.
static real log_assemble(real n, real f, real correction) {
    return fma(n, LN_2, f + (log_tail(f) + fma(n, LN_2_LO, correction)));
}

// log((1 + x) 2^shift).
static real shifted_log1p(real x, real shift) {
    pair sum = exact_sum(1.0, x);
    real2 parts = log_reduce(sum.x);
    return log_edges(sum.x, log_assemble(parts.x + shift, parts.y, sum.y / sum.x));
}

// log(x) for a positive, finite x, with enough extra bits to be multiplied up to the overflow
// threshold of exp.
static pair log_pair(real x) {
    real2 parts = log_reduce(x);
    real f = parts.y;
    // log(1 + f) = 2 s + 2/3 s^3 + 2 s^5 P(s^2), where s = f / (2 + f).
    pair divisor = ordered_sum(2.0, f);
    real inverse = 1.0 / divisor.x;
    real s = f * inverse;
    real s_trail = fma(-s, divisor.y, fma(-s, divisor.x, f)) * inverse;
    pair square = exact_product(s, s);
    pair factor = ordered_sum(TWO_THIRDS, 2.0 * square.x * atanh_rest_poly(square.x));
    factor = (pair)(factor.x, factor.y + TWO_THIRDS_LO);
    pair rest = pair_product(pair_times(square, s), factor);
    real slope = fma(2.0 * square.x, 1.0 + square.x, 2.0);
    pair series = ordered_pair_sum((pair)(s + s, s_trail * slope), rest);
    pair sum = ordered_pair_sum(pair_times((pair)(LN_2, LN_2_LO), parts.x), series);
    return ordered_sum(sum.x, sum.y);
}

real math_log(real x) {
    real2 parts = log_reduce(x);
    real n = parts.x;
    real f = parts.y;
    return log_edges(x, fma(n, LN_2, f + fma(n, LN_2_LO, log_tail(f))));
}

real math_log2(real x) {
    real2 parts = log_reduce(x);
    real f = parts.y;
    return log_edges(x, parts.x + fma(f, LOG2_E, fma(log_tail(f), LOG2_E, f * LOG2_E_LO)));
}

real math_log10(real x) {
    real2 parts = log_reduce(x);
    real n = parts.x;
    real f = parts.y;
    real small = fma(log_tail(f), LOG10_E, fma(f, LOG10_E_LO, n * LOG10_2_LO));
    return log_edges(x, fma(n, LOG10_2, fma(f, LOG10_E, small)));
}

real math_log1p(real x) { return x == 0.0 ? x : shifted_log1p(x, 0.0); }
