/* Address spaces, and variables at program scope. */
#include "check.h"

constant int squares[6] = {0, 1, 4, 9, 16, 25};
constant char *constant words[3] = {"zero", "one", "two"};
global int counts[4] = {10, 20, 30, 40};
global int *global third = &counts[2];
global struct {
    constant int *table;
    float4 scale;
} settings = {squares + 1, (float4)(1, 2, 3, 4)};
global uint zeros[1000];

static __attribute__((noinline)) void add_to(uint *target, uint amount) {
    *target += amount;
}

TEST(generic_parameters) {
    local uint shared[MAX_GROUP];
    uint own = 1;
    shared[LOCAL_ID] = 2;
    add_to(&own, ITEM);
    add_to(&shared[LOCAL_ID], own);
    add_to(&scratch[ITEM], shared[LOCAL_ID]);
    CHECK(scratch[ITEM] == ITEM + 3);
}

TEST(space_chosen_at_run_time) {
    local uint shared[MAX_GROUP];
    uint own = 0, which = input[ITEM] % 3;
    shared[LOCAL_ID] = 0;
    uint *choices[3] = {&own, &shared[LOCAL_ID], &scratch[ITEM]};
    *choices[which] = 7;
    CHECK(own == 7 * (which == 0) && shared[LOCAL_ID] == 7 * (which == 1));
    CHECK(scratch[ITEM] == 7 * (which == 2));
}

TEST(asking_for_the_space) {
    local uint shared[MAX_GROUP];
    uint own = 0, which = input[ITEM] % 3;
    uint *pointer = which == 0 ? &own : which == 1 ? (uint *)&shared[LOCAL_ID] : (uint *)&scratch[ITEM];
    CHECK(to_private(pointer) == (which == 0 ? &own : NULL));
    CHECK((to_local(pointer) == &shared[LOCAL_ID]) == (which == 1));
    CHECK((to_global(pointer) == &scratch[ITEM]) == (which == 2));
    CHECK((to_local(pointer) == NULL) == (which != 1));
}

TEST(null_is_no_address) {
    local uint first[MAX_GROUP];
    local uint *maybe = input[ITEM] % 2 ? first : (local uint *)NULL;
    uint *anywhere = maybe;
    CHECK((maybe != NULL) == ITEM % 2);
    CHECK((anywhere != NULL) == ITEM % 2);
}

TEST(pointers_in_local_memory) {
    local uint values[MAX_GROUP];
    local uint *local links[MAX_GROUP];
    values[LOCAL_ID] = scramble(ITEM);
    links[LOCAL_ID] = &values[(LOCAL_ID + 1) % GROUP_SIZE];
    barrier(CLK_LOCAL_MEM_FENCE);
    uint other = GROUP_SIZE - 1 - LOCAL_ID;
    CHECK(*links[other] == scramble(GROUP_START + (other + 1) % GROUP_SIZE));
    CHECK(links[other] - values == (other + 1) % GROUP_SIZE);
}

TEST(pointers_as_integers) {
    local uint shared[MAX_GROUP] __attribute__((aligned(64)));
    CHECK((uintptr_t)shared % 64 == 0);
    *(local uint *)((uintptr_t)shared + HIDE(4 * LOCAL_ID)) = ITEM;
    CHECK(shared[LOCAL_ID] == ITEM);
    CHECK(*(global const uint *)((uintptr_t)input + HIDE(4 * ITEM)) == ITEM);
}

TEST(constant_tables) {
    uint i = ITEM % 6;
    CHECK(squares[i] == i * i);
    CHECK(words[ITEM % 3][1] == "enw"[ITEM % 3]);
}

TEST(initialised_variables) {
    CHECK(counts[ITEM % 4] == 10 * (ITEM % 4 + 1));
    CHECK(third == &counts[2] && third[HIDE(1)] == 40);
    CHECK(settings.table[HIDE(2)] == 9 && settings.scale.w == 4);
    CHECK(zeros[ITEM] == 0);
}
