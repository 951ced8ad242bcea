#include "test.h"

#include <pthread.h>

/* Sets the int at `index` behind `gate`, if there is one. */
static cl_event put(cl_command_queue on, cl_mem buffer, size_t index, int value, cl_event gate)
{
    cl_event done;
    OK(clEnqueueFillBuffer(on, buffer, &value, 4, index * 4, 4, !!gate, gate ? &gate : NULL, &done));
    return done;
}

CASE(a_user_event_holds_an_in_order_queue, NOTHING)
{
    cl_mem buffer = iota(2);
    cl_event gate = MAKE(clCreateUserEvent, context);
    cl_event first = put(queue, buffer, 0, 10, gate), second = put(queue, buffer, 0, 20, NULL);
    EQUAL(read_int(queue_with(0), buffer, 0), 0);
    CHECK(status_of(gate) == CL_SUBMITTED && status_of(second) == CL_QUEUED);
    EQUAL(clSetUserEventStatus(first, CL_COMPLETE), CL_INVALID_EVENT);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EQUAL(clSetUserEventStatus(gate, CL_COMPLETE), CL_INVALID_OPERATION);
    EQUAL(read_int(queue, buffer, 0), 20);
    EQUAL(status_of(first), CL_COMPLETE);
}

CASE(independent_commands_pass_a_held_one_up_to_a_barrier, NOTHING)
{
    cl_command_queue unordered = queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem buffer = iota(2);
    cl_event gate = MAKE(clCreateUserEvent, context), marker;
    put(unordered, buffer, 0, 10, gate);
    OK(clEnqueueMarker(unordered, &marker));
    cl_event passing = put(unordered, buffer, 1, 20, NULL);
    OK(clWaitForEvents(1, &passing));
    OK(clEnqueueBarrier(unordered));
    cl_event behind = put(unordered, buffer, 0, 30, NULL);
    CHECK(status_of(marker) == CL_QUEUED && status_of(behind) == CL_QUEUED);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(unordered));
    CHECK(read_int(queue, buffer, 0) == 30 && read_int(queue, buffer, 1) == 20);
}

CASE(a_failed_event_cancels_what_waits_for_it, NOTHING)
{
    cl_mem buffer = iota(2);
    cl_event gate = MAKE(clCreateUserEvent, context);
    cl_event first = put(queue, buffer, 0, 10, gate);
    cl_event second = put(queue_with(0), buffer, 1, 20, first);
    OK(clSetUserEventStatus(gate, -5));
    EQUAL(clWaitForEvents(1, &second), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    CHECK(status_of(gate) == -5 && status_of(first) < 0);
    int found;
    EQUAL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &found, 1, &gate, NULL),
          CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    CHECK(read_int(queue, buffer, 0) == 0 && read_int(queue, buffer, 1) == 1);
}

static void *complete(void *gate)
{
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    return NULL;
}

CASE(a_long_chain_of_held_commands_needs_no_stack, NOTHING)
{
    enum { COMMANDS = 2000, STACK_BYTES = 256 * COMMANDS };
    pthread_attr_t small;
    pthread_t opener;
    cl_mem buffer = iota(1);
    cl_event gate = MAKE(clCreateUserEvent, context);
    put(queue, buffer, 0, -1, gate);
    for (int i = 1; i < COMMANDS; i++)
        OK(clEnqueueBarrier(queue));
    put(queue, buffer, 0, COMMANDS, NULL);
    OK(pthread_attr_init(&small));
    OK(pthread_attr_setstacksize(&small, STACK_BYTES));
    OK(pthread_create(&opener, &small, complete, gate));
    OK(pthread_join(opener, NULL));
    OK(pthread_attr_destroy(&small));
    EQUAL(read_int(queue, buffer, 0), COMMANDS);
}

static void open_gate(cl_event event, cl_int status, void *gate)
{
    CHECK(status == CL_COMPLETE && status_of(event) == CL_COMPLETE);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

static void count_event(cl_event event, cl_int status, void *counter)
{
    CHECK(status_of(event) <= status);
    ++*(atomic_int *)counter;
}

CASE(callbacks_may_call_back_in, NOTHING)
{
    atomic_int calls = 0;
    cl_mem buffer = iota(1);
    cl_event outer = MAKE(clCreateUserEvent, context), inner = MAKE(clCreateUserEvent, context);
    cl_event first = put(queue, buffer, 0, 10, outer), second = put(queue, buffer, 0, 20, inner);
    OK(clSetEventCallback(first, CL_COMPLETE, open_gate, inner));
    OK(clReleaseEvent(first));
    for (cl_int status = CL_COMPLETE; status <= CL_SUBMITTED; status++)
        OK(clSetEventCallback(second, status, count_event, &calls));
    EQUAL(calls, 0);
    OK(clSetUserEventStatus(outer, CL_COMPLETE));
    EQUAL(read_int(queue, buffer, 0), 20);
    OK(clSetEventCallback(second, CL_COMPLETE, count_event, &calls));
    await(&calls, 4);
}

CASE(profiles_are_in_order_on_the_host_clock, NOTHING)
{
    cl_mem buffer = iota(1);
    cl_ulong earlier;
    OK(clGetHostTimer(device, &earlier));
    cl_event events[] = {put(queue_with(CL_QUEUE_PROFILING_ENABLE), buffer, 0, 1, NULL),
                         put(queue_with(0), iota(1), 0, 1, NULL)};
    OK(clWaitForEvents(COUNT(events), events));
    for (cl_uint name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_COMPLETE; name++) {
        cl_ulong time = INFO(cl_ulong, clGetEventProfilingInfo, events[0], name);
        CHECK(time >= earlier);
        earlier = time;
    }
    EQUAL(clGetEventProfilingInfo(events[1], CL_PROFILING_COMMAND_END, 8, &earlier, NULL),
          CL_PROFILING_INFO_NOT_AVAILABLE);
}

static void *use_the_queue(void *unused)
{
    for (int round = 0; round < 200; round++) {
        cl_mem buffer = iota(1);
        cl_event gate = MAKE(clCreateUserEvent, context), done = put(queue, buffer, 0, round, gate);
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
        EQUAL(read_int(queue, buffer, 0), round);
        OK(clReleaseEvent(gate));
        OK(clReleaseEvent(done));
        OK(clReleaseMemObject(buffer));
    }
    return unused;
}

CASE(threads_share_a_queue, NOTHING)
{
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT(threads); i++)
        OK(pthread_create(&threads[i], NULL, use_the_queue, NULL));
    for (size_t i = 0; i < COUNT(threads); i++)
        OK(pthread_join(threads[i], NULL));
}
