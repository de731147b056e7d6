#include <dlfcn.h>
#include <fcntl.h>

#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <initializer_list>

// Every lock fails with the error whose number is in NO_LOCKS_ERROR.
// NOLINTBEGIN(modernize-avoid-variadic-functions, readability-inconsistent-declaration-parameter-name): it is C's.
extern "C" int fcntl(int file, int command, ...) {
    for (const int locking : {F_GETLK, F_SETLK, F_SETLKW, F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW}) {
        if (command == locking) {
            errno = static_cast<int>(std::strtol(std::getenv("NO_LOCKS_ERROR"), nullptr, 10));
            return -1;
        }
    }
    va_list rest;
    va_start(rest, command);
    const void *argument = va_arg(rest, void *);
    va_end(rest);
    return reinterpret_cast<decltype(&fcntl)>(dlsym(RTLD_NEXT, "fcntl"))(file, command, argument);
}

extern "C" int fcntl64(int file, int command, ...) __attribute__((alias("fcntl")));
// NOLINTEND(modernize-avoid-variadic-functions, readability-inconsistent-declaration-parameter-name)
