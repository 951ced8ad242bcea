/* Making images, asking about them and moving their texels. */
#include "images.h"

const struct shape shapes[SHAPE_COUNT] = {
    {CL_MEM_OBJECT_IMAGE1D, {WIDTH, 1, 1}, "image1d_t", "x"},
    {CL_MEM_OBJECT_IMAGE1D_BUFFER, {WIDTH, 1, 1}, "image1d_buffer_t", "x"},
    {CL_MEM_OBJECT_IMAGE1D_ARRAY, {WIDTH, HEIGHT, 1}, "image1d_array_t", "(int2)(x, y)"},
    {CL_MEM_OBJECT_IMAGE2D, {WIDTH, HEIGHT, 1}, "image2d_t", "(int2)(x, y)"},
    {CL_MEM_OBJECT_IMAGE2D_ARRAY, {WIDTH, HEIGHT, DEPTH}, "image2d_array_t", "(int4)(x, y, z, 0)"},
    {CL_MEM_OBJECT_IMAGE3D, {WIDTH, HEIGHT, DEPTH}, "image3d_t", "(int4)(x, y, z, 0)"},
};
const size_t CORNER[3] = {0, 0, 0};
const cl_image_format ONE_INT = {CL_R, CL_SIGNED_INT32}, FOUR_BYTES = {CL_RGBA, CL_UNORM_INT8};

size_t texels_of(const struct shape *shape)
{
    return shape->extent[0] * shape->extent[1] * shape->extent[2];
}

cl_image_desc describe(const struct shape *shape)
{
    cl_image_desc desc = {.image_type = shape->type, .image_width = WIDTH};
    if (shape->type == CL_MEM_OBJECT_IMAGE1D_ARRAY)
        desc.image_array_size = HEIGHT;
    else if (shape->extent[1] > 1)
        desc.image_height = HEIGHT;
    if (shape->type == CL_MEM_OBJECT_IMAGE2D_ARRAY)
        desc.image_array_size = DEPTH;
    else if (shape->extent[2] > 1)
        desc.image_depth = DEPTH;
    return desc;
}

cl_mem numbered(const struct shape *shape)
{
    cl_image_desc desc = describe(shape);
    if (shape->type == CL_MEM_OBJECT_IMAGE1D_BUFFER) {
        desc.buffer = iota(WIDTH);
        cl_mem image = MAKE(clCreateImage, context, 0, &ONE_INT, &desc, NULL);
        OK(clReleaseMemObject(desc.buffer));
        return image;
    }
    int data[MOST_TEXELS];
    for (int i = 0; i < MOST_TEXELS; i++)
        data[i] = i;
    return MAKE(clCreateImage, context, CL_MEM_COPY_HOST_PTR, &ONE_INT, &desc, data);
}

cl_mem picture(cl_mem_flags flags, cl_image_format format, size_t width, size_t height, void *data)
{
    flags |= data ? CL_MEM_COPY_HOST_PTR : 0;
    return MAKE(clCreateImage2D, context, flags, &format, width, height, 0, data);
}

/* A box that touches no edge that it can avoid. */
struct box {
    size_t origin[3], region[3], texels;
};

static struct box inner_box(const struct shape *shape)
{
    struct box box = {.texels = 1};
    for (int axis = 0; axis < 3; axis++) {
        size_t size = shape->extent[axis];
        box.origin[axis] = size > 1;
        box.region[axis] = size > 3 ? size - 2 : size - box.origin[axis];
        box.texels *= box.region[axis];
    }
    return box;
}

/* The index in the image of the box's `n`th texel. */
static int index_in_image(const struct box *box, size_t n)
{
    size_t x = n % box->region[0], row = n / box->region[0];
    size_t y = row % box->region[1], z = row / box->region[1];
    return box->origin[0] + x + WIDTH * (box->origin[1] + y + HEIGHT * (box->origin[2] + z));
}

/* Where the box's `n`th texel is in memory with these pitches. */
static int *texel_in_memory(const struct shape *shape, const struct box *box, size_t n, void *start,
                            size_t row_pitch, size_t slice_pitch)
{
    size_t row = n / box->region[0], y = row % box->region[1], z = row / box->region[1];
    size_t step = shape->type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? slice_pitch : row_pitch;
    return (int *)((char *)start + y * step + z * slice_pitch) + n % box->region[0];
}

