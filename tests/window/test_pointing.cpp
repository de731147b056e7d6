#include "widgets/prediction/prediction_view.h"
#include "window/known_driver.h"

using namespace blindspot;

/// The front camera is 1.5 m above the car's origin, with a focal length of 48 pixels about (32, 18).
class PointingTest : public KnownDriver {
    Q_OBJECT

    PredictionView *clean() const { return find<PredictionView>("cleanPrediction"); }

    /// On the maps of 40 m a side.
    QPoint fromAbove(double ahead, double left) const {
        return (clean()->mapRect().center() - QPointF(left, ahead) * clean()->mapRect().width() / 40).toPoint();
    }

    void openLarge(const QString &model) const {
        openKnown(model);
        clickTab("Large prediction");
    }

private Q_SLOTS:
    void thePredictionTakesTheMiddleAndItsViewsZoomTogether() {
        openKnown("map");
        const double small = clean()->mapRect().width();
        clickTab("Large prediction");
        QVERIFY(clean()->mapRect().width() > 2 * small && !view("CAM_FRONT")->visibleRegion().isEmpty());

        const QPoint car = fromAbove(12, 0);
        scroll(clean(), car, 6);
        QCOMPARE(clean()->viewport().zoom, 4.0);
        QVERIFY((fromAbove(12, 0) - car).manhattanLength() <= 3);
        drag(clean(), {car, car + QPoint(10, 0), car + QPoint(30, 20)}, Qt::MiddleButton);
        QVERIFY((fromAbove(12, 0) - car - QPoint(30, 20)).manhattanLength() <= 4);
        QCOMPARE(find<PredictionView>("attackedPrediction")->viewport(), clean()->viewport());
        click(clean(), fromAbove(12, 0));
        QVERIFY(table("objectTable")->selectionModel()->isSelected(table("objectTable")->indexOf("car 1")));
        QVERIFY(!selection().state().aim);
        press(Qt::Key_Home);
        QCOMPARE(clean()->viewport(), Viewport());
        press(Qt::Key_F5);
        QTRY_COMPARE_WITH_TIMEOUT(clean()->mapRect().width(), small, Patience);
    }

    void aCellOrABoxIsMarkedInTheCameras() {
        openKnown("map");
        // The cell from 5 to 6 m ahead and 1 to 2 m to the right. Its foot is at (45, 31).
        const QRectF cell = changeBy(view("CAM_FRONT"), [&] { hover(clean(), fromAbove(5.5, -1.5)); });
        QVERIFY(cell.contains(placeOf("CAM_FRONT", {45, 30})));
        QVERIFY(cell.left() > placeOf("CAM_FRONT", {37, 0}).x() && cell.top() > placeOf("CAM_FRONT", {0, 23}).y());
        hover(view("CAM_BACK"), {5, 40});
        const QRectF car = changeBy(view("CAM_FRONT"), [&] { hover(clean(), fromAbove(12, 0)); });
        QVERIFY(car.contains(QRectF(placeOf("CAM_FRONT", {28, 16}), placeOf("CAM_FRONT", {36, 24}))));
        QVERIFY(car.left() > placeOf("CAM_FRONT", {24, 0}).x());
    }

    void aPixelsRayIsDrawnOnTheMap() {
        openLarge("unnamed");
        // This pixel sees the ground 7.6 m ahead and 3.1 m to the left.
        const QRectF ray = changeBy(clean(), [&] { hover(view("CAM_FRONT"), placeOf("CAM_FRONT", {12, 27})); });
        QVERIFY((ray.topLeft() - fromAbove(7.6, 3.1)).manhattanLength() < 12);
        QVERIFY((ray.bottomRight() - fromAbove(0, 0)).manhattanLength() < 8);
    }

    void theMapCanBeLaidOnTheGround() {
        openKnown("map");
        press(Qt::Key_X);
        click("ground");
        const OutputCard &head = run().job.spec.card.output;
        const auto hueAt = [&](QPoint pixel) { return colourAt("CAM_FRONT", pixel).hue(); };
        QVERIFY(std::abs(hueAt({32, 24}) - classColour(head, 1).hue()) < 8); // Under the car.
        QVERIFY(std::abs(hueAt({50, 33}) - classColour(head, 0).hue()) < 8);
        QCOMPARE(colourAt("CAM_FRONT", {50, 12}), QColor(128, 128, 128));
    }

    void voxelsAreTurnedByDragging() {
        openLarge("volume");
        click("solid");
        const auto carAt = [&] {
            const QImage drawn = picture(clean());
            QPolygonF points;
            for (int pixel = 0; pixel < drawn.width() * drawn.height(); ++pixel) {
                const QPoint at(pixel % drawn.width(), pixel / drawn.width());
                if (std::abs(drawn.pixelColor(at).hue() - classColour(run().job.spec.card.output, 1).hue()) < 5)
                    points += at;
            }
            return (points.boundingRect().center() - clean()->mapRect().center()) * 40 / 0.8 /
                   clean()->mapRect().width();
        };
        drag(clean(), {{20, 10}, {40, 60}, {70, 130}}); // To straight above.
        QVERIFY((carAt() - QPointF(0, -12)).manhattanLength() < 1);
        drag(clean(), {{10, 40}, {100, 40}, {190, 40}}); // The near side goes right, so the far side goes left.
        QVERIFY((carAt() - QPointF(-12, 0)).manhattanLength() < 1);
        QCOMPARE(find<PredictionView>("changedPrediction")->orbit(), clean()->orbit());
    }
};

const bool HasPointingTest = addSuite<PointingTest, QApplication>("window/pointing");

#include "test_pointing.moc"
