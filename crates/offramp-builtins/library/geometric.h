// Lengths and directions, without overflow or underflow on the way. Shorter vectors are padded
// with zeros.

static real largest_of(real x, real y, real z, real w) {
    return fmax(fmax(fabs(x), fabs(y)), fmax(fabs(z), fabs(w)));
}

static real norm(real x, real y, real z, real w) {
    return sqrt(fma(x, x, fma(y, y, fma(z, z, w * w))));
}

real math_length(real x, real y, real z, real w) {
    int exponent = squaring_exponent(largest_of(x, y, z, w));
    real down = power_of_two(-exponent);
    return norm(x * down, y * down, z * down, w * down) * power_of_two(exponent);
}

// One component, scaled. Beside an infinity, infinities count as 1 and finite numbers as 0.
static real direction_part(real x, real largest) {
    real down = largest == INF ? 0.0 : power_of_two(-squaring_exponent(largest));
    return fabs(x) == INF ? copysign(1.0, x) : x * down;
}

real4 math_normalize(real x, real y, real z, real w) {
    real largest = largest_of(x, y, z, w);
    x = direction_part(x, largest);
    y = direction_part(y, largest);
    z = direction_part(z, largest);
    w = direction_part(w, largest);
    real size = norm(x, y, z, w);
    real inverse = size == 0.0 ? 1.0 : 1.0 / size;
    return (real4)(x * inverse, y * inverse, z * inverse, w * inverse);
}
