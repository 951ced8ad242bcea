/* Kernels that read, sample and write images. */
#include "images.h"

/* Builds `source` with `IMAGE` and `HERE` defined for the shape. */
static cl_kernel kernel_for(const struct shape *shape, const char *source)
{
    char text[2048];
    snprintf(text, sizeof text,
             "#define IMAGE %s\n#define HERE %s\n#define x (int)get_global_id(0)\n"
             "#define y (int)get_global_id(1)\n#define z (int)get_global_id(2)\n%s",
             shape->name, shape->coordinates, source);
    return kernel_of(text, "-cl-std=CL3.0");
}

CASE(kernels_read_and_write_every_type_of_image, KERNELS)
{
    EACH_SHAPE(shape) {
        cl_kernel kernel = kernel_for(
            shape,
            "kernel void k(read_only IMAGE in, read_write IMAGE both, write_only IMAGE out) {"
            "  int4 sum = read_imagei(in, HERE) + 2 * read_imagei(both, HERE);"
            "  write_imagei(both, HERE, sum);"
            "  write_imagei(out, HERE, -sum - get_image_width(in)); }");
        cl_mem images[] = {numbered(shape), numbered(shape), numbered(shape)};
        int found[COUNT(images)][MOST_TEXELS];
        for (size_t i = 0; i < COUNT(images); i++)
            set_buffer(kernel, i, images[i]);
        OK(clEnqueueNDRangeKernel(queue, kernel, 3, NULL, shape->extent, NULL, UNORDERED));
        for (size_t i = 0; i < COUNT(images); i++) {
            OK(clEnqueueReadImage(queue, images[i], CL_TRUE, CORNER, shape->extent, 0, 0, found[i],
                                  UNORDERED));
            OK(clReleaseMemObject(images[i]));
        }
        for (int i = 0; i < (int)texels_of(shape); i++) {
            EQUAL(found[1][i], 3 * i);
            EQUAL(found[2][i], -3 * i - WIDTH);
        }
        OK(clReleaseKernel(kernel));
    }
}

/* A row of four texels, 8, 16, 24 and 32, sampled at -1.25, 0.25, 1.75, 3.75 and 5.25 texels. */
CASE(a_sampler_of_the_host_has_every_mode, KERNELS)
{
    enum { SAMPLES = 5 };
    const struct {
        cl_addressing_mode addressing;
        cl_filter_mode filter;
        int wanted[SAMPLES];
    } modes[] = {
        {CL_ADDRESS_NONE, CL_FILTER_NEAREST, {[1] = 8, 16, 32}},
        {CL_ADDRESS_NONE, CL_FILTER_LINEAR, {[2] = 18}},
        {CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, {8, 8, 16, 32, 32}},
        {CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR, {8, 8, 18, 32, 32}},
        {CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, {0, 8, 16, 32, 0}},
        {CL_ADDRESS_CLAMP, CL_FILTER_LINEAR, {0, 6, 18, 24, 0}},
        {CL_ADDRESS_REPEAT, CL_FILTER_NEAREST, {24, 8, 16, 32, 16}},
        {CL_ADDRESS_REPEAT, CL_FILTER_LINEAR, {26, 14, 18, 26, 14}},
        {CL_ADDRESS_MIRRORED_REPEAT, CL_FILTER_NEAREST, {16, 8, 16, 32, 24}},
        {CL_ADDRESS_MIRRORED_REPEAT, CL_FILTER_LINEAR, {14, 8, 18, 32, 26}},
    };
    cl_kernel kernel = kernel_of(
        "constant float at[] = {-1.25f, 0.25f, 1.75f, 3.75f, 5.25f};"
        "kernel void k(read_only image2d_t in, sampler_t s, float2 scale, global int *out) {"
        "  size_t i = get_global_id(0);"
        "  out[i] = convert_int_rte(read_imagef(in, s, (float2)(at[i], 0.5f) * scale).x); }",
        "");
    cl_mem image = picture(0, (cl_image_format){CL_R, CL_FLOAT}, 4, 1, (float[]){8, 16, 24, 32});
    cl_mem out = iota(SAMPLES);
    set_buffer(kernel, 0, image);
    set_buffer(kernel, 3, out);
    for (size_t m = 0; m < COUNT(modes); m++) {
        cl_addressing_mode addressing = modes[m].addressing;
        int repeats = addressing == CL_ADDRESS_REPEAT || addressing == CL_ADDRESS_MIRRORED_REPEAT;
        for (cl_bool normalised = repeats; normalised <= CL_TRUE; normalised++) {
            cl_float2 scale = {{normalised ? 0.25f : 1, 1}};
            cl_sampler sampler =
                MAKE(clCreateSampler, context, normalised, addressing, modes[m].filter);
            OK(clSetKernelArg(kernel, 1, sizeof sampler, &sampler));
            OK(clSetKernelArg(kernel, 2, sizeof scale, &scale));
            launch(kernel, SAMPLES);
            OK(clReleaseSampler(sampler));
            /* With no addressing, only the samples within the image have a value. */
            for (int i = 0; i < SAMPLES; i++)
                if (addressing != CL_ADDRESS_NONE || modes[m].wanted[i])
                    EQUAL(read_int(queue, out, i), modes[m].wanted[i]);
        }
    }
    OK(clReleaseMemObject(image));
    OK(clReleaseMemObject(out));
    OK(clReleaseKernel(kernel));
}

CASE(one_kernel_follows_the_format_of_its_image_also_from_a_binary, KERNELS)
{
    const cl_image_format formats[] = {
        {CL_RGBA, CL_UNORM_INT8}, {CL_BGRA, CL_UNORM_INT8}, {CL_RG, CL_UNORM_INT16}};
    const int wanted[] = {51, 255, 102};
    cl_uint texel = 0x00ff6633;
    cl_kernel original = kernel_of(
        "constant sampler_t s = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;"
        "kernel void k(read_only image2d_t in, global int *out) {"
        "  *out = convert_int_rte(255 * read_imagef(in, s, (int2)(9, -9)).x); }",
        "");
    cl_program built = INFO(cl_program, clGetKernelInfo, original, CL_KERNEL_PROGRAM);
    size_t size = INFO(size_t, clGetProgramInfo, built, CL_PROGRAM_BINARY_SIZES);
    const unsigned char *binary = malloc(size);
    OK(clGetProgramInfo(built, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    cl_program loaded = MAKE(clCreateProgramWithBinary, context, 1, &device, &size, &binary, NULL);
    OK(clBuildProgram(loaded, 0, NULL, "", NULL, NULL));
    cl_kernel kernels[] = {original, MAKE(clCreateKernel, loaded, "k")};
    cl_mem out = iota(1);
    for (size_t k = 0; k < COUNT(kernels); k++) {
        for (size_t f = 0; f < COUNT(formats); f++) {
            cl_mem image = picture(CL_MEM_READ_ONLY, formats[f], 1, 1, &texel);
            set_buffer(kernels[k], 0, image);
            set_buffer(kernels[k], 1, out);
            launch(kernels[k], 1);
            OK(clReleaseMemObject(image));
            EQUAL(read_int(queue, out, 0), wanted[f]);
        }
        OK(clReleaseKernel(kernels[k]));
    }
    free((void *)binary);
    OK(clReleaseProgram(loaded));
    OK(clReleaseMemObject(out));
}
