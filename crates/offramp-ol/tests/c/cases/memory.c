/* Allocations, copies, fills and registered memory. */
#include "test.h"

enum { PAGE = 4096, LARGE = (24 << 20) + 3 };

static char *patterned(size_t size) {
    char *bytes = malloc(size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = i % 251;
    return bytes;
}

DEVICE_TEST(allocations_describe_themselves) {
    for (ol_alloc_type_t type = 0; type < OL_ALLOC_TYPE_LAST; type++) {
        char *memory = allocate(device, type, 1001), *last = memory + 1000, *base;
        CHECK((uintptr_t)memory % 16 == 0);
        ol_device_handle_t owner;
        ol_alloc_type_t found_type;
        size_t size;
        OK(olGetMemInfo(last, OL_MEM_INFO_DEVICE, sizeof owner, &owner));
        OK(olGetMemInfo(last, OL_MEM_INFO_BASE, sizeof base, &base));
        OK(olGetMemInfo(last, OL_MEM_INFO_SIZE, sizeof size, &size));
        OK(olGetMemInfo(last, OL_MEM_INFO_TYPE, sizeof found_type, &found_type));
        CHECK(owner == device && base == memory && size == 1001 && found_type == type);
        FAILS(NOT_FOUND, olGetMemInfo(last + 1, OL_MEM_INFO_SIZE, sizeof size, &size));
        FAILS(INVALID_ARGUMENT, olMemFree(last));
        OK(olMemFree(memory));
        FAILS(NOT_FOUND, olGetMemInfoSize(memory, OL_MEM_INFO_LAST, &size));
        FAILS(INVALID_ARGUMENT, olMemFree(memory));
    }
    FAILS(INVALID_NULL_POINTER, olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 1, NULL));
}

DEVICE_TEST(copies_go_in_every_direction) {
    OWNED char *source = patterned(LARGE), *result = malloc(LARGE);
    for (ol_alloc_type_t type = 0; type < OL_ALLOC_TYPE_LAST; type++)
        for (int queued = 0; queued < 2; queued++) {
            ol_queue_handle_t on = queued ? queue : NULL;
            size_t size = type == OL_ALLOC_TYPE_DEVICE ? LARGE : PAGE;
            char *first = allocate(device, type, size + 1);
            char *second = allocate(device, OL_ALLOC_TYPE_DEVICE, size);
            memset(result, 0, size);
            OK(olMemcpy(on, first + 1, device, source, host, size));
            OK(olMemcpy(on, second, device, first + 1, device, size));
            OK(olMemcpy(on, result, host, second, device, size));
            if (queued)
                OK(olSyncQueue(queue));
            CHECK(memcmp(source, result, size) == 0);
            OK(olMemFree(first));
            OK(olMemFree(second));
        }
}

DEVICE_TEST(copies_go_between_devices) {
    OWNED char *source = patterned(PAGE);
    char *here = allocate(device, OL_ALLOC_TYPE_DEVICE, PAGE);
    OK(olMemcpy(NULL, here, device, source, host, PAGE));
    for (size_t i = 0; i < devices.count; i++) {
        ol_device_handle_t other = devices.all[i];
        char result[PAGE] = {0}, pageable[PAGE];
        char *there = other == host ? pageable : allocate(other, OL_ALLOC_TYPE_DEVICE, PAGE);
        OK(olMemcpy(queue, there, other, here, device, PAGE));
        OK(olSyncQueue(queue));
        OK(olMemcpy(NULL, result, host, there, other, PAGE));
        CHECK(memcmp(source, result, PAGE) == 0);
    }
}

DEVICE_TEST(copies_check_their_arguments) {
    int from = 1, to = 0;
    void *memory = allocate(device, OL_ALLOC_TYPE_DEVICE, 4);
    OK(olMemcpy(queue, memory, device, &from, host, 0));
    FAILS(INVALID_NULL_HANDLE, olMemcpy(queue, memory, NULL, &from, host, 4));
    FAILS(INVALID_NULL_HANDLE, olMemcpy(queue, memory, device, &from, NULL, 4));
    FAILS(INVALID_NULL_POINTER, olMemcpy(queue, NULL, device, &from, host, 0));
    FAILS(INVALID_NULL_POINTER, olMemcpy(queue, memory, device, NULL, host, 0));
    if (device != host)
        FAILS(INVALID_ARGUMENT, olMemcpy(queue, &to, host, &from, host, 4));
    OK(olMemcpy(NULL, &to, host, &from, host, 4));
    CHECK(to == 1);
}

static void check_fill(ol_queue_handle_t on, size_t width) {
    size_t size = width * 101;
    OWNED char *expected = patterned(width), *pattern = patterned(width), *result = malloc(size);
    char *memory = allocate(device, OL_ALLOC_TYPE_DEVICE, size);
    OK(olMemFill(on, memory, width, pattern, size));
    memset(pattern, -1, width);
    if (on)
        OK(olSyncQueue(on));
    OK(olMemcpy(NULL, result, host, memory, device, size));
    for (size_t offset = 0; offset < size; offset += width)
        CHECK(memcmp(result + offset, expected, width) == 0);
}

DEVICE_TEST(fills_take_any_width) {
    const size_t widths[] = {1, 2, 3, 4, 16, 17, 1000};
    for (size_t i = 0; i < COUNT(widths); i++)
        check_fill(queue, widths[i]);
    int pattern = 0;
    void *memory = allocate(device, OL_ALLOC_TYPE_DEVICE, 8);
    FAILS(INVALID_SIZE, olMemFill(queue, memory, 4, &pattern, 6));
    FAILS(INVALID_NULL_POINTER, olMemFill(queue, NULL, 4, &pattern, 8));
    FAILS(INVALID_NULL_POINTER, olMemFill(queue, memory, 4, NULL, 8));
}

DEVICE_TEST(a_fill_needs_no_queue) {
    check_fill(NULL, 4);
    check_fill(NULL, 17);
}

DEVICE_TEST(registration_is_counted) {
    OWNED char *buffer = patterned(4 * PAGE);
    char *memory = allocate(device, OL_ALLOC_TYPE_DEVICE, PAGE);
    void *pinned = NULL, *again = NULL;
    OK(olMemRegister(device, buffer, 2 * PAGE, 0, &pinned));
    OK(olMemRegister(device, buffer, 2 * PAGE, 0, &again));
    CHECK(pinned && pinned == again);
    FAILS(INVALID_ARGUMENT, olMemRegister(device, buffer + PAGE, 2 * PAGE, 0, &again));
    OK(olMemcpy(NULL, memory, device, pinned, host, PAGE));
    CHECK(read_word(memory) == 0x03020100);
    OK(olMemUnregister(device, pinned));
    OK(olMemUnregister(device, pinned));
    FAILS(INVALID_ARGUMENT, olMemUnregister(device, pinned));

    FAILS(INVALID_SIZE, olMemRegister(device, buffer, 0, 0, &pinned));
    FAILS(INVALID_NULL_HANDLE, olMemRegister(NULL, buffer, PAGE, 0, &pinned));
    FAILS(INVALID_NULL_POINTER, olMemRegister(device, NULL, PAGE, 0, &pinned));
    FAILS(INVALID_NULL_POINTER, olMemRegister(device, buffer, PAGE, 0, NULL));
    FAILS(INVALID_NULL_HANDLE, olMemUnregister(NULL, buffer));
    FAILS(INVALID_NULL_POINTER, olMemUnregister(device, NULL));
}
