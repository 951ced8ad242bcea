/* The commands of one run, and how they are timed: by the host's clock, up to clFinish. */
#include "harness.h"

#include <time.h>

enum { MAX_COMMANDS = 32, MAX_REPEATS = 200 };
/* Runs are repeated until they last this long, so that the cost of one wait does not count. */
static const double SAMPLE_SECONDS = 0.004;

typedef struct {
    cl_kernel kernel;
    cl_uint dimensions;
    size_t range[2], group[2];
} Launch;

typedef struct {
    cl_mem to, from;
    size_t bytes;
} Copy;

typedef struct {
    bool is_copy;
    union {
        Launch launch;
        Copy copy;
    };
} Command;

static Command commands[MAX_COMMANDS];
static int command_count;
unsigned runs;
double first_result_seconds;

double clock_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + time.tv_nsec / 1e9;
}

static void append(Command command)
{
    if (command_count == MAX_COMMANDS)
        die("a run has at most %d commands", MAX_COMMANDS);
    commands[command_count++] = command;
}

static void append_launch(Launch launch)
{
    for (cl_uint d = 0; d < launch.dimensions; d++)
        if (launch.group[d])
            launch.range[d] = ((launch.range[d] - 1) / launch.group[d] + 1) * launch.group[d];
    append((Command){.launch = launch});
}

void launch1(cl_kernel kernel, size_t items, size_t group)
{
    append_launch((Launch){kernel, 1, {items}, {group}});
}

void launch2(cl_kernel kernel, size_t width, size_t height, size_t group_width, size_t group_height)
{
    append_launch((Launch){kernel, 2, {width, height}, {group_width, group_height}});
}

void restore(cl_mem to, cl_mem from, size_t bytes)
{
    append((Command){.is_copy = true, .copy = {to, from, bytes}});
}

void forget_commands(void)
{
    command_count = 0;
    runs = 0;
    first_result_seconds = 0;
}

static cl_int enqueue(const Command *command)
{
    if (command->is_copy) {
        const Copy *copy = &command->copy;
        return clEnqueueCopyBuffer(queue, copy->from, copy->to, 0, 0, copy->bytes, 0, NULL, NULL);
    }
    const Launch *launch = &command->launch;
    const size_t *group = launch->group[0] ? launch->group : NULL;
    return clEnqueueNDRangeKernel(queue, launch->kernel, launch->dimensions, NULL, launch->range,
                                  group, 0, NULL, NULL);
}

void enqueue_run(void)
{
    for (int i = 0; i < command_count; i++)
        check(enqueue(&commands[i]), "enqueuing a command");
    runs++;
}

static double time_once(void (*action)(void), int repeats)
{
    double start = clock_seconds();
    for (int left = repeats; left > 0; left--)
        action();
    check(clFinish(queue), "clFinish");
    return (clock_seconds() - start) / repeats;
}

double fastest(void (*action)(void), int repeats)
{
    double deadline = clock_seconds() + options.seconds;
    double least = time_once(action, repeats);
    do
        least = fmin(least, time_once(action, repeats));
    while (clock_seconds() < deadline);
    return least;
}

double timed(void)
{
    double with_compiling = time_once(enqueue_run, 1);
    first_result_seconds += with_compiling;
    if (options.size == TINY)
        return with_compiling;
    double fitting = SAMPLE_SECONDS / time_once(enqueue_run, 1);
    return fastest(enqueue_run, 1 + (int)fmin(fitting, MAX_REPEATS));
}
