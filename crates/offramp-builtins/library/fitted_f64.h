// Written by fit.py. A constant's _LO and _LO2 parts are what rounding left over.

#define PI (0x1.921fb54442d18p+1)
#define PI_LO (0x1.1a62633145c07p-53)
#define PI_LO2 (-0x1.f1976b7ed8fbcp-109)
#define INV_PI (0x1.45f306dc9c883p-2)
#define INV_PI_LO (-0x1.6b01ec5417056p-56)
#define LN_2 (0x1.62e42fefa39efp-1)
#define LN_2_LO (0x1.abc9e3b39803fp-56)
#define LOG2_E (0x1.71547652b82fep+0)
#define LOG2_E_LO (0x1.777d0ffda0d24p-56)
#define LOG2_10 (0x1.a934f0979a371p+1)
#define LOG10_E (0x1.bcb7b1526e50ep-2)
#define LOG10_E_LO (0x1.95355baaafad3p-57)
#define LOG10_2 (0x1.34413509f79ffp-2)
#define LOG10_2_LO (-0x1.9dc1da994fd21p-59)
#define LN_SQRT_2PI (0x1.d67f1c864beb5p-1)
#define LN_SQRT_2PI_LO (-0x1.65b5a1b7ff5dfp-55)
#define TWO_THIRDS (0x1.5555555555555p-1)
#define TWO_THIRDS_LO (0x1.5555555555555p-55)
#define SQRT_HALF (0x1.6a09e667f3bcdp-1)
#define CBRT_2 (0x1.428a2f98d728bp+0)
#define CBRT_4 (0x1.965fea53d6e3dp+0)

// (e^x - 1 - x) / x^2, on [-0.347, 0.347].
static real exp_poly(real x) {
    real p = 0x1.ae7b2dc0e7256p-26;
    p = fma(p, x, 0x1.28a2d14936bc2p-22);
    p = fma(p, x, 0x1.71de7e3286a2dp-19);
    p = fma(p, x, 0x1.a019a6695049bp-16);
    p = fma(p, x, 0x1.a01a01798baf3p-13);
    p = fma(p, x, 0x1.6c16c17f3d7f2p-10);
    p = fma(p, x, 0x1.1111111118217p-7);
    p = fma(p, x, 0x1.55555555520eap-5);
    p = fma(p, x, 0x1.555555555553dp-3);
    p = fma(p, x, 0x1.0000000000005p-1);
    return p;
}

// (2^x - 1) / x, on [-0.5, 0.5].
static real exp2_poly(real x) {
    real p = 0x1.e9470fae783f9p-32;
    p = fma(p, x, 0x1.e61c0fbb20c62p-28);
    p = fma(p, x, 0x1.b5253f676f523p-24);
    p = fma(p, x, 0x1.62bfc71effb6ep-20);
    p = fma(p, x, 0x1.ffcbfc5959341p-17);
    p = fma(p, x, 0x1.4309130f137dp-13);
    p = fma(p, x, 0x1.5d87fe78a1121p-10);
    p = fma(p, x, 0x1.3b2ab6fb9ffb3p-7);
    p = fma(p, x, 0x1.c6b08d704a122p-5);
    p = fma(p, x, 0x1.ebfbdff82c5a5p-3);
    p = fma(p, x, 0x1.62e42fefa39efp-1);
    return p;
}

// (10^x - 1) / x, on [-0.151, 0.151].
static real exp10_poly(real x) {
    real p = 0x1.f76f957f3dd9cp-13;
    p = fma(p, x, 0x1.2f75d272c1b98p-10);
    p = fma(p, x, 0x1.4899df5d475c7p-8);
    p = fma(p, x, 0x1.41165d3bd1fd6p-6);
    p = fma(p, x, 0x1.16e4deeb33802p-4);
    p = fma(p, x, 0x1.a7ed70a2875d2p-3);
    p = fma(p, x, 0x1.1429ffd21fd09p-1);
    p = fma(p, x, 0x1.2bd7609fd4d0fp+0);
    p = fma(p, x, 0x1.0470591de2b47p+1);
    p = fma(p, x, 0x1.53524c73cea78p+1);
    p = fma(p, x, 0x1.26bb1bbb55516p+1);
    return p;
}

