#include "window/driver.h"

#include <QElapsedTimer>

#include <qcustomplot.h>

using namespace blindspot;

class ReplayTest : public WindowDriver {
    Q_OBJECT

    void rebuild(const char *step) const {
        press(Qt::CTRL | Qt::Key_B);
        auto *dialog = find<QInputDialog>();
        QVERIFY(comesUp(dialog));
        dialog->findChild<QSpinBox *>()->selectAll();
        QTest::keyClicks(dialog->findChild<QSpinBox *>(), step);
        finishDialog(dialog);
    }

    /// A project whose model is a copy, and so can be moved.
    void saveStudy() {
        QVERIFY(QDir().mkdir(pathOf("models")) && QFile::copy(TEST_MODELS "/classifier.pt2", pathOf("models/m.pt2")));
        openInputs(pathOf("models/m.pt2"), writeScene(Qt::darkGreen, {38, 27}));
        QTRY_VERIFY_WITH_TIMEOUT(run().job.frame.width() == 38 && run().clean, Patience);
        attack(3);
        saveAs("study.blindspot");
    }

private Q_SLOTS:
    void aStoredRunPlaysAsItHappened() {
        attack(12);
        saveAs("study.blindspot");
        reopen("study.blindspot");
        const double seconds = run().steps.back().endedAt;
        QElapsedTimer clock;
        bool isEverAhead = false;
        size_t mostPlayed = 0;
        connect(&workspace->viewer, &RunViewer::changed, window.get(), [&] {
            const double now = static_cast<double>(clock.elapsed()) / 1000;
            const bool isPlotted =
                plot("lossPlot").graph(0)->dataCount() == std::ssize(run().steps) + (run().result ? 1 : 0);
            isEverAhead = isEverAhead || !isPlotted || (!run().steps.empty() && run().steps.back().endedAt > now) ||
                          (!run().result && !run().memory.empty() && run().memory.back().seconds > now);
            mostPlayed = run().result ? mostPlayed : run().steps.size();
        });
        clock.start();
        press(Qt::SHIFT | Qt::Key_K);
        QVERIFY(run().steps.empty() && !run().result && textOf("status").startsWith("Playing run 1"));
        QTRY_VERIFY_WITH_TIMEOUT(run().result, Patience);
        QVERIFY(static_cast<double>(clock.elapsed()) >= 1000 * seconds);
        QVERIFY(!isEverAhead && mostPlayed == 12);
        press(Qt::SHIFT | Qt::Key_K);
        press(Qt::Key_Escape);
        QVERIFY(run().result && workspace->queue.workerProcessIds().empty());
        workspace->viewer.disconnect(window.get());
    }

    void aRebuiltStepLooksAsTheEndOfAShorterRunDoes() {
        type("stepSize", "2/255"); // Or it would follow the number of steps.
        attack(2);
        press(Qt::ALT | Qt::Key_4);
        const QImage amplified = picture(view("CAM_FRONT"));
        attack(4);
        press(Qt::Key_Comma);
        QVERIFY(picture(view("CAM_FRONT")) != amplified);
        rebuild("2");
        waitForBanner("Rebuilt step 2 of run 2");
        QCOMPARE(textOf("place"), "Step 2, rebuilt");
        QVERIFY(workspace->viewer.moment().perturbation() == resultOf(runOf(1)));
        press(Qt::ALT | Qt::Key_6);
        picture(view("CAM_FRONT"));
        QVERIFY(find<QCheckBox>("signed")->isEnabled());
        hover(view("CAM_FRONT"), placeOf("CAM_FRONT", {300, 200}));
        QVERIFY2(textOf("readout").contains("attacked") && !textOf("readout").contains("cell"),
                 qPrintable(textOf("readout")));
        click("dismiss");
        press(Qt::ALT | Qt::Key_4);
        hover(find<QLabel>("status"), {1, 1});
        QCOMPARE(picture(view("CAM_FRONT")), amplified);
        QCOMPARE(run().steps.size(), 4U);
    }

    void verifyingSaysWhetherAndWhereARunDiffers() {
        attack(3);
        trigger("verify");
        waitForBanner("Run 1 is bit-identical in 3 steps and its result");
        workspace->queue.edit(1, [](Run &run) { run.steps[1].prediction.loss += 1e-12; });
        trigger("verify");
        waitForBanner("Run 1 differs first at step 2");
        QVERIFY(run().hasFinished());
    }

    void aMovedModelIsAskedForAndOnlyTheSameOneWillDo() {
        saveStudy();
        QVERIFY(QFile::rename(pathOf("models/m.pt2"), pathOf("models/renamed.pt2")));
        reopen("study.blindspot");
        waitForBanner("m.pt2' does not exist");
        press(Qt::Key_Comma);
        QCOMPARE(textOf("place"), "Step 3 of 3");
        trigger("verify");
        waitForBanner("Run 1: The model file");
        click("remedy");
        chooseFile(TEST_MODELS "/dropout.pt2");
        waitForBanner("has changed");
        click("remedy");
        chooseFile(pathOf("models/renamed.pt2"));
        waitForBanner("now use");
        trigger("verify");
        waitForBanner("bit-identical");
        press(Qt::CTRL | Qt::Key_S);
        waitForDisk();
        reopen("study.blindspot");
        QCOMPARE(run().job.spec.model, pathOf("models/renamed.pt2").toStdString());
    }

    void aChangedModelIsNoticedOnOpening() {
        saveStudy();
        writeFile(pathOf("models/m.pt2").toStdString(), contentsOf(TEST_MODELS "/dropout.pt2"));
        reopen("study.blindspot");
        waitForBanner("has changed since the run was made");
        QVERIFY(workspace->queue.workerProcessIds().empty());
    }
};

const bool HasReplayTest = addSuite<ReplayTest, QApplication>("window/replay");

#include "test_replay.moc"
