// Judges results against the C library's long double functions, which have 11 bits more than double.

#define _GNU_SOURCE
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>

_Static_assert(LDBL_MANT_DIG >= 64, "the reference needs more precision than double");

typedef long double wide;

// A binary floating-point format. Normal numbers have exponents from 1 - bias to bias.
struct format {
    int precision;
    int bias;
};

struct row {
    const char *name;
    // For half, float and double; negative where the function has no such form.
    double limits[3];
};

#define FLOAT_ROW(name, call, reference, limit) ROW(name, call, reference, -1, limit, -1)

#define ROW(name, call, reference, half, single, dual) {name, {half, single, dual}},
static const struct row ROWS[] = {
#include "functions.h"
};
#undef ROW

// What a row's reference said about the operands at hand.
static _Thread_local bool is_undefined, is_integer;

static wide only(bool defined, wide value) {
    is_undefined = !defined;
    return value;
}

static wide integer(int value) {
    is_integer = true;
    return value;
}

static bool is_plain(wide x) { return fabsl(x) > 0x1p-60L && fabsl(x) < 0x1p60L; }

static bool is_easy(wide x) { return x > 0.1L && x < 0.9L; }

static wide ulp_at(const struct format *format, wide x) {
    int exponent = fabsl(x) < ldexpl(1, 1 - format->bias) ? 1 - format->bias : ilogbl(x);
    return ldexpl(1, exponent + 1 - format->precision);
}

static wide past_largest(const struct format *format) { return ldexpl(1, format->bias + 1); }

static wide nearest(const struct format *format, wide x) {
    if (!isfinite(x)) return x;
    wide rounded = rintl(x / ulp_at(format, x)) * ulp_at(format, x);
    return fabsl(rounded) < past_largest(format) ? rounded : copysignl(INFINITY, x);
}

static wide next_after(const struct format *format, wide x, wide y) {
    if (isnan(x) || isnan(y)) return NAN;
    if (x == y) return y;
    wide from = isinf(x) ? copysignl(past_largest(format), x) : x;
    wide next = from + copysignl(ulp_at(format, nextafterl(from, y)), y - from);
    return next == 0 ? copysignl(0, x) : next;
}

// Rounding a wider result again could break a tie the wrong way, except for half.
static wide fused(const struct format *format, wide x, wide y, wide z) {
    return format->precision == FLT_MANT_DIG ? fmaf(x, y, z) : fma(x, y, z);
}

static wide fraction(const struct format *format, wide x) {
    if (isnan(x)) return x;
    if (x == 0 || isinf(x)) return copysignl(0, x);
    return fminl((double)x - floor(x), 1 - ldexpl(1, -format->precision));
}

static wide sin_of_pi(wide x) {
    wide r = remainderl(x, 2);
    if (fabsl(r) > 0.5L) r = copysignl(1, r) - r;
    return r == 0 ? copysignl(0, x) : sinl(r * M_PIl);
}

static wide cos_of_pi(wide x) { return sin_of_pi(0.5L - fabsl(remainderl(x, 2))); }

static wide positive_power(wide x, wide y) {
    bool has_no_limit = ((x == 0 || isinf(x)) && y == 0) || (x == 1 && isinf(y));
    return x < 0 || isnan(x) || isnan(y) || has_no_limit ? NAN : powl(fabsl(x), y);
}

static wide root(wide x, int n) {
    if (n == 0 || (x < 0 && n % 2 == 0)) return NAN;
    return copysignl(powl(fabsl(x), 1.0L / n), n % 2 != 0 ? x : 1);
}

static int gamma_sign(wide x) {
    if (x > 0) return 1;
    return x == floorl(x) ? 0 : fmodl(floorl(x), 2) == 0 ? 1 : -1;
}

// The low seven bits of the rounded quotient, with its sign.
static int quotient(wide x, wide y) {
    if (!isfinite(x) || !isfinite(y) || y == 0) return 0;
    wide rest = fmodl(fabsl(x), 128 * fabsl(y));
    int bits = lrintl((rest - remainderl(rest, y)) / fabsl(y)) % 128;
    return !signbit(x) == !signbit(y) ? bits : -bits;
}

static wide expected(int index, const struct format *format, wide x, wide y, wide z, int n) {
    wide w;
    int k;
#define ROW(name, call, reference, ...) \
    if (index-- == 0) return reference;
#include "functions.h"
    return NAN;
}

const struct row *reference_row(int index) {
    return index < (int)(sizeof ROWS / sizeof *ROWS) ? &ROWS[index] : 0;
}

double reference_nearest(const struct format *format, double x) { return nearest(format, x); }

// The error of `found` in ulp, or NaN if the row says nothing about these operands. A wrong NaN,
// a zero of the wrong sign, or any miss where `exact` is set, is an infinite error.
double reference_error(int index, const struct format *format, const double operands[3], int n,
                       double found, bool exact) {
    is_undefined = is_integer = false;
    wide right = expected(index, format, operands[0], operands[1], operands[2], n);
    if (is_undefined) return NAN;
    if (isnan(right) || isnan(found)) return isnan(right) && isnan(found) ? 0 : INFINITY;
    wide rounded = is_integer ? right : nearest(format, right);
    if (found == 0 && rounded == 0 && !signbit(found) != !signbit(rounded)) return INFINITY;
    if (exact || isinf(right) || (isinf(found) && isinf(rounded))) {
        return found == rounded ? 0 : INFINITY;
    }
    wide finite = isinf(found) ? copysignl(past_largest(format), found) : found;
    return fabsl(finite - right) / ulp_at(format, right);
}
