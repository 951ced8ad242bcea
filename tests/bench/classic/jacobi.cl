// Stencil: a Jacobi step for Laplace's equation. The border keeps its values.
kernel void jacobi(global float *next, global const float *grid, int columns, int rows)
{
    int column = get_global_id(0), row = get_global_id(1);
    if (column < columns && row < rows) {
        int at = row * columns + column;
        if (column == 0 || row == 0 || column == columns - 1 || row == rows - 1)
            next[at] = grid[at];
        else
            next[at] = (grid[at - columns] + grid[at - 1] + grid[at + 1] + grid[at + columns]) / 4;
    }
}
