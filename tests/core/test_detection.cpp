#include "core/detection_metrics.h"
#include "core/nuscenes_matching.h"
#include "core/pose.h"
#include "protocol/codec.h"
#include "support.h"

#include <random>

using namespace blindspot;

/// tests/cli/test_score.py compares the figures with the devkit's.
class DetectionTest : public QObject {
    Q_OBJECT

    /// With many tied scores, and two frames for each number.
    static std::vector<Matches> randomFrames() {
        std::mt19937 random(1); // NOLINT(*-random-generator-seed, cert-msc*)
        std::uniform_real_distribution<double> near(-3, 3);
        std::vector<Matches> frames;
        for (int frame = 0; frame < 12; ++frame) {
            std::vector<WorldBox> found;
            std::vector<WorldBox> truth;
            for (int index = 0; index < 20; ++index) {
                WorldBox box{index % 3, {2.0 * index, 0, 0}, {1, 2, 1}, {1, 0, 0, 0}};
                truth.push_back(box);
                box.centre[1] = near(random);
                box.score = std::round(near(random)) + 4;
                found.push_back(box);
            }
            frames.push_back(matchToTruth(found, truth, {}, frame / 2));
        }
        return frames;
    }

private Q_SLOTS:
    static void classesAreKnownByCardsAndTablesNames() {
        QCOMPARE(detectionClassOf("Traffic cone"), 9);
        QCOMPARE(detectionClassOf("vehicle.bus.bendy"), 3);
        QVERIFY(!detectionClassOf("human.pedestrian.stroller") && !detectionClassOf(""));
    }

    static void aBoxKeepsItsCornersInAWorldThatIsTurnedAnyWay() {
        const Box3d box{{3, -2, 1}, {4, 2, 1.5}, 0.7, {1, 0.5}};
        for (const std::array<double, 4> &turn :
             {std::array{0.9, 0.1, -0.2, 0.3}, {0.1, 0.9, 0.2, 0.3}, {0.1, 0.2, -0.9, 0.3}, {0.1, 0.2, 0.3, 0.9}}) {
            const Array<double> toWorld = rigidTransform({100, 200, 3}, turn);
            const WorldBox moved = inWorld(box, 0, toWorld);
            const std::vector<double> corners = box.corners();
            const Array<double> expected =
                chained(rigidTransform({corners[21], corners[22], corners[23]}, {1}), toWorld);
            const Array<double> actual =
                chained(rigidTransform({moved.size[1] / 2, moved.size[0] / 2, moved.size[2] / 2}, {1}),
                        rigidTransform(moved.centre, moved.rotation));
            for (const int cell : {3, 7, 11})
                QCOMPARE(actual.data()[cell], expected.data()[cell]);
        }
    }

    static void attributesFollowTheClassAndTheSpeed() {
        const Array<double> quarterTurn = rigidTransform({}, {1, 0, 0, 1});
        const auto moved = [&](const char *name, double speed) {
            return inWorld({.velocity = {speed, 0}}, detectionClassOf(name).value_or(-1), quarterTurn);
        };
        QCOMPARE(moved("car", 2).velocity[1], 2.0);
        for (const auto &[name, speed, attribute] : {std::tuple("car", 0.19, "vehicle.parked"),
                                                     {"bus", 0.19, "vehicle.stopped"},
                                                     {"bus", 0.21, "vehicle.moving"},
                                                     {"bicycle", 0.21, "cycle.with_rider"},
                                                     {"pedestrian", 0, "pedestrian.standing"},
                                                     {"barrier", 5, ""}})
            QVERIFY2(AttributeNames.at(moved(name, speed).attribute) == attribute, attribute);
    }

    static void framesGiveTheSameBitsInAnyOrder() {
        std::vector<Matches> frames = randomFrames();
        const DetectionMetrics first = metricsOf(frames);
        QVERIFY(first.figures.at("map") > 0.05);
        for (unsigned seed = 0; seed < 5; ++seed) {
            std::ranges::shuffle(frames, std::mt19937(seed));
            const DetectionMetrics again = metricsOf(frames);
            QVERIFY(again.figures == first.figures && again.byClass.bytes() == first.byClass.bytes());
        }
        frames.pop_back();
        QVERIFY(metricsOf(frames).figures != first.figures);
    }

    static void matchesThatWereReadWithoutArraysGiveNoFigure() {
        std::vector<Matches> frames = randomFrames();
        frames.push_back(matchToTruth({}, {}, {}, 9));
        const Message stored = encode(Event(Result{.curve = {{.clean = {.matches = frames}}}}));
        const auto read = [&](Arrays arrays) {
            return predictionOf(std::get<Result>(decode<Event>(stored, arrays)).curve.front().clean);
        };
        QVERIFY(read(Arrays::Read).figures == metricsOf(frames).figures);
        QVERIFY(!read(Arrays::Skip).has(figure::Map));
    }
};

const bool HasDetectionTest = addSuite<DetectionTest>("core/detection");

#include "test_detection.moc"
