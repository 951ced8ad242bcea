/* The signatures of gpu.c, under the host kernel ABI. */
#include <offramp_host.h>

typedef struct { double value; char tag; } tagged;
typedef struct { _Alignas(16) float lanes[4]; } vector;

int table[5] = {1, 2, 3, 4, 5};
long counter;
const int constant = 7;
int *const relocated_constant = table;

OFFRAMP_KERNEL_WITH_MEMORY(256, 0, 0, mixed, (char, c), (int *, out), (short, s)) { *out = c + s; }

OFFRAMP_KERNEL(by_value, (char, c), (tagged, t), (vector, v), (float *, out)) {
    *out = c + t.value + v.lanes[1];
}

OFFRAMP_KERNEL(none) {}
