// The kernels of `offramp doctor` and `offramp bench`. After a change, run in this directory:
//     offramp compile probe.cl

// Sums the squares of each group's global ids, through local memory. Groups have a power of two.
kernel void sum_squares(global uint *sums, local uint *scratch) {
    size_t lane = get_local_id(0);
    uint id = get_global_id(0);
    scratch[lane] = id * id;
    for (size_t stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < stride)
            scratch[lane] += scratch[lane + stride];
    }
    if (lane == 0)
        sums[get_group_id(0)] = scratch[0];
}

kernel void increment(global uint4 *dst, global const uint4 *src) {
    size_t i = get_global_id(0);
    dst[i] = src[i] + 1;
}

kernel void nothing() {}

// Twelve independent chains keep a pipeline full, and fit the sixteen registers of AVX2.
#define CHAINS(DO) DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(10) DO(11)
#define START(n) x##n = first + n,
#define STEP(n) x##n = mad(x##n, factor, term);
#define PLUS(n) + x##n

// Each round is 48 multiply-adds.
#define MULTIPLY_ADD(name, T)                                   \
    kernel void name(global T *values, T factor, T term, uint rounds) { \
        T first = values[get_global_id(0)], CHAINS(START) sum;  \
        for (uint round = 0; round < rounds; round++) {         \
            CHAINS(STEP) CHAINS(STEP) CHAINS(STEP) CHAINS(STEP) \
        }                                                       \
        sum = CHAINS(PLUS);                                     \
        values[get_global_id(0)] = sum;                         \
    }

MULTIPLY_ADD(multiply_add_f32, float)
MULTIPLY_ADD(multiply_add_f64, double)
