#include "widgets/prediction/class_table.h"
#include "widgets/prediction/prediction_view.h"
#include "window/driver.h"

#include <QCheckBox>
#include <QComboBox>
#include <QHeaderView>
#include <QListView>
#include <QSlider>

using namespace blindspot;

class PredictionTest : public WindowDriver {
    Q_OBJECT

    static constexpr QColor Grey{128, 128, 128};

    PredictionView *pane(const QString &which) const { return find<PredictionView>(which + "Prediction"); }

    /// `share` is of the map's width and height.
    QPoint placeOn(const QString &which, QPointF share) const {
        const QRectF map = pane(which)->mapRect();
        return (map.topLeft() + QPointF(share.x() * map.width(), share.y() * map.height())).toPoint();
    }

    QColor colourOn(const QString &which, QPointF share) const {
        const QImage drawn = picture(pane(which));
        return drawn.pixelColor(placeOn(which, share));
    }

    void aim(QPointF from, QPointF to) const { drag(pane("clean"), {placeOn("clean", from), placeOn("clean", to)}); }

    /// Whether a line of that colour runs down the widget near `at`.
    bool hasLineNear(QWidget *widget, QPoint at, QColor colour) const {
        const QImage drawn = picture(widget);
        for (int offset = 0; offset < 49; ++offset) {
            if (drawn.pixelColor(at + QPoint(offset % 7 - 3, offset / 7 - 3)) == colour)
                return true;
        }
        return false;
    }

private Q_SLOTS:
    void theTableCountsWhatTheMapsShow() {
        QCOMPARE(legendOf("predictionDock").size(), 7);
        attack(4);
        const std::span<const int32_t> before = pane("clean")->content().prediction.classes.elements();
        const std::span<const int32_t> after = pane("attacked")->content().prediction.classes.elements();
        QCOMPARE(before.size(), 128U * 128);
        clickTab("Classes");
        const auto *table = find<ClassTable>();
        QCOMPARE(table->topLevelItemCount(), 7);
        double iouSum = 0;
        for (int index = 0; index < 7; ++index) {
            const QTreeWidgetItem *row = table->topLevelItem(index);
            double kept = 0;
            for (size_t cell = 0; cell < before.size(); ++cell)
                kept += before[cell] == index && after[cell] == index ? 1 : 0;
            QCOMPARE(row->text(ClassTable::CleanCells).toInt(), std::ranges::count(before, index));
            QCOMPARE(row->text(ClassTable::AttackedCells).toInt(), std::ranges::count(after, index));
            QVERIFY(std::abs(row->text(ClassTable::Kept).chopped(1).toDouble() -
                             100 * kept / row->text(ClassTable::CleanCells).toInt()) <= 0.5);
            iouSum += row->text(ClassTable::AttackedIou).toDouble();
        }
        QVERIFY(std::abs(iouSum / 7 - finalPrediction(run())[figure::Miou]) < 0.005);
        click(table->header()->viewport(),
              QPoint(table->header()->sectionViewportPosition(ClassTable::CleanCells) + 15, 8));
        QCOMPARE(table->topLevelItem(0)->text(ClassTable::Name), "pedestrian");
        find<ClassTable>()->setFixedWidth(300);
        picture(table->viewport());
        QVERIFY(table->columnWidth(ClassTable::Name) > table->fontMetrics().horizontalAdvance("pedestrian"));
    }

    void theTableFollowsTheRunAndTheStepWhileItIsInFront() {
        const auto listed = [this] {
            std::vector<int32_t> counts;
            for (int row = 0; row < find<ClassTable>()->topLevelItemCount(); ++row)
                counts.push_back(find<ClassTable>()->topLevelItem(row)->text(ClassTable::AttackedCells).toInt());
            return Array<int32_t>({std::ssize(counts)}, counts);
        };
        clickTab("Classes");
        for (const int steps : {1, 3}) {
            attack(steps);
            QVERIFY(listed() == finalPrediction(run()).classCells);
        }
        press(Qt::Key_Comma);
        QVERIFY(listed() == run().steps[2].prediction.classCells && listed() != finalPrediction(run()).classCells);
        QCOMPARE(textOf("classesCaption"), "Run 2, before step 3");
        clickRun(0);
        QVERIFY(listed() == finalPrediction(runOf(1)).classCells);
    }

