/* The valid calls of the model test, and the test itself. */
#include "images.h"
#include "model.h"

#include <unistd.h>

enum { THREADS = 4, MOST_DEVICES = 16, QUICK_STEPS = 2000, STEPS_PER_ALARM = 1000 };

struct world world = {.births = PTHREAD_RWLOCK_INITIALIZER};
static cl_device_id devices[MOST_DEVICES], kernel_devices[MOST_DEVICES];
static cl_uint device_count, kernel_device_count;
static cl_program program;
static long steps;
/* The callbacks that have been asked for, and those that have come. */
static atomic_int promised, kept;

size_t below(struct actor *actor, size_t limit)
{
    actor->random = actor->random * 6364136223846793005u + 1442695040888963407u;
    return (actor->random >> 33) % limit;
}

struct store *any_store(struct actor *actor)
{
    return &actor->stores[below(actor, STORES)];
}

static struct store *other_store(struct actor *actor, const struct store *one)
{
    return &actor->stores[(one - actor->stores + 1 + below(actor, STORES - 1)) % STORES];
}

cl_command_queue any_queue(struct actor *actor)
{
    size_t index = below(actor, QUEUES + 1);
    return index < QUEUES ? actor->queues[index] : world.queue;
}

cl_mem image_of(const struct store *store)
{
    cl_image_desc desc = {CL_MEM_OBJECT_IMAGE2D, COLUMNS, ROWS, .buffer = store->buffer};
    return BORN(clCreateImage, world.context, 0, &ONE_INT, &desc, NULL);
}

struct range {
    size_t first, count;
};

static struct range any_range(struct actor *actor, size_t size)
{
    size_t first = below(actor, 4) ? below(actor, size) : 0;
    return (struct range){first, below(actor, 4) ? 1 + below(actor, size - first) : size - first};
}

/* How one command on one or two stores is ordered. */
struct order {
    struct store *stores[2];
    cl_event waits[3], event;
    cl_uint count;
};
#define ORDERED(order) (order).count, (order).waits, &(order).event

static struct order after(struct actor *actor, struct store *one, struct store *other)
{
    struct order order = {.stores = {one, other}};
    for (int i = 0; i < 2 && order.stores[i]; i++)
        order.waits[order.count++] = order.stores[i]->last;
    if (actor->gate && below(actor, 2))
        order.waits[order.count++] = actor->gate;
    return order;
}

static void on_event(cl_event event, cl_int status, void *unused)
{
    (void)unused;
    EQUAL(status, CL_COMPLETE);
    EQUAL(status_of(event), CL_COMPLETE);
    kept++;
}

static void done(struct actor *actor, struct order *order)
{
    if (actor->gate && order->waits[order->count - 1] == actor->gate)
        EQUAL(status_of(order->event), CL_QUEUED);
    if (!below(actor, 8)) {
        promised++;
        OK(clSetEventCallback(order->event, CL_COMPLETE, on_event, NULL));
    }
    for (int i = 0; i < 2 && order->stores[i]; i++) {
        OK(clRetainEvent(order->event));
        OK(clReleaseEvent(order->stores[i]->last));
        order->stores[i]->last = order->event;
    }
    OK(clReleaseEvent(order->event));
}

static void open_gate(struct actor *actor)
{
    if (actor->gate) {
        OK(clSetUserEventStatus(actor->gate, CL_COMPLETE));
        OK(clReleaseEvent(actor->gate));
        actor->gate = NULL;
    }
}

static void close_gate(struct actor *actor)
{
    open_gate(actor);
    actor->gate = MAKE(clCreateUserEvent, world.context);
}

static void settle(struct actor *actor)
{
    open_gate(actor);
    while (actor->pending_count) {
        struct pending *pending = &actor->pending[--actor->pending_count];
        OK(clWaitForEvents(1, &pending->event));
        CHECK(!memcmp(pending->memory, pending->wanted, sizeof pending->memory));
        OK(clReleaseEvent(pending->event));
    }
}

static void on_destruction(cl_mem buffer, void *memory)
{
    (void)buffer;
    free(memory);
    kept++;
}

static void make_store(struct actor *actor, struct store *store)
{
    const cl_mem_flags ways[] = {CL_MEM_USE_HOST_PTR, CL_MEM_COPY_HOST_PTR,
                                 CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR};
    int *memory = malloc(sizeof store->words);
    for (int i = 0; i < WORDS; i++)
        memory[i] = store->words[i] = below(actor, 1000);
    store->buffer = BORN(clCreateBuffer, world.context, ways[below(actor, COUNT(ways))],
                         sizeof store->words, memory);
    store->references = 1;
    promised++;
    OK(clSetMemObjectDestructorCallback(store->buffer, on_destruction, memory));
    OK(clEnqueueMarkerWithWaitList(any_queue(actor), 0, NULL, &store->last));
}

