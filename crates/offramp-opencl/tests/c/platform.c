#include "test.h"

#define PLATFORM_TEXT(name) TEXT(clGetPlatformInfo, platform, name)

CASE(platform_names_itself, NOTHING)
{
    CHECK(!strcmp(PLATFORM_TEXT(CL_PLATFORM_PROFILE), "FULL_PROFILE"));
    CHECK(!strcmp(PLATFORM_TEXT(CL_PLATFORM_NAME), "offramp"));
    CHECK(!strcmp(PLATFORM_TEXT(CL_PLATFORM_VENDOR), "offramp"));
    CHECK(!strcmp(PLATFORM_TEXT(CL_PLATFORM_ICD_SUFFIX_KHR), "OFFRAMP"));
    const char *extensions = PLATFORM_TEXT(CL_PLATFORM_EXTENSIONS);
    CHECK(strstr(extensions, "cl_khr_icd ") && strstr(extensions, "cl_khr_fp16 "));
    CHECK(extensions[strlen(extensions) - 1] == ' ' && !strstr(extensions, "  "));
    CHECK(*(void **)platform == *(void **)device && *(void **)platform == *(void **)queue);
}

CASE(version_follows_the_setting, NOTHING)
{
    const char *setting = getenv("OFFRAMP_OPENCL_VERSION");
    EQUAL(INFO(cl_version, clGetDeviceInfo, device, CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR),
          CL_MAKE_VERSION(1, 2, 0));
    if (!setting) {
        CHECK(!strncmp(PLATFORM_TEXT(CL_PLATFORM_VERSION), "OpenCL 3.0 ", 11));
        CHECK(!strncmp(TEXT(clGetDeviceInfo, device, CL_DEVICE_VERSION), "OpenCL 3.0 ", 11));
        return;
    }
    char wanted[32];
    snprintf(wanted, sizeof wanted, "OpenCL %s ", setting);
    CHECK(!strcmp(PLATFORM_TEXT(CL_PLATFORM_VERSION), wanted));
    CHECK(!strcmp(TEXT(clGetDeviceInfo, device, CL_DEVICE_VERSION), "OpenCL 1.2 "));
    OK(clReleaseCommandQueue(MAKE(clCreateCommandQueueWithProperties, context, device, NULL)));
}

CASE(queries_check_their_buffers, NOTHING)
{
    char name[8] = "-------";
    size_t size = 0;
    OK(clGetPlatformInfo(platform, CL_PLATFORM_NAME, 0, NULL, &size));
    EQUAL(size, sizeof "offramp");
    EQUAL(clGetPlatformInfo(platform, CL_PLATFORM_NAME, 0, name, NULL), CL_INVALID_VALUE);
    EQUAL(clGetPlatformInfo(platform, CL_PLATFORM_NAME, size - 1, name, NULL), CL_INVALID_VALUE);
    CHECK(!strcmp(name, "-------"));
    EQUAL(clGetPlatformInfo(platform, 0x7777, sizeof name, name, NULL), CL_INVALID_VALUE);
    EQUAL(clGetDeviceInfo(device, 0x7777, sizeof name, name, NULL), CL_INVALID_VALUE);
#ifdef DIRECT
    EQUAL(clGetPlatformInfo(NULL, CL_PLATFORM_NAME, size, name, NULL), CL_INVALID_PLATFORM);
#endif
}

CASE(the_sub_group_extension_goes_with_independent_progress, NOTHING)
{
    EQUAL(!!strstr(TEXT(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS), "cl_khr_subgroups "),
          INFO(cl_bool, clGetDeviceInfo, device, CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS));
}

CASE(timers_run, NOTHING)
{
    cl_ulong first, on_device, second;
    CHECK(INFO(cl_ulong, clGetPlatformInfo, platform, CL_PLATFORM_HOST_TIMER_RESOLUTION) > 0);
    OK(clGetHostTimer(device, &first));
    do
        OK(clGetDeviceAndHostTimer(device, &on_device, &second));
    while (second == first);
    CHECK(second > first && on_device > first);
    EQUAL(clGetHostTimer(device, NULL), CL_INVALID_VALUE);
}

CASE(absent_features_are_refused, NOTHING)
{
    cl_queue_properties on_device[] = {
        CL_QUEUE_PROPERTIES, CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    EQUAL(INFO(cl_bool, clGetDeviceInfo, device, CL_DEVICE_PIPE_SUPPORT), CL_FALSE);
    REFUSED(CL_INVALID_OPERATION, clCreatePipe, context, 0, 4, 4, NULL);
    REFUSED(CL_INVALID_QUEUE_PROPERTIES, clCreateCommandQueueWithProperties, context, device,
            on_device);
    EQUAL(clSetCommandQueueProperty(queue, CL_QUEUE_PROFILING_ENABLE, CL_FALSE, NULL),
          CL_INVALID_OPERATION);
    CHECK(!clGetExtensionFunctionAddressForPlatform(platform, "clNoSuchFunction"));
}

CASE(bad_handles_are_errors, NOTHING)
{
    cl_mem buffer = iota(4);
    cl_event event = MAKE(clCreateUserEvent, context);
    cl_command_queue gone = queue_with(0);
    OK(clReleaseMemObject(buffer));
    OK(clReleaseEvent(event));
    OK(clReleaseCommandQueue(gone));
    cl_mem later = iota(4);
    int value;
    EQUAL(clReleaseMemObject(buffer), CL_INVALID_MEM_OBJECT);
    EQUAL(clRetainEvent(event), CL_INVALID_EVENT);
    EQUAL(clFinish(gone), CL_INVALID_COMMAND_QUEUE);
    EQUAL(clFinish((cl_command_queue)context), CL_INVALID_COMMAND_QUEUE);
    EQUAL(clEnqueueReadBuffer(queue, (cl_mem)&value, CL_TRUE, 0, 4, &value, UNORDERED),
          CL_INVALID_MEM_OBJECT);
    EQUAL(clEnqueueReadBuffer(queue, later, CL_TRUE, 0, 4, &value, 1, &event, NULL),
          CL_INVALID_EVENT_WAIT_LIST);
    OK(clReleaseMemObject(later));
}

static void count_context(cl_context gone, void *counter)
{
    (void)gone;
    ++*(atomic_int *)counter;
}

CASE(a_context_lasts_as_long_as_its_objects, NOTHING)
{
    atomic_int ended = 0;
    cl_context own = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
    cl_mem buffer = MAKE(clCreateBuffer, own, 0, 4, NULL);
    OK(clSetContextDestructorCallback(own, count_context, &ended));
    OK(clReleaseContext(own));
    EQUAL(clReleaseContext(own), CL_INVALID_CONTEXT);
    EQUAL(INFO(cl_uint, clGetContextInfo, own, CL_CONTEXT_NUM_DEVICES), 1);
    EQUAL(clEnqueueFillBuffer(queue, buffer, "", 1, 0, 4, UNORDERED), CL_INVALID_CONTEXT);
    EQUAL(ended, 0);
    OK(clReleaseMemObject(buffer));
    await(&ended, 1);
}
