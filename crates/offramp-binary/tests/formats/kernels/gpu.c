/* Kernels whose signatures cover each way of passing a parameter, for NVIDIA and AMD. */
#include <gpuintrin.h>

#define VISIBLE __attribute__((visibility("default")))

typedef struct { double value; char tag; } tagged;
typedef struct { _Alignas(16) float lanes[4]; } vector;

VISIBLE int table[5] = {1, 2, 3, 4, 5};
VISIBLE volatile long counter;

[[clang::loader_uninitialized]] static __gpu_local int tile[64];

__attribute__((constructor(1000))) void late(void) { counter = counter * 2; }
__attribute__((constructor(200))) void soon(void) { counter = 1; }
__attribute__((destructor)) void last(void) { counter = 0; }

__gpu_kernel void mixed(char c, int *out, short s) {
    tile[__gpu_thread_id(0)] = c;
    __gpu_sync_threads();
    *out = tile[s] + table[s];
}

__gpu_kernel void by_value(char c, tagged t, vector v, float *out) {
    *out = c + t.value + v.lanes[1] * __gpu_num_blocks(0);
}

__gpu_kernel void none(void) {}
