#include "bugs.h"

constant int primes[4] = {2, 3, 5, 7};
global int totals[8];

BUG(write_past_end) {
    data[ITEM + bad] = ITEM; // here
}

BUG(read_before_start) {
    data[ITEM] = data[ITEM - 138 * SLIP] + 1; // here
}

BUG(unsigned_wrap) {
    data[(uint)ITEM - 138u * SLIP] = 1; // here
}

BUG(signed_overflow) {
    data[ITEM + SLIP * 65536 * (32768 * bad)] = 1; // here
}

BUG(vector_over_end) {
    if (ITEM == 137)
        vstore4((int4)(9), 63, data + bad); // here
}

BUG(half_over_end) {
    data[ITEM] = vload_half(2 * ITEM + 238 * SLIP, (global half *)data); // here
}

BUG(atomic_past_end) {
    atomic_inc(&data[ITEM + 119 * SLIP]); // here
}

typedef struct {
    int words[160];
} Large;

BUG(copy_over_end) {
    local Large staged;
    if (ITEM == 137) {
        staged = *(global Large *)(data + 96 + bad); // here
        data[137] = staged.words[bad];
    }
}

BUG(async_over_end) {
    local int staged[64];
    event_t copy = async_work_group_copy(staged, data + 192 + bad, 64, 0); // here
    wait_group_events(1, &copy);
}

BUG(async_size_wraps) {
    local int staged[64];
    event_t copy = async_work_group_copy(staged, data, (size_t)bad << 62, 0); // here
    wait_group_events(1, &copy);
}

BUG(second_result_past_end) {
    sincos((float)ITEM, (global float *)data + ITEM + 119 * SLIP); // here
}

BUG(endless_search) {
    if (ITEM == 137) {
        data[137] = !bad;
        global int *next = data + 137;
        while (*next == 0) // here
            next++;
        data[137] = next - data;
    }
}

BUG(misaligned) {
    *(global int *)((global char *)&data[ITEM] + 2 * SLIP) = 1; // here
}

BUG(local_past_end) {
    local int tile[64];
    tile[LOCAL_ID + 55 * SLIP] = ITEM; // here
    barrier(CLK_LOCAL_MEM_FENCE);
    data[ITEM] = tile[63 - LOCAL_ID];
}

BUG(local_misaligned) {
    local long tile[65];
    local int *halves = (local int *)&tile[LOCAL_ID];
    *(local long *)(halves + SLIP) = ITEM; // here
    data[ITEM] = tile[LOCAL_ID];
}

BUG(private_past_end) {
    int window[5] = {1, 2, 3, 4, 5};
    window[ITEM % 5 + 3 * SLIP] = 0; // here
    data[ITEM] = window[(ITEM + 1) % 5];
}

BUG(private_misaligned) {
    int window[5] = {1, 2, 3, 4, 5};
    char *bytes = (char *)&window[ITEM % 4];
    data[ITEM] = *(int *)(bytes + SLIP); // here
}

BUG(constant_past_end) {
    data[ITEM] = primes[ITEM % 4 + 3 * SLIP]; // here
}

BUG(variable_past_end) {
    atomic_inc(&totals[ITEM % 8 + 7 * SLIP]); // here
}

BUG(chosen_buffer) {
    local int tile[16];
    int own[32] = {0};
    own[ITEM % 32] = ITEM;
    const int *values = ITEM % 3 == 0 ? (int *)data : ITEM % 3 == 1 ? (int *)own : (int *)tile;
    int value = values[ITEM % 3 == 0 ? ITEM : 15 + SLIP]; // here
    data[ITEM] = ITEM % 3 == 2 ? 0 : value;
}

BUG(swapped_buffers) {
    local int large[80], small[64];
    local int *from = large, *to = small;
    from[LOCAL_ID] = ITEM;
    for (int round = 0; round < 3 + bad; round++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        to[LOCAL_ID + (round > 0) * 55 * SLIP] = from[63 - LOCAL_ID]; // here
        local int *other = from;
        from = to;
        to = other;
    }
    data[ITEM] = from[LOCAL_ID];
}

BUG(null_pointer) {
    global int *place = SLIP ? 0 : &data[ITEM];
    *place = 1; // here
}

BUG(unterminated_string) {
    constant char *letters = (constant char *)primes;
    /* A precision spares a string its terminator. */
    if (ITEM == 3)
        printf("%.0s", letters + 16);
    if (SLIP)
        printf("%s", letters + 16 * bad); // here
}

BUG(unreachable) {
    if (SLIP)
        __builtin_unreachable(); // here
    data[ITEM] = 1;
}

BUG(while_holding_a_lock) {
    if (LOCAL_ID != 9)
        return;
    while (atomic_cmpxchg(&data[0], 0, 1) != 0) {
    }
    data[1 + 255 * bad]++; // here
    atomic_xchg(&data[0], 0);
}

BUG(early_return) {
    if (SLIP)
        return;
    barrier(CLK_LOCAL_MEM_FENCE); // here
    data[ITEM] = 1;
}

BUG(lone_barrier) {
    if (SLIP)
        barrier(CLK_LOCAL_MEM_FENCE); // here
    data[ITEM] = 1;
}

BUG(uneven_trips) {
    local int tile[64];
    int sum = 0;
    for (int trip = 0; trip < 3 + SLIP; trip++) {
        tile[LOCAL_ID] = ITEM + trip;
        barrier(CLK_LOCAL_MEM_FENCE); // here
        sum += tile[63 - LOCAL_ID];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    data[ITEM] = sum;
}

BUG(partial_collective) {
    if (!SLIP)
        data[ITEM] = work_group_reduce_add(ITEM); // here
}
