#pragma once

#include "protocol/events.h"
#include "protocol/job.h"
#include "protocol/message.h"

namespace blindspot {

/// Defined for Request, JobSpec, Frame, Event and DeviceList. Projects store these messages too, so names must stay as
/// they are.
template <class T> Message encode(const T &value);

enum class Arrays : uint8_t { Read, Skip };

/// Members that the message lacks keep their defaults. Throws MalformedMessage.
template <class T> T decode(const Message &message, Arrays arrays = Arrays::Read);

std::string sha256Of(const Message &message);

} // namespace blindspot
