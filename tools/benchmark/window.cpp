// Times the real window while a job runs on six full-size views, and prints the figures as one JSON object.
//
//     window-benchmark MODEL SCENE STARTED
//     window-benchmark PROJECT STARTED
//
// The second times opening a project instead. STARTED is the monotonic clock, in seconds, just before the process was
// started.

#include "timed_window.h"
#include "widgets/plots/plot.h"

#include <QJsonDocument>
#include <QJsonObject>
#include <qcustomplot.h>

#include <iostream>

namespace blindspot {
namespace {

class Benchmark : public TimedWindow {
public:
    QJsonObject measure(const InputPaths &paths, double started);
    QJsonObject measureOpening(const std::string &project, double started);

private:
    void timeGestures(const QString &prefix);
    void timeCancels();
    void timeResults();
    void timeLongCurve();
    void showLayer(Qt::Key digit);

    QJsonObject figures_;
};

void Benchmark::timeGestures(const QString &prefix) {
    CameraView *front = find<CameraGrid>()->activeView();
    const QPoint middle = front->rect().center();
    const auto circling = [&](int frame) {
        return middle + QPoint(qRound(std::cos(frame / 9.0) * 110), qRound(std::sin(frame / 7.0) * 70));
    };
    const auto whileHeld = [&](const QString &name, Qt::MouseButton button) {
        QTest::mousePress(window->windowHandle(), button, {}, front->mapTo(window.get(), middle));
        timeFrames(prefix + name, [&](int frame) { hover(front, circling(frame)); });
        watch(prefix + name,
              [&] { QTest::mouseRelease(window->windowHandle(), button, {}, front->mapTo(window.get(), middle)); });
    };
    press(Qt::Key_B);
    whileHeld("brush", Qt::LeftButton);
    timeFrames(prefix + "zoom", [&](int frame) { scroll(front, middle, frame % 24 < 12 ? 1 : -1); });
    press(Qt::CTRL | Qt::Key_0);
    scroll(front, middle, 2);
    whileHeld("pan", Qt::MiddleButton);
    press(Qt::CTRL | Qt::Key_0);
}

/// At five moments spread over a step, since how soon the work stops depends on the operator that is running.
void Benchmark::timeCancels() {
    double acknowledged = 0;
    double stopped = 0;
    const double stepSeconds = run().recentStepSeconds();
    for (int moment = 0; moment < 5; ++moment) {
        watch("starting and cancelling", [&] {
            if (moment > 0) {
                press(Qt::CTRL | Qt::Key_A);
                waitSeconds(0.01);
                press(Qt::CTRL | Qt::Key_R);
                waitUntil(
                    [&] { return workspace->queue.current() != nullptr && workspace->queue.current()->run.clean; });
                waitSeconds(stepSeconds * (moment - 0.5) / 4);
            }
            const double start = now();
            press(Qt::Key_Escape);
            waitUntil([&] { return textOf("status").startsWith("Cancel"); });
            acknowledged = std::max(acknowledged, now() - start);
            waitUntil([&] { return !workspace->queue.hasRunsToDo(); });
            stopped = std::max(stopped, now() - start);
        });
    }
    figures_["cancel_acknowledged"] = acknowledged;
    figures_["cancel_stopped"] = stopped;
}

void Benchmark::showLayer(Qt::Key digit) {
    press(Qt::ALT | digit);
    waitSeconds(0.05);
    waitUntil([&] { return window->isSettled(); });
    waitSeconds(0.05);
}

/// The heaviest things that the window does with results, while the worker is busy again.
void Benchmark::timeResults() {
    watch("gradient", [&] {
        press(Qt::CTRL | Qt::Key_G);
        waitUntil([&] { return !workspace->queue.hasRunsToDo() && window->isSettled(); });
    });
    watch("selecting by gradient", [&] {
        press(Qt::CTRL | Qt::Key_T);
        waitUntil([&] { return selection().share() < 1; });
    });
    watch("starting on that selection", [&] {
        press(Qt::CTRL | Qt::Key_R);
        waitUntil([&] { return run().job.spec.is<task::Attack>(); });
    });
    watch("changing layers", [&] {
        workspace->viewer.show(1);
        for (const Qt::Key digit : {Qt::Key_2, Qt::Key_3, Qt::Key_4, Qt::Key_5, Qt::Key_6})
            showLayer(digit);
    });
}

/// On synthetic figures, as noisy as a real run's, since a real run of this length would take hours.
void Benchmark::timeLongCurve() {
    Run longRun = runOf(1);
    const Step pictures = longRun.steps.back();
    longRun.steps.clear();
    longRun.memory.clear();
    longRun.job.spec.attack.steps = 10000;
    QRandomGenerator random(1);
    for (int index = 0; index < 10000; ++index) {
        Step step = pictures;
        step.index = index;
        step.prediction.loss = std::log(2.0 + index) + random.generateDouble();
        step.prediction.figures[figure::ChangedShare] = 0.7 + 0.2 * random.generateDouble();
        longRun.apply(step);
        const int64_t tensors = random.bounded(1 << 30);
        longRun.apply(MemorySample{1.0 * index, tensors, int64_t{3} << 29U, 1 << 30, 0, static_cast<Phase>(index % 4)});
    }
    workspace->queue.edit(1, [&](Run &run) { run = longRun; });
    workspace->viewer.show(1);
    QCustomPlot &canvas = plot("lossPlot");
    const QPoint middle = canvas.rect().center();
    timeFrames("10,000 steps: hover", [&](int frame) { hover(&canvas, middle + QPoint(frame % 100 - 50, 0)); });
    timeFrames("10,000 steps: zoom", [&](int frame) { scroll(&canvas, middle, frame % 10 < 5 ? 1 : -1); });
    timeFrames("10,000 steps: scrub", [&](int frame) { press(frame % 100 < 50 ? Qt::Key_Comma : Qt::Key_Period); });
}

QJsonObject Benchmark::measure(const InputPaths &paths, double started) {
    openWindow({1920, 1050});
    figures_["window_shown"] = now() - started;
    watch("opening", [&] {
        workspace->open.openInputs(paths);
        waitUntil([&] { return workspace->open.hasInputs(); });
        QCoreApplication::processEvents();
        figures_["views_shown"] = now() - started;
    });
    type("steps", "100000");
    watch("starting and cancelling", [&] {
        press(Qt::CTRL | Qt::Key_R);
        waitUntil([&] { return !run().steps.empty(); });
    });
    timeGestures("six views: ");
    press(Qt::Key_F);
    timeGestures("one view, maximised: ");
    press(Qt::Key_F);
    timeCancels();
    timeResults();
    timeLongCurve();
    figures_["stalls"] = stalls;
    figures_["rates"] = rates;
    closeWindow();
    return figures_;
}

QJsonObject Benchmark::measureOpening(const std::string &project, double started) {
    openWindow({1920, 1050});
    const double asked = now();
    watch("opening", [&] {
        workspace->opener.openProject(project);
        waitUntil([&] { return window->isSettled(); });
        QCoreApplication::processEvents();
        QGuiApplication::sync();
        figures_ = {{"opened", now() - asked}, {"since_start", now() - started}};
    });
    figures_["stall"] = stalls["opening"];
    figures_["steps"] = static_cast<int>(run().steps.size());
    figures_["pictures"] = static_cast<int>(std::ranges::count_if(run().steps, &Step::hasPictures));
    closeWindow();
    return figures_;
}

} // namespace
} // namespace blindspot

int main(int count, char **words) {
    const QApplication application(count, words);
    if (count != 3 && count != 4) {
        std::cerr << "window-benchmark is started by ./run benchmark window.\n";
        return 2;
    }
    const double started = QByteArray(words[count - 1]).toDouble();
    blindspot::Benchmark benchmark;
    const QJsonObject figures =
        count == 3 ? benchmark.measureOpening(words[1], started) : benchmark.measure({words[1], words[2]}, started);
    std::cout << QJsonDocument(figures).toJson(QJsonDocument::Compact).toStdString() << '\n';
    return 0;
}
