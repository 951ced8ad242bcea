/* The kinds of kernel that GPU programming is taught with. */

#define GIGA 1e9
#define MEGA 1e6

static double triad(void)
{
    int count = sized(5000, 24 << 20, 64 << 20) - 9;
    size_t bytes = count * sizeof(float);
    float *terms = random_floats(count, 1, 2), *start = random_floats(count, 1, 2);
    cl_mem sums = buffer(start, bytes);
    build("triad");
    launch1(kernel("triad", "mmfi", sums, buffer(terms, bytes), 0.5, count), count, 256);
    double seconds = timed();

    const float *actual = fetch(sums, bytes);
    double left = pow(0.5, runs);
    for (int i = 0; i < count; i++)
        near(actual[i], left * start[i] + 2 * (1 - left) * terms[i], 1e-6, i);
    return 3 * bytes / seconds / GIGA;
}

static double matmul(void)
{
    int rows = sized(16, 384, 3072), inner = sized(48, 528, 4096), columns = sized(32, 432, 3584);
    float *left = random_floats(rows * inner, -1, 1);
    float *right = random_floats(inner * columns, -1, 1);
    size_t bytes = rows * columns * sizeof(float);
    cl_mem product = buffer(NULL, bytes);
    build("matmul");
    launch2(kernel("matmul", "mmmii", product, buffer(left, rows * inner * sizeof(float)),
                   buffer(right, inner * columns * sizeof(float)), inner, columns),
            columns, rows, 16, 16);
    double seconds = timed();

    const float *actual = fetch(product, bytes);
    for (int turn = 0; turn < 1000; turn++) {
        size_t at = sample(turn, rows * columns), row = at / columns, column = at % columns;
        double total = 0;
        for (int i = 0; i < inner; i++)
            total += (double)left[row * inner + i] * right[i * columns + column];
        near(actual[at], total, 3e-7 * inner, at);
    }
    return 2.0 * rows * inner * columns / seconds / GIGA;
}

static double dot(void)
{
    enum { GROUP = 256 };
    int groups = sized(9, 10000, 1 << 17), count = groups * GROUP - 41;
    size_t bytes = count * sizeof(float);
    float *a = random_floats(count, 0, 1), *b = random_floats(count, 0, 1);
    cl_mem parts = buffer(NULL, groups * sizeof(float));
    build("dot");
    launch1(kernel("dot_parts", "mmmli", parts, buffer(a, bytes), buffer(b, bytes),
                   (int)(GROUP * sizeof(float)), count),
            count, GROUP);
    double seconds = timed();

    const float *actual = fetch(parts, groups * sizeof(float));
    double *expected = host(groups * sizeof(double));
    for (int i = 0; i < count; i++)
        expected[i / GROUP] += (double)a[i] * b[i];
    for (int group = 0; group < groups; group++)
        near(actual[group], expected[group], 1e-4, group);
    return 2 * bytes / seconds / GIGA;
}

static double prefix(void)
{
    enum { BLOCK = 256 };
    int count = sized(5, 9000, 1 << 17) * BLOCK;
    size_t bytes = count * sizeof(int);
    int *values = host(bytes);
    for (int i = 0; i < count; i++)
        values[i] = (int16_t)rnd();
    cl_mem sums = buffer(NULL, bytes);
    build("prefix");
    launch1(kernel("prefix", "mm", sums, buffer(values, bytes)), count, BLOCK);
    double seconds = timed();

    const int *actual = fetch(sums, bytes);
    for (int i = 0; i < count; i++)
        expect(actual[i] == values[i] + (i % BLOCK ? actual[i - 1] : 0), "sum", i);
    return 2 * bytes / seconds / GIGA;
}

static double transpose(void)
{
    int columns = 32 * sized(3, 101, 201), rows = 32 * sized(2, 77, 177);
    size_t count = (size_t)columns * rows, bytes = count * sizeof(float);
    float *from = random_floats(count, 0, 1);
    cl_mem to = buffer(NULL, bytes);
    build("transpose");
    launch2(kernel("transpose", "mmii", to, buffer(from, bytes), columns, rows), columns, rows / 4,
            32, 8);
    double seconds = timed();

    const float *actual = fetch(to, bytes);
    for (int turn = 0; turn < 200000; turn++) {
        size_t at = sample(turn, count), row = at / columns, column = at % columns;
        expect(actual[column * rows + row] == from[at], "element", at);
    }
    return 2 * bytes / seconds / GIGA;
}

