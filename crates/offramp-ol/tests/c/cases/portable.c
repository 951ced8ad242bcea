/* SPIR-V, which runs on every device. */
#include "test.h"

enum { GROUP = 48, ITEMS = 2 * GROUP };

DEVICE_TEST(spirv_takes_a_packed_block_and_has_globals) {
    OWNED Image image = read_image("portable.spv");
    ol_program_handle_t program = NULL;
    bool valid;
    OK(olIsValidBinary(device, image.bytes, image.size - 8, &valid));
    CHECK(!valid);
    FAILS(INVALID_BINARY, olCreateProgram(device, image.bytes, image.size - 8, &program));
    OK(olIsValidBinary(device, image.bytes, image.size, &valid));
    CHECK(valid);
    OK(olCreateProgram(device, image.bytes, image.size, &program));
    void *launches = variable_address(program, "launches");
    CHECK(read_word(launches) == 5);

    ol_symbol_handle_t mixed = find_kernel(program, "portable_mixed");
    struct {
        char c;
        int *out;
        short s;
    } args = {3, allocate(device, OL_ALLOC_TYPE_DEVICE, 4), 1000};
    FAILS(INVALID_ARGUMENT, olLaunchKernel(NULL, device, mixed, &args, 17, &single));
    if (runs_generated_code()) {
        OK(olLaunchKernel(NULL, device, mixed, &args, 18, &single));
        OK(olLaunchKernel(NULL, device, mixed, &args, sizeof args, &single));
        CHECK(read_word(args.out) == 1003 && read_word(launches) == 7);
    }
    OK(olDestroyProgram(program));
}

DEVICE_TEST(spirv_gets_shared_memory_as_its_last_parameter) {
    ol_symbol_handle_t reverse = find_kernel(load_program(device, "portable.spv"), "portable_reverse");
    size_t best = 0;
    OK(olCalculateOptimalOccupancy(device, reverse, GROUP * 4, &best));
    CHECK(best > 0);
    if (!runs_generated_code())
        return;
    uint32_t *data = allocate(device, OL_ALLOC_TYPE_MANAGED, ITEMS * 4);
    for (uint32_t i = 0; i < ITEMS; i++)
        data[i] = i;
    ol_kernel_launch_size_args_t sizes = {1, {ITEMS / GROUP, 1, 1}, {GROUP, 1, 1}, GROUP * 4};
    OK(olLaunchKernel(NULL, device, reverse, &data, sizeof data, &sizes));
    for (uint32_t i = 0; i < ITEMS; i++)
        CHECK(data[i] == i / GROUP * GROUP + GROUP - 1 - i % GROUP);
}
