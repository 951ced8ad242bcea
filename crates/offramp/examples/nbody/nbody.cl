// One time step of gravity between all pairs of bodies, written as for a GPU: one work-item for
// each body. On a CPU, offramp packs work-items into the lanes of its vector instructions.
//
// After a change, rebuild the checked-in module with:
//     clang-22 --target=spirv64 -cl-std=CL1.2 -O2 -c nbody.cl -o nbody.spv

// A point is a position in xyz and a mass in w.
kernel void advance(float dt, float softening_squared, global const float4 *now,
                    global float4 *next, global float4 *velocities) {
    size_t body = get_global_id(0);
    float3 position = now[body].xyz;

    float3 acceleration = 0.0f;
    for (size_t other = 0; other < get_global_size(0); other++) {
        float3 d = now[other].xyz - position;
        float inverse = rsqrt(softening_squared + d.x * d.x + d.y * d.y + d.z * d.z);
        acceleration += d * ((now[other].w * inverse) * (inverse * inverse));
    }

    float3 velocity = velocities[body].xyz + acceleration * dt;
    velocities[body] = (float4)(velocity, 0.0f);
    next[body] = (float4)(position + velocity * dt, now[body].w);
}
