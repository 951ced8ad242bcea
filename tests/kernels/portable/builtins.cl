/* Known answers of the built-in functions, so that each code generator is seen to run them. */
#include "check.h"

/* Within `ulps` of the exact value, where an ulp is at most `epsilon` of it. */
static bool near(double found, double exact, double ulps, double epsilon) {
    double error = found > exact ? found - exact : exact - found;
    return error <= ulps * epsilon * (exact < 0 ? -exact : exact);
}

#define HALF(call, exact, ulps) CHECK(near(call, exact, ulps, HALF_EPSILON))
#define FLOAT(call, exact, ulps) CHECK(near(call, exact, ulps, FLT_EPSILON))
#define DOUBLE(call, exact, ulps) CHECK(near(call, exact, ulps, DBL_EPSILON))

TEST(integers) {
    CHECK(abs(HIDE(INT_MIN)) == 0x80000000u && abs_diff(HIDE((char)-100), (char)100) == 200);
    CHECK(add_sat(HIDE((uchar)200), (uchar)100) == 255 && sub_sat(HIDE(LONG_MIN), 1L) == LONG_MIN);
    CHECK(hadd(HIDE(UINT_MAX), UINT_MAX - 1) == UINT_MAX - 1 && rhadd(HIDE(-3), 0) == -1);
    CHECK(clz(HIDE((short)1)) == 15 && clz(HIDE(0L)) == 64 && ctz(HIDE(48u)) == 4);
    CHECK(popcount(HIDE((char)-1)) == 8 && rotate(HIDE((uchar)0x81), (uchar)9) == 3);
    CHECK(mul_hi(HIDE(ULONG_MAX), 5UL) == 4 && mul_hi(HIDE(-2), 3) == -1);
    CHECK(mad_sat(HIDE(1 << 20), 1 << 20, -5) == INT_MAX && mad24(HIDE(-300), 400, 7) == -119993);
    CHECK(upsample(HIDE(-1), 2u) == -0xfffffffeL && clamp(HIDE(9), -2, 5) == 5);
}

TEST(exact_functions) {
    CHECK_SAME(round(HIDE((float4)(0.5f, -2.5f, 0.49999997f, -0.2f))), (float4)(1, -3, 0, -0.0f));
    CHECK(rint(HIDE(2.5)) == 2 && floor(HIDE(-0.5f)) == -1 && ceil(HIDE(1.25h)) == 2);
    CHECK(fmin(HIDE(NAN), 2.0f) == 2 && fmax(HIDE(-1.0), (double)NAN) == -1);
    CHECK(fmod(HIDE(1e10f), 7.0f) == 4 && remainder(HIDE(11.0), 4.0) == -1);
    CHECK(ldexp(HIDE(1.5f), HIDE(-130)) == 0x1.8p-130f && ilogb(HIDE(0x1p-1040)) == -1040);
    CHECK(nextafter(HIDE(1.0f), 0.0f) == 0x1.fffffep-1f);
    int exponent;
    float whole;
    CHECK(frexp(HIDE(48.0), &exponent) == 0.75 && exponent == 6);
    CHECK(modf(HIDE(-3.25f), &whole) == -0.25f && whole == -3);
}

TEST(float_powers) {
    FLOAT(HIDE(1.0f) / HIDE(3.0f), 0.33333333333333333, 2.5);
    FLOAT(sqrt(HIDE(2.0f)), M_SQRT2, 3);
    FLOAT(rsqrt(HIDE(2.0f)), M_SQRT1_2, 2);
    FLOAT(cbrt(HIDE(-10.0f)), -2.154434690031884, 2);
    FLOAT(exp(HIDE(10.0f)), 22026.465794806718, 3);
    FLOAT(expm1(HIDE(0x1p-20f)), 9.536747711537455e-07, 3);
    FLOAT(log(HIDE(10.0f)), M_LN10, 3);
    FLOAT(log2(HIDE(10.0f)), 3.321928094887362, 3);
    FLOAT(pow(HIDE(1.5f), HIDE(20.5f)), 4072.591126225418, 16);
    FLOAT(hypot(HIDE(0x3p100f), 0x4p100f), 0x5p100, 4);
}

