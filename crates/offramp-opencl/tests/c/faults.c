/* Checked mode: how a kernel's mistake reaches the caller. */
#include "images.h"

#define CHECKED "-offramp-check"

static const char *const SCALE = "kernel void k(global int *data) {\n"
                                 "    data[get_global_id(0)] *= 2;\n"
                                 "}\n";

static char report[4096];
static atomic_int reports;

static void note(const char *message, const void *details, size_t size, void *unused)
{
    (void)details, (void)size, (void)unused;
    snprintf(report, sizeof report, "%s", message);
    reports++;
}

/* Gives the case a context with a callback. */
static void listen(void)
{
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
    context = MAKE(clCreateContext, NULL, 1, &device, note, NULL);
    queue = queue_with(0);
    reports = 0;
}

static cl_event launch_for_event(cl_kernel kernel, size_t items)
{
    cl_event event;
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, &event));
    return event;
}

static void keep_status(cl_event event, cl_int status, void *place)
{
    (void)event;
    *(atomic_int *)place = -status;
}

CASE(a_fault_fails_its_own_event_and_tells_the_context, KERNELS)
{
    atomic_int told = 0;
    listen();
    cl_kernel kernel = kernel_of(SCALE, CHECKED);
    cl_mem whole = iota(64);
    cl_mem part = MAKE(clCreateSubBuffer, whole, 0, CL_BUFFER_CREATE_TYPE_REGION,
                       &(cl_buffer_region){0, 10 * sizeof(int)});
    set_buffer(kernel, 0, part);
    cl_event before = launch_for_event(kernel, 10), bad = launch_for_event(kernel, 11);
    cl_event after = launch_for_event(kernel, 10);
    OK(clSetEventCallback(bad, CL_COMPLETE, keep_status, &told));
    EQUAL(clFinish(queue), CL_OUT_OF_RESOURCES);
    OK(clFinish(queue));
    await(&told, -CL_OUT_OF_RESOURCES);
    EQUAL(reports, 1);
    CHECK(strstr(report, "`k`") && strstr(report, "`data`") && strstr(report, "40"));
    EQUAL(status_of(before), CL_COMPLETE);
    EQUAL(status_of(bad), CL_OUT_OF_RESOURCES);
    EQUAL(status_of(after), CL_COMPLETE);
    EQUAL(clWaitForEvents(1, &bad), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    OK(clWaitForEvents(1, &after));
    EQUAL(read_int(queue, whole, 10), 10);
    cl_event events[] = {before, bad, after};
    for (size_t i = 0; i < COUNT(events); i++)
        OK(clReleaseEvent(events[i]));
    OK(clReleaseMemObject(part));
    OK(clReleaseMemObject(whole));
    OK(clReleaseKernel(kernel));
}

CASE(a_fault_with_no_event_fails_the_first_wait, KERNELS)
{
    int value;
    cl_event later;
    listen();
    cl_kernel kernel = kernel_of(SCALE, "-D A=\"x " CHECKED "=y\" " CHECKED);
    cl_mem buffer = iota(4);
    set_buffer(kernel, 0, buffer);
    launch(kernel, 5);
    EQUAL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &value, UNORDERED),
          CL_OUT_OF_RESOURCES);
    launch(kernel, 5);
    OK(clEnqueueMarker(queue, &later));
    EQUAL(clWaitForEvents(1, &later), CL_OUT_OF_RESOURCES);
    EQUAL(status_of(later), CL_COMPLETE);
    EQUAL(reports, 2);
    OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, &(int){21}, UNORDERED));
    launch(kernel, 4);
    EQUAL(read_int(queue, buffer, 0), 42);
    OK(clReleaseEvent(later));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(kernel));
}

/* Launches `kernel`, whose arguments are set, expects a report with `words`, and releases it. */
static void expect_fault(cl_kernel kernel, size_t items, const char *words)
{
    int earlier = reports;
    launch(kernel, items);
    EQUAL(clFinish(queue), CL_OUT_OF_RESOURCES);
    EQUAL(reports, earlier + 1);
    if (!strstr(report, words))
        fprintf(stderr, "%s\n", report);
    CHECK(strstr(report, words));
    OK(clReleaseKernel(kernel));
}

