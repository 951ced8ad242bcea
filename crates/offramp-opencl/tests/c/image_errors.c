/* The errors that OpenCL lists for images and samplers. */
#include "images.h"

#define FLAT(...) &(cl_image_desc){CL_MEM_OBJECT_IMAGE2D, WIDTH, HEIGHT, __VA_ARGS__}
#define SOLID(...) &(cl_image_desc){CL_MEM_OBJECT_IMAGE3D, WIDTH, HEIGHT, DEPTH, __VA_ARGS__}
#define FORMAT(order, type) &(cl_image_format){order, type}
#define TRIPLE(x, y, z) (const size_t[]){x, y, z}
#define NOT_MADE(code, ...) REFUSED(code, clCreateImage, context, __VA_ARGS__)

static int host[4 * MOST_TEXELS];

CASE(an_image_needs_a_sound_format_and_flags, NOTHING)
{
    const cl_int bad = CL_INVALID_IMAGE_FORMAT_DESCRIPTOR;
    const cl_image_desc *flat = FLAT(.image_row_pitch = 0);
    const cl_mem_properties unknown[] = {0x7777, 1, 0};
    cl_image_format listed;
    NOT_MADE(bad, 0, NULL, flat, NULL);
    NOT_MADE(bad, 0, FORMAT(0x7777, CL_FLOAT), flat, NULL);
    NOT_MADE(bad, 0, FORMAT(CL_R, 0x7777), flat, NULL);
    NOT_MADE(bad, 0, FORMAT(CL_RGBA, CL_UNORM_SHORT_565), flat, NULL);
    NOT_MADE(CL_IMAGE_FORMAT_NOT_SUPPORTED, 0, FORMAT(CL_sRGBx, CL_UNORM_INT8), flat, NULL);
    NOT_MADE(CL_INVALID_VALUE, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, &ONE_INT, flat, NULL);
    NOT_MADE(CL_INVALID_HOST_PTR, CL_MEM_COPY_HOST_PTR, &ONE_INT, flat, NULL);
    NOT_MADE(CL_INVALID_HOST_PTR, 0, &ONE_INT, flat, host);
    REFUSED(CL_INVALID_PROPERTY, clCreateImageWithProperties, context, unknown, 0, &ONE_INT, flat,
            NULL);
    EQUAL(clGetSupportedImageFormats(context, 0, CL_MEM_OBJECT_BUFFER, 1, &listed, NULL),
          CL_INVALID_VALUE);
    EQUAL(clGetSupportedImageFormats(context, 1 << 30, CL_MEM_OBJECT_IMAGE2D, 1, &listed, NULL),
          CL_INVALID_VALUE);
    EQUAL(clGetSupportedImageFormats(context, 0, CL_MEM_OBJECT_IMAGE2D, 0, &listed, NULL),
          CL_INVALID_VALUE);
}

CASE(an_image_needs_a_sound_size_and_pitches, NOTHING)
{
    const cl_int bad = CL_INVALID_IMAGE_DESCRIPTOR, size = CL_INVALID_IMAGE_SIZE;
    const cl_mem_flags copy = CL_MEM_COPY_HOST_PTR;
    size_t widest = INFO(size_t, clGetDeviceInfo, device, CL_DEVICE_IMAGE2D_MAX_WIDTH);
    size_t layers = INFO(size_t, clGetDeviceInfo, device, CL_DEVICE_IMAGE_MAX_ARRAY_SIZE);
    cl_image_desc tall = {CL_MEM_OBJECT_IMAGE1D_ARRAY, 1, .image_array_size = layers + 1};
    NOT_MADE(bad, 0, &ONE_INT, NULL, NULL);
    NOT_MADE(bad, 0, &ONE_INT, &(cl_image_desc){.image_type = CL_MEM_OBJECT_BUFFER}, NULL);
    NOT_MADE(bad, 0, &ONE_INT, FLAT(.num_mip_levels = 2), NULL);
    NOT_MADE(bad, 0, &ONE_INT, FLAT(.num_samples = 2), NULL);
    NOT_MADE(bad, 0, &ONE_INT, FLAT(.image_row_pitch = 64), NULL);
    NOT_MADE(bad, copy, &ONE_INT, FLAT(.image_row_pitch = WIDTH * 4 - 4), host);
    NOT_MADE(bad, copy, &ONE_INT, FLAT(.image_row_pitch = WIDTH * 4 + 1), host);
    NOT_MADE(bad, copy, &ONE_INT, SOLID(.image_slice_pitch = WIDTH * 4), host);
    NOT_MADE(bad, copy, &ONE_INT, SOLID(.image_slice_pitch = WIDTH * 4 * HEIGHT + 4), host);
    NOT_MADE(bad, copy, &ONE_INT, SOLID(.image_row_pitch = (size_t)1 << 63), host);
    NOT_MADE(size, 0, &ONE_INT, &(cl_image_desc){.image_type = CL_MEM_OBJECT_IMAGE1D}, NULL);
    NOT_MADE(size, 0, &ONE_INT, &tall, NULL);
    OK(clReleaseMemObject(picture(0, ONE_INT, widest, 1, NULL)));
    REFUSED(size, clCreateImage2D, context, 0, &ONE_INT, widest + 1, 1, 0, NULL);
    REFUSED(size, clCreateImage2D, context, 0, &ONE_INT, ((size_t)1 << 32) + 1, 1, 0, NULL);
    REFUSED(size, clCreateImage2D, context, 0, &ONE_INT, 4, 4, 16, NULL);
    REFUSED(size, clCreateImage3D, context, 0, &ONE_INT, 4, 4, 1, 0, 0, NULL);
}