static int has_slices(const struct shape *shape)
{
    return shape->type == CL_MEM_OBJECT_IMAGE1D_ARRAY || shape->extent[2] > 1;
}

/* Checks a `numbered` image whose box has been given `first`, `first + step` and so on. */
static void expect_box(cl_mem image, const struct shape *shape, int first, int step)
{
    struct box box = inner_box(shape);
    int found[MOST_TEXELS], wanted[MOST_TEXELS];
    for (int i = 0; i < MOST_TEXELS; i++)
        wanted[i] = i;
    for (size_t n = 0; n < box.texels; n++)
        wanted[index_in_image(&box, n)] = first + step * (int)n;
    OK(clEnqueueReadImage(queue, image, CL_TRUE, CORNER, shape->extent, 0, 0, found, UNORDERED));
    for (size_t i = 0; i < texels_of(shape); i++)
        EQUAL(found[i], wanted[i]);
}

CASE(images_describe_themselves, NOTHING)
{
    EACH_SHAPE(shape) {
        cl_mem image = numbered(shape);
        cl_image_desc desc = describe(shape);
        size_t row = WIDTH * sizeof(int), rows = desc.image_height ? HEIGHT : 1;
        cl_image_format format = INFO(cl_image_format, clGetImageInfo, image, CL_IMAGE_FORMAT);
        CHECK(!memcmp(&format, &ONE_INT, sizeof format));
        EQUAL(INFO(cl_uint, clGetMemObjectInfo, image, CL_MEM_TYPE), shape->type);
        EQUAL(INFO(size_t, clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE), sizeof(int));
        EQUAL(INFO(size_t, clGetImageInfo, image, CL_IMAGE_WIDTH), WIDTH);
        EQUAL(INFO(size_t, clGetImageInfo, image, CL_IMAGE_HEIGHT), desc.image_height);
        EQUAL(INFO(size_t, clGetImageInfo, image, CL_IMAGE_DEPTH), desc.image_depth);
        EQUAL(INFO(size_t, clGetImageInfo, image, CL_IMAGE_ARRAY_SIZE), desc.image_array_size);
        EQUAL(INFO(size_t, clGetImageInfo, image, CL_IMAGE_ROW_PITCH), row);
        EQUAL(INFO(size_t, clGetImageInfo, image, CL_IMAGE_SLICE_PITCH),
              has_slices(shape) ? row * rows : 0);
        EQUAL(INFO(cl_mem, clGetImageInfo, image, CL_IMAGE_BUFFER) != NULL,
              shape->type == CL_MEM_OBJECT_IMAGE1D_BUFFER);
        OK(clReleaseMemObject(image));
    }
}

CASE(images_are_read_and_written_with_pitches, NOTHING)
{
    enum { ROW = 44, SLICE = 5 * ROW, UNTOUCHED = -1 };
    EACH_SHAPE(shape) {
        cl_mem image = numbered(shape);
        struct box box = inner_box(shape);
        size_t slice = has_slices(shape) ? SLICE : 0, untouched = 0;
        int host[DEPTH * SLICE / sizeof(int)];
        memset(host, UNTOUCHED, sizeof host);
        OK(clEnqueueReadImage(queue, image, CL_TRUE, box.origin, box.region, ROW, slice, host,
                              UNORDERED));
        for (size_t n = 0; n < box.texels; n++) {
            int *texel = texel_in_memory(shape, &box, n, host, ROW, slice);
            EQUAL(*texel, index_in_image(&box, n));
            *texel = 500 + n;
        }
        for (size_t i = 0; i < COUNT(host); i++)
            untouched += host[i] == UNTOUCHED;
        EQUAL(untouched, COUNT(host) - box.texels);
        OK(clEnqueueWriteImage(queue, image, CL_FALSE, box.origin, box.region, ROW, slice, host,
                               UNORDERED));
        expect_box(image, shape, 500, 1);
        OK(clReleaseMemObject(image));
    }
}

CASE(images_are_filled, NOTHING)
{
    const cl_int4 colour = {{-7, 1, 2, 3}};
    EACH_SHAPE(shape) {
        cl_mem image = numbered(shape);
        struct box box = inner_box(shape);
        OK(clEnqueueFillImage(queue, image, &colour, box.origin, box.region, UNORDERED));
        expect_box(image, shape, -7, 0);
        OK(clReleaseMemObject(image));
    }
}

