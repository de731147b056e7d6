#include "window/driver.h"

#include <QApplication>
#include <QLineEdit>
#include <QProcess>

#include <unistd.h>

#include <csignal>
#include <iostream>

using namespace blindspot;

namespace {

constexpr int Steps = 40;

/// A second window, in a process of its own, that says when it is worth killing.
int workUntilKilled(int count, char **words) {
    const QApplication application(count, words);
    const QString unsaved = QApplication::arguments().at(1);
    const QString project = QApplication::arguments().at(2);
    WindowDriver driver;
    QFile::link(unsaved, driver.pathOf("unsaved"));
    driver.openWindow();
    driver.workspace->open.openInputs({});
    (void)QTest::qWaitFor([&] { return driver.textOf("status") == "Ready"; }, WindowDriver::Patience);
    driver.attack(1);
    if (!project.isEmpty())
        driver.workspace->project.save(project.toStdString());
    driver.waitForDisk();
    driver.workspace->project.edit(1, [](Run &run) { run.label.name = "Not saved"; });
    driver.dragPixels("CAM_FRONT", {{200, 150}, {420, 300}});
    driver.type("eps", "3/255");
    driver.type("steps", QString::number(Steps));
    driver.click("run");
    driver.click("run");
    (void)QTest::qWaitFor([&] { return driver.runOf(2).steps.size() > 3; }, WindowDriver::Patience);
    driver.workspace->queue.setPaused(true);
    driver.type("eps", "5/255");
    driver.waitForDisk();
    std::cout << driver.runOf(2).steps.size() << ' ' << driver.folder->path().toStdString() << '\n' << std::flush;
    pause(); // Out of the event loop, so that a step that was under way is neither counted nor stored.
    return 1;
}

} // namespace

class RecoveryTest : public WindowDriver {
    Q_OBJECT

    /// Gives the steps that its second run had taken.
    size_t crashAnotherWindow(const QString &project) {
        closeWindow();
        QDir().mkpath(pathOf("unsaved"));
        QProcess other;
        other.start(QCoreApplication::applicationFilePath(), {"work-until-killed", pathOf("unsaved"), project});
        other.waitForReadyRead(Patience);
        const QString said = other.readLine().trimmed();
        hadLiveFileHidden_ = findRecoveryFiles(pathOf("unsaved").toStdString()).empty();
        other.kill();
        other.waitForFinished();
        if (const QString itsFolder = said.section(' ', 1); !itsFolder.isEmpty())
            std::filesystem::remove_all(itsFolder.toStdString());
        return said.section(' ', 0, 0).toUInt();
    }

    /// Run 3 was waiting with the same settings, so it is the unbroken one.
    void verifyRecovered(size_t steps) {
        waitForBanner("2 runs are unfinished");
        VERIFY_CONTAINS(banner(), "has been recovered");
        QVERIFY(steps > 3 && runOf(2).steps.size() == steps && hadLiveFileHidden_);
        QCOMPARE(runOf(1).label.name, "Not saved");
        QCOMPARE(find<QLineEdit>("eps")->text(), "5/255");
        QVERIFY(selection().selection() == runOf(2).job.spec.selection && window->isWindowModified());
        click("remedy");
        waitForRuns();
        QVERIFY(runOf(2).hasFinished() && runOf(2).steps.size() == Steps && resultOf(runOf(2)) == resultOf(runOf(3)));
    }

    bool hadLiveFileHidden_ = false;

private Q_SLOTS:
    void aProjectWithNoNameIsOfferedAtTheNextStart() {
        const size_t steps = crashAnotherWindow({});
        openWindow();
        workspace->open.openInputs({});
        waitForBanner("did not close properly, and has kept what was unsaved: 3 runs");
        click("remedy");
        verifyRecovered(steps);
        saveAs("rescued.blindspot");
        waitForDisk();
        QVERIFY(QDir(pathOf("unsaved")).isEmpty());
    }

    void aNamedProjectGetsItsChangesBackWhenItIsOpened() {
        const size_t steps = crashAnotherWindow(pathOf("study.blindspot"));
        reopen("study.blindspot");
        verifyRecovered(steps);
        press(Qt::CTRL | Qt::Key_Q);
        answer("Don't save");
        QTRY_VERIFY_WITH_TIMEOUT(window->isHidden(), Patience);
        reopen("study.blindspot");
        QVERIFY(runOf(1).label.name.empty() && runOf(2).hasFinished() && banner().isEmpty());
    }

    void changesAreNotAppliedToAnotherProjectAtTheSamePath() {
        attack(1);
        Run other = run();
        other.created = "2020-01-01T00:00:00Z";
        saveAs("study.blindspot");
        trigger("remove");
        type("eps", "5/255");
        waitForDisk();
        closeWindow(); // Without being asked, as in a crash.
        QVERIFY(QFile::remove(pathOf("study.blindspot")));
        Project(pathOf("study.blindspot").toStdString(), Project::Mode::Write).putRun(other);
        reopen("study.blindspot");
        QCOMPARE(workspace->queue.runs().size(), 1U);

        closeWindow();
        QVERIFY(QFile::remove(pathOf("study.blindspot")));
        openWindow();
        workspace->open.openInputs({});
        waitForBanner("changes to study.blindspot");
        click("remedy");
        waitForBanner("is no longer there");
        QCOMPARE(find<QLineEdit>("eps")->text(), "5/255");
    }

    void aKilledWorkerOrAStoppedRunResumesToTheSameBits() {
        dragPixels("CAM_FRONT", {{200, 150}, {420, 300}});
        attack(Steps);
        click("run");
        QTRY_VERIFY_WITH_TIMEOUT(runOf(2).steps.size() > 3, Patience);
        QCOMPARE(kill(static_cast<pid_t>(workspace->queue.workerProcessIds().at(0)), SIGKILL), 0);
        waitForBanner("killed");
        const size_t taken = runOf(2).steps.size();
        click("remedy");
        QTRY_VERIFY_WITH_TIMEOUT(runOf(2).steps.size() > taken, Patience);
        QVERIFY(banner().isEmpty());
        press(Qt::Key_Escape);
        waitForRuns();
        QVERIFY(endedAs(run(), Outcome::Cancelled));
        click("resume");
        waitForRuns();
        QVERIFY(run().hasFinished() && resultOf(runOf(2)) == resultOf(runOf(1)));
        QVERIFY(std::ranges::is_sorted(run().memory, {}, &MemorySample::seconds));
    }
};

const bool HasRecoveryTest = addSuite<RecoveryTest, QApplication>("window/recovery");
const bool HasOtherWindow = addSuite("work-until-killed", workUntilKilled);

#include "test_recovery.moc"