    void aRunIsDrawnWithItsOwnSelectionAndAimUntilTheNextIsEdited() {
        const auto isTicked = [this](const char *camera) {
            return view(camera)->findChild<QCheckBox *>()->checkState() != Qt::Unchecked;
        };
        press(Qt::Key_X); // True and predicted boxes would hide the pixel that is looked at.
        press(Qt::SHIFT | Qt::Key_X);
        dragPixels("CAM_FRONT", {{200, 150}, {420, 300}});
        aim({0.01, 0.01}, {0.99, 0.4});
        attack(1);
        press(Qt::ALT | Qt::Key_1);
        const QColor selected = colourAt("CAM_FRONT", {300, 200});
        const QColor dimmed = colourAt("CAM_BACK", {300, 200});
        click("selectNone");
        dragPixels("CAM_BACK", {{200, 150}, {420, 300}});
        aim({0.01, 0.6}, {0.99, 0.99});
        QVERIFY(pane("attacked")->content().aim == runOf(1).job.spec.aim);
        QVERIFY(pane("clean")->content().aim == selection().state().aim);
        QCOMPARE(find<QComboBox>("whoseSelection")->currentText(), "Next run's selection");
        attack(1);
        QVERIFY(find<QComboBox>("whoseSelection")->isHidden());

        clickRun(0);
        press(Qt::ALT | Qt::Key_1);
        QVERIFY(colourAt("CAM_FRONT", {300, 200}) == selected && colourAt("CAM_BACK", {300, 200}) == dimmed);
        QVERIFY(isTicked("CAM_FRONT") && !isTicked("CAM_BACK"));
        QVERIFY(pane("clean")->content().aim == runOf(1).job.spec.aim);
        QCOMPARE(find<QComboBox>("whoseSelection")->currentText(), "Run 1's selection");
        QVERIFY(selection().selection() == runOf(2).job.spec.selection); // Looking loses nothing.
        press(Qt::Key_5); // CAM_BACK looks unselected, so the key must not deselect it.
        QVERIFY(isTicked("CAM_BACK") && !isTicked("CAM_FRONT") && colourAt("CAM_BACK", {300, 200}) != dimmed);
        QTest::keyClick(find<QComboBox>("whoseSelection"), Qt::Key_Up);
        QVERIFY(isTicked("CAM_FRONT"));
    }

    void draggingOverTheMapAimsTheAttackThere() {
        const auto changedInTheFrontHalf = [&] {
            const std::span<const int32_t> before = cleanPrediction(run()).classes.elements();
            const std::span<const int32_t> after = finalPrediction(run()).classes.elements();
            std::array<double, 2> changed{};
            for (size_t cell = 0; cell < before.size(); ++cell)
                changed.at(2 * cell / before.size()) += before[cell] != after[cell] ? 1 : 0;
            return changed[0] / (changed[0] + changed[1]);
        };
        // What is counted is the change from the clean prediction, so the loss is against that too.
        QTest::keyClick(find<QComboBox>("againstChoice"), Qt::Key_Down);
        aim({0.01, 0.01}, {0.99, 0.4});
        VERIFY_CONTAINS(textOf("aim"), "is aimed");
        attack(6);
        QVERIFY(changedInTheFrontHalf() > 0.8);
        aim({0.01, 0.6}, {0.99, 0.99});
        attack(6);
        QVERIFY(changedInTheFrontHalf() < 0.2);
        press(Qt::CTRL | Qt::Key_Z);
        QVERIFY(selection().state().aim == runOf(1).job.spec.aim);
        click("clearAim");
        QVERIFY(!selection().state().aim);
    }

    void voxelsAreSeenFromAboveOrByHeight() {
        openTestModel("occupancy", Grey);
        const QPointF tower(5.5 / 8, 2.5 / 8);
        const QPointF field(1.5 / 8, 6.5 / 8);
        QVERIFY(colourOn("clean", tower) == Qt::blue && colourOn("clean", field) == Qt::green);
        QVERIFY(colourOn("clean", {0.5, 0.52}).green() < 200); // The ego car.
        QCOMPARE(legendOf("predictionDock"), (QStringList{"air", "ground", "tower"}));
        attack(10);
        QCOMPARE(colourOn("attacked", tower), Qt::green);
        QVERIFY(colourOn("changed", tower) == Qt::blue && colourOn("changed", field).value() < 70);

        QTest::keyClick(find<QSlider>("height"), Qt::Key_Home);
        QCOMPARE(colourOn("clean", tower), Qt::green);
        QTest::keyClick(find<QSlider>("height"), Qt::Key_Right);
        QVERIFY(colourOn("clean", tower) == Qt::blue && colourOn("clean", field) == Qt::red);
    }