TEST(float_angles) {
    FLOAT(sin(HIDE(1.0f)), 0.8414709848078965, 4);
    FLOAT(cos(HIDE(1e6f)), 0.9367521275331447, 4);
    FLOAT(sin(HIDE(0x1p100f)), -0.8721836054182673, 4);
    FLOAT(tan(HIDE(1.5f)), 14.101419947171719, 5);
    FLOAT(asin(HIDE(0.5f)), M_PI / 6, 4);
    FLOAT(atan2(HIDE(-1.0f), HIDE(-1.0f)), -3 * M_PI_4, 6);
    FLOAT(tanh(HIDE(0.5f)), 0.46211715726000974, 5);
}

TEST(double_functions) {
    DOUBLE(exp(HIDE(1.0)), M_E, 3);
    DOUBLE(log(HIDE(10.0)), M_LN10, 3);
    DOUBLE(pow(HIDE(2.0), HIDE(0.5)), M_SQRT2, 16);
    DOUBLE(sin(HIDE(1e22)), -0.8522008497671888, 4);
    DOUBLE(atan(HIDE(1.0)), M_PI_4, 5);
}

TEST(special_functions) {
    FLOAT(erf(HIDE(0.5f)), 0.5204998778130465, 16);
    FLOAT(tgamma(HIDE(4.5f)), 11.631728396567448, 16);
    DOUBLE(erfc(HIDE(3.0)), 2.2090496998585438e-05, 16);
}

TEST(half_and_native_functions) {
    HALF(exp(HIDE(2.0h)), 7.38905609893065, 2);
    HALF(sin(HIDE(1.0h)), 0.8414709848078965, 2);
    HALF(sqrt(HIDE(2.0h)), M_SQRT2, 1);
    HALF(native_exp(HIDE(2.0f)), 7.38905609893065, 1);
    HALF(native_log2(HIDE(10.0f)), 3.321928094887362, 1);
    HALF(native_cos(HIDE(1.0f)), 0.5403023058681398, 1);
    HALF(half_rsqrt(HIDE(2.0f)), M_SQRT1_2, 1);
}

TEST(edge_cases) {
    CHECK(exp(HIDE(-INFINITY)) == 0 && exp(HIDE(100.0f)) == INFINITY);
    CHECK(log(HIDE(0.0f)) == -INFINITY && isnan(log(HIDE(-1.0f))) && isnan(sqrt(HIDE(-1.0))));
    CHECK(pow(HIDE(NAN), HIDE(0.0f)) == 1 && isnan(sin(HIDE(INFINITY))));
    CHECK_SAME(sin(HIDE(-0.0f)), -0.0f);
}

/* Work-items take different paths through one call. */
TEST(identities_on_varying_operands) {
    float x = (input[ITEM] % 2 ? 1e7f : 0.01f) * input[ITEM], cosine, sine = sincos(x, &cosine);
    FLOAT(sine * sine + cosine * cosine, 1, 16);
    float4 y = (float4)(1, 2, 3, 4) + input[ITEM] / 64.0f, back = log(exp(y));
    FLOAT(back.x + back.w, y.x + y.w, 8);
}

TEST(geometry) {
    float3 x = HIDE((float3)(1, 2, 2)), y = HIDE((float3)(4, 0, -3));
    CHECK(dot(x, y) == -2 && dot(HIDE((double2)(2, 3)), (double2)(4, 5)) == 23);
    CHECK_SAME(cross(x, y), (float3)(-6, 11, -8));
    FLOAT(length(y), 5, 4);
    FLOAT(normalize(x).z, 2 / 3.0, 5);
    CHECK(mix(HIDE(2.0f), 6.0f, 0.25f) == 3 && step(1.0f, HIDE(0.5f)) == 0 && sign(y.z) == -1);
    FLOAT(smoothstep(0.0f, 4.0f, HIDE(1.0f)), 0.15625, 4);
}
