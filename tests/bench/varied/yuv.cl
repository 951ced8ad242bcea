// Byte arithmetic: converts video with half-size chroma planes to RGBA, in fixed point.
kernel void to_rgba(global uchar4 *pixels, global const uchar *luma, global const uchar *blue,
                    global const uchar *red, int width)
{
    int x = get_global_id(0), y = get_global_id(1);
    int shared = y / 2 * (width / 2) + x / 2;
    int bright = 298 * (luma[y * width + x] - 16) + 128;
    int u = blue[shared] - 128, v = red[shared] - 128;
    int4 colour = (int4)(bright + 409 * v, bright - 100 * u - 208 * v, bright + 516 * u, 0xFF00);
    pixels[y * width + x] = convert_uchar4_sat(colour >> 8);
}
