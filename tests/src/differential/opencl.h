// What a random kernel needs to be OpenCL C. `native.h` has the same names for plain C.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF

#define VECTOR(type, ...) ((type)(__VA_ARGS__))
#define LANE(vector, digit) (vector).s##digit
#define AT(vector, index) (vector)[index]
#define SHARED local
