#pragma once

#include <cerrno>
#include <system_error>
#include <unistd.h>
#include <utility>

namespace blindspot {

/// Owns a file descriptor.
class Descriptor {
public:
    Descriptor() = default;
    /// Takes what a system call has returned, and throws if that failed.
    explicit Descriptor(int number) : number_(number) {
        if (number < 0)
            throw std::system_error(errno, std::generic_category(), "The link to Python cannot be made");
    }
    Descriptor(Descriptor &&other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor &operator=(Descriptor &&other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor() {
        if (number_ >= 0)
            close(number_);
    }

    int get() const { return number_; }

private:
    int number_ = -1;
};

} // namespace blindspot
