/* Devices, platforms, and the rules that every info query follows. */
#include "test.h"

enum { ROOM = 512, UNTOUCHED = 0x5a, TEXT = 0 };

/* Checks one property of `object`: its size, and that only so many bytes are written. */
#define CHECK_PROPERTY(query, object, name, expected_size)                                         \
    do {                                                                                           \
        size_t size = 0;                                                                           \
        char value[ROOM];                                                                          \
        memset(value, UNTOUCHED, ROOM);                                                            \
        OK(query##Size(object, name, &size));                                                      \
        FAILS(INVALID_SIZE, query(object, name, size - 1, value));                                 \
        CHECK(value[0] == UNTOUCHED);                                                              \
        OK(query(object, name, ROOM, value));                                                      \
        CHECK(value[size] == UNTOUCHED);                                                           \
        CHECK((expected_size) == TEXT ? size > 1 && size == strlen(value) + 1                      \
                                      : size == (expected_size));                                  \
        OK(query(object, name, size, value));                                                      \
    } while (0)

/* Checks the refusals of a pair of queries. `null_code` is what a null object gives. */
#define CHECK_REFUSALS(query, object, unknown, null_code)                                          \
    do {                                                                                           \
        size_t size = 0;                                                                           \
        char value[ROOM];                                                                          \
        FAILS(null_code, query(NULL, 0, ROOM, value));                                             \
        FAILS(null_code, query##Size(NULL, 0, &size));                                             \
        FAILS(INVALID_SIZE, query(object, 0, 0, value));                                           \
        FAILS(INVALID_NULL_POINTER, query(object, 0, ROOM, NULL));                                 \
        FAILS(INVALID_NULL_POINTER, query##Size(object, 0, NULL));                                 \
        FAILS(INVALID_ENUMERATION, query(object, unknown, ROOM, value));                           \
        FAILS(INVALID_ENUMERATION, query##Size(object, unknown, &size));                           \
        CHECK(size == 0);                                                                          \
    } while (0)

static size_t size_of_device_property(ol_device_info_t name) {
    switch (name) {
    case OL_DEVICE_INFO_NAME ... OL_DEVICE_INFO_DRIVER_VERSION:
        return TEXT;
    case OL_DEVICE_INFO_MAX_WORK_GROUP_SIZE_PER_DIMENSION:
    case OL_DEVICE_INFO_MAX_WORK_SIZE_PER_DIMENSION:
        return sizeof(ol_dimensions_t);
    case OL_DEVICE_INFO_PLATFORM:
    case OL_DEVICE_INFO_MAX_MEM_ALLOC_SIZE ... OL_DEVICE_INFO_WORK_GROUP_LOCAL_MEM_SIZE:
        return sizeof(uint64_t);
    default:
        return sizeof(uint32_t);
    }
}

static uint64_t device_number(ol_device_info_t name) {
    uint64_t value[2] = {0};
    OK(olGetDeviceInfo(device, name, sizeof value, value));
    return value[0];
}

DEVICE_TEST(every_device_property_is_answered) {
    for (ol_device_info_t name = 0; name < OL_DEVICE_INFO_LAST; name++)
        CHECK_PROPERTY(olGetDeviceInfo, device, name, size_of_device_property(name));
    CHECK_REFUSALS(olGetDeviceInfo, device, OL_DEVICE_INFO_LAST, INVALID_NULL_HANDLE);
}

DEVICE_TEST(device_properties_make_sense) {
    CHECK(device_number(OL_DEVICE_INFO_TYPE) ==
          (device == host ? OL_DEVICE_TYPE_HOST : OL_DEVICE_TYPE_GPU));
    for (ol_device_info_t name = OL_DEVICE_INFO_MAX_WORK_GROUP_SIZE; name < OL_DEVICE_INFO_LAST; name++) {
        bool may_be_zero = name == OL_DEVICE_INFO_HALF_FP_CONFIG ||
                           name == OL_DEVICE_INFO_NATIVE_VECTOR_WIDTH_HALF ||
                           (name == OL_DEVICE_INFO_VENDOR_ID && device == host);
        CHECK(may_be_zero || device_number(name) > 0);
    }
    CHECK(device_number(OL_DEVICE_INFO_SINGLE_FP_CONFIG) & OL_DEVICE_FP_CAPABILITY_FLAG_ROUND_TO_NEAREST);
    CHECK(!(device_number(OL_DEVICE_INFO_SINGLE_FP_CONFIG) & OL_DEVICE_FP_CAPABILITY_FLAG_SOFT_FLOAT));
    CHECK(backend != OL_PLATFORM_BACKEND_CUDA || device_number(OL_DEVICE_INFO_VENDOR_ID) == 0x10de);

    char uid[ROOM], other[ROOM];
    OK(olGetDeviceInfo(device, OL_DEVICE_INFO_UID, ROOM, uid));
    CHECK(device != host || strcmp(uid, "HOST") == 0);
    CHECK(backend != OL_PLATFORM_BACKEND_CUDA || (strncmp(uid, "CUDA-", 5) == 0 && strlen(uid) == 37));
    for (size_t i = 0; i < devices.count; i++) {
        OK(olGetDeviceInfo(devices.all[i], OL_DEVICE_INFO_UID, ROOM, other));
        CHECK((strcmp(uid, other) == 0) == (devices.all[i] == device));
    }
}

DEVICE_TEST(platform_queue_and_event_properties) {
    ol_platform_handle_t platform = (ol_platform_handle_t)device_number(OL_DEVICE_INFO_PLATFORM);
    for (ol_platform_info_t name = 0; name < OL_PLATFORM_INFO_BACKEND; name++)
        CHECK_PROPERTY(olGetPlatformInfo, platform, name, TEXT);
    CHECK_PROPERTY(olGetPlatformInfo, platform, OL_PLATFORM_INFO_BACKEND, sizeof backend);
    CHECK_REFUSALS(olGetPlatformInfo, platform, OL_PLATFORM_INFO_LAST, INVALID_NULL_HANDLE);

    CHECK_PROPERTY(olGetQueueInfo, queue, OL_QUEUE_INFO_DEVICE, sizeof device);
    CHECK_PROPERTY(olGetQueueInfo, queue, OL_QUEUE_INFO_EMPTY, sizeof(bool));
    CHECK_REFUSALS(olGetQueueInfo, queue, OL_QUEUE_INFO_LAST, INVALID_NULL_HANDLE);

    ol_event_handle_t event;
    OK(olCreateEvent(queue, &event));
    CHECK_PROPERTY(olGetEventInfo, event, OL_EVENT_INFO_QUEUE, sizeof queue);
    CHECK_PROPERTY(olGetEventInfo, event, OL_EVENT_INFO_IS_COMPLETE, sizeof(bool));
    CHECK_REFUSALS(olGetEventInfo, event, OL_EVENT_INFO_LAST, INVALID_NULL_HANDLE);
}

DEVICE_TEST(memory_and_symbol_properties) {
    void *memory = allocate(device, OL_ALLOC_TYPE_DEVICE, 1);
    for (ol_mem_info_t name = 0; name < OL_MEM_INFO_TYPE; name++)
        CHECK_PROPERTY(olGetMemInfo, memory, name, sizeof(void *));
    CHECK_PROPERTY(olGetMemInfo, memory, OL_MEM_INFO_TYPE, sizeof(ol_alloc_type_t));
    CHECK_REFUSALS(olGetMemInfo, memory, OL_MEM_INFO_LAST, INVALID_NULL_POINTER);

    ol_symbol_handle_t symbol;
    OK(olGetSymbol(test_program(), "counter", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &symbol));
    CHECK_PROPERTY(olGetSymbolInfo, symbol, OL_SYMBOL_INFO_KIND, sizeof(ol_symbol_kind_t));
    CHECK_PROPERTY(olGetSymbolInfo, symbol, OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS, sizeof(void *));
    CHECK_PROPERTY(olGetSymbolInfo, symbol, OL_SYMBOL_INFO_GLOBAL_VARIABLE_SIZE, sizeof(size_t));
    CHECK_REFUSALS(olGetSymbolInfo, symbol, OL_SYMBOL_INFO_LAST, INVALID_NULL_HANDLE);
}

static bool count_and_stop(ol_device_handle_t visited, void *calls) {
    CHECK(visited != NULL);
    ++*(int *)calls;
    return false;
}

TEST(iteration_is_stable_and_can_stop) {
    OK(olInit());
    Devices first = list_devices(), second = list_devices();
    CHECK(memcmp(&first, &second, sizeof first) == 0);
    CHECK(first.host == first.all[first.count - 1]);
    int calls = 0;
    OK(olIterateDevices(count_and_stop, &calls));
    CHECK(calls == 1);
    FAILS(INVALID_NULL_POINTER, olIterateDevices(NULL, NULL));
}
