#include "jobs/wording/search_text.h"
#include "widgets/views/layer_bar.h"
#include "widgets/views/place_links.h"
#include "window/known_driver.h"

#include <QComboBox>
#include <QHeaderView>
#include <qcustomplot.h>

using namespace blindspot;

class ObjectsTest : public KnownDriver {
    Q_OBJECT

    QString fateOf(const QString &name) const { return cell("objectTable", name, "Fate"); }

    void clickCar() const { click(view("CAM_FRONT"), placeOf("CAM_FRONT", {32, 20})); }

    void choosePixels(int index) const {
        QTest::keyClick(find<QComboBox>("objectPixels"), Qt::Key_Home);
        for (int step = 0; step < index; ++step)
            QTest::keyClick(find<QComboBox>("objectPixels"), Qt::Key_Down);
    }

    int64_t changedPixels() const {
        const Array<float> &delta = resultOf(run());
        return std::ranges::count_if(delta.elements(), [](float change) { return change != 0; }) / 3;
    }

private Q_SLOTS:
    void fourClicksMakeACarVanishWithTheLeastEpsAndShowWhy() {
        QVERIFY(find<QLabel>("firstHint")->isVisible());
        QTRY_VERIFY_WITH_TIMEOUT(table("objectTable")->keys().contains("car 1"), Patience);
        clickRow("objectTable", "car 1");
        clickAttack("vanishItLeastEps"); // Two clicks.
        click("why");
        QVERIFY(QTest::qWaitFor([this] { return run().activations && !workspace->queue.hasRunsToDo(); }, 5 * Patience));

        QCOMPARE(fateOf("car 1"), "lost");
        const Trial *held = run().heldTrial();
        QVERIFY(held != nullptr && held->isFooled && held->amount < 8.0 / 255);
        QVERIFY(largestMagnitude(resultOf(run())) <= held->amount);
        VERIFY_CONTAINS(textOf("objectsCaption"), "The least that was found to make car 1 vanish is " +
                                                      QString::fromStdString(amountText(run(), held->amount)));
        QVERIFY(!table("moduleTable")->visibleRegion().isEmpty() && table("moduleTable")->keys().size() > 5);
        VERIFY_CONTAINS(textOf("modulesCaption"), "stands out most from noise");
        QVERIFY(!find<QWidget>("searchPlot")->visibleRegion().isEmpty() && find<QLabel>("firstHint")->isHidden());
    }

    void theTableTellsWhatBrokeAndCanBeSortedAndFiltered() {
        openKnown("detector");
        QCOMPARE(cell("objectTable", "car 1", "Score"), "95%");
        clickCar();
        clickAttack("vanishIt");
        waitForAnswer();
        QCOMPARE((QStringList{fateOf("car 1"), fateOf("truck 1"), fateOf("bus 1")}),
                 (QStringList{"lost", "kept", "kept"}));
        QCOMPARE(cell("objectTable", "car 1", "Before") + cell("objectTable", "car 1", "After"), "95%0.6%"); // 2.9 - 8.
        QCOMPARE(cell("objectTable", "car 1", "Distance") + cell("objectTable", "car 1", "Cameras"), "12 mfront");

        TextTable *objects = table("objectTable");
        click(objects->header()->viewport(), QPoint(objects->header()->sectionViewportPosition(1) + 12, 8));
        QCOMPARE(objects->keys().first(), "car 1");
        QTest::keyClick(objects, Qt::Key_Down, Qt::ControlModifier);
        QCOMPARE(objects->keys().last(), "car 1");
        type("objectFilter", "LEFT kept");
        QCOMPARE(objects->keys(), QStringList{"truck 1"});
        type("objectFilter", "");
        click("brokenOnly");
        QCOMPARE(objects->keys(), QStringList{"car 1"});

        clickAttack("changeIt", "truck");
        waitForAnswer();
        QCOMPARE(fateOf("car 1") + "; " + fateOf("truck 2"), "lost, now truck; invented");
        clickAttack("moveIt");
        waitForAnswer();
        QCOMPARE(fateOf("car 1"), "moved 2.4 m");
    }

