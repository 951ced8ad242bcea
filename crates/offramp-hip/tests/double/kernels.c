/* Built twice: as an AMD code object, and as its twin for the host. */

#ifdef __AMDGPU__
#include <gpuintrin.h>

__attribute__((visibility("protected"))) int counter;

__gpu_kernel void add(int *values, short amount) {
    values[__gpu_block_id_x() * __gpu_num_threads_x() + __gpu_thread_id_x()] += amount;
}

__gpu_kernel void count(void) { counter++; }

__gpu_kernel void hold(int *gate) {
    while (!__atomic_load_n(gate, __ATOMIC_ACQUIRE)) {
    }
}
#else
#include <offramp_host.h>

OFFRAMP_GLOBAL int counter;

OFFRAMP_KERNEL(add, (int *, values), (short, amount)) {
    for (uint32_t i = 0; i < group->size[0]; i++)
        values[group->id[0] * group->size[0] + i] += amount;
}

OFFRAMP_KERNEL(count) { counter++; }

OFFRAMP_KERNEL(hold, (int *, gate)) {
    while (!__atomic_load_n(gate, __ATOMIC_ACQUIRE)) {
    }
}
#endif

__attribute__((constructor)) static void start(void) { *(volatile int *)&counter = 40; }
