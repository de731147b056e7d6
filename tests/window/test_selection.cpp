#include "window/driver.h"

#include <QCheckBox>
#include <QLabel>
#include <QPainter>
#include <QSpinBox>

using namespace blindspot;

class SelectionTest : public WindowDriver {
    Q_OBJECT

    QRect soleRegion() const {
        const Region region = selection().selection().regions.at(0);
        return {region.x, region.y, region.width, region.height};
    }

    /// At 100%, pixels 190 to 450 across and 110 to 250 down can be reached exactly.
    void zoomToActualSize() const { press(Qt::CTRL | Qt::Key_1); }

    std::vector<Array<uint8_t>> masks() const {
        std::vector<Array<uint8_t>> all;
        all.reserve(selection().viewCount());
        for (size_t index = 0; index < selection().viewCount(); ++index)
            all.push_back(selection().mask(index));
        return all;
    }

    /// How many pixels of the shown run are selected but unchanged, or changed but not selected.
    int64_t mismatches() const {
        int64_t count = 0;
        for (size_t index = 0; index < selection().viewCount(); ++index) {
            const Array<float> delta = resultOf(run()).slice(index);
            const std::span<const uint8_t> mask = selection().mask(index).elements();
            for (size_t pixel = 0; pixel < mask.size(); ++pixel) {
                const bool hasChanged = delta.data()[pixel] != 0 || delta.data()[mask.size() + pixel] != 0 ||
                                        delta.data()[2 * mask.size() + pixel] != 0;
                count += hasChanged != (mask[pixel] == 1) ? 1 : 0;
            }
        }
        return count;
    }

    CostEstimate settledCost() const {
        const bool isKnown = QTest::qWaitFor([&] { return workspace->requests.cost() != nullptr; }, Patience);
        return isKnown ? *workspace->requests.cost() : CostEstimate();
    }

private Q_SLOTS:
    void keysAndCheckBoxesToggleViews() {
        press(Qt::Key_1);
        press(Qt::Key_6);
        click(view("CAM_BACK")->findChild<QCheckBox *>());
        QCOMPARE(selection().selection().views,
                 (std::vector<std::string>{"CAM_FRONT", "CAM_FRONT_RIGHT", "CAM_BACK_LEFT"}));
        QCOMPARE(textOf("selectedShare"), "50% of pixels, in 3 views");
        press(Qt::Key_1);
        QCOMPARE(selectedIn("CAM_FRONT_LEFT"), 640 * 360);
        type("seed", "123"); // Digits that are typed into a field toggle nothing.
        QCOMPARE(selection().selection().views.size(), 4U);
        click("selectNone");
        QVERIFY(!find<QAction>("run")->isEnabled());
        QCOMPARE(textOf("cost"), "Select some pixels to attack.");
    }

    void aBrushStrokeAt400PercentSelectsExactlyThePixelsThatThenChange() {
        zoomToActualSize();
        press(Qt::CTRL | Qt::Key_Equal);
        press(Qt::CTRL | Qt::Key_Equal);
        QCOMPARE(textOf("zoom"), "400%");
        press(Qt::Key_B);
        type("brushSize", "5");
        dragPixels("CAM_FRONT", {{300, 180}, {320, 180}, {320, 192}});
        for (int y = 0; y < 360; ++y) {
            for (int x = 0; x < 640; ++x) {
                const double distance = std::min(std::hypot(x - std::clamp(x, 300, 320), y - 180),
                                                 std::hypot(x - 320, y - std::clamp(y, 180, 192)));
                QCOMPARE(isSelected("CAM_FRONT", {x, y}), distance < 2.5);
            }
        }
        QCOMPARE(selection().touchedViews().views.size(), 1U);
        attack(1);
        QCOMPARE(mismatches(), 0);

        press(Qt::ALT | Qt::Key_4); // And that is where they are drawn.
        press(Qt::Key_S);
        QVERIFY(colourAt("CAM_FRONT", {310, 182}) != QColor(128, 128, 128));
        QCOMPARE(colourAt("CAM_FRONT", {310, 184}), QColor(128, 128, 128));
    }

    void rectanglesAreDrawnMovedResizedAndDeleted() {
        zoomToActualSize();
        dragPixels("CAM_FRONT", {{349, 219}, {320, 200}, {300, 170}});
        QCOMPARE(soleRegion(), QRect(300, 170, 50, 50));
        press(Qt::Key_V);
        dragPixels("CAM_FRONT", {{320, 195}, {330, 190}});
        QCOMPARE(soleRegion(), QRect(310, 165, 50, 50));
        dragPixels("CAM_FRONT", {{360, 215}, {380, 225}});
        QCOMPARE(soleRegion(), QRect(310, 165, 70, 60));
        press(Qt::Key_Left);
        press(Qt::SHIFT | Qt::Key_Down);
        QCOMPARE(soleRegion(), QRect(309, 175, 70, 60));
        QCOMPARE(selectedIn("CAM_FRONT"), 70 * 60);
        press(Qt::Key_Delete);
        QCOMPARE(selection().share(), 0);

        press(Qt::CTRL | Qt::Key_0);
        press(Qt::Key_R);
        dragPixels("CAM_FRONT", {{500, 300}, {-80, -20}});
        QCOMPARE(soleRegion().topLeft(), QPoint(0, 0));
    }

