#include "jobs/options/settings.h"
#include "jobs/wording/run_text.h"
#include "widgets/common/actions.h"
#include "widgets/panels/data_set_dialog.h"
#include "widgets/panels/series_dialog.h"
#include "window/driver.h"

#include <QClipboard>
#include <QComboBox>
#include <QJsonDocument>
#include <QJsonObject>
#include <QLineEdit>
#include <QProcess>
#include <QTreeWidget>
#include <qcustomplot.h>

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
        if (!comesUp(dialog))
            throw std::runtime_error("Expected the dialog for a data set");
        choose("work", work);
        find<QLineEdit>("frameRange")->setText("0:3");
        return dialog;
    }

    void waitForRun(RunId id) const {
        QTRY_VERIFY_WITH_TIMEOUT(
            workspace->viewer.shown() != nullptr && workspace->viewer.shown()->id == id && run().ended, Patience);
        QVERIFY2(run().hasFinished(), qPrintable(banner()));
    }

    QStringList figureColumn(int column) const {
        clickTab("Figures");
        const auto *table = find<QTreeWidget>("figures");
        QCoreApplication::processEvents();
        QStringList texts{table->headerItem()->text(column)};
        for (int row = 0; row < table->topLevelItemCount(); ++row)
            texts += table->topLevelItem(row)->text(column);
        return texts;
    }

    /// What it prints.
    static QByteArray runInstanceNormScript(const QStringList &words) {
        QProcess python;
        python.start(PYTHON, QStringList{SOURCE_ROOT "/tests/window/instance_norm.py"} + words);
        if (!python.waitForFinished(-1) || python.exitCode() != 0)
            throw std::runtime_error(python.readAllStandardError().toStdString());
        return python.readAllStandardOutput();
    }

