/* The test harness. `main.c` says how the cases are run. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "support.h"

/* A case that starts with the library not yet initialised. */
#define TEST(name) DEFINE_CASE(name, BEFORE_INIT)

/* A case that runs on each device, with the variables below set. */
#define DEVICE_TEST(name) DEFINE_CASE(name, ON_DEVICE)

/* The same for a case that cannot share its process. */
#define LONE_DEVICE_TEST(name) DEFINE_CASE(name, ALONE_ON_DEVICE)

extern Devices devices;
extern ol_device_handle_t device, host;
extern ol_platform_backend_t backend;
extern ol_queue_handle_t queue;

/* These mark the case as failed, and go on. */
#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define FAILS(code, call) FAILS_SAYING(code, "", call)
#define FAILS_SAYING(code, text, call) check_error(call, OL_ERRC_##code, text, #call, __FILE__, __LINE__)

/* Frees a pointer from `malloc`, or an Image, when its variable goes out of scope. */
#define OWNED __attribute__((cleanup(free_owned)))
static inline void free_owned(void *variable) { free(*(char **)variable); }

/* The test kernels, loaded on `device`. */
ol_program_handle_t test_program(void);

void *variable_address(ol_program_handle_t program, const char *name);

/* A 32-bit value in the memory of `device`. */
uint32_t read_word(const void *address);

/* False, with a note, on the HIP stand-in, which runs only kernels that it has a host build of. */
bool runs_generated_code(void);

/* Whether a check of this process has failed. */
bool has_failed(void);

/* The number in an environment variable, if that is set. */
unsigned long setting(const char *name, unsigned long otherwise);

/* The monotonic clock, for a case to see that one of the library's time limits has run out. */
double seconds_now(void);

typedef enum { BEFORE_INIT, ON_DEVICE, ALONE_ON_DEVICE } CaseKind;

#define DEFINE_CASE(name, kind)                                                                    \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void) {                                    \
        add_case(#name, name, kind);                                                               \
    }                                                                                              \
    static void name(void)

void add_case(const char *name, void (*body)(void), CaseKind kind);
void check(bool holds, const char *condition, const char *file, int line);
void check_error(ol_result_t result, ol_errc_t code, const char *text, const char *call,
                 const char *file, int line);