static void drop_store(struct store *store)
{
    for (; store->references; store->references--)
        OK(clReleaseMemObject(store->buffer));
    OK(clReleaseEvent(store->last));
}

static cl_command_queue make_queue(struct actor *actor)
{
    const cl_command_queue_properties kinds[] = {0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
                                                 CL_QUEUE_PROFILING_ENABLE};
    cl_device_id chosen = devices[below(actor, device_count)];
    return MAKE(clCreateCommandQueue, world.context, chosen, kinds[below(actor, COUNT(kinds))]);
}

static void replace_store(struct actor *actor)
{
    struct store *store = any_store(actor);
    drop_store(store);
    make_store(actor, store);
}

static void replace_queue(struct actor *actor)
{
    cl_command_queue *old = &actor->queues[below(actor, QUEUES)];
    OK(clReleaseCommandQueue(*old));
    *old = make_queue(actor);
}

static void count_references(struct actor *actor)
{
    struct store *store = any_store(actor);
    int adds = store->references == 1 || below(actor, 2);
    OK((adds ? clRetainMemObject : clReleaseMemObject)(store->buffer));
    store->references += adds ? 1 : -1;
    EQUAL(INFO(cl_uint, clGetMemObjectInfo, store->buffer, CL_MEM_REFERENCE_COUNT),
          store->references);
}

static void read_or_write(struct actor *actor)
{
    cl_bool blocks = !below(actor, 4);
    if (blocks || actor->pending_count == MOST_PENDING)
        settle(actor);
    struct store *store = any_store(actor);
    struct range range = any_range(actor, WORDS);
    struct order order = after(actor, store, NULL);
    struct pending *pending = &actor->pending[actor->pending_count++];
    size_t offset = range.first * 4, size = range.count * 4;
    for (int i = 0; i < WORDS; i++)
        pending->memory[i] = pending->wanted[i] = below(actor, 1000);
    if (below(actor, 2)) {
        memcpy(pending->wanted, store->words + range.first, size);
        OK(clEnqueueReadBuffer(any_queue(actor), store->buffer, blocks, offset, size,
                               pending->memory, ORDERED(order)));
    } else {
        memcpy(store->words + range.first, pending->memory, size);
        OK(clEnqueueWriteBuffer(any_queue(actor), store->buffer, blocks, offset, size,
                                pending->memory, ORDERED(order)));
    }
    if (blocks)
        CHECK(!memcmp(pending->memory, pending->wanted, sizeof pending->memory));
    OK(clRetainEvent(pending->event = order.event));
    done(actor, &order);
}

/* The sub-buffer is released while its command may still be held. */
static void fill_sub_buffer(struct actor *actor)
{
    struct store *store = any_store(actor);
    struct range rows = any_range(actor, ROWS), range = any_range(actor, rows.count * COLUMNS);
    struct order order = after(actor, store, NULL);
    cl_buffer_region region = {rows.first * COLUMNS * 4, rows.count * COLUMNS * 4};
    cl_mem part = BORN(clCreateSubBuffer, store->buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region);
    int value = below(actor, 1000);
    OK(clEnqueueFillBuffer(any_queue(actor), part, &value, 4, range.first * 4, range.count * 4,
                           ORDERED(order)));
    OK(clReleaseMemObject(part));
    for (size_t i = 0; i < range.count; i++)
        store->words[rows.first * COLUMNS + range.first + i] = value;
    done(actor, &order);
}

static void copy(struct actor *actor)
{
    struct store *to = any_store(actor), *from = below(actor, 3) ? other_store(actor, to) : NULL;
    struct range range = any_range(actor, WORDS);
    struct order order = after(actor, to, from);
    size_t source = below(actor, WORDS - range.count + 1);
    OK(clEnqueueCopyBuffer(any_queue(actor), from ? from->buffer : world.constant, to->buffer,
                           source * 4, range.first * 4, range.count * 4, ORDERED(order)));
    for (size_t i = 0; i < range.count; i++)
        to->words[range.first + i] = from ? from->words[source + i] : (int)(source + i);
    done(actor, &order);
}

