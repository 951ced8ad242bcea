/* Atomics of OpenCL C 1.2 and of C11. Each group has cells of its own. */
#include "check.h"

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

#define BOTH (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define ID_SUM (GROUP_SIZE * (GROUP_SIZE - 1) / 2)

/* Applies each operation from every work-item to one of ten `int`s that start as zeros. */
#define EVERY_OPERATION(cells)                                                                     \
    int id = LOCAL_ID, size = GROUP_SIZE;                                                          \
    atomic_add(cells + 0, id);                                                                     \
    atomic_sub(cells + 1, 2);                                                                      \
    atomic_inc(cells + 2);                                                                         \
    atomic_dec(cells + 3);                                                                         \
    atomic_min(cells + 4, -id);                                                                    \
    atomic_max(cells + 5, id - 1);                                                                 \
    atomic_or(cells + 6, id < 8 ? 1 << id : 0);                                                    \
    atomic_xor(cells + 7, id ^ (id + 1));                                                          \
    for (int seen = 0, old; (old = atomic_cmpxchg(cells + 8, seen, seen + 3)) != seen;)            \
        seen = old;                                                                                \
    barrier(BOTH);                                                                                 \
    CHECK(cells[0] == ID_SUM && cells[1] == -2 * size && cells[2] == size && cells[3] == -size);   \
    CHECK(cells[4] == 1 - size && cells[5] == max(size - 2, 0));                                   \
    CHECK(cells[6] == (1 << min(size, 8)) - 1 && cells[7] == size && cells[8] == 3 * size)

TEST(in_global_memory) {
    volatile global int *cells = (global int *)scratch + 10 * GROUP_ID;
    EVERY_OPERATION(cells);
}

TEST(in_local_memory) {
    volatile local int cells[10];
    for (uint i = LOCAL_ID; i < 10; i += GROUP_SIZE)
        cells[i] = 0;
    barrier(BOTH);
    EVERY_OPERATION(cells);
}

TEST(tickets_are_unique) {
    uint ticket = atomic_inc(scratch);
    CHECK(ticket < get_global_size(0));
    CHECK(atomic_xchg(scratch + 1 + ticket, 1) == 0);
}

TEST(only_active_work_items_count) {
    if (input[LOCAL_ID] % 3 == 0)
        atomic_add(scratch + GROUP_ID, 2);
    barrier(BOTH);
    CHECK(scratch[GROUP_ID] == (GROUP_SIZE + 2) / 3 * 2);
}

TEST(unsigned_and_float) {
    global uint *mine = scratch + 2 * ITEM;
    CHECK(atomic_max(mine, 0x80000001u) == 0 && atomic_min(mine, 3u) == 0x80000001u);
    CHECK(atomic_and(mine, 6u) == 3 && *mine == 2);
    global float *real = (global float *)mine + 1;
    CHECK(atomic_xchg(real, 1.5f) == 0 && atomic_xchg(real, 2.5f) == 1.5f);
}

TEST(sixty_four_bits) {
    global long *cells = (global long *)scratch + 2 * GROUP_ID;
    atom_add(cells, 0xffffffffL);
    atom_min(cells + 1, -((long)LOCAL_ID << 33));
    barrier(BOTH);
    CHECK(cells[0] == GROUP_SIZE * 0xffffffffL && cells[1] == -((GROUP_SIZE - 1L) << 33));
}

TEST(with_orders_and_scopes) {
    local atomic_uint total;
    if (LOCAL_ID == 0)
        atomic_init(&total, 5);
    barrier(BOTH);
    atomic_fetch_add_explicit(&total, LOCAL_ID, memory_order_relaxed, memory_scope_work_group);
    atomic_work_item_fence(BOTH, memory_order_acq_rel, memory_scope_device);
    barrier(BOTH);
    CHECK(atomic_load_explicit(&total, memory_order_acquire, memory_scope_work_group) == 5 + ID_SUM);

    global atomic_int *mine = (global atomic_int *)scratch + 2 * ITEM;
    atomic_store(mine, 4);
    int expected = 3;
    CHECK(!atomic_compare_exchange_strong(mine, &expected, 9) && expected == 4);
    CHECK(atomic_compare_exchange_strong(mine, &expected, 9) && atomic_exchange(mine, -1) == 9);
    CHECK(atomic_fetch_max(mine, 2) == -1 && atomic_load(mine) == 2);

    global atomic_flag *flag = (global atomic_flag *)mine + 1;
    CHECK(!atomic_flag_test_and_set(flag) && atomic_flag_test_and_set(flag));
    atomic_flag_clear(flag);
    CHECK(!atomic_flag_test_and_set(flag));
}

/* The group that finishes last sees what all the others wrote. */
TEST(release_and_acquire_between_groups) {
    uint groups = get_num_groups(0), sum = 0;
    bool last = false;
    if (LOCAL_ID == 0) {
        scratch[1 + GROUP_ID] = GROUP_ID + 1;
        last = atomic_fetch_add_explicit((global atomic_uint *)scratch, 1, memory_order_acq_rel,
                                         memory_scope_device) == groups - 1;
    }
    for (uint group = 0; last && group < groups; group++)
        sum += scratch[1 + group];
    CHECK(!last || sum == groups * (groups + 1) / 2);
}
