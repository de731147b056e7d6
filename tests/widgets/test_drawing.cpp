#include "core/selection.h"
#include "support.h"
#include "widgets/common/colour_maps.h"
#include "widgets/common/pyramid.h"
#include "widgets/prediction/changes.h"
#include "widgets/prediction/class_rows.h"
#include "widgets/views/rig_layout.h"

#include <QColorSpace>
#include <QRandomGenerator>

using namespace blindspot;

class DrawingTest : public QObject {
    Q_OBJECT

    static double lightnessOf(QRgb colour) {
        const QColor linear =
            QColorSpace(QColorSpace::SRgb).transformationToColorSpace(QColorSpace::SRgbLinear).map(QColor(colour));
        return 116 * std::cbrt(0.2126 * linear.redF() + 0.7152 * linear.greenF() + 0.0722 * linear.blueF()) - 16;
    }

    static Prediction mapOf(Shape shape, std::vector<int32_t> classes) {
        return {.classes = {std::move(shape), std::move(classes)}};
    }

private Q_SLOTS:
    static void aCarThatBecameRoadKeepsItsColourAtAnySizeAndADarkClassIsBrightened() {
        const OutputCard card{.colours = {"#4a4e58", "#3d9bf0"}};
        for (size_t car = 0; car < 320; car += 29) {
            std::vector<int32_t> cells(size_t{320} * 320);
            const Prediction road = mapOf({1, 320, 320}, cells);
            cells[car * 321] = 1;
            const Prediction withCar = mapOf({1, 320, 320}, cells);
            const auto brightest = [&](const Prediction &clean, const Prediction &attacked) {
                const QImage image =
                    changedImage(changedMap(clean, attacked, 0, {.emptyClass = -1}), flatMap(clean, 0), card, {93, 93});
                return QColor(
                    std::ranges::max(std::span(reinterpret_cast<const QRgb *>(image.bits()), size_t{93} * 93)));
            };
            QCOMPARE(brightest(withCar, road), QColor("#3d9bf0"));
            QVERIFY(brightest(road, withCar).value() > 150 && brightest(road, road).value() < 60);
        }
    }

    // From the ground up, with air (0), road (1), car (2) and tree (3).
    static void aVolumeFromAboveShowsWhatChangedUnderSomethingElse() {
        const Prediction clean = mapOf({1, 1, 4, 3}, {1, 2, 3, 1, 2, 0, 1, 0, 0, 1, 2, 3});
        const Prediction attacked = mapOf({1, 1, 4, 3}, {1, 0, 3, 1, 0, 3, 1, 2, 0, 1, 2, 3});
        QVERIFY(std::ranges::equal(changedMap(clean, attacked, 0, {}).elements(), std::array{2, 2, 2, NoClass}));
        QVERIFY(std::ranges::equal(changedMap(clean, attacked, 0, {.height = 2}).elements(),
                                   std::array{NoClass, 3, NoClass, NoClass}));
        const Prediction counted{.figures = {{figure::ChangedShare, 0.01}},
                                 .classCells = {{2}, std::vector<int32_t>{990, 10}},
                                 .classKept = {{2}, std::vector<int32_t>{980, 10}}};
        QCOMPARE(changeText(counted, {.emptyClass = 0}), "50% of occupied");
    }

    static void aLossThatAThinnedMapMissesIsNamed() {
        Prediction clean = mapOf({1, 1, 3}, {0, 1, 2});
        Prediction attacked = mapOf({1, 1, 3}, {0, 0, 2});
        clean.classCells = {{3}, std::vector<int32_t>{50, 20, 5}};
        attacked.classKept = {{3}, std::vector<int32_t>{50, 0, 4}};
        QCOMPARE(undrawnLosses(clean, attacked, -1), std::vector{2});
    }

