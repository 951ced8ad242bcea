// How many steps of "halve it if even, else triple it and add one" take each number to 1.
kernel void collatz(ulong first, global ushort *steps) {
    size_t i = get_global_id(0);
    ushort count = 0;
    for (ulong n = first + i; n > 1; count++)
        n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    steps[i] = count;
}
