constant sampler_t mirrored = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_LINEAR;

float4 look(read_only image2d_array_t layers, float x);

kernel void images(write_only image3d_t volume, read_only image2d_array_t layers, sampler_t given,
                   read_write image1d_buffer_t line, read_only image2d_depth_t depths,
                   read_only image1d_t unused)
{
    float4 color = look(layers, 0.5f);
    color += read_imagef(depths, (int2)(1, 2)) + read_imagef(depths, given, color.xy);
    write_imagef(volume, get_image_dim(volume) - 1, color);
    write_imageui(line, get_image_width(line) - 1, read_imageui(line, get_image_array_size(layers)));
    write_imageui(line, 0, (uint4)(get_image_channel_order(line), get_image_channel_data_type(line), 0, 0));
}

float4 look(read_only image2d_array_t layers, float x)
{
    return read_imagef(layers, mirrored, (float4)(x, x, 1, 0));
}
