/* The yardstick: the work of cases.h in plain C on OpenMP's threads, compiled for this processor,
 * with huge pages. Takes a size and rows, and prints `row<TAB>figure` for each. */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

typedef float Vector __attribute__((vector_size(VECTOR_BYTES)));

enum {
    LANES = VECTOR_BYTES / sizeof(float),
    CHAINS = 12, /* more than the latency of a multiply-add times the units that do them */
    STEPS = 1 << 16,
    PIECES_EACH = 64,
    HUGE_PAGE = 2 << 20,
};

static const double SAMPLING_SECONDS = 0.4;

static Vector *to, *from;
static size_t vectors;
/* Volatile, so that the compiler neither knows the first nor drops the second. */
static volatile float scale = 0.999f, sink;

/* Each of these returns the operations or bytes that it counts for. */

static double multiply_add(void)
{
    int pieces = PIECES_EACH * omp_get_max_threads();
    float total = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : total)
    for (int piece = 0; piece < pieces; piece++) {
        Vector chains[CHAINS], factor = (Vector){0} + scale;
        for (int i = 0; i < CHAINS; i++)
            chains[i] = factor * (float)i;
        for (int step = 0; step < STEPS; step++)
            for (int i = 0; i < CHAINS; i++)
                chains[i] = chains[i] * factor + factor;
        for (int i = 0; i < CHAINS; i++)
            for (int lane = 0; lane < LANES; lane++)
                total += chains[i][lane];
    }
    sink = total;
    return 2.0 * LANES * CHAINS * STEPS * pieces;
}

static double copy(void)
{
#pragma omp parallel for
    for (size_t i = 0; i < vectors; i++)
        to[i] = from[i];
    return 2.0 * vectors * VECTOR_BYTES;
}

static double update(void)
{
#pragma omp parallel for
    for (size_t i = 0; i < vectors; i++)
        to[i] += from[i];
    return 3.0 * vectors * VECTOR_BYTES;
}

static Vector *array(void)
{
    Vector *start = aligned_alloc(HUGE_PAGE, vectors * VECTOR_BYTES);
    if (!start) {
        perror("cannot allocate an array");
        exit(EXIT_FAILURE);
    }
    madvise(start, vectors * VECTOR_BYTES, MADV_HUGEPAGE);
#pragma omp parallel for
    for (size_t i = 0; i < vectors; i++)
        start[i] = (Vector){0} + 1;
    return start;
}

static double best_rate(double (*work)(void))
{
    double best = 0, deadline = omp_get_wtime() + SAMPLING_SECONDS;
    for (double start; (start = omp_get_wtime()) < deadline;) {
        double amount = work();
        best = fmax(best, amount / (omp_get_wtime() - start));
    }
    return best / 1e9;
}

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++) {
        double (*work)(void) = strcmp(argv[i], "multiply_add") == 0 ? multiply_add
                             : strcmp(argv[i], "copy") == 0         ? copy
                             : strcmp(argv[i], "update") == 0       ? update
                                                                    : NULL;
        if (!work) {
            fprintf(stderr, "there is no row `%s`\n", argv[i]);
            return EXIT_FAILURE;
        }
        if (work != multiply_add && !to) {
            vectors = (strcmp(argv[1], "large") == 0 ? 1 << 28 : 1 << 26) / LANES;
            to = array();
            from = array();
        }
        printf("%s\t%.6g\n", argv[i], best_rate(work));
    }
    return EXIT_SUCCESS;
}
