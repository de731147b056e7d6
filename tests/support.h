#pragma once

#include "core/errors.h"
#include "core/frame.h"
#include "suite.h"

#include <QFile>
#include <QTest>

#include <filesystem>

namespace blindspot {

/// The message of the BadInput that `action` throws, or a text that says it threw none.
template <class Action> QString refusalOf(const Action &action) {
    try {
        action();
    } catch (const BadInput &error) {
        return QString::fromUtf8(error.what());
    }
    return "(nothing was refused)";
}

inline Frame blackFrame(int64_t views, int64_t height, int64_t width) {
    const Shape shape{views, height, width, 3};
    return {std::vector<std::string>(static_cast<size_t>(views)),
            {shape, std::vector<uint8_t>(static_cast<size_t>(elementCount(shape)))}};
}

inline void writeFile(const std::filesystem::path &path, const QByteArray &bytes) {
    std::filesystem::create_directories(path.parent_path());
    QFile file(path);
    QVERIFY(file.open(QIODevice::WriteOnly) && file.write(bytes) == bytes.size());
}

inline QByteArray contentsOf(const std::filesystem::path &path) {
    QFile file(path);
    return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

} // namespace blindspot

#define VERIFY_CONTAINS(text, part)                                                                                    \
    do {                                                                                                               \
        const QString &whole = text;                                                                                   \
        QVERIFY2(whole.contains(part), qPrintable(whole));                                                             \
    } while (false)
