// Written by fit.py. A constant's _LO and _LO2 parts are what rounding left over.

#define PI (0x1.921fb6p+1f)
#define PI_LO (-0x1.777a5cp-24f)
#define PI_LO2 (-0x1.ee59dap-49f)
#define INV_PI (0x1.45f306p-2f)
#define INV_PI_LO (0x1.b9391p-27f)
#define LN_2 (0x1.62e43p-1f)
#define LN_2_LO (-0x1.05c61p-29f)
#define LOG2_E (0x1.715476p+0f)
#define LOG2_E_LO (0x1.4ae0cp-26f)
#define LOG2_10 (0x1.a934fp+1f)
#define LOG10_E (0x1.bcb7b2p-2f)
#define LOG10_E_LO (-0x1.5b235ep-27f)
#define LOG10_2 (0x1.344136p-2f)
#define LOG10_2_LO (-0x1.ec10cp-27f)
#define LN_SQRT_2PI (0x1.d67f1cp-1f)
#define LN_SQRT_2PI_LO (0x1.0c97d6p-26f)
#define TWO_THIRDS (0x1.555556p-1f)
#define TWO_THIRDS_LO (-0x1.555556p-26f)
#define SQRT_HALF (0x1.6a09e6p-1f)
#define CBRT_2 (0x1.428a3p+0f)
#define CBRT_4 (0x1.965feap+0f)

// (e^x - 1 - x) / x^2, on [-0.347, 0.347].
static real exp_poly(real x) {
    real p = 0x1.6b637ap-10f;
    p = fma(p, x, 0x1.1228fp-7f);
    p = fma(p, x, 0x1.555724p-5f);
    p = fma(p, x, 0x1.5554aep-3f);
    p = fma(p, x, 0x1.fffffep-2f);
    return p;
}

// (2^x - 1) / x, on [-0.5, 0.5].
static real exp2_poly(real x) {
    real p = 0x1.3f9138p-13f;
    p = fma(p, x, 0x1.5f0a66p-10f);
    p = fma(p, x, 0x1.3b30bp-7f);
    p = fma(p, x, 0x1.c6af78p-5f);
    p = fma(p, x, 0x1.ebfbd8p-3f);
    p = fma(p, x, 0x1.62e43p-1f);
    return p;
}

// (10^x - 1) / x, on [-0.151, 0.151].
static real exp10_poly(real x) {
    real p = 0x1.a487d2p-3f;
    p = fma(p, x, 0x1.156c0ep-1f);
    p = fma(p, x, 0x1.2bdbe8p+0f);
    p = fma(p, x, 0x1.046f9ap+1f);
    p = fma(p, x, 0x1.535248p+1f);
    p = fma(p, x, 0x1.26bb1cp+1f);
    return p;
}

// (log(1 + x) - x) / x^2, on [-0.293, 0.4143].
static real log_poly(real x) {
    real p = -0x1.32686ep-4f;
    p = fma(p, x, 0x1.06c064p-3f);
    p = fma(p, x, -0x1.0fa6aap-3f);
    p = fma(p, x, 0x1.22b778p-3f);
    p = fma(p, x, -0x1.542234p-3f);
    p = fma(p, x, 0x1.99a01ep-3f);
    p = fma(p, x, -0x1.000434p-2f);
    p = fma(p, x, 0x1.555558p-2f);
    p = fma(p, x, -0x1.fffff8p-2f);
    return p;
}

// (atanh(x) - x - x^3 / 3) / x^5, in x^2, on [0, 0.02945].
static real atanh_rest_poly(real x) {
    real p = 0x1.dfbd18p-4f;
    p = fma(p, x, 0x1.2451d4p-3f);
    p = fma(p, x, 0x1.999a02p-3f);
    return p;
}

// (sin(x) - x) / x^3, in x^2, on [0, 0.6561].
static real sin_poly(real x) {
    real p = -0x1.98d742p-13f;
    p = fma(p, x, 0x1.1105fap-7f);
    p = fma(p, x, -0x1.555542p-3f);
    return p;
}

// (sin(x) - x) / x^3, in x^2, on [0, 2.528].
static real wide_sin_poly(real x) {
    real p = 0x1.5d1028p-19f;
    p = fma(p, x, -0x1.9f6392p-13f);
    p = fma(p, x, 0x1.110e8ep-7f);
    p = fma(p, x, -0x1.55554ap-3f);
    return p;
}

