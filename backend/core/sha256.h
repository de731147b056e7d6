#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>

struct evp_md_ctx_st;

namespace blindspot {

class Sha256 {
public:
    Sha256();

    void add(std::span<const std::byte> bytes);
    /// In lower-case hexadecimal.
    std::string finish();

private:
    std::shared_ptr<evp_md_ctx_st> context_;
};

/// Throws as requireReadableFile does.
std::string sha256OfFile(const std::filesystem::path &path, std::string_view role);

std::string changedModelText(const std::string &path, const std::string &sha256, const std::string &expected);

} // namespace blindspot
