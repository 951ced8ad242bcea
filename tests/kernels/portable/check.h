/*
 * The frame of a kernel that checks its own results.
 *
 * A TEST runs over one axis, in several groups of up to MAX_GROUP work-items. Each work-item's
 * verdict starts as 0, and ends as PASSED or as the line of its last failed CHECK. `input[i]` is
 * `i`, and `scratch` is zeros; each has 4096 elements.
 */
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define PASSED 1
#define MAX_GROUP 256

#define TEST(name)                                                                                 \
    kernel void name(global uint *restrict verdicts, global const uint *restrict input,            \
                     global uint *restrict scratch)

#define ITEM ((uint)get_global_id(0))
#define LOCAL_ID ((uint)get_local_id(0))
#define GROUP_ID ((uint)get_group_id(0))
#define GROUP_SIZE ((uint)get_local_size(0))
#define GROUP_START (ITEM - LOCAL_ID)

static void record(global uint *verdict, bool passed, uint line) {
    uint now = passed ? PASSED : line;
    *verdict = now > *verdict ? now : *verdict;
}

#define CHECK(...) record(verdicts + get_global_id(0), (__VA_ARGS__), __LINE__)

/* A scalar or vector, in a form that no compiler can fold. */
#define HIDE(...) hide((__VA_ARGS__), input[ITEM] ^ ITEM)

/* Whether two scalars or vectors of one type have the same bits. */
#define CHECK_SAME(...) CHECK(same(__VA_ARGS__))

#define FOR_WIDTH(type, bits, n, every)                                                            \
    static __attribute__((overloadable)) type##n hide(type##n x, uint zero) {                      \
        return as_##type##n((bits##n)(as_##bits##n(x) ^ (bits##n)(bits)zero));                     \
    }                                                                                              \
    static __attribute__((overloadable)) bool same(type##n x, type##n y) {                         \
        return every(as_##bits##n(x) == as_##bits##n(y));                                          \
    }

#define FOR_TYPE(type, bits)                                                                       \
    FOR_WIDTH(type, bits, , )                                                                      \
    FOR_WIDTH(type, bits, 2, all)                                                                  \
    FOR_WIDTH(type, bits, 3, all)                                                                  \
    FOR_WIDTH(type, bits, 4, all)                                                                  \
    FOR_WIDTH(type, bits, 8, all)                                                                  \
    FOR_WIDTH(type, bits, 16, all)

FOR_TYPE(char, char)
FOR_TYPE(uchar, char)
FOR_TYPE(short, short)
FOR_TYPE(ushort, short)
FOR_TYPE(int, int)
FOR_TYPE(uint, int)
FOR_TYPE(long, long)
FOR_TYPE(ulong, long)
FOR_TYPE(half, short)
FOR_TYPE(float, int)
FOR_TYPE(double, long)

/* A number that depends on every bit of `x`. */
static uint scramble(uint x) {
    x = (x + 1) * 0x9e3779b1u;
    return x ^ x >> 15;
}
