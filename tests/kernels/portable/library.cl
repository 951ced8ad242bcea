/* What `client.cl` imports. */

constant int offsets[2] = {1000, 2000};

static int helper(int x) {
    return 3 * x;
}

int reversed(local int *shared, int x) {
    shared[get_local_id(0)] = helper(x);
    barrier(CLK_LOCAL_MEM_FENCE);
    return shared[get_local_size(0) - 1 - get_local_id(0)];
}
