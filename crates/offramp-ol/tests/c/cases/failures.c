/* Faults, exhaustion, exit and `fork`. API_TEST_FORKS sets how many children are forked. */
#include "test.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BUSY_THREADS = 3, DEFAULT_FORKS = 20, CHILD_SECONDS = 60 };
/* How long a `fork` waits for the library's work on other threads. */
enum { PATIENCE_SECONDS = 5 };

static void do_nothing(void *unused) { (void)unused; }

/* Takes each of the library's locks, and needs each of its threads. */
static void use_everything(ol_device_handle_t used) {
    ol_program_handle_t program = load_program(used, native_image(backend_of(used)));
    ol_queue_handle_t own;
    ol_event_handle_t event;
    ol_kernel_launch_size_args_t two = {1, {2, 1, 1}, {1, 1, 1}, 0};
    uint32_t *out = allocate(used, OL_ALLOC_TYPE_DEVICE, 8), last = 0;
    OK(olCreateQueue(used, &own));
    OK(olLaunchHostFunction(own, do_nothing, NULL));
    OK(olLaunchKernel(own, used, find_kernel(program, "iota"), &out, sizeof out, &two));
    OK(olCreateEvent(own, &event));
    OK(olDestroyQueue(own));
    OK(olDestroyProgram(program));
    OK(olSyncEvent(event));
    OK(olDestroyEvent(event));
    OK(olMemcpy(NULL, &last, host, out + 1, used, sizeof last));
    OK(olMemFree(out));
    CHECK(last == 1);
}

static atomic_bool is_done;

static void *keep_busy(void *used) {
    while (!is_done)
        use_everything(used);
    return NULL;
}

static void go_on_in_a_child(void) {
    ol_queue_handle_t own;
    void *memory;
    if (device != host) {
        FAILS_SAYING(HOST_TOOL_NOT_FOUND, "forked after", olCreateQueue(device, &own));
        FAILS_SAYING(HOST_TOOL_NOT_FOUND, "forked after",
                     olMemAlloc(device, OL_ALLOC_TYPE_HOST, 1, &memory));
    }
    use_everything(host);
    OK(olShutDown());
    OK(olInit());
    use_everything(host = list_devices().host);
}

static void be_a_child(double seconds_in_fork) {
    alarm(CHILD_SECONDS);
    FAILS_SAYING(HOST_TOOL_NOT_FOUND, "fork", olLaunchHostFunction(queue, do_nothing, NULL));
    /* If the fork ran out of patience, everything else may be refused too. */
    if (seconds_in_fork < PATIENCE_SECONDS)
        go_on_in_a_child();
    /* This skips the exit handlers of a GPU's driver, which are not for a child to run, and
     * valgrind's search for leaks, which would find what the parent's other threads held. */
    const char *verdict = has_failed() ? "false" : "true";
    execlp(verdict, verdict, NULL);
    abort();
}

DEVICE_TEST(a_child_forked_among_busy_threads_is_served_or_told) {
    pthread_t threads[BUSY_THREADS];
    for (int i = 0; i < BUSY_THREADS; i++)
        pthread_create(&threads[i], NULL, keep_busy, i ? host : device);
    for (int left = setting("API_TEST_FORKS", DEFAULT_FORKS), status; left > 0; left--) {
        double began = seconds_now();
        if (fork() == 0)
            be_a_child(seconds_now() - began);
        wait(&status);
        CHECK(status == 0);
    }
    is_done = true;
    for (int i = 0; i < BUSY_THREADS; i++)
        pthread_join(threads[i], NULL);
}

LONE_DEVICE_TEST(exit_with_work_in_flight) {
    ol_symbol_handle_t iota = find_kernel(test_program(), "iota");
    ol_kernel_launch_size_args_t sizes = {1, {4096, 1, 1}, {256, 1, 1}, 0};
    void *out = allocate(device, OL_ALLOC_TYPE_DEVICE, 4 << 20);
    for (int i = 0; i < 200; i++) {
        OK(olLaunchKernel(queue, device, iota, &out, sizeof out, &sizes));
        if (i % 8 == 0)
            OK(olLaunchHostFunction(queue, do_nothing, NULL));
    }
    exit(has_failed());
}

DEVICE_TEST(running_out_of_memory_is_an_error_that_freeing_mends) {
    if (device == host) {
        puts("    skipped: the system lends more memory than it has");
        return;
    }
    size_t total, count = 0;
    void *blocks[8];
    ol_result_t result = NULL;
    OK(olGetDeviceInfo(device, OL_DEVICE_INFO_GLOBAL_MEM_SIZE, sizeof total, &total));
    while (count < COUNT(blocks) &&
           !(result = olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, total / 5, &blocks[count])))
        count++;
    FAILS_SAYING(OUT_OF_RESOURCES, "out of memory", result);
    while (count > 0)
        OK(olMemFree(blocks[--count]));
    /* One of them is still cached, and has to give way. */
    OK(olMemFree(allocate(device, OL_ALLOC_TYPE_DEVICE, total / 6 * 5)));
}

LONE_DEVICE_TEST(a_gpus_fault_is_sticky_and_named_and_the_host_goes_on) {
    char name[256];
    OK(olGetDeviceInfo(device, OL_DEVICE_INFO_PRODUCT_NAME, sizeof name, name));
    if (device == host || strstr(name, "HIP test double")) {
        puts("    skipped: only a real GPU survives a native kernel's fault");
        return;
    }
    void *wild = (void *)4096;
    ol_symbol_handle_t iota = find_kernel(test_program(), "iota");
    OK(olLaunchKernel(queue, device, iota, &wild, sizeof wild, &single));
    for (int i = 0; i < 2; i++) {
        FAILS_SAYING(BACKEND_FAILURE, name, olSyncQueue(queue));
        FAILS_SAYING(BACKEND_FAILURE, "device lost",
                     olLaunchKernel(queue, device, iota, &wild, sizeof wild, &single));
        use_everything(host);
    }
}
