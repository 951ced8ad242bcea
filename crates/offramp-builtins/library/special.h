// The error and gamma functions.

// erfc has underflowed here.
#if WIDTH == 32
#define ERFC_LIMIT 10.25
#else
#define ERFC_LIMIT 27.5
#endif

static real positive_erfc(real a) {
    a = at_most(a, ERFC_LIMIT);
    // (a - 4) / (a + 4), corrected by its residual, since the polynomial is steep near a = 0.
    real inverse = 1.0 / (a + 4.0);
    real q = (a - 4.0) * inverse;
    q = fma(fma(-q, a, fma(q + 1.0, -4.0, a)), inverse, q);
    return exp_pair_times(exact_product(a, -a), erfc_poly(q) / fma(a, 2.0, 1.0));
}

real math_erfc(real x) {
    real tail = positive_erfc(fabs(x));
    return x == 0.0 ? 1.0 : x < 0.0 ? 2.0 - tail : tail;
}

real math_erf(real x) {
    real a = fabs(x);
    return copysign(a < 1.0 ? fma(a, erf_poly(a * a), a) : 1.0 - positive_erfc(a), x);
}

// For a positive, finite a: gamma(a) = exp(gamma_exponent(a)) / gamma_divisor(a). Small arguments
// are moved next to 2 by the recurrence; the others use Stirling's formula.
static real gamma_divisor(real a) { return a < 0.5 ? fma(a, a, a) : a < 1.5 ? a : 1.0; }

static pair gamma_exponent(real a) {
    real t = a - (a < 0.5 ? 0.0 : a < 1.5 ? 1.0 : 2.0);
    // (a - 1/2) (log(a) - 1) overflows only when the result does.
    pair logarithm = pair_sum(log_pair(a), (pair)(-1.0, 0.0));
    pair sum = pair_times(logarithm, a - 0.5);
    real inverse = 1.0 / a;
    real correction = fma(inverse, stirling_poly(inverse), LN_SQRT_2PI_LO);
    sum = pair_sum(sum, ordered_sum(LN_SQRT_2PI - 0.5, correction));
    return (pair)(a < 2.5 ? t * lgamma_poly(t) : sum.x, a >= 2.5 && sum.x < INF ? sum.y : 0.0);
}

// For a negative x: gamma(x) = gamma_reflection(x) / exp(gamma_exponent(-x)).
static real gamma_reflection(real x) {
    real a = -x;
    real ratio = a < 0.5 ? 1.0 + a : 1.0;
    return times_pi(ratio) / (math_sinpi(x) * (a < 1.5 ? 1.0 : a));
}

static bool is_gamma_pole(real x) { return x <= 0.0 && trunc(x) == x; }

real math_tgamma(real x) {
    pair exponent = gamma_exponent(fabs(x));
    exponent = (pair)(times_sign(exponent.x, x), times_sign(exponent.y, x));
    real result = exp_pair_times(exponent, x < 0.0 ? gamma_reflection(x) : 1.0 / gamma_divisor(x));
    result = is_gamma_pole(x) ? QUIET_NAN : x == INF ? x : result;
    return fabs(x) < 0.25 * EPSILON ? 1.0 / x : result;
}

// The logarithm of |gamma(x)|, and the sign of gamma(x), which is 0 at a pole.
real2 math_lgamma_r(real x) {
    real a = fabs(x);
    bool reflect = x < -0.25 * EPSILON;
    real reflection = gamma_reflection(x);
    pair exponent = gamma_exponent(a);
    real logarithm = math_log(reflect ? fabs(reflection) : gamma_divisor(a));
    real result = (exponent.x - logarithm) + exponent.y;
    result = is_gamma_pole(x) || a == INF ? INF : reflect ? 0.0 - result : result;
    real sign = is_gamma_pole(x) || is_nan(x) ? 0.0 : copysign(1.0, reflect ? reflection : x);
    return (real2)(result, sign);
}

real math_lgamma(real x) { return math_lgamma_r(x).x; }
