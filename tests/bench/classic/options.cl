// The Black-Scholes price of a European call, each with a volatility of its own.
float normal_below(float x)
{
    return 0.5f * erfc(-x * M_SQRT1_2_F);
}

kernel void price_calls(global float *prices, global const float *spots,
                        global const float *volatilities, global const float *terms, float strike,
                        float interest)
{
    size_t at = get_global_id(0);
    float spread = volatilities[at] * sqrt(terms[at]);
    float discounted = strike * exp(-interest * terms[at]);
    float upper = log(spots[at] / discounted) / spread + spread / 2;
    prices[at] = spots[at] * normal_below(upper) - discounted * normal_below(upper - spread);
}
