#include "widgets/panels/label_dialog.h"
#include "widgets/panels/series_dialog.h"
#include "widgets/prediction/prediction_view.h"
#include "window/driver.h"

#include <qcustomplot.h>

#include <sys/resource.h>

#include <csignal>

using namespace blindspot;

class ProjectsTest : public WindowDriver {
    Q_OBJECT

    Project stored(const QString &name) const {
        waitForDisk();
        return {pathOf(name).toStdString(), Project::Mode::Read};
    }

    void label(const QString &name, const QString &notes) const {
        press(Qt::Key_F2);
        auto *dialog = find<LabelDialog>();
        QVERIFY(comesUp(dialog));
        dialog->findChild<QPlainTextEdit *>()->setPlainText(notes);
        QTest::keyClicks(dialog->findChild<QLineEdit *>(), name);
        finishDialog(dialog);
    }

    bool isMarked() const {
        waitForDisk();
        return window->isWindowModified();
    }

private Q_SLOTS:
    void savedRunsOpenAsTheyWere() {
        takeGradient();
        saveAs("saved.blindspot");
        dragPixels("CAM_FRONT", {{200, 150}, {420, 300}});
        press(Qt::Key_B);
        dragPixels("CAM_BACK", {{200, 150}, {420, 300}});
        press(Qt::Key_V);
        drag(find<PredictionView>("cleanPrediction"), {{30, 10}, {120, 130}});
        type("eps", "4/255");
        attack(3);
        QVERIFY(stored("saved.blindspot").loadRun(2).hasFinished());
        press(Qt::CTRL | Qt::Key_S);
        QVERIFY(!isMarked());
        const QImage shown = picture(view("CAM_BACK"));
        const JobSpec spec = run().job.spec;
        const Array<float> gradient = resultOf(runOf(1));

        reopen("saved.blindspot");
        QCOMPARE(run().steps.size(), 3U);
        QVERIFY(selection().selection() == spec.selection && spec.aim && selection().state().aim == spec.aim);
        QCOMPARE(find<QLineEdit>("eps")->text(), "4/255");
        QCOMPARE(picture(view("CAM_BACK")), shown);
        QVERIFY(legendOf("memoryPlot").last().startsWith("Plain autograd"));
        QVERIFY(!isMarked() && banner().isEmpty() && workspace->queue.workerProcessIds().empty());
        clickRun(0);
        QTRY_VERIFY_WITH_TIMEOUT(run().result && resultOf(run()) == gradient, Patience);
        attack(3);
        QVERIFY(resultOf(runOf(3)) == resultOf(runOf(2)));
    }

    void theMarkFollowsWhatIsUnsaved() {
        QVERIFY(window->windowTitle().startsWith("Untitled") && !isMarked());
        attack(1);
        attack(2);
        QVERIFY(isMarked());
        press(Qt::CTRL | Qt::Key_S);
        chooseFile(pathOf("study"));
        QVERIFY(!isMarked() && window->windowTitle().startsWith("study.blindspot"));
        QCOMPARE(settings->value("recent").toList().first().toStringList(), QStringList{pathOf("study.blindspot")});
        QVERIFY(QDir(pathOf("unsaved")).isEmpty());

        dragPixels("CAM_FRONT", {{200, 150}, {420, 300}});
        QVERIFY(isMarked());
        press(Qt::CTRL | Qt::Key_Z);
        QVERIFY(!isMarked());
        label("<b>bold</b>", "Two\nlines");
        QVERIFY(isMarked());
        QCOMPARE(runEntry(1).data().toString(), "2  <b>bold</b>");
        clickRun(0);
        trigger("remove");
        press(Qt::CTRL | Qt::SHIFT | Qt::Key_Z);
        type("eps", "3/255");
        QCOMPARE(stored("study.blindspot").runs().size(), 2U);
        press(Qt::CTRL | Qt::Key_S);
        QVERIFY(!isMarked());

        const Selection drawn = selection().selection();
        reopen("study.blindspot");
        QCOMPARE(workspace->queue.runs().size(), 1U);
        QCOMPARE(runOf(2).label, (RunLabel{"<b>bold</b>", "Two\nlines"}));
        QVERIFY(selection().selection() == drawn && drawn.regions.size() == 1 && !isMarked());
        QCOMPARE(find<QLineEdit>("eps")->text(), "3/255");
    }

