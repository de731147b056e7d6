#include "window/driver.h"

#include <QLabel>
#include <QSpinBox>

using namespace blindspot;

class ViewsTest : public WindowDriver {
    Q_OBJECT

    QPointF pixelUnder(const char *camera, QPoint at) const {
        return view(camera)->imageTransform().inverted().map(QPointF(at));
    }

    QColor cleanColour(size_t camera, QPoint pixel) const {
        const Array<uint8_t> row = run().job.frame.pixels.slice(camera).slice(static_cast<size_t>(pixel.y()));
        const uint8_t *rgb = row.slice(static_cast<size_t>(pixel.x())).data();
        return {rgb[0], rgb[1], rgb[2]};
    }

private Q_SLOTS:
    void opensOnTheDemoWithViewsAroundTheCar() {
        const auto place = [&](const char *camera) { return view(camera)->geometry(); };
        for (const auto &row : {std::array{"CAM_FRONT_LEFT", "CAM_FRONT", "CAM_FRONT_RIGHT"},
                                std::array{"CAM_BACK_LEFT", "CAM_BACK", "CAM_BACK_RIGHT"}}) {
            QVERIFY(place(row[0]).right() < place(row[1]).left() && place(row[1]).right() < place(row[2]).left());
            QVERIFY(place(row[0]).top() == place(row[1]).top() && place(row[1]).top() == place(row[2]).top());
        }
        QVERIFY(place("CAM_FRONT").bottom() < place("CAM_BACK").top());
        VERIFY_CONTAINS(textOf("note"), "Synthetic");
        QCOMPARE(selection().share(), 1);
    }

    void theWheelZoomsAboutTheCursorDownToSinglePixels() {
        const QPoint at(200, 110);
        const QPointF before = pixelUnder("CAM_FRONT", at);
        scroll(view("CAM_FRONT"), at, 6);
        QVERIFY(view("CAM_FRONT")->scale() > 1.5);
        QVERIFY(QLineF(pixelUnder("CAM_FRONT", at), before).length() < 1e-6);
        scroll(view("CAM_FRONT"), at, 60);
        QCOMPARE(textOf("zoom"), "6400%");
        const QPoint pixel(qFloor(before.x()), qFloor(before.y()));
        QCOMPARE(colourAt("CAM_FRONT", pixel), cleanColour(0, pixel));
        QCOMPARE(colourAt("CAM_FRONT", pixel - QPoint(1, 0)), cleanColour(0, pixel - QPoint(1, 0)));
        press(Qt::CTRL | Qt::Key_0);
        QVERIFY(QLineF(pixelUnder("CAM_FRONT", at), before).length() < 1e-6 && view("CAM_FRONT")->scale() < 1);
    }

    void viewsPanTogetherUntilTheyAreUnlinked() {
        press(Qt::CTRL | Qt::Key_1);
        const QPointF grabbed = pixelUnder("CAM_BACK", {100, 100});
        drag(view("CAM_BACK"), {{100, 100}, {130, 90}}, Qt::MiddleButton);
        QCOMPARE(pixelUnder("CAM_BACK", {130, 90}), grabbed);
        QCOMPARE(view("CAM_FRONT")->imageTransform(), view("CAM_BACK")->imageTransform());

        press(Qt::Key_L);
        const QTransform still = view("CAM_FRONT")->imageTransform();
        drag(view("CAM_BACK"), {{130, 90}, {60, 70}}, Qt::LeftButton, Qt::ShiftModifier);
        press(Qt::Key_Right);
        QCOMPARE(pixelUnder("CAM_BACK", {36, 70}), grabbed);
        QCOMPARE(view("CAM_FRONT")->imageTransform(), still);
        drag(view("CAM_BACK"), {{10, 60}, {700, 400}}, Qt::MiddleButton);
        QVERIFY(QLineF(pixelUnder("CAM_BACK", {0, 0}), {}).length() < 1e-6); // It stops at the image's corner.
        press(Qt::Key_L);
        QCOMPARE(view("CAM_FRONT")->imageTransform(), view("CAM_BACK")->imageTransform());
        QCOMPARE(selection().share(), 1);
    }

