/* Queues, events and host functions. */
#include "test.h"

#include <pthread.h>
#include <semaphore.h>

enum { THREADS = 4, LAUNCHES = 200 };
/* How long the last shutdown waits for queued work. */
enum { GRACE_SECONDS = 2 };

static sem_t gate;

static void wait_at_gate(void *unused) {
    (void)unused;
    sem_wait(&gate);
}

static void post(void *semaphore) { sem_post(semaphore); }

/* Holds up all later work on `queue` until `gate` is posted. */
static void stall(void) {
    sem_init(&gate, 0, 0);
    OK(olLaunchHostFunction(queue, wait_at_gate, NULL));
}

static bool is_empty(ol_queue_handle_t asked) {
    bool empty;
    OK(olGetQueueInfo(asked, OL_QUEUE_INFO_EMPTY, sizeof empty, &empty));
    return empty;
}

static bool is_complete(ol_event_handle_t event) {
    bool complete;
    OK(olGetEventInfo(event, OL_EVENT_INFO_IS_COMPLETE, sizeof complete, &complete));
    return complete;
}

static ol_event_handle_t mark(ol_queue_handle_t on) {
    ol_event_handle_t event;
    OK(olCreateEvent(on, &event));
    return event;
}

DEVICE_TEST(queues_and_events_check_their_arguments) {
    ol_event_handle_t event = mark(queue), none = NULL;
    ol_device_handle_t owner;
    ol_queue_handle_t parent;
    OK(olGetQueueInfo(queue, OL_QUEUE_INFO_DEVICE, sizeof owner, &owner));
    OK(olGetEventInfo(event, OL_EVENT_INFO_QUEUE, sizeof parent, &parent));
    CHECK(owner == device && parent == queue);
    OK(olWaitEvents(queue, &event, 0));
    OK(olWaitEvents(queue, &event, 1));

    FAILS(INVALID_NULL_HANDLE, olCreateQueue(NULL, &parent));
    FAILS(INVALID_NULL_POINTER, olCreateQueue(device, NULL));
    FAILS(INVALID_NULL_HANDLE, olDestroyQueue(NULL));
    FAILS(INVALID_NULL_HANDLE, olCreateEvent(NULL, &event));
    FAILS(INVALID_NULL_POINTER, olCreateEvent(queue, NULL));
    FAILS(INVALID_NULL_HANDLE, olSyncEvent(NULL));
    FAILS(INVALID_NULL_HANDLE, olDestroyEvent(NULL));
    FAILS(INVALID_NULL_HANDLE, olWaitEvents(NULL, &event, 1));
    FAILS(INVALID_NULL_POINTER, olWaitEvents(queue, NULL, 0));
    FAILS(INVALID_NULL_HANDLE, olWaitEvents(queue, &none, 1));
    FAILS(INVALID_NULL_HANDLE, olLaunchHostFunction(NULL, wait_at_gate, NULL));
    FAILS(INVALID_NULL_POINTER, olLaunchHostFunction(queue, NULL, NULL));
}

static void triple(void *word) { *(uint32_t *)word *= 3; }

DEVICE_TEST(host_functions_run_in_order) {
    uint32_t *pinned = allocate(device, OL_ALLOC_TYPE_HOST, 4), pattern = 7;
    void *memory = allocate(device, OL_ALLOC_TYPE_DEVICE, 4);
    OK(olMemFill(queue, memory, 4, &pattern, 4));
    OK(olMemcpy(queue, pinned, host, memory, device, 4));
    OK(olLaunchHostFunction(queue, triple, pinned));
    OK(olMemcpy(queue, memory, device, pinned, host, 4));
    OK(olSyncQueue(queue));
    CHECK(read_word(memory) == 21);
}

