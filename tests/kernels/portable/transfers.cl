/* Asynchronous copies between global and local memory. */
#include "check.h"

TEST(in_and_out) {
    local uint tile[301];
    event_t event = async_work_group_copy(tile, input + 7 * GROUP_ID, 301, 0);
    wait_group_events(1, &event);
    CHECK(tile[300 - LOCAL_ID] == 7 * GROUP_ID + 300 - LOCAL_ID);

    global uint *out = scratch + 400 * GROUP_ID;
    event = async_work_group_copy(out, tile + 1, 300, 0);
    wait_group_events(1, &event);
    barrier(CLK_GLOBAL_MEM_FENCE);
    CHECK(out[299 - LOCAL_ID] == 7 * GROUP_ID + 300 - LOCAL_ID && out[300] == 0);
}

TEST(strided) {
    local uint tile[MAX_GROUP];
    event_t event = async_work_group_strided_copy(tile, input + GROUP_ID, MAX_GROUP, 5, 0);
    wait_group_events(1, &event);
    CHECK(tile[LOCAL_ID] == GROUP_ID + 5 * LOCAL_ID);

    global uint *out = scratch + 3 * MAX_GROUP * GROUP_ID;
    event = async_work_group_strided_copy(out, tile, MAX_GROUP, 3, 0);
    wait_group_events(1, &event);
    barrier(CLK_GLOBAL_MEM_FENCE);
    CHECK(out[3 * LOCAL_ID] == GROUP_ID + 5 * LOCAL_ID && out[3 * LOCAL_ID + 1] == 0);
}

TEST(of_other_types_under_one_event) {
    local uint3 triples[MAX_GROUP];
    local uchar bytes[4 * MAX_GROUP];
    prefetch(input, 64);
    event_t event = async_work_group_copy(triples, (global const uint3 *)input, MAX_GROUP, 0);
    event = async_work_group_copy(bytes, (global const uchar *)input + 4, 4 * MAX_GROUP - 3, event);
    wait_group_events(1, &event);
    CHECK_SAME(triples[LOCAL_ID], 4 * LOCAL_ID + (uint3)(0, 1, 2));
    CHECK(bytes[4 * LOCAL_ID] == (uchar)(LOCAL_ID + 1));
}

TEST(double_buffered) {
    local uint tiles[2][MAX_GROUP];
    event_t event = async_work_group_copy(tiles[0], input, MAX_GROUP, 0);
    uint sum = 0;
    for (uint round = 0; round < input[4]; round++) {
        wait_group_events(1, &event);
        event = async_work_group_copy(tiles[1 - round % 2], input + round + 1, MAX_GROUP, 0);
        sum += tiles[round % 2][LOCAL_ID];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    wait_group_events(1, &event);
    CHECK(sum == 4 * LOCAL_ID + 6);
}
