#pragma once

#include "protocol/message.h"
#include "protocol/transport.h"

namespace blindspot {

/// Defined for Request, WorkerMessage, DeviceList, and what projects store: JobSpec, Frame and Event. Renaming a key of
/// those three takes a migration.
template <class T> Message encode(const T &value);

enum class Arrays : uint8_t { Read, Skip };

/// Members that the message lacks keep their defaults. Throws MalformedMessage.
template <class T> T decode(const Message &message, Arrays arrays = Arrays::Read);

std::string sha256Of(const Message &message);

} // namespace blindspot
