/* What a program waits for when it starts. Each sample is a process that has not yet touched
 * OpenCL, so of all caches only those on disk can help. */
#include "harness.h"

#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_SAMPLES = 16 };

/* Seconds to a ready queue, or with a case's name, from there to that case's first result. */
static double start_up(const char *name)
{
    double start = clock_seconds();
    open_device();
    if (!name)
        return clock_seconds() - start;
    options.size = TINY;
    find_case(&kernel_table, name)->measure();
    return first_result_seconds;
}

static double milliseconds_in_child(const char *name)
{
    enum { READ_END, WRITE_END };
    int channel[2], status;
    double seconds;
    if (queue)
        die("the start-up rows must come before all others");
    if (pipe(channel))
        die("cannot make a pipe: %m");
    pid_t child = fork();
    if (child == 0) {
        seconds = start_up(name);
        exit(!case_is_right() || write(channel[WRITE_END], &seconds, sizeof seconds) < 0);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0)
        die("a new process failed to start up");
    if (read(channel[READ_END], &seconds, sizeof seconds) != sizeof seconds)
        die("a new process gave no time");
    close(channel[READ_END]);
    close(channel[WRITE_END]);
    return seconds * 1e3;
}

static void renew_code(void)
{
    /* A whole number of groups, which a compiler that knows their size cannot rule out. */
    enum { LARGEST_GROUP = 1024, LEAST = 1 << 30 };
    unsigned bits;
    if (getentropy(&bits, sizeof bits))
        die("cannot get a random number: %m");
    novelty = LEAST + bits % (LEAST / LARGEST_GROUP) * LARGEST_GROUP;
}

static double least_milliseconds(const char *name, bool is_new_each_time)
{
    double deadline = clock_seconds() + options.seconds, least = INFINITY;
    for (int taken = 0; taken < MAX_SAMPLES; taken++) {
        if (is_new_each_time)
            renew_code();
        least = fmin(least, milliseconds_in_child(name));
        if (taken > 0 && clock_seconds() > deadline)
            break;
    }
    novelty = 0;
    return least;
}

static double ready_queue(void)
{
    return least_milliseconds(NULL, false);
}

static double build_small(void)
{
    return least_milliseconds(smallest_case, true);
}

static double build_large(void)
{
    return least_milliseconds(largest_case, true);
}

static double build_again(void)
{
    renew_code();
    milliseconds_in_child(largest_case);
    return least_milliseconds(largest_case, false);
}

static const Case cases[] = {
    {"ready_queue", "ms", ready_queue},
    {"build_small", "ms", build_small},
    {"build_large", "ms", build_large},
    {"build_again", "ms", build_again},
};

const Table startup_table = {cases, LENGTH(cases)};
