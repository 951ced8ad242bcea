/*
 * Random calls, valid and not, from several threads, checked against a model of what they must do.
 * API_TEST_SEED chooses the calls, and API_TEST_STEPS how many each thread makes.
 */
#include "test.h"

#include <pthread.h>
#include <stdatomic.h>

enum { THREADS = 4, DEFAULT_STEPS = 3000, QUEUES = 3, BUFFERS = 6, WORDS = 64, CONTESTED = 4 };

typedef struct {
    uint32_t *memory;
    size_t words;
    /* What it holds once its work is done, and the queue that has that work. */
    uint32_t expected[WORDS];
    ol_queue_handle_t last_user;
} Buffer;

/* One thread's objects. Its first queue is the one that all threads share. */
typedef struct {
    uint64_t random;
    ol_queue_handle_t queues[QUEUES];
    Buffer buffers[BUFFERS];
    ol_program_handle_t program;
    ol_symbol_handle_t iota;
    /* The last handles that it destroyed. */
    ol_queue_handle_t dead_queue;
    ol_event_handle_t dead_event;
    ol_program_handle_t dead_program;
    ol_symbol_handle_t dead_symbol;
    atomic_uint calls_made;
    unsigned calls_queued;
} Model;

/* Queues that any thread uses, destroys and replaces, with no agreement between them. */
static ol_queue_handle_t _Atomic contested[CONTESTED];
static atomic_int contested_alive;

static size_t below(Model *model, size_t limit) {
    model->random = model->random * 6364136223846793005u + 1442695040888963407u;
    return (model->random >> 33) % limit;
}

static Buffer *any_buffer(Model *model) { return &model->buffers[below(model, BUFFERS)]; }

static ol_queue_handle_t any_queue(Model *model) { return model->queues[below(model, QUEUES)]; }

/* Makes what `user` does next follow the buffer's earlier work, in one of three ways. */
static void hand_to(Model *model, Buffer *buffer, ol_queue_handle_t user) {
    ol_queue_handle_t earlier = buffer->last_user;
    buffer->last_user = user;
    if (!earlier || earlier == user)
        return;
    if (below(model, 4) == 0) {
        OK(olSyncQueue(earlier));
        return;
    }
    ol_event_handle_t event;
    OK(olCreateEvent(earlier, &event));
    OK(user && below(model, 3) ? olWaitEvents(user, &event, 1) : olSyncEvent(event));
    OK(olDestroyEvent(event));
    model->dead_event = event;
}

static void fill_range(Model *model, Buffer *buffer, size_t first, size_t count) {
    uint32_t word = below(model, UINT32_MAX);
    hand_to(model, buffer, any_queue(model));
    OK(olMemFill(buffer->last_user, buffer->memory + first, sizeof word, &word, count * sizeof word));
    for (size_t i = 0; i < count; i++)
        buffer->expected[first + i] = word;
}

static void fill(Model *model) {
    Buffer *buffer = any_buffer(model);
    size_t first = below(model, buffer->words);
    fill_range(model, buffer, first, 1 + below(model, buffer->words - first));
}

/* The old memory is freed with its work still queued. */
static void renew(Model *model, Buffer *buffer) {
    static const ol_alloc_type_t types[] = {OL_ALLOC_TYPE_DEVICE, OL_ALLOC_TYPE_HOST,
                                            OL_ALLOC_TYPE_MANAGED};
    if (buffer->memory)
        OK(olMemFree(buffer->memory));
    buffer->words = 2 + below(model, WORDS - 1);
    buffer->memory = allocate(device, types[below(model, COUNT(types))], buffer->words * 4);
    buffer->last_user = NULL;
    fill_range(model, buffer, 0, buffer->words);
}

static void reallocate(Model *model) { renew(model, any_buffer(model)); }

static void copy(Model *model) {
    Buffer *to = any_buffer(model), *from = any_buffer(model);
    if (to == from)
        return;
    size_t bytes = 4 * (1 + below(model, to->words < from->words ? to->words : from->words));
    hand_to(model, to, any_queue(model));
    hand_to(model, from, to->last_user);
    OK(olMemcpy(to->last_user, to->memory, device, from->memory, device, bytes));
    memcpy(to->expected, from->expected, bytes);
}

static void launch(Model *model) {
    Buffer *buffer = any_buffer(model);
    uint32_t items = 1 + below(model, buffer->words);
    ol_kernel_launch_size_args_t sizes = {1, {items, 1, 1}, {1, 1, 1}, 0};
    hand_to(model, buffer, below(model, 8) ? any_queue(model) : NULL);
    OK(olLaunchKernel(buffer->last_user, device, model->iota, &buffer->memory, sizeof(void *), &sizes));
    for (uint32_t i = 0; i < items; i++)
        buffer->expected[i] = i;
}

static void compare(Model *model, Buffer *buffer) {
    uint32_t found[WORDS];
    size_t size = 0;
    hand_to(model, buffer, NULL);
    OK(olMemcpy(NULL, found, host, buffer->memory, device, buffer->words * 4));
    CHECK(memcmp(found, buffer->expected, buffer->words * 4) == 0);
    OK(olGetMemInfo(buffer->memory + 1, OL_MEM_INFO_SIZE, sizeof size, &size));
    CHECK(size == buffer->words * 4);
}

static void read_back(Model *model) { compare(model, any_buffer(model)); }

static void count_call(void *calls) { ++*(atomic_uint *)calls; }

static void call_back(Model *model) {
    OK(olLaunchHostFunction(any_queue(model), count_call, &model->calls_made));
    model->calls_queued++;
}

