// Lets one C source be a native kernel for the host, for NVIDIA and for AMD.
//
// A kernel's body is a series of EACH_ITEM blocks with BARRIER between them.
#pragma once

#include <stdint.h>

#if defined(__NVPTX__) || defined(__AMDGPU__)
#include <gpuintrin.h>

#define KERNEL(name, ...) __gpu_kernel void name(__VA_ARGS__)
#define PARAM(type, name) type name
#define GLOBAL __attribute__((visibility("protected"), used))
#define EACH_ITEM
#define BARRIER __gpu_sync_threads()
#define LOCAL_ID(axis) __gpu_thread_id(axis)
#define GROUP_ID(axis) __gpu_block_id(axis)
#define GROUP_SIZE(axis) __gpu_num_threads(axis)
#define GROUP_COUNT(axis) __gpu_num_blocks(axis)
extern __gpu_local uint32_t dynamic_words[];
#define DYNAMIC_WORDS dynamic_words

#else
#include <offramp_host.h>

#define KERNEL(...) OFFRAMP_KERNEL(__VA_ARGS__)
#define PARAM(type, name) (type, name)
#define GLOBAL OFFRAMP_GLOBAL
#define EACH_ITEM                                                                                  \
    for (uint32_t item_2 = 0; item_2 < group->size[2]; item_2++)                                   \
        for (uint32_t item_1 = 0; item_1 < group->size[1]; item_1++)                               \
            for (uint32_t item_0 = 0; item_0 < group->size[0]; item_0++)
#define BARRIER
#define LOCAL_ID(axis) item_##axis
#define GROUP_ID(axis) group->id[axis]
#define GROUP_SIZE(axis) group->size[axis]
#define GROUP_COUNT(axis) group->count[axis]
#define DYNAMIC_WORDS ((uint32_t *)group->dynamic_local)
#endif

#define GLOBAL_ID(axis) ((uint64_t)GROUP_ID(axis) * GROUP_SIZE(axis) + LOCAL_ID(axis))
#define GLOBAL_SIZE(axis) ((uint64_t)GROUP_COUNT(axis) * GROUP_SIZE(axis))
