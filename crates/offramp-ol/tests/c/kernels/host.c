/* The kernels of gpu.c, for the host. */
#include <offramp_host.h>

#include "globals.h"

OFFRAMP_KERNEL(empty) {}

OFFRAMP_KERNEL(iota, (uint32_t *, out)) {
    const uint32_t *id = group->id, *size = group->size, *count = group->count;
    for (uint32_t z = id[2] * size[2]; z < (id[2] + 1) * size[2]; z++)
        for (uint32_t y = id[1] * size[1]; y < (id[1] + 1) * size[1]; y++)
            for (uint32_t x = id[0] * size[0]; x < (id[0] + 1) * size[0]; x++) {
                uint32_t index = (z * count[1] * size[1] + y) * count[0] * size[0] + x;
                out[index] = index;
            }
}

OFFRAMP_KERNEL(mixed, (char, c), (int *, out), (short, s)) { *out = c + s; }

OFFRAMP_KERNEL(reverse, (uint32_t *, data)) {
    uint32_t *local = group->dynamic_local, size = group->size[0];
    for (uint32_t item = 0; item < size; item++)
        local[item] = data[item];
    for (uint32_t item = 0; item < size; item++)
        data[item] = local[size - 1 - item];
}

OFFRAMP_KERNEL(bump) { counter++; }
