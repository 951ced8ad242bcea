// A 5 by 5 binomial blur. The sampler repeats the edge's pixels.
constant sampler_t exact =
    CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
constant float weights[5] = {0.0625f, 0.25f, 0.375f, 0.25f, 0.0625f};

__kernel void blur(write_only image2d_t to, read_only image2d_t from)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (at.x >= get_image_width(to) || at.y >= get_image_height(to))
        return;
    float4 colour = 0;
    for (int down = -2; down <= 2; down++)
        for (int across = -2; across <= 2; across++)
            colour += weights[down + 2] * weights[across + 2] *
                      read_imagef(from, exact, at + (int2)(across, down));
    write_imagef(to, at, colour);
}
