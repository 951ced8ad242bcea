// The assignment step of k-means. Points are stored one feature after another.
kernel void assign(global int *nearest, global const float *points, global const float *centres,
                   int count, int features, int clusters)
{
    int point = get_global_id(0);
    if (point >= count)
        return;
    float least = INFINITY;
    int chosen = -1;
    for (int cluster = 0; cluster < clusters; cluster++) {
        float square = 0;
        for (int feature = 0; feature < features; feature++) {
            float apart = points[feature * count + point] - centres[cluster * features + feature];
            square += apart * apart;
        }
        if (square < least) {
            least = square;
            chosen = cluster;
        }
    }
    nearest[point] = chosen;
}
