// Powers and roots.

// magnitude^y. As powr has it, 0^0, inf^0 and 1^inf are NaN.
static real positive_power(real magnitude, pair y) {
    pair logarithm = log_pair(magnitude);
    logarithm = (pair)(log_edges(magnitude, logarithm.x), logarithm.y);
    return exp_pair_times(pair_product(logarithm, y), 1.0);
}

real math_powr(real x, real y) { return positive_power(x, (pair)(y, 0.0)); }

real math_pow(real x, real y) {
    bool whole = trunc(y) == y;
    bool odd = whole && trunc(0.5 * y) != 0.5 * y;
    real result = math_powr(fabs(x), y);
    result = y == 0.0 || x == 1.0 || (x == -1.0 && whole) ? 1.0 : result;
    result = odd ? times_sign(result, x) : result;
    return x < 0.0 && x > -INF && !whole ? QUIET_NAN : result;
}

real math_pown(real x, int n) {
    real result = positive_power(fabs(x), pair_from_int(n));
    return n == 0 ? 1.0 : (n & 1) != 0 ? times_sign(result, x) : result;
}

real math_rootn(real x, int n) {
    bool odd = (n & 1) != 0;
    real result = positive_power(fabs(x), pair_reciprocal(pair_from_int(n)));
    return n == 0 || (x < 0.0 && !odd) ? QUIET_NAN : odd ? times_sign(result, x) : result;
}

real math_native_powr(real x, real y) { return math_exp2(y * math_log2(x)); }

// One step of Newton's method towards the cube root of a.
static real refine_cbrt(real root, real a) {
    pair square = exact_product(root, root);
    real excess = fma(square.y, root, fma(square.x, root, -a));
    return root - excess / (3.0 * square.x);
}

real math_cbrt(real x) {
    // Adding a multiple of 3 makes the exponent positive; multiplying by 2^16 / 3 then divides it.
    int exponent = exponent_of(x) + 3 * BIAS;
    int third = (exponent * 21846) >> 16;
    int left = exponent - 3 * third;
    real mantissa = mantissa_of(x);
    real a = mantissa * power_of_two(left);
    real root = cbrt_poly(mantissa) * (left == 0 ? 1.0 : left == 1 ? CBRT_2 : CBRT_4);
    root = refine_cbrt(root, a);
#if WIDTH == 64
    root = refine_cbrt(root, a);
#endif
    return is_ordinary(x) ? copysign(root * power_of_two(third - BIAS), x) : x;
}

// The exponent by which to scale numbers up to `largest` down, so that their squares stay in range.
static int squaring_exponent(real largest) {
    return int_within((int)(to_bits(largest) >> FRACTION_BITS) - BIAS, BIAS - 1);
}

real math_hypot(real x, real y) {
    real large = fabs(x) > fabs(y) ? fabs(x) : fabs(y);
    real small = fabs(x) > fabs(y) ? fabs(y) : fabs(x);
    int exponent = squaring_exponent(large);
    real a = large * power_of_two(-exponent);
    real b = small * power_of_two(-exponent);
    real result = sqrt(fma(a, a, b * b)) * power_of_two(exponent);
    return large == INF || small == INF ? INF : result;
}
