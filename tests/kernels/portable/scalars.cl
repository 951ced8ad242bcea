/* Arithmetic and conversions on every scalar type. */
#include "check.h"

TEST(narrow_integers) {
    CHECK((char)(HIDE((char)100) + HIDE((char)100)) == -56);
    CHECK((uchar)(HIDE((uchar)200) * HIDE((uchar)3)) == 88);
    CHECK(HIDE((char)-128) / HIDE((char)7) == -18);
    CHECK(HIDE((short)-30000) % HIDE((short)7) == -5);
    CHECK(HIDE((ushort)65535) >> HIDE(4) == 4095);
    CHECK(HIDE((short)-256) >> HIDE(4) == -16);
    CHECK(HIDE((char)-1) < HIDE((uchar)1));
    CHECK((bool)HIDE(256) == true);
}

TEST(wide_integers) {
    CHECK(HIDE(0xffffffffu) * HIDE(0xffffffffu) == 1);
    CHECK(HIDE(-7) / HIDE(2) == -3);
    CHECK(HIDE(0xfffffff9u) / HIDE(2u) == 0x7ffffffcu);
    CHECK(HIDE(-7) % 4 == -3);
    CHECK(HIDE(1) << HIDE(35) == 8);
    CHECK(HIDE(1L) << HIDE(35) == 0x800000000L);
    CHECK(HIDE(LONG_MIN) >> HIDE(127) == -1);
    CHECK(HIDE(-1000000000000L) / HIDE(7L) == -142857142857L);
    CHECK(HIDE(ULONG_MAX) % HIDE(1000000007UL) == 582344007);
    CHECK(HIDE(0x123456789UL) * HIDE(0x1000000001UL) == 0x3456789123456789UL);
}

/* The results are unspecified, but the kernel must go on. */
TEST(division_never_traps) {
    scratch[ITEM] = HIDE(1) / HIDE(0) + HIDE(INT_MIN) / HIDE(-1) + HIDE(5UL) % HIDE(0UL);
    scratch[ITEM] += HIDE(INT_MIN) % HIDE(-1) + HIDE(LONG_MIN) / HIDE(-1L) + HIDE(7u) % HIDE(0u);
    /* The same, from operands that all work-items agree on, and in vectors. */
    int zero = input[0];
    scratch[ITEM] += input[1] / zero + (INT_MIN + zero) / (zero - 1) + (LONG_MIN + zero) % (zero - 1);
    scratch[ITEM] += (HIDE((char2)CHAR_MIN) / HIDE((char2)(-1, 0))).x + (HIDE((long2)1) % zero).y;
    CHECK(input[ITEM] == ITEM);
}

TEST(division_is_exact_at_the_extremes) {
    uint big = UINT_MAX - input[ITEM], small = input[ITEM] + 1;
    CHECK(big / small * small + big % small == big && big % small < small);
    CHECK(big / (big - 1) == 1 && (big - 1) / big == 0 && big / HIDE(1u) == big);
    CHECK(HIDE(INT_MIN) / HIDE(INT_MAX) == -1 && HIDE(INT_MIN) % HIDE(INT_MAX) == -1);
    CHECK(HIDE(INT_MAX) / HIDE(INT_MIN) == 0 && HIDE(INT_MIN) / HIDE(1) == INT_MIN);
}

TEST(floats) {
    CHECK_SAME(HIDE(0.1f) + HIDE(0.2f), 0x1.333334p-2f);
    CHECK_SAME(HIDE(0.0f) * HIDE(-1.0f), -0.0f);
    CHECK_SAME(HIDE(FLT_MIN) * HIDE(0.25f), 0x1p-128f);
    CHECK_SAME(HIDE(FLT_MAX) * HIDE(2.0f), INFINITY);
    CHECK_SAME(fma(HIDE(0x1.001p0f), HIDE(0x1.001p0f), HIDE(-1.0f)), 0x1.0008p-11f);
    CHECK(HIDE(NAN) != HIDE(NAN));
    CHECK(!(HIDE(NAN) < HIDE(1.0f)) && !(HIDE(NAN) >= HIDE(1.0f)));
    CHECK(HIDE(-0.0f) == HIDE(0.0f));
}

