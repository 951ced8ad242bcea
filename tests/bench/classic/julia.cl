// A divergent loop: the steps that each point takes to leave a Julia set.
#pragma OPENCL FP_CONTRACT OFF

kernel void julia(global int *steps, float real_shift, float imaginary_shift, float pixel, int most)
{
    int column = get_global_id(0), row = get_global_id(1);
    float real = column * pixel - 1.5f, imaginary = row * pixel - 1.0f;
    int taken;
    for (taken = 0; taken < most; taken++) {
        float real_square = real * real, imaginary_square = imaginary * imaginary;
        if (real_square + imaginary_square > 4)
            break;
        imaginary = fma(real + real, imaginary, imaginary_shift);
        real = real_square - imaginary_square + real_shift;
    }
    steps[row * get_global_size(0) + column] = taken;
}
