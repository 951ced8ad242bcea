/* Control flow on which work-items disagree. */
#include "check.h"

TEST(loop_with_two_entries) {
    uint n = input[ITEM] % 23, steps = 0;
    if (n % 2)
        goto odd;
even:
    if (n == 0)
        goto done;
    n--;
    steps += 1;
odd:
    n--;
    steps += 100;
    goto even;
done:
    n = ITEM % 23;
    CHECK(steps == n / 2 + (n + 1) / 2 * 100);
}

TEST(switch_into_a_loop) {
    uint count = input[ITEM] % 19 + 1, rounds = (count + 3) / 4, sum = 0;
    global const uint *next = input;
    switch (count % 4) {
    case 0:
        do {
            sum += *next++;
        case 3:
            sum += *next++;
        case 2:
            sum += *next++;
        case 1:
            sum += *next++;
        } while (--rounds);
    }
    CHECK(sum == count * (count - 1) / 2);
}

/* Three states that jump to each other, entered at any of them. */
TEST(state_machine) {
    uint bits = scramble(input[ITEM]) % 4096, state = ITEM % 3, expected = 0, trace = 0;
    for (uint rest = bits; rest; rest /= 2) {
        expected = expected * 3 + state;
        state = (state + 1 + rest % 2) % 3;
    }
#define STATE(number, on_zero, on_one)                                                             \
    if (!bits)                                                                                     \
        goto done;                                                                                 \
    trace = trace * 3 + number;                                                                    \
    state = bits % 2;                                                                              \
    bits /= 2;                                                                                     \
    if (state)                                                                                     \
        goto on_one;                                                                               \
    goto on_zero;
    if (ITEM % 3 == 1)
        goto second;
    if (ITEM % 3 == 2)
        goto third;
first:
    STATE(0, second, third)
second:
    STATE(1, third, first)
third:
    STATE(2, first, second)
done:
    CHECK(trace == expected);
}

TEST(sparse_switch) {
    const long keys[5] = {-1, 0, 7, 1L << 40, 8}, expected[5] = {11, 10, 100, 1000, -1};
    long result = 0;
    switch (keys[input[ITEM] % 5]) {
    case -1:
        result += 1;
    case 0:
        result += 10;
        break;
    case 7:
        result = 100;
        break;
    case 1L << 40:
        result = 1000;
        break;
    default:
        result = -1;
    }
    CHECK(result == expected[ITEM % 5]);
}

TEST(loops_of_different_lengths) {
    const uchar expected[10] = {0, 1, 7, 2, 5, 8, 16, 3, 19, 6};
    uint steps = 0;
    for (uint n = input[ITEM] % 10 + 1; n != 1; steps++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    CHECK(steps == expected[ITEM % 10]);
}

TEST(leaving_nested_loops) {
    uint wanted = input[ITEM] % 90, row, column = 0, skipped = 0;
    for (row = 0; row < 8; row++) {
        for (column = 0;; column++) {
            if (column == 10)
                break;
            if (10 * row + column == wanted)
                goto found;
            if (column % 2)
                continue;
            skipped++;
        }
    }
    CHECK(wanted >= 80 && skipped == 40);
    return;
found:
    CHECK(row == wanted / 10 && column == wanted % 10 && skipped == (wanted + 1) / 2);
}

TEST(values_swapped_each_round) {
    uint a = 1, b = 2, c = 3;
    for (uint i = 0; i < input[ITEM] % 7; i++) {
        uint first = a;
        a = b;
        b = c;
        c = first;
    }
    CHECK(a == ITEM % 7 % 3 + 1 && b == a % 3 + 1 && c == b % 3 + 1);
}

TEST(guards_protect_accesses) {
    global const uint *maybe = input[ITEM] % 4 ? NULL : input + ITEM;
    CHECK(!maybe || *maybe == ITEM);
    size_t far = (size_t)(input[ITEM] % 2) << 40;
    CHECK((far == 0 ? input[far + 5] : 5) == 5);
    if (input[ITEM] > 100000)
        scratch[0] = 1;
    CHECK(scratch[0] == 0);
}

static __attribute__((noinline)) int first_factor(uint n, uint *tried) {
    for (uint factor = 2; factor * factor <= n; factor++) {
        ++*tried;
        if (n % factor == 0)
            return factor;
    }
    return -1;
}

static uint own_id(void) {
    return get_global_id(0);
}

TEST(calls) {
    uint tried = 0;
    CHECK(first_factor(HIDE(91u), &tried) == 7 && tried == 6);
    CHECK(first_factor(HIDE(97u), &tried) == -1 && tried == 14);
    CHECK((first_factor(own_id() + 4, &tried) == 2) == (ITEM % 2 == 0));
}

static bool is_small_or_even(uint n) {
    if (n < 3)
        return true;
    if (n % 2 == 1)
        return false;
    return true;
}

TEST(bool_results_of_several_returns) {
    CHECK(is_small_or_even(input[ITEM]) == (ITEM < 3 || ITEM % 2 == 0));
}

TEST(kernel_calls_kernel) {
    calls(verdicts, input, scratch);
    CHECK(verdicts[ITEM] == PASSED);
}
