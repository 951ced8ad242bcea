// Vectors, conversions, relational functions and the extended instruction set.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void math(global float4 *f, global int4 *i, global half *h, global double *d, global uchar16 *c, int n) {
    float4 x = f[0], whole;
    int4 exponent;
    float lanes[8] = {1, 2, 3, 4, 5, 6, 7, n};
    f[1] = sin(x) + fract(x, &whole) + frexp(x, &exponent) + ldexp(x, n) + clamp(x, 0.0f, 1.0f) + fmin(x, 2.0f);
    f[2] = mix(x, whole, 0.5f).wzyx * dot(x, whole) + length(x) + cross(x, whole) + step(1.0f, x);
    i[0] = convert_int4_sat_rte(x) + isnan(x) + signbit(x) + isless(x, whole) + isordered(x, whole) + (x > whole);
    i[1] = select(i[2], exponent, i[3]) + bitselect(i[2], i[3], i[4]) + any(i[5]) + all(i[6]) + mul_hi(i[2], i[3]);
    i[2] = as_int4(c[0]) + rotate(i[2], i[3]) + popcount(i[4]) + (i[5] ? i[6] : i[7]) + max(i[1], n) + isinf(x.x);
    c[1] = convert_uchar16_sat(vload16(1, (global int *)i)) + shuffle(c[2], c[3]) + abs(as_char16(c[4]));
    vstore_half4_rtz(vload_half4(1, h) + vload4(1, lanes), 2, h);
    vstorea_half3(vloada_half3(1, h), 3, h);
    vstore_half(d[0], 0, h);
    vstore4(convert_half4_rtz(x), 1, h);
    h[1] = h[2] * h[3] + (half)d[1] + vload_half(4, h);
    d[0] = pow(d[1], convert_double_rtp(as_long(d[2]))) + x[n] + nan((ulong)n);
    prefetch(f, 4);
    printf("%d %s %v4hlf %f\n", n, "text", x, x.y);
}
