// A convolution with a square mask of any radius. Coordinates are clamped at the edges.
kernel void convolve(global float *to, global const float *from, constant float *mask, int radius)
{
    int x = get_global_id(0), y = get_global_id(1);
    int width = get_global_size(0), height = get_global_size(1);
    float total = 0;
    for (int j = -radius; j <= radius; j++) {
        int row = clamp(y + j, 0, height - 1);
        for (int i = -radius; i <= radius; i++)
            total += *mask++ * from[row * width + clamp(x + i, 0, width - 1)];
    }
    to[y * width + x] = total;
}
