// Casts a ray through each pixel at a list of spheres, and shades the nearest hit.
typedef struct {
    float4 centre_and_radius;
    float4 colour;
} Sphere;

kernel void raycast(global float4 *pixels, global const Sphere *spheres, int count)
{
    int x = get_global_id(0), y = get_global_id(1), side = get_global_size(0);
    float3 ray = normalize((float3)((x + 0.5f) / side - 0.5f, (y + 0.5f) / side - 0.5f, 1));
    float nearest = INFINITY;
    int hit = -1;
    for (int i = 0; i < count; i++) {
        float4 ball = spheres[i].centre_and_radius;
        float along = dot(ball.xyz, ray);
        float3 aside = ball.xyz - along * ray;
        float inside = ball.w * ball.w - dot(aside, aside);
        if (inside > 0) {
            float entry = along - sqrt(inside);
            if (entry < nearest) {
                nearest = entry;
                hit = i;
            }
        }
    }
    float4 colour = 0;
    if (hit >= 0) {
        float4 ball = spheres[hit].centre_and_radius;
        colour = spheres[hit].colour * dot(ball.xyz - nearest * ray, ray) / ball.w;
    }
    pixels[y * side + x] = colour;
}
