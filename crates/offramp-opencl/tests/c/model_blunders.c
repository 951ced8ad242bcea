/* The invalid calls of the model test. The model stays as it is, so any effect shows later. */
#include "images.h"
#include "model.h"

static cl_int use_released(cl_command_queue to, cl_event *event)
{
    pthread_rwlock_wrlock(&world.births);
    cl_mem gone = MAKE(clCreateBuffer, world.context, 0, 4, NULL);
    OK(clReleaseMemObject(gone));
    EQUAL(clRetainMemObject(gone), CL_INVALID_MEM_OBJECT);
    cl_int code = clEnqueueFillBuffer(to, gone, "", 1, 0, 4, 0, NULL, event);
    pthread_rwlock_unlock(&world.births);
    return code;
}

static cl_int fill_outside_image(struct actor *actor, const struct store *store, cl_event *event)
{
    const size_t origin[] = {1 + below(actor, COLUMNS), 0, 0}, row[] = {COLUMNS, 1, 1};
    cl_mem image = image_of(store);
    cl_int code =
        clEnqueueFillImage(any_queue(actor), image, store->words, origin, row, 0, NULL, event);
    OK(clReleaseMemObject(image));
    return code;
}

static cl_int launch_unset(struct actor *actor, cl_event *event)
{
    cl_program program = INFO(cl_program, clGetKernelInfo, actor->add, CL_KERNEL_PROGRAM);
    cl_kernel fresh = MAKE(clCreateKernel, program, "add");
    cl_int code = clEnqueueTask(any_queue(actor), fresh, 0, NULL, event);
    OK(clReleaseKernel(fresh));
    /* The queue's device may be one that the program is not built for. */
    return code == CL_INVALID_PROGRAM_EXECUTABLE ? CL_INVALID_KERNEL_ARGS : code;
}

void blunder(struct actor *actor)
{
    enum { BYTES = WORDS * 4, KINDS = 16 };
    struct store *store = any_store(actor);
    cl_command_queue to = any_queue(actor);
    cl_mem buffer = store->buffer;
    cl_event event = NULL, not_an_event = (cl_event)buffer;
    size_t some = 1 + below(actor, BYTES / 2 - 1);
    int host[WORDS] = {0};
#define FILL(target, offset, size, ...) \
    clEnqueueFillBuffer(to, target, "", 1, offset, size, __VA_ARGS__, &event)
    switch (below(actor, KINDS)) {
    case 0:
        EQUAL(clEnqueueWriteBuffer(to, buffer, CL_TRUE, some, BYTES, host, 0, NULL, &event),
              CL_INVALID_VALUE);
        break;
    case 1:
        EQUAL(FILL(buffer, -some, some + 1, 0, NULL), CL_INVALID_VALUE);
        break;
    case 2:
        EQUAL(clEnqueueCopyBuffer(to, buffer, buffer, 0, some, some + 1, 0, NULL, &event),
              CL_MEM_COPY_OVERLAP);
        break;
    case 3:
        EQUAL(FILL(below(actor, 2) ? NULL : (cl_mem)to, 0, some, 0, NULL), CL_INVALID_MEM_OBJECT);
        break;
    case 4:
        EQUAL(FILL((cl_mem)((char *)buffer + 1 + some % 7), 0, some, 0, NULL),
              CL_INVALID_MEM_OBJECT);
        break;
    case 5:
        EQUAL(FILL(world.foreign_buffer, 0, some, 0, NULL), CL_INVALID_CONTEXT);
        break;
    case 6:
        EQUAL(FILL(buffer, 0, some, 1, &world.foreign_event), CL_INVALID_CONTEXT);
        break;
    case 7:
        EQUAL(FILL(buffer, 0, some, 1, below(actor, 2) ? NULL : &not_an_event),
              CL_INVALID_EVENT_WAIT_LIST);
        break;
    case 8:
        EQUAL(use_released(to, &event), CL_INVALID_MEM_OBJECT);
        break;
    case 9:
        EQUAL(fill_outside_image(actor, store, &event), CL_INVALID_VALUE);
        break;
    case 10:
        EQUAL(launch_unset(actor, &event), CL_INVALID_KERNEL_ARGS);
        break;
    case 11:
        EQUAL(clEnqueueUnmapMemObject(to, buffer, host, 0, NULL, &event), CL_INVALID_VALUE);
        break;
    case 12:
        EQUAL(clSetUserEventStatus(store->last, -1), CL_INVALID_EVENT);
        break;
    case 13:
        EQUAL(clSetKernelArg(actor->add, 1, 8, host), CL_INVALID_ARG_SIZE);
        break;
    case 14:
        EQUAL(clBuildProgram(INFO(cl_program, clGetKernelInfo, actor->add, CL_KERNEL_PROGRAM), 0,
                             NULL, "", NULL, NULL),
              CL_INVALID_OPERATION);
        break;
    default:
        REFUSED(CL_INVALID_VALUE, clEnqueueMapBuffer, to, buffer, CL_TRUE,
                CL_MAP_READ | CL_MAP_WRITE_INVALIDATE_REGION, 0, some, 0, NULL, &event);
    }
    CHECK(!event);
}
