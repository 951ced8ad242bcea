/* Checked mode, which these cases turn on before the library starts. */
#include "test.h"

#include <stdio.h>
#include <unistd.h>

enum { WORDS = 4 };

static ol_result_t count_up(ol_symbol_handle_t kernel, uint32_t *out, uint32_t items) {
    ol_kernel_launch_size_args_t sizes = {1, {1, 1, 1}, {items, 1, 1}, 0};
    OK(olLaunchKernel(queue, device, kernel, &out, sizeof out, &sizes));
    return olSyncQueue(queue);
}

static void check_device(void) {
    /* Freed before any program exists, and so before anything has been checked. */
    uint32_t *freed = allocate(device, OL_ALLOC_TYPE_DEVICE, WORDS * 4);
    OK(olMemFree(freed));
    uint32_t *out = allocate(device, OL_ALLOC_TYPE_DEVICE, WORDS * 4);
    CHECK(out != freed);

    ol_symbol_handle_t kernel = find_kernel(load_program(device, "portable.spv"), "portable_iota");
    OK(olCreateQueue(device, &queue));
    FAILS_SAYING(BACKEND_FAILURE, "portable_iota", count_up(kernel, out, WORDS + 1));
    OK(olSyncQueue(queue));
    FAILS_SAYING(BACKEND_FAILURE, "freed", count_up(kernel, freed, 1));
    FAILS_SAYING(BACKEND_FAILURE, "null", count_up(kernel, NULL, 1));
    OK(count_up(kernel, out + 1, WORDS - 1));
    CHECK(read_word(out + WORDS - 1) == WORDS - 2);
}

TEST(checked_mode_reports_a_kernels_mistakes) {
    FILE *reports = tmpfile();
    dup2(fileno(reports), STDERR_FILENO);
    setenv("OFFRAMP_CHECK", "1", true);
    OK(olInit());
    devices = list_devices();
    host = devices.host;
    for (size_t i = 0; i < devices.count; i++) {
        device = devices.all[i];
        if (runs_generated_code())
            check_device();
    }
    OK(olShutDown());
    char report[4096] = "";
    CHECK(pread(fileno(reports), report, sizeof report - 1, 0) > 0 && strstr(report, "portable_iota"));
}
