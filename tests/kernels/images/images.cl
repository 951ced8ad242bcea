// Kernels that hand what the image functions give to the host, which knows what is right.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define ID get_global_id(0)

constant sampler_t bordered = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;

// `place` picks the lanes of a point that an image of this type takes.
#define ACCESS(type, place, sizes)                                                                 \
    kernel void access_##type(read_only type from, write_only type to, global const int4 *at,      \
                              global int4 *facts)                                                  \
    {                                                                                              \
        write_imagef(to, at[ID].place, read_imagef(from, at[ID].place));                           \
        facts[0] = (int4)sizes;                                                                    \
        facts[1] = (int4)(get_image_channel_order(from) == CLK_BGRA,                               \
                          get_image_channel_data_type(from) == CLK_UNORM_INT8,                     \
                          get_image_channel_order(to) == CLK_RGBA,                                 \
                          get_image_channel_data_type(to) == CLK_FLOAT);                           \
    }

#define SAMPLE(type, place)                                                                        \
    kernel void sample_##type(read_only type image, sampler_t sampler, global const float4 *at,    \
                              global float4 *out)                                                  \
    {                                                                                              \
        out[ID] = read_imagef(image, sampler, at[ID].place);                                       \
    }                                                                                              \
    kernel void sample_whole_##type(read_only type image, sampler_t sampler,                       \
                                    global const float4 *at, global float4 *out)                   \
    {                                                                                              \
        out[ID] = read_imagef(image, sampler, convert_int4_sat(at[ID]).place);                     \
    }

// LLVM's SPIR-V back end leaves this lane undefined.
#ifdef __SPIRV__
#define FOURTH_DIMENSION(image) 0
#else
#define FOURTH_DIMENSION(image) get_image_dim(image).w
#endif

ACCESS(image1d_t, x, (get_image_width(to), 1, 1, 0))
ACCESS(image1d_buffer_t, x, (get_image_width(to), 1, 1, 0))
ACCESS(image1d_array_t, xz, (get_image_width(to), 1, (int)get_image_array_size(to), 0))
ACCESS(image2d_t, xy, (get_image_dim(to), 1, get_image_height(from) - get_image_dim(to).y))
ACCESS(image2d_array_t, xyzw, (get_image_dim(to), (int)get_image_array_size(to), 0))
ACCESS(image3d_t, xyzw, (get_image_dim(to).xy, get_image_depth(to), FOURTH_DIMENSION(from)))

SAMPLE(image1d_t, x)
SAMPLE(image1d_array_t, xz)
SAMPLE(image2d_t, xy)
SAMPLE(image2d_array_t, xyzw)
SAMPLE(image3d_t, xyzw)

// Writes a colour to each texel. Reads each with no sampler, up and to the left with a border, and
// a quarter of the way to its neighbours.
#define CONVERT(name, type, suffix, color, widen, narrow)                                          \
    kernel void convert_##name##_texels(read_only type from, write_only type to, sampler_t smooth, \
                                        global const color *colors, global color *out)             \
    {                                                                                              \
        int2 at = (int2)((int)ID % get_image_width(to), (int)ID / get_image_width(to));            \
        write_image##suffix(to, at, narrow(colors[ID]));                                           \
        out[3 * ID] = widen(read_image##suffix(from, at));                                         \
        out[3 * ID + 1] = widen(read_image##suffix(from, bordered, at - 1));                       \
        out[3 * ID + 2] = widen(read_image##suffix(from, smooth, convert_float2(at) + 0.75f));     \
    }

#define AS_RED(depth) (float4)(depth, 0, 0, 1)
#define RED_OF(color) color.x

CONVERT(float, image2d_t, f, float4, , )
CONVERT(int, image2d_t, i, int4, , )
CONVERT(uint, image2d_t, ui, uint4, , )
CONVERT(half, image2d_t, h, float4, convert_float4, convert_half4)
CONVERT(depth, image2d_depth_t, f, float4, AS_RED, RED_OF)

// Coordinates that follow the ids, for which the host has faster ways to load.
kernel void follow(read_only image2d_t image, sampler_t sampler, float scale, float start,
                   global float4 *out)
{
    int2 at = (int2)(ID, get_global_id(1));
    out += 2 * get_global_linear_id();
    out[0] = read_imagef(image, sampler, (float2)(start + scale * at.x, at.y - 0.25f));
    out[1] = read_imagef(image, bordered, at - (int2)(3, 1));
}

// Each work-item writes its texel twice, and then reads its neighbour's.
kernel void in_place(read_write image2d_t image, global int *out)
{
    int2 at = (int2)(ID, 1);
    for (int round = 0; round < 2; round++) {
        write_imagei(image, at, 3 * read_imagei(image, at) + 1);
        atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
    }
    work_group_barrier(CLK_IMAGE_MEM_FENCE);
    out[ID] = read_imagei(image, (int2)(ID ^ 1, 1)).x;
}

float4 look(read_only image2d_t image, sampler_t sampler, float4 at)
{
    return read_imagef(image, sampler, at.xy);
}

kernel void constant_samplers(read_only image2d_t image, global const float4 *at,
                              global float4 *out)
{
    const sampler_t tiled = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
    out[2 * ID] = look(image, bordered, at[ID]);
    out[2 * ID + 1] = look(image, tiled, at[ID]);
}

// Older versions of clang cannot choose between opaque values, and its SPIR-V loses `bordered`.
#if __clang_major__ >= 22 && !defined(__SPIRV__)
kernel void choose(read_only image2d_t even, read_only image2d_t odd, sampler_t given,
                   global const float4 *at, global float4 *out)
{
    out[ID] = look(ID & 1 ? odd : even, ID & 2 ? bordered : given, at[ID]);
}
#endif