    void aSelectionIsSavedWithNoRun() {
        dragPixels("CAM_BACK", {{200, 150}, {420, 300}});
        const Selection drawn = selection().selection();
        saveAs("empty.blindspot");
        reopen("empty.blindspot");
        QVERIFY(selection().selection() == drawn);
        attack(1);
        QCOMPARE(stored("empty.blindspot").runs().size(), 1U);
        trigger("remove");
        press(Qt::CTRL | Qt::Key_S);
        waitForDisk();
        reopen("empty.blindspot");
        QVERIFY(selection().selection() == drawn && workspace->queue.runs().empty());
    }

    void aRunThatWasCancelledWhileItWaitedIsStoredOnceItIsResumed() {
        saveAs("study.blindspot");
        startEndlessRun();
        type("steps", "2");
        click("run");
        press(Qt::SHIFT | Qt::Key_Escape);
        waitForRuns();
        QCOMPARE(stored("study.blindspot").runs().size(), 1U);
        clickRun(1);
        trigger("resume");
        waitForRuns();
        QVERIFY(resultOf(stored("study.blindspot").loadRun(2)) == resultOf(runOf(2)));
    }

    void saveAsCopiesEveryRunAndTakesTheLiveOneAlong() {
        type("steps", "1");
        click("series");
        QVERIFY(comesUp(find<SeriesDialog>()));
        finishDialog(find<SeriesDialog>());
        waitForRuns();
        const Array<float> first = resultOf(runOf(1));
        saveAs("one.blindspot");
        reopen("one.blindspot");
        QVERIFY(!runOf(1).hasArrays);
        clickTab("Series");
        QTRY_COMPARE_WITH_TIMEOUT(plot("seriesPlot").graph(0)->dataCount(), 5, Patience);

        startEndlessRun();
        saveAs("two.blindspot");
        const size_t leftBehind = stored("one.blindspot").loadRun(6).steps.size();
        QTRY_VERIFY_WITH_TIMEOUT(runOf(6).steps.size() > leftBehind + 3, Patience);
        press(Qt::Key_Escape);
        waitForRuns();
        QCOMPARE(stored("two.blindspot").loadRun(6).steps.size(), runOf(6).steps.size());
        QVERIFY(resultOf(stored("two.blindspot").loadRun(1)) == first);
        QCOMPARE(stored("one.blindspot").loadRun(6).steps.size(), leftBehind);
    }

    void runsOutOfSightGiveUpTheirMemoryAndComeBack() {
        workspace->project.mostArrayBytes = 1;
        attack(2);
        const Array<float> first = resultOf(run());
        attack(1);
        waitForDisk();
        QVERIFY(!runOf(1).hasArrays && runOf(2).hasArrays);
        clickRun(0);
        QTRY_VERIFY_WITH_TIMEOUT(run().steps.size() == 2 && resultOf(run()) == first, Patience);
    }

    void aLargeRunIsDrawnBeforeItsResultIsReadButNotExported() {
        attack(1);
        const Array<float> values = resultOf(run());
        const Array<int32_t> classes = finalPrediction(run()).classes;
        attack(2);
        saveAs("large.blindspot");
        reopen("large.blindspot");
        bool hasGlanced = false;
        const QObject listener;
        connect(&workspace->project, &ProjectDocument::glanced, &listener, [&] {
            hasGlanced = true;
            QVERIFY(run().steps.size() == 1 && resultOf(run()).empty() && finalPrediction(run()).classes == classes);
            QVERIFY(workspace->viewer.shown() == nullptr && !find<QAction>("exportReport")->isEnabled());
        });
        clickRun(0);
        QTRY_VERIFY_WITH_TIMEOUT(hasGlanced && workspace->viewer.shown() != nullptr, Patience);
        QVERIFY(resultOf(run()) == values && find<QAction>("exportReport")->isEnabled());
    }

