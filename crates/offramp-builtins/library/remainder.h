// Remainders, by long division with many quotient bits to a step. All are exact.

// A step's quotient stays small enough to be rounded by ROUNDER and to be off by less than one.
#define DIVISION_STEP (FRACTION_BITS - 3)

// The bits of the quotient that remquo reports.
#define QUOTIENT_MASK 0x7f

// The remainder of |x| / |y| and the low bits of the truncated quotient. The loop runs once unless
// the quotient is above 2^DIVISION_STEP.
static real2 long_division(real x, real y) {
    bool divides = fabs(x) >= fabs(y) && is_finite(x) && y != 0.0;
    int places = divides ? exponent_of(x) - exponent_of(y) : 0;
    real divisor = mantissa_of(y);
    real inverse = 1.0 / divisor;
    real rest = mantissa_of(x);
    word quotient = 0;
    do {
        int step = min(places, DIVISION_STEP);
        rest *= power_of_two(step);
        real digit = fma(rest, inverse, ROUNDER);
        rest = fma(ROUNDER - digit, divisor, rest);
        quotient = (quotient << step) + (to_bits(digit) - to_bits(ROUNDER));
        places -= step;
    } while (places > 0);
    quotient -= rest < 0.0 ? 1 : 0;
    rest = scale(rest < 0.0 ? rest + divisor : rest, exponent_of(y));
    rest = divides ? rest : fabs(x) < fabs(y) ? fabs(x) : QUIET_NAN;
    return (real2)(rest, (real)(divides ? (int)quotient & QUOTIENT_MASK : 0));
}

real math_fmod(real x, real y) { return copysign(long_division(x, y).x, x); }

real2 math_remquo(real x, real y) {
    real2 division = long_division(x, y);
    real rest = division.x;
    int quotient = (int)division.y;
    bool up = 2.0 * rest > fabs(y) || (2.0 * rest == fabs(y) && (quotient & 1) != 0);
    quotient = (quotient + (up ? 1 : 0)) & QUOTIENT_MASK;
    return (real2)(times_sign(up ? rest - fabs(y) : rest, x),
                   times_sign(times_sign((real)quotient, x), y));
}

real math_remainder(real x, real y) { return math_remquo(x, y).x; }
