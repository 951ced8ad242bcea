// What a random kernel needs to be OpenCL C. `native.h` has the same names for plain C.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF

#define VECTOR(type, ...) ((type)(__VA_ARGS__))
#define LANE(vector, digit) (vector).s##digit
#define AT(vector, index) (vector)[index]
#define EACH(x, op, y) ((x) op (y))
#define SHARED local

#ifdef HAS_SUB_GROUPS
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#define SUB_GROUP_BARRIER sub_group_barrier(CLK_LOCAL_MEM_FENCE)
// Those work-items of a sub-group for which `condition` holds work out `function` together.
#define AMONG(condition, target, function, x) if (condition) target += function(x)
#define total sub_group_non_uniform_reduce_add
#define running_total sub_group_non_uniform_scan_inclusive_add
#define earlier_maximum sub_group_non_uniform_scan_exclusive_max
#define first sub_group_broadcast_first
#define odd_ones(x) ({ uint4 bits = sub_group_ballot((x) & 1); bits.s0 + 3 * bits.s1; })
#endif
