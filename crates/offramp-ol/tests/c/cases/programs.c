/* Programs, symbols and launches. */
#include "test.h"

static const struct {
    const char *name;
    ol_platform_backend_t backend;
} images[] = {
    {"nvidia.cubin", OL_PLATFORM_BACKEND_CUDA},  {"nvidia.ptx", OL_PLATFORM_BACKEND_CUDA},
    {"nvidia.fatbin", OL_PLATFORM_BACKEND_CUDA}, {"amd.hsaco", OL_PLATFORM_BACKEND_AMDGPU},
    {"amd.bundle", OL_PLATFORM_BACKEND_AMDGPU},  {"host.so", OL_PLATFORM_BACKEND_HOST},
};

static bool is_valid(const void *bytes, size_t size) {
    bool valid;
    OK(olIsValidBinary(device, bytes, size, &valid));
    return valid;
}

static void check_refused(const void *bytes, size_t size, const char *saying) {
    ol_program_handle_t program = NULL;
    CHECK(!is_valid(bytes, size));
    FAILS_SAYING(INVALID_BINARY, saying, olCreateProgram(device, bytes, size, &program));
    CHECK(program == NULL);
}

static void check_mixed(ol_program_handle_t program, size_t size) {
    struct {
        char c;
        int *out;
        short s;
    } args;
    memset(&args, -1, sizeof args);
    args.c = 3;
    args.out = allocate(device, OL_ALLOC_TYPE_DEVICE, 4);
    args.s = 1000 + size;
    OK(olLaunchKernel(NULL, device, find_kernel(program, "mixed"), &args, size, &single));
    CHECK(read_word(args.out) == 1003 + size);
}

DEVICE_TEST(every_format_of_the_device_loads) {
    for (size_t i = 0; i < COUNT(images); i++) {
        if (images[i].backend != backend)
            continue;
        OWNED Image image = read_image(images[i].name);
        OWNED char *copy = calloc(image.size + 2, 1);
        char *unaligned = memcpy(copy + 1, image.bytes, image.size);
        ol_program_handle_t program;
        CHECK(is_valid(unaligned, image.size));
        OK(olCreateProgram(device, unaligned, image.size, &program));
        memset(unaligned, 0, image.size);
        check_mixed(program, 24);
        OK(olDestroyProgram(program));
    }
}

DEVICE_TEST(other_binaries_are_refused) {
    check_refused("junk", 0, "empty");
    check_refused("junk", 5, "junk");
    for (size_t i = 0; i < COUNT(images); i++) {
        OWNED Image image = read_image(images[i].name);
        if (images[i].backend != backend)
            check_refused(image.bytes, image.size, "this device is");
    }
    ol_program_handle_t program;
    bool valid;
    FAILS(INVALID_NULL_HANDLE, olCreateProgram(NULL, "junk", 4, &program));
    FAILS(INVALID_NULL_POINTER, olCreateProgram(device, NULL, 4, &program));
    FAILS(INVALID_NULL_POINTER, olCreateProgram(device, "junk", 4, NULL));
    FAILS(INVALID_NULL_HANDLE, olIsValidBinary(NULL, "junk", 4, &valid));
    FAILS(INVALID_NULL_POINTER, olIsValidBinary(device, NULL, 4, &valid));
    FAILS(INVALID_NULL_POINTER, olIsValidBinary(device, "junk", 4, NULL));
    FAILS(INVALID_NULL_HANDLE, olDestroyProgram(NULL));
}

DEVICE_TEST(bitcode_loads_on_its_own_kind_of_gpu) {
    OWNED Image nvidia = read_image("nvidia.bc"), amd = read_image("amd.bc");
    if (backend != OL_PLATFORM_BACKEND_CUDA)
        check_refused(nvidia.bytes, nvidia.size, "");
    if (backend != OL_PLATFORM_BACKEND_AMDGPU)
        check_refused(amd.bytes, amd.size, "");
    if (device != host) {
        ol_program_handle_t program =
            load_program(device, backend == OL_PLATFORM_BACKEND_CUDA ? "nvidia.bc" : "amd.bc");
        check_mixed(program, 24);
        CHECK(read_word(variable_address(program, "order")) == 12);
    }
}

DEVICE_TEST(a_truncated_binary_is_refused) {
    OWNED Image image = read_image(native_image(backend));
    check_refused(image.bytes, image.size / 2, "truncated");
    check_refused(image.bytes, image.size - 1, "truncated");
}

