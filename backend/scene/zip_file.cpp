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

} // namespace blindspot