CASE(a_fill_converts_its_colour, NOTHING)
{
    const struct {
        cl_image_format format;
        union {
            float floats[4];
            int ints[4];
        } colour;
        cl_uint texel;
    } fills[] = {
        {{CL_RGBA, CL_UNORM_INT8}, {.floats = {0.5f, -1, 2, 0.2f}}, 0x33ff0080},
        {{CL_BGRA, CL_UNORM_INT8}, {.floats = {1, 0, 0.2f, 0}}, 0x00ff0033},
        {{CL_RG, CL_SNORM_INT16}, {.floats = {-1, 1}}, 0x7fff8001},
        {{CL_RG, CL_HALF_FLOAT}, {.floats = {1, -2}}, 0xc0003c00},
        {{CL_RGBA, CL_SIGNED_INT8}, {.ints = {-300, 300, -1, 5}}, 0x05ff7f80},
        {{CL_RG, CL_UNSIGNED_INT16}, {.ints = {70000, 9}}, 0x0009ffff},
    };
    const size_t one[] = {1, 1, 1};
    for (size_t i = 0; i < COUNT(fills); i++) {
        cl_mem image = picture(0, fills[i].format, 1, 1, NULL);
        cl_uint texel;
        OK(clEnqueueFillImage(queue, image, &fills[i].colour, CORNER, one, UNORDERED));
        OK(clEnqueueReadImage(queue, image, CL_TRUE, CORNER, one, 0, 0, &texel, UNORDERED));
        EQUAL(texel, fills[i].texel);
        OK(clReleaseMemObject(image));
    }
}

CASE(images_are_copied_to_and_from_buffers, NOTHING)
{
    enum { SKIPPED = 3 };
    EACH_SHAPE(shape) {
        cl_mem image = numbered(shape), buffer = iota(2 * MOST_TEXELS);
        struct box box = inner_box(shape);
        OK(clEnqueueCopyImageToBuffer(queue, image, buffer, box.origin, box.region, SKIPPED * 4,
                                      UNORDERED));
        for (size_t n = 0; n < box.texels; n++)
            EQUAL(read_int(queue, buffer, SKIPPED + n), index_in_image(&box, n));
        EQUAL(read_int(queue, buffer, SKIPPED + box.texels), SKIPPED + box.texels);
        OK(clEnqueueCopyBufferToImage(queue, buffer, image, MOST_TEXELS * 4, box.origin, box.region,
                                      UNORDERED));
        expect_box(image, shape, MOST_TEXELS, 1);
        OK(clReleaseMemObject(image));
        OK(clReleaseMemObject(buffer));
    }
}

CASE(images_are_copied_between_all_types, NOTHING)
{
    EACH_SHAPE(from) {
        EACH_SHAPE(to) {
            cl_mem src = numbered(from), dst = numbered(to);
            struct box read = inner_box(from), written = inner_box(to);
            int found[MOST_TEXELS];
            written.origin[0]++;
            for (int axis = 0; axis < 3; axis++) {
                if (written.region[axis] < read.region[axis])
                    read.region[axis] = written.region[axis];
                written.region[axis] = read.region[axis];
            }
            OK(clEnqueueCopyImage(queue, src, dst, read.origin, written.origin, read.region,
                                  UNORDERED));
            OK(clEnqueueReadImage(queue, dst, CL_TRUE, CORNER, to->extent, 0, 0, found, UNORDERED));
            for (size_t n = 0; n < read.region[0] * read.region[1] * read.region[2]; n++) {
                EQUAL(found[index_in_image(&written, n)], index_in_image(&read, n));
                found[index_in_image(&written, n)] = index_in_image(&written, n);
            }
            for (size_t i = 0; i < texels_of(to); i++)
                EQUAL(found[i], i);
            OK(clReleaseMemObject(src));
            OK(clReleaseMemObject(dst));
        }
    }
}

CASE(images_are_mapped, NOTHING)
{
    const cl_map_flags ways[] = {CL_MAP_READ | CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION};
    EACH_SHAPE(shape) {
        for (size_t way = 0; way < COUNT(ways); way++) {
            cl_mem image = numbered(shape);
            struct box box = inner_box(shape);
            size_t row, slice = 1;
            void *view = MAKE(clEnqueueMapImage, queue, image, CL_TRUE, ways[way], box.origin,
                              box.region, &row, &slice, UNORDERED);
            EQUAL(slice > 0, has_slices(shape));
            EQUAL(INFO(cl_uint, clGetMemObjectInfo, image, CL_MEM_MAP_COUNT), 1);
            for (size_t n = 0; n < box.texels; n++) {
                int *texel = texel_in_memory(shape, &box, n, view, row, slice);
                if (ways[way] & CL_MAP_READ)
                    EQUAL(*texel, index_in_image(&box, n));
                *texel = -(int)n;
            }
            OK(clEnqueueUnmapMemObject(queue, image, view, UNORDERED));
            expect_box(image, shape, 0, -1);
            OK(clReleaseMemObject(image));
        }
    }
}

