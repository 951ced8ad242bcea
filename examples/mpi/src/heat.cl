// One explicit step of the heat equation on a strip of rows. Everything off the plate is at 0.

// The next temperature in column `x` of `row`.
float diffuse(float rate, global const float *above, global const float *row,
              global const float *below) {
    size_t x = get_global_id(0), width = get_global_size(0);
    float left = x > 0 ? row[x - 1] : 0, right = x + 1 < width ? row[x + 1] : 0;
    return fma(rate, fma(-4.0f, row[x], (left + right) + (above[x] + below[x])), row[x]);
}

// The first and the last row, which need the neighbours' rows in `halo`. They are also left in
// `outgoing`, for the neighbours' next step.
kernel void edges(float rate, uint rows, global const float *halo, global const float *now,
                  global float *next, global float *outgoing) {
    size_t x = get_global_id(0), width = get_global_size(0), side = get_global_id(1);
    size_t start = side * (rows - 1) * width;
    float value = side == 0 ? diffuse(rate, halo, now, now + width)
                            : diffuse(rate, now + start - width, now + start, halo + width);
    next[start + x] = outgoing[side * width + x] = value;
}

// The rows in between, which need nothing from another rank.
kernel void interior(float rate, global const float *now, global float *next) {
    size_t width = get_global_size(0), start = (get_global_id(1) + 1) * width;
    next[start + get_global_id(0)] =
        diffuse(rate, now + start - width, now + start, now + start + width);
}
