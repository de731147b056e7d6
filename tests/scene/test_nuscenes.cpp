#include "core/frame_check.h"
#include "scene/geometry.h"
#include "scene/scene.h"
#include "support.h"

#include <QProcess>
#include <QTemporaryDir>

#include <future>
#include <set>

using namespace blindspot;
namespace fs = std::filesystem;

/// On the synthetic root of synthetic_nuscenes.py.
class NuScenesTest : public QObject {
    Q_OBJECT

    QTemporaryDir original_;
    std::unique_ptr<QTemporaryDir> temporary_;
    fs::path root_;
    fs::path cache_;

    fs::path table(const std::string &name) const { return root_ / "v1.0-mini" / (name + ".json"); }
    fs::path indexFile() const { return fs::directory_iterator(cache_ / "blindspot")->path(); }

    /// Whether the tables had to be read to get at every frame.
    bool indexes() const {
        bool hasReported = false;
        const IndexProgress progress = [&](double) { hasReported = true; };
        const Scene scene(root_, {}, progress);
        for (int frame = 0; frame < 5; ++frame) {
            if (scene.outline(frame, progress).frame.objects.size() != 3)
                throw std::runtime_error("A frame has lost its boxes");
        }
        return hasReported;
    }

private Q_SLOTS:
    void initTestCase() {
        const QString script = SOURCE_ROOT "/tests/scene/synthetic_nuscenes.py";
        QCOMPARE(QProcess::execute(PYTHON, {script, original_.path(), "6000"}), 0);
    }

    void init() {
        temporary_ = std::make_unique<QTemporaryDir>();
        root_ = temporary_->filePath("données").toStdString();
        cache_ = temporary_->filePath("cache").toStdString();
        fs::copy(original_.path().toStdString(), root_, fs::copy_options::recursive);
        qputenv("XDG_CACHE_HOME", cache_.c_str());
    }

    void aKeyframeHasItsOwnImagesPointsAndLabels() {
        const Frame frame = Scene(root_, {}).loadFrame(4);
        QCOMPARE(frame.name, "scene-0010/10k1");
        for (int view = 0; view < 6; ++view)
            QVERIFY(
                std::ranges::equal(frame.pixels.slice(view).elements().first(3), std::array{10 + view * 10, 10, 10}));
        QCOMPARE(frame.points.shape(), (Shape{32, 5}));
        QCOMPARE(frame.points.slice(2).data()[3], 13.0F);
        const auto labels = frame.pointLabels.elements();
        for (const auto &[raw, scored] :
             {std::pair(0, 0), {2, 7}, {9, 1}, {16, 3}, {17, 4}, {24, 11}, {30, 16}, {31, 0}})
            QCOMPARE(labels[raw], scored);
        QCOMPARE(std::set(labels.begin(), labels.end()).size(), 17U);
    }

    void voxelLabelsAreReadHoweverNumPyStoredThem() {
        for (int index = 0; index < 3; ++index) {
            const Array<uint8_t> labels = Scene(root_, {}).loadFrame(index).voxelLabels;
            QCOMPARE(labels.shape(), (Shape{4, 3, 2}));
            for (int at = 0; at < 24; ++at)
                QCOMPARE(labels.data()[at], at == 7 ? IgnoredLabel : at % 18);
        }
    }

    void boxesAreInTheLidarsFrame() {
        const Frame frame = Scene(root_, {}).loadFrame(2);
        const SceneObject &truck = frame.objects.at(1);
        QCOMPARE(truck.category, "vehicle.truck");
        // The lidar is 1 m ahead and 2 m up, with x to the right and y forward.
        const std::array rearRightFoot{-5.2, 9.0, -2.0};
        const std::array frontLeftTop{-7.2, 13.0, 1.0};
        for (size_t axis = 0; axis < 3; ++axis) {
            QVERIFY(std::abs(truck.corners[axis] - rearRightFoot.at(axis)) < 1e-9);
            QVERIFY(std::abs(truck.corners[21 + axis] - frontLeftTop.at(axis)) < 1e-9);
        }
        QVERIFY(std::abs(frame.calibration.lidarToEgo.data()[1] - 1) < 1e-9);
    }

