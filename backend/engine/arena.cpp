#include "engine/arena.h"

#include <sys/mman.h>

#include <new>

namespace blindspot {
namespace {

constexpr size_t Alignment = 256;
// Each remapped page can become a mapping of its own, and Linux allows a process 65,530.
constexpr size_t RemappablePages = 30000;
constexpr int DontUnmap = 4; ///< Linux's MREMAP_DONTUNMAP, which glibc names only from 2.32.

std::byte *reserve(void *place, size_t bytes) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (place != nullptr ? MAP_FIXED : 0);
    void *mapping = mmap(place, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (mapping == MAP_FAILED)
        return nullptr;
    madvise(mapping, bytes, MADV_HUGEPAGE);
    return static_cast<std::byte *>(mapping);
}

} // namespace

Arena::Arena(size_t addressBytes) {
    for (size_t pages = addressBytes / PageBytes; mapping_ == nullptr; pages = pages * 3 / 4) {
        if (pages == 0)
            throw std::bad_alloc();
        capacity_ = pages * PageBytes;
        mapping_ = reserve(nullptr, capacity_ + PageBytes);
    }
    base_ = mapping_ + -reinterpret_cast<uintptr_t>(mapping_) % PageBytes;
    addGap(0, capacity_);
}

Arena::~Arena() { munmap(mapping_, capacity_ + PageBytes); }

void *Arena::allocate(size_t bytes, const std::function<bool(size_t)> &mayGrow) {
    if (bytes > capacity_)
        return nullptr;
    bytes = (bytes + Alignment - 1) / Alignment * Alignment;
    const auto bestFit = gapsBySize_.lower_bound({bytes, 0});
    if (bestFit == gapsBySize_.end())
        return nullptr;
    const auto [gapBytes, offset] = *bestFit;
    const size_t first = offset / PageBytes;
    const size_t end = (offset + bytes - 1) / PageBytes + 1;
    pages_.resize(std::max(pages_.size(), end));

    size_t unusedPages = 0;
    for (size_t page = first; page < end; ++page)
        unusedPages += pages_[page].blocks == 0 ? 1 : 0;
    if (unusedPages > idlePages_.size() && !mayGrow((unusedPages - idlePages_.size()) * PageBytes))
        return nullptr;

    removeGap(offset);
    if (gapBytes > bytes)
        addGap(offset + bytes, gapBytes - bytes);
    blocks_[offset] = bytes;
    usedBytes_ += bytes;
    for (size_t page = first; page < end; ++page) {
        if (pages_[page].blocks++ == 0 && pages_[page].isResident)
            idlePages_.erase(pages_[page].idlePlace);
    }
    for (size_t page = first; page < end; ++page) {
        if (!pages_[page].isResident)
            fill(page);
    }
    return base_ + offset;
}

void Arena::free(void *block) {
    auto offset = static_cast<size_t>(static_cast<std::byte *>(block) - base_);
    size_t bytes = blocks_.extract(offset).mapped();
    usedBytes_ -= bytes;
    for (size_t page = offset / PageBytes; page <= (offset + bytes - 1) / PageBytes; ++page) {
        if (--pages_[page].blocks == 0)
            pages_[page].idlePlace = idlePages_.insert(idlePages_.end(), page);
    }
    if (const auto next = gapsByOffset_.find(offset + bytes); next != gapsByOffset_.end()) {
        bytes += next->second;
        removeGap(next->first);
    }
    if (auto previous = gapsByOffset_.lower_bound(offset); previous != gapsByOffset_.begin()) {
        --previous;
        if (previous->first + previous->second == offset) {
            offset = previous->first;
            bytes += previous->second;
            removeGap(offset);
        }
    }
    addGap(offset, bytes);
}

void Arena::trim() {
    for (const size_t page : idlePages_)
        discard(page);
    idlePages_.clear();
}

void Arena::addGap(size_t offset, size_t bytes) {
    gapsByOffset_[offset] = bytes;
    gapsBySize_.emplace(bytes, offset);
}

void Arena::removeGap(size_t offset) { gapsBySize_.erase({gapsByOffset_.extract(offset).mapped(), offset}); }

void Arena::fill(size_t page) {
    pages_[page].isResident = true;
    ++residentPages_;
    if (idlePages_.empty())
        return;
    const size_t donor = idlePages_.back();
    idlePages_.pop_back();
    std::byte *target = base_ + page * PageBytes;
    if (std::max(page, donor) < RemappablePages) {
        const int flags = MREMAP_MAYMOVE | MREMAP_FIXED | DontUnmap;
        if (mremap(base_ + donor * PageBytes, PageBytes, PageBytes, flags, target) != MAP_FAILED) {
            pages_[donor].isResident = false;
            --residentPages_;
            return;
        }
        // Linux before 5.7 cannot remap so, and a failed call may have unmapped the target.
        if (reserve(target, PageBytes) == nullptr)
            throw std::bad_alloc();
    }
    discard(donor);
}

void Arena::discard(size_t page) {
    madvise(base_ + page * PageBytes, PageBytes, MADV_DONTNEED);
    pages_[page].isResident = false;
    --residentPages_;
}

} // namespace blindspot
