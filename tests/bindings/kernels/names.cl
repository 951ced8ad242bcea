typedef struct {
    int type, self, _, _padding17;
    char größe;
    int a$b, a_b;
} Kernels;

typedef struct { int value; } u32;
typedef struct { int value; } Result;
typedef struct { int value; } Default;
typedef enum { Self, lower } queue;

kernel void move(int self, int fn, int range, int Some, int queue, global int *ref) {
    *ref = (((self * 10 + fn) * 10 + range) * 10 + Some) * 10 + queue;
}

kernel void new(Kernels k, u32 a, Result b, Default c, queue d, global uint *out) {
    *out = k.type + k.self + k._ + k._padding17 + k.größe + k.a$b + k.a_b + a.value + b.value +
           c.value + d;
}

kernel void fill(global int *out) { *out = 1; }
kernel void fill_unchecked(global int *out) { *out = 2; }
kernel void fill_checked(global int *out) { *out = 3; }
kernel void programs(global int *out) { *out = 4; }
kernel void toGrey(global int *foo) { *foo = 5; }
kernel void größe$(global int *out) { *out = 6; }
kernel void into_nothing(void) {}

typedef struct { int value; } N;
typedef struct { int value; } offramp;

kernel void into(N n, offramp o, global int *out) { *out = n.value + o.value; }