    void leavingAsksAboutWhatWouldBeLost() {
        attack(1);
        press(Qt::CTRL | Qt::Key_N);
        answer("Cancel");
        QCOMPARE(workspace->queue.runs().size(), 1U);
        press(Qt::CTRL | Qt::Key_N);
        answer("Don't save");
        QVERIFY(workspace->queue.runs().empty() && !isMarked() && QDir(pathOf("unsaved")).isEmpty());

        attack(2);
        press(Qt::CTRL | Qt::Key_Q);
        answer("Save");
        chooseFile(pathOf("study.blindspot"));
        QTRY_VERIFY_WITH_TIMEOUT(window->isHidden(), Patience);

        reopen("study.blindspot");
        QCOMPARE(runOf(1).steps.size(), 2U);
        startEndlessRun();
        press(Qt::CTRL | Qt::Key_S);
        waitForDisk();
        press(Qt::CTRL | Qt::Key_Q);
        answer("Stop it");
        QTRY_VERIFY_WITH_TIMEOUT(window->isHidden(), Patience);
        QVERIFY(stored("study.blindspot").loadRun(2).canResume() && QDir(pathOf("unsaved")).isEmpty());
    }

    void aProjectInUseOpensForReading() {
        attack(1);
        saveAs("busy.blindspot");
        closeWindow();
        const Project other(pathOf("busy.blindspot").toStdString(), Project::Mode::Write);
        reopen("busy.blindspot");
        waitForBanner("in use by another Blindspot");
        QVERIFY(window->windowTitle().contains("read-only"));
        type("steps", "2");
        click("run");
        waitForRuns();
        waitForBanner("Run 2 is not being stored");
        workspace->project.save(pathOf("busy.blindspot").toStdString());
        waitForBanner("choose another name");
        click("remedy");
        chooseFile(pathOf("mine.blindspot"));
        QVERIFY(!isMarked() && stored("mine.blindspot").loadRun(2).hasFinished());
        QCOMPARE(other.runs().size(), 1U);
    }

    void aFullDiskLosesNothingOnceThereIsRoom() {
        attack(1);
        saveAs("full.blindspot");
        rlimit limit{};
        getrlimit(RLIMIT_FSIZE, &limit);
        const rlimit tight{static_cast<rlim_t>(QFileInfo(pathOf("full.blindspot")).size()) + 1000000, limit.rlim_max};
        (void)std::signal(SIGXFSZ, SIG_IGN);
        setrlimit(RLIMIT_FSIZE, &tight);
        const auto makeRoom = qScopeGuard([&] { setrlimit(RLIMIT_FSIZE, &limit); });
        type("steps", "8");
        click("run");
        waitForRuns();
        waitForBanner("disk is full");
        QVERIFY(isMarked() && run().hasFinished());
        press(Qt::CTRL | Qt::SHIFT | Qt::Key_S);
        chooseFile(pathOf("copy.blindspot"));
        waitForBanner("The project was not saved");
        VERIFY_CONTAINS(banner(), "copy.blindspot");
        QCOMPARE(QDir(folder->path()).entryList({"copy*", ".saving*"}, QDir::Files | QDir::Hidden), QStringList());
        QVERIFY(stored("full.blindspot").loadRun(1).hasFinished());

        setrlimit(RLIMIT_FSIZE, &limit);
        press(Qt::CTRL | Qt::Key_S);
        QVERIFY(!isMarked() && resultOf(stored("full.blindspot").loadRun(2)) == resultOf(run()));
    }

    void aFileThatIsNoProjectChangesNothing() {
        attack(1);
        writeFile(pathOf("thesis.blindspot").toStdString(), "The only copy.");
        drop({pathOf("thesis.blindspot")}, find<CameraGrid>());
        answer("Don't save");
        waitForBanner("not a Blindspot project");
        QVERIFY(run().result && isMarked());
        workspace->project.save(pathOf("thesis.blindspot").toStdString());
        waitForBanner("The project was not saved");
        QCOMPARE(contentsOf(pathOf("thesis.blindspot").toStdString()), "The only copy.");
    }
};

const bool HasProjectsTest = addSuite<ProjectsTest, QApplication>("window/projects");

#include "test_projects.moc"
