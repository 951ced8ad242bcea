/* What the test program and the benchmark share. */
#pragma once

#include <stdbool.h>

#include <offload/OffloadAPI.h>

#ifdef TWINS
#define CODE_LOCATION (__LINE__ % 2 ? NULL : &(ol_code_location_t){__func__, __FILE__, __LINE__, 1})
#include "twins.h"
#endif

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Ends the process unless a call succeeds. */
#define OK(call) require_success(call, #call, __FILE__, __LINE__)
void require_success(ol_result_t result, const char *call, const char *file, int line);

typedef struct {
    ol_device_handle_t all[16];
    size_t count;
    ol_device_handle_t host;
} Devices;

Devices list_devices(void);
ol_platform_backend_t backend_of(ol_device_handle_t device);

/* The directory that build.sh filled. */
extern const char *kernel_directory;

typedef struct {
    char *bytes;
    size_t size;
} Image;

Image read_image(const char *name);

/* The file name of the test kernels in the backend's own format. */
const char *native_image(ol_platform_backend_t backend);

ol_program_handle_t load_program(ol_device_handle_t device, const char *name);
ol_symbol_handle_t find_kernel(ol_program_handle_t program, const char *name);
void *allocate(ol_device_handle_t device, ol_alloc_type_t type, size_t size);

/* One group of one work-item. */
extern const ol_kernel_launch_size_args_t single;
