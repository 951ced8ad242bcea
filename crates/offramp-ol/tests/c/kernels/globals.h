/* The variables, constructors and destructors that every build of the test kernels has. */
#include <stdint.h>

#define VISIBLE __attribute__((visibility("default"), used))

VISIBLE uint32_t counter = 5;
VISIBLE uint32_t zeroed[16];

/* Each constructor appends a digit to `order`, and each destructor to `*farewell`. */
VISIBLE volatile uint32_t order;
VISIBLE uint32_t *volatile farewell;

__attribute__((constructor(1000))) static void construct_second(void) { order = order * 10 + 2; }
__attribute__((constructor(200))) static void construct_first(void) { order = order * 10 + 1; }

__attribute__((destructor(200))) static void destroy_second(void) {
    if (farewell)
        *farewell = *farewell * 10 + 2;
}

__attribute__((destructor(1000))) static void destroy_first(void) {
    if (farewell)
        *farewell = *farewell * 10 + 1;
}
