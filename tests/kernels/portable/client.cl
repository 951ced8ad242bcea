/* Needs `library.cl`, which has a `helper` of its own. */

extern constant int offsets[2];
int reversed(local int *shared, int x);

static int helper(int x) {
    return x + 1;
}

kernel void linked(global int *out) {
    local int shared[16];
    int id = get_global_id(0);
    out[id] = reversed(shared, helper(id)) + offsets[id % 2];
}
