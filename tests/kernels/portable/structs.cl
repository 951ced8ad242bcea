/* Structs, unions and arrays, with OpenCL's layout. */
#include "check.h"

#define OFFSET(object, field) ((char *)&(object).field - (char *)&(object))

typedef struct {
    char tag;
    float3 position;
    short counts[3];
    double weight;
} Particle;

typedef struct __attribute__((packed)) {
    char tag;
    int value;
    long wide;
} Packed;

typedef struct {
    uint count;
    struct {
        uchar key;
        uint values[5];
    } rows[4];
} Table;

TEST(layout) {
    Particle particles[2];
    Particle *second = &particles[HIDE(1)];
    CHECK((char *)second - (char *)particles == 48);
    CHECK(OFFSET(*second, position) == 16 && OFFSET(*second, counts[2]) == 36);
    CHECK(OFFSET(*second, weight) == 40);
    CHECK((size_t)second % 16 == 0);
}

TEST(packed_fields) {
    global Packed *mine = (global Packed *)scratch + ITEM;
    *mine = (Packed){1, HIDE(0x05040302), HIDE(0x0d0c0b0a09080706L)};
    for (uint i = 0; i < 13; i++)
        CHECK(((global uchar *)scratch)[13 * ITEM + i] == i + 1);
    CHECK(mine->value + mine->wide == 0x0d0c0b0a0e0c0a08L);
}

TEST(unions) {
    union {
        float real;
        uchar bytes[4];
        ushort2 halves;
    } value;
    value.real = HIDE(-2.0f);
    CHECK(value.bytes[HIDE(3)] == 0xc0);
    value.halves.y = 0x3f80;
    CHECK(value.real == 1.0f);
}

static __attribute__((noinline)) Particle moved(Particle particle, float by) {
    particle.position += by;
    particle.counts[1]++;
    return particle;
}

TEST(passed_and_returned_by_value) {
    Particle before = {'a', (float3)(ITEM, 2, 3), {4, 5, 6}, 7.5};
    Particle after = moved(moved(before, HIDE(1.0f)), 0.5f);
    CHECK(before.position.x == ITEM && before.counts[1] == 5);
    CHECK(after.position.x == ITEM + 1.5f && after.position.z == 4.5f);
    CHECK(after.tag == 'a' && after.counts[1] == 7 && after.weight == 7.5);
}

TEST(nested_arrays) {
    Table table = {0};
    table.rows[ITEM % 4].values[ITEM % 5] = ITEM + 1;
    Table copy = table;
    table.rows[ITEM % 4].values[ITEM % 5] = 0;
    uint sum = copy.count;
    for (uint row = 0; row < 4; row++)
        for (uint column = 0; column < 5; column++)
            sum += copy.rows[row].values[column] * (5 * row + column) + copy.rows[row].key;
    CHECK(sum == (ITEM + 1) * (5 * (ITEM % 4) + ITEM % 5));
}

TEST(initialised_arrays) {
    short primes[8] = {2, 3, 5, 7, 11};
    char text[] = "offramp";
    primes[ITEM % 2] = 0;
    CHECK(primes[HIDE(4)] == 11 && primes[HIDE(7)] == 0);
    CHECK(primes[0] + primes[1] == (ITEM % 2 ? 2 : 3));
    CHECK(text[HIDE(3)] == 'r' && text[HIDE(7)] == 0);
}

TEST(copied_between_spaces) {
    local Particle shared[MAX_GROUP];
    shared[LOCAL_ID] = (Particle){1, (float3)LOCAL_ID, {1, 2, 3}, ITEM};
    barrier(CLK_LOCAL_MEM_FENCE);
    uint other = GROUP_SIZE - 1 - LOCAL_ID;
    global Particle *stored = (global Particle *)scratch + ITEM;
    *stored = shared[other];
    Particle mine = *stored;
    CHECK(mine.position.y == other && mine.counts[2] == 3 && mine.weight == GROUP_START + other);
}