DEVICE_TEST(a_stalled_queue_blocks_nobody) {
    ol_symbol_handle_t iota = find_kernel(test_program(), "iota");
    uint32_t *pinned = allocate(device, OL_ALLOC_TYPE_HOST, 8), pattern = 7;
    pinned[1] = 0;
    CHECK(is_empty(queue));
    ol_event_handle_t before = mark(queue);
    stall();
    void *memory = allocate(device, OL_ALLOC_TYPE_DEVICE, 8);
    OK(olMemFill(queue, memory, 4, &pattern, 8));
    OK(olLaunchKernel(queue, device, iota, &memory, sizeof memory, &single));
    OK(olMemcpy(queue, pinned, host, memory, device, 8));
    ol_event_handle_t after = mark(queue);
    OK(olSyncEvent(before));
    CHECK(!is_empty(queue) && !is_complete(after) && pinned[1] == 0);

    sem_post(&gate);
    while (!is_complete(after))
        sched_yield();
    CHECK(pinned[0] == 0 && pinned[1] == 7);
    OK(olSyncEvent(after));
    OK(olSyncEvent(after));
    OK(olSyncQueue(queue));
    CHECK(is_empty(queue));
}

DEVICE_TEST(a_queue_waits_for_another) {
    uint32_t *pinned = allocate(device, OL_ALLOC_TYPE_HOST, 4), pattern = 7;
    void *memory = allocate(device, OL_ALLOC_TYPE_DEVICE, 4);
    ol_queue_handle_t second;
    OK(olCreateQueue(device, &second));
    stall();
    OK(olMemFill(queue, memory, 4, &pattern, 4));
    ol_event_handle_t filled = mark(queue);
    OK(olWaitEvents(second, &filled, 1));
    OK(olDestroyEvent(filled));
    OK(olMemcpy(second, pinned, host, memory, device, 4));
    CHECK(!is_empty(second));
    sem_post(&gate);
    OK(olSyncQueue(second));
    CHECK(*pinned == 7);
    OK(olDestroyQueue(second));
}

DEVICE_TEST(work_and_events_outlive_their_queue) {
    uint32_t word = 1;
    stall();
    OK(olLaunchHostFunction(queue, triple, &word));
    ol_event_handle_t event = mark(queue);
    OK(olDestroyQueue(queue));
    CHECK(!is_complete(event));
    sem_post(&gate);
    OK(olSyncEvent(event));
    CHECK(word == 3 && is_complete(event));
}

DEVICE_TEST(shutdown_finishes_queued_work) {
    static sem_t done;
    sem_init(&done, 0, 0);
    double began = seconds_now();
    OK(olLaunchHostFunction(queue, post, &done));
    OK(olShutDown());
    CHECK(sem_trywait(&done) == 0 || seconds_now() - began >= GRACE_SECONDS);
    OK(olInit());
}

DEVICE_TEST(shutdown_leaves_a_destroyed_queue_what_it_uses) {
    uint32_t *pinned = allocate(device, OL_ALLOC_TYPE_HOST, 4);
    ol_symbol_handle_t iota = find_kernel(test_program(), "iota");
    static sem_t done;
    sem_init(&done, 0, 0);
    stall();
    OK(olLaunchKernel(queue, device, iota, &pinned, sizeof pinned, &single));
    OK(olLaunchHostFunction(queue, post, &done));
    OK(olDestroyQueue(queue));
    OK(olShutDown());
    CHECK(sem_trywait(&done) != 0);
    sem_post(&gate);
    sem_wait(&done);
    OK(olInit());
}

static void *launch_many(void *kernel) {
    for (int i = 0; i < LAUNCHES; i++) {
        OK(olLaunchKernel(queue, device, kernel, NULL, 0, &single));
        OK(olMemFree(allocate(device, OL_ALLOC_TYPE_DEVICE, 64)));
    }
    OK(olSyncQueue(queue));
    return NULL;
}

DEVICE_TEST(threads_share_a_queue) {
    ol_program_handle_t program = test_program();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, launch_many, find_kernel(program, "bump"));
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    CHECK(read_word(variable_address(program, "counter")) == 5 + THREADS * LAUNCHES);
}