static void fill_or_copy_image(struct actor *actor)
{
    struct store *to = any_store(actor), *from = below(actor, 2) ? other_store(actor, to) : NULL;
    struct range columns = any_range(actor, COLUMNS), rows = any_range(actor, ROWS);
    struct order order = after(actor, to, from);
    const size_t origin[] = {columns.first, rows.first, 0}, box[] = {columns.count, rows.count, 1};
    const cl_int4 colour = {{below(actor, 1000)}};
    cl_mem image = image_of(to);
    if (from) {
        cl_mem source = image_of(from);
        OK(clEnqueueCopyImage(any_queue(actor), source, image, CORNER, origin, box,
                              ORDERED(order)));
        OK(clReleaseMemObject(source));
    } else {
        OK(clEnqueueFillImage(any_queue(actor), image, &colour, origin, box, ORDERED(order)));
    }
    OK(clReleaseMemObject(image));
    for (size_t y = 0; y < rows.count; y++)
        for (size_t x = 0; x < columns.count; x++)
            to->words[(rows.first + y) * COLUMNS + columns.first + x] =
                from ? from->words[y * COLUMNS + x] : colour.s[0];
    done(actor, &order);
}

static void map(struct actor *actor)
{
    const cl_map_flags ways[] = {CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION};
    open_gate(actor);
    struct store *store = any_store(actor);
    struct range range = any_range(actor, WORDS);
    struct order order = after(actor, store, NULL);
    cl_map_flags way = ways[below(actor, COUNT(ways))];
    int *words = store->words + range.first;
    int *view = MAKE(clEnqueueMapBuffer, any_queue(actor), store->buffer, CL_TRUE, way,
                     range.first * 4, range.count * 4, order.count, order.waits, NULL);
    if (way != CL_MAP_WRITE_INVALIDATE_REGION)
        CHECK(!memcmp(view, words, range.count * 4));
    for (size_t i = 0; i < range.count && way != CL_MAP_READ; i++)
        view[i] = words[i] = below(actor, 1000);
    OK(clEnqueueUnmapMemObject(any_queue(actor), store->buffer, view, ORDERED(order)));
    done(actor, &order);
}

static void launch_add(struct actor *actor)
{
    cl_command_queue chosen = any_queue(actor);
    cl_device_id target = INFO(cl_device_id, clGetCommandQueueInfo, chosen, CL_QUEUE_DEVICE);
    struct store *store = any_store(actor);
    struct range range = any_range(actor, WORDS);
    struct order order = after(actor, store, NULL);
    int value = below(actor, 1000), is_built = 0;
    /* With more sizes, the order of the threads would decide which of them get a variant. */
    const size_t group = range.count % 2 ? 1 : 2;
    for (cl_uint d = 0; d < kernel_device_count; d++)
        is_built |= kernel_devices[d] == target;
    set_buffer(actor->add, 0, store->buffer);
    OK(clSetKernelArg(actor->add, 1, sizeof value, &value));
    EQUAL(clEnqueueNDRangeKernel(chosen, actor->add, 1, &range.first, &range.count, &group,
                                 ORDERED(order)),
          is_built ? CL_SUCCESS : CL_INVALID_PROGRAM_EXECUTABLE);
    if (!is_built)
        return;
    for (size_t i = 0; i < range.count; i++)
        store->words[range.first + i] = (store->words[range.first + i] + value) % 1000;
    done(actor, &order);
}

static void migrate_or_bar(struct actor *actor)
{
    struct store *store = any_store(actor);
    struct order order = after(actor, store, NULL);
    if (below(actor, 2))
        OK(clEnqueueBarrierWithWaitList(any_queue(actor), ORDERED(order)));
    else
        OK(clEnqueueMigrateMemObjects(any_queue(actor), 1, &store->buffer,
                                      below(actor, 2) * CL_MIGRATE_MEM_OBJECT_HOST,
                                      ORDERED(order)));
    done(actor, &order);
}

static void finish(struct actor *actor)
{
    open_gate(actor);
    struct store *store = any_store(actor);
    OK(clFinish(INFO(cl_command_queue, clGetEventInfo, store->last, CL_EVENT_COMMAND_QUEUE)));
    EQUAL(status_of(store->last), CL_COMPLETE);
}

/* A failed user event cancels its command, which leaves the store as it was. The queue is the
 * thread's own, because the failure also cancels what an in-order queue holds behind it. */