CASE(an_image_takes_the_callers_memory_with_its_pitches, NOTHING)
{
    enum { ROW = 44, SLICE = 5 * ROW };
    const cl_mem_flags ways[] = {CL_MEM_USE_HOST_PTR, CL_MEM_COPY_HOST_PTR};
    const cl_int4 colour = {{77}};
    /* The driver may use it until the image's last command is done, which the last read is. */
    static int host[HEIGHT * SLICE / sizeof(int)];
    EACH_SHAPE(shape) {
        if (shape->type == CL_MEM_OBJECT_IMAGE1D_BUFFER)
            continue;
        for (size_t way = 0; way < COUNT(ways); way++) {
            struct box box = inner_box(shape), all = {.texels = texels_of(shape)};
            cl_image_desc desc = describe(shape);
            size_t row, slice;
            desc.image_row_pitch = ROW;
            desc.image_slice_pitch = has_slices(shape) ? SLICE : 0;
            memcpy(all.region, shape->extent, sizeof all.region);
            for (size_t n = 0; n < all.texels; n++)
                *texel_in_memory(shape, &all, n, host, ROW, SLICE) = n;
            cl_mem image = MAKE(clCreateImage, context, ways[way], &ONE_INT, &desc, host);
            EQUAL(INFO(size_t, clGetImageInfo, image, CL_IMAGE_ROW_PITCH), ROW);
            EQUAL(INFO(size_t, clGetImageInfo, image, CL_IMAGE_SLICE_PITCH),
                  desc.image_slice_pitch);
            OK(clEnqueueFillImage(queue, image, &colour, box.origin, box.region, UNORDERED));
            int *view = MAKE(clEnqueueMapImage, queue, image, CL_TRUE, CL_MAP_READ, box.origin,
                             box.region, &row, &slice, UNORDERED);
            int *own = texel_in_memory(shape, &all, index_in_image(&box, 0), host, ROW, SLICE);
            EQUAL(view == own, ways[way] == CL_MEM_USE_HOST_PTR);
            EQUAL(*view, 77);
            OK(clEnqueueUnmapMemObject(queue, image, view, UNORDERED));
            expect_box(image, shape, 77, 0);
            OK(clReleaseMemObject(image));
        }
    }
}