    void polygonsAndTheEraser() {
        zoomToActualSize();
        press(Qt::Key_P);
        for (const QPoint corner : {QPoint(250, 150), QPoint(350, 150), QPoint(420, 240)})
            click(view("CAM_BACK"), placeOf("CAM_BACK", corner));
        press(Qt::Key_Backspace);
        doubleClick(view("CAM_BACK"), placeOf("CAM_BACK", {250, 230}));
        QVERIFY(std::abs(selectedIn("CAM_BACK") - 100 * 80 / 2) < 100);
        QVERIFY(isSelected("CAM_BACK", {260, 160}) && !isSelected("CAM_BACK", {340, 220}));

        const auto triangle = masks();
        click(view("CAM_BACK"), placeOf("CAM_BACK", {400, 200}));
        click(view("CAM_BACK"), placeOf("CAM_BACK", {420, 220}));
        click(view("CAM_BACK"), placeOf("CAM_BACK", {400, 240}));
        press(Qt::Key_Escape);
        press(Qt::Key_Return);
        QVERIFY(masks() == triangle);

        press(Qt::Key_E);
        press(Qt::Key_BracketLeft);
        QCOMPARE(find<QSpinBox>("brushSize")->value(), 17);
        dragPixels("CAM_BACK", {{280, 140}, {280, 240}});
        QVERIFY(!isSelected("CAM_BACK", {288, 160}) && isSelected("CAM_BACK", {289, 160}));
        press(Qt::Key_2);
        press(Qt::Key_R);
        dragPixels("CAM_FRONT", {{300, 170}, {309, 179}}, Qt::ControlModifier);
        QCOMPARE(selectedIn("CAM_FRONT"), 640 * 360 - 100);
        type("stepSize", "2/255"); // One step of all of eps would leave the white pixels that it pushes upwards.
        attack(1);
        QCOMPARE(mismatches(), 0);
    }

    void everyChangeUndoesAndRedoes() {
        zoomToActualSize();
        const std::vector<std::function<void()>> changes{
            [&] { dragPixels("CAM_FRONT", {{300, 170}, {349, 219}}); },
            [&] { dragPixels("CAM_FRONT", {{350, 220}, {360, 230}}); },
            [&] {
                press(Qt::Key_B);
                dragPixels("CAM_FRONT", {{220, 200}, {240, 220}, {260, 200}});
            },
            [&] {
                press(Qt::Key_V);
                dragPixels("CAM_FRONT", {{230, 210}, {232, 200}, {235, 190}});
            },
            [&] {
                press(Qt::Key_E);
                dragPixels("CAM_FRONT", {{320, 190}, {340, 190}});
            },
            [&] { press(Qt::CTRL | Qt::SHIFT | Qt::Key_D); },
            [&] { press(Qt::Key_4); },
            [&] { press(Qt::CTRL | Qt::Key_I); },
            [&] { press(Qt::CTRL | Qt::Key_A); },
            [&] { press(Qt::CTRL | Qt::SHIFT | Qt::Key_A); }};
        std::vector<std::vector<Array<uint8_t>>> history{masks()};
        for (const auto &change : changes) {
            change();
            QVERIFY2(masks() != history.back(), qPrintable(QString::number(history.size())));
            history.push_back(masks());
        }
        QVERIFY(history[6][3] == history[5][0]); // Copied from the front to the back.
        for (size_t index = 0; index < 6; ++index)
            QVERIFY(
                std::ranges::equal(history[7][index].elements(), history[8][index].elements(), std::not_equal_to()));
        for (size_t place = changes.size(); place-- > 0;) {
            press(Qt::CTRL | Qt::Key_Z);
            QVERIFY(masks() == history[place]);
        }
        for (size_t place = 1; place < history.size(); ++place) {
            press(Qt::CTRL | Qt::SHIFT | Qt::Key_Z);
            QVERIFY(masks() == history[place]);
        }
    }

    void aMaskIsImportedFromAFileOrADrop() {
        QImage mask(320, 180, QImage::Format_RGB32);
        mask.fill(Qt::black);
        QVERIFY(mask.save(folder->filePath("black.png")) &&
                mask.copy(0, 0, 90, 90).save(folder->filePath("square.png")));
        QPainter(&mask).fillRect(10, 20, 30, 40, Qt::white);
        QVERIFY(mask.save(folder->filePath("mask.png")));

        click(view("CAM_BACK"));
        press(Qt::CTRL | Qt::SHIFT | Qt::Key_I);
        chooseFile(folder->filePath("mask.png"));
        QTRY_COMPARE_WITH_TIMEOUT(selectedIn("CAM_BACK"), 60L * 80, Patience);
        QVERIFY(isSelected("CAM_BACK", {20, 40}) && isSelected("CAM_BACK", {79, 119}) && selectedIn("CAM_FRONT") == 0);
        drop({folder->filePath("mask.png")}, view("CAM_FRONT"));
        QTRY_VERIFY_WITH_TIMEOUT(maskOf("CAM_FRONT") == maskOf("CAM_BACK"), Patience);
        drop({folder->filePath("square.png")}, view("CAM_FRONT"));
        QTRY_VERIFY_WITH_TIMEOUT(banner().contains("is 90x90, which has other proportions"), Patience);
        drop({folder->filePath("black.png")}, view("CAM_FRONT"));
        QTRY_VERIFY_WITH_TIMEOUT(banner().contains("black or transparent all over"), Patience);
        press(Qt::CTRL | Qt::Key_Z);
        QVERIFY(selectedIn("CAM_FRONT") == 0 && selectedIn("CAM_BACK") > 0);
    }

