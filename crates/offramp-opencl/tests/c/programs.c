#include "test.h"

static const char ADD[] = "kernel void k(global int *x, int n) { x[get_global_id(0)] += n; }";

#define BUILD_INFO(type, program, name) INFO(type, clGetProgramBuildInfo, program, device, name)

static size_t il_size(cl_program program)
{
    size_t size = 1;
    OK(clGetProgramInfo(program, CL_PROGRAM_IL, 0, NULL, &size));
    return size;
}

static unsigned char *binary_of(cl_program program, size_t *size)
{
    *size = INFO(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
    unsigned char *bytes = malloc(*size);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL));
    return bytes;
}

/* Frees `bytes` as soon as the program has been made. */
static cl_program from_binary(unsigned char *bytes, size_t size)
{
    cl_program program = MAKE(clCreateProgramWithBinary, context, 1, &device, &size,
                              (const unsigned char **)&bytes, NULL);
    memset(bytes, 0xff, size);
    free(bytes);
    return program;
}

/* Launches a kernel that does what ADD does, and gives what becomes of a 1. */
static int add_to_one(cl_kernel kernel, int n)
{
    cl_mem buffer = iota(2);
    set_buffer(kernel, 0, buffer);
    OK(clSetKernelArg(kernel, 1, sizeof n, &n));
    launch(kernel, 2);
    return read_int(queue, buffer, 1);
}

CASE(a_binary_is_built_and_its_kernel_cloned, KERNELS)
{
    size_t size;
    cl_program source = INFO(cl_program, clGetKernelInfo, kernel_of(ADD, ""), CL_KERNEL_PROGRAM);
    unsigned char *bytes = binary_of(source, &size);
    cl_program program = from_binary(bytes, size);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    CHECK(il_size(source) == 0 && il_size(program) == 0);
    cl_kernel kernel = MAKE(clCreateKernel, program, "k");
    EQUAL(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), CL_INVALID_OPERATION);
    cl_kernel clone = MAKE(clCloneKernel, kernel);
    OK(clReleaseKernel(kernel));
    OK(clReleaseProgram(program));
    EQUAL(add_to_one(clone, 4), 5);
    OK(clReleaseKernel(clone));
    EQUAL(clRetainProgram(program), CL_INVALID_PROGRAM);
}

/* The one kernel of `source`, after a trip through a binary that is built with no options. */
static cl_kernel reloaded(const char *source, const char *options)
{
    size_t size;
    cl_kernel original = kernel_of(source, options);
    unsigned char *bytes =
        binary_of(INFO(cl_program, clGetKernelInfo, original, CL_KERNEL_PROGRAM), &size);
    cl_program program = from_binary(bytes, size);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    return MAKE(clCreateKernel, program, "k");
}

/* What `kernel` leaves in the first of three floats. */
static float evaluate(cl_kernel kernel, float a, float b, float c)
{
    float x[] = {a, b, c};
    cl_mem buffer = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof x, x);
    set_buffer(kernel, 0, buffer);
    launch(kernel, 1);
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof x, x, UNORDERED));
    return x[0];
}

CASE(a_binary_keeps_the_rules_that_it_was_built_with, KERNELS)
{
#define MULTIPLY_ADD "kernel void k(global float *x) { x[0] = x[0] * x[1] + x[2]; }"
    /* The product is 1 + 2^-11 + 2^-24, and rounding it loses the last term. */
    const float a = 1 + 0x1p-12f, c = -(1 + 0x1p-11f);
    CHECK(evaluate(reloaded(MULTIPLY_ADD, ""), a, a, c) ==
          evaluate(kernel_of(MULTIPLY_ADD, ""), a, a, c));
    CHECK(evaluate(reloaded("#pragma OPENCL FP_CONTRACT OFF\n" MULTIPLY_ADD, ""), a, a, c) == 0);

    cl_kernel divide = reloaded("kernel void k(global float *x) { x[0] /= x[1]; }",
                                "-cl-fp32-correctly-rounded-divide-sqrt -cl-std=CL3.0");
    for (float n = 1; n < 100; n++)
        CHECK(evaluate(divide, n, 101 - n, 0) == n / (101 - n));

    size_t items = 3, group = 2;
    cl_kernel old = reloaded(MULTIPLY_ADD, "");
    set_buffer(old, 0, iota(3));
    EQUAL(clEnqueueNDRangeKernel(queue, old, 1, NULL, &items, &group, UNORDERED),
          CL_INVALID_WORK_GROUP_SIZE);
    OK(clEnqueueNDRangeKernel(queue, divide, 1, NULL, &items, &group, UNORDERED));
}

CASE(a_clone_has_its_own_arguments, KERNELS)
{
    cl_kernel kernel = kernel_of(ADD, "");
    cl_mem buffer = iota(1);
    int one = 1, ten = 10;
    set_buffer(kernel, 0, buffer);
    OK(clSetKernelArg(kernel, 1, sizeof one, &one));
    cl_kernel clone = MAKE(clCloneKernel, kernel);
    OK(clSetKernelArg(kernel, 1, sizeof ten, &ten));
    launch(kernel, 1);
    launch(clone, 1);
    EQUAL(read_int(queue, buffer, 0), 11);
    REFUSED(CL_INVALID_KERNEL, clCloneKernel, NULL);
    CHECK(!clCloneKernel(NULL, NULL));
}

