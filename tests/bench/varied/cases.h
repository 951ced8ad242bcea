/* Kernels of other kinds than the classic ones, to show whether a gain carries over. */

#define GIGA 1e9
#define MEGA 1e6
#define PI 3.14159265358979323846

static int clamped(int index, int size)
{
    return index < 0 ? 0 : index < size ? index : size - 1;
}

static uint8_t *random_bytes(size_t count, int limit)
{
    uint8_t *bytes = host(count);
    for (size_t i = 0; i < count; i++)
        bytes[i] = below(limit);
    return bytes;
}

static double fft(void)
{
    enum { POINTS = 256 };
    size_t count = (size_t)sized(3, 2000, 1 << 16) * POINTS, bytes = count * sizeof(cl_float2);
    float(*signals)[2] = (void *)random_floats(2 * count, -1, 1);
    cl_mem spectra = buffer(NULL, bytes);
    build("fft");
    launch1(kernel("fft", "mm", spectra, buffer(signals, bytes)), count / 2, POINTS / 2);
    double seconds = timed();

    float(*actual)[2] = fetch(spectra, bytes);
    for (int turn = 0; turn < 1000; turn++) {
        size_t at = sample(turn, count), frequency = at % POINTS;
        double real = 0, imaginary = 0;
        for (int i = 0; i < POINTS; i++) {
            const float *point = signals[at - frequency + i];
            double angle = -2 * PI * frequency * i / POINTS;
            real += point[0] * cos(angle) - point[1] * sin(angle);
            imaginary += point[0] * sin(angle) + point[1] * cos(angle);
        }
        near(actual[at][0], real, 1e-4, at);
        near(actual[at][1], imaginary, 1e-4, at);
    }
    return count / seconds / MEGA;
}

static int compare_keys(const void *one, const void *other)
{
    uint32_t a = *(const uint32_t *)one, b = *(const uint32_t *)other;
    return (a > b) - (a < b);
}

static double bitonic(void)
{
    enum { BLOCK = 256 };
    size_t count = (size_t)sized(3, 1500, 1 << 15) * BLOCK, bytes = count * sizeof(uint32_t);
    uint32_t *keys = host(bytes);
    for (size_t i = 0; i < count; i++)
        keys[i] = rnd();
    cl_mem sorted = buffer(NULL, bytes);
    build("bitonic");
    launch1(kernel("bitonic", "mm", sorted, buffer(keys, bytes)), count, BLOCK);
    double seconds = timed();

    const uint32_t *actual = fetch(sorted, bytes);
    for (int turn = 0; turn < 1000; turn++) {
        size_t first = sample(turn, count) / BLOCK * BLOCK;
        qsort(keys + first, BLOCK, sizeof *keys, compare_keys);
        expect(!memcmp(actual + first, keys + first, BLOCK * sizeof *keys), "block", first / BLOCK);
    }
    return count / seconds / MEGA;
}

static double convolve(void)
{
    enum { RADIUS = 3, TAPS = (2 * RADIUS + 1) * (2 * RADIUS + 1) };
    int width = sized(48, 1024, 4096), height = sized(16, 768, 3072);
    size_t count = (size_t)width * height, bytes = count * sizeof(float);
    float *from = random_floats(count, 0, 1), *mask = random_floats(TAPS, -1, 1);
    cl_mem to = buffer(NULL, bytes);
    build("convolve");
    launch2(kernel("convolve", "mmmi", to, buffer(from, bytes), buffer(mask, TAPS * sizeof(float)),
                   RADIUS),
            width, height, 16, 16);
    double seconds = timed();

    const float *actual = fetch(to, bytes);
    for (int turn = 0; turn < 20000; turn++) {
        size_t at = sample(turn, count);
        int x = at % width, y = at / width, tap = 0;
        double total = 0;
        for (int j = -RADIUS; j <= RADIUS; j++)
            for (int i = -RADIUS; i <= RADIUS; i++)
                total += mask[tap++] * from[clamped(y + j, height) * width + clamped(x + i, width)];
        near(actual[at], total, 2e-5, at);
    }
    return count / seconds / MEGA;
}