private Q_SLOTS:
    void aTargetedLossLiesWithinItsPlot() {
        bringIntoSight(find<QWidget>("moreSettings"));
        click("moreSettings");
        scrollAndType("target", "car");
        attack(2);
        const double loss = run().steps.front().prediction.loss;
        QVERIFY(loss < 0);
        QVERIFY(plot("lossPlot").yAxis->range().contains(loss));
    }

    void theStepSizeFollowsEpsAndTheStepsUntilOneIsTyped() {
        openTestModel("segmenter", {136, 130, 100});
        const auto offered = [this] { return find<QLineEdit>("stepSize")->placeholderText(); };
        for (const auto &[eps, steps] : {std::pair("48/255", 10), std::pair("8/255", 2)}) {
            type("eps", eps);
            attack(steps);
            QCOMPARE(run().job.spec.attack.stepSize, usualStepSize(run().job.spec.attack));
            QCOMPARE(offered(), QString("%1/255").arg(run().job.spec.attack.stepSize * 255));
        }
        choose("normChoice", 1);
        type("eps", "3");
        type("steps", "10");
        QCOMPARE(offered(), "0.75");
        click("run");
        waitForRun(3);
        QCOMPARE(run().job.spec.attack.stepSize, 0.75);
        press(Qt::CTRL | Qt::Key_D);
        QVERIFY(find<QLineEdit>("stepSize")->text().isEmpty());
        type("stepSize", "0.5");
        click("run");
        waitForRun(4);
        QCOMPARE(run().job.spec.attack.stepSize, 0.5);
    }

    void theLossIsAgainstLabelsIfAnyUnlessAnotherIsChosen() {
        type("steps", "1");
        for (RunId id = 1; const Reference against : {Reference::Auto, Reference::Clean, Reference::Truth}) {
            if (id > 1)
                choose("againstChoice", id - 1);
            click("run");
            waitForRun(id++);
            QCOMPARE(run().job.spec.loss.against, against);
        }
    }

    void thePrecisionIsChosenAndTakenBackFromARun() {
        choose("precision", 2);
        type("steps", "1");
        click("run");
        waitForRun(1);
        QCOMPARE(run().job.spec.precision, Precision::Bfloat16);
        for (const Warning &warning : run().warnings) { // Whether there is one depends on the processor.
            QCOMPARE(warning.code, "bfloat16-slow");
            VERIFY_CONTAINS(banner(), "no instructions for bfloat16");
        }
        choose("precision", 0);
        press(Qt::CTRL | Qt::Key_D);
        QCOMPARE(find<QComboBox>("precision")->currentText(), "bfloat16");
    }

    void aRealFrameThroughInstanceNormHasEagerPyTorchsGradient() {
        const QString scene = qEnvironmentVariable("BLINDSPOT_TEST_DATA") + "/nuscenes-0061";
        if (!QDir(scene).exists())
            QSKIP("BLINDSPOT_TEST_DATA does not name the real frames");
        runInstanceNormScript({"export", pathOf("instance-norm.pt2")});
        openInputs(pathOf("instance-norm.pt2"), scene);
        QTRY_VERIFY_WITH_TIMEOUT(run().job.frame.width() == 1600 && run().ended, Patience);
        click("gradient");
        waitForRun(1);
        trigger("exportGradient");
        chooseFile(pathOf("gradient"));
        waitForBanner("Wrote the gradient");
        choose("attackChoice", 1); // FGSM, whose result is the gradient's sign.
        click("run");
        waitForRun(2);
        trigger("exportImages");
        chooseFile(folder->path());
        waitForBanner("Wrote the attacked images");

        const QByteArray said = runInstanceNormScript({"compare", scene, folder->path()});
        const QJsonObject eager = QJsonDocument::fromJson(said).object();
        qInfo("%s", said.constData());
        QVERIFY(std::abs(eager["attacked_loss"].toDouble() / finalPrediction(run()).loss - 1) < 1e-4);
        QVERIFY(eager["gradient_error"].toDouble(1) < 1e-4);
        QVERIFY(eager["wrong_signs"].toDouble(1) < 1e-4);
    }

    void theFiguresAreThoseOfTheStepShownAndSayWhatTheyRestOn() {
        attack(3);
        workspace->queue.edit(1, [](Run &run) {
            run.job.spec.split = "val";
            run.apply(Note{"output-read", "The <b>output</b> is read as logits."});
        });
        QCOMPARE(figureColumn(2).at(1).toStdString(), formatNumber(finalPrediction(run()).loss));
        QVERIFY(textOf("figuresCaption").startsWith("Run 1, result, val split\n") && banner().isEmpty());
        VERIFY_CONTAINS(textOf("figuresCaption"), "The <b>output</b> is read as logits.");
        VERIFY_CONTAINS(textOf("predictionCaption"), "val split");

        press(Qt::Key_Comma);
        press(Qt::Key_Comma);
        const QString loss = QString::fromStdString(formatNumber(run().steps[1].prediction.loss));
        QCOMPARE(figureColumn(2).at(1), loss);
        QCOMPARE(find<QTreeWidget>("figures")->columnCount(), 3); // Noise is of the result's size.
        QVERIFY(textOf("figuresCaption").startsWith("Run 1, before step 2"));
        QVERIFY2(textOf("effect").startsWith("Before step 2: ") && textOf("effect").contains("→ " + loss),
                 qPrintable(textOf("effect")));
    }

    void aWarningNamesItsRunsAndStaysWithThem() {
        openTestModel("segmenter", {136, 130, 100});
        attack(1);
        choose("precision", 1);
        click("series");
        QVERIFY(comesUp(find<SeriesDialog>()));
        find<QLineEdit>("epsList")->setText("4/255, 8/255");
        finishDialog(find<SeriesDialog>());
        waitForRun(3);
        VERIFY_CONTAINS(banner(), "Runs 2, 3: Only GPUs have TF32");
        clickTab("Figures");
        VERIFY_CONTAINS(textOf("figuresCaption"), "Only GPUs have TF32");
        clickRun(0);
        QVERIFY(!textOf("figuresCaption").contains("TF32"));
    }

    void anyAttackAndLossIsSetUpSavedAndCopied() {
        choose("attackChoice", 3);
        choose("normChoice", 1);
        QVERIFY(!find<QWidget>("stepSize")->isEnabled() && !find<QWidget>("momentum")->isEnabled());
        type("eps", "12");
        bringIntoSight(find<QWidget>("moreSettings"));
        click("moreSettings");
        choose("lossChoice", 2);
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

        workspace->queue.continueRun(1, 2);
        waitForRuns();
        saveAs("apgd.blindspot");
        reopen("apgd.blindspot");
        QCOMPARE(find<QComboBox>("vanish")->currentText(), "car");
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
        QTRY_COMPARE_WITH_TIMEOUT(legendOf("seriesPlot"), (QStringList{"Final loss", "mIoU", "With noise"}), Patience);
        QCOMPARE(figureColumn(0),
                 (QStringList{"", "Clean", "ε 2/255", "Noise of that size", "ε 8/255", "Noise of that size"}));
        clickTab("Classes"); // Not those of the one frame that is shown.
        const auto *classes = find<QTreeWidget>("classTable");
        QCOMPARE(classes->topLevelItem(1)->text(5),
                 QString::number(predictionOf(run().curve().back().attacked).classIou.data()[1], 'f', 2));
        QCOMPARE(textOf("classesCaption"), "Run 1, 3 frames, all splits, at ε 8/255");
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
        QCOMPARE(run().curve().at(0).attacked.frames(), 1);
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
        QVERIFY(picture(view("CAM_FRONT")) != clean && !workspace->viewer.moment().gradient().empty());
        finishDialog(askForDataSet(4));
        waitForRun(2);
        QCOMPARE(figureColumn(0).first(), "Layer");
        QVERIFY(figureColumn(2).size() > 10 && figureColumn(2).at(1).toDouble() > 0);
        trigger("exportGradient");
        chooseFile(pathOf("weights"));
        waitForBanner("weights.npz");
    }
};

const bool HasAttacksTest = addSuite<AttacksTest, QApplication>("window/attacks");

#include "test_attacks.moc"
