// The inclusive prefix sum of each block, in doubling steps between two local arrays.
#define BLOCK 256

kernel void prefix(global int *sums, global const int *values)
{
    local int halves[2][BLOCK];
    int at = get_local_id(0), current = 0;
    halves[current][at] = values[get_global_id(0)];
    for (int reach = 1; reach < BLOCK; reach *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int sum = halves[current][at];
        if (at >= reach)
            sum += halves[current][at - reach];
        current = 1 - current;
        halves[current][at] = sum;
    }
    sums[get_global_id(0)] = halves[current][at];
}
