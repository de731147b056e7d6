#include "project/output_file.h"

#include "core/errors.h"
#include "core/files.h"
#include "core/text.h"

#include <QFileInfo>

namespace blindspot {
namespace {

void require(bool isWritten, const QSaveFile &file) {
    if (!isWritten)
        throw std::runtime_error("Cannot write " + inQuotes(file.fileName().toStdString()) + ": " +
                                 file.errorString().toStdString() + ".");
}

} // namespace

void requireWritablePlace(const std::filesystem::path &path) {
    const QFileInfo file(QString::fromStdString(path.string()));
    const QFileInfo folder(file.path());
    const auto reject = [&](const std::string &reason) {
        throw BadInput("Cannot write " + inQuotes(path.string()) + ": " + reason + ".");
    };
    if (path.empty())
        reject("the name is empty");
    if (file.isDir())
        reject("it is a folder");
    if (!folder.isDir())
        reject("there is no folder " + inQuotes(file.path().toStdString()));
    if (file.exists() && !file.isFile())
        reject("it is not an ordinary file");
    if (!folder.isWritable() || (file.exists() && !file.isWritable()))
        reject("it or its folder is read-only");
}

void requireOutputPlace(const std::filesystem::path &path) {
    requireWritablePlace(path);
    if (!std::filesystem::exists(path))
        return;
    const std::string start = readFile(path, "output file", 1024);
    const bool isModel =
        start.starts_with("PK\x03\x04") && start.find("\x93NUMPY") == std::string::npos; // Not an .npz.
    if (start.starts_with("SQLite format 3") || isModel)
        throw BadInput("The file " + inQuotes(path.string()) +
                       " is a project or a model, which the output would replace; name another file.");
}

void OutputFiles::add(const std::filesystem::path &path, std::initializer_list<std::span<const std::byte>> parts) {
    requireOutputPlace(path);
    QSaveFile &file = files_.emplace_back(QString::fromStdString(path.string()));
    bool isWritten = file.open(QIODevice::WriteOnly);
    for (const std::span<const std::byte> part : parts)
        isWritten =
            isWritten && file.write(reinterpret_cast<const char *>(part.data()), std::ssize(part)) == std::ssize(part);
    require(isWritten && file.flush(), file);
}

void OutputFiles::commit() {
    for (QSaveFile &file : files_)
        require(file.commit(), file);
}

void writeAtomically(const std::filesystem::path &path, std::string_view bytes) {
    OutputFiles files;
    files.add(path, {std::as_bytes(std::span(bytes))});
    files.commit();
}

} // namespace blindspot
