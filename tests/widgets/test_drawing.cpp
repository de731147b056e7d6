#include "core/selection.h"
#include "support.h"
#include "widgets/views/colour_maps.h"
#include "widgets/views/pyramid.h"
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

private Q_SLOTS:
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

QTEST_GUILESS_MAIN(DrawingTest)
#include "test_drawing.moc"
