// Integer hashing, and the suite's longest code: SHA-1 applied twice, as a key search would.
#define W(i) w[(i) & 15]
#define ROUND(i, mixed, added)                                                                     \
    do {                                                                                           \
        if (i >= 16)                                                                               \
            W(i) = rotate(W(i - 3) ^ W(i - 8) ^ W(i - 14) ^ W(i - 16), 1u);                        \
        uint next = rotate(a, 5u) + (mixed) + e + added + W(i);                                    \
        e = d;                                                                                     \
        d = c;                                                                                     \
        c = rotate(b, 30u);                                                                        \
        b = a;                                                                                     \
        a = next;                                                                                  \
    } while (0)

// Mixes the block `w`, which it overwrites, into `state`.
void absorb(uint state[5], uint w[16])
{
    uint a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
#pragma unroll
    for (int i = 0; i < 20; i++)
        ROUND(i, bitselect(d, c, b), 0x5A827999u);
#pragma unroll
    for (int i = 20; i < 40; i++)
        ROUND(i, b ^ c ^ d, 0x6ED9EBA1u);
#pragma unroll
    for (int i = 40; i < 60; i++)
        ROUND(i, bitselect(c, d, b ^ c), 0x8F1BBCDCu);
#pragma unroll
    for (int i = 60; i < 80; i++)
        ROUND(i, b ^ c ^ d, 0xCA62C1D6u);
    state[0] += a;
    state[1] += b;
    state[2] += c;
    state[3] += d;
    state[4] += e;
}

// `message` is two blocks. Each work-item adds its number to the first word of both.
kernel void sha1(global uint *digests, constant uint *message)
{
    uint candidate = get_global_id(0);
    uint state[5] = {0x67452301u, 0xEFCDAB89u, 0x98BADCFEu, 0x10325476u, 0xC3D2E1F0u};
    uint first[16], second[16];
    for (int i = 0; i < 16; i++) {
        first[i] = message[i];
        second[i] = message[16 + i];
    }
    first[0] += candidate;
    second[0] += candidate;
    absorb(state, first);
    absorb(state, second);
    digests[candidate] = state[0] + state[1] + state[2] + state[3] + state[4];
}
