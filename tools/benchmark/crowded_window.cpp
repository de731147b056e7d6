// Times the real window on the project that crowded.py writes, while an attack runs, and prints one JSON object.
//
//     window-crowded PROJECT

#include "timed_window.h"
#include "widgets/prediction/prediction_view.h"
#include "widgets/tables/run_table.h"
#include "widgets/tables/text_table.h"
#include "widgets/views/run_side.h"

#include <QHeaderView>
#include <QJsonDocument>

#include <iostream>

namespace blindspot {
namespace {

/// The first runs are attacks on all six views, and then comes one on the model of voxels.
constexpr RunId WholeRuns = 6;
constexpr RunId VoxelRun = WholeRuns + 1;

class CrowdedWindow : public TimedWindow {
public:
    QJsonObject measure(const std::string &project);

private:
    /// Seconds until its predictions, objects and curves are drawn, and until its attacked pixels are.
    std::pair<double, double> showRun(RunId id);
    void settle();
    void turnTo(const QString &page);
    void timeDrag(const QString &name, QWidget *widget, Qt::MouseButton button);
    void timePicture(const QString &name, QWidget *widget);
    void timeTable(const QString &name, QTreeView *table);
    void timeBoxes();
    void timeRuns();
};

QPoint circlingIn(const QWidget *widget, int frame) {
    return widget->rect().center() + QPoint(qRound(std::cos(frame / 9.0) * widget->width() / 4),
                                            qRound(std::sin(frame / 7.0) * widget->height() / 4));
}

void CrowdedWindow::settle() {
    QCoreApplication::processEvents();
    waitUntil([&] { return window->isSettled(); });
    QCoreApplication::processEvents();
    QGuiApplication::sync();
}

std::pair<double, double> CrowdedWindow::showRun(RunId id) {
    std::pair<double, double> seconds;
    watch("showing a stored run", [&] {
        const double asked = now();
        workspace->viewer.show(id);
        waitUntil([&] { return workspace->viewer.drawnId() == id; });
        QCoreApplication::processEvents();
        QGuiApplication::sync();
        seconds.first = now() - asked;
        settle();
        seconds.second = now() - asked;
    });
    return seconds;
}

void CrowdedWindow::turnTo(const QString &page) {
    watch("turning pages", [&] {
        clickTab(page);
        settle();
    });
}

void CrowdedWindow::timeDrag(const QString &name, QWidget *widget, Qt::MouseButton button) {
    const QPoint middle = widget->mapTo(window.get(), widget->rect().center());
    QTest::mousePress(window->windowHandle(), button, {}, middle);
    timeFrames(name, [&](int frame) { hover(widget, circlingIn(widget, frame)); });
    QTest::mouseRelease(window->windowHandle(), button, {}, middle);
}

void CrowdedWindow::timePicture(const QString &name, QWidget *widget) {
    const QPoint middle = widget->rect().center();
    timeFrames(name + ": point", [&](int frame) { hover(widget, circlingIn(widget, frame)); });
    scroll(widget, middle, 2);
    timeDrag(name + ": pan", widget, Qt::MiddleButton);
    timeFrames(name + ": zoom", [&](int frame) { scroll(widget, middle, frame % 16 < 8 ? 1 : -1); });
    scroll(widget, middle, -30);
}

void CrowdedWindow::timeTable(const QString &name, QTreeView *table) {
    QWidget *rows = table->viewport();
    timeFrames(name + ": scroll", [&](int frame) { scroll(rows, rows->rect().center(), frame % 120 < 60 ? -1 : 1); });
    watch(name + ": sort", [&] {
        for (int column = 0; column < table->header()->count(); ++column) {
            table->sortByColumn(column, Qt::DescendingOrder);
            waitSeconds(0.03);
        }
    });
}

void CrowdedWindow::timeBoxes() {
    press(Qt::ALT | Qt::Key_2); // The attacked pixels as they come, with the boxes over them.
    timePicture("six views", view("CAM_FRONT"));
    auto *objects = find<TextTable>("objectTable");
    timeTable("objects", objects);
    objects->setFocus();
    timeFrames("objects: choose", [&](int frame) { press(frame % 200 < 100 ? Qt::Key_Down : Qt::Key_Up); });
    turnTo("Large prediction");
    timePicture("large prediction", find<PredictionView>("attackedPrediction"));
}

void CrowdedWindow::timeRuns() {
    turnTo("All runs");
    timeTable("runs", find<RunTable>("runTable"));
    watch("runs: filter", [&] {
        for (const char *text : {"8", "8/", "8/255", "nothing", ""}) {
            type("runFilter", text);
            waitSeconds(0.03);
        }
    });
    watch("turning pages", [&] { workspace->viewer.setSideBySide({1, 2}); });
    turnTo("Side by side");
    auto *side = find<RunSide>("leftSide");
    timePicture("side by side, views", side->findChild<CameraView *>("CAM_FRONT"));
    timePicture("side by side, predictions", side->findChild<PredictionView *>("attackedPrediction"));
}

QJsonObject CrowdedWindow::measure(const std::string &project) {
    openWindow({1920, 1050});
    watch("opening", [&] {
        workspace->opener.openProject(project);
        settle();
    });
    QJsonObject figures{{"runs", static_cast<int>(workspace->queue.runs().size())}};
    showRun(WholeRuns);
    press(Qt::CTRL | Qt::Key_A);
    type("steps", "100000");
    watch("starting", [&] {
        press(Qt::CTRL | Qt::Key_R);
        waitUntil([&] { return workspace->queue.current() != nullptr && run().steps.size() > 1 && !run().ended; });
    });
    const RunId going = workspace->viewer.shown()->id;
    figures["boxes"] = static_cast<int>(find<TextTable>("objectTable")->keys().size());
    timeBoxes();
    timeRuns();

    turnTo("Cameras");
    for (const RunId id : {3, 4, 5, 100, 200, 300}) { // None has been read yet.
        const auto [shown, withPixels] = showRun(id);
        const QString kind = id < WholeRuns ? "six views" : "a region";
        figures[kind] = std::max(shown, figures[kind].toDouble());
        figures[kind + ", pixels"] = std::max(withPixels, figures[kind + ", pixels"].toDouble());
    }

    showRun(VoxelRun);
    turnTo("Large prediction");
    auto *voxels = find<PredictionView>("attackedPrediction");
    timePicture("voxels from above", voxels);
    click("solid");
    timeDrag("voxels: turn", voxels, Qt::LeftButton);
    if (runOf(going).ended)
        qFatal("The attack ended before the timing did.");
    figures["steps"] = static_cast<int>(runOf(going).steps.size());
    figures["stalls"] = stalls;
    figures["rates"] = rates;
    closeWindow();
    return figures;
}

} // namespace
} // namespace blindspot

int main(int count, char **words) {
    const QApplication application(count, words);
    if (count != 2) {
        std::cerr << "window-crowded is started by ./run benchmark crowded.\n";
        return 2;
    }
    const QJsonObject figures = blindspot::CrowdedWindow().measure(words[1]);
    std::cout << QJsonDocument(figures).toJson(QJsonDocument::Compact).toStdString() << '\n';
    return 0;
}