TEST(doubles) {
    CHECK_SAME(HIDE(0.1) + HIDE(0.2), 0.30000000000000004);
    CHECK_SAME(HIDE(1.0) / HIDE(3.0), 0x1.5555555555555p-2);
    CHECK_SAME(sqrt(HIDE(2.0)), M_SQRT2);
    CHECK_SAME(HIDE(DBL_MIN) * HIDE(0.5), 0x1p-1023);
    CHECK_SAME((float)HIDE(0x1.0000010000001p0), 0x1.000002p0f);
    CHECK_SAME((double)HIDE(0.1f), 0x1.99999ap-4);
}

TEST(halves) {
    CHECK_SAME((half)(HIDE(2048.0h) + HIDE(1.0h)), 2048.0h);
    CHECK_SAME((half)(HIDE(2048.0h) + HIDE(3.0h)), 2052.0h);
    CHECK_SAME((half)(HIDE(300.0h) * HIDE(300.0h)), (half)INFINITY);
    CHECK_SAME((half)(HIDE(0x1p-14h) * HIDE(0.25h)), 0x1p-16h);
    CHECK_SAME((half)(HIDE(7.5h) / HIDE(2.0h)), 3.75h);
    CHECK_SAME((half)HIDE(0x1.00200000001p0), 0x1.004p0h);
    CHECK_SAME((half)HIDE(-1001), -1001.0h);
    CHECK((int)HIDE(-2.75h) == -2);
    CHECK(HIDE(1.5h) < HIDE(1.75h));
}

TEST(casts) {
    CHECK((int)HIDE(-2.9f) == -2);
    CHECK((uint)HIDE(4e9f) == 4000000000u);
    CHECK((ulong)HIDE(1.5e19) == 15000000000000000000UL);
    CHECK((uchar)HIDE(200.5f) == 200);
    CHECK((long)HIDE((char)-5) == -5 && (long)HIDE(0x80000000u) == 0x80000000L);
    CHECK_SAME((float)HIDE(0xffffffffu), 0x1p32f);
    CHECK_SAME((float)HIDE(0x8000008000000001UL), 0x1.000002p63f);
    CHECK_SAME((double)HIDE(ULONG_MAX), 0x1p64);
}

TEST(saturation) {
    CHECK(convert_char_sat(HIDE(300)) == 127);
    CHECK(convert_uchar_sat(HIDE(-3)) == 0);
    CHECK(convert_int_sat(HIDE(0x80000000u)) == INT_MAX);
    CHECK(convert_ulong_sat(HIDE(-1L)) == 0);
    CHECK(convert_int_sat(HIDE(3e9f)) == INT_MAX);
    CHECK(convert_int_sat(HIDE(NAN)) == 0);
    CHECK(convert_long_sat(HIDE(-1e30)) == LONG_MIN);
    CHECK(convert_ushort_sat_rte(HIDE(65535.4f)) == 65535);
}

TEST(rounding_modes) {
    CHECK(convert_int_rte(HIDE(2.5f)) == 2 && convert_int_rte(HIDE(3.5f)) == 4);
    CHECK(convert_int_rtp(HIDE(2.1f)) == 3 && convert_long_rtn(HIDE(-2.1)) == -3);
    CHECK_SAME(convert_float_rtz(HIDE(16777219)), 16777218.0f);
    CHECK_SAME(convert_float_rtp(HIDE(16777217)), 16777218.0f);
    CHECK_SAME(convert_float_rtn(HIDE(-16777217L)), -16777218.0f);
    CHECK_SAME(convert_float_rtz(HIDE(1e300)), FLT_MAX);
    CHECK_SAME(convert_double_rtz(HIDE(ULONG_MAX)), 0x1.fffffffffffffp63);
    CHECK_SAME(convert_half_rtp(HIDE(2049.0f)), 2050.0h);
}
