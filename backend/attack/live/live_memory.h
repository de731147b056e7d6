#pragma once

#include <cstdint>
#include <sys/types.h>

namespace blindspot {

/// What one live model takes in its own process, which no device's meter sees.
class LiveMemory {
public:
    struct Reading {
        int64_t bytes = 0;
        int64_t peakBytes = 0;    ///< During the request, with what the worker held meanwhile.
        int64_t foreignBytes = 0; ///< What the process holds for other ends, as a notebook does.
        pid_t process = 0;        ///< If its resident memory is what counts.
    };

    LiveMemory();
    LiveMemory(const LiveMemory &) = delete;
    LiveMemory &operator=(const LiveMemory &) = delete;
    ~LiveMemory();

    void update(const Reading &reading);
    int64_t bytes() const;

    /// These are of all the worker's live models, and may be called from any thread.
    static int64_t totalBytes();
    /// At least the most that they and the worker have held at once since the last call, given the worker's own peak.
    static int64_t takePeakBytes(int64_t ofWorker);

private:
    int64_t bytesWithLock() const;

    Reading reading_;
};

} // namespace blindspot
