/* Inputs, and the comparison of results with what C computes. */
#include "harness.h"

enum { REPORTED_FAULTS = 4, EDGE_SAMPLES = 128 };

static uint64_t random_state;
static long faults;

void start_case(void)
{
    random_state = 0;
    faults = 0;
    forget_commands();
}

bool case_is_right(void)
{
    return faults == 0;
}

int sized(int tiny, int small, int large)
{
    const int choices[] = {[TINY] = tiny, [SMALL] = small, [LARGE] = large};
    return choices[options.size];
}

/* SplitMix64. */
uint32_t rnd(void)
{
    uint64_t bits = random_state += 0x9E3779B97F4A7C15u;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
    return bits >> 32;
}

uint32_t below(size_t limit)
{
    return rnd() % (uint32_t)limit;
}

float *random_floats(size_t count, float low, float high)
{
    float *values = host(count * sizeof(float));
    for (size_t i = 0; i < count; i++)
        values[i] = low + (high - low) * (rnd() * 0x1p-32f);
    return values;
}

size_t sample(int turn, size_t count)
{
    if (turn >= EDGE_SAMPLES)
        return below(count);
    return turn % 2 ? count - 1 - turn / 2 : (size_t)turn / 2;
}

void expect(int holds, const char *what, size_t index)
{
    if (!holds && ++faults <= REPORTED_FAULTS)
        fprintf(stderr, "%s %zu is wrong\n", what, index);
}

void near(double actual, double expected, double tolerance, size_t index)
{
    bool is_close = fabs(actual - expected) <= tolerance;
    if (!is_close && ++faults <= REPORTED_FAULTS)
        fprintf(stderr, "result %zu is %.10g, more than %.2g from %.10g\n", index, actual,
                tolerance, expected);
}
