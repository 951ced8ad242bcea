// A batch of 256-point Fourier transforms, one to a group: Stockham's radix-2 passes in local
// memory.
#define POINTS 256

float2 times(float2 a, float2 b)
{
    return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

kernel void fft(global float2 *spectra, global const float2 *signals)
{
    local float2 points[POINTS];
    int at = get_local_id(0), first = get_group_id(0) * POINTS;
    float2 even = signals[first + at], odd = signals[first + at + POINTS / 2];
    for (int span = 1; span < POINTS; span *= 2) {
        int phase = at & (span - 1), to = 2 * at - phase;
        float turn = -(float)phase / span;
        odd = times(odd, (float2)(cospi(turn), sinpi(turn)));
        points[to] = even + odd;
        points[to + span] = even - odd;
        barrier(CLK_LOCAL_MEM_FENCE);
        even = points[at];
        odd = points[at + POINTS / 2];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    spectra[first + at] = even;
    spectra[first + at + POINTS / 2] = odd;
}
