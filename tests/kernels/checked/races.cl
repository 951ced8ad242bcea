/* Each race is between the lines that say "here" and "there". */
#include "bugs.h"

global int shared_total;

static void barrier_unless(int bad) {
    if (!bad)
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

BUG(read_after_write) {
    local int tile[64];
    tile[LOCAL_ID] = ITEM + 1; // there
    barrier_unless(bad);
    data[ITEM] = LOCAL_ID > 0 ? tile[LOCAL_ID - 1] : 0; // here
}

BUG(write_after_read) {
    local int tile[64];
    tile[LOCAL_ID] = ITEM;
    barrier(CLK_LOCAL_MEM_FENCE);
    data[ITEM] = tile[63]; // there
    barrier_unless(bad);
    tile[LOCAL_ID] = 0; // here
}

BUG(first_reader_overwrites) {
    local int leader;
    for (int trip = 0; trip < 3 + bad; trip++) {
        if (LOCAL_ID == 0)
            leader = ITEM + trip; // there
        barrier(CLK_LOCAL_MEM_FENCE);
        data[ITEM] += leader; // here
        barrier_unless(bad);
    }
}

BUG(global_neighbours) {
    data[ITEM] = ITEM + 1; // there
    barrier_unless(bad);
    if (LOCAL_ID == 5)
        data[ITEM] = data[ITEM - 1]; // here
}

BUG(between_groups) {
    if (LOCAL_ID == 0)
        data[bad ? 0 : ITEM] = ITEM + 1; // here and there
}

BUG(lost_update) {
    if (bad)
        shared_total += 1; // here and there
    else
        atomic_inc(&shared_total);
}

BUG(counter_not_yet_cleared) {
    local int count;
    if (LOCAL_ID == 0)
        count = 0; // there
    barrier_unless(bad);
    if (LOCAL_ID > 0)
        atomic_inc(&count); // here
}

BUG(counter_not_yet_complete) {
    local int count;
    if (LOCAL_ID == 0)
        count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&count); // there
    barrier_unless(bad);
    data[ITEM] = count; // here
}

BUG(overlapping_sizes) {
    global char *bytes = (global char *)data;
    if (ITEM == 1)
        data[0] = -1; // there
    if (ITEM == 2)
        bytes[4 - bad] = 1; // here
}

BUG(in_lockstep_no_more) {
    volatile local int sums[64];
    sums[LOCAL_ID] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = 32 >> data[255]; reach > 0; reach /= 2) {
        if (LOCAL_ID < reach)
            sums[LOCAL_ID] += sums[LOCAL_ID + reach]; // here and there
        barrier_unless(bad);
    }
}

BUG(barrier_on_another_trip) {
    for (int round = 0; round < 2 + data[ITEM]; round++)
        for (int trip = 0; trip < 2 + data[ITEM]; trip++)
            if (round == SLIP && trip != SLIP)
                barrier(CLK_LOCAL_MEM_FENCE); // here
}

kernel void shift(global const int *from, global int *to) {
    to[ITEM] = from[(ITEM + 1) % get_global_size(0)] + 1;
}

/* What follows is correct. */

kernel void neighbouring_bytes(global int *data) {
    ((global char *)data)[ITEM] = ITEM;
}

kernel void one_flag(global int *data) {
    data[0] = 1;
}

kernel void under_a_lock(global int *data) {
    if (LOCAL_ID % 16 != 0)
        return;
    while (atomic_cmpxchg(&data[0], 0, 1) != 0) {
    }
    data[1]++;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(&data[0], 0);
}

kernel void last_group_sums(global int *data) {
    local bool is_last;
    if (LOCAL_ID == 0) {
        data[8 + get_group_id(0)] = ITEM;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        is_last = atomic_inc(&data[0]) == get_num_groups(0) - 1;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (is_last && LOCAL_ID < get_num_groups(0))
        data[16 + LOCAL_ID] = data[8 + LOCAL_ID];
}

kernel void uneven_inner_loop(global int *data) {
    for (;;) {
        while (++data[ITEM] % (2 + LOCAL_ID % 3) != 0) {
        }
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (data[ITEM] == 3 * (2 + LOCAL_ID % 3))
            break;
    }
}

kernel void exchange_loop(global int *data) {
    volatile local int sum;
    if (LOCAL_ID == 0)
        sum = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    int old;
    do
        old = sum;
    while (atomic_cmpxchg(&sum, old, old + 2) != old);
    barrier(CLK_LOCAL_MEM_FENCE);
    data[ITEM] = sum;
}
