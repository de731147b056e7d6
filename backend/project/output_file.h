#pragma once

#include <QSaveFile>

#include <filesystem>
#include <initializer_list>
#include <list>
#include <span>

namespace blindspot {

/// Throws BadInput, naming the cause, unless a file could be written at `path`. Ask before the work, not after it.
void requireWritablePlace(const std::filesystem::path &path);

/// As requireWritablePlace, and refuses to replace a project or a model, which one wrong word could name.
void requireOutputPlace(const std::filesystem::path &path);

/// Files that replace others as a whole. None does until all have been written, so a full disk leaves the old set.
class OutputFiles {
public:
    void add(const std::filesystem::path &path, std::initializer_list<std::span<const std::byte>> parts);
    void commit();

private:
    std::list<QSaveFile> files_;
};

/// Replaces the file as a whole or not at all.
void writeAtomically(const std::filesystem::path &path, std::string_view bytes);

} // namespace blindspot
