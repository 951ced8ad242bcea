/*
 * Usage: bench KERNEL_DIRECTORY
 *
 * Times the first device of whichever library is loaded. Each figure but the first is the median
 * of several rounds, after one to warm up.
 */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ROUNDS = 9, COPY_SIZE = 256 << 20 };

static ol_device_handle_t device, host;
static ol_queue_handle_t queue;
static ol_symbol_handle_t kernel;
static Image image;
static char *on_device, *on_host;
static size_t block_size;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static int compare(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

/* The seconds that one `step` takes when it is repeated and the queue is then drained. */
static double measure(void (*step)(void), int repeats) {
    double seconds[1 + ROUNDS];
    for (int round = 0; round <= ROUNDS; round++) {
        double start = now();
        for (int i = 0; i < repeats; i++)
            step();
        OK(olSyncQueue(queue));
        seconds[round] = (now() - start) / repeats;
    }
    qsort(seconds + 1, ROUNDS, sizeof *seconds, compare);
    return seconds[1 + ROUNDS / 2];
}

static void report(const char *name, double value, const char *unit) {
    printf("%-36s %10.3f %s\n", name, value, unit);
}

static void load(void) {
    ol_program_handle_t program;
    OK(olCreateProgram(device, image.bytes, image.size, &program));
    OK(olDestroyProgram(program));
}

static void launch(void) {
    OK(olLaunchKernel(queue, device, kernel, &on_device, sizeof on_device, &single));
}

static void launch_and_wait(void) {
    launch();
    OK(olSyncQueue(queue));
}

static void allocate_and_free(void) {
    OK(olMemFree(allocate(device, OL_ALLOC_TYPE_DEVICE, block_size)));
}

static void upload(void) {
    OK(olMemcpy(queue, on_device, device, on_host, host, block_size));
    OK(olSyncQueue(queue));
}

static void download(void) {
    OK(olMemcpy(queue, on_host, host, on_device, device, block_size));
    OK(olSyncQueue(queue));
}

static void download_without_queue(void) {
    OK(olMemcpy(NULL, on_host, host, on_device, device, block_size));
}

/* Times both directions, and makes sure that the bytes made the round trip. */
static void report_copies(const char *to, const char *from, char *buffer, char value) {
    on_host = memset(buffer, value, COPY_SIZE);
    block_size = COPY_SIZE;
    report(to, COPY_SIZE / measure(upload, 1) * 1e-9, "GB/s");
    memset(buffer, 0, COPY_SIZE);
    report(from, COPY_SIZE / measure(download, 1) * 1e-9, "GB/s");
    if (buffer[0] != value || memcmp(buffer, buffer + 1, COPY_SIZE - 1) != 0) {
        fputs("the copies changed the data\n", stderr);
        exit(1);
    }
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: bench KERNEL_DIRECTORY\n", stderr);
        return 2;
    }
    kernel_directory = argv[1];

    /* Up to the first allocation, so that nothing is gained by putting work off. */
    double start = now();
    OK(olInit());
    Devices devices = list_devices();
    device = devices.all[0];
    host = devices.host;
    OK(olCreateQueue(device, &queue));
    on_device = allocate(device, OL_ALLOC_TYPE_DEVICE, COPY_SIZE);
    report("init", (now() - start) * 1e3, "ms");

    const char *name = native_image(backend_of(device));
    image = read_image(name);
    report("load and destroy a program", measure(load, 5) * 1e3, "ms");
    kernel = find_kernel(load_program(device, name), "iota");
    report("launch in a batch", measure(launch, 10000) * 1e6, "us");
    report("launch and wait", measure(launch_and_wait, 1000) * 1e6, "us");

    char *pageable = malloc(COPY_SIZE);
    on_host = pageable;
    block_size = 8;
    report("8-byte copy to the host", measure(download, 1000) * 1e6, "us");
    report("8-byte copy to the host, no queue", measure(download_without_queue, 1000) * 1e6, "us");

    block_size = 4 << 10;
    report("allocate and free 4 KiB", measure(allocate_and_free, 100000) * 1e6, "us");
    block_size = 64 << 20;
    report("allocate and free 64 MiB", measure(allocate_and_free, 200) * 1e6, "us");

    report_copies("256 MiB pageable, to the device", "256 MiB pageable, from the device", pageable, 1);
    report_copies("256 MiB pinned, to the device", "256 MiB pinned, from the device",
                  allocate(device, OL_ALLOC_TYPE_HOST, COPY_SIZE), 2);
    OK(olShutDown());
}