static double kmeans(void)
{
    enum { FEATURES = 16, CLUSTERS = 24 };
    int count = sized(300, 100000, 2000000);
    size_t values = (size_t)count * FEATURES;
    float *points = random_floats(values, 0, 1);
    float *centres = random_floats(CLUSTERS * FEATURES, 0, 1);
    cl_mem nearest = buffer(NULL, count * sizeof(int));
    build("kmeans");
    launch1(kernel("assign", "mmmiii", nearest, buffer(points, values * sizeof(float)),
                   buffer(centres, CLUSTERS * FEATURES * sizeof(float)), count, FEATURES, CLUSTERS),
            count, 256);
    double seconds = timed();

    const int *actual = fetch(nearest, count * sizeof(int));
    for (int turn = 0; turn < 10000; turn++) {
        size_t point = sample(turn, count);
        double least = INFINITY, to_chosen = NAN;
        for (int cluster = 0; cluster < CLUSTERS; cluster++) {
            double square = 0;
            for (size_t feature = 0; feature < FEATURES; feature++) {
                double apart =
                    points[feature * count + point] - centres[cluster * FEATURES + feature];
                square += apart * apart;
            }
            least = fmin(least, square);
            if (cluster == actual[point])
                to_chosen = square;
        }
        near(to_chosen, least, 1e-5, point);
    }
    return count / seconds / MEGA;
}

typedef struct {
    float centre[3], radius, colour[4];
} Sphere;

/* The red of the ray through (x, y, 1), or NaN where rounding decides what it hits. */
static double red_seen(const Sphere *spheres, int count, double x, double y)
{
    const double margin = 1e-3;
    double length = sqrt(x * x + y * y + 1), nearest = INFINITY, red = 0;
    for (const Sphere *sphere = spheres; sphere < spheres + count; sphere++) {
        const float *c = sphere->centre;
        double along = (c[0] * x + c[1] * y + c[2]) / length;
        double square = (double)c[0] * c[0] + (double)c[1] * c[1] + (double)c[2] * c[2];
        double inside = sphere->radius * sphere->radius - (square - along * along);
        if (inside < -margin)
            continue;
        if (inside < margin || fabs(along - sqrt(inside) - nearest) < margin)
            return NAN;
        if (along - sqrt(inside) < nearest) {
            nearest = along - sqrt(inside);
            red = sphere->colour[0] * sqrt(inside) / sphere->radius;
        }
    }
    return red;
}

static double raycast(void)
{
    enum { SPHERES = 64, TURNS = 10000 };
    int side = sized(32, 512, 4096), compared = 0;
    size_t count = (size_t)side * side, bytes = count * sizeof(cl_float4);
    Sphere *spheres = (void *)random_floats(SPHERES * sizeof(Sphere) / sizeof(float), 0, 1);
    for (Sphere *sphere = spheres; sphere < spheres + SPHERES; sphere++) {
        sphere->centre[0] = 6 * sphere->centre[0] - 3;
        sphere->centre[1] = 6 * sphere->centre[1] - 3;
        sphere->centre[2] = 4 * sphere->centre[2] + 5;
        sphere->radius = 0.2f + 0.4f * sphere->radius;
    }
    cl_mem pixels = buffer(NULL, bytes);
    build("raycast");
    launch2(kernel("raycast", "mmi", pixels, buffer(spheres, SPHERES * sizeof(Sphere)), SPHERES),
            side, side, 8, 8);
    double seconds = timed();

    float(*actual)[4] = fetch(pixels, bytes);
    for (int turn = 0; turn < TURNS; turn++) {
        size_t at = sample(turn, count);
        double x = (at % side + 0.5) / side - 0.5, y = (at / side + 0.5) / side - 0.5;
        double red = red_seen(spheres, SPHERES, x, y);
        if (!isnan(red)) {
            near(actual[at][0], red, 1e-3, at);
            compared++;
        }
    }
    expect(compared > 0.9 * TURNS, "the number of compared pixels,", compared);
    return count / seconds / MEGA;
}

static double uniform_unit(uint32_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    return ((*state >> 8) + 1) * 0x1p-24;
}

static double montecarlo(void)
{
    const double volatility = 0.03125;
    int count = sized(128, 1 << 14, 1 << 21), steps = 64;
    cl_mem means = buffer(NULL, count * sizeof(float));
    build("montecarlo");
    launch1(kernel("walk", "mif", means, steps, volatility), count, 0);
    double seconds = timed();

    const float *actual = fetch(means, count * sizeof(float));
    for (int turn = 0; turn < 2000; turn++) {
        size_t at = sample(turn, count);
        uint32_t state = (at + 1) * 2654435761u;
        double price = 1, total = 0;
        for (int step = 0; step < steps; step++) {
            double size = sqrt(-2 * log(uniform_unit(&state)));
            total += price *= exp(volatility * size * cos(2 * PI * uniform_unit(&state)));
        }
        near(actual[at], total / steps, 5e-5, at);
    }
    return (double)count * steps / seconds / MEGA;
}

