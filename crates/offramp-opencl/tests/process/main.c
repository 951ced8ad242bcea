/* The driver as a guest in a process. Usage: process LIBRARY SCENARIO
 *
 * LIBRARY is the driver or the loader. It is opened here, so that a scenario can fork before that,
 * or close it. */
#include "../c/test.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ITEMS = 64, MOST_PLATFORMS = 16, MOST_DEVICES = 16, FORKS = 20 };
/* How long a `fork` waits for the driver's work on other threads. */
enum { PATIENCE_SECONDS = 5 };

static const char *library_name;
static void *library;
#define CL(function) ((__typeof__(&function))dlsym(library, #function))

static void open_library(void)
{
    library = dlopen(library_name, RTLD_NOW);
    CHECK(library);
}

/* A kernel that adds `rounds` to each word of a buffer, one at a time. */
struct job {
    cl_context context;
    cl_command_queue queue;
    cl_kernel kernel;
    cl_mem buffer;
    cl_ulong total;
};

/* Gives the job a new queue, and a new buffer of zeros. */
static void equip(struct job *job, cl_device_id chosen)
{
    cl_ulong zeros[ITEMS] = {0};
    job->queue = MAKE(CL(clCreateCommandQueue), job->context, chosen, 0);
    job->buffer = MAKE(CL(clCreateBuffer), job->context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros);
    job->total = 0;
    OK(CL(clSetKernelArg)(job->kernel, 0, sizeof job->buffer, &job->buffer));
}

static struct job start_on(cl_device_id chosen)
{
    const char *source = "kernel void k(global volatile ulong *p, ulong rounds) {"
                         "  while (rounds--) p[get_global_id(0)] += 1; }";
    struct job job = {.context = MAKE(CL(clCreateContext), NULL, 1, &chosen, NULL, NULL)};
    cl_program program = MAKE(CL(clCreateProgramWithSource), job.context, 1, &source, NULL);
    OK(CL(clBuildProgram)(program, 0, NULL, "", NULL, NULL));
    job.kernel = MAKE(CL(clCreateKernel), program, "k");
    equip(&job, chosen);
    return job;
}

static cl_device_id first_device(cl_device_type type)
{
    cl_platform_id only;
    cl_device_id first;
    OK(CL(clGetPlatformIDs)(1, &only, NULL));
    OK(CL(clGetDeviceIDs)(only, type, 1, &first, NULL));
    return first;
}

static struct job start(void)
{
    return start_on(first_device(CL_DEVICE_TYPE_CPU));
}

static cl_int enqueue(struct job *job, cl_ulong rounds, cl_event *event)
{
    const size_t items = ITEMS;
    job->total += rounds;
    OK(CL(clSetKernelArg)(job->kernel, 1, sizeof rounds, &rounds));
    return CL(clEnqueueNDRangeKernel)(job->queue, job->kernel, 1, NULL, &items, NULL, 0, NULL,
                                      event);
}

static void work(struct job *job)
{
    cl_ulong words[ITEMS];
    OK(enqueue(job, 3, NULL));
    OK(CL(clEnqueueReadBuffer)(job->queue, job->buffer, CL_TRUE, 0, sizeof words, words,
                               UNORDERED));
    for (int i = 0; i < ITEMS; i++)
        EQUAL(words[i], job->total);
}

static void work_afresh(void)
{
    struct job job = start();
    work(&job);
}