static double jacobi(void)
{
    int columns = sized(70, 3500, 7000), rows = sized(19, 2301, 5001);
    size_t bytes = (size_t)columns * rows * sizeof(float);
    float *grid = random_floats(columns * rows, 0, 1);
    cl_mem next = buffer(NULL, bytes);
    build("jacobi");
    launch2(kernel("jacobi", "mmii", next, buffer(grid, bytes), columns, rows), columns, rows, 64,
            4);
    double seconds = timed();

    const float *actual = fetch(next, bytes);
    for (int row = 0; row < rows; row++) {
        for (int column = 0; column < columns; column++) {
            int at = row * columns + column;
            const float *here = grid + at;
            if (column == 0 || row == 0 || column == columns - 1 || row == rows - 1)
                near(actual[at], *here, 0, at);
            else
                near(actual[at], (here[-columns] + here[-1] + here[1] + here[columns]) / 4, 3e-7,
                     at);
        }
    }
    return 2 * bytes / seconds / GIGA;
}

static double gravity(void)
{
    enum { GROUP = 128 };
    const double core = 0.0625;
    int count = sized(2, 36, 792) * GROUP;
    size_t bytes = count * sizeof(cl_float4);
    float(*bodies)[4] = (void *)random_floats(4 * count, 0, 1);
    cl_mem pulls = buffer(NULL, bytes);
    build("gravity");
    launch1(kernel("gravity", "mmlf", pulls, buffer(bodies, bytes),
                   (int)(GROUP * sizeof(cl_float4)), core),
            count, GROUP);
    double seconds = timed();

    float(*actual)[4] = fetch(pulls, bytes);
    for (int turn = 0; turn < 150; turn++) {
        size_t at = sample(turn, count);
        double pull[3] = {0};
        for (int i = 0; i < count; i++) {
            double x = bodies[i][0] - bodies[at][0];
            double y = bodies[i][1] - bodies[at][1];
            double z = bodies[i][2] - bodies[at][2];
            double square = x * x + y * y + z * z + core;
            double strength = bodies[i][3] / (square * sqrt(square));
            pull[0] += x * strength;
            pull[1] += y * strength;
            pull[2] += z * strength;
        }
        for (int axis = 0; axis < 3; axis++)
            near(actual[at][axis], pull[axis], 5e-5 * count, at);
    }
    return (double)count * count / seconds / GIGA;
}

static double normal_below(double x)
{
    return erfc(-x / sqrt(2)) / 2;
}

static double price_calls(void)
{
    const double strike = 100, interest = 0.046875;
    int count = sized(1024, 1 << 20, 1 << 24);
    size_t bytes = count * sizeof(float);
    float *spots = random_floats(count, 50, 150), *terms = random_floats(count, 0.1f, 5);
    float *volatilities = random_floats(count, 0.1f, 0.6f);
    cl_mem prices = buffer(NULL, bytes);
    build("options");
    launch1(kernel("price_calls", "mmmmff", prices, buffer(spots, bytes),
                   buffer(volatilities, bytes), buffer(terms, bytes), strike, interest),
            count, 0);
    double seconds = timed();

    const float *actual = fetch(prices, bytes);
    for (int turn = 0; turn < 50000; turn++) {
        size_t at = sample(turn, count);
        double spread = volatilities[at] * sqrt(terms[at]);
        double discounted = strike * exp(-interest * terms[at]);
        double upper = log(spots[at] / discounted) / spread + spread / 2;
        double price = spots[at] * normal_below(upper) - discounted * normal_below(upper - spread);
        near(actual[at], price, 3e-4, at);
    }
    return count / seconds / MEGA;
}

/* The kernel's own operations, each rounded once, so the counts must be equal. */
static int julia_steps(float real, float imaginary, const float shift[2], int most)
{
    for (int taken = 0; taken < most; taken++) {
        volatile float real_square = real * real, imaginary_square = imaginary * imaginary;
        if (real_square + imaginary_square > 4)
            return taken;
        imaginary = fmaf(real + real, imaginary, shift[1]);
        real = real_square - imaginary_square + shift[0];
    }
    return most;
}

static double julia(void)
{
    const float shift[2] = {-0.8f, 0.156f};
    int per_unit = sized(16, 256, 2048), columns = 3 * per_unit, rows = 2 * per_unit, most = 400;
    float pixel = 1.0f / per_unit;
    size_t count = (size_t)columns * rows;
    cl_mem steps = buffer(NULL, count * sizeof(int));
    build("julia");
    launch2(kernel("julia", "mfffi", steps, shift[0], shift[1], pixel, most), columns, rows, 16, 8);
    double seconds = timed();

    const int *actual = fetch(steps, count * sizeof(int));
    for (int turn = 0; turn < 20000; turn++) {
        size_t at = sample(turn, count);
        float real = at % columns * pixel - 1.5f, imaginary = at / columns * pixel - 1;
        expect(actual[at] == julia_steps(real, imaginary, shift, most), "pixel", at);
    }
    return count / seconds / MEGA;
}

