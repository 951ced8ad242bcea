/* Vectors of every width. */
#include "check.h"

/* Compares vector arithmetic on `n` lanes with the same arithmetic on each scalar. */
#define LANE_BY_LANE(type, n)                                                                      \
    do {                                                                                           \
        type x[n], y[n], result[n];                                                                \
        for (uint i = 0; i < n; i++) {                                                             \
            x[i] = (type)(input[ITEM + i] % 11);                                                   \
            y[i] = (type)(input[ITEM + 2 * i] % 7 + 1);                                            \
        }                                                                                          \
        type##n a = vload##n(0, x), b = vload##n(0, y);                                            \
        vstore##n(a > b ? a * b - b : a + (type)3, 0, result);                                     \
        for (uint i = 0; i < n; i++)                                                               \
            CHECK(result[i] == (type)(x[i] > y[i] ? x[i] * y[i] - y[i] : x[i] + (type)3));         \
    } while (0)

TEST(integer_lanes) {
    LANE_BY_LANE(char, 16);
    LANE_BY_LANE(uchar, 3);
    LANE_BY_LANE(short, 8);
    LANE_BY_LANE(ushort, 2);
    LANE_BY_LANE(int, 3);
    LANE_BY_LANE(uint, 16);
    LANE_BY_LANE(long, 4);
    LANE_BY_LANE(ulong, 8);
}

TEST(float_lanes) {
    LANE_BY_LANE(half, 3);
    LANE_BY_LANE(half, 8);
    LANE_BY_LANE(float, 4);
    LANE_BY_LANE(float, 16);
    LANE_BY_LANE(double, 2);
    LANE_BY_LANE(double, 3);
}

TEST(narrow_lanes_are_not_promoted) {
    CHECK_SAME(HIDE((uchar2)(200, 16)) * (uchar)16, (uchar2)(128, 0));
    CHECK_SAME(HIDE((char4)(1, -128, 64, -1)) << HIDE((char4)(9, 1, 1, 7)), (char4)(2, 0, -128, -128));
    CHECK_SAME(HIDE((short2)(-9, 9)) / HIDE((short2)(2, -4)), (short2)(-4, -2));
    CHECK_SAME(HIDE((ushort3)(9, 65535, 4)) % HIDE((ushort3)(2, 256, 5)), (ushort3)(1, 255, 4));
}

TEST(swizzles) {
    int8 v = HIDE((int8)(0, 1, 2, 3, 4, 5, 6, 7));
    CHECK_SAME(v.s7250, (int4)(7, 2, 5, 0));
    CHECK_SAME(v.odd.hi, (int2)(5, 7));
    v.even = v.hi;
    v.s13 = (int2)(-1, -3);
    CHECK_SAME(v, (int8)(4, -1, 5, -3, 6, 5, 7, 7));
    CHECK_SAME((int16)(v.lo, v, v.s012, 9).sf4e, (int3)(9, 4, 5));
    v[HIDE(2)] = 20;
    CHECK(v[HIDE(2)] + v[HIDE(3)] == 17);
}

TEST(shuffles) {
    float4 x = HIDE((float4)(1, 2, 3, 4)), y = HIDE((float4)(5, 6, 7, 8));
    CHECK_SAME(shuffle(x, HIDE((uint2)(3, 6))), (float2)(4, 3));
    CHECK_SAME(shuffle2(x, y, HIDE((uint4)(7, 0, 12, 2))), (float4)(8, 1, 5, 3));
}

TEST(relations) {
    float4 x = HIDE((float4)(1, NAN, -INFINITY, -0.0f));
    CHECK_SAME(x < 0.5f, (int4)(0, 0, -1, -1));
    CHECK_SAME(isnan(x), (int4)(0, -1, 0, 0));
    CHECK_SAME(signbit(x.xzw), (int3)(0, -1, -1));
    CHECK_SAME(isnormal(HIDE((double2)(1, 0x1p-1030))), (long2)(-1, 0));
    CHECK(isinf(x.z) == 1 && isfinite(x.y) == 0);
    CHECK_SAME(select((int2)1, (int2)2, HIDE((int2)(1, INT_MIN))), (int2)(1, 2));
    CHECK(select(1, 2, HIDE(1)) == 2);
    CHECK(bitselect(HIDE(0xff00u), 0x1234u, 0x0ff0u) == 0xf230);
    CHECK_SAME(!HIDE((short2)(0, 5)), (short2)(-1, 0));
}

TEST(reinterpretation) {
    CHECK_SAME(as_uchar4(HIDE(0x04030201)), (uchar4)(1, 2, 3, 4));
    CHECK(as_ulong(HIDE((uint2)(1, 2))) == 0x200000001UL);
    CHECK_SAME(as_ushort8(HIDE((float4)(1.0f))).s01, (ushort2)(0, 0x3f80));
    CHECK_SAME(as_int3(HIDE((int4)(1, 2, 3, 4))), (int3)(1, 2, 3));
    CHECK_SAME(convert_uchar4_sat_rte(HIDE((float4)(-1, 0.5f, 1.5f, 999))), (uchar4)(0, 0, 2, 255));
    CHECK_SAME(convert_double3(HIDE((char3)(-1, 0, 127))), (double3)(-1, 0, 127));
}

TEST(three_lanes_in_memory) {
    CHECK(sizeof(int3) == 16 && sizeof(char3) == 4);
    uint3 packed = vload3(ITEM, input);
    CHECK_SAME(packed, 3 * ITEM + (uint3)(0, 1, 2));
    CHECK_SAME(((global const uint3 *)input)[ITEM], 4 * ITEM + (uint3)(0, 1, 2));
    global uint *mine = scratch + 5 * ITEM;
    vstore3(packed + 1, 0, mine + 1);
    CHECK(mine[0] == 0 && mine[3] == 3 * ITEM + 3 && mine[4] == 0);
}

TEST(halves_in_memory) {
    global half *mine = (global half *)(scratch + 4 * ITEM);
    vstore_half4(HIDE((float4)(1, -2.5f, 65520, 0x1p-24f)), 0, mine);
    vstore_half_rtz(HIDE(65520.0f), 4, mine);
    vstore_half_rtp(HIDE(1.0001), 5, mine);
    CHECK_SAME(vload_half4(0, mine), (float4)(1, -2.5f, INFINITY, 0x1p-24f));
    CHECK_SAME(vloada_half3(1, mine), (float3)(65504, 0x1.004p0f, 0));
}
