#include "cli/commands.h"
#include "cli/outcome.h"
#include "core/errors.h"
#include "core/files.h"
#include "widgets/common/theme.h"
#include "window/main_window.h"

#include <QApplication>
#include <QScreen>
#include <QSettings>

#include <csignal>
#include <iostream>

namespace blindspot {
namespace {

int runWindow(int count, char **words, const Arguments &arguments) {
    if (!arguments.project.empty())
        requireReadableFile(arguments.project, "project");
    // Without a display Qt aborts, with advice to reinstall.
    if (qEnvironmentVariableIsEmpty("DISPLAY") && qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") &&
        qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM"))
        throw BadInput(
            "There is no display to open the window on; 'blindspot --help' lists the commands that need none.");
    const QApplication application(count, words);
    QApplication::setDesktopFileName("org.blindspot.Blindspot");
    QSettings settings("blindspot", "blindspot");
    applyTheme(settings.value("light").toBool() ? Theme::Light : Theme::Dark);
    Workspace workspace(defaultRecoveryFolder());
    MainWindow window(workspace, settings, QSize(1680, 980).boundedTo(QApplication::primaryScreen()->availableSize()));
    window.show();
    if (arguments.project.empty())
        workspace.openInputs(arguments.inputs);
    else
        workspace.openProject(arguments.project);
    return QApplication::exec();
}

int runCommand(const Arguments &arguments) {
    switch (arguments.command) {
    case Command::Attack:
        return attackCommand(arguments);
    case Command::Gradient:
        return gradientCommand(arguments);
    case Command::Plan:
        return planCommand(arguments);
    case Command::Check:
        return checkCommand(arguments);
    case Command::Sweep:
        return sweepCommand(arguments);
    case Command::Universal:
        return universalCommand(arguments);
    case Command::MeanGradient:
        return meanGradientCommand(arguments);
    case Command::Resume:
        return resumeCommand(arguments);
    case Command::Replay:
        return replayCommand(arguments);
    case Command::Scene:
        return sceneCommand(arguments);
    case Command::Merge:
        return mergeCommand(arguments);
    case Command::Devices:
        return devicesCommand(arguments);
    case Command::Hosts:
        return hostsCommand(arguments);
    case Command::LibTorch:
        return libTorchCommand(arguments);
    case Command::Serve:
        return serveCommand(arguments);
    default:
        return exportCommand(arguments);
    }
}

} // namespace
} // namespace blindspot

// NOLINTNEXTLINE(bugprone-exception-escape): if reporting a failure fails too, nothing is left to do.
int main(int count, char **words) {
    using namespace blindspot;
    (void)std::signal(SIGXFSZ, SIG_IGN); // A write past `ulimit -f` should fail as one to a full disk does.
    Arguments arguments;
    try {
        if (!parseArguments(count, words, arguments))
            return 0;
        if (arguments.command == Command::Window)
            return runWindow(count, words, arguments);
        if (arguments.draws()) {
            qputenv("QT_QPA_PLATFORM", "offscreen");
            // Qt warns of what a machine with no desktop lacks, none of which matters here.
            qInstallMessageHandler([](QtMsgType type, const QMessageLogContext &, const QString &message) {
                if (type == QtFatalMsg)
                    std::cerr << message.toStdString() << '\n';
            });
            const QApplication application(count, words);
            return runCommand(arguments);
        }
        const QCoreApplication application(count, words);
        return runCommand(arguments);
    } catch (const Cancelled &) {
        return reportFailure(arguments, {Outcome::Cancelled});
    } catch (const BadInput &error) {
        return reportFailure(arguments, {Outcome::BadInput, error.what()});
    } catch (const std::exception &error) {
        return reportFailure(arguments, {Outcome::Failed, error.what()});
    }
}
