// Code written in float4: damped particles on springs, which bounce off the walls of a box.
kernel void advance(global float4 *ends, global const float4 *starts,
                    global const float4 *velocities, int steps, float tick)
{
    size_t at = get_global_id(0);
    float4 position = starts[at], velocity = velocities[at];
    for (int step = 0; step < steps; step++) {
        float4 pull = 0.25f * position.yzwx - position;
        velocity = 0.99f * velocity + tick * pull;
        position += tick * velocity;
        position = 2 * clamp(position, -1.0f, 1.0f) - position;
    }
    ends[at] = position;
}
