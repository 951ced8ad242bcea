// Nothing but memory traffic.
kernel void copy(global float *to, global const float *from)
{
    to[get_global_id(0)] = from[get_global_id(0)];
}

kernel void update(global float *to, global const float *from)
{
    to[get_global_id(0)] += from[get_global_id(0)];
}
