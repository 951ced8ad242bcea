/* Work-group functions, against loops that each work-item runs alone. */
#include "check.h"

/* What the work-item with this local id contributes. It is exact in every type. */
#define VALUE(type, id) ((type)((int)(scramble(GROUP_START + (id)) % 201) - 100))

#define ADD(x, y) ((x) + (y))

#define COLLECTIVES(type, name, combine, identity)                                                 \
    do {                                                                                           \
        type mine = VALUE(type, input[LOCAL_ID]), before = identity, total = identity;             \
        for (uint id = 0; id < GROUP_SIZE; id++) {                                                 \
            before = id == LOCAL_ID ? total : before;                                              \
            total = combine(total, VALUE(type, id));                                               \
        }                                                                                          \
        CHECK(work_group_reduce_##name(mine) == total);                                            \
        CHECK(work_group_scan_exclusive_##name(mine) == before);                                   \
        CHECK(work_group_scan_inclusive_##name(mine) == combine(before, mine));                    \
    } while (0)

TEST(sums) {
    COLLECTIVES(int, add, ADD, 0);
    COLLECTIVES(double, add, ADD, 0);
}

TEST(minima) {
    COLLECTIVES(uint, min, min, UINT_MAX);
    COLLECTIVES(float, min, fmin, INFINITY);
}

TEST(maxima) {
    COLLECTIVES(long, max, max, LONG_MIN);
}

TEST(votes) {
    CHECK(work_group_all(input[LOCAL_ID] < GROUP_SIZE));
    CHECK(!work_group_all(input[LOCAL_ID] != GROUP_SIZE - 1));
    CHECK(work_group_any(input[LOCAL_ID] == GROUP_SIZE / 2));
    CHECK(!work_group_any(input[LOCAL_ID] == GROUP_SIZE));
}

TEST(broadcasts_in_a_loop) {
    for (uint from = 0; from < GROUP_SIZE; from += 31)
        CHECK(work_group_broadcast((ulong)input[ITEM] << 32, from) >> 32 == GROUP_START + from);
}
