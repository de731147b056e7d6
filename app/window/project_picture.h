#pragma once

#include "jobs/run/run.h"

#include <QImage>

#include <string>

namespace blindspot {

/// The window as it opens on a project, in its standard layout. Needs a QApplication, and no display.
/// Throws BadInput if the project cannot be opened.
QImage pictureOfProject(const std::string &path, RunId shown = 0);

} // namespace blindspot
