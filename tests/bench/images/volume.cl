// An X-ray of a volume: the mean of trilinear samples along slanted rays, which leave it at
// the sides.
constant sampler_t smooth =
    CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

__kernel void volume(global float *picture, read_only image3d_t density, int samples)
{
    int column = get_global_id(0), row = get_global_id(1), side = get_global_size(0);
    float4 entry = (float4)((column + 0.5f) / side, (row + 0.5f) / side, 0, 0);
    float4 stride = (float4)(0.125f, -0.0625f, 1, 0) / samples;
    float total = 0;
    for (int i = 0; i < samples; i++)
        total += read_imagef(density, smooth, entry + (i + 0.5f) * stride).x;
    picture[row * side + column] = total / samples;
}
