/*
 * Usage: api-test KERNEL_DIRECTORY [DEVICE_INDEX]
 *
 * Each case runs in a process of its own, so a crash costs only that case.
 *
 * API_TEST_TOGETHER has a device's cases share one process, which valgrind translates only once.
 * API_TEST_SECONDS sets how long a case may take before it counts as hung.
 * API_TEST_CASE keeps to the cases whose names contain it.
 */
#include "test.h"

#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MAX_CASES = 128, NO_DEVICE = -1, DEFAULT_SECONDS = 60 };

typedef struct {
    const char *name;
    void (*body)(void);
    CaseKind kind;
} Case;

static Case cases[MAX_CASES];
static size_t case_count;
static _Atomic bool failed;

Devices devices;
ol_device_handle_t device, host;
ol_platform_backend_t backend;
ol_queue_handle_t queue;

void add_case(const char *name, void (*body)(void), CaseKind kind) {
    const char *wanted = getenv("API_TEST_CASE");
    if (wanted && !strstr(name, wanted))
        return;
    if (case_count == MAX_CASES)
        abort();
    cases[case_count++] = (Case){name, body, kind};
}

void check(bool holds, const char *condition, const char *file, int line) {
    if (!holds) {
        printf("    %s:%d: %s is false\n", file, line, condition);
        failed = true;
    }
}

void check_error(ol_result_t result, ol_errc_t code, const char *text, const char *call,
                 const char *file, int line) {
    if (result && result->Code == code && *result->Details && strstr(result->Details, text))
        return;
    printf("    %s:%d: %s gave %d (%s), not %d (%s)\n", file, line, call, result ? result->Code : 0,
           result ? result->Details : "success", code, text);
    failed = true;
}

ol_program_handle_t test_program(void) { return load_program(device, native_image(backend)); }

void *variable_address(ol_program_handle_t program, const char *name) {
    ol_symbol_handle_t symbol;
    void *address;
    OK(olGetSymbol(program, name, OL_SYMBOL_KIND_GLOBAL_VARIABLE, &symbol));
    OK(olGetSymbolInfo(symbol, OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS, sizeof address, &address));
    return address;
}

uint32_t read_word(const void *address) {
    uint32_t word;
    OK(olMemcpy(NULL, &word, host, address, device, sizeof word));
    return word;
}

bool runs_generated_code(void) {
    char name[256];
    OK(olGetDeviceInfo(device, OL_DEVICE_INFO_PRODUCT_NAME, sizeof name, name));
    bool stand_in = strstr(name, "HIP test double");
    if (stand_in)
        puts("    launches skipped on the HIP stand-in");
    return !stand_in;
}

bool has_failed(void) { return failed; }

unsigned long setting(const char *name, unsigned long otherwise) {
    const char *text = getenv(name);
    return text ? strtoul(text, NULL, 10) : otherwise;
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static void run(const Case *test, int index) {
    alarm(setting("API_TEST_SECONDS", DEFAULT_SECONDS));
    if (test->kind == BEFORE_INIT) {
        test->body();
        return;
    }
    OK(olInit());
    devices = list_devices();
    device = devices.all[index];
    host = devices.host;
    backend = backend_of(device);
    OK(olCreateQueue(device, &queue));
    test->body();
    OK(olShutDown());
}

static int processes, passed;

/* Waits for the process that runs `what`, and says how it ended. */
static void report(const char *what) {
    int status;
    wait(&status);
    const char *verdict = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : status ? "FAILED" : "ok";
    printf("%s: %s\n", what, verdict);
    processes++;
    passed += status == 0;
}

static void run_apart(CaseKind kind, int index) {
    for (const Case *test = cases; test < cases + case_count; test++) {
        if (test->kind != kind)
            continue;
        if (fork() == 0) {
            run(test, index);
            exit(failed);
        }
        report(test->name);
    }
}

/* Stops at the first case that fails. */
static void run_together(CaseKind kind, int index) {
    if (fork() == 0) {
        for (const Case *test = cases; test < cases + case_count && !failed; test++) {
            if (test->kind != kind)
                continue;
            run(test, index);
            printf("%s: %s\n", test->name, failed ? "FAILED" : "ok");
        }
        exit(failed);
    }
    report("the shared process");
}

/* Asks a child process, because a GPU driver that has started does not survive `fork`. */
static int count_devices(void) {
    if (fork() == 0)
        exit(olInit() ? 0 : list_devices().count);
    int status;
    wait(&status);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    int count = count_devices(), first = argc > 2 ? atoi(argv[2]) : 0;
    if (argc < 2 || first < 0 || first >= count) {
        fprintf(stderr, "usage: api-test KERNEL_DIRECTORY [DEVICE_INDEX below %d]\n", count);
        return 2;
    }
    kernel_directory = argv[1];
    run_apart(BEFORE_INIT, NO_DEVICE);
    for (int index = first, end = argc > 2 ? first + 1 : count; index < end; index++) {
        printf("== device %d of %d\n", index, count);
        if (getenv("API_TEST_TOGETHER"))
            run_together(ON_DEVICE, index);
        else
            run_apart(ON_DEVICE, index);
        run_apart(ALONE_ON_DEVICE, index);
    }
    printf("%d of %d passed\n", passed, processes);
    return processes == 0 || passed != processes;
}