/* The sample is the binary of ADD. There is one for each version of the format, and they stay. */
CASE(a_binary_of_version_1_loads, KERNELS)
{
    size_t size;
    unsigned char *bytes = read_file("version-1.bin", &size);
    cl_int status;
    bytes[size / 2] ^= 1;
    REFUSED(CL_INVALID_BINARY, clCreateProgramWithBinary, context, 1, &device, &size,
            (const unsigned char **)&bytes, &status);
    EQUAL(status, CL_INVALID_BINARY);
    bytes[size / 2] ^= 1;
    cl_program program = from_binary(bytes, size);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    EQUAL(add_to_one(MAKE(clCreateKernel, program, "k"), 6), 7);
}

CASE(spirv_comes_back_unchanged_and_is_specialised, KERNELS)
{
    typeof(clCreateProgramWithIL) *creators[] = {
        clCreateProgramWithIL,
        clGetExtensionFunctionAddressForPlatform(platform, "clCreateProgramWithILKHR")};
    size_t size;
    unsigned char *il = read_file("constant.spv", &size);
    for (int i = 0; i < 2; i++) {
        cl_program program = MAKE(creators[i], context, il, size);
        CHECK(il_size(program) == size);
        CHECK(!memcmp(TEXT(clGetProgramInfo, program, CL_PROGRAM_IL), il, size));
        EQUAL(clSetProgramSpecializationConstant(program, 8, 4, &i), CL_INVALID_SPEC_ID);
        EQUAL(clSetProgramSpecializationConstant(program, 7, 2, &i), CL_INVALID_VALUE);
        if (i == 1)
            OK(clSetProgramSpecializationConstant(program, 7, 4, &i));
        OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
        CHECK(il_size(program) == size);
        CHECK(!memcmp(TEXT(clGetProgramInfo, program, CL_PROGRAM_IL), il, size));
        cl_kernel kernel = MAKE(clCreateKernel, program, "k");
        cl_mem buffer = iota(1);
        set_buffer(kernel, 0, buffer);
        launch(kernel, 1);
        EQUAL(read_int(queue, buffer, 0), i == 1 ? 1 : 42);
    }
    REFUSED(CL_INVALID_VALUE, clCreateProgramWithIL, context, ADD, sizeof ADD);
    free(il);
}

CASE(objects_libraries_and_headers_link, KERNELS)
{
    const char *name = "lib/twice.h";
    cl_program header = from_source("int twice(int);");
    cl_program helper = from_source("int twice(int n) { return FACTOR * n; }");
    cl_program user = from_source(
        "#include \"lib/twice.h\"\n"
        "kernel void k(global int *x, int n) { x[get_global_id(0)] += twice(n); }");
    OK(clCompileProgram(helper, 0, NULL, "-DFACTOR=2", 0, NULL, NULL, NULL, NULL));
    OK(clCompileProgram(user, 0, NULL, NULL, 1, &header, &name, NULL, NULL));
    cl_program library = MAKE(clLinkProgram, context, 0, NULL, "-create-library", 1, &helper, NULL,
                              NULL);
    size_t size;
    unsigned char *bytes = binary_of(library, &size);
    cl_program parts[] = {user, from_binary(bytes, size)};
    EQUAL(BUILD_INFO(cl_uint, parts[1], CL_PROGRAM_BINARY_TYPE), CL_PROGRAM_BINARY_TYPE_LIBRARY);
    cl_program whole = MAKE(clLinkProgram, context, 0, NULL, NULL, 2, parts, NULL, NULL);
    EQUAL(add_to_one(MAKE(clCreateKernel, whole, "k"), 4), 9);

    cl_int status;
    cl_program broken = clLinkProgram(context, 0, NULL, NULL, 1, &user, NULL, NULL, &status);
    EQUAL(status, CL_LINK_PROGRAM_FAILURE);
    CHECK(strstr(TEXT(clGetProgramBuildInfo, broken, device, CL_PROGRAM_BUILD_LOG), "twice"));
}

CASE(options_that_tune_a_vendors_compiler_are_accepted, KERNELS)
{
    EQUAL(add_to_one(kernel_of(ADD, "-O3 -cl-nv-verbose -cl-nv-maxrregcount=32"), 2), 3);
    EQUAL(clBuildProgram(from_source(ADD), 0, NULL, "-O3=x", NULL, NULL), CL_INVALID_BUILD_OPTIONS);
}

CASE(a_failed_build_says_why, KERNELS)
{
    cl_program program = from_source("kernel void k(void) { misspelt = 1; }");
    EQUAL(clBuildProgram(program, 0, NULL, "-no-such", NULL, NULL), CL_INVALID_BUILD_OPTIONS);
    CHECK(strstr(TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG), "-no-such"));
    EQUAL(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
    CHECK(strstr(TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG), "misspelt"));
    EQUAL(BUILD_INFO(cl_int, program, CL_PROGRAM_BUILD_STATUS), CL_BUILD_ERROR);
    REFUSED(CL_INVALID_PROGRAM_EXECUTABLE, clCreateKernel, program, "k");
}
