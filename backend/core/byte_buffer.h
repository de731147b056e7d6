#pragma once

#include <cstddef>
#include <memory>

namespace blindspot {

using ByteBuffer = std::shared_ptr<std::byte[]>; // NOLINT(*-avoid-c-arrays): a vector would zero it first.

/// Not zeroed. A large one asks for huge pages, since faulting in small ones costs more than filling them.
ByteBuffer newByteBuffer(size_t size);

} // namespace blindspot
