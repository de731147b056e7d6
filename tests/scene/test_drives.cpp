#include "core/card_text.h"
#include "core/pose.h"
#include "scene/image_file.h"
#include "scene/scene.h"
#include "support.h"

#include <QProcess>
#include <QTemporaryDir>

#include <numbers>

using namespace blindspot;
namespace fs = std::filesystem;

/// On the synthetic drives of synthetic_drives.py.
class DrivesTest : public QObject {
    Q_OBJECT

    QTemporaryDir original_;
    std::unique_ptr<QTemporaryDir> temporary_;
    fs::path root_;

    FrameOutline outline(int frame) const {
        const Card card =
            parseCard(R"({"arguments": ["images", "can_bus"], "output": {"kind": "boxes3d", "code": "detr3d"}})");
        return Scene(root_, card).outline(frame);
    }

    std::vector<double> canBusOf(int frame) const { return outline(frame).frame.ego.value_or(EgoState()).canBus; }

    QString faultsOf(int frame) const {
        QString reasons;
        for (const Lack &lack : outline(frame).lacks)
            reasons += lack.isFault ? QString::fromStdString(lack.reason) : "";
        return reasons;
    }

private Q_SLOTS:
    void initTestCase() {
        qputenv("PYTHONPATH", SOURCE_ROOT);
        QCOMPARE(QProcess::execute(PYTHON, {"-m", "tests.scene.synthetic_drives", original_.path()}), 0);
    }

    void init() {
        temporary_ = std::make_unique<QTemporaryDir>();
        root_ = temporary_->filePath("nuscenes").toStdString();
        fs::copy(original_.path().toStdString(), root_, fs::copy_options::recursive);
    }

    void onlyACardThatNeedsThemGetsTheEgoStateAndTrueBoxes() {
        const Frame plain = Scene(root_, {}).outline(6).frame;
        QVERIFY(!plain.ego && !plain.trueBoxes);
        const Frame frame = outline(6).frame; // The second scene's third keyframe.
        const EgoState ego = frame.ego.value_or(EgoState());
        QVERIFY((ego.position == std::array{1408.0, 905.0, 0.0}));
        QCOMPARE(yawOf(ego.rotation), 40 * std::numbers::pi / 180);
        QCOMPARE(ego.seconds, 1.000676);
        const std::vector<WorldBox> boxes = frame.trueBoxes.value_or(std::vector<WorldBox>());
        QCOMPARE(std::ranges::count(boxes, WorldBox::BicycleRack, &WorldBox::label), 2);
        QVERIFY(boxes.size() < frame.objects.size());
        for (const WorldBox &box : boxes) {
            const std::vector<double> &corners = frame.objects.at(box.object).corners;
            const auto middle = [&](int axis) { return (corners[axis] + corners[21 + axis]) / 2; };
            const Array<double> centre =
                chained(rigidTransform({middle(0), middle(1), middle(2)}, {1}), toWorldFrom("lidar", frame));
            QCOMPARE(centre.data()[3], box.centre[0]);
        }
    }

    void theCanBusIsThatOfTheFirstLaterMessageOrElseTheLast() {
        const std::vector<double> expected{2.25, 0.5, 9.75, 0, 0.125, 0.25, 11, 0, 0};
        QCOMPARE(canBusOf(2), expected);
        fs::rename(root_ / "can_bus", root_ / "../can_bus");
        QCOMPARE(canBusOf(6), expected);
        writeFile(root_ / "../can_bus/scene-0103_pose.json",
                  R"([{"utime": 1, "accel": [0, 0, 0], "rotation_rate": [0, 0, 0], "vel": [0, 0, 0]},
                      {"utime": 2, "accel": [1, 2, 3], "rotation_rate": [4, 5, 6], "vel": [7, 8, 9]}])");
        QCOMPARE(canBusOf(2), (std::vector<double>{1, 2, 3, 4, 5, 6, 7, 8, 9}));
    }

    void aMissingCanBusIsAFaultUnlessOnlyOneSceneLacksIt() {
        fs::remove(root_ / "can_bus/scene-0103_pose.json");
        QVERIFY(canBusOf(0).empty() && faultsOf(0).isEmpty());
        writeFile(root_ / "can_bus/scene-0103_pose.json", R"([{"utime": 1}])");
        VERIFY_CONTAINS(faultsOf(0), "row 1 has no finite 'accel'");
        fs::remove_all(root_ / "can_bus");
        VERIFY_CONTAINS(faultsOf(0), "unpack nuScenes' CAN bus expansion");
    }

    void aMapsLabelsLieBesideThoseOfVoxels() {
        const std::vector<uint8_t> png = encodePng({{2, 3, 3}, std::vector<uint8_t>(18, 4)});
        writeFile(root_ / "gts/scene-0103/0103k1/labels.png",
                  {reinterpret_cast<const char *>(png.data()), std::ssize(png)});
        QVERIFY(outline(0).frame.labels.empty());
        QVERIFY(outline(1).frame.labels == Array<uint8_t>({2, 3}, std::vector<uint8_t>(6, 4)));
    }
};

const bool HasDrivesTest = addSuite<DrivesTest>("scene/drives");

#include "test_drives.moc"
