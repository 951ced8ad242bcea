/* Starting and stopping the library, and the results that it hands out. */
#include "test.h"

#include <pthread.h>
#include <unistd.h>

enum { THREADS = 8, ROUNDS = 50 };

TEST(nothing_works_before_init) {
    void *memory;
    FAILS(UNINITIALIZED, olMemAlloc(NULL, OL_ALLOC_TYPE_DEVICE, 0, &memory));
    FAILS(UNINITIALIZED, olIterateDevices(NULL, NULL));
    FAILS(UNINITIALIZED, olSyncQueue(NULL));
    FAILS(UNINITIALIZED, olShutDown());
}

TEST(init_is_counted_and_can_start_over) {
    for (int round = 0; round < 2; round++) {
        OK(olInit());
        OK(olInit());
        ol_device_handle_t first = list_devices().all[0];
        OK(olShutDown());
        CHECK(list_devices().all[0] == first);
        OK(olShutDown());
        FAILS(UNINITIALIZED, olShutDown());
    }
}

static void *start_and_stop(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        OK(olInit());
        FAILS(INVALID_NULL_HANDLE, olSyncQueue(NULL));
        OK(olShutDown());
    }
    return unused;
}

TEST(init_from_many_threads) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, start_and_stop, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    FAILS(UNINITIALIZED, olShutDown());
}

TEST(errors_are_shared_and_outlive_the_library) {
    OK(olInit());
    ol_result_t error = olMemFree(NULL);
    CHECK(olMemFree(NULL) == error);
    OK(olShutDown());
    FAILS(INVALID_NULL_POINTER, error);
}

TEST(checks_come_in_order) {
    OK(olInit());
    FAILS(INVALID_SIZE, olMemAlloc(NULL, OL_ALLOC_TYPE_DEVICE, 0, NULL));
    FAILS(INVALID_NULL_HANDLE, olMemAlloc(NULL, OL_ALLOC_TYPE_DEVICE, 1, NULL));
    FAILS(INVALID_SIZE, olGetDeviceInfo(NULL, OL_DEVICE_INFO_LAST, 0, NULL));
    FAILS(INVALID_NULL_HANDLE, olGetDeviceInfo(NULL, OL_DEVICE_INFO_LAST, 1, NULL));
    FAILS(INVALID_NULL_POINTER, olGetDeviceInfo(list_devices().host, OL_DEVICE_INFO_LAST, 1, NULL));
    FAILS(INVALID_ARGUMENT, olLaunchKernel(NULL, NULL, NULL, NULL, 8, NULL));
}

/* Leaves work, a queue, a program and memory on the first device. */
static void leave_objects(void) {
    OK(olInit());
    device = list_devices().all[0];
    backend = backend_of(device);
    OK(olCreateQueue(device, &queue));
    void *out = allocate(device, OL_ALLOC_TYPE_DEVICE, 4);
    OK(olLaunchKernel(queue, device, find_kernel(test_program(), "iota"), &out, sizeof out, &single));
}

static void shut_down(void) { OK(olShutDown()); }

TEST(shutdown_from_an_exit_handler) {
    leave_objects();
    atexit(shut_down);
}

TEST(shutdown_from_an_exit_handler_that_outlives_the_driver) {
    atexit(shut_down);
    leave_objects();
}

static void block_forever(void *unused) {
    (void)unused;
    for (;;)
        pause();
}

TEST(shutdown_with_a_stalled_queue) {
    leave_objects();
    OK(olLaunchHostFunction(queue, block_forever, NULL));
    OK(olShutDown());
}

TEST(exit_without_shutdown) { leave_objects(); }
