// Monte Carlo: each work-item follows a price through normal shocks, and gives its mean.
float uniform_unit(uint *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    return ((*state >> 8) + 1) * 0x1p-24f;
}

kernel void walk(global float *means, int steps, float volatility)
{
    uint state = (get_global_id(0) + 1) * 2654435761u;
    float price = 1, total = 0;
    for (int step = 0; step < steps; step++) {
        float size = sqrt(-2 * log(uniform_unit(&state)));
        price *= exp(volatility * size * cos(2 * M_PI_F * uniform_unit(&state)));
        total += price;
    }
    means[get_global_id(0)] = total / steps;
}