    void aSegmentationLiesOverItsViewsAndAnAimKeepsToItsCells() {
        openTestModel("segmenter", {136, 130, 100});
        QVERIFY(colourAt("CAM_BACK", {40, 20}).red() > 190);
        for (int step = 0; step < 3; ++step)
            QTest::keyClick(find<QComboBox>("predictedView"), Qt::Key_Down);
        aim({32.5 / 64, 9.5 / 36}, {47.5 / 64, 26.5 / 36});
        click("randomStart");
        type("steps", "6");
        click("run");
        waitForRuns();
        VERIFY_CONTAINS(banner(), "gradient is zero in all selected pixels of CAM_FRONT,");
        QCOMPARE(std::ssize(resultOf(run()).elements()) - std::ranges::count(resultOf(run()).elements(), 0.0F),
                 3 * 16 * 18);
        QCOMPARE(finalPrediction(run()).classCells.data()[1], 16 * 18);
        press(Qt::ALT | Qt::Key_2);
        QVERIFY(colourAt("CAM_BACK", {40, 20}).green() > 190 && colourAt("CAM_BACK", {20, 20}).red() > 190);
        QVERIFY(colourAt("CAM_FRONT", {40, 20}).red() > 190);
        QVERIFY(colourOn("changed", {0.62, 0.5}).red() > 190 && colourOn("changed", {0.2, 0.5}).value() < 90);
    }

    void boxesAreDrawnAndTheAimedOneIsLost() {
        openTestModel("detector", Grey);
        const auto hasCar = [&](const char *camera, int x) {
            return hasLineNear(view(camera), placeOf(camera, {x, 20}), Qt::red);
        };
        QVERIFY(hasCar("CAM_FRONT", 8) && hasCar("CAM_FRONT", 40) && !hasCar("CAM_FRONT", 32));
        QCOMPARE(legendOf("predictionDock"), QStringList{"car"});

        aim({0.02, 0.02}, {0.1, 0.2});
        click("run");
        QTRY_VERIFY_WITH_TIMEOUT(banner().contains("the centre of no box"), Patience);
        QVERIFY(!pane("clean")->content().prediction.boxes.empty());
        click("remedy");
        QVERIFY(!selection().state().aim);
        dragPixels("CAM_FRONT", {{1, 8}, {62, 34}});
        aim({0.6, 0.3}, {0.9, 0.7});
        attack(10);
        press(Qt::ALT | Qt::Key_2);
        QVERIFY(hasCar("CAM_FRONT", 8) && !hasCar("CAM_FRONT", 40) && hasCar("CAM_BACK", 40));
        const QColor lost(0xF2, 0x6B, 0x4E);
        QVERIFY(hasLineNear(pane("changed"), placeOn("changed", {0.875, 0.6}), lost));
        QVERIFY(!hasLineNear(pane("changed"), placeOn("changed", {0.125, 0.6}), lost));
        QCOMPARE(textOf("changedPredictionScore"), "1 of 12 lost, 0 invented");
        VERIFY_CONTAINS(runEntry(1).data(Qt::ToolTipRole).toString(), "1 of 12 boxes lost");
        QCOMPARE(legendOf("lossPlot").at(1), "Boxes lost");

        openInputs(TEST_MODELS "/detector-without-boxes.pt2", writeScene(Grey, {64, 36}));
        QTRY_VERIFY_WITH_TIMEOUT(banner().contains("returns Float [6, 7], but its card's kind"), Patience);
    }

    void theAttackedViewIsTurnedToAndShownWithItsOwnPixels() {
        openTestModel("detector", Grey);
        click("selectNone");
        press(Qt::Key_5);
        attack(10);
        QCOMPARE(find<QComboBox>("predictedView")->currentText(), "CAM_BACK");
        QCOMPARE(textOf("changedPredictionScore"), "2 of 12 lost, 0 invented");
        QCOMPARE(colourOn("attacked", {0.5, 0.1}), QColor(120, 120, 120));
        press(Qt::Key_Comma);
        QVERIFY(colourOn("clean", {0.05, 0.1}) == Grey && colourOn("attacked", {0.05, 0.1}).value() < 70);
    }

    void aClassifierShowsItsFiveLikeliestClasses() {
        openTestModel("ranker", Grey);
        QCOMPARE(pane("clean")->accessibleDescription(), "<b>zero</b> 56%, one 28%, two 10%, three 3.8%, four 1.4%");
        press(Qt::Key_5);
        attack(10);
        QVERIFY(pane("attacked")->accessibleDescription().startsWith("one "));
        VERIFY_CONTAINS(pane("changed")->accessibleDescription(), "front left changed, back same");
    }
};

const bool HasPredictionTest = addSuite<PredictionTest, QApplication>("window/prediction");

#include "test_prediction.moc"