CASE(an_image_fits_the_memory_that_it_is_made_from, NOTHING)
{
    const cl_int bad = CL_INVALID_IMAGE_DESCRIPTOR;
    cl_mem small = iota(WIDTH - 1), image = picture(0, ONE_INT, WIDTH, HEIGHT, NULL);
    cl_mem guarded = MAKE(clCreateBuffer, context, CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS,
                          sizeof host, NULL);
    cl_mem odd =
        MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, sizeof host - 1, (char *)host + 1);
    cl_image_desc line = {CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = WIDTH};
    NOT_MADE(bad, 0, &ONE_INT, &line, NULL);
    line.buffer = image;
    NOT_MADE(bad, 0, &ONE_INT, &line, NULL);
    line.buffer = small;
    NOT_MADE(CL_INVALID_IMAGE_SIZE, 0, &ONE_INT, &line, NULL);
    line.buffer = guarded;
    NOT_MADE(CL_INVALID_VALUE, CL_MEM_READ_WRITE, &ONE_INT, &line, NULL);
    NOT_MADE(CL_INVALID_VALUE, CL_MEM_HOST_READ_ONLY, &ONE_INT, &line, NULL);
    NOT_MADE(CL_INVALID_VALUE, CL_MEM_ALLOC_HOST_PTR, &ONE_INT, &line, NULL);
    NOT_MADE(CL_INVALID_HOST_PTR, 0, &ONE_INT, &line, host);
    NOT_MADE(bad, 0, &ONE_INT, SOLID(.buffer = guarded), NULL);
    NOT_MADE(bad, 0, &ONE_INT, FLAT(.buffer = (cl_mem)queue), NULL);
    NOT_MADE(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, 0, &ONE_INT, FLAT(.buffer = odd), NULL);
    NOT_MADE(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, 0, &ONE_INT,
             FLAT(.image_row_pitch = WIDTH * 4 + 2, .buffer = guarded), NULL);
    NOT_MADE(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, 0, &FOUR_BYTES, FLAT(.mem_object = image), NULL);
    NOT_MADE(bad, 0, &ONE_INT, &(cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 2, 2, .mem_object = image},
             NULL);
    cl_mem all[] = {small, image, guarded, odd};
    for (size_t i = 0; i < COUNT(all); i++)
        OK(clReleaseMemObject(all[i]));
}

