#include "core/byte_buffer.h"

#include "core/text.h"

#include <sys/mman.h>

namespace blindspot {

ByteBuffer newByteBuffer(size_t size) {
    constexpr size_t HugePage = 2 * MiB;
    ByteBuffer buffer(new std::byte[size]);
    void *start = buffer.get();
    if (size >= 8 * HugePage && std::align(HugePage, HugePage, start, size) != nullptr)
        madvise(start, size / HugePage * HugePage, MADV_HUGEPAGE);
    return buffer;
}

} // namespace blindspot
