#include "core/attacked_pixels.h"
#include "widgets/panels/data_set_dialog.h"
#include "widgets/prediction/figure_panel.h"
#include "window/driver.h"
#include "window/patch_dialog.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QFile>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>

using namespace blindspot;

class EvaluationTest : public WindowDriver {
    Q_OBJECT

    void choose(const char *box, const char *word) const {
        find<QComboBox>(box)->setCurrentIndex(find<QComboBox>(box)->findData(word));
    }

    QStringList figureRowNames() const {
        clickTab("Figures");
        QCoreApplication::processEvents();
        QStringList names;
        for (const QTreeWidgetItem *row : find<FigurePanel>()->findItems({}, Qt::MatchContains))
            names += row->text(0);
        return names;
    }

    void startDialog() const {
        finishDialog(find<DataSetDialog>());
        QTRY_VERIFY_WITH_TIMEOUT(!workspace->queue.runs().empty(), Patience);
        waitForRuns();
        QVERIFY2(endedAs(run(), Outcome::Finished), qPrintable(banner()));
    }

private Q_SLOTS:
    void evaluateSaysItsCostAndEndsInATable() {
        openTestModel("segmenter", Qt::darkRed);
        choose("presetChoice", "quick");
        trigger("evaluate");
        QVERIFY(comesUp(find<DataSetDialog>()));
        QTRY_VERIFY_WITH_TIMEOUT(textOf("worstCaseCost").contains("1 frame takes roughly"), Patience);
        find<QLineEdit>("transfers")->setText(TEST_MODELS "/occupancy.pt2");
        startDialog();
        QVERIFY(run().job.spec.attack.preset == Preset::Quick);
        QVERIFY(figureRowNames().contains("SEA, masked CE") && figureRowNames().contains("Transferred to"));

        trigger("exportTable");
        chooseFile(pathOf("table.md"));
        waitForBanner("the table");
        QFile table(pathOf("table.md"));
        QVERIFY(table.open(QIODevice::ReadOnly));
        VERIFY_CONTAINS(QString::fromUtf8(table.readAll()), "worst case (quick)");
    }

    void aCorruptionIsPreviewedAsItWillBeRun() {
        click("predictions");
        const QColor clean = colourAt("CAM_FRONT", {300, 300});
        choose("corruptionChoice", "fog");
        const QColor previewed = colourAt("CAM_FRONT", {300, 300});
        QVERIFY(previewed != clean && workspace->queue.runs().empty());
        click("run");
        waitForRuns();
        choose("corruptionChoice", "none");
        QCOMPARE(colourAt("CAM_FRONT", {300, 300}), previewed);
        press(Qt::ALT | Qt::Key_1);
        QCOMPARE(colourAt("CAM_FRONT", {300, 300}), clean);
    }

    void corruptionsOfTheDataSetGiveTheResilience() {
        choose("corruptionChoice", "colour-quantisation");
        trigger("dataSet");
        QVERIFY(comesUp(find<DataSetDialog>()));
        find<QLineEdit>("frameRange")->setText("0:1");
        choose("severities", "all");
        startDialog();
        QCOMPARE(run().curve().size(), 3U);
        QCOMPARE(legendOf("seriesPlot"), QStringList{"colour quantisation"});
        QVERIFY(figureRowNames().contains("colour quantisation"));
    }

    void aPatchIsDraggedOntoTheRoadOrACarAndSeenInEveryCamera() {
        click("predictions");
        const QImage before = picture(view("CAM_FRONT_RIGHT"));
        const Selection selected = selection().selection();
        trigger("placePatch");
        auto *dialog = find<PatchDialog>();
        QVERIFY(comesUp(dialog));
        find<QLineEdit>("patchSize")->setText("300x300");
        dragPixels("CAM_FRONT", {{320, 280}, {320, 300}});
        QVERIFY(find<QLineEdit>("patchPose")->text().endsWith(",90")); // It lies flat.
        dragPixels("CAM_FRONT", {{320, 300}, {500, 290}, {625, 280}});
        QVERIFY(find<QLineEdit>("patchPose")->text().endsWith(",0"));
        QVERIFY(picture(view("CAM_FRONT_RIGHT")) != before && selection().selection() == selected);

        find<QSpinBox>("patchSteps")->setValue(2);
        dialog->findChild<QDialogButtonBox *>()->button(QDialogButtonBox::Ok)->click();
        QTRY_VERIFY_WITH_TIMEOUT(!workspace->queue.runs().empty(), Patience);
        waitForRuns();
        QVERIFY2(endedAs(run(), Outcome::Finished), qPrintable(banner()));
        const Shape &shape = resultOf(run()).shape();
        QVERIFY(resultOf(run()).slice(0).data()[280 * shape[3] + 625] != 0);
        QVERIFY(largestMagnitude(resultOf(run()).slice(1)) > 0);

        trigger("exportTexture");
        chooseFile(pathOf("patch.png"));
        waitForBanner("the patch");
        QCOMPARE(QImage(pathOf("patch.png")).size(), QSize(64, 64));
        trigger("duplicate");
        attack(1);
        QVERIFY(endedAs(run(), Outcome::Finished) && !run().job.spec.patch);
    }
};

const bool HasEvaluationTest = addSuite<EvaluationTest, QApplication>("window/evaluation");

#include "test_evaluation.moc"
