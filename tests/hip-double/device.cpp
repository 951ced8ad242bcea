// Devices, their properties and status codes.

#include "double.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <vector>

using namespace hip_double;

namespace {

thread_local int current = 0;
std::atomic<int> injected[DEVICE_COUNT];

// Like the real library, this one is unusable once its static destructors have run.
std::atomic<bool> torn_down;
struct TearDown {
    ~TearDown() { torn_down = true; }
} tear_down;

// The GPUs that the program sees, in order. As in the real library, HIP_VISIBLE_DEVICES lists them,
// up to the first index that is not one.
const std::vector<int> visible = [] {
    const char *list = std::getenv("HIP_VISIBLE_DEVICES");
    std::istringstream indices(list ? list : "0,1");
    std::vector<int> found;
    for (int gpu; found.size() < DEVICE_COUNT && indices >> gpu && gpu >= 0 && gpu < DEVICE_COUNT;
         indices.ignore())
        found.push_back(gpu);
    return found;
}();

bool exists(int device) { return device >= 0 && device < std::ssize(visible); }

} // namespace

void hip_double::violation(const char *function, const char *rule) {
    std::fprintf(stderr, "HIP double: %s: %s\n", function, rule);
    std::abort();
}

int hip_double::current_device() {
    REQUIRE(!torn_down, "HIP must not be called after its static destructors have run");
    return current;
}

hipError_t hip_double::injected_status(int device) {
    return static_cast<hipError_t>(injected[device].load());
}

// For tests: makes every query of the device's streams and events return `status`, until zero.
extern "C" void hipDoubleInjectStatus(int device, int status) {
    REQUIRE(exists(device), "the device must exist");
    injected[device] = status;
}

hipError_t hipRuntimeGetVersion(int *version) {
    *version = HIP_VERSION;
    return hipSuccess;
}

hipError_t hipGetDeviceCount(int *count) {
    *count = visible.size();
    return visible.empty() ? hipErrorNoDevice : hipSuccess;
}

hipError_t hipGetDevice(int *device) {
    *device = current_device();
    return hipSuccess;
}

hipError_t hipSetDevice(int device) {
    if (!exists(device))
        return hipErrorInvalidDevice;
    current = device;
    return hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device) {
    if (!exists(device))
        return hipErrorInvalidDevice;
    *properties = {};
    std::snprintf(properties->name, sizeof properties->name, "HIP test double %d", visible[device]);
    std::strcpy(properties->gcnArchName, "gfx90a:sramecc+:xnack-");
    return hipSuccess;
}

hipError_t hipDeviceGetUuid(hipUUID *uuid, hipDevice_t device) {
    if (!exists(device))
        return hipErrorInvalidDevice;
    std::memset(uuid->bytes, 'a' + visible[device], sizeof uuid->bytes);
    return hipSuccess;
}

hipError_t hipDeviceTotalMem(size_t *bytes, hipDevice_t device) {
    if (!exists(device))
        return hipErrorInvalidDevice;
    *bytes = DEVICE_MEMORY;
    return hipSuccess;
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device) {
    static constexpr std::pair<hipDeviceAttribute_t, int> VALUES[] = {
        {hipDeviceAttributeClockRate, 1'700'000},
        {hipDeviceAttributeEccEnabled, 1},
        {hipDeviceAttributeL2CacheSize, 8 << 20},
        {hipDeviceAttributeManagedMemory, 1},
        {hipDeviceAttributeMaxBlockDimX, MAX_GROUP_SIZE},
        {hipDeviceAttributeMaxBlockDimY, MAX_GROUP_SIZE},
        {hipDeviceAttributeMaxBlockDimZ, MAX_GROUP_SIZE},
        {hipDeviceAttributeMaxGridDimX, MAX_GROUPS[0]},
        {hipDeviceAttributeMaxGridDimY, MAX_GROUPS[1]},
        {hipDeviceAttributeMaxGridDimZ, MAX_GROUPS[2]},
        {hipDeviceAttributeMaxSharedMemoryPerBlock, LOCAL_MEMORY},
        {hipDeviceAttributeMaxThreadsPerBlock, MAX_GROUP_SIZE},
        {hipDeviceAttributeMemoryClockRate, 1'600'000},
        {hipDeviceAttributeMultiprocessorCount, 4},
        {hipDeviceAttributeWarpSize, 64},
    };
    if (!exists(device))
        return hipErrorInvalidDevice;
    for (auto [known, answer] : VALUES) {
        if (known == attribute) {
            *value = answer;
            return hipSuccess;
        }
    }
    return hipErrorInvalidValue;
}

const char *hipGetErrorName(hipError_t status) {
#define NAME(code)                                                                                 \
    case code:                                                                                     \
        return #code
    switch (status) {
        NAME(hipSuccess);
        NAME(hipErrorIllegalAddress);
        NAME(hipErrorInvalidConfiguration);
        NAME(hipErrorInvalidDevice);
        NAME(hipErrorInvalidImage);
        NAME(hipErrorInvalidValue);
        NAME(hipErrorNoBinaryForGpu);
        NAME(hipErrorNoDevice);
        NAME(hipErrorNotFound);
        NAME(hipErrorNotReady);
        NAME(hipErrorNotSupported);
        NAME(hipErrorOutOfMemory);
    default:
        return "hipErrorUnknown";
    }
#undef NAME
}
