/* Usage: unload LIBRARY. Opens and closes the library, each time with work in flight. */
#include <dlfcn.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include <offload/OffloadAPI.h>

#define CALL(function, ...)                                                                        \
    if (((typeof(&function))dlsym(library, #function))(__VA_ARGS__))                               \
    abort()

enum { ROUNDS = 5, BYTES = 1 << 20 };

static sem_t gate, finished;

static bool take_first(ol_device_handle_t device, void *out) {
    *(ol_device_handle_t *)out = device;
    return false;
}

static void wait_for(void *semaphore) { sem_wait(semaphore); }
static void post(void *semaphore) { sem_post(semaphore); }

int main(int argc, char **argv) {
    sem_init(&gate, 0, 0);
    sem_init(&finished, 0, 0);
    for (int round = 0; round < ROUNDS; round++) {
        void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL, *memory;
        if (!library) {
            fprintf(stderr, "usage: unload LIBRARY\n");
            return 2;
        }
        ol_device_handle_t device;
        ol_queue_handle_t queue;
        CALL(olInit);
        CALL(olIterateDevices, take_first, &device);
        CALL(olCreateQueue, device, &queue);
        CALL(olMemAlloc, device, OL_ALLOC_TYPE_DEVICE, BYTES, &memory);
        CALL(olLaunchHostFunction, queue, wait_for, &gate);
        CALL(olMemFill, queue, memory, 1, "x", BYTES);
        CALL(olLaunchHostFunction, queue, post, &finished);
        CALL(olDestroyQueue, queue);
        dlclose(library);
        sem_post(&gate);
        sem_wait(&finished);
    }
}
