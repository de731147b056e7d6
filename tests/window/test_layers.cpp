#include "widgets/views/colour_bar.h"
#include "widgets/views/layer_bar.h"
#include "window/driver.h"

#include <QComboBox>

using namespace blindspot;

class LayersTest : public WindowDriver {
    Q_OBJECT

    static constexpr QColor Reddish{136, 130, 100};

    QString scale() const {
        return find<ColourBar>()->isVisible() ? find<ColourBar>()->accessibleDescription() : QString();
    }

    /// How many pixels of a picture's middle row are of that colour.
    static int countAlong(const QImage &picture, int y, QRgb colour) {
        int count = 0;
        for (int x = 0; x < picture.width(); ++x)
            count += picture.pixel(x, y) == colour ? 1 : 0;
        return count;
    }

private Q_SLOTS:
    void layersSayWhatToDoBeforeThereIsARun() {
        press(Qt::ALT | Qt::Key_6);
        VERIFY_CONTAINS(textOf("caption"), "Press Take gradient");
        press(Qt::ALT | Qt::Key_2);
        VERIFY_CONTAINS(textOf("caption"), "Press Run");
    }

    // The attack takes red down and the other two up, each by eps, in every pixel.
    void cleanAttackedWipeAndAmplifiedShowThePixels() {
        openTestModel("segmenter", Reddish);
        click("predictions");
        attack(10);
        const QPoint left(16, 20);
        const QPoint right(48, 20);
        const QColor attacked(128, 138, 108);
        press(Qt::ALT | Qt::Key_1);
        QCOMPARE(colourAt("CAM_BACK", right), Reddish);
        press(Qt::ALT | Qt::Key_2);
        QCOMPARE(colourAt("CAM_BACK", left), attacked);

        press(Qt::ALT | Qt::Key_3);
        QVERIFY(colourAt("CAM_BACK", left) == Reddish && colourAt("CAM_BACK", right) == attacked);
        drag(view("CAM_FRONT"), {view("CAM_FRONT")->rect().center(), {20, 80}});
        QCOMPARE(colourAt("CAM_BACK", left), attacked);
        QCOMPARE(selection().share(), 1);

        press(Qt::ALT | Qt::Key_4);
        type("gain", "10");
        QCOMPARE(colourAt("CAM_BACK", left), QColor(48, 208, 208));
        press(Qt::ALT | Qt::Key_5);
        type("opacity", "100");
        QCOMPARE(colourAt("CAM_BACK", left).rgb(), coloursOf(ColourMap::Inferno).last());
        QCOMPARE(scale(), "|local mean change|, from 0 to 8/255");
    }

    void cleanPixelsNeverStandInForAttackedOnes() {
        openTestModel("segmenter", Reddish);
        click("predictions");
        const auto isBlankIn = [this](const QString &because) {
            return std::ranges::all_of(std::array{Qt::Key_2, Qt::Key_3, Qt::Key_4}, [&](Qt::Key layer) {
                press(Qt::ALT | layer);
                return colourAt("CAM_BACK", {56, 8}).value() < 70 &&
                       view("CAM_BACK")->accessibleDescription().contains(because);
            });
        };
        attack(3);
        press(Qt::Key_Comma);
        QVERIFY(isBlankIn("Ctrl+B rebuilds"));
        startEndlessRun();
        QTRY_VERIFY_WITH_TIMEOUT(run().preview && run().preview->pixels != run().job.frame.pixels, Patience);
        press(Qt::ALT | Qt::Key_2);
        QVERIFY(colourAt("CAM_BACK", {56, 8}) != Reddish);
        QVERIFY(colourAt("CAM_BACK", {56, 8}).value() > 100 && view("CAM_BACK")->accessibleDescription().isEmpty());
        press(Qt::ALT | Qt::Key_4);
        VERIFY_CONTAINS(view("CAM_BACK")->accessibleDescription(), "until the attack ends");
        press(Qt::Key_Escape);
        waitForRuns();
        press(Qt::ALT | Qt::Key_2);
        // Nor while the picture is being made.
        QVERIFY(view("CAM_BACK")->grab().toImage().pixelColor(placeOf("CAM_BACK", {56, 8})) != Reddish);
        QVERIFY(colourAt("CAM_BACK", {56, 8}).value() > 100 && view("CAM_BACK")->accessibleDescription().isEmpty());
    }

    void aResultIsNotDrawnAsItsLastStep() {
        attack(2);
        VERIFY_CONTAINS(scale(), "step 2: |∂ loss");     // No gradient is taken at a result.
        find<LayerBar>()->setLayer(Layer::Perturbation); // With no turn of the event loop, its picture is not made yet.
        QVERIFY(scale().isEmpty());
        picture(view("CAM_FRONT"));
        QVERIFY(scale().startsWith("|local mean change|"));
        press(Qt::Key_Comma);
        QVERIFY(scale().startsWith("step 2: |local mean change|"));
    }

