#include "graph/formats/archive.h"

#include "core/files.h"
#include "core/text.h"
#include "graph/unsupported.h"

#include <c10/core/CPUAllocator.h>
#include <caffe2/serialize/crc_alt.h>
#include <caffe2/serialize/inline_container.h>

#include <algorithm>
#include <cstring>
#include <fstream>

namespace blindspot {
namespace {

constexpr int64_t MostUnpackedBytes = 64 * GiB;
constexpr int64_t MostTextBytes = 512 * MiB;

[[noreturn]] void reject(const std::string &problem) { throw UnsupportedModel(problem); }

[[noreturn]] void rejectAsOtherKind(const std::string &problem) {
    reject(problem + R"(; write one with blindspot_export.export(model, (images,), "model.pt2"))");
}

[[noreturn]] void rejectAsWeights(const std::string &kind) {
    reject("is " + kind + ", which has weights but no graph; load it into its model in Python, then call " +
           "blindspot_export.export(model.eval(), (images,), \"model.pt2\")");
}

} // namespace

ModelArchive::ModelArchive(std::filesystem::path path) : path_(std::move(path)) {
    open();
    findProgram();
    checkSize();
}

ModelArchive::~ModelArchive() = default;

void ModelArchive::open() {
    const std::string start = readFile(path_, "model file", 64);
    if (start.empty())
        reject("is empty");
    if (start.starts_with("version https://git-lfs"))
        reject("is a Git LFS pointer; fetch the model itself with 'git lfs pull'");
    if (start.starts_with("\x80\x02\x8a"))
        rejectAsWeights("a checkpoint from torch.save");
    if (start.find("{\"") == sizeof(uint64_t) && start[sizeof(uint64_t) - 1] == 0)
        rejectAsWeights("a safetensors file");
    if (!start.starts_with("PK"))
        rejectAsOtherKind("is not a torch.export archive or TorchScript");
    try {
        zip_ = std::make_unique<caffe2::serialize::PyTorchStreamReader>(path_.string());
    } catch (const c10::Error &error) {
        // A zip file ends with a record of 22 bytes.
        const size_t size = std::filesystem::file_size(path_);
        if (size < 22 || !bytesAt(size - 22, 4).starts_with("PK\5\6") ||
            error.msg().find("central directory") != std::string::npos)
            reject("is truncated or damaged; copy or export it again");
        rejectAsOtherKind("is a zip file, but not a torch.export archive of PyTorch 2.9 or newer");
    }
}

std::vector<std::string> ModelArchive::records() const { return zip_->getAllRecords(); }

void ModelArchive::findProgram() {
    const std::vector<std::string> all = records();
    const auto has = [&](const char *prefix) {
        return std::ranges::any_of(all, [&](const std::string &record) { return record.starts_with(prefix); });
    };
    for (const std::filesystem::path record : all) {
        if (record.parent_path() == "models" && record.extension() == ".json" && programName_ != "model")
            programName_ = record.stem().string();
    }
    if (!programName_.empty()) {
        if (!zip_->hasRecord("data/weights/" + programName_ + "_weights_config.json"))
            reject("holds its weights as a pickle, which Blindspot never opens; export it with PyTorch 2.9 or newer, "
                   "or as TorchScript");
    } else if (has("data/aotinductor/")) {
        rejectAsOtherKind("is a compiled AOTInductor package, which has no gradients, not a torch.export archive");
    } else if (!has("code/")) {
        if (has("data.pkl"))
            rejectAsWeights("a checkpoint from torch.save");
        rejectAsOtherKind("is an archive of another kind, not a torch.export archive");
    }
}

void ModelArchive::checkSize() {
    uint64_t room = MostUnpackedBytes;
    for (const std::string &record : records()) {
        const uint64_t size = zip_->getRecordSize(record);
        if (size > room)
            reject("unpacks to more than the limit of " + formatBytes(MostUnpackedBytes));
        room -= size;
    }
}

std::string ModelArchive::text(const std::string &record) {
    if (zip_->hasRecord(record) && zip_->getRecordSize(record) > MostTextBytes)
        reject("has a part " + inQuotes(record) + " that is larger than the limit of " + formatBytes(MostTextBytes));
    const at::Storage bytes = storage(record);
    return {static_cast<const char *>(bytes.data()), bytes.nbytes()};
}

at::Storage ModelArchive::storage(const std::string &record) {
    if (!zip_->hasRecord(record))
        reject("lacks its part " + inQuotes(record) + "; export it again");
    const std::string damaged = "is damaged in its part " + inQuotes(record) + "; copy or export it again";
    try {
        auto [data, size] = zip_->getRecord(record);
        if (const uint32_t stored = storedChecksum(record, size); stored != 0 && stored != crc32_fast(data.get(), size))
            reject(damaged);
        return {at::Storage::use_byte_size_t(), size, std::move(data), c10::GetCPUAllocator()};
    } catch (const c10::OutOfMemoryError &) {
        throw;
    } catch (const c10::Error &) {
        reject(damaged);
    }
}

std::string ModelArchive::bytesAt(size_t offset, size_t count) const {
    std::string bytes(count, '\0');
    std::ifstream(path_, std::ios::binary)
        .seekg(static_cast<std::streamoff>(offset))
        .read(bytes.data(), std::ssize(bytes));
    return bytes;
}

/// LibTorch does not check these, and a flipped bit in a weight would pass for a result. Zero if there is none.
uint32_t ModelArchive::storedChecksum(const std::string &record, size_t size) {
    const std::string header = bytesAt(zip_->getRecordHeaderOffset(record), 18);
    const std::string descriptor = bytesAt(zip_->getRecordOffset(record) + size, 8);
    uint32_t checksum = 0;
    std::memcpy(&checksum, &header[14], sizeof checksum);
    const bool isPacked = header[8] != 0; // Its descriptor then lies elsewhere.
    if (checksum == 0 && !isPacked && descriptor.starts_with("PK\7\10"))
        std::memcpy(&checksum, &descriptor[4], sizeof checksum);
    return checksum;
}

} // namespace blindspot
