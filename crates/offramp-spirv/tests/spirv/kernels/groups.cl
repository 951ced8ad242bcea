// Barriers, atomics, async copies, group functions and the generic address space.
global int counter = 5;
global int *global counter_address = &counter;

__attribute__((noinline)) int classify(int *p) {
    return (to_global(p) != 0) + 2 * (to_local(p) != 0) + 4 * (to_private(p) != 0) + get_fence(p);
}

kernel void groups(global int *data, global atomic_uint *shared, global atomic_flag *flag, global float *f) {
    local int tile[64];
    int mine = get_local_id(0);
    event_t events[2];
    events[0] = async_work_group_copy(tile, data, 32, 0);
    events[1] = async_work_group_strided_copy(tile + 32, data, 32, 2, 0);
    wait_group_events(2, events);
    barrier(CLK_LOCAL_MEM_FENCE);
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    mine += atomic_add(tile, 1) + atomic_cmpxchg(data, 1, 2) + atomic_dec(data) + atomic_max(data, 3);
    f[0] = atomic_xchg(f + 1, 2.0f);
    uint expected = atomic_load_explicit(shared, memory_order_acquire, memory_scope_device);
    mine += atomic_compare_exchange_weak(shared, &expected, 4) + atomic_fetch_min(shared, 2) + atomic_exchange(shared, 1);
    atomic_store(shared, expected);
    if (atomic_flag_test_and_set(flag)) atomic_flag_clear(flag);
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device);
    mine += work_group_reduce_add(mine) + work_group_scan_inclusive_max(mine) + work_group_all(mine);
    mine += work_group_broadcast(mine, 1, 2) + sub_group_broadcast(mine, 0) + sub_group_scan_exclusive_min(expected);
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    mine += sub_group_shuffle_xor(mine, 1) + sub_group_ballot(mine).x + sub_group_elect() + sub_group_non_uniform_reduce_mul(mine);
    mine += sub_group_clustered_reduce_add(mine, 4) + sub_group_ballot_bit_count(get_sub_group_lt_mask());
    data[get_global_linear_id()] = classify(&mine) + classify(tile) + classify(counter_address) + get_sub_group_size();
}
