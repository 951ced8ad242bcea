// A sparse matrix, in compressed rows of uneven length, times a vector.
kernel void sparse(global float *result, global const uint *row_ends, global const uint *columns,
                   global const float *entries, global const float *vector)
{
    size_t row = get_global_id(0);
    uint end = row_ends[row];
    float total = 0;
    for (uint at = row == 0 ? 0 : row_ends[row - 1]; at != end; at++)
        total += entries[at] * vector[columns[at]];
    result[row] = total;
}
