#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

namespace blindspot {

/// Memory for large tensors that is faulted in once and then reused.
///
/// Blocks are cut from one long range of addresses. A block that lands on addresses with no memory behind them is given
/// the pages of freed blocks, by remapping, before the system is asked for new ones. So resident memory follows the
/// most that was ever in use at once, however the range fragments. Not thread-safe.
class Arena {
public:
    static constexpr size_t PageBytes = size_t{2} << 20U;

    /// Reserves `addressBytes` of addresses, or as many as the system allows.
    explicit Arena(size_t addressBytes);
    ~Arena();
    Arena(const Arena &) = delete;
    Arena &operator=(const Arena &) = delete;

    /// Null if the addresses run out, or if `mayGrow` refuses the bytes that would become resident.
    void *allocate(size_t bytes, const std::function<bool(size_t)> &mayGrow);
    void free(void *block);
    /// Returns the pages of freed blocks to the system.
    void trim();

    bool owns(const void *block) const { return block >= base_ && block < base_ + capacity_; }
    size_t capacity() const { return capacity_; }
    size_t usedBytes() const { return usedBytes_; }
    size_t residentBytes() const { return residentPages_ * PageBytes; }

private:
    struct Page {
        int blocks = 0;
        bool isResident = false;
        std::list<size_t>::iterator idlePlace; ///< Valid while it is resident and holds no block.
    };

    void addGap(size_t offset, size_t bytes);
    void removeGap(size_t offset);
    void fill(size_t page);
    void discard(size_t page);

    std::byte *mapping_ = nullptr;
    std::byte *base_ = nullptr;
    size_t capacity_ = 0;
    size_t usedBytes_ = 0;
    size_t residentPages_ = 0;
    std::map<size_t, size_t> gapsByOffset_;
    std::set<std::pair<size_t, size_t>> gapsBySize_;
    std::unordered_map<size_t, size_t> blocks_;
    std::vector<Page> pages_;
    std::list<size_t> idlePages_; ///< The most recently freed, and so likeliest to be in cache, comes last.
};

} // namespace blindspot