DEVICE_TEST(symbols_are_found_by_name_and_kind) {
    ol_program_handle_t program = test_program();
    ol_symbol_handle_t kernel = find_kernel(program, "iota"), symbol = NULL;
    CHECK(find_kernel(program, "iota") == kernel);
    FAILS(NOT_FOUND, olGetSymbol(program, "absent", OL_SYMBOL_KIND_KERNEL, &symbol));
    FAILS(NOT_FOUND, olGetSymbol(program, "\xff", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &symbol));
    FAILS(NOT_FOUND, olGetSymbol(program, "counter", OL_SYMBOL_KIND_KERNEL, &symbol));
    FAILS(INVALID_ENUMERATION, olGetSymbol(program, "iota", OL_SYMBOL_KIND_LAST, &symbol));
    FAILS(INVALID_NULL_HANDLE, olGetSymbol(NULL, "iota", OL_SYMBOL_KIND_KERNEL, &symbol));
    FAILS(INVALID_NULL_POINTER, olGetSymbol(program, NULL, OL_SYMBOL_KIND_KERNEL, &symbol));
    FAILS(INVALID_NULL_POINTER, olGetSymbol(program, "iota", OL_SYMBOL_KIND_KERNEL, NULL));
    CHECK(symbol == NULL);

    size_t size;
    ol_symbol_kind_t kind;
    OK(olGetSymbol(program, "zeroed", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &symbol));
    OK(olGetSymbolInfo(symbol, OL_SYMBOL_INFO_KIND, sizeof kind, &kind));
    OK(olGetSymbolInfo(symbol, OL_SYMBOL_INFO_GLOBAL_VARIABLE_SIZE, sizeof size, &size));
    CHECK(kind == OL_SYMBOL_KIND_GLOBAL_VARIABLE && size == 64);
    OK(olGetSymbolInfo(kernel, OL_SYMBOL_INFO_KIND, sizeof kind, &kind));
    CHECK(kind == OL_SYMBOL_KIND_KERNEL);
    FAILS(SYMBOL_KIND, olGetSymbolInfo(kernel, OL_SYMBOL_INFO_GLOBAL_VARIABLE_SIZE, sizeof size, &size));
    FAILS(SYMBOL_KIND, olGetSymbolInfoSize(kernel, OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS, &size));
    FAILS(SYMBOL_KIND, olLaunchKernel(queue, device, symbol, NULL, 0, &single));
    FAILS(SYMBOL_KIND, olCalculateOptimalOccupancy(device, symbol, 0, &size));
}

DEVICE_TEST(each_load_has_its_own_globals) {
    ol_program_handle_t first = test_program(), second = test_program();
    void *counter = variable_address(first, "counter");
    uint32_t value = 40;
    size_t size;
    CHECK(read_word(counter) == 5 && read_word(variable_address(first, "zeroed")) == 0);
    OK(olMemcpy(NULL, counter, device, &value, host, sizeof value));
    OK(olLaunchKernel(NULL, device, find_kernel(first, "bump"), NULL, 0, &single));
    CHECK(read_word(counter) == 41 && read_word(variable_address(second, "counter")) == 5);
    FAILS(NOT_FOUND, olGetMemInfoSize(counter, OL_MEM_INFO_SIZE, &size));
}

/* Work that another case had left on the device would put the destructors off. */
LONE_DEVICE_TEST(constructors_and_destructors_run_by_priority) {
    ol_program_handle_t program = test_program();
    CHECK(read_word(variable_address(program, "order")) == 12);
    uint32_t *digits = allocate(device, OL_ALLOC_TYPE_HOST, 4);
    *digits = 0;
    OK(olMemcpy(NULL, variable_address(program, "farewell"), device, &digits, host, sizeof digits));
    OK(olLaunchKernel(queue, device, find_kernel(program, "empty"), NULL, 0, &single));
    OK(olSyncQueue(queue));
    OK(olDestroyProgram(program));
    CHECK(*digits == 12);
}

DEVICE_TEST(all_three_axes_count) {
    ol_kernel_launch_size_args_t sizes = {1, {4, 3, 2}, {5, 3, 2}, 0};
    size_t items = 20 * 9 * 4;
    for (ol_alloc_type_t type = 0; type < OL_ALLOC_TYPE_LAST; type++) {
        uint32_t *out = allocate(device, type, items * 4), result[items];
        OK(olLaunchKernel(queue, device, find_kernel(test_program(), "iota"), &out, sizeof out, &sizes));
        OK(olMemcpy(queue, result, host, out, device, sizeof result));
        OK(olSyncQueue(queue));
        for (size_t i = 0; i < items; i++)
            CHECK(result[i] == i && (type == OL_ALLOC_TYPE_DEVICE || out[i] == i));
    }
}

DEVICE_TEST(tail_padding_is_optional) {
    ol_program_handle_t program = test_program();
    check_mixed(program, 18);
    check_mixed(program, 24);
}

DEVICE_TEST(dynamic_shared_memory_and_occupancy) {
    ol_program_handle_t program = test_program();
    ol_symbol_handle_t reverse = find_kernel(program, "reverse");
    size_t items = 0;
    OK(olCalculateOptimalOccupancy(device, reverse, 4, &items));
    CHECK(items > 0);
    ol_kernel_launch_size_args_t sizes = {1, {1, 1, 1}, {items, 1, 1}, items * 4};
    uint32_t *data = allocate(device, OL_ALLOC_TYPE_DEVICE, items * 4);
    OK(olLaunchKernel(NULL, device, find_kernel(program, "iota"), &data, sizeof data, &sizes));
    OK(olLaunchKernel(NULL, device, reverse, &data, sizeof data, &sizes));
    CHECK(read_word(data) == items - 1 && read_word(data + items - 1) == 0);

    FAILS(INVALID_NULL_HANDLE, olCalculateOptimalOccupancy(NULL, reverse, 0, &items));
    FAILS(INVALID_NULL_HANDLE, olCalculateOptimalOccupancy(device, NULL, 0, &items));
    FAILS(INVALID_NULL_POINTER, olCalculateOptimalOccupancy(device, reverse, 0, NULL));
}

DEVICE_TEST(launches_check_their_arguments) {
    ol_symbol_handle_t empty = find_kernel(test_program(), "empty");
    FAILS(INVALID_NULL_HANDLE, olLaunchKernel(queue, NULL, empty, NULL, 0, &single));
    FAILS(INVALID_NULL_HANDLE, olLaunchKernel(queue, device, NULL, NULL, 0, &single));
    FAILS(INVALID_NULL_POINTER, olLaunchKernel(queue, device, empty, NULL, 0, NULL));
    for (size_t i = 0; i < devices.count; i++)
        if (devices.all[i] != device)
            FAILS(INVALID_DEVICE, olLaunchKernel(queue, devices.all[i], empty, NULL, 0, &single));
}
