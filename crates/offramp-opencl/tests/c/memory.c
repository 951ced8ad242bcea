#include "test.h"

#include <stdint.h>

CASE(buffers_are_written_filled_and_copied, NOTHING)
{
    cl_mem a = iota(256), b = MAKE(clCreateBuffer, context, 0, 1024, NULL);
    int pattern[2] = {7, 8}, word = 99;
    OK(clEnqueueFillBuffer(queue, b, pattern, sizeof pattern, 0, 1024, UNORDERED));
    OK(clEnqueueCopyBuffer(queue, a, b, 40, 8, 8, UNORDERED));
    OK(clEnqueueWriteBuffer(queue, b, CL_FALSE, 16, 4, &word, UNORDERED));
    int found[6], wanted[6] = {7, 8, 10, 11, 99, 8};
    OK(clEnqueueReadBuffer(queue, b, CL_TRUE, 0, sizeof found, found, UNORDERED));
    CHECK(!memcmp(found, wanted, sizeof found));

    EQUAL(clEnqueueReadBuffer(queue, b, CL_TRUE, 1021, 4, found, UNORDERED), CL_INVALID_VALUE);
    EQUAL(clEnqueueReadBuffer(queue, b, CL_TRUE, SIZE_MAX, 4, found, UNORDERED), CL_INVALID_VALUE);
    EQUAL(clEnqueueCopyBuffer(queue, a, a, 0, 4, 8, UNORDERED), CL_MEM_COPY_OVERLAP);
    EQUAL(clEnqueueFillBuffer(queue, b, pattern, 3, 0, 6, UNORDERED), CL_INVALID_VALUE);
    REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, 0, 0, NULL);
    REFUSED(CL_INVALID_HOST_PTR, clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 4, NULL);
    OK(clReleaseMemObject(a));
    OK(clReleaseMemObject(b));
}

CASE(rectangles_follow_their_pitches, NOTHING)
{
    cl_mem cube = iota(4 * 4 * 4);
    size_t inside[3] = {4, 1, 1}, zero[3] = {0}, region[3] = {8, 2, 2}, beside[3] = {8, 1, 1};
    int found[8], wanted[8] = {21, 22, 25, 26, 37, 38, 41, 42};
    OK(clEnqueueReadBufferRect(queue, cube, CL_TRUE, inside, zero, region, 16, 64, 0, 0, found,
                               UNORDERED));
    CHECK(!memcmp(found, wanted, sizeof found));
    EQUAL(clEnqueueCopyBufferRect(queue, cube, cube, inside, beside, region, 16, 64, 16, 64,
                                  UNORDERED),
          CL_MEM_COPY_OVERLAP);
    OK(clEnqueueWriteBufferRect(queue, cube, CL_TRUE, zero, zero, region, 16, 64, 0, 0, found,
                                UNORDERED));
    EQUAL(read_int(queue, cube, 21), 42);
    EQUAL(read_int(queue, cube, 22), 22);
    OK(clReleaseMemObject(cube));
}

CASE(a_sub_buffer_is_a_window, NOTHING)
{
    cl_mem parent = iota(128);
    cl_buffer_region region = {128, 64}, crooked = {4, 64};
    cl_mem part = MAKE(clCreateSubBuffer, parent, CL_MEM_HOST_READ_ONLY,
                       CL_BUFFER_CREATE_TYPE_REGION, &region);
    REFUSED(CL_MISALIGNED_SUB_BUFFER_OFFSET, clCreateSubBuffer, parent, 0,
            CL_BUFFER_CREATE_TYPE_REGION, &crooked);
    EQUAL(clEnqueueCopyBuffer(queue, parent, part, 132, 0, 8, UNORDERED), CL_MEM_COPY_OVERLAP);
    EQUAL(clEnqueueWriteBuffer(queue, part, CL_TRUE, 0, 1, "", UNORDERED), CL_INVALID_OPERATION);
    OK(clReleaseMemObject(parent));
    EQUAL(read_int(queue, part, 1), 33);
    OK(clReleaseMemObject(part));
}

CASE(maps_show_and_change_the_contents, NOTHING)
{
    int given[64] = {[5] = 5};
    cl_mem buffers[] = {iota(64), MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 256, given)};
    for (size_t i = 0; i < COUNT(buffers); i++) {
        int three = 3;
        OK(clEnqueueFillBuffer(queue, buffers[i], &three, 4, 16, 4, UNORDERED));
        int *view = MAKE(clEnqueueMapBuffer, queue, buffers[i], CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                         16, 8, UNORDERED);
        CHECK(view[0] == 3 && view[1] == 5 && (i == 0 || view == given + 4));
        EQUAL(INFO(cl_uint, clGetMemObjectInfo, buffers[i], CL_MEM_MAP_COUNT), 1);
        view[1] = 50;
        OK(clEnqueueUnmapMemObject(queue, buffers[i], view, UNORDERED));
        EQUAL(clEnqueueUnmapMemObject(queue, buffers[i], view, UNORDERED), CL_INVALID_VALUE);
        EQUAL(read_int(queue, buffers[i], 5), 50);
        OK(clReleaseMemObject(buffers[i]));
    }
}

static void count_buffer(cl_mem gone, void *counter)
{
    (void)gone;
    ++*(atomic_int *)counter;
}

