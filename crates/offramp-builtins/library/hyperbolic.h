// Hyperbolic functions and their inverses.

// Past this, x^2 + 1 and x^2 - 1 are both x^2.
#define DWARFS_ONE (1.0 / EPSILON)

real math_sinh(real x) {
    real a = fabs(x);
    real z = a * a;
    real half_exp = shifted_exp(a, -1);
    return copysign(a < 1.0 ? fma(a * z, sinh_poly(z), a) : half_exp - 0.25 / half_exp, x);
}

real math_cosh(real x) {
    real half_exp = shifted_exp(fabs(x), -1);
    return half_exp + 0.25 / half_exp;
}

real math_tanh(real x) {
    real grown = math_expm1(at_most(2.0 * fabs(x), WIDTH));
    return copysign(grown / (grown + 2.0), x);
}

real math_asinh(real x) {
    real a = fabs(x);
    real excess = fma(a, a / (1.0 + sqrt(fma(a, a, 1.0))), a);
    bool large = a > DWARFS_ONE;
    return copysign(shifted_log1p(large ? a : excess, large ? 1.0 : 0.0), x);
}

real math_acosh(real x) {
    real t = x - 1.0;
    real excess = t + sqrt(fma(t, t, t + t));
    bool large = x > DWARFS_ONE;
    return x < 1.0 ? QUIET_NAN : shifted_log1p(large ? t : excess, large ? 1.0 : 0.0);
}

real math_atanh(real x) {
    real a = fabs(x);
    real excess = 2.0 * fma(a, a / (1.0 - a), a);
    return a > 1.0 ? QUIET_NAN : copysign(0.5 * shifted_log1p(excess, 0.0), x);
}
