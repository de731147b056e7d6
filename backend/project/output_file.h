#pragma once

#include <filesystem>
#include <initializer_list>
#include <span>

namespace blindspot {

/// Throws BadInput, naming the cause, unless a file could be written at `path`. Ask before the work, not after it.
void requireWritablePlace(const std::filesystem::path &path);

/// Replaces the file as a whole or not at all.
void writeAtomically(const std::filesystem::path &path, std::initializer_list<std::span<const std::byte>> parts);

} // namespace blindspot
