/* The device, and the programs and memory of the running case. */
#include "harness.h"

#include <stdarg.h>

enum { MAX_PLATFORMS = 8, MAX_TEXT = 1 << 16, MAX_NAME = 256 };

cl_context context;
cl_command_queue queue;
unsigned novelty;

static cl_platform_id platform;
static cl_device_id device;
static cl_program program;

typedef enum { HOST_MEMORY, BUFFER, PROGRAM, KERNEL } Kind;

typedef struct Owned {
    Kind kind;
    void *object;
    struct Owned *older;
} Owned;

static Owned *owned;

void die(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vfprintf(stderr, format, values);
    va_end(values);
    fputs("\n", stderr);
    exit(EXIT_FAILURE);
}

void check(cl_int status, const char *call)
{
    if (status != CL_SUCCESS)
        die("%s failed with error %d", call, status);
}

void open_device(void)
{
    if (queue)
        return;
    cl_platform_id platforms[MAX_PLATFORMS] = {0};
    check(clGetPlatformIDs(MAX_PLATFORMS, platforms, NULL), "clGetPlatformIDs");
    for (int i = 0; i < MAX_PLATFORMS && platforms[i] && !platform; i++)
        if (clGetDeviceIDs(platforms[i], options.type, 1, &device, NULL) == CL_SUCCESS)
            platform = platforms[i];
    if (!platform)
        die("this driver has no device of that type");

    cl_int status;
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "clCreateCommandQueue");
}

void print_device(void)
{
    char name[MAX_NAME], version[MAX_NAME];
    check(clGetDeviceInfo(device, CL_DEVICE_NAME, MAX_NAME, name, NULL), "clGetDeviceInfo");
    check(clGetDeviceInfo(device, CL_DRIVER_VERSION, MAX_NAME, version, NULL), "clGetDeviceInfo");
    printf("%s\t%s\n", name, version);
}

static void *own(Kind kind, void *object)
{
    Owned *entry = malloc(sizeof *entry);
    if (!entry || !object)
        die("out of host memory");
    *entry = (Owned){kind, object, owned};
    owned = entry;
    return object;
}

void release_all(void)
{
    while (owned) {
        Owned *entry = owned;
        switch (entry->kind) {
        case HOST_MEMORY:
            free(entry->object);
            break;
        case BUFFER:
            check(clReleaseMemObject(entry->object), "clReleaseMemObject");
            break;
        case PROGRAM:
            check(clReleaseProgram(entry->object), "clReleaseProgram");
            break;
        case KERNEL:
            check(clReleaseKernel(entry->object), "clReleaseKernel");
            break;
        }
        owned = entry->older;
        free(entry);
    }
}

void *host(size_t bytes)
{
    return own(HOST_MEMORY, calloc(1, bytes));
}

cl_mem buffer(const void *data, size_t bytes)
{
    cl_int status;
    cl_mem made = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    check(status, "clCreateBuffer");
    const cl_uchar ones = CL_UCHAR_MAX;
    status = data ? clEnqueueWriteBuffer(queue, made, CL_FALSE, 0, bytes, data, 0, NULL, NULL)
                  : clEnqueueFillBuffer(queue, made, &ones, 1, 0, bytes, 0, NULL, NULL);
    check(status, "setting a new buffer");
    check(clFinish(queue), "clFinish");
    return own(BUFFER, made);
}

void *fetch(cl_mem from, size_t bytes)
{
    void *to = host(bytes);
    check(clEnqueueReadBuffer(queue, from, CL_TRUE, 0, bytes, to, 0, NULL, NULL),
          "clEnqueueReadBuffer");
    return to;
}

void build_text(const char *source)
{
    double start = clock_seconds();
    cl_int status;
    program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "clCreateProgramWithSource");
    own(PROGRAM, program);
    if (clBuildProgram(program, 0, NULL, NULL, NULL, NULL) != CL_SUCCESS) {
        char *log = host(MAX_TEXT + 1);
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, MAX_TEXT, log, NULL);
        die("the build failed:\n%s", log);
    }
    first_result_seconds += clock_seconds() - start;
}

void build(const char *name)
{
    char *path;
    if (asprintf(&path, "%s/%s.cl", options.kernels, name) < 0)
        die("out of host memory");
    FILE *file = fopen(own(HOST_MEMORY, path), "r");
    if (!file)
        die("cannot open %s: %m", path);

    char *source = host(2 * MAX_TEXT), *end = source;
    /* No range is this long, but no compiler can know that, so the number stays in the code. */
    if (novelty)
        end += sprintf(end,
                       "#define get_global_id(d) "
                       "(get_global_id(d) + (get_global_size(d) == %u))\n",
                       novelty);
    if (fread(end, 1, MAX_TEXT, file) == MAX_TEXT)
        die("%s is longer than %d bytes", path, MAX_TEXT - 1);
    fclose(file);
    build_text(source);
}

static cl_int set_argument(cl_kernel of, cl_uint index, char kind, va_list *values)
{
    switch (kind) {
    case 'm':
        return clSetKernelArg(of, index, sizeof(cl_mem), &(cl_mem){va_arg(*values, cl_mem)});
    case 'i':
        return clSetKernelArg(of, index, sizeof(int), &(int){va_arg(*values, int)});
    case 'f':
        return clSetKernelArg(of, index, sizeof(float), &(float){va_arg(*values, double)});
    case 'd':
        return clSetKernelArg(of, index, sizeof(double), &(double){va_arg(*values, double)});
    case 'l':
        return clSetKernelArg(of, index, va_arg(*values, int), NULL);
    default:
        die("`%c` is no kind of argument", kind);
    }
}

cl_kernel kernel(const char *name, const char *kinds, ...)
{
    double start = clock_seconds();
    cl_int status;
    cl_kernel made = clCreateKernel(program, name, &status);
    check(status, "clCreateKernel");

    va_list values;
    va_start(values, kinds);
    for (cl_uint index = 0; kinds[index]; index++)
        check(set_argument(made, index, kinds[index], &values), "clSetKernelArg");
    va_end(values);
    first_result_seconds += clock_seconds() - start;
    return own(KERNEL, made);
}
