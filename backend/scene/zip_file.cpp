#include "scene/zip_file.h"

#include "core/errors.h"
#include "core/files.h"
#include "core/text.h"

#include <zip.h>

#include <utility>

namespace blindspot {

ZipFile::ZipFile(const std::filesystem::path &path, const std::string &role)
    : subject_("The " + role + " " + inQuotes(path.string())) {
    requireReadableFile(path, role);
    zip_t *opened = zip_open(path.c_str(), ZIP_RDONLY, nullptr);
    if (opened == nullptr)
        throw BadInput(subject_ + " is truncated, or is not a zip file; copy it again.");
    archive_ = {opened, zip_discard};
}

std::vector<std::string> ZipFile::names() const {
    std::vector<std::string> all;
    for (zip_uint64_t index = 0; std::cmp_less(index, zip_get_num_entries(archive_.get(), 0)); ++index) {
        if (const char *name = zip_get_name(archive_.get(), index, 0))
            all.emplace_back(name);
    }
    return all;
}

std::string ZipFile::read(const std::string &name, size_t mostBytes) const {
    zip_stat_t member;
    if (zip_stat(archive_.get(), name.c_str(), 0, &member) != 0)
        throw BadInput(subject_ + " lacks its part " + inQuotes(name) + ".");
    if (member.size > mostBytes)
        throw BadInput(subject_ + " has a part " + inQuotes(name) + " that is larger than the limit of " +
                       formatBytes(static_cast<int64_t>(mostBytes)) + ".");
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t *)> file(zip_fopen_index(archive_.get(), member.index, 0),
                                                                  zip_fclose);
    // The checksum is compared only by a read that passes the end.
    std::string bytes(member.size + 1, '\0');
    if (!file || std::cmp_not_equal(zip_fread(file.get(), bytes.data(), member.size), member.size) ||
        zip_fread(file.get(), &bytes.back(), 1) != 0)
        throw BadInput(subject_ + " is damaged in its part " + inQuotes(name) + "; copy it again.");
    bytes.pop_back();
    return bytes;
}

void writeZip(const std::filesystem::path &path, const std::vector<ZipMember> &members) {
    // NOLINTNEXTLINE(bugprone-signed-bitwise)
    std::unique_ptr<zip_t, void (*)(zip_t *)> archive(zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr),
                                                      zip_discard);
    const auto require = [&](bool isDone) {
        if (!isDone)
            throw std::runtime_error("Cannot write " + inQuotes(path.string()) +
                                     (archive ? std::string(": ") + zip_strerror(archive.get()) : "") + ".");
    };
    require(archive != nullptr);
    for (const ZipMember &member : members) {
        std::vector<zip_buffer_fragment_t> fragments;
        fragments.reserve(member.parts.size());
        for (const std::span<const std::byte> part :
             member.parts) // NOLINTNEXTLINE(*-const-cast): libzip only reads it.
            fragments.push_back({reinterpret_cast<zip_uint8_t *>(const_cast<std::byte *>(part.data())), part.size()});
        zip_source_t *source = zip_source_buffer_fragment(archive.get(), fragments.data(), fragments.size(), 0);
        const zip_int64_t index = zip_file_add(archive.get(), member.name.c_str(), source, ZIP_FL_ENC_UTF_8);
        if (index < 0)
            zip_source_free(source);
        require(index >= 0 &&
                zip_set_file_compression(archive.get(), static_cast<zip_uint64_t>(index), ZIP_CM_STORE, 0) == 0);
    }
    require(zip_close(archive.get()) == 0);
    std::ignore = archive.release(); // Closing has freed it.
}

} // namespace blindspot