enum { LETTERS = 128 };

static int edit_distance(const uint8_t *first, const uint8_t *second)
{
    int costs[LETTERS + 1];
    for (int column = 0; column <= LETTERS; column++)
        costs[column] = column;
    for (int row = 1; row <= LETTERS; row++) {
        int corner = costs[0]++;
        for (int column = 1; column <= LETTERS; column++) {
            int replacing = corner + (first[row - 1] != second[column - 1]);
            corner = costs[column];
            int skipping = 1 + (corner < costs[column - 1] ? corner : costs[column - 1]);
            costs[column] = replacing < skipping ? replacing : skipping;
        }
    }
    return costs[LETTERS];
}

static double wavefront(void)
{
    size_t pairs = sized(4, 400, 1 << 15), bytes = pairs * LETTERS;
    uint8_t *firsts = random_bytes(bytes, 4), *seconds_of_pairs = random_bytes(bytes, 4);
    cl_mem distances = buffer(NULL, pairs * sizeof(int));
    build("wavefront");
    launch1(kernel("edit_distance", "mmm", distances, buffer(firsts, bytes),
                   buffer(seconds_of_pairs, bytes)),
            bytes, LETTERS);
    double seconds = timed();

    const int *actual = fetch(distances, pairs * sizeof(int));
    for (int turn = 0; turn < 400; turn++) {
        size_t pair = sample(turn, bytes) / LETTERS, first = pair * LETTERS;
        expect(actual[pair] == edit_distance(firsts + first, seconds_of_pairs + first), "pair",
               pair);
    }
    return bytes * LETTERS / seconds / GIGA;
}

static double softmax(void)
{
    enum { GROUP = 128, COLUMNS = 1000 };
    size_t rows = sized(3, 2000, 30000), count = rows * COLUMNS, bytes = count * sizeof(float);
    float *scores = random_floats(count, -4, 4);
    cl_mem shares = buffer(NULL, bytes);
    build("softmax");
    launch1(kernel("softmax", "mmi", shares, buffer(scores, bytes), COLUMNS), rows * GROUP, GROUP);
    double seconds = timed();

    const float *actual = fetch(shares, bytes);
    for (int turn = 0; turn < 500; turn++) {
        size_t at = sample(turn, count);
        double total = 0;
        for (int i = 0; i < COLUMNS; i++)
            total += exp(scores[at - at % COLUMNS + i]);
        near(actual[at] * total / exp(scores[at]), 1, 1e-5, at);
    }
    return count / seconds / MEGA;
}

/* Fills in the levels from vertex 0, and returns the last. */
static int search(int *levels, const int *edge_starts, const int *targets, int vertices)
{
    int *waiting = host(vertices * sizeof(int)), found = 1;
    for (int next = 0; next < found; next++) {
        int vertex = waiting[next];
        for (int edge = edge_starts[vertex]; edge < edge_starts[vertex + 1]; edge++) {
            if (levels[targets[edge]] < 0) {
                levels[targets[edge]] = levels[vertex] + 1;
                waiting[found++] = targets[edge];
            }
        }
    }
    return levels[waiting[found - 1]];
}

static double bfs(void)
{
    int vertices = sized(512, 1 << 17, 1 << 21), edges = 0;
    size_t bytes = vertices * sizeof(int);
    int *edge_starts = host(bytes + sizeof(int)), *expected = host(bytes);
    for (int vertex = 0; vertex < vertices; vertex++) {
        edge_starts[vertex + 1] = edges += 2 + below(12);
        expected[vertex] = vertex ? -1 : 0;
    }
    int *targets = host(edges * sizeof(int));
    for (int edge = 0; edge < edges; edge++)
        targets[edge] = below(vertices);

    cl_mem levels = buffer(NULL, bytes), device_starts = buffer(edge_starts, bytes + sizeof(int));
    cl_mem device_targets = buffer(targets, edges * sizeof(int));
    restore(levels, buffer(expected, bytes), bytes);
    build("bfs");
    int last = search(expected, edge_starts, targets, vertices);
    for (int level = 0; level < last; level++)
        launch1(kernel("expand", "mmmi", levels, device_starts, device_targets, level), vertices,
                256);
    double seconds = timed();

    const int *actual = fetch(levels, bytes);
    for (int vertex = 0; vertex < vertices; vertex++)
        expect(actual[vertex] == expected[vertex], "level", vertex);
    return edges / seconds / MEGA;
}