    void aClickShowsTheObjectInEachCameraAndFromAbove() {
        openKnown("detector");
        auto *map = find<PredictionView>("cleanPrediction");
        QRectF onLeft;
        QRectF fromAbove;
        const QRectF inFront = changeBy(view("CAM_FRONT"), [&] {
            onLeft = changeBy(view("CAM_FRONT_LEFT"),
                              [&] { fromAbove = changeBy(map, [&] { clickRow("objectTable", "truck 1"); }); });
        });
        // It stands 12 m ahead and 6.2 m to the left, where the two views meet.
        QVERIFY(inFront.contains(placeOf("CAM_FRONT", {7, 18})) && inFront.right() < placeOf("CAM_FRONT", {22, 0}).x());
        QVERIFY(onLeft.contains(placeOf("CAM_FRONT_LEFT", {57, 18})) &&
                onLeft.left() > placeOf("CAM_FRONT_LEFT", {42, 0}).x());
        QVERIFY(fromAbove.contains(map->mapRect().center() - QPointF(6.2, 12) * map->mapRect().width() / 102.4));
        QVERIFY(changeBy(view("CAM_BACK"), [&] { clickCar(); }).isNull());
        QVERIFY(table("objectTable")->selectionModel()->isSelected(table("objectTable")->indexOf("car 1")));
        QCOMPARE(selection().share(), 1.0);

        press(Qt::Key_Z);
        QVERIFY(view("CAM_FRONT")->viewport().zoom > 1.2 && view("CAM_BACK")->viewport().zoom == 1);
        press(Qt::Key_N);
        QVERIFY(table("objectTable")->selectionModel()->isSelected(table("objectTable")->indexOf("truck 1")));
    }

    void oneClickGivesItsGradientWithEachCamerasShare() {
        openKnown("map");
        clickCar();
        click("depends");
        waitForAnswer();
        QTRY_COMPARE_WITH_TIMEOUT(view("CAM_FRONT")->accessibleDescription(), "75% of gradient", Patience);
        QCOMPARE(view("CAM_BACK")->accessibleDescription(), "25% of gradient");
        QCOMPARE(view("CAM_FRONT_LEFT")->accessibleDescription(), "0% of gradient");
    }

    void thePixelsMayBeItsOwnAllOthersOrItsStrongest() {
        openKnown("detector");
        clickCar();
        for (const auto &[pixels, count, fate] : {std::tuple(1, 110, "lost"), {2, 6 * 64 * 36 - 110, "kept"}}) {
            choosePixels(pixels);
            clickAttack("vanishIt");
            waitForAnswer();
            QCOMPARE(changedPixels(), count);
            QCOMPARE(fateOf("car 1"), fate);
        }
        choosePixels(3);
        clickAttack("vanishIt");
        QTRY_VERIFY_WITH_TIMEOUT(workspace->queue.runs().size() == 4 && runOf(4).hasFinished(), Patience);
        waitForAnswer();
        QCOMPARE(changedPixels(), 3 * 64); // Only the patches have any gradient.
        QCOMPARE(selection().share(), 1.0);
    }

