// Resizes a picture with the sampler's bilinear filter.
constant sampler_t smooth =
    CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

__kernel void resize(write_only image2d_t to, read_only image2d_t from)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1)), size = get_image_dim(to);
    if (at.x < size.x && at.y < size.y) {
        float2 centre = (convert_float2(at) + 0.5f) / convert_float2(size);
        write_imagef(to, at, read_imagef(from, smooth, centre));
    }
}
