// Structs and arrays: by value, returned, packed, nested, and in constant memory.
typedef struct { char tag; float3 position; short ids[3]; } Particle;
typedef struct __attribute__((packed)) { char tag; int value; } Packed;
typedef struct { int low, high; } Range;

constant Range ranges[3] = {{1, 2}, {3, 4}, {5, 6}};
constant Range *constant last_range = &ranges[2];
constant char greeting[] = "hello";

__attribute__((noinline)) Range widen(Range range, int by) {
    range.low -= by;
    range.high += by;
    return range;
}

__attribute__((reqd_work_group_size(8, 2, 1))) __attribute__((vec_type_hint(uint4)))
kernel void aggregates(global Particle *restrict out, const global volatile Packed *in, Particle first,
                       local uint *scratch, constant uchar *table) {
    size_t i = get_global_id(0);
    int history[40] = {0};
    Range range = widen(ranges[i % 3], in[i].value);
    history[table[i] % 40] = range.low + last_range->high;
    first.ids[i % 3] = history[scratch[i] % 40] + greeting[i % 5];
    out[i] = first;
}
