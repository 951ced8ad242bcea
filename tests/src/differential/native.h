// What a random kernel needs to be plain C. A vector is a struct and a work-item is a thread.
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef _Float16 half;
// Wide enough that the operations on any two lanes are exact.
typedef __int128 wide;
typedef unsigned __int128 uwide;

#define DECLARE(element, lanes) typedef struct { element s[lanes]; } element##lanes;
#define VECTORS(e) DECLARE(e, 2) DECLARE(e, 3) DECLARE(e, 4) DECLARE(e, 8) DECLARE(e, 16)
VECTORS(char) VECTORS(short) VECTORS(int) VECTORS(long)
VECTORS(uchar) VECTORS(ushort) VECTORS(uint) VECTORS(ulong)
VECTORS(half) VECTORS(float) VECTORS(double)

#define VECTOR(type, ...) ((type){{__VA_ARGS__}})
#define LANE(vector, digit) (vector).s[0x##digit]
#define AT(vector, index) (vector).s[index]
#define EACH(x, op, y) \
    ({ __auto_type each = x; for (int c = 0; c < sizeof x / sizeof *x.s; c++) each.s[c] op##= y.s[c]; each; })
#define SHARED static
#define kernel
#define global
#define local
#define constant const
#define reqd_work_group_size(...)

#define min(x, y) ((x) < (y) ? (x) : (y))
#define max(x, y) ((x) > (y) ? (x) : (y))
#define REINTERPRET(type, x) ((union { __typeof__(x) from; type to; }){x}).to
#define SATURATE(x, low, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))
#define ROUNDED(type, x, mode) \
    ({ fesetround(mode); volatile type rounded = (x); fesetround(FE_TONEAREST); rounded; })

static const size_t group_size[3] = {GROUP_SIZE}, group_count[3] = {GROUP_COUNT};
static size_t current_group;
static _Thread_local size_t current_item;
static pthread_barrier_t group_barrier;

static size_t coordinate(size_t linear, const size_t extent[3], int dimension) {
    for (int d = 0; d < dimension; d++) linear /= extent[d];
    return linear % extent[dimension];
}

#define get_local_size(d) group_size[d]
#define get_num_groups(d) group_count[d]
#define get_global_size(d) (group_size[d] * group_count[d])
#define get_local_id(d) coordinate(current_item, group_size, d)
#define get_group_id(d) coordinate(current_group, group_count, d)
#define get_global_id(d) (get_group_id(d) * group_size[d] + get_local_id(d))
#define barrier(flags) pthread_barrier_wait(&group_barrier)
#define atomic_add(address, x) __atomic_fetch_add(address, x, __ATOMIC_RELAXED)
#define atomic_sub(address, x) __atomic_fetch_sub(address, x, __ATOMIC_RELAXED)
#define atomic_and(address, x) __atomic_fetch_and(address, x, __ATOMIC_RELAXED)
#define atomic_or(address, x) __atomic_fetch_or(address, x, __ATOMIC_RELAXED)
#define atomic_xor(address, x) __atomic_fetch_xor(address, x, __ATOMIC_RELAXED)
#define UPDATE(address, function, x) \
    ({ __auto_type seen = *(address); \
       while (!__sync_bool_compare_and_swap(address, seen, function(seen, x))) seen = *(address); \
       seen; })
#define atomic_min(address, x) UPDATE(address, min, x)
#define atomic_max(address, x) UPDATE(address, max, x)

void generated(ulong *out, const ulong *in, uint n);

static const ulong input[] = {INPUT};
static ulong output[OUTPUTS];

static void *work_item(void *item) {
    current_item = (size_t)item;
    generated(output, input, ARGUMENT);
    return NULL;
}

int main(void) {
    size_t items = group_size[0] * group_size[1] * group_size[2];
    size_t groups = group_count[0] * group_count[1] * group_count[2];
    pthread_t threads[items];
    pthread_barrier_init(&group_barrier, NULL, items);
    for (current_group = 0; current_group < groups; current_group++) {
        for (size_t item = 0; item < items; item++) {
            if (pthread_create(&threads[item], NULL, work_item, (void *)item) != 0) return 1;
        }
        for (size_t item = 0; item < items; item++) pthread_join(threads[item], NULL);
    }
    return fwrite(output, sizeof output, 1, stdout) != 1;
}
