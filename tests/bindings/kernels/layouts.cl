#include "point.h"
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

typedef enum { OFF, BACK = -3 } mode;

struct Scene {
    half gain;
    float3 corners[2][3];
    uchar visible;
    Point points[2];
    struct {
        char low;
        ulong high;
    } limits;
    mode mode;
    uint many[40];
};

typedef struct __attribute__((packed)) {
    char c;
    int i;
    float4 v;
    Point p;
} Packed;

typedef struct __attribute__((packed, aligned(4))) {
    char c;
    int i;
} PackedAligned;

#pragma pack(push, 2)
typedef struct {
    char c;
    long l;
    short s;
} PackedToTwo;
#pragma pack(pop)

typedef struct {
    char c;
    Packed packed;
    PackedAligned aligned;
    PackedToTwo two;
    int far __attribute__((aligned(64)));
} Mixed;

typedef union {
    float f;
    uint bits;
    uchar bytes[6];
} Pun;

typedef struct {
    char c;
    union {
        int i;
        short s;
    };
    bool flag;
    global float *address;
    atomic_uint count;
    int rest[];
} Odd;

// Each kernel reads every field by name, or writes it, so a wrong offset gives a wrong number.
kernel void read_scene(struct Scene s, global double *out) {
    double all[] = {s.gain, s.corners[1][2].z, s.visible, s.points[1].tag, s.points[1].x,
                    s.points[1].y, s.limits.low, s.limits.high, s.mode == BACK, s.many[39]};
    for (int i = 0; i < 10; i++)
        out[i] = all[i];
}

kernel void write_mixed(global Mixed *all) {
    int i = get_global_id(0);
    global Mixed *m = &all[i];
    m->c = i;
    m->packed.c = 2;
    m->packed.i = -3;
    m->packed.v = (float4)(4, 5, 6, 7);
    m->packed.p = (Point){8, 9.5, -10};
    m->aligned.c = 11;
    m->aligned.i = 12;
    m->two.c = 13;
    m->two.l = -14;
    m->two.s = 15;
    m->far = 16;
}

kernel void negate(Pun pun, global Pun *out) { out->f = -pun.f; }

kernel void count(global Odd *odd) { atomic_fetch_add(&odd[1].count, odd[1].i); }

typedef struct {
    int only;
} Namesake;

kernel void first_namesake(Namesake value, global int *out) { *out = value.only; }
