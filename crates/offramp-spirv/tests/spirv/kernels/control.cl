// Switches, gotos that make an irreducible loop, and sums that optimisers narrow or widen.
kernel void control(global int *data, int n, long key) {
    int i = get_global_id(0), sum = 0;
    if (i & 1) goto odd;
even:
    sum += data[i];
odd:
    sum ^= n;
    if (sum < 100 && n-- > 0) goto even;
    switch (data[5]) {
    case 0: sum += 3; break;
    case 1: sum *= data[1];
    case 2: sum -= data[2]; break;
    default: data[3] = 1;
    }
    switch (key) {
    case 0x100000000L: sum++; break;
    case -1: data[4] = 2;
    }
    for (int k = 0; k < n; k++) sum += k * k;
    data[i] = sum + get_local_size(n) + get_work_dim() + get_global_offset(1) + get_num_groups(2);
}
