#include "test.h"

CASE(arguments_are_checked_and_described, KERNELS)
{
    cl_kernel kernel = kernel_of(
        "kernel void k(char c, local int *spare, global int *restrict out, long n) {\n"
        "    spare[get_local_id(0)] = c + n;\n"
        "    barrier(CLK_LOCAL_MEM_FENCE);\n"
        "    out[get_global_id(0)] = spare[0];\n"
        "}",
        "-cl-kernel-arg-info");
    cl_mem buffer = iota(4);
    cl_char c = 2;
    cl_long n = 40;
    size_t items = 4;
    CHECK(!strcmp(TEXT(clGetKernelArgInfo, kernel, 2, CL_KERNEL_ARG_NAME), "out"));
    CHECK(!strcmp(TEXT(clGetKernelArgInfo, kernel, 2, CL_KERNEL_ARG_TYPE_NAME), "int*"));
    EQUAL(INFO(cl_bitfield, clGetKernelArgInfo, kernel, 2, CL_KERNEL_ARG_TYPE_QUALIFIER),
          CL_KERNEL_ARG_TYPE_RESTRICT);
    EQUAL(clSetKernelArg(kernel, 4, 1, &c), CL_INVALID_ARG_INDEX);
    EQUAL(clSetKernelArg(kernel, 0, 8, &n), CL_INVALID_ARG_SIZE);
    EQUAL(clSetKernelArg(kernel, 1, 8, &n), CL_INVALID_ARG_VALUE);
    EQUAL(clSetKernelArg(kernel, 2, 8, &n), CL_INVALID_MEM_OBJECT);
    EQUAL(clEnqueueTask(queue, kernel, UNORDERED), CL_INVALID_KERNEL_ARGS);
    OK(clSetKernelArg(kernel, 0, sizeof c, &c));
    OK(clSetKernelArg(kernel, 1, 1 << 30, NULL));
    set_buffer(kernel, 2, buffer);
    OK(clSetKernelArg(kernel, 3, sizeof n, &n));
    EQUAL(clEnqueueTask(queue, kernel, UNORDERED), CL_OUT_OF_RESOURCES);
    OK(clSetKernelArg(kernel, 1, 16, NULL));
    launch(kernel, items);
    EQUAL(read_int(queue, buffer, 3), 42);
    OK(clReleaseMemObject(buffer));
    EQUAL(clEnqueueTask(queue, kernel, UNORDERED), CL_INVALID_KERNEL_ARGS);
}

CASE(partial_groups_need_opencl_c_2, KERNELS)
{
    const char *source =
        "kernel void k(global int *x) { x[get_global_id(0)] = get_local_size(0); }";
    cl_kernel old = kernel_of(source, ""), new = kernel_of(source, "-cl-std=CL3.0");
    cl_mem buffer = iota(12);
    size_t offset = 1, items = 10, group = 4;
    set_buffer(old, 0, buffer);
    set_buffer(new, 0, buffer);
    EQUAL(clEnqueueNDRangeKernel(queue, old, 1, &offset, &items, &group, UNORDERED),
          CL_INVALID_WORK_GROUP_SIZE);
    EQUAL(clEnqueueNDRangeKernel(queue, new, 4, NULL, &items, NULL, UNORDERED),
          CL_INVALID_WORK_DIMENSION);
    OK(clEnqueueNDRangeKernel(queue, new, 1, &offset, &items, &group, UNORDERED));
    int found[12], wanted[12] = {0, 4, 4, 4, 4, 4, 4, 4, 4, 2, 2, 11};
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof found, found, UNORDERED));
    CHECK(!memcmp(found, wanted, sizeof found));
}

CASE(a_held_launch_keeps_its_arguments, KERNELS)
{
    cl_kernel kernel = kernel_of("kernel void k(global int *x, int n) { *x = *x * 10 + n; }", "");
    cl_mem buffer = iota(1);
    cl_event gate = MAKE(clCreateUserEvent, context);
    set_buffer(kernel, 0, buffer);
    for (int n = 1; n <= 3; n++) {
        OK(clSetKernelArg(kernel, 1, sizeof n, &n));
        OK(clEnqueueTask(queue, kernel, 1, &gate, NULL));
    }
    OK(clReleaseKernel(kernel));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EQUAL(read_int(queue, buffer, 0), 123);
}

CASE(kernels_follow_pointers_in_shared_memory, KERNELS)
{
    cl_kernel kernel = kernel_of("kernel void k(global ulong *p) { *(global int *)*p = 5; }", "");
    int *target = clSVMAlloc(context, 0, 4, 0), **link = clSVMAlloc(context, 0, 8, 0), outside;
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, link, &target, sizeof target, UNORDERED));
    EQUAL(clSetKernelArgSVMPointer(kernel, 0, &outside), CL_INVALID_ARG_VALUE);
    OK(clSetKernelArgSVMPointer(kernel, 0, link));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof target, &target));
    launch(kernel, 1);
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, &outside, target, 4, UNORDERED));
    EQUAL(outside, 5);
    clSVMFree(context, target);
    clSVMFree(context, link);
}

CASE(vectors_work_in_host_memory_of_any_alignment, KERNELS)
{
    cl_kernel kernel = kernel_of("kernel void k(global int16 *x) { x[get_global_id(0)] += 1; }", "");
    _Alignas(128) int given[4 + 64] = {0};
    cl_mem buffer = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 256, given + 4);
    set_buffer(kernel, 0, buffer);
    launch(kernel, 4);
    EQUAL(read_int(queue, buffer, 63), 1);
}

