#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

struct zip;

namespace blindspot {

/// Reads single members of a zip file. Errors are BadInput, and name the file.
class ZipFile {
public:
    /// `role` says what the file is for, as in "model file".
    ZipFile(const std::filesystem::path &path, const std::string &role);

    std::vector<std::string> names() const;
    /// Refuses a member that unpacks to more than `mostBytes`, before unpacking it.
    std::string read(const std::string &name, size_t mostBytes) const;

private:
    std::string subject_;
    std::shared_ptr<zip> archive_;
};

struct ZipMember {
    std::string name;
    std::vector<std::span<const std::byte>> parts;
};

/// Without compression. It is written beside the file and renamed, so nobody meets half of one. Throws if it fails.
void writeZip(const std::filesystem::path &path, const std::vector<ZipMember> &members);

} // namespace blindspot
