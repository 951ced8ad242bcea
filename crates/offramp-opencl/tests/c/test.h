/* A client of the driver. Each case runs once on every device, with a fresh context and queue. */
#ifndef TEST_H
#define TEST_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

extern cl_platform_id platform;
extern cl_device_id device;
extern cl_context context;
extern cl_command_queue queue;

/* A case that hangs ends the process after this long. */
enum { SECONDS_PER_CASE = 120 };

/* What a case needs. One that cannot have it says that it was skipped. */
enum need { NOTHING, KERNELS, TWO_DEVICES, LARGE_BUFFERS };
#define LARGE_BUFFER_BYTES (((size_t)4 << 30) + 4096)

void add_case(const char *name, enum need need, void (*run)(void));

static inline void expect_equal(long long found, long long wanted, const char *what,
                                const char *file, int line)
{
    if (found != wanted) {
        fprintf(stderr, "%s:%d: %s is %lld, not %lld\n", file, line, what, found, wanted);
        exit(1);
    }
}

#define CASE(name, need) \
    static void name(void); \
    __attribute__((constructor)) static void add_##name(void) { add_case(#name, need, name); } \
    static void name(void)

#define EQUAL(found, wanted) \
    expect_equal((long long)(found), (long long)(wanted), #found, __FILE__, __LINE__)
#define CHECK(condition) EQUAL(!!(condition), 1)
#define OK(call) EQUAL(call, CL_SUCCESS)

/* Calls a function whose last parameter is `errcode_ret`, and checks that. */
#define MAKE(function, ...) \
    ({ \
        cl_int status_ = 1; \
        __auto_type made_ = function(__VA_ARGS__, &status_); \
        expect_equal(status_, CL_SUCCESS, #function, __FILE__, __LINE__); \
        made_; \
    })
#define REFUSED(code, function, ...) \
    do { \
        cl_int status_ = 1; \
        CHECK(function(__VA_ARGS__, &status_) == NULL); \
        expect_equal(status_, code, #function, __FILE__, __LINE__); \
    } while (0)

/* The answer to a query whose size is that of `type`. */
#define INFO(type, function, ...) \
    ({ \
        type value_; \
        size_t size_ = 0; \
        OK(function(__VA_ARGS__, sizeof value_, &value_, &size_)); \
        EQUAL(size_, sizeof value_); \
        value_; \
    })
/* The answer to a query for a string. It lasts until the next one. */
#define TEXT(function, ...) \
    ({ \
        OK(function(__VA_ARGS__, sizeof text_answer, text_answer, NULL)); \
        text_answer; \
    })
extern char text_answer[1 << 14];

/* The last three arguments of a command that waits for no event and gives none. */
#define UNORDERED 0, NULL, NULL

/* Version 0.9.8 of cl_khr_command_buffer, which is newer than some distributions' headers. */
typedef void *CreateCommands(cl_uint, const cl_command_queue *, const cl_properties *, cl_int *);
typedef cl_int UseCommands(void *);
typedef cl_int EnqueueCommands(cl_uint, cl_command_queue *, void *, cl_uint, const cl_event *,
                               cl_event *);
/* The first and the last parameters of a function that records a command. */
#define RECORDER void *, cl_command_queue, const cl_properties *
#define POINTS cl_uint, const cl_uint *, cl_uint *, void **
typedef cl_int Launch(RECORDER, cl_kernel, cl_uint, const size_t *, const size_t *, const size_t *,
                      POINTS);
#define FUNCTION(type, name) ((type *)clGetExtensionFunctionAddressForPlatform(platform, name))
/* Adds a command to the variable `commands`. */
#define RECORD(type, name, ...) \
    OK(FUNCTION(type, name)(commands, NULL, NULL, __VA_ARGS__, 0, NULL, NULL, NULL))

int runs_kernels(cl_device_id candidate);
cl_command_queue queue_with(cl_command_queue_properties flags);
/* A buffer of `count` ints that hold their indices. */
cl_mem iota(size_t count);
int read_int(cl_command_queue from, cl_mem buffer, size_t index);
cl_int status_of(cl_event event);
cl_program from_source(const char *source);
/* The one kernel of `source`, which must be called `k`. */
cl_kernel kernel_of(const char *source, const char *options);
void set_buffer(cl_kernel kernel, cl_uint index, cl_mem buffer);
void launch(cl_kernel kernel, size_t items);
/* A file of the folder that the client was given. The caller frees it. */
unsigned char *read_file(const char *name, size_t *size);
/* Waits for a callback to raise `counter` to `value`. */
void await(atomic_int *counter, int value);

#endif