// (atanh(x) - x) / x^3, in x^2, on [0, 0.02945].
static real atanh_poly(real x) {
    real p = 0x1.2f0d692ee97f5p-4;
    p = fma(p, x, 0x1.39a0df1932605p-4);
    p = fma(p, x, 0x1.746648427014bp-4);
    p = fma(p, x, 0x1.c71c51d5f4d3p-4);
    p = fma(p, x, 0x1.249249423b27ep-3);
    p = fma(p, x, 0x1.999999997f741p-3);
    p = fma(p, x, 0x1.5555555555594p-2);
    return p;
}

// (atanh(x) - x - x^3 / 3) / x^5, in x^2, on [0, 0.02945].
static real atanh_rest_poly(real x) {
    real p = 0x1.0e5bdf22dd327p-4;
    p = fma(p, x, 0x1.0f7d00c562959p-4);
    p = fma(p, x, 0x1.3b1f0ea55ec6p-4);
    p = fma(p, x, 0x1.745ce910ca9cbp-4);
    p = fma(p, x, 0x1.c71c723013e35p-4);
    p = fma(p, x, 0x1.2492492455a66p-3);
    p = fma(p, x, 0x1.9999999999b46p-3);
    return p;
}

// (sin(x) - x) / x^3, in x^2, on [0, 0.6561].
static real sin_poly(real x) {
    real p = 0x1.5d53fbeedca0ep-33;
    p = fma(p, x, -0x1.ae5d8aba8321cp-26);
    p = fma(p, x, 0x1.71de345ca9e1p-19);
    p = fma(p, x, -0x1.a01a019ac7ep-13);
    p = fma(p, x, 0x1.111111110ee0cp-7);
    p = fma(p, x, -0x1.5555555555542p-3);
    return p;
}

// (sin(x) - x) / x^3, in x^2, on [0, 2.528].
static real wide_sin_poly(real x) {
    real p = 0x1.87f98977a296ep-49;
    p = fma(p, x, -0x1.ae41822f6f658p-41);
    p = fma(p, x, 0x1.6123c5d3d7aa9p-33);
    p = fma(p, x, -0x1.ae6454ba64084p-26);
    p = fma(p, x, 0x1.71de3a526f192p-19);
    p = fma(p, x, -0x1.a01a01a0147a9p-13);
    p = fma(p, x, 0x1.11111111110c4p-7);
    p = fma(p, x, -0x1.5555555555555p-3);
    return p;
}

// (cos(x) - 1) / x^2, in x^2, on [0, 0.6561].
static real cos_poly(real x) {
    real p = -0x1.8f5f545b33b48p-37;
    p = fma(p, x, 0x1.1ee94f6a6b9b2p-29);
    p = fma(p, x, -0x1.27e4f71e27e8fp-22);
    p = fma(p, x, 0x1.a01a019b6278cp-16);
    p = fma(p, x, -0x1.6c16c16c143a5p-10);
    p = fma(p, x, 0x1.5555555555545p-5);
    p = fma(p, x, -0x1p-1);
    return p;
}

// (asin(x) - x) / x^3, in x^2, on [0, 0.25].
static real asin_poly(real x) {
    real p = 0x1.04975b21c9536p-5;
    p = fma(p, x, -0x1.075a900920452p-6);
    p = fma(p, x, 0x1.3e5cdb419b902p-6);
    p = fma(p, x, 0x1.ae2946e023fb2p-8);
    p = fma(p, x, 0x1.8e7ce7411bf4p-7);
    p = fma(p, x, 0x1.c70876a6faecp-7);
    p = fma(p, x, 0x1.1c6b575742ac4p-6);
    p = fma(p, x, 0x1.6e89fd4d337acp-6);
    p = fma(p, x, 0x1.f1c72bdb3836fp-6);
    p = fma(p, x, 0x1.6db6db438bf1dp-5);
    p = fma(p, x, 0x1.333333336d0c6p-4);
    p = fma(p, x, 0x1.5555555555399p-3);
    return p;
}

