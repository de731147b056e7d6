#include "core/sha256.h"

#include "core/errors.h"
#include "core/files.h"
#include "core/model_name.h"
#include "core/text.h"

#include <openssl/evp.h>

#include <array>
#include <fstream>

namespace blindspot {

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
    if (!context_ || EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) != 1)
        throw std::runtime_error("OpenSSL does not offer SHA-256.");
}

void Sha256::add(std::span<const std::byte> bytes) { EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()); }

std::string Sha256::finish() {
    constexpr std::string_view Digits = "0123456789abcdef";
    std::array<unsigned char, 32> digest{};
    EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr);
    std::string text;
    for (const unsigned char byte : digest)
        text += {Digits[byte / 16U], Digits[byte % 16U]};
    return text;
}

std::string sha256OfFile(const std::filesystem::path &path, std::string_view role) {
    requireReadableFile(path, role);
    Sha256 hash;
    std::ifstream file(path, std::ios::binary);
    for (std::vector<char> block(64 * KiB); file;) {
        file.read(block.data(), std::ssize(block));
        hash.add(std::as_bytes(std::span(block).first(static_cast<size_t>(file.gcount()))));
    }
    if (!file.eof())
        throw BadInput("The " + std::string(role) + " " + inQuotes(path.string()) + " cannot be read to its end.");
    return hash.finish();
}

std::string changedModelText(const std::string &path, const std::string &sha256, const std::string &expected) {
    return (isLiveModel(path) ? "The file or the weights of the model " + inQuotes(path) + " have"
                              : "The model file " + inQuotes(path) + " has") +
           " changed since the run was made: its SHA-256 starts with " + sha256.substr(0, 12) + ", not " +
           expected.substr(0, 12) + ".";
}

} // namespace blindspot
