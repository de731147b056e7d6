#include "widgets/panels/data_set_dialog.h"
#include "widgets/prediction/figure_panel.h"
#include "window/driver.h"

#include <QComboBox>
#include <QFile>
#include <QLineEdit>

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
};

const bool HasEvaluationTest = addSuite<EvaluationTest, QApplication>("window/evaluation");

#include "test_evaluation.moc"