CASE(image_commands_keep_inside_the_image, NOTHING)
{
    cl_mem buffer = iota(COUNT(host));
    size_t row, slice;
    EACH_SHAPE(shape) {
        cl_mem image = numbered(shape), other = numbered(shape);
        for (int attempt = 0; attempt < 3 * 3 + 2; attempt++) {
            size_t from[3] = {0}, size[3], *origin = from, *region = size;
            memcpy(size, shape->extent, sizeof size);
            if (attempt < 3)
                from[attempt] = 1;
            else if (attempt < 6)
                from[attempt % 3] = SIZE_MAX;
            else if (attempt < 9)
                size[attempt % 3] = 0;
            else
                *(attempt % 2 ? &origin : &region) = NULL;
            const cl_int codes[] = {
                clEnqueueReadImage(queue, image, CL_TRUE, origin, region, 0, 0, host, UNORDERED),
                clEnqueueWriteImage(queue, image, CL_TRUE, origin, region, 0, 0, host, UNORDERED),
                clEnqueueFillImage(queue, image, host, origin, region, UNORDERED),
                clEnqueueCopyImage(queue, image, other, origin, CORNER, region, UNORDERED),
                clEnqueueCopyImage(queue, image, other, CORNER, origin, region, UNORDERED),
                clEnqueueCopyImageToBuffer(queue, image, buffer, origin, region, 0, UNORDERED),
                clEnqueueCopyBufferToImage(queue, buffer, image, 0, origin, region, UNORDERED),
            };
            for (size_t i = 0; i < COUNT(codes); i++)
                EQUAL(codes[i], CL_INVALID_VALUE);
            REFUSED(CL_INVALID_VALUE, clEnqueueMapImage, queue, image, CL_TRUE, CL_MAP_READ, origin,
                    region, &row, &slice, UNORDERED);
        }
        OK(clReleaseMemObject(image));
        OK(clReleaseMemObject(other));
    }
    OK(clReleaseMemObject(buffer));
}

CASE(image_commands_check_their_other_side, NOTHING)
{
    const size_t *two = TRIPLE(2, 2, 1), *line = TRIPLE(WIDTH, 1, 1);
    cl_mem image = picture(0, ONE_INT, WIDTH, HEIGHT, NULL), buffer = iota(4);
    cl_mem bytes = picture(CL_MEM_HOST_NO_ACCESS, FOUR_BYTES, WIDTH, HEIGHT, NULL);
    cl_mem of_buffer = numbered(&shapes[1]);
    cl_mem its_buffer = INFO(cl_mem, clGetImageInfo, of_buffer, CL_IMAGE_BUFFER);
#define READ(image, row, slice, to) \
    clEnqueueReadImage(queue, image, CL_TRUE, CORNER, two, row, slice, to, UNORDERED)
    EQUAL(READ(image, 0, 0, NULL), CL_INVALID_VALUE);
    EQUAL(READ(image, 7, 0, host), CL_INVALID_VALUE);
    EQUAL(READ(image, 0, 64, host), CL_INVALID_VALUE);
    EQUAL(READ(bytes, 0, 0, host), CL_INVALID_OPERATION);
    EQUAL(READ(buffer, 0, 0, host), CL_INVALID_MEM_OBJECT);
    EQUAL(clEnqueueWriteImage(queue, bytes, CL_TRUE, CORNER, two, 0, 0, host, UNORDERED),
          CL_INVALID_OPERATION);
    EQUAL(clEnqueueFillImage(queue, image, NULL, CORNER, two, UNORDERED), CL_INVALID_VALUE);
    EQUAL(clEnqueueCopyImage(queue, image, bytes, CORNER, CORNER, two, UNORDERED),
          CL_IMAGE_FORMAT_MISMATCH);
    EQUAL(clEnqueueCopyImage(queue, image, image, CORNER, TRIPLE(1, 1, 0), two, UNORDERED),
          CL_MEM_COPY_OVERLAP);
    OK(clEnqueueCopyImage(queue, image, image, CORNER, TRIPLE(2, 1, 0), two, UNORDERED));
    EQUAL(clEnqueueCopyImageToBuffer(queue, image, buffer, CORNER, two, 1, UNORDERED),
          CL_INVALID_VALUE);
    EQUAL(clEnqueueCopyImageToBuffer(queue, image, bytes, CORNER, two, 0, UNORDERED),
          CL_INVALID_MEM_OBJECT);
    EQUAL(clEnqueueCopyBufferToImage(queue, its_buffer, of_buffer, 0, CORNER, line, UNORDERED),
          CL_INVALID_MEM_OBJECT);
    EQUAL(clEnqueueReadBuffer(queue, image, CL_TRUE, 0, 4, host, UNORDERED), CL_INVALID_MEM_OBJECT);
    REFUSED(CL_INVALID_MEM_OBJECT, clCreateSubBuffer, image, 0, CL_BUFFER_CREATE_TYPE_REGION,
            &(cl_buffer_region){0, 4});
    EQUAL(clGetImageInfo(buffer, CL_IMAGE_WIDTH, sizeof host, host, NULL), CL_INVALID_MEM_OBJECT);
    EQUAL(clGetImageInfo(image, 0x7777, sizeof host, host, NULL), CL_INVALID_VALUE);

    cl_context other = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
    cl_mem foreign = MAKE(clCreateImage2D, other, 0, &ONE_INT, WIDTH, HEIGHT, 0, NULL);
    EQUAL(READ(foreign, 0, 0, host), CL_INVALID_CONTEXT);
    OK(clReleaseContext(other));
    cl_mem all[] = {image, buffer, bytes, of_buffer, foreign};
    for (size_t i = 0; i < COUNT(all); i++)
        OK(clReleaseMemObject(all[i]));
}

