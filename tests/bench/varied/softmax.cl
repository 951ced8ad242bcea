// The softmax of each row. A group strides over its row, and reduces twice in local memory.
#define GROUP 128

float across_group(local float *shared, float value, bool is_maximum)
{
    int at = get_local_id(0);
    shared[at] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int gap = GROUP / 2; gap > 0; gap >>= 1) {
        if (at < gap)
            shared[at] =
                is_maximum ? fmax(shared[at], shared[at + gap]) : shared[at] + shared[at + gap];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    value = shared[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

kernel void softmax(global float *shares, global const float *scores, int columns)
{
    local float shared[GROUP];
    shares += get_group_id(0) * columns;
    scores += get_group_id(0) * columns;

    float highest = -INFINITY, total = 0;
    for (int i = get_local_id(0); i < columns; i += GROUP)
        highest = fmax(highest, scores[i]);
    highest = across_group(shared, highest, true);
    for (int i = get_local_id(0); i < columns; i += GROUP)
        total += shares[i] = exp(scores[i] - highest);
    total = across_group(shared, total, false);
    for (int i = get_local_id(0); i < columns; i += GROUP)
        shares[i] /= total;
}
