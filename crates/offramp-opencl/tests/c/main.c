/* Usage: client FOLDER [PART-OF-A-NAME] */
#include "test.h"

#include <unistd.h>

cl_platform_id platform;
cl_device_id device;
cl_context context;
cl_command_queue queue;
char text_answer[1 << 14];

static struct {
    const char *name;
    enum need need;
    void (*run)(void);
} cases[128];
static size_t case_count;
static const char *folder;

void add_case(const char *name, enum need need, void (*run)(void))
{
    CHECK(case_count < COUNT(cases));
    cases[case_count].name = name;
    cases[case_count].need = need;
    cases[case_count++].run = run;
}

int runs_kernels(cl_device_id candidate)
{
    return !strstr(TEXT(clGetDeviceInfo, candidate, CL_DEVICE_NAME), "test double");
}

cl_command_queue queue_with(cl_command_queue_properties flags)
{
    return MAKE(clCreateCommandQueue, context, device, flags);
}

cl_mem iota(size_t count)
{
    int *data = malloc(count * sizeof *data);
    for (size_t i = 0; i < count; i++)
        data[i] = (int)i;
    cl_mem buffer = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, count * sizeof *data, data);
    free(data);
    return buffer;
}

int read_int(cl_command_queue from, cl_mem buffer, size_t index)
{
    int value = -1;
    OK(clEnqueueReadBuffer(from, buffer, CL_TRUE, index * 4, 4, &value, UNORDERED));
    return value;
}

cl_int status_of(cl_event event)
{
    return INFO(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

cl_program from_source(const char *source)
{
    return MAKE(clCreateProgramWithSource, context, 1, &source, NULL);
}

cl_kernel kernel_of(const char *source, const char *options)
{
    cl_program program = from_source(source);
    cl_int status = clBuildProgram(program, 0, NULL, options, NULL, NULL);
    if (status != CL_SUCCESS)
        fputs(TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG), stderr);
    OK(status);
    cl_kernel kernel = MAKE(clCreateKernel, program, "k");
    OK(clReleaseProgram(program));
    return kernel;
}

void set_buffer(cl_kernel kernel, cl_uint index, cl_mem buffer)
{
    OK(clSetKernelArg(kernel, index, sizeof buffer, &buffer));
}

void launch(cl_kernel kernel, size_t items)
{
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, UNORDERED));
}

unsigned char *read_file(const char *name, size_t *size)
{
    enum { LIMIT = 1 << 16 };
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "rb");
    CHECK(file);
    unsigned char *bytes = malloc(LIMIT);
    *size = fread(bytes, 1, LIMIT, file);
    fclose(file);
    return bytes;
}

void await(atomic_int *counter, int value)
{
    while (*counter < value)
        usleep(100);
    EQUAL(*counter, value);
}

static const char *obstacle(enum need need, cl_uint device_count)
{
    if (need == TWO_DEVICES && device_count < 2)
        return "there is one device";
    if (need == LARGE_BUFFERS &&
        INFO(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE) < LARGE_BUFFER_BYTES)
        return "the device has too little memory";
    if (need == KERNELS && !runs_kernels(device))
        return "the test double runs no portable kernels";
    return NULL;
}

int main(int argc, char **argv)
{
    cl_device_id devices[16];
    cl_uint count;
    CHECK(argc > 1);
    folder = argv[1];
    setvbuf(stdout, NULL, _IOLBF, 0);
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, COUNT(devices), devices, &count));
    for (cl_uint d = 0; d < count && d < COUNT(devices); d++) {
        device = devices[d];
        printf("%s\n", TEXT(clGetDeviceInfo, device, CL_DEVICE_NAME));
        for (size_t c = 0; c < case_count; c++) {
            if (argc > 2 && !strstr(cases[c].name, argv[2]))
                continue;
            const char *reason = obstacle(cases[c].need, count);
            if (reason) {
                printf("  %s: skipped, %s\n", cases[c].name, reason);
                continue;
            }
            alarm(SECONDS_PER_CASE);
            context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
            queue = queue_with(0);
            cases[c].run();
            OK(clFinish(queue));
            OK(clReleaseCommandQueue(queue));
            OK(clReleaseContext(context));
            printf("  %s: ok\n", cases[c].name);
        }
    }
    return 0;
}
