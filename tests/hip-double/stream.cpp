// Streams, events and graphs. Each stream is a thread that runs its commands in order.

#include "double.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <future>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

using namespace hip_double;

using Clock = std::chrono::steady_clock;
using Work = std::function<void()>;

struct ihipGraph {
    int device;
    std::vector<Work> commands;
};

struct hipGraphExec {
    std::shared_ptr<const ihipGraph> graph;
};

struct ihipEvent_t {
    int device;
    bool timed;
    // When the latest recording was reached. A wait keeps the recording that it was given.
    std::shared_future<Clock::time_point> reached;

    bool is_complete() const {
        REQUIRE(reached.valid(), "an event must have been recorded");
        return reached.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    }
};

struct ihipStream_t {
    int device = current_device();
    std::mutex lock;
    std::condition_variable changed;
    std::deque<Work> pending;
    // Commands that are pending or running.
    size_t unfinished = 0;
    bool closing = false;
    std::optional<ihipGraph> capture;
    std::thread worker{[this] { serve(); }};

    ~ihipStream_t() {
        {
            std::lock_guard guard(lock);
            REQUIRE(unfinished == 0 && !capture, "a stream must be idle when it is destroyed");
            closing = true;
        }
        changed.notify_one();
        worker.join();
    }

    // Enqueues `work`, and `then`, which runs at the moment that the work counts as finished.
    void push(Work work, Work then = [] {}) {
        std::lock_guard guard(lock);
        REQUIRE(!capture, "only copies, fills and launches may be captured");
        unfinished++;
        pending.push_back([this, work = std::move(work), then = std::move(then)]() mutable {
            std::exchange(work, nullptr)();
            std::lock_guard guard(lock);
            unfinished--;
            then();
        });
        changed.notify_one();
    }

    void serve() {
        std::unique_lock guard(lock);
        for (;;) {
            changed.wait(guard, [this] { return closing || !pending.empty(); });
            if (pending.empty())
                return;
            Work work = std::move(pending.front());
            pending.pop_front();
            guard.unlock();
            work();
            guard.lock();
        }
    }
};

namespace {

std::atomic<uint64_t> stream_queries;

template <class T> T &on_current_device(T *handle) {
    T &object = Handles<T>::get(handle);
    REQUIRE(object.device == current_device(), "a handle must belong to the current device");
    return object;
}

hipError_t query_result(int device, bool is_complete) {
    if (hipError_t status = injected_status(device))
        return status;
    return is_complete ? hipSuccess : hipErrorNotReady;
}

} // namespace

void hip_double::enqueue(hipStream_t handle, Work work) {
    ihipStream_t &stream = on_current_device(handle);
    if (stream.capture)
        stream.capture->commands.push_back(std::move(work));
    else
        stream.push(std::move(work));
}

hipError_t hipStreamCreateWithFlags(hipStream_t *out, unsigned flags) {
    REQUIRE(flags == hipStreamNonBlocking, "a stream must not wait for the default stream");
    *out = Handles<ihipStream_t>::add(new ihipStream_t);
    return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream) {
    Handles<ihipStream_t>::take(&on_current_device(stream));
    return hipSuccess;
}

// For tests: how often any stream has been polled.
extern "C" uint64_t hipDoubleStreamQueries() { return stream_queries; }

hipError_t hipStreamQuery(hipStream_t handle) {
    stream_queries++;
    ihipStream_t &stream = on_current_device(handle);
    // Callers poll, and the stream's thread may need this core.
    std::this_thread::yield();
    std::lock_guard guard(stream.lock);
    return query_result(stream.device, stream.unfinished == 0);
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
    auto reached = Handles<ihipEvent_t>::get(event).reached;
    REQUIRE(flags == 0 && reached.valid(), "an event must have been recorded");
    on_current_device(stream).push([reached] { reached.wait(); });
    return hipSuccess;
}

hipError_t hipEventCreateWithFlags(hipEvent_t *out, unsigned flags) {
    REQUIRE((flags & ~hipEventDisableTiming) == 0, "an event takes no flag but that for timing");
    *out = Handles<ihipEvent_t>::add(new ihipEvent_t{current_device(), flags == 0, {}});
    return hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event) {
    Handles<ihipEvent_t>::take(&on_current_device(event));
    return hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
    auto promise = std::make_shared<std::promise<Clock::time_point>>();
    on_current_device(event).reached = promise->get_future();
    on_current_device(stream).push([] {}, [promise] { promise->set_value(Clock::now()); });
    return hipSuccess;
}

hipError_t hipEventQuery(hipEvent_t handle) {
    ihipEvent_t &event = on_current_device(handle);
    std::this_thread::yield();
    return query_result(event.device, event.is_complete());
}

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t first, hipEvent_t second) {
    ihipEvent_t &start = on_current_device(first);
    ihipEvent_t &end = on_current_device(second);
    REQUIRE(start.timed && end.timed, "both events must record the time");
    if (!start.is_complete() || !end.is_complete())
        return hipErrorNotReady;
    auto elapsed = end.reached.get() - start.reached.get();
    *milliseconds = std::chrono::duration<float, std::milli>(elapsed).count();
    return hipSuccess;
}

hipError_t hipStreamBeginCapture(hipStream_t handle, hipStreamCaptureMode mode) {
    ihipStream_t &stream = on_current_device(handle);
    REQUIRE(mode != hipStreamCaptureModeGlobal, "a capture must not restrict other threads");
    REQUIRE(!stream.capture, "captures do not nest");
    stream.capture = ihipGraph{stream.device, {}};
    return hipSuccess;
}

hipError_t hipStreamEndCapture(hipStream_t handle, hipGraph_t *out) {
    ihipStream_t &stream = on_current_device(handle);
    REQUIRE(stream.capture, "the stream must be capturing");
    *out = Handles<ihipGraph>::add(new ihipGraph(*std::exchange(stream.capture, std::nullopt)));
    return hipSuccess;
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
    Handles<ihipGraph>::take(graph);
    return hipSuccess;
}

hipError_t hipGraphInstantiate(hipGraphExec_t *out, hipGraph_t graph, hipGraphNode_t *, char *,
                               size_t) {
    auto copy = std::make_shared<const ihipGraph>(on_current_device(graph));
    *out = Handles<hipGraphExec>::add(new hipGraphExec{copy});
    return hipSuccess;
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
    auto graph = Handles<hipGraphExec>::get(executable).graph;
    REQUIRE(graph->device == current_device(), "a graph must belong to the current device");
    on_current_device(stream).push([graph] {
        for (const Work &command : graph->commands)
            command();
    });
    return hipSuccess;
}

hipError_t hipGraphExecDestroy(hipGraphExec_t handle) {
    auto executable = Handles<hipGraphExec>::take(handle);
    REQUIRE(executable->graph.use_count() == 1, "every launch of a graph must have finished");
    return hipSuccess;
}
