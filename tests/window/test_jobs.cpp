#include "jobs/wording/run_text.h"
#include "widgets/panels/series_dialog.h"
#include "widgets/prediction/prediction_view.h"
#include "widgets/tables/run_list.h"
#include "window/driver.h"

#include <qcustomplot.h>

#include <csignal>

using namespace blindspot;

class JobsTest : public WindowDriver {
    Q_OBJECT

    QString stateOf(int row) const { return runEntry(row).data(Qt::AccessibleDescriptionRole).toString(); }
    pid_t worker() const { return static_cast<pid_t>(workspace->queue.workerProcessIds().at(0)); }

    SeriesDialog *openSeries() const {
        click("series");
        return comesUp(find<SeriesDialog>()) ? find<SeriesDialog>() : nullptr;
    }

private Q_SLOTS:
    void runsWaitTheirTurnAndCancelKeepsTheSteps() {
        startEndlessRun();
        const pid_t first = worker();
        press(Qt::Key_2);
        type("steps", "2");
        press(Qt::CTRL | Qt::Key_R);
        press(Qt::CTRL | Qt::Key_R);
        QVERIFY(stateOf(0).contains(" of 100000, ") && stateOf(0).endsWith(" left"));
        QCOMPARE(stateOf(1), "Waiting");
        clickRun(2);
        click("cancel");
        QCOMPARE(stateOf(2), "Cancelled");

        press(Qt::Key_Escape);
        QCOMPARE(textOf("status"), "Run 1: Cancelling"); // Another is shown.
        waitForRuns();
        QVERIFY(endedAs(runOf(1), Outcome::Cancelled) && runOf(1).result && !runOf(1).steps.empty());
        VERIFY_CONTAINS(QString::fromStdString(effectText(runOf(1))), "before the last update");
        QVERIFY(endedAs(runOf(2), Outcome::Finished) && runOf(2).job.spec.selection.views.size() == 5);
        QVERIFY(runOf(3).steps.empty() && banner().isEmpty());
        QCOMPARE(worker(), first);
        find<QAction>("remove")->trigger();
        QCOMPARE(find<RunList>()->model()->rowCount(), 2);
    }

    void aPauseStopsTheWorkAndChangesNothing() {
        attack(12);
        click("run");
        QTRY_VERIFY_WITH_TIMEOUT(!runOf(2).steps.empty(), Patience);
        click("pause");
        QVERIFY(stateOf(1).startsWith("Paused at"));
        const auto staysAsItIs = [this] { // Once what was already on its way has come.
            const auto progress = [this] { return std::pair(runOf(2).steps.size(), runOf(2).memory.size()); };
            const auto before = progress();
            QTest::qWait(1000);
            return progress() == before;
        };
        QVERIFY(QTest::qWaitFor(staysAsItIs, Patience) && runOf(2).steps.size() < 12);
        QCOMPARE(find<QAbstractButton>("pause")->text(), "Resume");
        click("pause");
        waitForRuns();
        QVERIFY(resultOf(runOf(2)) == resultOf(runOf(1)));

        startEndlessRun();
        click("pause");
        click("cancel");
        waitForRuns();
        QVERIFY(run().result && !find<QAction>("pause")->isChecked());
    }

    void aRunIsContinuedFromItsResult() {
        type("stepSize", "2/255"); // Or it would follow the number of steps.
        attack(6);
        attack(3);
        const double reached = finalPrediction(run()).loss;
        click("continue");
        QVERIFY(comesUp(find<QInputDialog>()));
        finishDialog(find<QInputDialog>());
        waitForRuns();
        QCOMPARE(workspace->queue.runs().size(), 2U);
        QCOMPARE(run().steps.size(), 6U);
        QVERIFY(std::abs(run().steps[3].prediction.loss / reached - 1) < 1e-4);
        QVERIFY(std::abs(finalPrediction(run()).loss / finalPrediction(runOf(1)).loss - 1) < 0.01);
        QCOMPARE(plot("lossPlot").graph(0)->dataCount(), 7);
        QVERIFY(std::ranges::is_sorted(run().memory, {}, &MemorySample::seconds));
    }