    // Query 2 takes over query 0's car, and query 1's car moves away. Class 1 is "no object".
    static void boxesAreMatchedByPlaceAndNotByQuery() {
        const auto boxesAt = [](std::vector<int32_t> classes, std::array<float, 3> centres) {
            Prediction found = mapOf({1, 3}, std::move(classes));
            std::vector<float> numbers;
            for (const float x : centres)
                numbers.insert(numbers.end(), {x, 0.5, 0.1F, 0.1F});
            found.boxes = {{1, 3, 4}, std::move(numbers)};
            found.classCells = {{2}, std::vector<int32_t>{2, 1}};
            return found;
        };
        const Prediction clean = boxesAt({0, 0, 1}, {0.2F, 0.5F, 0.9F});
        const Prediction attacked = boxesAt({1, 0, 0}, {0.2F, 0.7F, 0.21F});
        QCOMPARE(changedBoxes(clean, attacked).isLost, (std::vector{false, true, false}));
        QCOMPARE(changedBoxes(clean, attacked).isGained, (std::vector{false, true, false}));
        QCOMPARE(classFigures(clean, attacked, {}).size(), 1U);
        QCOMPARE(classFigures(clean, attacked, {}).at(0).keptShare, 0.5);
        QCOMPARE(changeText({.figures = {{figure::Boxes, 45}, {figure::BoxesLost, 18}, {figure::BoxesGained, 2}}}, {}),
                 "18 of 61 lost, 2 invented");
    }

    static void rigsOfAnySizeFillTheRoomWithoutOverlap() {
        for (const QSize room : {QSize(900, 340), QSize(1400, 620), QSize(500, 900)}) {
            for (std::vector<std::string> cameras{"a"}; cameras.size() <= 12; cameras.push_back(cameras.back() + "a")) {
                const std::vector<QRect> tiles = layOutRig(cameras, {1600, 900}, room);
                QRegion covered;
                for (const QRect &tile : tiles) {
                    QVERIFY(QRect({}, room).contains(tile) && !covered.intersects(tile));
                    QVERIFY(std::abs(tile.width() * 9 - tile.height() * 16) <= 16);
                    covered += tile;
                }
                QVERIFY(std::ssize(tiles) * tiles[0].width() * tiles[0].height() >
                        room.width() * room.height() * 3 / 10);
            }
        }
    }

    static void camerasAreOrderedByWhereTheyLook() {
        QCOMPARE(readingOrder({"FRONT", "FRONT_LEFT", "FRONT_RIGHT", "SIDE_LEFT", "SIDE_RIGHT"}),
                 (std::vector<size_t>{3, 1, 0, 2, 4}));
        QCOMPARE(readingOrder({"rear", "right", "front", "left"}), (std::vector<size_t>{3, 2, 1, 0}));
    }

    static void noCellIsLostAtAnyScale() {
        QRandomGenerator random(1);
        for (int trial = 0; trial < 500; ++trial) {
            std::vector<uint8_t> cells(size_t{225} * 401);
            cells[random.bounded(static_cast<quint32>(cells.size()))] = 200;
            Pyramid pyramid;
            pyramid.set({{225, 401}, std::move(cells)}, Pooling::Largest);
            const double scale = 0.03 + 2 * std::pow(random.generateDouble(), 2);
            const QTransform toScreen(scale, 0, 0, scale, random.generateDouble(), random.generateDouble());
            const QRect target = toScreen.mapRect(QRectF(0, 0, 401, 225)).toAlignedRect().adjusted(0, 0, 1, 1);
            QCOMPARE(std::ranges::max(pyramid.sample(toScreen, target)), 200);
        }
    }

    static void theDivergingMapIsEvenAndSymmetricInLightness() {
        const QList<QRgb> &colours = coloursOf(ColourMap::Diverging);
        for (int level = 0; level < 256; ++level)
            QVERIFY(std::abs(lightnessOf(colours[level]) - (10 + 64 * std::abs(level / 127.5 - 1))) < 1);
    }

    static void aMaskSurvivesAsRunsAndABadOneIsNoticed() {
        const Frame frame{{"a"}, {{1, 2, 3, 3}, std::vector<uint8_t>(18)}, {}};
        const std::vector<uint8_t> pixels{1, 0, 1, 1, 0, 0};
        const Mask mask = Mask::of("a", pixels);
        QCOMPARE(mask.runs, "0 1 1 2 2");
        QVERIFY(mask.liesInside(frame) &&
                std::ranges::equal(selectionMask({.masks = {mask}}, frame, "a").elements(), pixels));
        for (const char *runs : {"0 7", "3 -1", "1 x", "1  1", "1 99999999999999999999"})
            QVERIFY(!(Mask{"a", runs}.liesInside(frame)));
    }
};

const bool HasDrawingTest = addSuite<DrawingTest>("widgets/drawing");

#include "test_drawing.moc"