// (cos(x) - 1) / x^2, in x^2, on [0, 0.6561].
static real cos_poly(real x) {
    real p = 0x1.998d66p-16f;
    p = fma(p, x, -0x1.6c0aecp-10f);
    p = fma(p, x, 0x1.555548p-5f);
    p = fma(p, x, -0x1p-1f);
    return p;
}

// (asin(x) - x) / x^3, in x^2, on [0, 0.25].
static real asin_poly(real x) {
    real p = 0x1.58f45ep-5f;
    p = fma(p, x, 0x1.8caecep-6f);
    p = fma(p, x, 0x1.747212p-5f);
    p = fma(p, x, 0x1.330246p-4f);
    p = fma(p, x, 0x1.5555c8p-3f);
    return p;
}

// (atan(x) - x) / x^3, in x^2, on [0, 1].
static real atan_poly(real x) {
    real p = 0x1.74702p-9f;
    p = fma(p, x, -0x1.06f578p-6f);
    p = fma(p, x, 0x1.5dbd18p-5f);
    p = fma(p, x, -0x1.338894p-4f);
    p = fma(p, x, 0x1.b40856p-4f);
    p = fma(p, x, -0x1.22ef6ap-3f);
    p = fma(p, x, 0x1.99759cp-3f);
    p = fma(p, x, -0x1.5554cap-2f);
    return p;
}

// (sinh(x) - x) / x^3, in x^2, on [0, 1].
static real sinh_poly(real x) {
    real p = 0x1.76771ep-19f;
    p = fma(p, x, 0x1.a01c22p-13f);
    p = fma(p, x, 0x1.1110eap-7f);
    p = fma(p, x, 0x1.555556p-3f);
    return p;
}

// cbrt(x), to 15 bits, on [1, 2].
static real cbrt_poly(real x) {
    real p = -0x1.559d74p-7f;
    p = fma(p, x, 0x1.5c4292p-4f);
    p = fma(p, x, -0x1.316cdp-2f);
    p = fma(p, x, 0x1.6e8b8ep-1f);
    p = fma(p, x, 0x1.03fa5cp-1f);
    return p;
}

// erf(x) / x - 1, in x^2, on [0, 1].
static real erf_poly(real x) {
    real p = 0x1.4c2e6ep-14f;
    p = fma(p, x, -0x1.a5096p-11f);
    p = fma(p, x, 0x1.542de8p-8f);
    p = fma(p, x, -0x1.b7fe8ep-6f);
    p = fma(p, x, 0x1.ce2d5p-4f);
    p = fma(p, x, -0x1.81274p-2f);
    p = fma(p, x, 0x1.06eba8p-3f);
    return p;
}

// (1 + 2x) e^(x^2) erfc(x), in (x - 4) / (x + 4), on [-1, 0.44].
static real erfc_poly(real x) {
    real p = 0x1.cae662p-11f;
    p = fma(p, x, 0x1.c9ec8ep-8f);
    p = fma(p, x, -0x1.054f14p-6f);
    p = fma(p, x, 0x1.2a0af8p-5f);
    p = fma(p, x, -0x1.10f5a8p-4f);
    p = fma(p, x, 0x1.8054d2p-4f);
    p = fma(p, x, -0x1.9da2f2p-4f);
    p = fma(p, x, 0x1.16e874p-4f);
    p = fma(p, x, 0x1.f7dd7p-7f);
    p = fma(p, x, -0x1.1df1a6p-3f);
    p = fma(p, x, 0x1.3ba592p+0f);
    return p;
}

// lgamma(2 + x) / x, on [-0.5, 0.5].
static real lgamma_poly(real x) {
    real p = 0x1.29050ep-11f;
    p = fma(p, x, -0x1.55f2c8p-10f);
    p = fma(p, x, 0x1.79935p-9f);
    p = fma(p, x, -0x1.e2fffcp-8f);
    p = fma(p, x, 0x1.51347cp-6f);
    p = fma(p, x, -0x1.13e08cp-4f);
    p = fma(p, x, 0x1.4a34ccp-2f);
    p = fma(p, x, 0x1.b0ee6p-2f);
    return p;
}

// x (lgamma(x) - (x - 1/2) log(x) + x - log(2 pi) / 2), in 1 / x, on [0, 0.4].
static real stirling_poly(real x) {
    real p = 0x1.c309f4p-12f;
    p = fma(p, x, 0x1.9d5b4ap-13f);
    p = fma(p, x, -0x1.719aa4p-9f);
    p = fma(p, x, 0x1.fb8a62p-19f);
    p = fma(p, x, 0x1.555538p-4f);
    return p;
}
