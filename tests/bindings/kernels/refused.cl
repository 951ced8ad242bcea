kernel void poke(global const ulong *addresses) { *(global int *)addresses[0] = 9; }
