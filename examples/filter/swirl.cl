// Twists the picture about its centre: by `angle` there, fading to nothing at the edge of the
// largest circle that fits. The sampler blends the pixels around each point that is looked up.
kernel void swirl(read_only image2d_t source, sampler_t sampler, float angle,
                  write_only image2d_t result) {
    int2 pixel = (int2)(get_global_id(0), get_global_id(1));
    float2 centre = convert_float2(get_image_dim(source)) / 2;
    float2 offset = convert_float2(pixel) + 0.5f - centre;

    float nearness = fmax(1 - length(offset) / fmin(centre.x, centre.y), 0.0f);
    float turn = angle * nearness * nearness;
    float2 turned = offset * cos(turn) + (float2)(-offset.y, offset.x) * sin(turn);
    write_imagef(result, pixel, read_imagef(source, sampler, centre + turned));
}
