#pragma once

#include "protocol/channel.h"

namespace blindspot {

/// The server's side of a link for jobs. It passes them to a worker here, and reads that worker's frames from this
/// machine's disk. When the link ends or falls silent, so do the worker and this process.
[[noreturn]] void relayJobs(Channel &channel);

} // namespace blindspot