    void duplicateAndEdit() {
        dragPixels("CAM_FRONT", {{200, 150}, {420, 300}});
        press(Qt::Key_B);
        dragPixels("CAM_BACK", {{200, 150}, {420, 300}});
        type("seed", "7");
        attack(2);
        type("seed", "8");
        click("selectAll");
        click("duplicate");
        QTest::keyClicks(QApplication::focusWidget(), "3/255");
        press(Qt::CTRL | Qt::Key_R);
        waitForRuns();
        const JobSpec &copy = runOf(2).job.spec;
        QVERIFY(copy.selection == runOf(1).job.spec.selection && copy.selection.masks.size() == 1);
        QVERIFY(copy.attack.seed == 7 && copy.attack.eps == 3.0 / 255);
    }

    void aSeriesOverEpsGivesItsCurve() {
        type("steps", "3");
        type("stepSize", "2/255");
        SeriesDialog *dialog = openSeries();
        auto *list = dialog->findChild<QLineEdit *>("epsList");
        list->setText("8/255, 2");
        QTest::keyClick(list, Qt::Key_Return);
        VERIFY_CONTAINS(dialog->findChild<QLabel *>("problem")->text(), "did you mean 2/255");
        list->setText("8 / 255;2/255 4/255");
        finishDialog(dialog);
        waitForRuns();
        const QCPGraph *curve = plot("seriesPlot").graph(0);
        QCOMPARE(curve->dataCount(), 3);
        for (int index = 0; index < 3; ++index) {
            QCOMPARE(curve->dataMainKey(index), 2 << index);
            QCOMPARE(curve->dataMainValue(index), finalPrediction(runOf(index + 1)).loss);
            QCOMPARE(runOf(index + 1).job.spec.attack.stepSize, (2 << index) / 255.0 / 4);
        }
        QVERIFY(curve->dataMainValue(0) < curve->dataMainValue(2));

        const double afterThreeSteps = curve->dataMainValue(2);
        click("continue");
        QVERIFY(comesUp(find<QInputDialog>()));
        finishDialog(find<QInputDialog>());
        waitForRuns();
        QVERIFY(finalPrediction(runOf(3)).loss > afterThreeSteps);
        QCOMPARE(plot("seriesPlot").graph(0)->dataMainValue(2), afterThreeSteps);

        attack(1); // It is no part of the series.
        QCOMPARE(plot("seriesPlot").graphCount(), 0);
        clickRun(0);
        QCOMPARE(plot("seriesPlot").graph(0)->dataCount(), 3);

        type("steps", "100000");
        finishDialog(openSeries());
        press(Qt::Key_Escape); // It stops the whole series.
        waitForRuns();
        QVERIFY(endedAs(runOf(9), Outcome::Cancelled));
    }

    void aSeriesOverCamerasAttacksEachAlone() {
        press(Qt::Key_1);
        type("steps", "1");
        SeriesDialog *dialog = openSeries();
        QTest::mouseClick(dialog->findChild<QRadioButton *>("byCamera"), Qt::LeftButton, {}, {8, 8});
        finishDialog(dialog);
        waitForRuns();
        QCOMPARE(plot("seriesPlot").graph(0)->dataCount(), 5);
        QCOMPARE(runOf(3).job.spec.selection, Selection{{"CAM_BACK"}});
        QCOMPARE(plot("seriesPlot").xAxis->tickVectorLabels().at(2), "back");
    }

    void runsAreOverlaidAndCompared() {
        openTestModel("segmenter", {136, 130, 100});
        click("predictions");
        attack(10);
        type("eps", "4/255");
        attack(10);
        clickRun(0, /*onItsTick=*/true);
        QCOMPARE(workspace->viewer.shown()->id, 2);
        QCOMPARE(legendOf("lossPlot").mid(2), (QStringList{"Run 2", "Run 1"}));
        QCOMPARE(plot("lossPlot").graph(2)->dataMainValue(10), finalPrediction(runOf(1)).loss);
        QVERIFY(legendOf("memoryPlot").contains("Run 1"));

        press(Qt::ALT | Qt::Key_2);
        QTest::keyClick(find<QComboBox>("compare"), Qt::Key_Down);
        QCOMPARE(colourAt("CAM_BACK", {16, 20}).red(), 136 - 8);
        QCOMPARE(colourAt("CAM_BACK", {48, 20}).red(), 136 - 4);
        press(Qt::ALT | Qt::Key_5); // One scale serves both, so the weaker attack is darker.
        QVERIFY(colourAt("CAM_BACK", {16, 20}).lightness() > colourAt("CAM_BACK", {48, 20}).lightness() + 30);
    }

