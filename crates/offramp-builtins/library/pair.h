// Numbers of about twice the precision, held as an unevaluated sum: x leads and y trails.

typedef real2 pair;

// a + b exactly, if a is zero or |a| >= |b|.
static pair ordered_sum(real a, real b) {
    real sum = a + b;
    return (pair)(sum, (a - sum) + b);
}

// a + b exactly.
static pair exact_sum(real a, real b) {
    real sum = a + b;
    real from_b = sum - a;
    return (pair)(sum, (a - (sum - from_b)) + (b - from_b));
}

// a b exactly.
static pair exact_product(real a, real b) {
    real product = a * b;
    return (pair)(product, fma(a, b, -product));
}

static pair pair_product(pair a, pair b) {
    pair product = exact_product(a.x, b.x);
    return (pair)(product.x, fma(a.x, b.y, fma(a.y, b.x, product.y)));
}

static pair pair_times(pair a, real b) {
    pair product = exact_product(a.x, b);
    return (pair)(product.x, fma(a.y, b, product.y));
}

static pair pair_sum(pair a, pair b) {
    pair sum = exact_sum(a.x, b.x);
    return (pair)(sum.x, sum.y + (a.y + b.y));
}

// a + b, if a.x is zero or |a.x| >= |b.x|.
static pair ordered_pair_sum(pair a, pair b) {
    pair sum = ordered_sum(a.x, b.x);
    return (pair)(sum.x, sum.y + (a.y + b.y));
}

static pair pair_reciprocal(pair a) {
    real inverse = 1.0 / a.x;
    return (pair)(inverse, fma(-inverse, a.y, fma(-inverse, a.x, 1.0)) * inverse);
}

// n exactly, although a float cannot hold every int.
static pair pair_from_int(int n) {
#if WIDTH == 32
    return ordered_sum((real)(n & ~0xff), (real)(n & 0xff));
#else
    return (pair)((real)n, 0.0);
#endif
}
