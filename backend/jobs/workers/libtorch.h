#pragma once

#include <QProcessEnvironment>

namespace blindspot {

/// A folder of libraries that the worker can run with.
struct LibTorch {
    QString folder;
    std::string version;
    std::string cuda;   ///< As in "13.0", or nothing for a PyTorch without.
    std::string origin; ///< Where it was found, in words.
};

/// The first of the places in docs/install.md that has the release which the worker was built for.
/// Throws BadInput, saying what was tried and what to do.
const LibTorch &findLibTorch();

QString workerProgram();
/// This process's, with LibTorch's folder added. Throws as findLibTorch() does.
QProcessEnvironment workerEnvironment();

} // namespace blindspot
