/* Barriers, and what lives across them. */
#include "check.h"

#define NEXT(distance) ((LOCAL_ID + (distance)) % GROUP_SIZE)

/* The value that the next work-item passes. */
static uint pass_on(local uint *shared, uint value) {
    shared[LOCAL_ID] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = shared[NEXT(1)];
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

TEST(tree_reduction) {
    local uint sums[MAX_GROUP];
    sums[LOCAL_ID] = input[ITEM];
    for (uint stride = MAX_GROUP / 2; stride; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (LOCAL_ID < stride && LOCAL_ID + stride < GROUP_SIZE)
            sums[LOCAL_ID] += sums[LOCAL_ID + stride];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(sums[0] == GROUP_START * GROUP_SIZE + GROUP_SIZE * (GROUP_SIZE - 1) / 2);
}

TEST(scan_with_swapped_buffers) {
    local uint first[MAX_GROUP], second[MAX_GROUP];
    local uint *from = first, *to = second;
    from[LOCAL_ID] = input[LOCAL_ID];
    for (uint distance = 1; distance < GROUP_SIZE; distance *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        to[LOCAL_ID] = from[LOCAL_ID] + (LOCAL_ID >= distance ? from[LOCAL_ID - distance] : 0);
        local uint *written = to;
        to = from;
        from = written;
    }
    CHECK(from[LOCAL_ID] == LOCAL_ID * (LOCAL_ID + 1) / 2);
}

TEST(under_conditions) {
    local uint shared[MAX_GROUP];
    uint value = LOCAL_ID;
    if (input[GROUP_ID] == 0) {
        value = pass_on(shared, value);
    } else if (input[GROUP_ID] == 1) {
        value = pass_on(shared, pass_on(shared, value));
    } else {
        CHECK(GROUP_ID > 1);
        return;
    }
    CHECK(value == NEXT(GROUP_ID + 1));
}

/* Every work-item computes the same condition, which no analysis can see. */
TEST(under_a_condition_that_looks_divergent) {
    local uint shared[MAX_GROUP];
    uint value = LOCAL_ID;
    for (uint round = HIDE(0u); round < HIDE(GROUP_ID + 2); round++)
        value = pass_on(shared, value);
    CHECK(value == NEXT(GROUP_ID + 2));
}

TEST(in_nested_loops_with_exits) {
    local uint shared[MAX_GROUP];
    uint value = LOCAL_ID;
    for (uint outer = 0; outer < 10; outer++) {
        if (outer == input[1])
            continue;
        for (uint inner = 0;; inner++) {
            if (inner > outer)
                break;
            value = pass_on(shared, value);
        }
        if (outer == input[3])
            break;
    }
    CHECK(value == NEXT(1 + 3 + 4));
}

TEST(in_a_loop_with_two_entries) {
    local uint shared[MAX_GROUP];
    uint value = LOCAL_ID, left = input[5];
    if (GROUP_ID % 2)
        goto middle;
    do {
        value = pass_on(shared, value);
    middle:
        value = pass_on(shared, value);
    } while (--left);
    CHECK(value == NEXT(10 - GROUP_ID % 2));
}

/* Copying the code for each path through these would take 2^24 copies. */
TEST(dozens_under_conditions) {
    local uint shared[MAX_GROUP];
    uint value = LOCAL_ID, bits = scramble(input[GROUP_ID]) % (1 << 24);
#define ONE(bit) value = bits >> (bit) & 1 ? pass_on(shared, value) : value;
#define FOUR(bit) ONE(bit) ONE(bit + 1) ONE(bit + 2) ONE(bit + 3)
    FOUR(0) FOUR(4) FOUR(8) FOUR(12) FOUR(16) FOUR(20)
    CHECK(value == NEXT(popcount(bits)));
}

TEST(kilobytes_of_private_data) {
    local uint shared[MAX_GROUP];
    uint data[2048];
    for (uint i = 0; i < 2048; i++)
        data[i] = i * ITEM;
    uint index = pass_on(shared, scramble(ITEM) % 2048);
    data[index] += 5;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint sum = 0;
    for (uint i = 0; i < 2048; i++)
        sum += data[i];
    CHECK(sum == 2047 * 1024 * ITEM + 5 && data[index] == index * ITEM + 5);
}

TEST(every_type_lives_across) {
    bool flag = input[ITEM] % 2;
    char small = HIDE((char)-3);
    half narrow = HIDE(1.5h);
    double3 wide = HIDE((double3)(ITEM, 2, 3));
    uchar16 bytes = HIDE((uchar16)(uchar)ITEM);
    uint own[2] = {4, 5}, *pointer = &own[flag];
    barrier(CLK_LOCAL_MEM_FENCE);
    *pointer += 10;
    barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(flag == ITEM % 2 && small == -3 && narrow == 1.5h);
    CHECK(wide.x == ITEM && wide.z == 3 && bytes.sf == (uchar)ITEM);
    CHECK(own[0] + own[1] == 19 && own[ITEM % 2] == 14 + ITEM % 2);
}

TEST(a_load_is_not_repeated_after_a_barrier) {
    local uint cell[1];
    if (LOCAL_ID == 0)
        *cell = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint before = *cell;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (LOCAL_ID == GROUP_SIZE - 1)
        *cell = before + 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(before == 1 && *cell == 2);
}

TEST(global_memory_is_ordered) {
    scratch[ITEM] = scramble(ITEM);
    barrier(CLK_GLOBAL_MEM_FENCE);
    CHECK(scratch[GROUP_START + NEXT(37)] == scramble(GROUP_START + NEXT(37)));
}
