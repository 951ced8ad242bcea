// Sorts each block of 256 keys with a bitonic network in local memory.
#define BLOCK 256

kernel void bitonic(global uint *sorted, global const uint *keys)
{
    local uint block[BLOCK];
    uint at = get_local_id(0);
    block[at] = keys[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint run = 2; run <= BLOCK; run <<= 1) {
        for (uint gap = run >> 1; gap > 0; gap >>= 1) {
            uint partner = at ^ gap;
            if (partner > at) {
                uint mine = block[at], theirs = block[partner];
                if ((mine > theirs) == ((at & run) == 0)) {
                    block[at] = theirs;
                    block[partner] = mine;
                }
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    sorted[get_global_id(0)] = block[at];
}
