// One generation of Conway's Life, on a board whose edges wrap around.
kernel void life(global const uchar *now, global uchar *next) {
    uint x = get_global_id(0), width = get_global_size(0);
    uint y = get_global_id(1), height = get_global_size(1);
    uint alive = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            alive += now[(y + height + dy) % height * width + (x + width + dx) % width];
    next[y * width + x] = alive == 3 || (alive == 4 && now[y * width + x]);
}
