// Dynamic programming: the edit distance of two strings for each group, one antidiagonal at a time.
#define LETTERS 128

kernel void edit_distance(global int *distances, global const uchar *firsts,
                          global const uchar *seconds)
{
    local int diagonals[3][LETTERS + 1];
    int row = get_local_id(0) + 1;
    uchar letter = firsts[get_global_id(0)];
    seconds += get_group_id(0) * LETTERS;

    int cost = 0;
    for (int sum = 2; sum <= 2 * LETTERS; sum++) {
        int column = sum - row;
        if (column >= 1 && column <= LETTERS) {
            int above = row == 1 ? column : diagonals[(sum - 1) % 3][row - 1];
            int left = column == 1 ? row : cost;
            int corner = row == 1 || column == 1 ? sum - 2 : diagonals[(sum - 2) % 3][row - 1];
            cost = min(min(above, left) + 1, corner + (letter != seconds[column - 1]));
            diagonals[sum % 3][row] = cost;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row == LETTERS)
        distances[get_group_id(0)] = cost;
}