    void theTopPixelsByGradientAreSelected() {
        type("strongestPercent", "2");
        click("selectStrongest");
        QTRY_COMPARE_WITH_TIMEOUT(selection().share(), 0.02, Patience);
        float weakestIn = INFINITY;
        float strongestOut = 0;
        for (size_t index = 0; index < 6; ++index) {
            const Array<float> gradient = resultOf(runOf(1)).slice(index);
            const std::span<const uint8_t> mask = selection().mask(index).elements();
            for (size_t pixel = 0; pixel < mask.size(); ++pixel) {
                const float *red = gradient.data() + pixel;
                const float strength = std::abs(*red) + std::abs(red[mask.size()]) + std::abs(red[2 * mask.size()]);
                weakestIn = mask[pixel] == 1 ? std::min(weakestIn, strength) : weakestIn;
                strongestOut = mask[pixel] == 0 ? std::max(strongestOut, strength) : strongestOut;
            }
        }
        QVERIFY(weakestIn >= strongestOut && strongestOut > 0);

        type("strongestPercent", "10");
        click("selectStrongest");
        QTRY_COMPARE_WITH_TIMEOUT(selection().share(), 0.1, Patience);
        QCOMPARE(workspace->queue.runs().size(), 1U); // The one gradient serves.
        press(Qt::CTRL | Qt::Key_Z);
        QCOMPARE(selection().share(), 0.02);
        attack(1);
        QCOMPARE(mismatches(), 0);
    }

    void theCostFollowsTheSelectionBeforeAnythingRuns() {
        const CostEstimate six = settledCost();
        const QString sixText = textOf("cost");
        VERIFY_CONTAINS(sixText, "MiB of CPU memory\nAbout ");
        dragPixels("CAM_FRONT", {{0, 60}, {319, 359}});
        QVERIFY(textOf("selectedShare").startsWith("6.9% of pixels") ||
                textOf("selectedShare").startsWith("7.0% of pixels"));
        click("selectNone");
        press(Qt::Key_2);
        const CostEstimate one = settledCost();
        QVERIFY(one.plan.value_or(Planned{}).peakBytes < six.plan.value_or(Planned{}).peakBytes);
        QVERIFY(textOf("cost") != sixText && workspace->queue.runs().empty());
        press(Qt::Key_5); // However fast the machine is, each view adds the same time.
        const double forEachView = settledCost().stepSeconds - one.stepSeconds;
        QVERIFY(forEachView > 0);
        QVERIFY(std::abs((six.stepSeconds - one.stepSeconds) / forEachView - 5) < 0.25);

        type("budget", "20MiB");
        QTRY_VERIFY_WITH_TIMEOUT(textOf("cost").startsWith("This does not fit the budget. Allow it"), Patience);
        type("budget", "");
        attack(2);
        QVERIFY(settledCost().isStepMeasured && !textOf("cost").contains("About"));
    }

    void aRegionCostsLessThanItsViewAndShowsWhatItReaches() {
        dragPixels("CAM_FRONT", {{0, 0}, {639, 359}});
        const double ofView = settledCost().stepSeconds;
        click("selectNone");
        dragPixels("CAM_FRONT", {{300, 160}, {339, 199}});
        const CostEstimate cost = settledCost();
        QVERIFY(cost.stepSeconds < ofView);
        VERIFY_CONTAINS(find<QLabel>("cost")->toolTip(), "cone ends at aten::cat");
        const Region reach = cost.breakdown.value_or(Breakdown()).reach.at(0);
        const QRect reached(reach.x, reach.y, reach.width, reach.height);
        QVERIFY(reached.contains(soleRegion(), /*proper=*/true) && reached.width() < 640);

        const QImage before = picture(view("CAM_FRONT"));
        const QImage other = picture(view("CAM_BACK"));
        press(Qt::SHIFT | Qt::Key_S);
        QVERIFY(picture(view("CAM_FRONT")) != before && picture(view("CAM_BACK")) == other);
        press(Qt::SHIFT | Qt::Key_S);
        QCOMPARE(picture(view("CAM_FRONT")), before);
    }
};

const bool HasSelectionTest = addSuite<SelectionTest, QApplication>("window/selection");

#include "test_selection.moc"
