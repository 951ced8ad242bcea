// Sine, cosine and tangent: x = quadrant pi/2 + r, and a polynomial in r.

// Up to here, three parts of pi reduce an argument accurately.
#if WIDTH == 32
#define LARGE_ANGLE 0x1p17
#else
#define LARGE_ANGLE 0x1p44
#endif

// The bits of 1 / (2 pi), from 64 places before the binary point.
static constant ulong TURNS_PER_RADIAN[] = {
    0x0000000000000000, 0x28be60db9391054a, 0x7f09d5f47d4d3770, 0x36d8a5664f10e410,
    0x7f9458eaf7aef158,
#if WIDTH == 64
    0x6dc91b8e909374b8, 0x01924bba82746487, 0x3f877ac72c4a69cf, 0xba208d7d4baed121,
    0x3a671c09ad17df90, 0x4e64758e60d4ce7d, 0x272117e2ef7e4a0e, 0xc7fe25fff7816603,
    0xfbcbc462d6829b47, 0xdb4d9fb3c9f2c26d, 0xd3d18fd9a797fa8b, 0x5d49eeb1faf97c5e,
    0xcf41ce7de294a4ba, 0x9afed7ec47e35742, 0x1580cc11bf1edaea,
#endif
};

// pi/4 as a 64-bit fraction.
#define QUARTER_PI_BITS 0xc90fdaa22168c235UL

// The quadrants that a reduction may choose: `first` plus any multiple of `step`.
#define ANY_QUADRANT 1, 0
#define EVEN_QUADRANT 2, 0
#define ODD_QUADRANT 2, 1

// The top half of the 128-bit number high:low, shifted left by 0 to 63 places.
static ulong shift_in(ulong high, ulong low, int places) {
    return (high << places) | (low >> 1 >> (63 - places));
}

// The top half of a b, from the 32-bit products that vector units have. For float, only its
// leading bits matter.
static ulong high_product(ulong a, ulong b) {
    ulong high = (a >> 32) * (b >> 32);
#if WIDTH == 64
    ulong first = (a >> 32) * (uint)b + (((ulong)(uint)a * (uint)b) >> 32);
    ulong second = (uint)a * (b >> 32) + (uint)first;
    high += (first >> 32) + (second >> 32);
#endif
    return high;
}

// The fractional part of magnitude / (2 pi) in fixed point, high word first. Bits of 1 / (2 pi)
// that would only add whole turns are skipped, as in Payne and Hanek's method.
static ulong2 turns_of(real magnitude) {
    ulong mantissa = (to_bits(magnitude) & FRACTION_MASK) | (FRACTION_MASK + 1);
    // The lower limit keeps the loads inside the table for lanes whose result is not used.
    int skipped = max((int)(to_bits(magnitude) >> FRACTION_BITS) - BIAS - FRACTION_BITS + 64, 0);
    constant ulong *bits = TURNS_PER_RADIAN + (skipped >> 6);
    ulong first = shift_in(bits[0], bits[1], skipped & 63);
    ulong second = shift_in(bits[1], bits[2], skipped & 63);
#if WIDTH == 32
    return (ulong2)(mantissa * first + ((mantissa * (second >> 32)) >> 32), 0);
#else
    ulong carried = high_product(mantissa, shift_in(bits[2], bits[3], skipped & 63));
    ulong low = mantissa * second + carried;
    return (ulong2)(mantissa * first + high_product(mantissa, second) + (low < carried), low);
#endif
}

// A signed fixed-point number of turns, in radians. No reduced argument is below 2^-64 turns.
static real radians_of(ulong high, ulong low) {
    ulong sign = (ulong)((long)high >> 63);
    int zeros = (int)clz((high ^ sign) | 1);
    ulong leading = shift_in(high ^ sign, low ^ sign, zeros);
    long product = (long)(high_product(leading, QUARTER_PI_BITS) >> 1);
    real radians = (real)product * power_of_two(-60 - zeros);
    return sign != 0 ? -radians : radians;
}

// (r, quadrant + ROUNDER) for a finite magnitude of at least LARGE_ANGLE.
static real2 reduce_large(real magnitude, int step, int first) {
    ulong2 turns = turns_of(magnitude);
    ulong nearest = turns.x + ((ulong)(step - 2 * first) << 61);
    int quadrant = ((int)(nearest >> 62) & -step) + first;
    real r = radians_of(turns.x - ((ulong)quadrant << 62), turns.y);
    return (real2)(r, from_bits(to_bits(ROUNDER) + quadrant));
}

