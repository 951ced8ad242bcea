/* Sub-group functions, at whatever size the device gives a sub-group. */
#include "check.h"

#pragma OPENCL EXTENSION cl_khr_subgroups : enable

#define LANE get_sub_group_local_id()
#define LANES get_sub_group_size()
/* The global id of the sub-group's first work-item. */
#define FIRST (ITEM - LANE)

TEST(shape) {
    uint most = get_max_sub_group_size(), id = get_sub_group_id();
    CHECK(id * most + LANE == LOCAL_ID);
    CHECK(get_num_sub_groups() == (GROUP_SIZE + most - 1) / most);
    CHECK(LANES == min(most, GROUP_SIZE - id * most));
}

TEST(reductions_and_scans) {
    uint id = input[ITEM];
    CHECK(sub_group_reduce_add(id) == FIRST * LANES + LANES * (LANES - 1) / 2);
    CHECK(sub_group_reduce_min(-(long)id) == -(long)(FIRST + LANES - 1));
    CHECK(sub_group_reduce_max((float)id) == FIRST + LANES - 1);
    CHECK(sub_group_scan_inclusive_add(HIDE(2.0)) == 2 * LANE + 2);
    CHECK(sub_group_scan_exclusive_max((int)id) == (LANE ? (int)ITEM - 1 : INT_MIN));
}

TEST(votes_and_broadcasts) {
    CHECK(sub_group_all(input[LANE] < LANES) && !sub_group_all(input[LANE] != LANES - 1));
    CHECK(sub_group_any(input[LANE] == LANES - 1) && !sub_group_any(input[LANE] == LANES));
    CHECK(sub_group_broadcast((double)input[ITEM], LANES - 1) == FIRST + LANES - 1);
}

TEST(barrier_within) {
    local uint shared[MAX_GROUP];
    shared[LOCAL_ID] = input[ITEM];
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(shared[LOCAL_ID - LANE + (LANE + 1) % LANES] == FIRST + (LANE + 1) % LANES);
}

/* A sub-group's functions wait for no other sub-group. */
TEST(in_some_sub_groups_only) {
    uint count = LANES;
    for (uint round = 0; round < get_sub_group_id() % 3; round++)
        count = sub_group_reduce_add(HIDE(1u));
    CHECK(count == LANES);
}

TEST(shuffles) {
    uint id = input[ITEM];
    CHECK(sub_group_shuffle((ulong)id << 32, LANES - 1 - LANE) >> 32 == FIRST + LANES - 1 - LANE);
    uint up = sub_group_shuffle_up(id, 1), down = sub_group_shuffle_down(id, 2);
    uchar across = sub_group_shuffle_xor((uchar)id, 1);
    CHECK(LANE < 1 || up == id - 1);
    CHECK(LANE + 2 >= LANES || down == id + 2);
    CHECK((LANE ^ 1) >= LANES || across == (uchar)(FIRST + (LANE ^ 1)));
}

TEST(ballots) {
    uint4 thirds = sub_group_ballot(input[LANE] % 3 == 0);
    CHECK(sub_group_ballot_bit_count(thirds) == (LANES + 2) / 3);
    CHECK(sub_group_ballot_exclusive_scan(thirds) == (LANE + 2) / 3);
    CHECK(sub_group_ballot_find_msb(thirds) == (LANES - 1) / 3 * 3);
    CHECK(!sub_group_inverse_ballot(thirds) == (LANE % 3 != 0));
}

TEST(among_active_work_items) {
    if (input[LANE] % 2) {
        CHECK(sub_group_non_uniform_reduce_add(1u) == LANES / 2);
        CHECK(sub_group_non_uniform_scan_inclusive_add(1u) == (LANE + 1) / 2);
        CHECK(sub_group_broadcast_first(ITEM) == FIRST + 1);
        CHECK(!sub_group_elect() == (LANE != 1));
    } else {
        CHECK(sub_group_non_uniform_all_equal(input[LANE] % 2));
    }
}