    void boxesAreCutAtTheNearPlane() {
        const Frame frame = Scene(root_, {}).loadFrame(0);
        const Matrix4 front = lidarToImage(frame.calibration, 0);
        QCOMPARE(visibleEdges(frame.objects.at(0), front).size(), 12U);
        QVERIFY(visibleEdges(frame.objects.at(0), lidarToImage(frame.calibration, 3)).empty());
        // The bus stands to the right, half behind the camera. Its rear would come out on the left.
        const auto edges = visibleEdges(frame.objects.at(2), front);
        QCOMPARE(edges.size(), 8U);
        for (const auto &[from, to] : edges)
            QVERIFY(from.x > 50 && to.x > 50);
    }

    void partsThatDoNotFitAreNoticed() {
        const Frame sound = Scene(root_, {}).loadFrame(0);
        QCOMPARE(misfitIn(sound), "");
        const std::vector<std::pair<const char *, std::function<void(Frame &)>>> damages{
            {"calibration", [](Frame &frame) { frame.calibration.lidarToCamera = frame.calibration.lidarToEgo; }},
            {"calibration", [](Frame &frame) { frame.calibration.intrinsics = {}; }},
            {"five values", [](Frame &frame) { frame.points = frame.points.slice(0); }},
            {"its points", [](Frame &frame) { frame.points = {}; }},
            {"axes", [](Frame &frame) { frame.voxelLabels = frame.pointLabels; }},
            {"classes", [](Frame &frame) { frame.viewClasses = {{1}, std::vector{0}}; }},
            {"corners", [](Frame &frame) { frame.objects.back().corners.pop_back(); }},
            {"corners", [](Frame &frame) { frame.objects.back().corners.back() = NAN; }}};
        for (const auto &[cause, damage] : damages) {
            Frame frame = sound;
            damage(frame);
            VERIFY_CONTAINS(QString::fromStdString(misfitIn(frame)), cause);
        }
    }

    void theIndexServesUntilATableChanges() {
        const Frame fresh = Scene(root_, {}).loadFrame(3);
        QVERIFY(!indexes());
        QVERIFY(Scene(root_ / "v1.0-mini/", {}).loadFrame(3) == fresh);
        QTest::qSleep(20); // File times tick coarsely.
        const auto modified = fs::last_write_time(table("scene"));
        writeFile(table("scene"), contentsOf(table("scene")).replace("Rain", "Snow"));
        fs::last_write_time(table("scene"), modified);
        QVERIFY(indexes());
        QVERIFY(Scene(root_, {}).catalogue().sequences.back().description.starts_with("Snow"));
        fs::remove(table("lidarseg"));
        QVERIFY(indexes() && !indexes());
    }

    void aDamagedIndexIsMadeAgain() {
        QVERIFY(indexes());
        const QByteArray sound = contentsOf(indexFile());
        for (const QByteArray &damaged : {QByteArray(), sound.chopped(40), QByteArray(sound).replace("Rain", "Ruin"),
                                          QByteArray(sound).replace("vehicle.bus", "vehicle.bug")}) {
            writeFile(indexFile(), damaged);
            QVERIFY(indexes());
            QVERIFY(!indexes());
        }
    }

    void aCacheThatCannotBeWrittenCostsOnlyTime() {
        writeFile(cache_, "a file where the folder should be");
        QVERIFY(indexes() && indexes());
        VERIFY_CONTAINS(QString::fromStdString(Scene(root_, {}).catalogue().notes.at(0)), "XDG_CACHE_HOME");
    }

    void writersAtOnceLeaveOneSoundIndex() {
        std::vector<std::future<bool>> writers(6);
        std::ranges::generate(writers, [this] { return std::async(std::launch::async, [this] { return indexes(); }); });
        QVERIFY(std::ranges::count_if(writers, [](std::future<bool> &writer) { return writer.get(); }) > 0);
        QVERIFY(!indexes());
        QCOMPARE(std::distance(fs::directory_iterator(cache_ / "blindspot"), {}), 1);
    }

    void progressRisesAndCanCancel() {
        bool wasCancelled = false;
        try {
            const Scene scene(root_, {}, [](double share) {
                if (share > 0.3)
                    throw Cancelled();
            });
        } catch (const Cancelled &) {
            wasCancelled = true;
        }
        QVERIFY(wasCancelled && !fs::exists(cache_));
        std::vector<double> shares;
        const Scene scene(root_, {}, [&](double share) { shares.push_back(share); });
        QVERIFY(std::ranges::is_sorted(shares) && shares.front() < 0.1 && shares.back() == 1);
    }
};

const bool HasNuScenesTest = addSuite<NuScenesTest>("scene/nuscenes");

#include "test_nuscenes.moc"