CASE(sub_group_queries_agree_with_the_kernel, KERNELS)
{
    cl_kernel kernel = kernel_of(
        "kernel void k(global int *x) {\n"
        "    x[0] = get_max_sub_group_size();\n"
        "    x[1] = get_num_sub_groups();\n"
        "}",
        "-cl-std=CL3.0");
    cl_mem buffer = iota(2);
    set_buffer(kernel, 0, buffer);
    for (size_t group = 3; group < 100; group += 70) {
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &group, &group, UNORDERED));
        EQUAL(read_int(queue, buffer, 0),
              INFO(size_t, clGetKernelSubGroupInfo, kernel, device,
                   CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, sizeof group, &group));
        EQUAL(read_int(queue, buffer, 1),
              INFO(size_t, clGetKernelSubGroupInfo, kernel, device,
                   CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, sizeof group, &group));
    }
}

CASE(a_buffer_may_pass_4_gib, LARGE_BUFFERS)
{
    cl_kernel kernel = kernel_of("kernel void k(global int *x) { x[get_global_id(0)] = 6; }", "");
    cl_mem buffer = MAKE(clCreateBuffer, context, 0, LARGE_BUFFER_BYTES, NULL);
    size_t last = LARGE_BUFFER_BYTES / 4 - 1, one = 1;
    set_buffer(kernel, 0, buffer);
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, &last, &one, NULL, UNORDERED));
    EQUAL(read_int(queue, buffer, last), 6);
    OK(clReleaseMemObject(buffer));
}

typedef cl_int Copy(RECORDER, cl_mem, cl_mem, size_t, size_t, size_t, POINTS);

CASE(a_command_buffer_runs_at_each_enqueue, KERNELS)
{
    EnqueueCommands *enqueue = FUNCTION(EnqueueCommands, "clEnqueueCommandBufferKHR");
    Copy *copy = FUNCTION(Copy, "clCommandCopyBufferKHR");
    cl_kernel kernel = kernel_of("kernel void k(global int *x) { x[0] = x[1] * 2; }", "");
    cl_mem buffer = iota(2);
    size_t one = 1;
    cl_uint point, unknown = 9;
    set_buffer(kernel, 0, buffer);
    void *commands = MAKE(FUNCTION(CreateCommands, "clCreateCommandBufferKHR"), 1, &queue, NULL);
    OK(FUNCTION(Launch, "clCommandNDRangeKernelKHR")(commands, NULL, NULL, kernel, 1, NULL, &one,
                                                     NULL, 0, NULL, &point, NULL));
    OK(clReleaseKernel(kernel));
    EQUAL(copy(commands, NULL, NULL, buffer, buffer, 0, 4, 4, 1, &unknown, NULL, NULL),
          CL_INVALID_SYNC_POINT_WAIT_LIST_KHR);
    OK(copy(commands, NULL, NULL, buffer, buffer, 0, 4, 4, 1, &point, NULL, NULL));
    EQUAL(enqueue(0, NULL, commands, UNORDERED), CL_INVALID_OPERATION);
    OK(FUNCTION(UseCommands, "clFinalizeCommandBufferKHR")(commands));
    EQUAL(read_int(queue, buffer, 1), 1);
    for (int i = 0; i < 5; i++)
        OK(enqueue(0, NULL, commands, UNORDERED));
    OK(FUNCTION(UseCommands, "clReleaseCommandBufferKHR")(commands));
    EQUAL(read_int(queue, buffer, 1), 32);
}

/* The range has more groups along y than one launch of any device takes. */
CASE(every_device_of_a_context_runs_a_tall_range, KERNELS)
{
    enum { ROWS = 70000, ROUNDS = 3 };
    const char *source = "kernel void k(global int *p) { p[get_global_id(1)] += get_group_id(1); }";
    const size_t items[] = {1, ROWS}, group[] = {1, 1};
    cl_device_id devices[16];
    cl_uint found, count = 0;
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, COUNT(devices), devices, &found));
    for (cl_uint d = 0; d < found; d++)
        if (runs_kernels(devices[d]))
            devices[count++] = devices[d];
    cl_context all = MAKE(clCreateContext, NULL, count, devices, NULL, NULL);
    cl_program program = MAKE(clCreateProgramWithSource, all, 1, &source, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = MAKE(clCreateKernel, program, "k");
    int *rows = calloc(ROWS, sizeof *rows);
    cl_mem buffer = MAKE(clCreateBuffer, all, CL_MEM_COPY_HOST_PTR, ROWS * sizeof *rows, rows);
    set_buffer(kernel, 0, buffer);

    cl_event last = NULL, next;
    for (cl_uint turn = 0; turn < ROUNDS * count; turn++) {
        cl_command_queue q = MAKE(clCreateCommandQueue, all, devices[turn % count], 0);
        OK(clEnqueueNDRangeKernel(q, kernel, 2, NULL, items, group, !!last, last ? &last : NULL, &next));
        if (last)
            OK(clReleaseEvent(last));
        last = next;
        OK(clReleaseCommandQueue(q));
    }
    cl_command_queue reader = MAKE(clCreateCommandQueue, all, devices[0], 0);
    OK(clEnqueueReadBuffer(reader, buffer, CL_TRUE, 0, ROWS * sizeof *rows, rows, 1, &last, NULL));
    for (int row = 0; row < ROWS; row++)
        EQUAL(rows[row], row * ROUNDS * count);

    free(rows);
    OK(clReleaseEvent(last));
    OK(clReleaseCommandQueue(reader));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(kernel));
    OK(clReleaseProgram(program));
    OK(clReleaseContext(all));
}
