#include "support.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

const char *kernel_directory;
const ol_kernel_launch_size_args_t single = {1, {1, 1, 1}, {1, 1, 1}, 0};

void require_success(ol_result_t result, const char *call, const char *file, int line) {
    if (result) {
        printf("    %s:%d: %s gave error %d: %s\n", file, line, call, result->Code, result->Details);
        exit(1);
    }
}

static bool add_device(ol_device_handle_t device, void *data) {
    Devices *devices = data;
    if (backend_of(device) == OL_PLATFORM_BACKEND_HOST)
        devices->host = device;
    devices->all[devices->count++] = device;
    return devices->count < COUNT(devices->all);
}

Devices list_devices(void) {
    Devices devices = {0};
    OK(olIterateDevices(add_device, &devices));
    return devices;
}

ol_platform_backend_t backend_of(ol_device_handle_t device) {
    ol_platform_handle_t platform;
    ol_platform_backend_t backend;
    OK(olGetDeviceInfo(device, OL_DEVICE_INFO_PLATFORM, sizeof platform, &platform));
    OK(olGetPlatformInfo(platform, OL_PLATFORM_INFO_BACKEND, sizeof backend, &backend));
    return backend;
}

Image read_image(const char *name) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", kernel_directory, name);
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        exit(1);
    }
    fseek(file, 0, SEEK_END);
    size_t size = ftell(file);
    rewind(file);
    Image image = {malloc(size), 0};
    image.size = fread(image.bytes, 1, size, file);
    fclose(file);
    return image;
}

const char *native_image(ol_platform_backend_t backend) {
    switch (backend) {
    case OL_PLATFORM_BACKEND_CUDA:
        return "nvidia.cubin";
    case OL_PLATFORM_BACKEND_AMDGPU:
        return "amd.hsaco";
    default:
        return "host.so";
    }
}

ol_program_handle_t load_program(ol_device_handle_t device, const char *name) {
    Image image = read_image(name);
    ol_program_handle_t program;
    OK(olCreateProgram(device, image.bytes, image.size, &program));
    free(image.bytes);
    return program;
}

ol_symbol_handle_t find_kernel(ol_program_handle_t program, const char *name) {
    ol_symbol_handle_t kernel;
    OK(olGetSymbol(program, name, OL_SYMBOL_KIND_KERNEL, &kernel));
    return kernel;
}

void *allocate(ol_device_handle_t device, ol_alloc_type_t type, size_t size) {
    void *memory;
    OK(olMemAlloc(device, type, size, &memory));
    return memory;
}