    void theSearchesFindTheKnownAmountsAndAreKept() {
        openKnown("detector");
        clickCar();
        clickAttack("vanishItLeastEps");
        waitForAnswer();
        const double least = run().job.spec.attack.eps * 255;
        QVERIFY(least >= 2.9 - 1e-3 && least <= 2.9 * 1.021);
        QCOMPARE(plot("searchPlot").graph(0)->dataCount(), static_cast<int>(run().trials.size()));
        clickAttack("vanishItFewestPixels");
        waitForAnswer();
        VERIFY_CONTAINS(textOf("objectsCaption"), "is 31 pixels");
        QCOMPARE(changedPixels(), 31);

        clickAttack("ladder");
        waitForAnswer();
        saveWhenIdle("searches.blindspot");
        reopen("searches.blindspot");
        QCOMPARE(cell("objectTable", "car 1", "Fell at") + cell("objectTable", "truck 1", "Fell at") +
                     cell("objectTable", "bus 1", "Fell at"),
                 "ε 4/255ε 5.66/255");
        QCOMPARE(find<QLineEdit>("eps")->text(), "8/255");
        clickTab("Large prediction");
        auto *map = find<PredictionView>("changedPrediction");
        const auto colourOf = [&](double left, double ahead) {
            return picture(map).pixelColor(
                (map->mapRect().center() - QPointF(left, ahead) * map->mapRect().width() / 102.4).toPoint());
        };
        QVERIFY(colourOf(0, 13).green() > colourOf(6.2, 13).green() + 8 && colourOf(6.2, 13).blue() > 80);
        clickRun(0);
        QTRY_VERIFY_WITH_TIMEOUT(textOf("objectsCaption").contains("The least that was found"), Patience);
        QCOMPARE(run().job.spec.attack.eps * 255, least);
        trigger("verify");
        waitForBanner("bit-identical in");
    }

    void theModuleThatAmplifiesIsNamedAndAClickShowsWhere() {
        openKnown("detector");
        clickCar();
        choosePixels(1);
        clickAttack("vanishIt");
        click("why");
        QTRY_COMPARE_WITH_TIMEOUT(table("moduleTable")->keys(),
                                  (QStringList{"(pixels)", "darkness", "patches", "(output)"}), Patience);
        // The model reads five patches, all of 100. Seven of one's eight rows are the car's, and change by 8.
        QCOMPARE(cell("moduleTable", "patches", "Attack"), QString::number(7 / std::sqrt(5.0), 'f', 2) + '%');
        VERIFY_CONTAINS(textOf("modulesCaption"), "in patches,");

        saveWhenIdle("why.blindspot");
        reopen("why.blindspot");
        clickTab("Modules");
        press(Qt::Key_S);
        clickRow("moduleTable", "darkness");
        QCOMPARE(find<LayerBar>()->look().layer, Layer::Module);
        QVERIFY(colourAt("CAM_FRONT", {32, 18}).red() > 200 && colourAt("CAM_FRONT", {12, 28}).red() < 128);
        QVERIFY(colourAt("CAM_BACK", {32, 18}).red() < 128);
    }

    void theAttackedPixelsFollowTheAttack() {
        openKnown("detector");
        clickCar();
        type("steps", "1000000");
        clickAttack("vanishIt");
        QTRY_COMPARE_WITH_TIMEOUT(colourAt("CAM_BACK", {33, 15}), QColor(120, 120, 120), Patience);
        QTRY_COMPARE_WITH_TIMEOUT(fateOf("car 1"), "lost", Patience);
        QVERIFY(!run().ended);
    }

    void aClassIsChosenFromAList() {
        openKnown("map");
        click("moreSettings");
        auto *vanishing = find<QComboBox>("vanish");
        QCOMPARE(vanishing->count(), 5);
        QTest::keyClick(vanishing, Qt::Key_F4);
        QVERIFY(comesUp(vanishing->view()->window()));
        QAbstractItemView *list = vanishing->view();
        list->setCurrentIndex(vanishing->model()->index(vanishing->findText("truck"), 0));
        QTest::keyClick(list, Qt::Key_Return);
        QCOMPARE(vanishing->currentText(), "truck");
        click("run");
        waitForAnswer();
        QCOMPARE(fateOf("truck 1") + "; " + fateOf("car 1"), "lost, now ground; kept");
    }
};

const bool HasObjectsTest = addSuite<ObjectsTest, QApplication>("window/objects");

#include "test_objects.moc"
