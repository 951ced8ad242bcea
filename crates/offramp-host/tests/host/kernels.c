/* Kernels for the backend's tests. Valid as C and as C++, and with no need for any library. */
#include <offramp_host.h>

OFFRAMP_GLOBAL int counter = 40;
/* The C library has a variable of this name too. */
OFFRAMP_GLOBAL long timezone = 7;

static uint64_t group_number(const offramp_group *group) {
    return ((uint64_t)group->id[2] * group->count[1] + group->id[1]) * group->count[0] +
           group->id[0];
}

OFFRAMP_KERNEL(empty) {}

OFFRAMP_KERNEL(bump, (long *, out)) {
    out[0] = ++counter;
    out[1] = ++timezone;
}

OFFRAMP_KERNEL(mixed, (signed char, a), (double, b), (short, c), (double *, out)) { *out = a + b + c; }

/* Each group folds `step` into its cell, in a way that depends on the order of launches. */
OFFRAMP_KERNEL(fold, (uint64_t *, cells), (uint64_t, step), (uint64_t, delay)) {
    for (uint64_t i = 0; i < delay; i++)
        __asm__ volatile("");
    uint64_t *cell = cells + group_number(group);
    *cell = *cell * 31 + step + group_number(group);
}

/* Returns once `*arrived` is `wanted`, so that many groups must be running at the same time. */
OFFRAMP_KERNEL(meet, (uint64_t *, arrived), (uint64_t, wanted)) {
    __atomic_fetch_add(arrived, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(arrived, __ATOMIC_SEQ_CST) < wanted)
        ;
}

/* Counts the groups whose three memories are aligned, apart and untouched by other groups. */
OFFRAMP_KERNEL_WITH_MEMORY(1000, 70, 3000, memories, (uint64_t *, good)) {
    unsigned char *starts[] = {(unsigned char *)group->dynamic_local,
                               (unsigned char *)group->static_local,
                               (unsigned char *)group->scratch};
    size_t sizes[] = {group->dynamic_local_bytes, 1000, 70 + 3000 * (size_t)group->size[0]};
    int ok = 1;
    for (int i = 0; i < 3; i++)
        __builtin_memset(starts[i], group->id[0] * 3 + i, sizes[i]);
    for (int i = 0; i < 3; i++) {
        volatile unsigned char *bytes = starts[i];
        unsigned char mark = group->id[0] * 3 + i;
        ok &= (uintptr_t)bytes % OFFRAMP_ALIGNMENT == 0;
        ok &= bytes[0] == mark && bytes[sizes[i] - 1] == mark;
    }
    __atomic_fetch_add(good, ok, __ATOMIC_RELAXED);
}

OFFRAMP_KERNEL_WITH_MEMORY(0, 0, UINT64_MAX / 2, greedy) {}

OFFRAMP_KERNEL(deep, (uint64_t *, out)) {
    volatile unsigned char frame[7 << 20];
    for (size_t i = 0; i < sizeof frame; i += 4096)
        frame[i] = 1;
    for (size_t i = 0; i < sizeof frame; i += 4096)
        *out += frame[i];
}

OFFRAMP_KERNEL(divide, (float *, values)) {
    values[0] /= values[1];
    values[2] /= values[3];
}
