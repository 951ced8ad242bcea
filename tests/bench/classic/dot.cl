// Reduction: each group's part of a dot product, summed as a tree in local memory.
kernel void dot_parts(global float *parts, global const float *a, global const float *b,
                      local float *tree, uint count)
{
    uint at = get_global_id(0), leaf = get_local_id(0);
    tree[leaf] = at < count ? a[at] * b[at] : 0;
    for (uint width = get_local_size(0) / 2; width != 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (leaf < width)
            tree[leaf] += tree[leaf + width];
    }
    if (leaf == 0)
        parts[get_group_id(0)] = tree[0];
}