// (atan(x) - x) / x^3, in x^2, on [0, 1].
static real atan_poly(real x) {
    real p = -0x1.4a2bb05b2db1dp-16;
    p = fma(p, x, 0x1.c824eb39acda6p-13);
    p = fma(p, x, -0x1.2aced4396568fp-10);
    p = fma(p, x, 0x1.f0e7805c0536bp-9);
    p = fma(p, x, -0x1.291161f7f1296p-7);
    p = fma(p, x, 0x1.1397e686d1a89p-6);
    p = fma(p, x, -0x1.a499fbae6f0c3p-6);
    p = fma(p, x, 0x1.16206c6605ce2p-5);
    p = fma(p, x, -0x1.4eb75e17f687ap-5);
    p = fma(p, x, 0x1.7ea4ed9c56b0bp-5);
    p = fma(p, x, -0x1.ad1d3c54c198cp-5);
    p = fma(p, x, 0x1.e17286e0dd169p-5);
    p = fma(p, x, -0x1.1108135f5a02bp-4);
    p = fma(p, x, 0x1.3b129f8d3aca9p-4);
    p = fma(p, x, -0x1.745d00489bd71p-4);
    p = fma(p, x, 0x1.c71c707e39cbdp-4);
    p = fma(p, x, -0x1.2492491f00d45p-3);
    p = fma(p, x, 0x1.9999999980c54p-3);
    p = fma(p, x, -0x1.555555555541ap-2);
    return p;
}

// (sinh(x) - x) / x^3, in x^2, on [0, 1].
static real sinh_poly(real x) {
    real p = 0x1.b52ea74e89df8p-41;
    p = fma(p, x, 0x1.6118dfb304777p-33);
    p = fma(p, x, 0x1.ae646b4cd4d9bp-26);
    p = fma(p, x, 0x1.71de3a4056daap-19);
    p = fma(p, x, 0x1.a01a01a0318d3p-13);
    p = fma(p, x, 0x1.111111111104p-7);
    p = fma(p, x, 0x1.5555555555556p-3);
    return p;
}

// cbrt(x), to 15 bits, on [1, 2].
static real cbrt_poly(real x) {
    real p = -0x1.559d89b229967p-7;
    p = fma(p, x, 0x1.5c429f96d1c1dp-4);
    p = fma(p, x, -0x1.316cd55992a59p-2);
    p = fma(p, x, 0x1.6e8b8fda433d4p-1);
    p = fma(p, x, 0x1.03fa5b8a9cf7fp-1);
    return p;
}

// erf(x) / x - 1, in x^2, on [0, 1].
static real erf_poly(real x) {
    real p = -0x1.abe0fe7a1ccfap-31;
    p = fma(p, x, 0x1.d7298e67cc634p-27);
    p = fma(p, x, -0x1.5c08c57699d1cp-23);
    p = fma(p, x, 0x1.b97ffcd212f9cp-20);
    p = fma(p, x, -0x1.f4ca4de3bb23cp-17);
    p = fma(p, x, 0x1.f9a2ba5a625c7p-14);
    p = fma(p, x, -0x1.c02db03556f19p-11);
    p = fma(p, x, 0x1.565bccf8bd904p-8);
    p = fma(p, x, -0x1.b82ce311f49a9p-6);
    p = fma(p, x, 0x1.ce2f21a040a5ep-4);
    p = fma(p, x, -0x1.812746b0379b4p-2);
    p = fma(p, x, 0x1.06eba8214db68p-3);
    return p;
}

