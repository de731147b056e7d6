#pragma once

#include <ATen/core/Tensor.h>

#include <filesystem>
#include <memory>

namespace caffe2::serialize {
class PyTorchStreamReader;
}

namespace blindspot {

/// The zip file that torch.export.save writes. Nothing in it is ever unpickled.
class Pt2Archive {
public:
    /// Throws BadInput, saying what the file is instead, if it is not such an archive.
    explicit Pt2Archive(std::filesystem::path path);
    ~Pt2Archive();

    /// The name under which the program was saved: "model", unless several were packaged.
    const std::string &programName() const { return programName_; }
    std::string text(const std::string &record);
    at::Storage storage(const std::string &record);

    /// Throws BadInput with a sentence about this file that `problem` ends.
    [[noreturn]] void reject(const std::string &problem) const;

private:
    void open();
    void findProgram();
    std::string bytesAt(size_t offset, size_t count) const;
    uint32_t storedChecksum(const std::string &record, size_t size);

    std::filesystem::path path_;
    std::unique_ptr<caffe2::serialize::PyTorchStreamReader> zip_;
    std::string programName_;
};

} // namespace blindspot