    void visitingAnotherModelsRunLosesNothing() {
        dragPixels("CAM_FRONT", {{200, 150}, {420, 300}});
        drag(find<PredictionView>("cleanPrediction"), {{30, 10}, {120, 130}});
        const Selection drawn = selection().selection();
        attack(1);
        openTestModel("segmenter", Qt::gray);
        QVERIFY(selection().share() == 1 && !selection().state().aim);
        attack(1);
        VERIFY_CONTAINS(runEntry(1).data(Qt::ToolTipRole).toString(), "segmenter.pt2, scene-64-0");

        clickRun(0);
        QCOMPARE(selection().selection(), drawn);
        QTRY_COMPARE_WITH_TIMEOUT(find<QSpinBox>("frame")->maximum(), 8, Patience);
        press(Qt::CTRL | Qt::Key_Z);
        QVERIFY(selection().state().aim == runOf(1).job.spec.aim);
        startEndlessRun();
        clickRun(1);
        QVERIFY(!find<QAction>("cancelShown")->isEnabled() && find<QAction>("cancel")->isEnabled());
    }

    void theTimelineScrubsAndPlaysDuringARunToo() {
        const auto shownClasses = [&] {
            return find<PredictionView>("attackedPrediction")->content().prediction.classes.data();
        };
        startEndlessRun();
        QTRY_VERIFY_WITH_TIMEOUT(find<QSlider>("timeline")->maximum() >= 4, Patience);
        QTest::keyClick(find<QSlider>("timeline"), Qt::Key_Home);
        press(Qt::Key_Period);
        const QImage second = picture(view("CAM_FRONT"));
        const size_t steps = run().steps.size();
        QTRY_VERIFY_WITH_TIMEOUT(run().steps.size() > steps + 1, Patience);
        QCOMPARE(textOf("place"), "Step 2 of 100000");
        QVERIFY(shownClasses() == run().steps[1].prediction.classes.data() && picture(view("CAM_FRONT")) == second);
        press(Qt::Key_Comma);
        QVERIFY(shownClasses() == run().steps[0].prediction.classes.data() && picture(view("CAM_FRONT")) != second);
        press(Qt::Key_Escape);
        waitForRuns();

        attack(4);
        QStringList played;
        connect(&workspace->viewer, &RunViewer::changed, find<QSlider>("timeline"), [&] {
            if (find<QAction>("play")->isChecked() || !played.isEmpty()) // The run's last redraw may still be due.
                played += textOf("place");
        });
        click("play");
        QTRY_VERIFY_WITH_TIMEOUT(!find<QAction>("play")->isChecked(), Patience);
        played.removeDuplicates();
        QCOMPARE(played, (QStringList{"Step 1 of 4", "Step 2 of 4", "Step 3 of 4", "Step 4 of 4", "Result"}));
        workspace->viewer.disconnect(find<QSlider>("timeline"));
    }

    void worksOnWhileTheWorkerHangs() {
        startEndlessRun();
        QCOMPARE(kill(worker(), SIGSTOP), 0);
        const QImage gradient = picture(view("CAM_FRONT"));
        press(Qt::ALT | Qt::Key_1);
        QVERIFY(picture(view("CAM_FRONT")) != gradient);
        doubleClick(find<QAbstractButton>("cancel"), {8, 8}); // It counts once.
        QTest::qWait(1200);
        QCOMPARE(textOf("status"), "Cancelling");
        click("cancel");
        QTRY_VERIFY_WITH_TIMEOUT(endedAs(run(), Outcome::Cancelled), Patience);
        attack(1);
    }

    void outlivesItsWorkerAndSaysWhy() {
        for (const auto &[signal, cause] : {std::pair(SIGKILL, "out of memory"), std::pair(SIGABRT, "signal 6")}) {
            startEndlessRun();
            QCOMPARE(kill(worker(), signal), 0);
            waitForRuns();
            VERIFY_CONTAINS(banner(), cause);
            QVERIFY(endedAs(run(), Outcome::Failed) && !run().steps.empty());
            click("remedy");
            QTRY_VERIFY_WITH_TIMEOUT(textOf("status").contains("left"), Patience);
            QVERIFY(banner().isEmpty());
            press(Qt::SHIFT | Qt::Key_Escape);
            waitForRuns();
        }
    }
};

const bool HasJobsTest = addSuite<JobsTest, QApplication>("window/jobs");

#include "test_jobs.moc"