static double yuv(void)
{
    int width = sized(64, 1920, 7680), height = sized(8, 1080, 4320);
    size_t count = (size_t)width * height;
    uint8_t *luma = random_bytes(count, 256);
    uint8_t *blue = random_bytes(count / 4, 256), *red = random_bytes(count / 4, 256);
    cl_mem pixels = buffer(NULL, count * sizeof(cl_uchar4));
    build("yuv");
    launch2(kernel("to_rgba", "mmmmi", pixels, buffer(luma, count), buffer(blue, count / 4),
                   buffer(red, count / 4), width),
            width, height, 64, 4);
    double seconds = timed();

    uint8_t(*actual)[4] = fetch(pixels, count * sizeof(cl_uchar4));
    for (int turn = 0; turn < 100000; turn++) {
        size_t at = sample(turn, count), shared = at / width / 2 * (width / 2) + at % width / 2;
        int bright = 298 * (luma[at] - 16) + 128, u = blue[shared] - 128, v = red[shared] - 128;
        int colour[] = {bright + 409 * v, bright - 100 * u - 208 * v, bright + 516 * u, 0xFF00};
        for (int channel = 0; channel < 4; channel++)
            expect(actual[at][channel] == clamped(colour[channel] / 256, 256), "pixel", at);
    }
    return count / seconds / MEGA;
}

static double kepler(void)
{
    size_t count = sized(256, 1 << 17, 1 << 23);
    double(*orbits)[2] = host(count * sizeof(cl_double2));
    for (size_t i = 0; i < count; i++) {
        orbits[i][0] = 2 * PI * rnd() * 0x1p-32;
        orbits[i][1] = 0.9 * rnd() * 0x1p-32;
    }
    cl_mem anomalies = buffer(NULL, count * sizeof(double));
    build("kepler");
    launch1(kernel("kepler", "mmd", anomalies, buffer(orbits, count * sizeof(cl_double2)), 1e-12),
            count, 128);
    double seconds = timed();

    const double *actual = fetch(anomalies, count * sizeof(double));
    for (int turn = 0; turn < 50000; turn++) {
        size_t at = sample(turn, count);
        near(actual[at] - orbits[at][1] * sin(actual[at]), orbits[at][0], 1e-13, at);
    }
    return count / seconds / MEGA;
}

static void advance(double position[4], double velocity[4], double tick)
{
    for (int i = 0; i < 4; i++)
        velocity[i] = 0.99f * velocity[i] + tick * (0.25 * position[(i + 1) % 4] - position[i]);
    for (int i = 0; i < 4; i++) {
        position[i] += tick * velocity[i];
        position[i] = 2 * fmax(-1, fmin(position[i], 1)) - position[i];
    }
}

static double particles(void)
{
    const double tick = 0.03125;
    int count = sized(256, 1 << 16, 1 << 22), steps = 100;
    size_t bytes = count * sizeof(cl_float4);
    float *starts = random_floats(4 * count, -1, 1), *velocities = random_floats(4 * count, -1, 1);
    cl_mem ends = buffer(NULL, bytes);
    build("particles");
    launch1(kernel("advance", "mmmif", ends, buffer(starts, bytes), buffer(velocities, bytes),
                   steps, tick),
            count, 256);
    double seconds = timed();

    const float *actual = fetch(ends, bytes);
    for (int turn = 0; turn < 2000; turn++) {
        size_t first = 4 * sample(turn, count);
        double position[4], velocity[4];
        for (int i = 0; i < 4; i++) {
            position[i] = starts[first + i];
            velocity[i] = velocities[first + i];
        }
        for (int step = 0; step < steps; step++)
            advance(position, velocity, tick);
        for (int i = 0; i < 4; i++)
            near(actual[first + i], position[i], 1e-4, first + i);
    }
    return (double)count * steps / seconds / MEGA;
}

static const Case kernel_cases[] = {
    {"fft", "Mpoint/s", fft},
    {"bitonic", "Mkey/s", bitonic},
    {"convolve", "Mpixel/s", convolve},
    {"kmeans", "Mpoint/s", kmeans},
    {"raycast", "Mray/s", raycast},
    {"montecarlo", "Mstep/s", montecarlo},
    {"wavefront", "Gcell/s", wavefront},
    {"softmax", "Mscore/s", softmax},
    {"bfs", "Medge/s", bfs},
    {"yuv", "Mpixel/s", yuv},
    {"kepler", "Morbit/s", kepler},
    {"particles", "Mstep/s", particles},
};

#define SMALLEST "yuv"
#define LARGEST "montecarlo"
