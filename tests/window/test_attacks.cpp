#include "widgets/common/actions.h"
#include "widgets/panels/data_set_dialog.h"
#include "window/driver.h"

#include <QClipboard>
#include <QComboBox>
#include <QLineEdit>
#include <QTreeWidget>

using namespace blindspot;

class AttacksTest : public WindowDriver {
    Q_OBJECT

    void choose(const char *box, int index) const {
        QTest::keyClick(find<QComboBox>(box), Qt::Key_Home);
        for (int step = 0; step < index; ++step)
            QTest::keyClick(find<QComboBox>(box), Qt::Key_Down);
    }

    void scrollAndType(const char *field, const QString &text) const {
        QCoreApplication::processEvents();
        bringIntoSight(find<QWidget>(field));
        type(field, text);
    }

    DataSetDialog *askForDataSet(int work) const {
        press(Qt::CTRL | Qt::SHIFT | Qt::Key_W);
        auto *dialog = find<DataSetDialog>();
        if (dialog == nullptr || !QTest::qWaitForWindowExposed(dialog))
            throw std::runtime_error("Expected the dialog for a data set");
        choose("work", work);
        return dialog;
    }

    void waitForRun(RunId id) const {
        QTRY_VERIFY_WITH_TIMEOUT(workspace->shown() != nullptr && workspace->shown()->id == id && run().ended,
                                 Patience);
        QVERIFY2(run().hasFinished(), qPrintable(banner()));
    }

    QStringList figureColumn(int column) const {
        clickTab("Figures");
        const auto *table = find<QTreeWidget>("figures");
        QTest::qWait(150);
        QStringList texts{table->headerItem()->text(column)};
        for (int row = 0; row < table->topLevelItemCount(); ++row)
            texts += table->topLevelItem(row)->text(column);
        return texts;
    }

private Q_SLOTS:
    void theStepSizeFollowsTheNormUntilOneIsTyped() {
        choose("normChoice", 1);
        type("eps", "3");
        attack(1);
        QCOMPARE(run().job.spec.attack.stepSize, 0.75);
        type("stepSize", "0.5");
        attack(1);
        QCOMPARE(run().job.spec.attack.stepSize, 0.5);
    }

    void thePrecisionIsChosenAndTakenBackFromARun() {
        choose("precision", 2);
        attack(1);
        QCOMPARE(run().job.spec.precision, Precision::Bfloat16);
        choose("precision", 0);
        press(Qt::CTRL | Qt::Key_D);
        QCOMPARE(find<QComboBox>("precision")->currentText(), "bfloat16");
    }

    void anyAttackAndLossIsSetUpSavedAndCopied() {
        choose("attackChoice", 3);
        choose("normChoice", 1);
        QVERIFY(!find<QWidget>("stepSize")->isEnabled() && !find<QWidget>("momentum")->isEnabled());
        type("eps", "12");
        bringIntoSight(find<QWidget>("moreSettings"));
        click("moreSettings");
        choose("lossChoice", 1);
        scrollAndType("vanish", "no such class");
        click("run");
        waitForBanner("Vanishing class 'no such class'");
        scrollAndType("vanish", "car");
        scrollAndType("steps", "3");
        click("run");
        waitForRun(1);
        QVERIFY(finalPrediction(run()).loss > cleanPrediction(run()).loss);
        QCOMPARE(figureColumn(4).first(), "Noise of that size");
        QCOMPARE(figureColumn(2).at(figureColumn(0).indexOf("L2")), "12");

        workspace->queue().continueRun(1, 2);
        waitForRuns();
        saveAs("apgd.blindspot");
        reopen("apgd.blindspot");
        QCOMPARE(find<QLineEdit>("vanish")->text(), "car");
        QCOMPARE(find<QComboBox>("attackChoice")->currentText(), "APGD");
        trigger("verify");
        waitForBanner("bit-identical in 5 steps and its result");
        trigger("copyCommand");
        VERIFY_CONTAINS(QGuiApplication::clipboard()->text(), "--attack apgd --norm l2 --eps 12 --steps 3");
        VERIFY_CONTAINS(QGuiApplication::clipboard()->text(), "--loss margin --vanish car");
    }

    void aModelIsCheckedWhenItIsOpenedAndOnRequest() {
        trigger("checkModel");
        waitForBanner("is sound to attack");
        openInputs(TEST_MODELS "/blind-to-back.pt2", writeScene(Qt::gray, {38, 27}));
        waitForBanner("It is cut by aten::detach");
    }

    void aSweepOverTheFramesGivesACurve() {
        type("steps", "1");
        DataSetDialog *dialog = askForDataSet(0);
        find<QLineEdit>("epsList")->setText("2/255, 8");
        QTest::keyClick(dialog, Qt::Key_Return);
        VERIFY_CONTAINS(textOf("problem"), "did you mean 8/255");
        find<QLineEdit>("epsList")->setText("2/255, 8/255");
        finishDialog(dialog);
        waitForRun(1);
        QCOMPARE(run().steps.size(), 6U);
        QTRY_COMPARE(legendOf("sweepPlot"), (QStringList{"Final loss", "mIoU", "With noise"}));
        QCOMPARE(figureColumn(0),
                 (QStringList{"", "Clean", "ε 2/255", "Noise of that size", "ε 8/255", "Noise of that size"}));
        saveAs("sweep.blindspot");
        reopen("sweep.blindspot");
        QCOMPARE(figureColumn(0).size(), 6);
        trigger("exportReport");
        chooseFile(pathOf("sweep.pdf"));
        waitForBanner("Wrote the report");
    }

    void aUniversalPerturbationIsExportedAndLaidOverAnotherFrame() {
        type("steps", "2");
        finishDialog(askForDataSet(2));
        waitForRun(1);
        QCOMPARE(run().curve().at(0).attacked.frames, 1);
        trigger("exportImages");
        QDir().mkdir(pathOf("universal"));
        chooseFile(pathOf("universal"));
        waitForBanner("held out");

        press(Qt::ALT | Qt::Key_Right);
        QTRY_VERIFY_WITH_TIMEOUT(run().job.spec.frame == 1 && textOf("status") == "Ready", Patience);
        trigger("applyOverlay");
        chooseFile(pathOf("universal/delta.npy"));
        waitForRun(2);
        QVERIFY(run().noise && finalPrediction(run()).loss > run().noise->loss);
    }

    void meanGradientsShowAsAHeatmapAndByLayer() {
        const QImage clean = picture(view("CAM_FRONT"));
        finishDialog(askForDataSet(3));
        waitForRun(1);
        QVERIFY(picture(view("CAM_FRONT")) != clean && !workspace->moment().gradient().empty());
        finishDialog(askForDataSet(4));
        waitForRun(2);
        QCOMPARE(figureColumn(0).first(), "Layer");
        QVERIFY(figureColumn(2).size() > 10 && figureColumn(2).at(1).toDouble() > 0);
        trigger("exportGradient");
        chooseFile(pathOf("weights"));
        waitForBanner("weights.npz");
    }
};

QTEST_MAIN(AttacksTest)
#include "test_attacks.moc"