// (1 + 2x) e^(x^2) erfc(x), in (x - 4) / (x + 4), on [-1, 0.75].
static real erfc_poly(real x) {
    real p = -0x1.b9031f83f6d4ep-30;
    p = fma(p, x, -0x1.c136e84ac301dp-27);
    p = fma(p, x, -0x1.0e620940ef254p-27);
    p = fma(p, x, 0x1.e814ff9391827p-24);
    p = fma(p, x, 0x1.0a7d089e04107p-24);
    p = fma(p, x, -0x1.bf423c8385129p-21);
    p = fma(p, x, 0x1.4503ae0cdb365p-22);
    p = fma(p, x, 0x1.7fa08e64e8cd5p-18);
    p = fma(p, x, -0x1.78ae21c2cf2ebp-17);
    p = fma(p, x, -0x1.9968614c80e91p-16);
    p = fma(p, x, 0x1.3be1016e72071p-13);
    p = fma(p, x, -0x1.a1de8ff08aea5p-13);
    p = fma(p, x, -0x1.8d4aa39b7a928p-11);
    p = fma(p, x, 0x1.49c671a0f675p-8);
    p = fma(p, x, -0x1.0962387aafe22p-6);
    p = fma(p, x, 0x1.3079edf9cde51p-5);
    p = fma(p, x, -0x1.0fb06dfe84a6p-4);
    p = fma(p, x, 0x1.7fee004df7a15p-4);
    p = fma(p, x, -0x1.9ddb23c3e5c31p-4);
    p = fma(p, x, 0x1.16ecefcfa6009p-4);
    p = fma(p, x, 0x1.f7f5df66fcbdfp-7);
    p = fma(p, x, -0x1.1df1ad154a29cp-3);
    p = fma(p, x, 0x1.3ba5916e9fd7fp+0);
    return p;
}

// lgamma(2 + x) / x, on [-0.5, 0.5].
static real lgamma_poly(real x) {
    real p = 0x1.2d3207b182212p-22;
    p = fma(p, x, -0x1.3835ddb5290ffp-21);
    p = fma(p, x, 0x1.ece3c55ed0be4p-21);
    p = fma(p, x, -0x1.08ee205dee172p-19);
    p = fma(p, x, 0x1.2650621f56e87p-18);
    p = fma(p, x, -0x1.3d4e785ced98ep-17);
    p = fma(p, x, 0x1.5805dc41707acp-16);
    p = fma(p, x, -0x1.78d8e1abcce98p-15);
    p = fma(p, x, 0x1.a127e639f7d2cp-14);
    p = fma(p, x, -0x1.d3fd6b4b11c3fp-13);
    p = fma(p, x, 0x1.0b36af1b9adbdp-11);
    p = fma(p, x, -0x1.38ac5bfb353cep-10);
    p = fma(p, x, 0x1.7add6eaea4ec4p-9);
    p = fma(p, x, -0x1.e404fc21dd138p-8);
    p = fma(p, x, 0x1.51322ac7d7c8p-6);
    p = fma(p, x, -0x1.13e001a557544p-4);
    p = fma(p, x, 0x1.4a34cc4a60fa7p-2);
    p = fma(p, x, 0x1.b0ee6072093cep-2);
    return p;
}

// x (lgamma(x) - (x - 1/2) log(x) + x - log(2 pi) / 2), in 1 / x, on [0, 0.4].
static real stirling_poly(real x) {
    real p = 0x1.8adbbddf3ca1bp-10;
    p = fma(p, x, -0x1.29348a94a02d8p-8);
    p = fma(p, x, 0x1.7007896498d44p-8);
    p = fma(p, x, -0x1.9b32b43a13f36p-9);
    p = fma(p, x, -0x1.d78728bb76cfap-17);
    p = fma(p, x, 0x1.e65284005ca1ep-11);
    p = fma(p, x, -0x1.bfdcba8e599ccp-16);
    p = fma(p, x, -0x1.35ac09617311dp-11);
    p = fma(p, x, -0x1.0d8fb43d004a7p-21);
    p = fma(p, x, 0x1.a01ecc0c2a789p-11);
    p = fma(p, x, -0x1.b71bd19c34ab7p-30);
    p = fma(p, x, -0x1.6c16c1105fffcp-9);
    p = fma(p, x, -0x1.33101af9c57c5p-41);
    p = fma(p, x, 0x1.5555555555609p-4);
    return p;
}
