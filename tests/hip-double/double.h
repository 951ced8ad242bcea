// A stand-in for libamdhip64, for testing on machines with no AMD GPU. See docs/gpu.md.
//
// What HIP reports as an error is an error here too. What HIP leaves undefined, or tolerates
// although offramp's backend contract forbids it, prints the broken rule and aborts.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <set>

namespace hip_double {

constexpr int DEVICE_COUNT = 2;
constexpr size_t DEVICE_MEMORY = size_t{1} << 30;
constexpr unsigned MAX_GROUP_SIZE = 1024;
constexpr unsigned MAX_GROUPS[3] = {0x7fffffff, 65536, 65536};
constexpr unsigned LOCAL_MEMORY = 64 << 10;

// Aborts, naming the calling function and the rule, unless `condition` holds.
#define REQUIRE(condition, rule) ((condition) ? void() : hip_double::violation(__func__, rule))
[[noreturn]] void violation(const char *function, const char *rule);

// The calling thread's device.
int current_device();

// The status that a test has given to `device`, or success.
hipError_t injected_status(int device);

// The live objects of one type, so that a stale or invented handle is caught.
template <class T> class Handles {
  public:
    static T *add(T *object) {
        std::lock_guard guard(state().lock);
        state().live.insert(object);
        return object;
    }

    static T &get(T *object) {
        std::lock_guard guard(state().lock);
        REQUIRE(state().live.count(object), "a handle must be live");
        return *object;
    }

    static std::unique_ptr<T> take(T *object) {
        std::lock_guard guard(state().lock);
        REQUIRE(state().live.erase(object), "a handle must be live");
        return std::unique_ptr<T>(object);
    }

  private:
    struct State {
        std::mutex lock;
        std::set<T *> live;
    };

    // Never destroyed: stream threads may outlive static destructors.
    static State &state() {
        static State *state = new State;
        return *state;
    }
};

// Runs `work` on the stream's thread, or adds it to the graph that the stream is capturing.
void enqueue(hipStream_t stream, std::function<void()> work);

// Lets commands reach a global variable of a module, and ends that.
void add_variable(void *address, size_t size);
void remove_variable(void *address);

// Device addresses can be dereferenced only while one of these exists, on any thread.
struct DeviceAccess {
    DeviceAccess();
    ~DeviceAccess();
    DeviceAccess(const DeviceAccess &) = delete;
};

} // namespace hip_double
