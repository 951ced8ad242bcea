// Counts bytes, four to a word, with local atomics and then global ones.
#define BINS 256
#define WORDS_EACH 16

kernel void histogram(global uint *totals, global const uint *words)
{
    local uint counts[BINS];
    uint slot = get_local_id(0);
    counts[slot] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    words += get_group_id(0) * BINS * WORDS_EACH;
    for (uint i = 0; i < WORDS_EACH; i++) {
        uint word = words[i * BINS + slot];
        for (int shift = 0; shift < 32; shift += 8)
            atomic_inc(&counts[word >> shift & 0xFF]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&totals[slot], counts[slot]);
}