    void gradientRunsNoAttackAndItsSharesAreExact() {
        press(Qt::Key_3);
        dragPixels("CAM_BACK", {{100, 100}, {200, 200}});
        takeGradient();
        QVERIFY(find<QAction>("gradientLayer")->isChecked() && !find<QAction>("exportImages")->isEnabled());
        std::vector<double> sums(6);
        for (size_t index = 0; index < 6; ++index) {
            const Array<float> gradient = resultOf(run()).slice(index);
            for (const float value : gradient.elements())
                sums[index] += std::abs(value);
        }
        QCOMPARE(sums[1], 0);
        QVERIFY(std::ranges::count(resultOf(run()).slice(3).elements(), 0.0F) < 3L * 640 * 200); // The whole view's.
        for (const CameraView *camera : find<CameraGrid>()->views()) {
            if (camera->index() == 1) {
                QCOMPARE(camera->accessibleDescription(), "No gradient taken");
                continue;
            }
            const double percent = 100 * sums[camera->index()] / std::accumulate(sums.begin(), sums.end(), 0.0);
            VERIFY_CONTAINS(camera->accessibleDescription(), "% of gradient");
            QVERIFY(std::abs(camera->accessibleDescription().section('%', 0, 0).toDouble() - percent) <= 0.5);
        }
        hover(view("CAM_FRONT_RIGHT"), {100, 80});
        VERIFY_CONTAINS(textOf("readout"), "no gradient taken");

        press(Qt::CTRL | Qt::Key_T); // The strongest of all pixels may be in the view that was left out.
        waitForRuns();
        QCOMPARE(runOf(2).job.spec.selection.views.size(), 6U);
    }

    void clippingColourMapAndOpacityApplyOnOneScale() {
        const QImage clean = picture(view("CAM_FRONT"));
        takeGradient();
        type("opacity", "100");
        type("clip", "100");
        const float strongest =
            std::abs(std::ranges::max(resultOf(run()).elements(), {}, [](float value) { return std::abs(value); }));
        const auto viewsWithTheTopColour = [&](ColourMap map) {
            return std::ranges::count_if(find<CameraGrid>()->views(), [&](CameraView *camera) {
                const QImage drawn = picture(camera);
                int count = 0;
                for (int y = 0; y < drawn.height(); ++y)
                    count += countAlong(drawn, y, coloursOf(map).last());
                return count > 0;
            });
        };
        QCOMPARE(viewsWithTheTopColour(ColourMap::Inferno), 1);
        VERIFY_CONTAINS(scale(), "∂ loss / ∂ pixel|, pixels 0–1, from 0 to " + QString::number(strongest, 'e', 1));
        type("clip", "90");
        QCOMPARE(viewsWithTheTopColour(ColourMap::Inferno), 6);
        VERIFY_CONTAINS(scale(), "to ≥ ");
        QTest::keyClick(find<QComboBox>("colourMap"), Qt::Key_Down);
        QVERIFY(viewsWithTheTopColour(ColourMap::Viridis) == 6 && viewsWithTheTopColour(ColourMap::Inferno) == 0);
        type("opacity", "0");
        QVERIFY(std::abs(qGray(picture(view("CAM_FRONT")).pixel(150, 60)) - qGray(clean.pixel(150, 60))) <= 1);
    }

    void aGradientOnePixelWideStaysVisibleAndHasItsSign() {
        openTestModel("one-column", Qt::gray, {1600, 900});
        takeGradient();
        type("opacity", "100");
        QVERIFY(view("CAM_FRONT")->scale() < 0.2);
        const int upper = view("CAM_FRONT")->height() * 3 / 10;
        const int lower = view("CAM_FRONT")->height() * 7 / 10;
        QCOMPARE(countAlong(picture(view("CAM_FRONT")), upper, coloursOf(ColourMap::Inferno).last()), 1);

        click("signed");
        const QImage drawn = picture(view("CAM_FRONT"));
        QCOMPARE(countAlong(drawn, upper, coloursOf(ColourMap::Diverging).first()), 1);
        QCOMPARE(countAlong(drawn, lower, coloursOf(ColourMap::Diverging).last()), 1);
        VERIFY_CONTAINS(scale(), "from −");

        attack(1); // A step's coarser heatmap keeps it too.
        QVERIFY(countAlong(picture(view("CAM_FRONT")), upper, coloursOf(ColourMap::Inferno).last()) >= 1);
    }

    void heatmapsMoveWhileARunGoesOn() {
        startEndlessRun();
        for (const Qt::Key layer : {Qt::Key_6, Qt::Key_5}) {
            press(Qt::ALT | layer);
            const QImage before = picture(view("CAM_FRONT"));
            QTRY_VERIFY_WITH_TIMEOUT(picture(view("CAM_FRONT")) != before, Patience);
        }
    }
};

const bool HasLayersTest = addSuite<LayersTest, QApplication>("window/layers");

#include "test_layers.moc"
