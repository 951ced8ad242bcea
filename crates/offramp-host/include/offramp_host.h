/*
 * The offramp host kernel ABI, for C11 and C++11 with gcc or clang.
 *
 *     #include <offramp_host.h>
 *
 *     OFFRAMP_KERNEL(saxpy, (float, a), (const float *, x), (float *, y)) {
 *         size_t first = (size_t)group->id[0] * group->size[0];
 *         for (size_t i = first; i < first + group->size[0]; i++)
 *             y[i] += a * x[i];
 *     }
 *
 * Build with `cc -O3 -shared -fPIC` and load the file's bytes as a program on the host device.
 *
 * A kernel NAME is two exported symbols:
 *
 *     offramp_entry_NAME    a function of type `offramp_entry`
 *     offramp_kernel_NAME   a constant `offramp_kernel`, then `param_count` times `offramp_param`
 *
 * One call runs one whole work-group, so the kernel loops over its work-items itself, and a
 * barrier is the end of one such loop and the start of the next. Groups run in any order, on
 * several threads at once, with the default floating-point environment and 8 MiB of stack. A
 * kernel must return normally: no exception, longjmp or thread exit may leave it.
 *
 * Any other exported variable can be looked up by name as a global of the program. Each load of an
 * image has its own copy of them, runs the constructors, and runs the destructors on unload.
 */
#ifndef OFFRAMP_HOST_H
#define OFFRAMP_HOST_H

#include <stddef.h>
#include <stdint.h>

/* Changes whenever a kernel built for the previous value would no longer run. */
#define OFFRAMP_ABI_VERSION 1

/* The alignment of the argument block and of each memory in `offramp_group`. */
#define OFFRAMP_ALIGNMENT 128

/*
 * The work-group to run. The three memories belong to this call alone, do not overlap, and start
 * with undefined contents. The kernel must not modify the structure itself.
 */
typedef struct offramp_group {
    uint32_t id[3];               /*  0: this group's position in the grid */
    uint32_t count[3];            /* 12: groups in the grid */
    uint32_t size[3];             /* 24: work-items in a group */
    uint32_t dynamic_local_bytes; /* 36: as given at launch */
    void *dynamic_local;          /* 40: `dynamic_local_bytes` bytes */
    void *static_local;           /* 48: `static_local_bytes` bytes */
    void *scratch;                /* 56: `group_scratch_bytes` + work-items * `item_scratch_bytes` */
} offramp_group;

/*
 * A kernel's entry point, in the platform's C calling convention. `args` is read-only and holds
 * the parameters in order, each at the next multiple of its alignment, as in a C structure.
 */
typedef void offramp_entry(const void *args, const offramp_group *group);

/* The start of a kernel's descriptor. It has no pointers, so tools read it from the file. */
typedef struct offramp_kernel {
    uint32_t abi_version;         /*  0: OFFRAMP_ABI_VERSION */
    uint32_t param_count;         /*  4: how many `offramp_param` follow, from offset 32 */
    uint64_t static_local_bytes;  /*  8: counts against the device's local memory */
    uint64_t group_scratch_bytes; /* 16: scratch for the group as a whole */
    uint64_t item_scratch_bytes;  /* 24: scratch for each work-item */
} offramp_kernel;

/* One parameter of a kernel. */
typedef struct offramp_param {
    uint32_t size;
    uint32_t align; /* a power of two, at most OFFRAMP_ALIGNMENT */
} offramp_param;

/* Keeps a variable visible under -fvisibility=hidden: `OFFRAMP_GLOBAL int counter = 0;`. */
#define OFFRAMP_GLOBAL __attribute__((visibility("default"), used))

/* Exports a function or constant under its C name, from either language. */
#ifdef __cplusplus
#define OFFRAMP_EXPORT extern "C" OFFRAMP_GLOBAL
#else
#define OFFRAMP_EXPORT OFFRAMP_GLOBAL
#endif

/*
 * OFFRAMP_KERNEL(name, (type, parameter), ...) { body }
 *
 * Defines a kernel with up to 16 parameters. The body sees them by name, and its
 * `const offramp_group *` as `group`.
 */
#define OFFRAMP_KERNEL(...) OFFRAMP_KERNEL_WITH_MEMORY(0, 0, 0, __VA_ARGS__)

/* The same, for a kernel that needs static local memory or scratch: see `offramp_kernel`. */
#define OFFRAMP_KERNEL_WITH_MEMORY(static_local, group_scratch, item_scratch, ...)                 \
    OFFRAMP_DEFINE_(static_local, group_scratch, item_scratch, OFFRAMP_FIRST_(__VA_ARGS__, ~),     \
                    OFFRAMP_COUNT_(__VA_ARGS__), __VA_ARGS__)

/* Everything below serves the two macros above. */

