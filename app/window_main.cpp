#include "cli/commands.h"
#include "cli/drawer.h"
#include "cli/program.h"
#include "cli/window_program.h"
#include "core/errors.h"
#include "core/files.h"
#include "core/text.h"
#include "project/output_file.h"
#include "report/patch_files.h"
#include "report/report.h"
#include "widgets/common/theme.h"
#include "window/main_window.h"
#include "window/project_picture.h"
#include "window/screenshots.h"

#include <QApplication>
#include <QScreen>
#include <QSettings>

#include <iostream>

namespace blindspot {
namespace {

using report::PlotKind;

/// "loss:F.pdf".
std::pair<PlotKind, std::string> parsePlot(const std::string &text) {
    const size_t colon = text.find(':');
    const auto *name = std::ranges::find(report::PlotNames, lowerCase(text.substr(0, colon)));
    if (colon == std::string::npos || name == report::PlotNames.end())
        throw BadInput("--plot " + inQuotes(text) +
                       " must be loss, memory, sweep, plan or search, and a file, as in loss:loss.pdf.");
    return {static_cast<PlotKind>(name - report::PlotNames.begin()), text.substr(colon + 1)};
}

class WidgetDrawer : public Drawer {
public:
    void checkReport(const std::string &path) const override { report::Report::checkName(path); }

    std::string checkPlot(const std::string &plot) const override {
        std::string path = parsePlot(plot).second;
        report::checkPlotName(path);
        return path;
    }

    void writeReport(const std::vector<ListedRun> &runs, const std::string &project, RunId beside,
                     const std::string &path) const override {
        report::Report(runs, project, beside).write(path);
    }

    std::string writePlot(const std::vector<ListedRun> &runs, const std::string &plot) const override {
        const auto [kind, path] = parsePlot(plot);
        std::string name(report::PlotNames.at(static_cast<size_t>(kind)));
        const ListedRun &subject = runs.front();
        const std::unique_ptr<QWidget> widget =
            kind == report::PlotKind::Series && report::hasCurveByEps(subject.run)
                ? report::makeCurvePlot(subject.run, paperRows(subject.id, subject.run))
                : report::makePlot(kind, runs);
        if (!widget)
            throw BadInput("Run " + std::to_string(runs.front().id) + " has no " + name + " to plot.");
        writeAtomically(path, report::plotFile(*widget, path).toStdString());
        return name;
    }

    void checkTexture(const std::string &path) const override { report::checkTextureName(path); }

    void writeTexture(const Run &run, const std::string &path) const override {
        writeAtomically(path, report::textureFile(run, path).toStdString());
    }

    void writeScreenshot(const std::string &project, RunId run, const std::string &path) const override {
        writePng(path, pictureOfProject(project, run));
    }
};

int runWindow(int count, char **words, const Arguments &arguments) {
    if (!arguments.project.empty())
        requireReadableFile(arguments.project, "project");
    // Without a display Qt aborts, with advice to reinstall.
    if (!hasDisplay())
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
        workspace.open.openInputs(arguments.inputs);
    else
        workspace.opener.openProject(arguments.project);
    return QApplication::exec();
}

int runExport(int count, char **words, Arguments arguments) {
    qputenv("QT_QPA_PLATFORM", "offscreen");
    // Qt warns of what a machine with no desktop lacks, none of which matters here.
    qInstallMessageHandler([](QtMsgType type, const QMessageLogContext &, const QString &message) {
        if (type == QtFatalMsg)
            std::cerr << message.toStdString() << '\n';
    });
    const QApplication application(count, words);
    const WidgetDrawer drawer;
    arguments.drawer = &drawer;
    return exportCommand(arguments);
}

int tryDisplay(int count, char **words) {
    qInstallMessageHandler([](QtMsgType type, const QMessageLogContext &, const QString &) {
        if (type == QtFatalMsg)
            std::_Exit(1); // Qt would abort.
    });
    const QApplication application(count, words);
    return 0;
}

} // namespace
} // namespace blindspot

// NOLINTNEXTLINE(bugprone-exception-escape): if reporting a failure fails too, nothing is left to do.
int main(int count, char **words) {
    using namespace blindspot;
    if (count == 2 && std::string_view(words[1]) == TryDisplay)
        return tryDisplay(count, words);
    return runProgram(count, words, [&](const Arguments &arguments) {
        return arguments.command == nullptr ? runWindow(count, words, arguments) : runExport(count, words, arguments);
    });
}
