// The floating-point format being compiled for, and access to its bits.

#if WIDTH == 32
typedef float real;
typedef float2 real2;
typedef float4 real4;
typedef uint word;
#define to_bits as_uint
#define from_bits as_float
#define FRACTION_BITS 23
#define BIAS 127
#define MIN_NORMAL FLT_MIN
#define EPSILON FLT_EPSILON
#include "fitted_f32.h"
#else
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double real;
typedef double2 real2;
typedef double4 real4;
typedef ulong word;
#define to_bits as_ulong
#define from_bits as_double
#define FRACTION_BITS 52
#define BIAS 1023
#define MIN_NORMAL DBL_MIN
#define EPSILON DBL_EPSILON
#include "fitted_f64.h"
#endif

#define SIGN_BIT ((word)1 << (WIDTH - 1))
#define FRACTION_MASK (((word)1 << FRACTION_BITS) - 1)
#define INF from_bits((word)(2 * BIAS + 1) << FRACTION_BITS)
#define QUIET_NAN from_bits((word)(4 * BIAS + 3) << (FRACTION_BITS - 1))

// Adding this to a small number rounds it to an integer, which lands in the sum's low bits.
#define ROUNDER (1.5 / EPSILON)

static bool is_nan(real x) { return x != x; }

static bool is_finite(real x) { return fabs(x) < INF; }

// Whether x is neither zero, infinite nor NaN.
static bool is_ordinary(real x) { return is_finite(x) && x != 0.0; }

static bool has_sign(real x) { return (to_bits(x) & SIGN_BIT) != 0; }

// x, negated if `sign` has its sign bit set.
static real times_sign(real x, real sign) {
    return from_bits(to_bits(x) ^ (to_bits(sign) & SIGN_BIT));
}

// x, negated if bit 1 of `quadrant` is set.
static real flip_in_lower_half(real x, int quadrant) {
    return from_bits(to_bits(x) ^ ((word)(quadrant & 2) << (WIDTH - 2)));
}

// Unlike fmin and fmax, these keep a NaN in x.
static real at_most(real x, real limit) { return x > limit ? limit : x; }

static real at_least(real x, real limit) { return x < limit ? limit : x; }

static real within(real x, real limit) { return at_least(at_most(x, limit), -limit); }

static int int_within(int n, int limit) { return max(min(n, limit), -limit); }

// The integer held by a sum with ROUNDER.
static int rounded_integer(real sum) { return (int)(to_bits(sum) - to_bits(ROUNDER)); }

// 2^n, for n in the range of normal exponents.
static real power_of_two(int n) { return from_bits((word)((uint)n + BIAS) << FRACTION_BITS); }

// x 2^n, where the low bits of `biased` are n + 2 BIAS and |n| is at most 2 (BIAS - 1). Each of two
// factors takes half of n, so this rounds only once if x is near 1.
static real scale_biased(real x, word biased) {
    word first = biased >> 1;
    return x * from_bits(first << FRACTION_BITS) * from_bits((biased - first) << FRACTION_BITS);
}

static real scale(real x, int n) { return scale_biased(x, (uint)n + 2 * BIAS); }
