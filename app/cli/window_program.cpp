#include "cli/window_program.h"

#include <QProcess>

#include <filesystem>

namespace blindspot {

QString windowProgram() {
    return QString::fromStdString(std::filesystem::read_symlink("/proc/self/exe").replace_filename("blindspot-window"));
}

std::string whyWindowCannotStart() {
    if (!std::filesystem::exists(windowProgram().toStdString()))
        return "This Blindspot was built without the window, which also draws reports, plots and screenshots. Copy the "
               "project to one that has it, or build with: BLINDSPOT_WINDOW=ON ./run";
    QProcess loader;
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    environment.insert("LD_TRACE_LOADED_OBJECTS", "1"); // As ldd does.
    loader.setProcessEnvironment(environment);
    loader.start(windowProgram(), {});
    loader.waitForFinished();
    for (const QByteArray &line : loader.readAllStandardOutput().split('\n')) {
        if (line.endsWith(" => not found"))
            return "The window, which also draws reports, plots and screenshots, needs " +
                   line.trimmed().split(' ').first().toStdString() +
                   ", and this machine lacks it. To bring all that it needs: BLINDSPOT_LIBRARIES=conda-forge ./run";
    }
    return {};
}

bool hasDisplay() {
    return !qEnvironmentVariableIsEmpty("DISPLAY") || !qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") ||
           !qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM");
}

} // namespace blindspot