CASE(a_map_of_an_image_needs_its_pitches_and_its_own_texels, NOTHING)
{
    const size_t *two = TRIPLE(2, 2, 1);
    cl_mem image = numbered(&shapes[SHAPE_COUNT - 1]);
    cl_mem unread = picture(CL_MEM_HOST_WRITE_ONLY, ONE_INT, WIDTH, HEIGHT, NULL);
    size_t row, slice;
#define MAP(image, flags, origin) queue, image, CL_TRUE, flags, origin, two
    REFUSED(CL_INVALID_VALUE, clEnqueueMapImage, MAP(image, 0, CORNER), NULL, &slice, UNORDERED);
    REFUSED(CL_INVALID_VALUE, clEnqueueMapImage, MAP(image, 0, CORNER), &row, NULL, UNORDERED);
    REFUSED(CL_INVALID_VALUE, clEnqueueMapImage, MAP(image, 64, CORNER), &row, &slice, UNORDERED);
    REFUSED(CL_INVALID_OPERATION, clEnqueueMapImage, MAP(unread, CL_MAP_READ, CORNER), &row, NULL,
            UNORDERED);
    void *first =
        MAKE(clEnqueueMapImage, MAP(image, CL_MAP_WRITE, CORNER), &row, &slice, UNORDERED);
    void *beside =
        MAKE(clEnqueueMapImage, MAP(image, CL_MAP_WRITE, TRIPLE(2, 0, 0)), &row, &slice, UNORDERED);
    REFUSED(CL_INVALID_OPERATION, clEnqueueMapImage, MAP(image, CL_MAP_WRITE, TRIPLE(1, 1, 0)),
            &row, &slice, UNORDERED);
    OK(clEnqueueUnmapMemObject(queue, image, first, UNORDERED));
    OK(clEnqueueUnmapMemObject(queue, image, beside, UNORDERED));
    EQUAL(clEnqueueUnmapMemObject(queue, image, first, UNORDERED), CL_INVALID_VALUE);
    OK(clReleaseMemObject(image));
    OK(clReleaseMemObject(unread));
}

