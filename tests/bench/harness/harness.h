/* What a benchmark case may use. Only OpenCL 1.2 is called, so any driver can run it.
 *
 * A case makes its inputs, builds a program, lists the commands of one run, calls timed(), checks
 * the results against C, and returns its figure. What it allocates is released when it returns. */
#ifndef HARNESS_H
#define HARNESS_H

#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

typedef struct {
    const char *name;
    const char *unit;
    double (*measure)(void);
} Case;

typedef enum { TINY, SMALL, LARGE } Size;

typedef struct {
    const char *kernels;
    cl_device_type type;
    Size size;
    double seconds; /* how long a row is sampled */
} Options;

extern Options options;

/* ---- device.c ---- */

extern cl_context context;
extern cl_command_queue queue;

/* Opens the first device of the chosen type, unless it is open. */
void open_device(void);
void print_device(void);
/* Ends the process with a message unless `status` is CL_SUCCESS. */
void check(cl_int status, const char *call);
void die(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

/* Zeroed host memory. */
void *host(size_t bytes);
/* A buffer with a copy of `data`. Without data, every bit is set, so an unwritten result shows. */
cl_mem buffer(const void *data, size_t bytes);
/* A buffer's contents, in new host memory. */
void *fetch(cl_mem from, size_t bytes);

/* Builds `name`.cl with no options, so OpenCL's full precision rules hold. */
void build(const char *name);
void build_text(const char *source);
/* A kernel of the last program built. `kinds` has a letter for each argument that follows:
 * m for a cl_mem, i for an int, f for a float, d for a double, l for an int of local bytes. */
cl_kernel kernel(const char *name, const char *kinds, ...);
/* When not zero, a number that build() works into the code so that no cache has seen it. */
extern unsigned novelty;
void release_all(void);

/* ---- timing.c ---- */

/* These add a command to the run. Ranges are rounded up to whole groups. In launch1, a group of
 * 0 leaves the choice to the driver. */
void launch1(cl_kernel kernel, size_t items, size_t group);
void launch2(cl_kernel kernel, size_t width, size_t height, size_t group_width,
             size_t group_height);
void restore(cl_mem to, cl_mem from, size_t bytes);
void forget_commands(void);

void enqueue_run(void);
/* How many runs were enqueued, for kernels that accumulate. */
extern unsigned runs;
/* The seconds that one run takes at best, once it is compiled. */
double timed(void);
/* The least seconds for each of `repeats` calls of `action`, with one clFinish after them. */
double fastest(void (*action)(void), int repeats);
double clock_seconds(void);
/* Seconds spent on building, making kernels and the first run. */
extern double first_result_seconds;

/* ---- verify.c ---- */

/* The one of the three that is for the chosen size. */
int sized(int tiny, int small, int large);
/* The same random numbers for each case and driver. */
uint32_t rnd(void);
uint32_t below(size_t limit);
float *random_floats(size_t count, float low, float high);
/* The index to check at turn `turn`, of at least 64: those at the two ends, then random ones. */
size_t sample(int turn, size_t count);
void expect(int holds, const char *what, size_t index);
void near(double actual, double expected, double tolerance, size_t index);
void start_case(void);
bool case_is_right(void);

/* ---- The tables of rows ---- */

typedef struct {
    const Case *cases;
    size_t count;
} Table;

extern const Table kernel_table, startup_table, latency_table;
/* The suite's cases with the least and the most code. */
extern const char smallest_case[], largest_case[];
const Case *find_case(const Table *table, const char *name);

#endif
