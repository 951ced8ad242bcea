/* The test kernels for NVIDIA and AMD. */
#include <gpuintrin.h>

#include "globals.h"

extern __gpu_local uint32_t dynamic_local[];

static uint32_t position(int axis) {
    return __gpu_block_id(axis) * __gpu_num_threads(axis) + __gpu_thread_id(axis);
}

static uint32_t extent(int axis) { return __gpu_num_blocks(axis) * __gpu_num_threads(axis); }

__gpu_kernel void empty(void) {}

__gpu_kernel void iota(uint32_t *out) {
    uint32_t index = (position(2) * extent(1) + position(1)) * extent(0) + position(0);
    out[index] = index;
}

__gpu_kernel void mixed(char c, int *out, short s) { *out = c + s; }

__gpu_kernel void reverse(uint32_t *data) {
    uint32_t item = __gpu_thread_id(0);
    dynamic_local[item] = data[item];
    __gpu_sync_threads();
    data[item] = dynamic_local[__gpu_num_threads(0) - 1 - item];
}

__gpu_kernel void bump(void) { counter++; }
