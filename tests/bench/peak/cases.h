/* Kernels that only the machine limits. plain.c does the same work on plain threads. */

static double multiply_add(void)
{
    enum { CHAINS = 8, STEPS = 1024 };
    const double scale = 1 - 0x1p-10;
    int count = sized(256, 1 << 17, 1 << 20);
    cl_mem results = buffer(NULL, count * sizeof(float));
    build("multiply_add");
    launch1(kernel("multiply_add", "mfi", results, scale, STEPS), count, 256);
    double seconds = timed();

    const float *actual = fetch(results, count * sizeof(float));
    double kept = pow(scale, STEPS);
    for (int i = 0; i < count; i++) {
        double total =
            kept * CHAINS * (CHAINS - 1) / 2 + CHAINS * (i % 64) * (1 - kept) / (1 - scale);
        near(actual[i], total, 1e-4 * total, i);
    }
    return 2e-9 * CHAINS * STEPS * count / seconds;
}

/* Each array is far larger than the caches. Its values are small integers, so sums are exact. */
static double stream(const char *name, int accumulates)
{
    size_t count = sized(1 << 12, 1 << 26, 1 << 28), bytes = count * sizeof(float);
    float *from = host(bytes);
    for (size_t i = 0; i < count; i++)
        from[i] = i % 251;
    cl_mem to = buffer(accumulates ? from : NULL, bytes);
    build("stream");
    launch1(kernel(name, "mm", to, buffer(from, bytes)), count, 256);
    double seconds = timed();

    const float *actual = fetch(to, bytes);
    for (int turn = 0; turn < 200000; turn++) {
        size_t at = sample(turn, count);
        expect(actual[at] == from[at] * (accumulates ? runs + 1 : 1), "element", at);
    }
    return 1e-9 * (2 + accumulates) * bytes / seconds;
}

static double copy(void)
{
    return stream("copy", 0);
}

static double update(void)
{
    return stream("update", 1);
}

static const Case kernel_cases[] = {
    {"multiply_add", "GFLOP/s", multiply_add},
    {"copy", "GB/s", copy},
    {"update", "GB/s", update},
};

#define SMALLEST "copy"
#define LARGEST "multiply_add"
