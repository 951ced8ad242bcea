#pragma OPENCL EXTENSION cl_khr_fp16 : enable

typedef float real;

kernel void numbers(char a, uchar b, short c, ushort d, int e, uint f, long g, ulong h, half i,
                    real j, double k, int2 l, float3 m, uchar16 n, half4 o, constant short *p,
                    global double *out) {
    double all[] = {a, b, c, d, e, f, g, h, i, j, k, l.y, m.z, n.sf, o.w, p[1]};
    for (int index = 0; index < 16; index++)
        out[index] = all[index];
}

// `source` is not `const`, but is only read.
kernel void scale(global float *source, global float *result) {
    result[get_global_id(0)] = source[get_global_id(0)] * SCALE;
}

kernel void cast_away(global const int *target) { *(global int *)target = 7; }

kernel void untyped(global void *bytes) { *(global uint *)bytes = 0x01020304; }

kernel void rows(global const float (*matrix)[3], global float *out) { *out = matrix[1][2]; }

__attribute__((reqd_work_group_size(4, 1, 1)))
kernel void reverse(local int *scratch, global int *values) {
    size_t i = get_local_id(0);
    scratch[i] = values[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    values[i] = scratch[3 - i];
}

kernel void halve(read_only image2d_t source, sampler_t sampler, write_only image2d_t result) {
    write_imagef(result, (int2)(0, 0), read_imagef(source, sampler, (float2)(1.0f, 0.5f)));
}

global int calls;

kernel void call(void) { calls++; }