CASE(samplers_keep_and_check_their_properties, NOTHING)
{
    const cl_sampler_properties linear[] = {CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR, 0};
    const cl_sampler_properties wrong[][5] = {
        {CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR, CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR},
        {CL_SAMPLER_FILTER_MODE, CL_ADDRESS_CLAMP},
        {CL_SAMPLER_ADDRESSING_MODE, CL_ADDRESS_CLAMP + ((cl_ulong)1 << 32)},
        {CL_SAMPLER_NORMALIZED_COORDS, 2},
        {CL_SAMPLER_CONTEXT, 1},
    };
    cl_sampler_properties kept[COUNT(linear)];
    cl_sampler sampler = MAKE(clCreateSamplerWithProperties, context, linear);
    EQUAL(INFO(cl_uint, clGetSamplerInfo, sampler, CL_SAMPLER_FILTER_MODE), CL_FILTER_LINEAR);
    EQUAL(INFO(cl_uint, clGetSamplerInfo, sampler, CL_SAMPLER_ADDRESSING_MODE), CL_ADDRESS_CLAMP);
    EQUAL(INFO(cl_bool, clGetSamplerInfo, sampler, CL_SAMPLER_NORMALIZED_COORDS), CL_TRUE);
    EQUAL(INFO(cl_context, clGetSamplerInfo, sampler, CL_SAMPLER_CONTEXT), context);
    OK(clGetSamplerInfo(sampler, CL_SAMPLER_PROPERTIES, sizeof kept, kept, NULL));
    CHECK(!memcmp(kept, linear, sizeof kept));
    EQUAL(clGetSamplerInfo(sampler, 0x7777, sizeof kept, kept, NULL), CL_INVALID_VALUE);
    OK(clRetainSampler(sampler));
    EQUAL(INFO(cl_uint, clGetSamplerInfo, sampler, CL_SAMPLER_REFERENCE_COUNT), 2);
    OK(clReleaseSampler(sampler));
    OK(clReleaseSampler(sampler));
    EQUAL(clReleaseSampler(sampler), CL_INVALID_SAMPLER);
    for (size_t i = 0; i < COUNT(wrong); i++)
        REFUSED(CL_INVALID_VALUE, clCreateSamplerWithProperties, context, wrong[i]);
    REFUSED(CL_INVALID_VALUE, clCreateSampler, context, CL_TRUE, 0, CL_FILTER_LINEAR);
}

CASE(image_and_sampler_arguments_suit_their_parameters, KERNELS)
{
    cl_kernel kernel = kernel_of("kernel void k(read_only image2d_t in, write_only image2d_t out,"
                                 "              sampler_t s, global int *p)"
                                 "{ write_imagei(out, (int2)(0), read_imagei(in, s, (int2)(0))); }",
                                 "-cl-kernel-arg-info");
    cl_mem in = picture(CL_MEM_READ_ONLY, ONE_INT, 1, 1, host), solid = numbered(&shapes[5]);
    cl_mem out = picture(CL_MEM_WRITE_ONLY, ONE_INT, 1, 1, NULL), buffer = iota(1), none = NULL;
    cl_sampler sampler = MAKE(clCreateSampler, context, 0, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST);
    const cl_uint access[] = {CL_KERNEL_ARG_ACCESS_READ_ONLY, CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                              CL_KERNEL_ARG_ACCESS_NONE, CL_KERNEL_ARG_ACCESS_NONE};
    for (cl_uint i = 0; i < COUNT(access); i++) {
        EQUAL(INFO(cl_uint, clGetKernelArgInfo, kernel, i, CL_KERNEL_ARG_ACCESS_QUALIFIER),
              access[i]);
        EQUAL(INFO(cl_uint, clGetKernelArgInfo, kernel, i, CL_KERNEL_ARG_ADDRESS_QUALIFIER),
              i == 2 ? CL_KERNEL_ARG_ADDRESS_PRIVATE : CL_KERNEL_ARG_ADDRESS_GLOBAL);
    }
#define SET(index, value) clSetKernelArg(kernel, index, sizeof(value), &(value))
    EQUAL(SET(0, out), CL_INVALID_ARG_VALUE);
    EQUAL(SET(1, in), CL_INVALID_ARG_VALUE);
    EQUAL(SET(0, solid), CL_INVALID_MEM_OBJECT);
    EQUAL(SET(0, buffer), CL_INVALID_MEM_OBJECT);
    EQUAL(SET(0, none), CL_INVALID_MEM_OBJECT);
    EQUAL(SET(0, host[0]), CL_INVALID_ARG_SIZE);
    EQUAL(SET(2, in), CL_INVALID_SAMPLER);
    EQUAL(SET(2, host[0]), CL_INVALID_ARG_SIZE);
    EQUAL(SET(3, in), CL_INVALID_MEM_OBJECT);
    EQUAL(clSetKernelArgSVMPointer(kernel, 0, NULL), CL_INVALID_ARG_VALUE);
    OK(SET(0, in));
    OK(SET(1, out));
    OK(SET(2, sampler));
    OK(SET(3, buffer));
    launch(kernel, 1);
    OK(clReleaseMemObject(in));
    EQUAL(clEnqueueTask(queue, kernel, UNORDERED), CL_INVALID_KERNEL_ARGS);
    OK(clReleaseMemObject(solid));
    OK(clReleaseMemObject(out));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseSampler(sampler));
    OK(clReleaseKernel(kernel));
}
