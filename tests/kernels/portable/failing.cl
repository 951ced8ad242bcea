/* Shows that the frame reports a wrong result. */
#include "check.h"

TEST(one_work_item_fails) {
    CHECK(input[ITEM] == ITEM);
    CHECK_SAME(HIDE((uint3)(0, 0, ITEM == 5)), (uint3)0);
    CHECK(input[ITEM] == ITEM);
}
