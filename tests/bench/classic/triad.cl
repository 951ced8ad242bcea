// Streaming: scales one array and adds another to it, in place.
kernel void triad(global float *sums, global const float *terms, float decay, uint count)
{
    uint at = get_global_id(0);
    if (at >= count)
        return;
    sums[at] = decay * sums[at] + terms[at];
}
