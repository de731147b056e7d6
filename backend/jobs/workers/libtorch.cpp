#include "jobs/workers/libtorch.h"

#include "core/errors.h"
#include "core/text.h"
#include "find_torch.h"

#include <QCoreApplication>
#include <QDir>
#include <QProcess>
#include <QRegularExpression>
#include <QStandardPaths>

namespace blindspot {
namespace {

/// Empty if it has none.
QString torchFolderOf(const QString &python) {
    QProcess asking;
    asking.start(python, {"-c", FindTorch});
    return asking.waitForFinished() && asking.exitCode() == 0 ? QString::fromLocal8Bit(asking.readLine().trimmed())
                                                              : QString();
}

/// A value of its version.py. An installation's own copy must be read without a Python.
QString valueIn(const QString &folder, const QString &name) {
    QFile file(folder + "/version.py");
    if (folder.isEmpty() || !QFile::exists(folder + "/lib/libtorch_cpu.so") || !file.open(QIODevice::ReadOnly))
        return {};
    return QRegularExpression("\n" + name + R"(\b[^=\n]*= ['"]([^'"]+))")
        .match("\n" + QString::fromUtf8(file.readAll()))
        .captured(1);
}

LibTorch search() {
    const QString own = QDir::cleanPath(QCoreApplication::applicationDirPath() + "/../lib/blindspot");
    const QString venv = QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation) + "/blindspot/venv";
    const QString chosen = qEnvironmentVariable("BLINDSPOT_PYTHON");
    const auto of = [](const QString &python) { return [python] { return torchFolderOf(python); }; };
    std::vector<std::pair<QString, std::function<QString()>>> places{
        {"the build's", [&] { return own + "/built-with"; }},
        {venv, of(venv + "/bin/python")},
        {"python3 on the PATH", of("python3")},
        {"the installation's copy, which is for the CPU only", [&] { return own + "/torch"; }}};
    if (!chosen.isEmpty() && chosen != "default")
        places = {{"BLINDSPOT_PYTHON=" + chosen, of(chosen)}};

    std::string tried;
    for (const auto &[origin, find] : places) {
        const QString folder = find();
        const QString version = valueIn(folder, "__version__");
        // LibTorch's binary interface changes from one release to the next.
        if (version.startsWith(TorchRelease + QString('.')))
            return {QFileInfo(folder + "/lib").canonicalFilePath(), version.toStdString(),
                    valueIn(folder, "cuda").toStdString(), origin.toStdString()};
        if (!folder.startsWith(own))
            tried += (tried.empty() ? "" : ", ") + origin.toStdString() + " has " +
                     (version.isEmpty() ? "none" : version.toStdString());
    }
    throw BadInput("Running a model needs PyTorch " + std::string(TorchRelease) + ", and " + tried +
                   ". Set BLINDSPOT_PYTHON to a Python that has it, or leave that unset and run: python3 -m venv " +
                   inQuotes(venv.toStdString()) + " && " + inQuotes(venv.toStdString() + "/bin/pip") +
                   " install 'torch==" + TorchRelease + ".*'. Projects open and export without it.");
}

} // namespace

const LibTorch &findLibTorch() {
    static const LibTorch found = search(); // If that throws, the next call looks again.
    return found;
}

QString workerProgram() { return QCoreApplication::applicationDirPath() + "/blindspot-worker"; }

QProcessEnvironment workerEnvironment() {
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    const QString others = environment.value("LD_LIBRARY_PATH");
    environment.insert("LD_LIBRARY_PATH", findLibTorch().folder + (others.isEmpty() ? "" : ':' + others));
    return environment;
}

} // namespace blindspot