CASE(checks_know_opencls_kinds_of_memory, KERNELS)
{
    listen();
    cl_kernel kernel = kernel_of(SCALE, CHECKED);
    cl_mem constant = MAKE(clCreateBuffer, context, CL_MEM_READ_ONLY, 4, NULL);
    set_buffer(kernel, 0, constant);
    expect_fault(MAKE(clCloneKernel, kernel), 1, "read-only");
    set_buffer(kernel, 0, NULL);
    expect_fault(MAKE(clCloneKernel, kernel), 1, "null");
    int *shared = clSVMAlloc(context, 0, 16, 0);
    OK(clSetKernelArgSVMPointer(kernel, 0, shared + 1));
    expect_fault(MAKE(clCloneKernel, kernel), 4, "`data`");
    clSVMFree(context, shared);
    expect_fault(kernel, 1, "freed");

    kernel = kernel_of("kernel void k(write_only image2d_t out) {"
                       "  write_imagei(out, (int2)(get_global_id(0), 0), 1); }",
                       CHECKED);
    cl_mem image = picture(0, ONE_INT, WIDTH, HEIGHT, NULL);
    set_buffer(kernel, 0, image);
    expect_fault(kernel, WIDTH + 1, "`out`");
    OK(clReleaseMemObject(image));
    OK(clReleaseMemObject(constant));
}

CASE(a_program_is_checked_by_the_option_of_any_step, KERNELS)
{
    const char *const steps[][2] = {{CHECKED, ""}, {"", CHECKED}};
    cl_program object = from_source(SCALE);
    EQUAL(clBuildProgram(object, 0, NULL, CHECKED "=all", NULL, NULL), CL_INVALID_BUILD_OPTIONS);
    CHECK(strstr(TEXT(clGetProgramBuildInfo, object, device, CL_PROGRAM_BUILD_LOG), "=race"));
    OK(clReleaseProgram(object));
    listen();
    cl_mem buffer = iota(4);
    for (size_t i = 0; i < COUNT(steps); i++) {
        object = from_source(SCALE);
        OK(clCompileProgram(object, 0, NULL, steps[i][0], 0, NULL, NULL, NULL, NULL));
        cl_program linked =
            MAKE(clLinkProgram, context, 0, NULL, steps[i][1], 1, &object, NULL, NULL);
        cl_kernel kernel = MAKE(clCreateKernel, linked, "k");
        set_buffer(kernel, 0, buffer);
        expect_fault(kernel, 5, "`data`");
        OK(clReleaseProgram(object));
        OK(clReleaseProgram(linked));
    }
    OK(clReleaseMemObject(buffer));
}

CASE(a_fault_in_a_command_buffer_fails_each_enqueue, KERNELS)
{
    const size_t items = 5;
    cl_kernel kernel = kernel_of(SCALE, CHECKED);
    cl_mem buffer = iota(4);
    set_buffer(kernel, 0, buffer);
    void *commands = MAKE(FUNCTION(CreateCommands, "clCreateCommandBufferKHR"), 1, &queue, NULL);
    RECORD(Launch, "clCommandNDRangeKernelKHR", kernel, 1, NULL, &items, NULL);
    OK(FUNCTION(UseCommands, "clFinalizeCommandBufferKHR")(commands));
    for (int i = 0; i < 2; i++) {
        cl_event event;
        OK(FUNCTION(EnqueueCommands, "clEnqueueCommandBufferKHR")(0, NULL, commands, 0, NULL,
                                                                  &event));
        EQUAL(clWaitForEvents(1, &event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        EQUAL(status_of(event), CL_OUT_OF_RESOURCES);
        OK(clReleaseEvent(event));
    }
    OK(FUNCTION(UseCommands, "clReleaseCommandBufferKHR")(commands));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(kernel));
}

CASE(a_race_is_found_on_the_cpu, KERNELS)
{
    const char *source = "kernel __attribute__((reqd_work_group_size(4, 1, 1)))\n"
                         "void k(global int *data) {\n"
                         "    local int shared[4];\n"
                         "    shared[get_local_id(0)] = data[get_local_id(0)];\n"
                         "    data[get_local_id(0)] = shared[3 - get_local_id(0)];\n"
                         "}\n";
    listen();
    cl_kernel kernel = kernel_of(source, CHECKED "=race");
    cl_mem buffer = iota(4);
    set_buffer(kernel, 0, buffer);
    if (INFO(cl_device_type, clGetDeviceInfo, device, CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU) {
        expect_fault(kernel, 4, "race");
    } else {
        launch(kernel, 4);
        OK(clReleaseKernel(kernel));
    }
    OK(clReleaseMemObject(buffer));
}
