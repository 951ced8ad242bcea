// Evaluates every row of functions.h in the type REAL. Operands and results travel as double.
// LANES is empty for scalars, or a vector width.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define OF(type) JOIN(type, LANES)

kernel void evaluate(global const OF(double) *xs, global const OF(double) *ys,
                     global const OF(double) *zs, global const OF(int) *ns,
                     global OF(double) *results) {
    size_t i = get_global_id(0);
    OF(REAL) x = OF(JOIN(convert_, REAL))(xs[i]);
    OF(REAL) y = OF(JOIN(convert_, REAL))(ys[i]);
    OF(REAL) z = OF(JOIN(convert_, REAL))(zs[i]);
    OF(int) n = ns[i];
    OF(REAL) w;
    OF(int) k;

#define ROW(name, call, ...)               \
    results[i] = OF(convert_double)(call); \
    i += get_global_size(0);
#if IS_FLOAT
#define FLOAT_ROW ROW
#else
#define FLOAT_ROW(...) i += get_global_size(0);
#endif
#include "functions.h"
}