static double histogram(void)
{
    enum { BINS = 256, BYTES_EACH = 64 };
    size_t bytes = (size_t)sized(2, 300, 4224) * BINS * BYTES_EACH;
    uint8_t *data = host(bytes);
    uint32_t counts[BINS] = {0};
    cl_mem totals = buffer(counts, sizeof counts);
    for (size_t i = 0; i < bytes; i++) {
        /* The greater of two bytes, so that the bins fill unevenly. */
        uint32_t bits = rnd();
        uint8_t one = bits, other = bits >> 8;
        data[i] = one > other ? one : other;
        counts[data[i]]++;
    }
    build("histogram");
    launch1(kernel("histogram", "mm", totals, buffer(data, bytes)), bytes / BYTES_EACH, BINS);
    double seconds = timed();

    const uint32_t *actual = fetch(totals, sizeof counts);
    for (int bin = 0; bin < BINS; bin++)
        expect(actual[bin] == runs * counts[bin], "bin", bin);
    return bytes / seconds / GIGA;
}

static double sparse(void)
{
    enum { BAND = 2048 };
    uint32_t rows = 64 * sized(40, 4000, 1 << 14), filled = 0;
    uint32_t *row_ends = host(rows * sizeof(uint32_t));
    for (uint32_t row = 0; row < rows; row++)
        row_ends[row] = filled += below(1 + below(64));
    uint32_t *columns = host(filled * sizeof(uint32_t));
    for (uint32_t row = 0, at = 0; row < rows; row++)
        for (; at < row_ends[row]; at++)
            columns[at] = (row + below(BAND)) % rows;
    float *entries = random_floats(filled, -1, 1), *vector = random_floats(rows, -1, 1);
    size_t row_bytes = rows * sizeof(float), entry_bytes = filled * sizeof(float);
    cl_mem result = buffer(NULL, row_bytes);
    build("sparse");
    launch1(kernel("sparse", "mmmmm", result, buffer(row_ends, row_bytes),
                   buffer(columns, entry_bytes), buffer(entries, entry_bytes),
                   buffer(vector, row_bytes)),
            rows, 64);
    double seconds = timed();

    const float *actual = fetch(result, row_bytes);
    for (uint32_t row = 0, at = 0; row < rows; row++) {
        double total = 0;
        for (; at < row_ends[row]; at++)
            total += (double)entries[at] * vector[columns[at]];
        near(actual[row], total, 2e-5, row);
    }
    return (3 * row_bytes + 2 * entry_bytes) / seconds / GIGA;
}

static uint32_t rotate_left(uint32_t word, int by)
{
    return word << by | word >> (32 - by);
}

static void sha1_absorb(uint32_t state[5], const uint32_t block[16], uint32_t candidate)
{
    static const uint32_t added[] = {0x5A827999, 0x6ED9EBA1, 0x8F1BBCDC, 0xCA62C1D6};
    uint32_t w[80], a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
    for (int i = 0; i < 80; i++) {
        w[i] = i < 16 ? block[i] + (i == 0 ? candidate : 0)
                      : rotate_left(w[i - 3] ^ w[i - 8] ^ w[i - 14] ^ w[i - 16], 1);
        uint32_t mixed[] = {(b & c) | (~b & d), b ^ c ^ d, (b & c) | (b & d) | (c & d), b ^ c ^ d};
        uint32_t next = rotate_left(a, 5) + mixed[i / 20] + e + added[i / 20] + w[i];
        e = d;
        d = c;
        c = rotate_left(b, 30);
        b = a;
        a = next;
    }
    const uint32_t ends[] = {a, b, c, d, e};
    for (int i = 0; i < 5; i++)
        state[i] += ends[i];
}

static double sha1(void)
{
    int count = sized(128, 1 << 18, 1 << 24);
    uint32_t message[32];
    for (int i = 0; i < 32; i++)
        message[i] = rnd();
    cl_mem digests = buffer(NULL, count * sizeof(uint32_t));
    build("sha1");
    launch1(kernel("sha1", "mm", digests, buffer(message, sizeof message)), count, 128);
    double seconds = timed();

    const uint32_t *actual = fetch(digests, count * sizeof(uint32_t));
    for (int turn = 0; turn < 2000; turn++) {
        size_t at = sample(turn, count);
        uint32_t state[] = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0};
        sha1_absorb(state, message, at);
        sha1_absorb(state, message + 16, at);
        expect(actual[at] == state[0] + state[1] + state[2] + state[3] + state[4], "digest", at);
    }
    return count / seconds / MEGA;
}

static const Case kernel_cases[] = {
    {"triad", "GB/s", triad},
    {"matmul", "GFLOP/s", matmul},
    {"dot", "GB/s", dot},
    {"prefix", "GB/s", prefix},
    {"transpose", "GB/s", transpose},
    {"jacobi", "GB/s", jacobi},
    {"gravity", "Gpair/s", gravity},
    {"options", "Mprice/s", price_calls},
    {"julia", "Mpixel/s", julia},
    {"histogram", "GB/s", histogram},
    {"sparse", "GB/s", sparse},
    {"sha1", "Mhash/s", sha1},
};

#define SMALLEST "triad"
#define LARGEST "sha1"
