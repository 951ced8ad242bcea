// Sub-groups of SUB_GROUP_SIZE threads, for plain C.
#define ITEMS ((uint)(group_size[0] * group_size[1] * group_size[2]))
#define get_sub_group_id() ((uint)current_item / SUB_GROUP_SIZE)
#define get_sub_group_local_id() ((uint)current_item % SUB_GROUP_SIZE)
#define get_num_sub_groups() ((ITEMS + SUB_GROUP_SIZE - 1) / SUB_GROUP_SIZE)
#define FIRST_ITEM (get_sub_group_id() * SUB_GROUP_SIZE)
#define get_sub_group_size() min(ITEMS - FIRST_ITEM, SUB_GROUP_SIZE)
#define intel_reqd_sub_group_size(size)

#define MAX_ITEMS 256
static pthread_barrier_t sub_group_barriers[MAX_ITEMS];
#define SUB_GROUP_BARRIER pthread_barrier_wait(&sub_group_barriers[get_sub_group_id()])

__attribute__((constructor)) static void make_sub_group_barriers(void) {
    for (current_item = 0; current_item < ITEMS; current_item += SUB_GROUP_SIZE)
        pthread_barrier_init(&sub_group_barriers[get_sub_group_id()], NULL, get_sub_group_size());
}

enum function { total, running_total, earlier_maximum, first, odd_ones, in_lane };

// Every work-item of the sub-group calls this, but only the active ones count.
static uint among(int is_active, enum function function, uint x, uint source) {
    static uint values[MAX_ITEMS], active[MAX_ITEMS];
    values[current_item] = x;
    active[current_item] = is_active;
    SUB_GROUP_BARRIER;
    uint result = 0, own = get_sub_group_local_id();
    for (uint lane = get_sub_group_size(); lane-- > 0;) {
        uint value = values[FIRST_ITEM + lane];
        if (!active[FIRST_ITEM + lane]) continue;
        if (function == total || (function == running_total && lane <= own)) result += value;
        if (function == earlier_maximum && lane < own) result = max(result, value);
        if (function == first || (function == in_lane && lane == source)) result = value;
        if (function == odd_ones) result += ((value & 1) << lane % 32) * (lane < 32 ? 1 : 3);
    }
    SUB_GROUP_BARRIER;
    return result;
}

#define AMONG(condition, target, function, x) \
    { int is = (condition); uint result = among(is, function, x, 0); if (is) target += result; }
#define sub_group_shuffle(x, lane) among(1, in_lane, x, lane)
#define sub_group_reduce_add(x) among(1, total, x, 0)
#define sub_group_scan_inclusive_add(x) among(1, running_total, x, 0)
