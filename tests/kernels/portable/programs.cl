/* Kernels whose arguments and results the host checks. */
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void scalars(char a, double b, short c, half d, long e, uchar f, float g, global double *out) {
    vstore8((double8)(a, b, c, d, e, f, g, 0), 0, out);
}

kernel void vectors(char a, float3 b, uchar2 c, long16 d, short8 e, global double *out) {
    vstore8((double8)(a, b.x, b.z, c.y, d.s0, d.sf, e.s7, 0), 0, out);
}

typedef struct {
    short tag;
    int table[5];
    double scale;
} Settings;

/* Each work-item changes a copy of its own. */
kernel void structure(char before, Settings settings, char after, global double *out) {
    size_t id = get_global_id(0);
    settings.table[id % 5] += id;
    barrier(CLK_LOCAL_MEM_FENCE);
    int sum = settings.table[id % 5] + settings.table[(id + 1) % 5];
    out[id] = sum * settings.scale + settings.tag + before * after;
}

/* Three kinds of local memory that must not overlap, and a constant argument. */
kernel void memories(local uchar *bytes, local long4 *wide, constant uint *table, global uint *out) {
    local uint fixed[64];
    size_t id = get_local_id(0), other = get_local_size(0) - 1 - id;
    bytes[id] = id;
    wide[id] = 1000 * id;
    fixed[id] = table[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = bytes[other] + wide[other].w + fixed[other] + (size_t)wide % 32;
}

/* For each work-item, eight answers in each of four dimensions; the fourth does not exist. */
kernel void queries(global ulong8 *out) {
    for (uint d = 0; d < 4; d++)
        out[4 * get_global_linear_id() + d] =
            (ulong8)(get_global_id(d), get_local_id(d), get_group_id(d), get_global_size(d),
                     get_local_size(d), get_num_groups(d), get_global_offset(d), get_work_dim());
}

/* Sums each group, whatever its shape. */
kernel void group_sums(global uint *out) {
    local uint total;
    if (get_local_linear_id() == 0)
        atomic_xchg(&total, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&total, get_global_linear_id());
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_linear_id()] = total + work_group_reduce_add(1u);
}

#define TILE 8

__attribute__((reqd_work_group_size(TILE, TILE, 1)))
kernel void multiply(int n, global const float *a, global const float *b, global float *product) {
    local float from_a[TILE][TILE], from_b[TILE][TILE];
    int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        from_a[y][x] = a[row * n + start + x];
        from_b[y][x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++)
            sum += from_a[y][k] * from_b[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    product[row * n + column] = sum;
}

global uint counter = 100;

kernel void count(void) {
    atomic_inc(&counter);
}

kernel void read_counter(global uint *out) {
    *out = counter;
}

kernel void print_formats(int i, float x) {
    printf("%d %5u|%-4x|%c %hhd %ld %s%%\n", -i, i, i, 'a' + i, 250 + i, (long)i << 40, "text");
    printf("%f %.2e %g %a\n", x, x * 1000, x, x);
    printf("%v4hld %.1v2hlf %#v3hhx\n", (int4)(i, 1, 2, 3), (float2)(x, -x), (uchar3)(1, 2, 255));
}

kernel void print_odd_ids(void) {
    if (get_global_id(0) % 2)
        printf("item %u\n", (uint)get_global_id(0));
}

/* Each work-item has more private memory than a thread has stack. */
#define HUGE_WORDS (4 << 20)
kernel void huge_private_array(global uint *out, uint step) {
    uint words[HUGE_WORDS], id = get_global_id(0), sum = 0;
    for (uint i = 0; i < HUGE_WORDS; i += step)
        words[i] = i + id;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = 0; i < HUGE_WORDS; i += step)
        sum += words[i] - i;
    out[id] = sum;
}

/* Fills `out` and reads nothing of it. */
kernel void fill_with_ids(global uint *out, uint count) {
    if (get_global_id(0) < count)
        out[get_global_id(0)] = get_global_id(0);
}
