/* One SPIR-V module for every device. */
global uint launches = 5;

kernel void portable_mixed(char c, global int *out, short s) {
    *out = c + s;
    launches++;
}

kernel void portable_reverse(global uint *data, local uint *shared) {
    size_t item = get_local_id(0);
    shared[item] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = shared[get_local_size(0) - 1 - item];
}

kernel void portable_iota(global uint *out) { out[get_global_id(0)] = get_global_id(0); }
