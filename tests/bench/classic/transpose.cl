// Transposes a matrix whose sides are multiples of 32. A group of 32 by 8 moves one tile.
#define SIDE 32
#define ROWS_AT_ONCE 8

kernel void transpose(global float *to, global const float *from, int columns, int rows)
{
    local float tile[SIDE][SIDE + 1];
    int across = get_local_id(0), down = get_local_id(1);
    int left = get_group_id(0) * SIDE, top = get_group_id(1) * SIDE;
    for (int i = 0; i < SIDE; i += ROWS_AT_ONCE)
        tile[down + i][across] = from[(top + down + i) * columns + left + across];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < SIDE; i += ROWS_AT_ONCE)
        to[(left + down + i) * rows + top + across] = tile[across][down + i];
}
