#include "project/output_file.h"

#include "core/errors.h"
#include "core/text.h"

#include <QFileInfo>
#include <QSaveFile>

namespace blindspot {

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

void writeAtomically(const std::filesystem::path &path, std::initializer_list<std::span<const std::byte>> parts) {
    requireWritablePlace(path);
    QSaveFile file(QString::fromStdString(path.string()));
    bool isWritten = file.open(QIODevice::WriteOnly);
    for (const std::span<const std::byte> part : parts)
        isWritten =
            isWritten && file.write(reinterpret_cast<const char *>(part.data()), std::ssize(part)) == std::ssize(part);
    if (!isWritten || !file.commit())
        throw std::runtime_error("Cannot write " + inQuotes(path.string()) + ": " + file.errorString().toStdString() +
                                 ".");
}

} // namespace blindspot
