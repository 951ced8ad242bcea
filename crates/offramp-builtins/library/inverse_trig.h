// Inverse trigonometric functions.

static real over_pi(real x) { return copysign(fma(x, INV_PI, x * INV_PI_LO), x); }

// fraction pi - x, where fraction is a power of two.
static real pi_minus(real fraction, real x) { return fraction * PI - (x - fraction * PI_LO); }

// asin(a) for a up to 1/2. Above that, half of acos(a), which is asin(sqrt((1 - a) / 2)).
static real folded_asin(real a) {
    real z = a > 0.5 ? fma(a, -0.5, 0.5) : a * a;
    real s = a > 0.5 ? sqrt(z) : a;
    return fma(s * z, asin_poly(z), s);
}

real math_asin(real x) {
    real angle = folded_asin(fabs(x));
    return copysign(fabs(x) > 0.5 ? pi_minus(0.5, 2.0 * angle) : angle, x);
}

real math_acos(real x) {
    real angle = folded_asin(fabs(x));
    real outer = x < 0.0 ? pi_minus(1.0, 2.0 * angle) : 2.0 * angle;
    return fabs(x) > 0.5 ? outer : pi_minus(0.5, copysign(angle, x));
}

// atan(t) for t in [0, 1].
static real unit_atan(real t) {
    real z = t * t;
    return fma(t * z, atan_poly(z), t);
}

real math_atan(real x) {
    real a = fabs(x);
    real angle = unit_atan(a > 1.0 ? 1.0 / a : a);
    return copysign(a > 1.0 ? pi_minus(0.5, angle) : angle, x);
}

// The angle between (x, y) and the nearest axis; `diagonal` if it lies midway between two.
static real angle_to_axis(real y, real x, real diagonal) {
    bool steep = fabs(y) > fabs(x);
    real angle = unit_atan((steep ? fabs(x) : fabs(y)) / (steep ? fabs(y) : fabs(x)));
    return fabs(x) != fabs(y) ? angle : x == 0.0 ? 0.0 : diagonal;
}

real math_atan2(real y, real x) {
    real angle = angle_to_axis(y, x, 0.25 * PI);
    real flat = has_sign(x) ? pi_minus(1.0, angle) : angle;
    return copysign(fabs(y) > fabs(x) ? pi_minus(0.5, times_sign(angle, x)) : flat, y);
}

real math_asinpi(real x) {
    real angle = over_pi(folded_asin(fabs(x)));
    return copysign(fabs(x) > 0.5 ? fma(angle, -2.0, 0.5) : angle, x);
}

real math_acospi(real x) {
    real angle = over_pi(folded_asin(fabs(x)));
    real outer = x < 0.0 ? fma(angle, -2.0, 1.0) : 2.0 * angle;
    return fabs(x) > 0.5 ? outer : 0.5 - copysign(angle, x);
}

real math_atan2pi(real y, real x) {
    real angle = over_pi(angle_to_axis(y, x, 0.25 * PI));
    real flat = has_sign(x) ? 1.0 - angle : angle;
    return copysign(fabs(y) > fabs(x) ? 0.5 - times_sign(angle, x) : flat, y);
}

real math_atanpi(real x) { return math_atan2pi(x, 1.0); }
