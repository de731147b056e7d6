#pragma once

#include <ATen/core/Tensor.h>

#include <filesystem>
#include <memory>

namespace caffe2::serialize {
class PyTorchStreamReader;
}

namespace blindspot {

/// The zip file that torch.export.save or torch.jit.save writes. Errors are UnsupportedModel.
class ModelArchive {
public:
    /// Says what the file is instead, if it is neither.
    explicit ModelArchive(std::filesystem::path path);
    ~ModelArchive();

    const std::filesystem::path &path() const { return path_; }
    bool isTorchScript() const { return programName_.empty(); }
    /// The name under which an exported program was saved: "model", unless several were packaged.
    const std::string &programName() const { return programName_; }
    std::vector<std::string> records() const;
    std::string text(const std::string &record);
    at::Storage storage(const std::string &record);

private:
    void open();
    void findProgram();
    void checkSize();
    std::string bytesAt(size_t offset, size_t count) const;
    uint32_t storedChecksum(const std::string &record, size_t size);

    std::filesystem::path path_;
    std::unique_ptr<caffe2::serialize::PyTorchStreamReader> zip_;
    std::string programName_;
};

} // namespace blindspot