/* The queue is destroyed with its work still on it, which its successor waits for. */
static void replace_queue(Model *model) {
    ol_queue_handle_t *slot = &model->queues[1 + below(model, QUEUES - 1)], old = *slot;
    ol_event_handle_t event;
    OK(olCreateEvent(old, &event));
    OK(olDestroyQueue(old));
    OK(olCreateQueue(device, slot));
    OK(olWaitEvents(*slot, &event, 1));
    OK(olDestroyEvent(event));
    for (Buffer *buffer = model->buffers; buffer < model->buffers + BUFFERS; buffer++)
        if (buffer->last_user == old)
            buffer->last_user = *slot;
    model->dead_queue = old;
    model->dead_event = event;
}

static void replace_program(Model *model) {
    if (model->program)
        OK(olDestroyProgram(model->program));
    model->dead_program = model->program;
    model->dead_symbol = model->iota;
    model->program = test_program();
    model->iota = find_kernel(model->program, "iota");
}

static void now_and_then_replace_program(Model *model) {
    if (below(model, 16) == 0)
        replace_program(model);
}

static void use_dead_handles(Model *model) {
    Buffer *buffer = any_buffer(model);
    ol_queue_handle_t live = any_queue(model);
    ol_symbol_handle_t symbol;
    FAILS(INVALID_QUEUE, olSyncQueue(model->dead_queue));
    FAILS(INVALID_QUEUE, olDestroyQueue(model->dead_queue));
    FAILS(INVALID_QUEUE, olMemFill(model->dead_queue, buffer->memory, 1, "x", 4));
    FAILS(INVALID_EVENT, olWaitEvents(live, &model->dead_event, 1));
    FAILS(INVALID_EVENT, olDestroyEvent((ol_event_handle_t)live));
    FAILS(INVALID_ARGUMENT, olGetSymbol(model->dead_program, "iota", OL_SYMBOL_KIND_KERNEL, &symbol));
    FAILS(INVALID_ARGUMENT,
          olLaunchKernel(live, device, model->dead_symbol, &buffer->memory, 8, &single));
}

/* None of these may change a buffer, which the next comparison would show. */
static void pass_bad_values(Model *model) {
    Buffer *buffer = any_buffer(model);
    ol_queue_handle_t live = any_queue(model);
    uint32_t junk[WORDS + 1] = {0}, *memory = buffer->memory;
    ol_kernel_launch_size_args_t too_large = {1, {1, 1, 1}, {1 << 20, 1, 1}, 0};
    FAILS(INVALID_SIZE, olMemFill(live, memory + 1, 4, junk, buffer->words * 4));
    FAILS(INVALID_SIZE, olMemcpy(live, memory, device, junk, host, buffer->words * 4 + 1));
    FAILS(INVALID_VALUE, olMemcpy(live, (char *)memory + 1, device, memory, device, 4));
    FAILS(INVALID_ARGUMENT, olMemFree(memory + 1));
    FAILS(INVALID_ARGUMENT, olLaunchKernel(live, device, model->iota, &memory, 4, &single));
    FAILS(INVALID_SIZE, olLaunchKernel(live, device, model->iota, &memory, 8, &too_large));
}

static void do_nothing(void *unused) { (void)unused; }

static bool works_or_is_dead(ol_result_t result) {
    return !result || result->Code == OL_ERRC_INVALID_QUEUE;
}

static void destroy_contested(ol_queue_handle_t contested_queue) {
    ol_result_t result = olDestroyQueue(contested_queue);
    CHECK(works_or_is_dead(result));
    contested_alive -= !result;
}

static void contend(Model *model) {
    ol_queue_handle_t _Atomic *slot = &contested[below(model, CONTESTED)];
    ol_queue_handle_t fresh;
    CHECK(works_or_is_dead(olLaunchHostFunction(*slot, do_nothing, NULL)));
    CHECK(works_or_is_dead(olSyncQueue(*slot)));
    destroy_contested(*slot);
    OK(olCreateQueue(device, &fresh));
    contested_alive++;
    destroy_contested(atomic_exchange(slot, fresh));
}

static void init_again(Model *model) {
    (void)model;
    OK(olInit());
    OK(olShutDown());
}

static void (*const actions[])(Model *) = {
    fill,      fill,      reallocate,    copy,       copy,    launch,           launch,
    read_back, call_back, replace_queue, init_again, contend, use_dead_handles, pass_bad_values,
    now_and_then_replace_program,
};

static void *play(void *argument) {
    Model *model = argument;
    model->queues[0] = queue;
    for (int i = 1; i < QUEUES; i++)
        OK(olCreateQueue(device, &model->queues[i]));
    for (int i = 0; i < BUFFERS; i++)
        renew(model, &model->buffers[i]);
    replace_queue(model);
    replace_program(model);
    replace_program(model);

    for (unsigned long step = setting("API_TEST_STEPS", DEFAULT_STEPS); step > 0; step--)
        actions[below(model, COUNT(actions))](model);

    for (int i = 0; i < BUFFERS; i++)
        compare(model, &model->buffers[i]);
    for (int i = 0; i < QUEUES; i++)
        OK(olSyncQueue(model->queues[i]));
    CHECK(model->calls_made == model->calls_queued);
    return NULL;
}

DEVICE_TEST(random_calls_keep_to_the_model) {
    static Model models[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < CONTESTED; i++, contested_alive++) {
        ol_queue_handle_t fresh;
        OK(olCreateQueue(device, &fresh));
        contested[i] = fresh;
    }
    for (int i = 0; i < THREADS; i++) {
        models[i].random = setting("API_TEST_SEED", 1) * THREADS + i;
        pthread_create(&threads[i], NULL, play, &models[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < CONTESTED; i++)
        destroy_contested(contested[i]);
    CHECK(contested_alive == 0);
}
