// Takes the real window through a seeded mix of runs, cancels and reopenings on the demo, and prints its memory, open
// files, threads and child processes as it goes: one JSON object a line.
//
//     window-soak ROUNDS

#include "window/driver.h"

#include <QDir>
#include <QJsonDocument>
#include <QJsonObject>
#include <QRandomGenerator>

#include <iostream>

namespace blindspot {
namespace {

constexpr int RoundsPerProject = 20;

qint64 residentBytesOf(const QString &process) {
    QFile sizes("/proc/" + process + "/statm");
    return sizes.open(QIODevice::ReadOnly) ? sizes.readAll().split(' ').value(1).toLongLong() * 4096 : 0;
}

QStringList entriesOf(const QString &folder) {
    return QDir(folder).entryList(QDir::AllEntries | QDir::System | QDir::NoDotAndDotDot);
}

/// Those that have ended and were never waited for count too.
QStringList children() {
    QStringList found;
    for (const QString &process : entriesOf("/proc")) {
        QFile status("/proc/" + process + "/status");
        if (status.open(QIODevice::ReadOnly) &&
            status.readAll().contains("\nPPid:\t" + QByteArray::number(QCoreApplication::applicationPid()) + '\n'))
            found += process;
    }
    return found;
}

void report(int rounds) {
    qint64 workerBytes = 0;
    for (const QString &child : children())
        workerBytes += residentBytesOf(child);
    const QJsonObject figures{{"rounds", rounds},
                              {"window_bytes", residentBytesOf("self")},
                              {"worker_bytes", workerBytes},
                              {"files", entriesOf("/proc/self/fd").size()},
                              {"threads", entriesOf("/proc/self/task").size()},
                              {"processes", children().size()}};
    std::cout << QJsonDocument(figures).toJson(QJsonDocument::Compact).toStdString() << '\n' << std::flush;
}

class Soak : public WindowDriver {
public:
    void run(int rounds) {
        openWindow();
        workspace->open.openInputs({});
        waitUntil([this] { return textOf("status") == "Ready"; });
        for (int round = 1; round <= rounds; ++round) {
            if (round % RoundsPerProject == 1)
                saveAs(project_ = QString("%1.blindspot").arg(round));
            takeRound();
            if (round % RoundsPerProject != 0)
                continue;
            // A project's runs are meant to take memory, so it is read between projects.
            workspace->opener.closeProject();
            attack(1);
            waitUntil([this] { return workspace->queue.isIdle(); });
            report(round);
        }
        closeWindow();
        report(rounds);
    }

private:
    static void waitUntil(const std::function<bool()> &condition) {
        if (!QTest::qWaitFor(condition, Patience))
            throw std::runtime_error("The window did not get there.");
    }

    void stopEndlessRun(bool killsWorker) const {
        startEndlessRun();
        workspace->queue.cancelAll();
        if (killsWorker)
            workspace->queue.cancelAll();
        waitForRuns();
    }

    void takeRound() {
        selection().load({{.selection = {{workspace->open.inputs().job.frame.cameras.at(random_.bounded(6U))}}},
                          workspace->open.inputs().job.frame});
        switch (random_.bounded(6)) {
        case 0:
            takeGradient();
            break;
        case 1:
        case 2:
            stopEndlessRun(random_.bounded(2) == 0);
            break;
        case 3:
            workspace->open.openFrame(random_.bounded(3));
            waitUntil([this] { return !workspace->open.isOpening(); });
            attack(1);
            break;
        case 4:
            startEndlessRun();
            workspace->opener.openProject(pathOf(project_).toStdString());
            waitUntil([this] { return !workspace->open.isOpening() && !workspace->background.isBusy(); });
            break;
        default:
            attack(3);
        }
    }

    QRandomGenerator random_{1};
    QString project_;
};

} // namespace
} // namespace blindspot

int main(int count, char **words) try {
    const QApplication application(count, words);
    blindspot::Soak().run(QApplication::arguments().value(1).toInt());
    return 0;
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