// (r, quadrant + ROUNDER) for |x| below LARGE_ANGLE. r is NaN if x is not finite.
static real2 reduce_small(real x, int step, int first) {
    real per_step = (2 / step) * INV_PI;
    real steps = first == 0 ? fma(x, per_step, ROUNDER) : fma(x, per_step, -0.5) + ROUNDER;
    real quadrant = step == 1 ? steps : fma(steps, 2.0, first - ROUNDER);
    real n = quadrant - ROUNDER;
    real r = fma(n, -0.5 * PI_LO2, fma(n, -0.5 * PI_LO, fma(n, -0.5 * PI, x)));
    return (real2)(r, quadrant);
}

// The one branch of these functions: large arguments are rare and cost several times as much.
static real2 reduce(real magnitude, int step, int first) {
    real2 reduced = reduce_small(magnitude, step, first);
    real r = reduced.x;
    real quadrant = reduced.y;
    if (magnitude >= LARGE_ANGLE && magnitude < INF) {
        reduced = reduce_large(magnitude, step, first);
        r = reduced.x;
        quadrant = reduced.y;
    }
    return (real2)(r, quadrant);
}

// sin(r + quadrant pi/2) for an even quadrant and |r| up to pi/2.
static real wide_sin(real r, int quadrant) {
    real z = r * r;
    real result = fma(r * z, wide_sin_poly(z), r);
    return flip_in_lower_half(result, quadrant);
}

static int quadrant_of(real2 reduced) { return (int)to_bits(reduced.y) & 3; }

static real sin_of_reduced(real2 reduced) { return wide_sin(reduced.x, quadrant_of(reduced)); }

static real cos_of_reduced(real2 reduced) { return wide_sin(reduced.x, quadrant_of(reduced) + 1); }

// The sine and cosine of r + quadrant pi/2, for |r| up to pi/4.
static real2 sincos_of_reduced(real2 reduced) {
    int quadrant = quadrant_of(reduced);
    real r = reduced.x;
    real z = r * r;
    real sine = fma(r * z, sin_poly(z), r);
    real cosine = fma(z, cos_poly(z), 1.0);
    bool odd = (quadrant & 1) != 0;
    return (real2)(flip_in_lower_half(odd ? cosine : sine, quadrant),
                   flip_in_lower_half(odd ? sine : cosine, quadrant + 1));
}

real math_sin(real x) { return times_sign(sin_of_reduced(reduce(fabs(x), EVEN_QUADRANT)), x); }

real math_cos(real x) { return cos_of_reduced(reduce(fabs(x), ODD_QUADRANT)); }

real2 math_sincos(real x) {
    real2 both = sincos_of_reduced(reduce(fabs(x), ANY_QUADRANT));
    return (real2)(times_sign(both.x, x), both.y);
}

real math_tan(real x) {
    real2 both = math_sincos(x);
    return both.x / both.y;
}

// The native forms have no branch. They lose accuracy past LARGE_ANGLE, and are meaningless once
// the quadrant is too large to round, but r is held to where the polynomials stay in range.
static real2 reduce_natively(real x, int step, int first) {
    real2 reduced = reduce_small(fabs(x), step, first);
    return (real2)(within(reduced.x, step * 0.255 * PI), reduced.y);
}

real math_native_sin(real x) {
    return times_sign(sin_of_reduced(reduce_natively(x, EVEN_QUADRANT)), x);
}

real math_native_cos(real x) { return cos_of_reduced(reduce_natively(x, ODD_QUADRANT)); }

real math_native_tan(real x) {
    real2 both = sincos_of_reduced(reduce_natively(x, ANY_QUADRANT));
    return times_sign(both.x / both.y, x);
}

static real times_pi(real x) { return fma(x, PI, x * PI_LO); }

// The sine and cosine of pi x. A zero sine has the sign of x; a zero cosine is positive.
static real2 sincospi(real x) {
    real wrapped = fma(rint(0.5 * fabs(x)), -2.0, fabs(x));
    real quadrant = fma(wrapped, 2.0, ROUNDER);
    real r = fma(quadrant - ROUNDER, -0.5, wrapped);
    real2 both = sincos_of_reduced((real2)(times_pi(r), quadrant));
    return (real2)(times_sign(both.x + 0.0, x), both.y + 0.0);
}

real math_sinpi(real x) { return sincospi(x).x; }

real math_cospi(real x) { return sincospi(x).y; }

real math_tanpi(real x) {
    real2 both = sincospi(x);
    return both.x / both.y;
}