CASE(a_buffer_ends_after_its_commands, NOTHING)
{
    atomic_int ended = 0;
    int found = 0;
    cl_mem buffer = iota(8);
    cl_event gate = MAKE(clCreateUserEvent, context);
    OK(clSetMemObjectDestructorCallback(buffer, count_buffer, &ended));
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 28, 4, &found, 1, &gate, NULL));
    OK(clReleaseMemObject(buffer));
    EQUAL(ended, 0);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    await(&ended, 1);
    EQUAL(found, 7);
    OK(clReleaseEvent(gate));
}

CASE(a_small_buffer_starts_as_zeros_in_recycled_memory, NOTHING)
{
    enum { WORDS = 1024 };
    OK(clReleaseMemObject(iota(WORDS)));
    cl_mem buffer = MAKE(clCreateBuffer, context, 0, WORDS * sizeof(int), NULL);
    EQUAL(read_int(queue, buffer, WORDS - 1), 0);
    OK(clReleaseMemObject(buffer));
}

CASE(shared_memory_has_one_address, NOTHING)
{
    int *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 256, 0), nine = 9, four = 4;
    CHECK(shared && !clSVMAlloc(context, CL_MEM_READ_WRITE, 0, 0));
    OK(clEnqueueSVMMemFill(queue, shared, &nine, 4, 256, UNORDERED));
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, shared + 1, &four, 4, UNORDERED));
    EQUAL(clEnqueueSVMMemFill(queue, shared + 1, &nine, 4, 256, UNORDERED), CL_INVALID_VALUE);
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, shared, 256, UNORDERED));
    shared[2] = shared[0] + shared[1];
    OK(clEnqueueSVMUnmap(queue, shared, UNORDERED));
    REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 257, shared);
    cl_mem buffer = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 256, shared);
    CHECK(INFO(cl_bool, clGetMemObjectInfo, buffer, CL_MEM_USES_SVM_POINTER));
    EQUAL(read_int(queue, buffer, 2), 13);
    OK(clReleaseMemObject(buffer));
    OK(clEnqueueSVMFree(queue, 1, (void **)&shared, NULL, NULL, UNORDERED));
    OK(clFinish(queue));
    EQUAL(clEnqueueSVMMemFill(queue, shared, &nine, 4, 4, UNORDERED), CL_INVALID_VALUE);
}

/* Random commands on random devices, each behind the last, against a copy on the host. */
CASE(buffers_follow_their_commands_across_devices, TWO_DEVICES)
{
    enum { WORDS = 64, STEPS = 400 };
    cl_device_id devices[16];
    cl_command_queue queues[16];
    int model[2][WORDS] = {0}, given[WORDS] = {0};
    cl_context all = MAKE(clCreateContextFromType, NULL, CL_DEVICE_TYPE_ALL, NULL, NULL);
    cl_uint count = INFO(cl_uint, clGetContextInfo, all, CL_CONTEXT_NUM_DEVICES);
    OK(clGetContextInfo(all, CL_CONTEXT_DEVICES, sizeof devices, devices, NULL));
    for (cl_uint d = 0; d < count; d++)
        queues[d] = MAKE(clCreateCommandQueue, all, devices[d], 0);
    cl_mem buffers[] = {MAKE(clCreateBuffer, all, CL_MEM_COPY_HOST_PTR, sizeof given, given),
                        MAKE(clCreateBuffer, all, CL_MEM_USE_HOST_PTR, sizeof given, given)};
    cl_event last, next;
    OK(clEnqueueMarker(queues[0], &last));
    srand(1);
    for (int step = 1; step <= STEPS; step++) {
        cl_command_queue q = queues[rand() % count];
        int b = rand() % 2, at = rand() % WORDS, *view;
        switch (rand() % 4) {
        case 0:
            OK(clEnqueueFillBuffer(q, buffers[b], &step, 4, at * 4, 4, 1, &last, &next));
            model[b][at] = step;
            break;
        case 1:
            OK(clEnqueueCopyBuffer(q, buffers[!b], buffers[b], 0, at * 4, (WORDS - at) * 4, 1,
                                   &last, &next));
            memcpy(model[b] + at, model[!b], (WORDS - at) * 4);
            break;
        case 2:
            OK(clEnqueueMigrateMemObjects(q, 1, &buffers[b], at % 2 * CL_MIGRATE_MEM_OBJECT_HOST, 1,
                                          &last, &next));
            break;
        default:
            view = MAKE(clEnqueueMapBuffer, q, buffers[b], CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                        at * 4, (WORDS - at) * 4, 1, &last, NULL);
            CHECK(!memcmp(view, model[b] + at, (WORDS - at) * 4));
            *view = model[b][at] = -step;
            OK(clEnqueueUnmapMemObject(q, buffers[b], view, 0, NULL, &next));
        }
        OK(clReleaseEvent(last));
        last = next;
    }
    OK(clWaitForEvents(1, &last));
    for (cl_uint d = 0; d < count; d++) {
        for (int i = 0; i < 2 * WORDS; i++)
            EQUAL(read_int(queues[d], buffers[i % 2], i / 2), model[i % 2][i / 2]);
        OK(clReleaseCommandQueue(queues[d]));
    }
    OK(clReleaseEvent(last));
    OK(clReleaseMemObject(buffers[0]));
    OK(clReleaseMemObject(buffers[1]));
    OK(clReleaseContext(all));
}
