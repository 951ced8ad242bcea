/* Mistakes that LLVM's library does not catch. Each must be an error that names its cause. */
#include "test.h"

DEVICE_TEST(misuse_destroyed_handles) {
    ol_program_handle_t program = test_program();
    ol_symbol_handle_t kernel = find_kernel(program, "empty");
    ol_event_handle_t event, other;
    OK(olCreateEvent(queue, &event));
    OK(olDestroyEvent(event));
    for (int i = 0; i < 100; i++)
        OK(olCreateEvent(queue, &other));
    FAILS_SAYING(INVALID_EVENT, "destroyed", olSyncEvent(event));
    FAILS_SAYING(INVALID_EVENT, "destroyed", olWaitEvents(queue, &event, 1));
    FAILS_SAYING(INVALID_EVENT, "destroyed", olDestroyEvent(event));

    OK(olDestroyProgram(program));
    FAILS_SAYING(INVALID_ARGUMENT, "destroyed", olLaunchKernel(queue, device, kernel, NULL, 0, &single));
    FAILS_SAYING(INVALID_ARGUMENT, "destroyed", olGetSymbol(program, "empty", 0, &kernel));
    FAILS_SAYING(INVALID_ARGUMENT, "destroyed", olDestroyProgram(program));

    OK(olDestroyQueue(queue));
    FAILS_SAYING(INVALID_QUEUE, "destroyed", olSyncQueue(queue));
    FAILS_SAYING(INVALID_QUEUE, "destroyed", olDestroyQueue(queue));
}

DEVICE_TEST(misuse_foreign_handles) {
    size_t size;
    FAILS_SAYING(INVALID_QUEUE, "another kind", olSyncQueue((void *)device));
    FAILS_SAYING(INVALID_EVENT, "another kind", olDestroyEvent((void *)queue));
    FAILS_SAYING(INVALID_PLATFORM, "another kind", olGetPlatformInfoSize((void *)device, 0, &size));
    FAILS_SAYING(INVALID_DEVICE, "never issued", olGetDeviceInfoSize((void *)&size, 0, &size));
    OK(olSyncQueue(queue));
}

DEVICE_TEST(misuse_handles_from_before_a_shutdown) {
    void *memory = allocate(device, OL_ALLOC_TYPE_DEVICE, 4);
    ol_program_handle_t program = test_program();
    ol_queue_handle_t fresh;
    OK(olShutDown());
    OK(olInit());
    OK(olCreateQueue(list_devices().all[0], &fresh));
    FAILS(INVALID_QUEUE, olSyncQueue(queue));
    FAILS(INVALID_DEVICE, olCreateQueue(device, &fresh));
    FAILS(INVALID_ARGUMENT, olDestroyProgram(program));
    FAILS(INVALID_ARGUMENT, olMemFree(memory));
}

DEVICE_TEST(misuse_memory_out_of_bounds) {
    char buffer[128] = {1}, *memory = allocate(device, OL_ALLOC_TYPE_DEVICE, 100);
    OK(olMemFill(queue, memory, 1, buffer + 1, 100));
    FAILS_SAYING(INVALID_SIZE, "past the end", olMemcpy(queue, memory, device, buffer, host, 101));
    FAILS_SAYING(INVALID_SIZE, "past the end", olMemcpy(NULL, buffer, host, memory + 99, device, 2));
    FAILS_SAYING(INVALID_SIZE, "past the end", olMemFill(queue, memory, 1, buffer, 101));
    FAILS(INVALID_SIZE, olMemcpy(queue, memory + 1, device, buffer, host, SIZE_MAX));
    FAILS(INVALID_SIZE, olMemcpy(NULL, buffer, host, buffer + 64, host, SIZE_MAX));
    OK(olSyncQueue(queue));
    CHECK(read_word(memory) == 0);

    void *pinned = allocate(device, OL_ALLOC_TYPE_HOST, 8);
    FAILS_SAYING(INVALID_SIZE, "past the end", olMemcpy(queue, pinned, host, memory, device, 9));
    void *counter = variable_address(test_program(), "counter");
    FAILS_SAYING(INVALID_SIZE, "past the end", olMemcpy(NULL, counter, device, buffer, host, 5));
}

DEVICE_TEST(misuse_memory_that_is_not_the_devices) {
    char buffer[4] = {0}, *memory = allocate(device, OL_ALLOC_TYPE_DEVICE, 4);
    OK(olMemFree(memory));
    FAILS_SAYING(INVALID_ARGUMENT, "freed", olMemFree(memory));
    FAILS(INVALID_ARGUMENT, olMemFill(queue, memory, 1, buffer, 4));
    FAILS(INVALID_ARGUMENT, olMemFill(queue, buffer, 1, buffer, 4));
    FAILS(INVALID_ARGUMENT, olMemcpy(queue, memory, device, buffer, host, 4));
    if (device != host) {
        memory = allocate(device, OL_ALLOC_TYPE_DEVICE, 4);
        FAILS(INVALID_ARGUMENT, olMemcpy(NULL, buffer, device, memory, device, 4));
        FAILS(INVALID_ARGUMENT, olMemcpy(NULL, buffer, host, memory, host, 4));
    }
}

DEVICE_TEST(misuse_impossible_sizes) {
    void *memory = NULL;
    FAILS(INVALID_ENUMERATION, olMemAlloc(device, OL_ALLOC_TYPE_LAST, 4, &memory));
    FAILS(OUT_OF_RESOURCES, olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, SIZE_MAX, &memory));
    FAILS(OUT_OF_RESOURCES, olMemAlloc(device, OL_ALLOC_TYPE_HOST, (size_t)1 << 60, &memory));
    CHECK(memory == NULL);
    memory = allocate(device, OL_ALLOC_TYPE_DEVICE, 4);
    FAILS(INVALID_SIZE, olMemFill(queue, memory, 0, "", 4));
}

DEVICE_TEST(misuse_launches) {
    ol_symbol_handle_t iota = find_kernel(test_program(), "iota");
    void *out = allocate(device, OL_ALLOC_TYPE_DEVICE, 4);
    FAILS_SAYING(INVALID_ARGUMENT, "iota", olLaunchKernel(queue, device, iota, &out, 4, &single));
    FAILS_SAYING(INVALID_ARGUMENT, "iota", olLaunchKernel(queue, device, iota, NULL, 0, &single));

    const ol_dimensions_t bad_groups[] = {{0, 1, 1}, {1 << 20, 1, 1}, {1 << 16, 1 << 16, 1}};
    for (size_t i = 0; i < COUNT(bad_groups); i++) {
        ol_kernel_launch_size_args_t sizes = {3, {1, 1, 1}, bad_groups[i], 0};
        FAILS(INVALID_SIZE, olLaunchKernel(queue, device, iota, &out, sizeof out, &sizes));
    }
    const size_t bad_shared[] = {1 << 30, (size_t)1 << 32, SIZE_MAX};
    for (size_t i = 0; i < COUNT(bad_shared); i++) {
        ol_kernel_launch_size_args_t sizes = {1, {1, 1, 1}, {1, 1, 1}, bad_shared[i]};
        FAILS(OUT_OF_RESOURCES, olLaunchKernel(queue, device, iota, &out, sizeof out, &sizes));
    }
    for (size_t i = 0; i < devices.count; i++)
        if (devices.all[i] != device)
            FAILS(INVALID_DEVICE, olLaunchKernel(NULL, devices.all[i], iota, &out, sizeof out, &single));
    OK(olLaunchKernel(NULL, device, iota, &out, sizeof out, &single));
    CHECK(read_word(out) == 0);
}