    void aViewIsMaximisedAndRestored() {
        const QRect tile = view("CAM_BACK")->geometry();
        doubleClick(view("CAM_BACK"), {100, 100});
        QCOMPARE(view("CAM_BACK")->geometry(), find<CameraGrid>()->rect());
        QVERIFY(view("CAM_FRONT")->isHidden());
        press(Qt::Key_F);
        QCOMPARE(view("CAM_BACK")->geometry(), tile);
        QVERIFY(view("CAM_FRONT")->isVisible() && selection().share() == 1);
    }

    void theReadoutGivesAllThatIsKnownOfThePixel() {
        press(Qt::CTRL | Qt::Key_1);
        press(Qt::CTRL | Qt::Key_Equal);
        const QPoint pixel(330, 190);
        const auto readout = [&] {
            hover(view("CAM_BACK"), {50, 50});
            hover(view("CAM_BACK"), placeOf("CAM_BACK", pixel));
            return textOf("readout");
        };
        const auto red = [&] { return resultOf(run()).slice(3).slice(0).slice(190).data()[330]; };
        const QColor clean = cleanColour(3, pixel);
        VERIFY_CONTAINS(readout(), "CAM_BACK (330, 190)");
        VERIFY_CONTAINS(readout(), QString("clean %1 %2 %3").arg(clean.red()).arg(clean.green()).arg(clean.blue()));
        takeGradient();
        VERIFY_CONTAINS(readout(), QString::asprintf("gradient %+.2e", static_cast<double>(red())));
        workspace->viewer.show(0);
        QVERIFY(!readout().contains("gradient"));
        attack(2);
        VERIFY_CONTAINS(readout(), QString("attacked %1 ").arg(qRound(clean.red() + 255.0 * red())));
        VERIFY_CONTAINS(readout(), QString::asprintf("perturbation %+.1f", 255.0 * red()));
        VERIFY_CONTAINS(readout(), "(cell's largest selected)");
        hover(find<QLabel>("note"), {5, 5});
        QVERIFY(find<QLabel>("readout")->isHidden() && find<QLabel>("status")->isVisible());
    }

    void rigsOfOneAndOfTwelveCamerasOpen() {
        for (const int count : {1, 12}) {
            QStringList cameras;
            for (int index = 0; index < count; ++index)
                cameras += QString("cam%1").arg(index);
            openTestModel(count == 1 ? "rig-1" : "rig-12", Qt::gray, {64, 36}, cameras);
            const auto *grid = find<CameraGrid>();
            QCOMPARE(std::ssize(grid->views()), count);
            for (const CameraView *tile : grid->views())
                QVERIFY(tile->isVisible() && grid->rect().contains(tile->geometry()) && tile->width() > 150);
            attack(1);
        }
        press(Qt::Key_0);
        QCOMPARE(selectedIn("cam9"), 0);
    }

    void keysStepThroughFramesAndTheSelectionCarriesOver() {
        press(Qt::Key_5);
        attack(1);
        press(Qt::ALT | Qt::Key_1);
        const QImage first = picture(view("CAM_FRONT"));
        press(Qt::ALT | Qt::Key_Right);
        press(Qt::ALT | Qt::Key_Right);
        QTRY_VERIFY_WITH_TIMEOUT(run().job.spec.frame == 2 && run().clean, Patience);
        QVERIFY(picture(view("CAM_FRONT")) != first && selection().selection().views.size() == 5);
        QVERIFY(cleanPrediction(run()).classes != cleanPrediction(runOf(1)).classes);
        clickRun(0); // A run brings its frame back.
        QCOMPARE(find<QSpinBox>("frame")->value(), 0);
        QCOMPARE(picture(view("CAM_FRONT")), first);
    }
};

const bool HasViewsTest = addSuite<ViewsTest, QApplication>("window/views");

#include "test_views.moc"