/* One more level of expansion, so that `name` and `n` are single tokens when they are pasted. */
#define OFFRAMP_DEFINE_(...) OFFRAMP_DEFINE_NOW_(__VA_ARGS__)

/* C has no empty structure or array, hence `offramp_end_` and the spare `offramp_param`. */
#define OFFRAMP_DEFINE_NOW_(static_local, group_scratch, item_scratch, name, n, ...)               \
    struct offramp_args_##name {                                                                   \
        OFFRAMP_EACH_##n##_(OFFRAMP_FIELD_, __VA_ARGS__) char offramp_end_;                        \
    };                                                                                             \
    struct offramp_descriptor_##name {                                                             \
        offramp_kernel kernel;                                                                     \
        offramp_param params[n + 1];                                                               \
    };                                                                                             \
    OFFRAMP_EXPORT const struct offramp_descriptor_##name offramp_kernel_##name = {                \
        {OFFRAMP_ABI_VERSION, n, static_local, group_scratch, item_scratch},                       \
        {OFFRAMP_EACH_##n##_(OFFRAMP_LAYOUT_, __VA_ARGS__){0, 0}}};                                \
    static inline void offramp_body_##name(                                                        \
        const offramp_group *group OFFRAMP_EACH_##n##_(OFFRAMP_PARAM_, __VA_ARGS__));              \
    OFFRAMP_EXPORT void offramp_entry_##name(const void *block, const offramp_group *group) {      \
        const struct offramp_args_##name *args = (const struct offramp_args_##name *)block;        \
        (void)args;                                                                                \
        offramp_body_##name(group OFFRAMP_EACH_##n##_(OFFRAMP_ARG_, __VA_ARGS__));                 \
    }                                                                                              \
    static inline void offramp_body_##name(__attribute__((unused)) const offramp_group *group      \
                                               OFFRAMP_EACH_##n##_(OFFRAMP_PARAM_, __VA_ARGS__))

#define OFFRAMP_FIELD_(type, name) type name;
#define OFFRAMP_LAYOUT_(type, name) {sizeof(type), __alignof__(type)},
#define OFFRAMP_PARAM_(type, name) , type name
#define OFFRAMP_ARG_(type, name) , args->name

#define OFFRAMP_FIRST_(first, ...) first
#define OFFRAMP_COUNT_(...)                                                                        \
    OFFRAMP_PICK_(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, ~)
#define OFFRAMP_PICK_(name, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...) count

#define OFFRAMP_EACH_0_(f, name)
#define OFFRAMP_EACH_1_(f, name, p) f p
#define OFFRAMP_EACH_2_(f, name, p, ...) f p OFFRAMP_EACH_1_(f, name, __VA_ARGS__)
#define OFFRAMP_EACH_3_(f, name, p, ...) f p OFFRAMP_EACH_2_(f, name, __VA_ARGS__)
#define OFFRAMP_EACH_4_(f, name, p, ...) f p OFFRAMP_EACH_3_(f, name, __VA_ARGS__)
#define OFFRAMP_EACH_5_(f, name, p, ...) f p OFFRAMP_EACH_4_(f, name, __VA_ARGS__)
#define OFFRAMP_EACH_6_(f, name, p, ...) f p OFFRAMP_EACH_5_(f, name, __VA_ARGS__)
#define OFFRAMP_EACH_7_(f, name, p, ...) f p OFFRAMP_EACH_6_(f, name, __VA_ARGS__)
#define OFFRAMP_EACH_8_(f, name, p, ...) f p OFFRAMP_EACH_7_(f, name, __VA_ARGS__)
#define OFFRAMP_EACH_9_(f, name, p, ...) f p OFFRAMP_EACH_8_(f, name, __VA_ARGS__)
#define OFFRAMP_EACH_10_(f, name, p, ...) f p OFFRAMP_EACH_9_(f, name, __VA_ARGS__)
#define OFFRAMP_EACH_11_(f, name, p, ...) f p OFFRAMP_EACH_10_(f, name, __VA_ARGS__)
#define OFFRAMP_EACH_12_(f, name, p, ...) f p OFFRAMP_EACH_11_(f, name, __VA_ARGS__)
#define OFFRAMP_EACH_13_(f, name, p, ...) f p OFFRAMP_EACH_12_(f, name, __VA_ARGS__)
#define OFFRAMP_EACH_14_(f, name, p, ...) f p OFFRAMP_EACH_13_(f, name, __VA_ARGS__)
#define OFFRAMP_EACH_15_(f, name, p, ...) f p OFFRAMP_EACH_14_(f, name, __VA_ARGS__)
#define OFFRAMP_EACH_16_(f, name, p, ...) f p OFFRAMP_EACH_15_(f, name, __VA_ARGS__)

#endif /* OFFRAMP_HOST_H */
