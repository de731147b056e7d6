#pragma once

#include "attack/live/descriptor.h"
#include "core/json.h"
#include "graph/graph.h"

#include <functional>

namespace blindspot {

/// The connection to Python. A message is a line of JSON, and its tensors lie one after another in shared memory, which
/// has no name and so cannot outlive the two processes. tools/python/blindspot/live/link.py is the other end.
class PythonLink {
public:
    static constexpr int Protocol = 2;

    struct Message {
        nlohmann::json fields = nlohmann::json::object();
        Tensors tensors;
    };

    /// The other end has gone.
    struct Closed : std::exception {};

    /// By the name that a message gives it.
    static at::ScalarType typeNamed(const std::string &name);

    explicit PythonLink(Descriptor socket);

    void send(const Message &message);
    /// Calls `whileWaiting` now and then, which may throw. The message can then be received later.
    Message receive(const std::function<void()> &whileWaiting);

private:
    Descriptor socket_;
    Descriptor memory_;
    std::string line_;
};

} // namespace blindspot
