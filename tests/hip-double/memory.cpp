// Allocations, copies and fills.
//
// All memory is one sparse file, mapped twice. Callers get addresses in the front view, whose
// device part is inaccessible unless a kernel is running. Copies and fills use the back view.

#include "double.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>

using namespace hip_double;

namespace {

// Each device has a region, and pinned and managed memory each have one after those.
constexpr int PINNED = DEVICE_COUNT;
constexpr int MANAGED = DEVICE_COUNT + 1;
constexpr int VARIABLE = -1;
constexpr size_t TOTAL = (MANAGED + 1) * DEVICE_MEMORY;
constexpr size_t PAGE = 4096;

// Fresh memory is not zero, at least at its start.
constexpr int POISON = 0xa5;
constexpr size_t POISONED_BYTES = 64 << 10;

struct Block {
    size_t size;
    int region;
};

size_t whole_pages(size_t size) { return (size + PAGE - 1) / PAGE * PAGE; }

struct Memory {
    int file = memfd_create("hip-double", MFD_CLOEXEC);
    char *front;
    char *back;
    std::mutex lock;
    std::map<char *, Block> blocks;
    int running_kernels = 0;

    Memory() {
        REQUIRE(ftruncate(file, TOTAL) == 0, "the system must provide a memory file");
        front = map();
        back = map();
        protect_devices(PROT_NONE);
    }

    char *map() const {
        void *view = mmap(nullptr, TOTAL, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        REQUIRE(view != MAP_FAILED, "the system must provide address space");
        return static_cast<char *>(view);
    }

    void protect_devices(int protection) const {
        mprotect(front, DEVICE_COUNT * DEVICE_MEMORY, protection);
    }
};

Memory &memory() {
    static Memory *memory = new Memory;
    return *memory;
}

// Takes the first gap that is large enough.
hipError_t allocate(void **out, size_t size, int region) {
    REQUIRE(size > 0, "an allocation must not be empty");
    Memory &all = memory();
    std::lock_guard guard(all.lock);
    char *start = all.front + region * DEVICE_MEMORY;
    char *end = start + DEVICE_MEMORY;
    for (auto next = all.blocks.lower_bound(start); next != all.blocks.end(); ++next) {
        if (next->first >= end || size <= size_t(next->first - start))
            break;
        start = next->first + whole_pages(next->second.size);
    }
    if (size > size_t(end - start))
        return hipErrorOutOfMemory;
    all.blocks[start] = {size, region};
    std::memset(all.back + (start - all.front), POISON, std::min(size, POISONED_BYTES));
    *out = start;
    return hipSuccess;
}

hipError_t release(void *address, bool pinned) {
    Memory &all = memory();
    std::lock_guard guard(all.lock);
    auto found = all.blocks.find(static_cast<char *>(address));
    REQUIRE(found != all.blocks.end(), "only the base of a live allocation can be freed");
    auto [size, region] = found->second;
    REQUIRE(region != VARIABLE && (region == PINNED) == pinned, "the call must match the kind");
    int mode = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE;
    fallocate(all.file, mode, found->first - all.front, whole_pages(size));
    all.blocks.erase(found);
    return hipSuccess;
}

// Checks a range, and says where its bytes are. Commands call it when they are enqueued and again
// when they run, which catches memory that was freed in between.
char *reach(const void *address, size_t size) {
    REQUIRE(size > 0, "a range must not be empty");
    Memory &all = memory();
    std::lock_guard guard(all.lock);
    char *start = static_cast<char *>(const_cast<void *>(address));
    auto found = all.blocks.upper_bound(start);
    REQUIRE(found != all.blocks.begin(), "a range must lie in memory that HIP allocated");
    auto [base, block] = *--found;
    size_t offset = start - base;
    REQUIRE(offset < block.size, "a range must lie in memory that HIP allocated");
    REQUIRE(size <= block.size - offset, "a range must end within its allocation");
    return block.region == VARIABLE ? start : all.back + (start - all.front);
}

template <class T> hipError_t fill(void *dst, T value, size_t count, hipStream_t stream) {
    REQUIRE(reinterpret_cast<uintptr_t>(dst) % sizeof(T) == 0, "a fill must be aligned");
    reach(dst, count * sizeof(T));
    enqueue(stream, [=] {
        std::fill_n(reinterpret_cast<T *>(reach(dst, count * sizeof(T))), count, value);
    });
    return hipSuccess;
}

} // namespace

void hip_double::add_variable(void *address, size_t size) {
    std::lock_guard guard(memory().lock);
    memory().blocks[static_cast<char *>(address)] = {size, VARIABLE};
}

void hip_double::remove_variable(void *address) {
    std::lock_guard guard(memory().lock);
    memory().blocks.erase(static_cast<char *>(address));
}

DeviceAccess::DeviceAccess() {
    std::lock_guard guard(memory().lock);
    if (memory().running_kernels++ == 0)
        memory().protect_devices(PROT_READ | PROT_WRITE);
}

DeviceAccess::~DeviceAccess() {
    std::lock_guard guard(memory().lock);
    if (--memory().running_kernels == 0)
        memory().protect_devices(PROT_NONE);
}

hipError_t hipMalloc(void **out, size_t size) { return allocate(out, size, current_device()); }

hipError_t hipMallocManaged(void **out, size_t size, unsigned flags) {
    REQUIRE(flags == hipMemAttachGlobal, "managed memory must be attached globally");
    return allocate(out, size, MANAGED);
}

hipError_t hipHostMalloc(void **out, size_t size, unsigned flags) {
    REQUIRE(flags & hipHostMallocPortable, "pinned memory must serve every device");
    return allocate(out, size, PINNED);
}

hipError_t hipFree(void *address) { return release(address, false); }

hipError_t hipHostFree(void *address) { return release(address, true); }

hipError_t hipMemcpyAsync(void *dst, const void *src, size_t size, hipMemcpyKind kind,
                          hipStream_t stream) {
    return hipMemcpy2DAsync(dst, size, src, size, size, 1, kind, stream);
}

hipError_t hipMemcpy2DAsync(void *dst, size_t dst_pitch, const void *src, size_t src_pitch,
                            size_t width, size_t rows, hipMemcpyKind kind, hipStream_t stream) {
    REQUIRE(kind == hipMemcpyDefault, "the direction must follow from the addresses");
    REQUIRE(rows > 0 && width <= std::min(dst_pitch, src_pitch), "rows must fit their pitch");
    size_t dst_size = (rows - 1) * dst_pitch + width;
    size_t src_size = (rows - 1) * src_pitch + width;
    reach(dst, dst_size);
    reach(src, src_size);
    enqueue(stream, [=] {
        char *to = reach(dst, dst_size);
        const char *from = reach(src, src_size);
        for (size_t row = 0; row < rows; row++, to += dst_pitch, from += src_pitch) {
            REQUIRE(to + width <= from || from + width <= to, "a copy must not overlap itself");
            std::memcpy(to, from, width);
        }
    });
    return hipSuccess;
}

hipError_t hipMemsetD8Async(void *dst, unsigned char value, size_t count, hipStream_t stream) {
    return fill(dst, value, count, stream);
}

hipError_t hipMemsetD16Async(void *dst, unsigned short value, size_t count, hipStream_t stream) {
    return fill(dst, value, count, stream);
}

hipError_t hipMemsetD32Async(void *dst, int value, size_t count, hipStream_t stream) {
    return fill(dst, value, count, stream);
}