static void count(cl_event event, cl_int status, void *counter)
{
    (void)event;
    EQUAL(status, CL_COMPLETE);
    ++*(atomic_int *)counter;
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

/* Runs `body` in a child, which must end well. A `fork` that ran out of patience promises less. */
static void in_child(void (*body)(void))
{
    int status;
    double began = seconds_now();
    pid_t child = fork();
    if (!child) {
        alarm(SECONDS_PER_CASE);
        if (seconds_now() - began < PATIENCE_SECONDS)
            body();
        exit(0);
    }
    EQUAL(waitpid(child, &status, 0), child);
    EQUAL(status, 0);
}

static void exit_with_work_in_flight(void)
{
    static atomic_int called;
    cl_event endless;
    open_library();
    struct job job = start();
    work(&job);
    OK(enqueue(&job, UINT64_MAX, &endless));
    OK(CL(clSetEventCallback)(endless, CL_COMPLETE, count, &called));
    cl_event never = MAKE(CL(clCreateUserEvent), job.context);
    OK(CL(clEnqueueBarrierWithWaitList)(job.queue, 1, &never, NULL));
    OK(CL(clReleaseMemObject)(job.buffer));
    OK(CL(clReleaseCommandQueue)(job.queue));
    usleep(20000);
    EQUAL(called, 0);
}

static void close_with_work_in_flight(void)
{
    static atomic_int called;
    cl_event event;
    open_library();
    struct job job = start();
    OK(enqueue(&job, 1 << 18, &event));
    OK(CL(clSetEventCallback)(event, CL_COMPLETE, count, &called));
    EQUAL(dlclose(library), 0);
    while (!called)
        usleep(1000);
    open_library();
    work(&job);
    work_afresh();
    EQUAL(dlclose(library), 0);
}

static void fork_before_first_use(void)
{
    open_library();
    in_child(work_afresh);
    work_afresh();
}

static struct job inherited;
static char reason[1024];
static atomic_int stops;

static void replace_the_parents_queue(void)
{
    EQUAL(enqueue(&inherited, 1, NULL), CL_OUT_OF_RESOURCES);
    EQUAL(CL(clFinish)(inherited.queue), CL_OUT_OF_RESOURCES);
    OK(CL(clReleaseCommandQueue)(inherited.queue));
    equip(&inherited, first_device(CL_DEVICE_TYPE_CPU));
    work(&inherited);
    work_afresh();
}

static void *keep_busy(void *unused)
{
    struct job job = start();
    while (!stops)
        work(&job);
    return unused;
}

static void fork_while_busy(void)
{
    pthread_t busy;
    open_library();
    inherited = start();
    work(&inherited);
    EQUAL(pthread_create(&busy, NULL, keep_busy, NULL), 0);
    for (int i = 0; i < FORKS; i++) {
        OK(enqueue(&inherited, 1 << 10, NULL));
        in_child(replace_the_parents_queue);
    }
    stops = 1;
    EQUAL(pthread_join(busy, NULL), 0);
    work(&inherited);
}

static void note(const char *message, const void *details, size_t size, void *unused)
{
    (void)details, (void)size, (void)unused;
    snprintf(reason, sizeof reason, "%s", message);
}

static void refuse_the_gpu(void)
{
    cl_device_id gpu = first_device(CL_DEVICE_TYPE_GPU);
    EQUAL(INFO(cl_bool, CL(clGetDeviceInfo), gpu, CL_DEVICE_AVAILABLE), CL_FALSE);
    REFUSED(CL_DEVICE_NOT_AVAILABLE, CL(clCreateContext), NULL, 1, &gpu, NULL, NULL);
    REFUSED(CL_OUT_OF_RESOURCES, CL(clCreateCommandQueue), inherited.context, gpu, 0);
    CHECK(strstr(reason, "forked"));
    work_afresh();
}

static void fork_with_a_gpu_open(void)
{
    open_library();
    cl_device_id gpu = first_device(CL_DEVICE_TYPE_GPU);
    inherited.context = MAKE(CL(clCreateContext), NULL, 1, &gpu, note, NULL);
    in_child(refuse_the_gpu);
    cl_command_queue usable = MAKE(CL(clCreateCommandQueue), inherited.context, gpu, 0);
    OK(CL(clFinish)(usable));
}

/* Uses buffers until one finds no memory. Releasing another then makes room for it. */
static void exhaust(cl_device_id chosen, size_t size)
{
    cl_mem buffers[64];
    cl_context own = MAKE(CL(clCreateContext), NULL, 1, &chosen, note, NULL);
    cl_command_queue to = MAKE(CL(clCreateCommandQueue), own, chosen, 0);
    cl_int code = CL_SUCCESS;
    size_t made = 0;
#define TOUCH(buffer) CL(clEnqueueFillBuffer)(to, buffer, "", 1, 0, 1, UNORDERED)
    for (; code == CL_SUCCESS; made++) {
        CHECK(made < COUNT(buffers));
        code = TOUCH(buffers[made] = MAKE(CL(clCreateBuffer), own, 0, size, NULL));
    }
    EQUAL(code, CL_MEM_OBJECT_ALLOCATION_FAILURE);
    CHECK(made > 1 && strstr(reason, "out of memory"));
    OK(CL(clReleaseMemObject)(buffers[0]));
    OK(TOUCH(buffers[made - 1]));
    OK(CL(clFinish)(to));
}

static void run_out_of_host_memory(void)
{
    enum { BUFFER = 256 << 20 };
    long pages;
    /* Otherwise each new thread would reserve address space for a heap, whenever it got to run. */
    mallopt(M_ARENA_MAX, 1);
    open_library();
    struct job job = start();
    work(&job);
    FILE *sizes = fopen("/proc/self/statm", "r");
    EQUAL(fscanf(sizes, "%ld", &pages), 1);
    /* The half buffer is for the process's smaller needs. */
    struct rlimit limit = {pages * getpagesize() + 3L * BUFFER + BUFFER / 2, RLIM_INFINITY};
    EQUAL(setrlimit(RLIMIT_AS, &limit), 0);
    exhaust(first_device(CL_DEVICE_TYPE_CPU), BUFFER);
    work(&job);
}

static void run_out_of_gpu_memory(void)
{
    open_library();
    cl_device_id gpu = first_device(CL_DEVICE_TYPE_GPU);
    exhaust(gpu, INFO(cl_ulong, CL(clGetDeviceInfo), gpu, CL_DEVICE_MAX_MEM_ALLOC_SIZE) / 2);
}

/* Needs a GPU that runs kernels. Its fault lasts, and the CPU goes on. */
static void lose_a_gpu(void)
{
    cl_event event;
    cl_mem none = NULL;
    open_library();
    cl_device_id gpu = first_device(CL_DEVICE_TYPE_GPU);
    struct job job = start_on(gpu), beside = start();
    cl_context told = MAKE(CL(clCreateContext), NULL, 1, &gpu, note, NULL);
    cl_command_queue other = MAKE(CL(clCreateCommandQueue), told, gpu, 0);
    cl_mem buffer = MAKE(CL(clCreateBuffer), told, 0, 4, NULL);
    OK(CL(clSetKernelArg)(job.kernel, 0, sizeof none, &none));
    OK(enqueue(&job, 1, &event));
    EQUAL(CL(clWaitForEvents)(1, &event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    EQUAL(INFO(cl_int, CL(clGetEventInfo), event, CL_EVENT_COMMAND_EXECUTION_STATUS),
          CL_OUT_OF_RESOURCES);
    for (int i = 0; i < 2; i++)
        EQUAL(CL(clFinish)(job.queue), CL_OUT_OF_RESOURCES);
    EQUAL(CL(clEnqueueWriteBuffer)(other, buffer, CL_TRUE, 0, 4, "abc", UNORDERED),
          CL_OUT_OF_RESOURCES);
    CHECK(strstr(reason, "device lost"));
    work(&beside);
}

/* Needs OFFRAMP_CHECK, without which it writes past the buffer. */
static void overrun_a_buffer(void)
{
    const size_t too_many = ITEMS + 1;
    open_library();
    struct job job = start();
    work(&job);
    OK(CL(clEnqueueNDRangeKernel)(job.queue, job.kernel, 1, NULL, &too_many, NULL, UNORDERED));
    EQUAL(CL(clFinish)(job.queue), CL_OUT_OF_RESOURCES);
}

/* Needs an OFFRAMP_CLANG that names no program. */
static void build_without_clang(void)
{
    const char *source = "kernel void k(void) {}";
    open_library();
    cl_device_id cpu = first_device(CL_DEVICE_TYPE_CPU);
    cl_context own = MAKE(CL(clCreateContext), NULL, 1, &cpu, NULL, NULL);
    cl_program program = MAKE(CL(clCreateProgramWithSource), own, 1, &source, NULL);
    EQUAL(CL(clBuildProgram)(program, 0, NULL, "", NULL, NULL), CL_COMPILER_NOT_AVAILABLE);
    OK(CL(clGetProgramBuildInfo)(program, cpu, CL_PROGRAM_BUILD_LOG, sizeof reason, reason, NULL));
    puts(reason);
}

static void *work_often(void *job)
{
    for (int i = 0; i < 100; i++)
        work(job);
    return NULL;
}

/* Every platform works at once, and ours refuses the others' objects. */
static void live_beside_other_drivers(void)
{
    cl_platform_id platforms[MOST_PLATFORMS];
    struct job jobs[MOST_PLATFORMS], *ours = NULL;
    pthread_t threads[MOST_PLATFORMS];
    cl_uint found, used = 0;
    open_library();
    OK(CL(clGetPlatformIDs)(MOST_PLATFORMS, platforms, &found));
    for (cl_uint p = 0; p < found && p < MOST_PLATFORMS; p++) {
        cl_device_id first;
        if (CL(clGetDeviceIDs)(platforms[p], CL_DEVICE_TYPE_ALL, 1, &first, NULL) != CL_SUCCESS)
            continue;
        OK(CL(clGetPlatformInfo)(platforms[p], CL_PLATFORM_NAME, sizeof reason, reason, NULL));
        printf("%s\n", reason);
        if (!strcmp(reason, "offramp"))
            ours = &jobs[used];
        jobs[used++] = start_on(first);
    }
    CHECK(ours);
    for (cl_uint j = 0; j < used; j++)
        EQUAL(pthread_create(&threads[j], NULL, work_often, &jobs[j]), 0);
    for (cl_uint j = 0; j < used; j++)
        EQUAL(pthread_join(threads[j], NULL), 0);
    for (cl_uint j = 0; j < used; j++)
        EQUAL(CL(clSetKernelArg)(ours->kernel, 0, sizeof(cl_mem), &jobs[j].buffer),
              ours == &jobs[j] ? CL_SUCCESS : CL_INVALID_MEM_OBJECT);
}

static void list_devices(void)
{
    cl_platform_id only;
    cl_device_id all[MOST_DEVICES];
    cl_uint found;
    open_library();
    OK(CL(clGetPlatformIDs)(1, &only, NULL));
    if (CL(clGetDeviceIDs)(only, CL_DEVICE_TYPE_ALL, MOST_DEVICES, all, &found) ==
        CL_DEVICE_NOT_FOUND)
        return;
    EQUAL(first_device(CL_DEVICE_TYPE_DEFAULT), all[0]);
    for (cl_uint d = 0; d < found && d < MOST_DEVICES; d++)
        puts(INFO(cl_device_type, CL(clGetDeviceInfo), all[d], CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU
                 ? "cpu"
                 : "gpu");
}

int main(int argc, char **argv)
{
#define SCENARIO(name) {#name, name}
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        SCENARIO(exit_with_work_in_flight),
        SCENARIO(close_with_work_in_flight),
        SCENARIO(fork_before_first_use),
        SCENARIO(fork_while_busy),
        SCENARIO(fork_with_a_gpu_open),
        SCENARIO(run_out_of_host_memory),
        SCENARIO(run_out_of_gpu_memory),
        SCENARIO(lose_a_gpu),
        SCENARIO(overrun_a_buffer),
        SCENARIO(build_without_clang),
        SCENARIO(live_beside_other_drivers),
        SCENARIO(list_devices),
    };
    CHECK(argc == 3);
    library_name = argv[1];
    alarm(SECONDS_PER_CASE);
    for (size_t i = 0; i < COUNT(scenarios); i++) {
        if (!strcmp(scenarios[i].name, argv[2])) {
            scenarios[i].run();
            return 0;
        }
    }
    fprintf(stderr, "there is no scenario %s\n", argv[2]);
    return 1;
}
