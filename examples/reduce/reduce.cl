typedef struct {
    long sum;
    int min;
    int max;
} Summary;

constant Summary NOTHING = {0, INT_MAX, INT_MIN};

Summary combine(Summary a, Summary b) {
    return (Summary){a.sum + b.sum, min(a.min, b.min), max(a.max, b.max)};
}

// Combines what the work-items of a group hold, halving their number at each step. The group's
// size is a power of two.
Summary combine_group(Summary mine, local Summary *scratch) {
    size_t id = get_local_id(0);
    scratch[id] = mine;
    for (size_t left = get_local_size(0) / 2; left > 0; left /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < left)
            scratch[id] = combine(scratch[id], scratch[id + left]);
    }
    return scratch[id];
}

// Leaves one summary for each group.
kernel void summarize(global const int *values, ulong count, local Summary *scratch,
                      global Summary *parts) {
    Summary mine = NOTHING;
    for (size_t i = get_global_id(0); i < count; i += get_global_size(0))
        mine = combine(mine, (Summary){values[i], values[i], values[i]});
    mine = combine_group(mine, scratch);
    if (get_local_id(0) == 0)
        parts[get_group_id(0)] = mine;
}

// Runs as one group, with a work-item for each part.
kernel void finish(global const Summary *parts, local Summary *scratch, global Summary *total) {
    Summary mine = combine_group(parts[get_local_id(0)], scratch);
    if (get_local_id(0) == 0)
        *total = mine;
}
