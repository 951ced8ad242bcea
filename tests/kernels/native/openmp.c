// One compute-bound loop, as an offramp kernel and under OpenMP, for the benchmark.
#include <offramp_host.h>

enum { ROUNDS = 64 };

// Not inlined, so that both sides run the very same machine code.
__attribute__((noinline)) static void iterate(const float *in, float *out, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        float x = in[i];
#pragma GCC unroll 64
        for (int round = 0; round < ROUNDS; round++)
            x = 3.5f * x * (1.0f - x);
        out[i] = x;
    }
}

#ifdef _OPENMP
OFFRAMP_EXPORT void logistic(const float *in, float *out, uint32_t groups, uint32_t size) {
#pragma omp parallel for
    for (uint32_t id = 0; id < groups; id++)
        iterate(in + (size_t)id * size, out + (size_t)id * size, size);
}
#else
OFFRAMP_KERNEL(logistic, (const float *, in), (float *, out)) {
    size_t first = (size_t)group->id[0] * group->size[0];
    iterate(in + first, out + first, group->size[0]);
}
#endif
