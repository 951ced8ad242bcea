// The native kernels of the device suite and the benchmark.
#include "dialect.h"

KERNEL(nothing) {}

KERNEL(saxpy, PARAM(uint32_t, n), PARAM(float, a), PARAM(const float *, x), PARAM(float *, y)) {
    EACH_ITEM {
        uint64_t i = GLOBAL_ID(0);
        if (i < n)
            y[i] += a * x[i];
    }
}

// Each work-item adds its own linear index, plus one, to that element.
KERNEL(number, PARAM(uint32_t *, out)) {
    EACH_ITEM {
        uint64_t i = (GLOBAL_ID(2) * GLOBAL_SIZE(1) + GLOBAL_ID(1)) * GLOBAL_SIZE(0) + GLOBAL_ID(0);
        out[i] += (uint32_t)i + 1;
    }
}

typedef struct {
    uint32_t small[3];
    float weight;
    uint64_t big;
} Record;

// Padding between the parameters, a struct by value, and padding after the last.
KERNEL(mixed, PARAM(uint8_t, a), PARAM(double *, out), PARAM(uint16_t, b), PARAM(Record, record),
       PARAM(double, c), PARAM(uint8_t, d)) {
    out[0] = a;
    out[1] = b;
    out[2] = record.small[2];
    out[3] = record.weight;
    out[4] = (double)record.big;
    out[5] = c;
    out[6] = d;
}

// Reverses each group's `words` elements through its dynamic local memory.
KERNEL(reverse, PARAM(uint32_t *, data), PARAM(uint32_t, words)) {
    uint32_t *own = data + (uint64_t)GROUP_ID(0) * words;
    EACH_ITEM {
        for (uint32_t i = LOCAL_ID(0); i < words; i += GROUP_SIZE(0))
            DYNAMIC_WORDS[i] = own[i];
    }
    BARRIER;
    EACH_ITEM {
        for (uint32_t i = LOCAL_ID(0); i < words; i += GROUP_SIZE(0))
            own[i] = DYNAMIC_WORDS[words - 1 - i];
    }
}

// Not commutative, so the result tells the order of the launches.
KERNEL(mix_in, PARAM(uint32_t *, state), PARAM(uint32_t, value)) { *state = *state * 31 + value; }

// Keeps the device busy until the host sets `flag`, then writes.
KERNEL(store_when_set, PARAM(const volatile uint32_t *, flag), PARAM(uint32_t *, out),
       PARAM(uint32_t, value)) {
    while (!*flag) {
    }
    *out = value;
}

GLOBAL uint32_t counter = 40;
GLOBAL uint64_t table[4];
GLOBAL const uint32_t fixed[2] = {7, 8};
GLOBAL uint32_t constructed;
GLOBAL uint32_t *farewell;

KERNEL(count) { counter += (uint32_t)table[3] + 1; }

__attribute__((constructor(102))) static void second(void) { constructed = constructed * 10 + 2; }
__attribute__((constructor(101))) static void first(void) { constructed = constructed * 10 + 1; }

__attribute__((destructor)) static void last(void) {
    if (farewell)
        *farewell = 99;
}
