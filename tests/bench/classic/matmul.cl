// The product of a matrix with `inner` columns and one with `inner` rows, through local tiles.
#define SIDE 16

kernel void matmul(global float *product, global const float *left, global const float *right,
                   int inner, int columns)
{
    local float left_tile[SIDE * SIDE], right_tile[SIDE * SIDE];
    int across = get_local_id(0), down = get_local_id(1);
    int column = get_group_id(0) * SIDE + across, row = get_group_id(1) * SIDE + down;
    left += row * inner + across;
    right += down * columns + column;

    float total = 0;
    for (int tile = 0; tile < inner / SIDE; tile++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        left_tile[down * SIDE + across] = left[tile * SIDE];
        right_tile[down * SIDE + across] = right[tile * SIDE * columns];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < SIDE; i++)
            total = fma(left_tile[down * SIDE + i], right_tile[i * SIDE + across], total);
    }
    product[row * columns + column] = total;
}