CASE(a_2d_image_shares_the_memory_of_a_buffer_or_an_image, NOTHING)
{
    const cl_int4 colour = {{-5}};
    const size_t origin[] = {2, 1, 0}, one[] = {1, 1, 1};
    size_t step = INFO(cl_uint, clGetDeviceInfo, device, CL_DEVICE_IMAGE_PITCH_ALIGNMENT);
    size_t start = INFO(cl_uint, clGetDeviceInfo, device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 32;
    size_t row = WIDTH * step;
    int texel;
    CHECK(
        strstr(TEXT(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS), "cl_khr_image2d_from_buffer"));
    cl_mem buffer = iota(start + row * HEIGHT);
    cl_buffer_region region = {start * 4, row * HEIGHT * 4};
    cl_mem part =
        MAKE(clCreateSubBuffer, buffer, CL_MEM_READ_ONLY, CL_BUFFER_CREATE_TYPE_REGION, &region);
    cl_image_desc desc = {CL_MEM_OBJECT_IMAGE2D, WIDTH - 1, HEIGHT, .image_row_pitch = row * 4};
    desc.mem_object = part;
    cl_mem image = MAKE(clCreateImage, context, 0, &ONE_INT, &desc, NULL);
    desc.mem_object = image;
    cl_mem view = MAKE(clCreateImage, context, 0, &ONE_INT, &desc, NULL);
    EQUAL(INFO(cl_mem, clGetMemObjectInfo, image, CL_MEM_ASSOCIATED_MEMOBJECT), part);
    EQUAL(INFO(size_t, clGetMemObjectInfo, image, CL_MEM_OFFSET), 0);
    EQUAL(INFO(cl_mem_flags, clGetMemObjectInfo, view, CL_MEM_FLAGS),
          CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR);
    OK(clReleaseMemObject(part));
    OK(clEnqueueReadImage(queue, image, CL_TRUE, origin, one, 0, 0, &texel, UNORDERED));
    EQUAL(texel, start + row + 2);
    OK(clReleaseMemObject(image));
    OK(clEnqueueFillImage(queue, view, &colour, origin, one, UNORDERED));
    OK(clReleaseMemObject(view));
    EQUAL(read_int(queue, buffer, start + row + 2), -5);
    OK(clReleaseMemObject(buffer));
}

CASE(the_required_formats_are_listed_and_every_listed_one_is_made, NOTHING)
{
    const cl_channel_order orders[] = {CL_R, CL_RG, CL_RGBA};
    const cl_channel_type types[] = {
        CL_SNORM_INT8,    CL_SNORM_INT16,    CL_UNORM_INT8,     CL_UNORM_INT16,
        CL_SIGNED_INT8,   CL_SIGNED_INT16,   CL_SIGNED_INT32,   CL_HALF_FLOAT,
        CL_UNSIGNED_INT8, CL_UNSIGNED_INT16, CL_UNSIGNED_INT32, CL_FLOAT};
    cl_image_format formats[256];
    cl_uint count, required = 0;
    OK(clGetSupportedImageFormats(context, CL_MEM_KERNEL_READ_AND_WRITE, CL_MEM_OBJECT_IMAGE3D,
                                  COUNT(formats), formats, &count));
    CHECK(count <= COUNT(formats));
    for (cl_image_format *format = formats; format < formats + count; format++) {
        for (size_t i = 0; i < COUNT(orders) * COUNT(types); i++)
            required += format->image_channel_order == orders[i / COUNT(types)] &&
                        format->image_channel_data_type == types[i % COUNT(types)];
        required += format->image_channel_order == CL_BGRA &&
                    format->image_channel_data_type == CL_UNORM_INT8;
        OK(clReleaseMemObject(MAKE(clCreateImage3D, context, 0, format, 2, 2, 2, 0, 0, NULL)));
    }
    EQUAL(required, COUNT(orders) * COUNT(types) + 1);
}

typedef cl_int FillImage(RECORDER, cl_mem, const void *, const size_t *, const size_t *, POINTS);
typedef cl_int CopyImage(RECORDER, cl_mem, cl_mem, const size_t *, const size_t *, const size_t *,
                         POINTS);
typedef cl_int ToBuffer(RECORDER, cl_mem, cl_mem, const size_t *, const size_t *, size_t, POINTS);
typedef cl_int ToImage(RECORDER, cl_mem, cl_mem, size_t, const size_t *, const size_t *, POINTS);

CASE(a_command_buffer_records_image_commands, NOTHING)
{
    const cl_int4 colour = {{9}};
    const struct shape *shape = &shapes[SHAPE_COUNT - 1];
    struct box box = inner_box(shape);
    cl_mem first = numbered(shape), second = numbered(shape), last = numbered(shape);
    cl_mem buffer = iota(MOST_TEXELS);
    void *commands = MAKE(FUNCTION(CreateCommands, "clCreateCommandBufferKHR"), 1, &queue, NULL);
    RECORD(FillImage, "clCommandFillImageKHR", first, &colour, box.origin, box.region);
    RECORD(CopyImage, "clCommandCopyImageKHR", first, second, box.origin, CORNER, box.region);
    RECORD(ToBuffer, "clCommandCopyImageToBufferKHR", second, buffer, CORNER, box.region, 4);
    RECORD(ToImage, "clCommandCopyBufferToImageKHR", buffer, last, 4, box.origin, box.region);
    OK(clReleaseMemObject(first));
    OK(clReleaseMemObject(second));
    OK(FUNCTION(UseCommands, "clFinalizeCommandBufferKHR")(commands));
    EQUAL(read_int(queue, buffer, 1), 1);
    OK(FUNCTION(EnqueueCommands, "clEnqueueCommandBufferKHR")(0, NULL, commands, UNORDERED));
    expect_box(last, shape, 9, 0);
    OK(FUNCTION(UseCommands, "clReleaseCommandBufferKHR")(commands));
    OK(clReleaseMemObject(last));
    OK(clReleaseMemObject(buffer));
}
