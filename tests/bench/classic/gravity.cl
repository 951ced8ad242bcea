// n-body: the pull of all bodies on each, with a tile of them in local memory. `w` is the mass.
kernel void gravity(global float4 *pulls, global const float4 *bodies, local float4 *tile,
                    float core)
{
    int slot = get_local_id(0), slots = get_local_size(0);
    float3 here = bodies[get_global_id(0)].xyz, pull = 0;
    for (int first = 0; first < get_global_size(0); first += slots) {
        tile[slot] = bodies[first + slot];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < slots; i++) {
            float3 towards = tile[i].xyz - here;
            float closeness = rsqrt(dot(towards, towards) + core);
            pull += towards * (tile[i].w * closeness * closeness * closeness);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    pulls[get_global_id(0)] = (float4)(pull, 0);
}
