#include "point.h"

kernel void mirror(global Point *points) { points[get_global_id(0)].x *= -1; }

typedef struct {
    float a, b;
} Namesake;

kernel void second_namesake(Namesake value, global float *out) { *out = value.a - value.b; }
