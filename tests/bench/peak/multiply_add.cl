// Nothing but multiply-adds, in eight chains that do not depend on each other.
#define CHAINS 8

kernel void multiply_add(global float *results, float scale, int steps)
{
    float chains[CHAINS], shift = get_global_id(0) % 64, total = 0;
    for (int i = 0; i < CHAINS; i++)
        chains[i] = i;
    for (int step = 0; step < steps; step++)
        for (int i = 0; i < CHAINS; i++)
            chains[i] = chains[i] * scale + shift;
    for (int i = 0; i < CHAINS; i++)
        total += chains[i];
    results[get_global_id(0)] = total;
}
