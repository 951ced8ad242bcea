/* Random sequences of calls from several threads, checked against a model on the host.
 *
 * Each thread has stores and queues of its own, and all share a context of every device, one queue,
 * a program and a constant buffer. A command waits for the last one on each store that it uses, so
 * whichever queue it goes to, the model knows what the store then holds. */
#ifndef MODEL_H
#define MODEL_H

#include "test.h"

#include <pthread.h>
#include <stdint.h>

/* A store is a grid of ints. Its rows are as long as a sub-buffer's alignment. */
enum { COLUMNS = 32, ROWS = 8, WORDS = COLUMNS * ROWS, STORES = 4, QUEUES = 3, MOST_PENDING = 16 };

struct store {
    cl_mem buffer;
    cl_uint references;
    cl_event last;
    int words[WORDS];
};

/* Host memory that a command has yet to read or write. */
struct pending {
    cl_event event;
    int memory[WORDS], wanted[WORDS];
};

struct actor {
    uint64_t random;
    struct store stores[STORES];
    cl_command_queue queues[QUEUES];
    cl_kernel add;
    /* A user event with no status, which commands may wait for. While there is one, the thread
     * must wait for nothing. */
    cl_event gate;
    struct pending pending[MOST_PENDING];
    size_t pending_count;
};

struct world {
    cl_context context;
    cl_command_queue queue;
    /* Holds each word's index. */
    cl_mem constant;
    /* A buffer and an event of another context. */
    cl_mem foreign_buffer;
    cl_event foreign_event;
    /* Held to write while a released handle is tried, so that no new object takes its place. */
    pthread_rwlock_t births;
};
extern struct world world;

/* A number below `limit`. */
size_t below(struct actor *actor, size_t limit);
struct store *any_store(struct actor *actor);
cl_command_queue any_queue(struct actor *actor);
/* A 2D image of the whole store. */
cl_mem image_of(const struct store *store);
/* Makes one call that must fail with a known code and change nothing. */
void blunder(struct actor *actor);

#define BORN(...) \
    ({ \
        pthread_rwlock_rdlock(&world.births); \
        cl_mem born_ = MAKE(__VA_ARGS__); \
        pthread_rwlock_unlock(&world.births); \
        born_; \
    })

#endif