static void cancel(struct actor *actor)
{
    open_gate(actor);
    cl_command_queue own = actor->queues[below(actor, QUEUES)];
    cl_event doomed = MAKE(clCreateUserEvent, world.context), fill;
    OK(clEnqueueFillBuffer(own, any_store(actor)->buffer, "", 1, 0, WORDS * 4, 1, &doomed, &fill));
    OK(clSetUserEventStatus(doomed, -1));
    EQUAL(clWaitForEvents(1, &fill), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    CHECK(status_of(fill) < 0);
    OK(clReleaseEvent(doomed));
    OK(clReleaseEvent(fill));
}

static void *act(void *argument)
{
    static void (*const moves[])(struct actor *) = {
        read_or_write, read_or_write, read_or_write,      fill_sub_buffer, copy,
        copy,          map,           fill_or_copy_image, launch_add,      launch_add,
        close_gate,    close_gate,    migrate_or_bar,     finish,          cancel,
        replace_store, replace_queue, count_references,   blunder,         blunder,
    };
    struct actor *actor = argument;
    actor->add = MAKE(clCreateKernel, program, "add");
    for (int i = 0; i < QUEUES; i++)
        actor->queues[i] = make_queue(actor);
    for (int i = 0; i < STORES; i++)
        make_store(actor, &actor->stores[i]);
    for (long step = 0; step < steps; step++) {
        if (step % STEPS_PER_ALARM == 0)
            alarm(SECONDS_PER_CASE);
        moves[below(actor, COUNT(moves))](actor);
    }
    settle(actor);
    for (struct store *store = actor->stores; store < actor->stores + STORES; store++) {
        int words[WORDS];
        OK(clEnqueueReadBuffer(any_queue(actor), store->buffer, CL_TRUE, 0, sizeof words, words, 1,
                               &store->last, NULL));
        CHECK(!memcmp(words, store->words, sizeof words));
        drop_store(store);
    }
    for (int i = 0; i < QUEUES; i++)
        OK(clReleaseCommandQueue(actor->queues[i]));
    OK(clReleaseKernel(actor->add));
    return NULL;
}

static void on_context(cl_context gone, void *unused)
{
    (void)gone, (void)unused;
    kept++;
}

static void make_world(void)
{
    const char *source = "kernel void add(global int *p, int n) {"
                         "  p[get_global_id(0)] = (p[get_global_id(0)] + n) % 1000; }";
    int indices[WORDS];
    for (int i = 0; i < WORDS; i++)
        indices[i] = i;
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, devices, &device_count));
    CHECK(device_count <= MOST_DEVICES);
    kernel_device_count = 0;
    for (cl_uint d = 0; d < device_count; d++)
        if (runs_kernels(devices[d]))
            kernel_devices[kernel_device_count++] = devices[d];
    world.context = MAKE(clCreateContext, NULL, device_count, devices, NULL, NULL);
    world.queue = MAKE(clCreateCommandQueue, world.context, device, 0);
    world.constant = MAKE(clCreateBuffer, world.context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                          sizeof indices, indices);
    world.foreign_buffer = iota(WORDS);
    OK(clEnqueueMarker(queue, &world.foreign_event));
    program = MAKE(clCreateProgramWithSource, world.context, 1, &source, NULL);
    OK(clBuildProgram(program, kernel_device_count, kernel_devices, "", NULL, NULL));
    promised++;
    OK(clSetContextDestructorCallback(world.context, on_context, NULL));
}

static long setting(const char *name, long usual)
{
    return getenv(name) ? atol(getenv(name)) : usual;
}

CASE(random_calls_from_several_threads_match_a_model, NOTHING)
{
    static struct actor actors[THREADS];
    pthread_t threads[THREADS];
    long seed = setting("MODEL_SEED", 1);
    steps = setting("MODEL_STEPS", QUICK_STEPS);
    printf("  the model takes %ld steps a thread from seed %ld\n", steps, seed);
    make_world();
    for (int t = 0; t < THREADS; t++) {
        actors[t] = (struct actor){.random = seed * THREADS + t};
        EQUAL(pthread_create(&threads[t], NULL, act, &actors[t]), 0);
    }
    for (int t = 0; t < THREADS; t++)
        EQUAL(pthread_join(threads[t], NULL), 0);
    OK(clReleaseProgram(program));
    OK(clReleaseMemObject(world.constant));
    OK(clReleaseMemObject(world.foreign_buffer));
    OK(clReleaseEvent(world.foreign_event));
    OK(clReleaseCommandQueue(world.queue));
    OK(clReleaseContext(world.context));
    /* Every object holds the context, so its callback also shows that none has leaked. */
    await(&kept, promised);
}
