#include "bugs.h"

global int counter;

kernel void fill(global int *data, int value) {
    data[ITEM] = value; // here
}

kernel void put(global int *data, long index) {
    data[index] = 1; // here
}

kernel void fill_plane(global int *data, int width) {
    data[get_global_id(1) * width + get_global_id(0)] = 1; // here
}

kernel void stage(global int *data, local int *tile) {
    tile[LOCAL_ID] = ITEM; // here
    barrier(CLK_LOCAL_MEM_FENCE);
    data[ITEM] = tile[0];
}

kernel void look_up(global int *data, constant int *table) {
    data[ITEM] = table[ITEM]; // here
}

typedef struct {
    int index, values[3];
} Choice;

kernel void choose(global int *data, Choice choice) {
    data[0] = choice.values[choice.index]; // here
}

kernel void count(void) {
    atomic_inc(&counter);
}

/* Each form of index that the checks treat in a way of its own. */
kernel void forms(global uchar *data, int form, int scale, int shift, int limit) {
    int index = ITEM * scale + shift;
    if (ITEM >= limit)
        return;
    switch (form) {
    case 0: data[index] = 1; break;
    case 1: ((global int *)data)[index - 3] = 0x01010101; break;
    case 2: ((global short *)data)[(uint)index] = 0x0101; break;
    case 3: ((global long *)data)[(long)index + 2] = 0x0101010101010101; break;
    case 4: vstore3((uchar3)(1), index, data); break;
    case 5: ((global short(*)[3])data)[ITEM][shift] = 0x0101; break;
    case 6: *(global short *)(data + index) = 0x0101; break;
    default: ((global int *)data)[(char)index] = 0x01010101;
    }
}

kernel void follow(global const ulong *addresses, long index) {
    global int *data = (global int *)addresses[0];
    data[index] = 1; // here
}

kernel void through_private_table(global int *data, int index) {
    local int tile[4];
    int own[4] = {1, 2, 3, 4};
    tile[0] = tile[3] = 5;
    int *volatile choices[3] = {own, tile, data};
    for (int which = 0; which < 3; which++)
        data[which] = choices[which][which == 2 ? 3 : index]; // here
}

kernel void write_pixel(write_only image2d_t canvas, int x, int y) {
    write_imagef(canvas, (int2)(x + ITEM, y), (float4)(1.0f)); // here
}

kernel void read_pixel(global float *out, read_only image3d_t volume, int z) {
    out[ITEM] = read_imagef(volume, (int4)(ITEM, 1, z, 0)).x; // here
}

kernel void sample_pixel(global float *out, read_only image3d_t volume, int z) {
    const sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    out[ITEM] = read_imagef(volume, edge, (int4)(ITEM, 1, z, 0)).x;
}

/* Half the work-items keep changing an index while the others use it. */
kernel void racing_index(global int *index, global int *data) {
    for (int trip = 0; trip < 200; trip++) {
        if (get_group_id(0) % 2 == 0) {
            index[LOCAL_ID] = trip % 2 ? 1 << 28 : 3;
        } else {
            int at = index[LOCAL_ID];
            if (at < 4)
                data[at] = 1;
        }
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}

/* Indices that OpenCL leaves undefined, each of which the program then takes to be small. */
kernel void undefined_indices(global int *data, int which, int large) {
    local int stale[64];
    int unset[8], never;
    int index = which == 0   ? unset[ITEM % 8]
                : which == 1 ? stale[LOCAL_ID]
                : which == 2 ? never
                : which == 3 ? large + ITEM
                : which == 4 ? large / (which - 4)
                : which == 5 ? (int)(1e30f * large)
                             : ((int4)(1))[large];
    if (index < 4)
        data[index] = 1;
}

/* A cast to the wrong space. */
kernel void wrong_space(global int *data, int which) {
    local int tile[64];
    int *either = which ? (int *)tile : (int *)data;
    ((global int *)either)[LOCAL_ID] = 1;
    ((local int *)either)[LOCAL_ID] += 1;
    data[LOCAL_ID] = either[LOCAL_ID];
}

/* All reach the barrier once, each on a trip of its own, in a loop whose trips no check counts. */
kernel void barrier_on_own_trip(global int *data, int far) {
    for (int trip = 0;; trip++) {
        if (trip == LOCAL_ID) {
            int index = (trip - LOCAL_ID) * far + ITEM + (LOCAL_ID & 1);
            data[index] = 1;
            barrier(CLK_GLOBAL_MEM_FENCE);
            data[index] = 2;
        } else if (trip >= far / 8) {
            break;
        }
    }
}
