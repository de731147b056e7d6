#include "core/card.h"
#include "scene/image_file.h"
#include "scene/image_header.h"
#include "scene/scene.h"
#include "support.h"

#include <QProcess>
#include <QTemporaryDir>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

using namespace blindspot;
namespace fs = std::filesystem;

namespace {

void writeImage(const fs::path &path, const cv::Mat &image) {
    fs::create_directories(path.parent_path());
    QVERIFY(cv::imwrite(path.string(), image));
}

/// Plain images whose red is 40 times their place in `names`.
void writeViews(const fs::path &folder, const std::vector<std::string> &names) {
    for (double red = 0; const std::string &name : names) {
        writeImage(folder / name, cv::Mat(16, 24, CV_8UC3, cv::Scalar(0, 0, red)));
        red += 40;
    }
}

void writeRig(const fs::path &folder, const std::string &extension = ".png") {
    std::vector<std::string> names = Card().cameras;
    for (std::string &name : names)
        name += extension;
    writeViews(folder, names);
}

Frame load(const fs::path &folder, int frame = 0) { return Scene(folder, {}).loadFrame(frame); }

Card cardOf(std::vector<std::string> cameras) { return {.cameras = std::move(cameras), .namesCameras = true}; }

std::vector<int> redsOf(const Frame &frame) {
    std::vector<int> reds(frame.cameras.size());
    for (size_t view = 0; view < reds.size(); ++view)
        reds[view] = frame.pixels.slice(view).data()[0];
    return reds;
}

using Names = std::vector<std::string>;

} // namespace

class SceneTest : public QObject {
    Q_OBJECT

    std::unique_ptr<QTemporaryDir> temporary_;
    fs::path folder_;
    QTemporaryDir encoded_;

    fs::path encoded(const QString &name) const { return encoded_.filePath(name).toStdString(); }

private Q_SLOTS:
    void initTestCase() {
        QCOMPARE(QProcess::execute(PYTHON, {SOURCE_ROOT "/tests/scene/encoded_images.py", encoded_.path()}), 0);
    }

    void init() {
        temporary_ = std::make_unique<QTemporaryDir>();
        folder_ = fs::path(temporary_->path().toStdString()) / "Straße 1";
    }

    void findsCamerasHoweverTheyAreSpelt() {
        writeViews(folder_, {"front.PNG", "n015-2018+0800__CAM_FRONT_RIGHT__1532.bmp", "front-left.tiff", "CamRear.png",
                             "cam back left.png", "CAM_BACK_RIGHT.png"});
        writeViews(folder_, {"CAM_BACK_RIGHT_mask.png", "overview.png"});
        writeFile(folder_ / "._front.png", "left by macOS");
        writeFile(folder_ / "CAM_FRONT.txt", "notes");
        const Frame frame = load(folder_);
        QCOMPARE(frame.pixels.shape(), (Shape{6, 16, 24, 3}));
        for (size_t view = 0; view < 6; ++view)
            QCOMPARE(size_t{frame.pixels.slice(view).data()[0]}, 40 * view);
    }

    void readsGreyAlphaAndSixteenBits() {
        writeRig(folder_);
        writeImage(folder_ / "CAM_FRONT.png", cv::Mat(16, 24, CV_16UC1, cv::Scalar(77 * 257)));
        writeImage(folder_ / "CAM_FRONT_RIGHT.png", cv::Mat(16, 24, CV_8UC4, cv::Scalar(1, 2, 3, 255)));
        const Frame frame = load(folder_);
        QVERIFY(std::ranges::equal(frame.pixels.slice(0).elements().first(3), std::array{77, 77, 77}));
        QVERIFY(std::ranges::equal(frame.pixels.slice(1).elements().first(3), std::array{3, 2, 1}));
    }

    void everyEncodingGivesItsPictureOrTheCause_data() {
        QTest::addColumn<QString>("outcome");
        for (const QFileInfo &file : QDir(encoded_.path()).entryInfoList({"*.expected", "*.refusal"}))
            QTest::newRow(qPrintable(file.completeBaseName())) << file.fileName();
    }

    void everyEncodingGivesItsPictureOrTheCause() {
        QFETCH(const QString, outcome);
        const fs::path file = encoded(QTest::currentDataTag());
        if (outcome.endsWith(".refusal")) {
            VERIFY_CONTAINS(refusalOf([&] { load(file); }), contentsOf(encoded(outcome)));
            return;
        }
        cv::Mat expected;
        cv::cvtColor(cv::imread(encoded(outcome)), expected, cv::COLOR_BGR2RGB);
        Frame frame;
        QCOMPARE(refusalOf([&] { frame = load(file); }), refusalOf([] {}));
        QCOMPARE(frame.pixels.shape(), (Shape{1, expected.rows, expected.cols, 3}));
        std::vector pixels(frame.pixels.elements().begin(), frame.pixels.elements().end());
        // Two JPEG decoders may round differently.
        QVERIFY(cv::norm(cv::Mat(expected.size(), CV_8UC3, pixels.data()), expected, cv::NORM_INF) <=
                (file.extension() == ".jpg" ? 2 : 0));
    }

    void aCalibratedImageStaysAsItsIntrinsicsDescribeIt() {
        const auto pixelsOf = [&](const QString &name, const std::vector<std::array<int, 2>> &sizes) {
            return withPixels({.frame = {.cameras = {"a"}}, .images = {encoded(name)}, .calibratedSizes = sizes})
                .pixels;
        };
        for (const QString extension : {".jpg", ".png", ".tif", ".webp"}) {
            const Array<uint8_t> stored = pixelsOf("turn-1" + extension, {});
            QVERIFY(pixelsOf("turn-3" + extension, {{14, 10}}) == stored);
            QVERIFY(pixelsOf("turn-6" + extension, {{28, 20}}) == stored);
            QVERIFY(pixelsOf("turn-6" + extension, {{0, 0}}) == stored);
            QCOMPARE(pixelsOf("turn-6" + extension, {{10, 14}}).shape(), (Shape{1, 14, 10, 3}));
        }
    }

    void aMaskIsTurnedAsAPhotographIs() {
        const Array<uint8_t> upright = readMaskImage(encoded("turn-6.png.expected"), 14, 10);
        for (const char *name : {"turn-6.png", "turn-6.tif", "turn-6.webp"})
            QVERIFY2(readMaskImage(encoded(name), 14, 10) == upright, name);
    }

    void noDamageToAHeaderLeadsOutsideTheFile() {
        for (const char *name : {"turn-6.jpg", "turn-6.png", "turn-6.tif", "turn-7.tif", "turn-6.webp"}) {
            const std::string sound = contentsOf(encoded(name)).toStdString();
            for (size_t at = 0; at < sound.size(); ++at) {
                for (std::string bytes : {sound.substr(0, at), std::string(sound).replace(at, 4, 4, '\xFF')}) {
                    try {
                        const int orientation = readImageHeader(bytes).encoding.orientation;
                        QVERIFY(orientation >= 1 && orientation <= 8);
                    } catch (const BadInput &refusal) {
                        QVERIFY(QString(refusal.what()).contains(QRegularExpression("cut short|is not JPEG|limits")));
                    }
                }
            }
        }
    }

    void subfoldersAreFramesInNaturalOrder() {
        writeRig(folder_ / "frame-10");
        writeRig(folder_ / "frame-2");
        fs::create_directory(folder_ / "notes");
        writeImage(folder_ / "frame-10/labels.png", cv::Mat(3, 5, CV_8UC1, cv::Scalar(2)));
        QVERIFY(load(folder_, 0).labels.empty());
        QCOMPARE(load(folder_, 1).labels.shape(), (Shape{3, 5}));
        VERIFY_CONTAINS(refusalOf([&] { load(folder_, 2); }), "--frame 2");
    }

    void frontNeverTakesFrontLeftsImage() {
        writeRig(folder_);
        fs::remove(folder_ / "CAM_FRONT.png");
        VERIFY_CONTAINS(refusalOf([&] { load(folder_); }), "no image for CAM_FRONT;");
    }

    void takesTwoSizesAndRefusesTwoImages() {
        writeRig(folder_);
        writeImage(folder_ / "CAM_BACK.png", cv::Mat(8, 8, CV_8UC3, cv::Scalar()));
        QCOMPARE(load(folder_).imageOf(3).shape(), (Shape{8, 8, 3}));
        QCOMPARE(load(folder_).sizesText(), "24x16 and 8x8");
        writeViews(folder_, {"CAM_BACK.jpg"});
        VERIFY_CONTAINS(refusalOf([&] { load(folder_); }), "more than one image for CAM_BACK ");
    }

    void refusesTornImages() {
        for (const std::string extension : {".jpg", ".png", ".bmp", ".webp", ".tif"}) {
            const fs::path file = folder_ / extension.substr(1) / ("CAM_BACK" + extension);
            writeRig(file.parent_path(), extension);
            writeFile(file, contentsOf(file).chopped(30));
            VERIFY_CONTAINS(refusalOf([&] { load(file.parent_path()); }), file.c_str());
        }
    }

    void aJpegsThumbnailAndTrailerDoNotMislead() {
        writeRig(folder_, ".jpg");
        const fs::path file = folder_ / "CAM_BACK.jpg";
        const QByteArray withThumbnail = contentsOf(file).insert(2, QByteArray("\xFF\xE1\x00\x06\xFF\xD8\xFF\xD9", 8));
        writeFile(file, withThumbnail + "a phone's video");
        QCOMPARE(load(folder_).width(), 24);
        writeFile(file, withThumbnail.chopped(5));
        VERIFY_CONTAINS(refusalOf([&] { load(folder_); }), "cut short");
    }

    void wordsMayRunTogetherOrChangePlaces() {
        writeViews(folder_, {"camfront.png", "FRONTRIGHT.png", "left_front.png", "rear_camera.png", "LeftRear.png",
                             "backright_0001.png", "background.png"});
        QCOMPARE(redsOf(load(folder_)), (std::vector{0, 40, 80, 120, 160, 200}));
    }

    static void headersGiveTheSizeOfEveryFormat() {
        for (const int channels : {1, 3, 4}) {
            for (const char *extension : {".jpg", ".png", ".bmp", ".webp", ".tif"}) {
                for (const int quality : {80, 101}) {
                    std::vector<uint8_t> bytes;
                    cv::imencode(extension, cv::Mat(300, 517, CV_8UC(channels), cv::Scalar::all(99)), bytes,
                                 {cv::IMWRITE_WEBP_QUALITY, quality});
                    std::string file(bytes.begin(), bytes.end());
                    const ImageSize size = readImageHeader(file).size;
                    QVERIFY2(size.width == 517 && size.height == 300, extension);
                }
            }
        }
    }

    void refusesHugeImagesByTheirHeadersAndStrangeOnes() {
        const fs::path file = folder_ / "photo.png";
        writeViews(folder_, {"photo.png"});
        writeFile(file, contentsOf(file).replace(16, 8, QByteArray::fromHex("00004e2000004e20")));
        VERIFY_CONTAINS(refusalOf([&] { load(file); }), "is 20000x20000, and the limits are");
        fs::resize_file(file, 2'000'000'000);
        VERIFY_CONTAINS(refusalOf([&] { load(file); }), "the limit is 1.00 GiB");
        writeFile(file, "GIF89a");
        VERIFY_CONTAINS(refusalOf([&] { load(file); }), "convert it");
    }

    void looseImagesAreFramesOfOneView() {
        writeViews(folder_,
                   {"10.png", "9.jpg", "front door.png", "ski_mask.png", "9_mask.png", "labels.png", ".a.png"});
        writeViews(folder_ / "attacked", {"image.png"});
        writeFile(folder_ / "attacked/delta.npy", "");
        fs::create_directory(folder_ / "album.png");
        const Scene scene(folder_, {});
        QCOMPARE(scene.catalogue().frameNames, (Names{"9.jpg", "10.png", "front door.png", "ski_mask.png"}));
        QCOMPARE(scene.loadFrame(2).cameras, Names{"image"});
        QCOMPARE(redsOf(scene.loadFrame(2)), std::vector{80});
        QCOMPARE(redsOf(load(folder_ / "ski_mask.png")), std::vector{120});
        QVERIFY(scene.isFor(folder_, {.cameras = {"image"}}) && !scene.isFor(folder_, cardOf({"image"})));
    }

    void aCardsCamerasTakeLooseImagesInTurn() {
        writeViews(folder_, {"a.png", "b.png", "c.png", "d.png"});
        const Card stereo = cardOf({"one", "two"});
        QCOMPARE(redsOf(Scene(folder_, stereo).loadFrame(1)), (std::vector{80, 120}));
        writeViews(folder_, {"aa.png"});
        VERIFY_CONTAINS(refusalOf([&] { Scene(folder_, stereo).loadFrame(0); }), "the 5 that it has cannot be dealt");
        writeViews(folder_ / "one", {"CAM_FRONT_1.png", "CAM_FRONT_2.png"});
        QCOMPARE(Scene(folder_ / "one", cardOf({"CAM_FRONT"})).frameCount(), 2);
    }

    void aRigThatLacksCamerasIsNeverTakenForLooseImages() {
        writeViews(folder_ / "few", {"CAM_BACK.png", "a.png", "b.png", "c.png"});
        writeViews(folder_ / "mask", {"CAM_BACK_mask.png"});
        for (const char *rig : {"few", "mask", ""})
            VERIFY_CONTAINS(refusalOf([&] { load(folder_ / rig); }), "no image for CAM_FRONT,");
        for (const Card &card : {cardOf({"one", "two"}), cardOf({"CAM_FRONT"})})
            VERIFY_CONTAINS(refusalOf([&] { Scene(folder_ / "few", card).loadFrame(0); }), "only for other cameras");
    }

    void straysAndExportsLeaveFrameNumbersAlone() {
        for (const char *frame : {"0-export", "front", "next"})
            writeRig(folder_ / frame);
        writeFile(folder_ / "0-export/delta.npy", "");
        writeViews(folder_, {"overview.png", "plots/loss.png"});
        QCOMPARE(Scene(folder_, {}).catalogue().frameNames, (Names{"front", "next"}));
        fs::remove_all(folder_ / "front");
        writeFile(folder_ / "next/delta.npy", "");
        QCOMPARE(Scene(folder_, {}).catalogue().frameNames, (Names{"0-export", "next"}));
    }

    void classFoldersAreNumberedByTheCardOrInSortedOrder() {
        writeViews(folder_, {"tabby_cat/1.png", "Dog/1.png", "Dog/2.png", "eel/1.png", "cover.png"});
        const auto classOf = [&](const Card &card, int frame) {
            const Array<int32_t> classes = Scene(folder_, card).loadFrame(frame).viewClasses;
            return std::vector(classes.elements().begin(), classes.elements().end());
        };
        QCOMPARE(load(folder_, 2).name, "eel/1.png");
        QCOMPARE(classOf({}, 1), std::vector{0});
        QCOMPARE(classOf(cardOf({"one", "two"}), 1), (std::vector{1, 2}));
        const Card named{.output = {.classes = {"fish", "tabby, tabby cat", "bird", "dog"}}};
        QCOMPARE(load(folder_).unmatchedClasses, 3);
        QCOMPARE(Scene(folder_, named).loadFrame(0).unmatchedClasses, 0);
        QCOMPARE(classOf(named, 0), std::vector{3});
        QCOMPARE(classOf(named, 3), std::vector{1});
        QVERIFY(classOf(named, 2).empty() && Scene(folder_, named).outline(2).lacks.at(0).isFault);
    }

    void cameraFoldersAreMatchedByNumberOrByTime() {
        const Card stereo = cardOf({"left", "right"});
        writeViews(folder_, {"Left/1.png", "Left/2.png", "Left/3.png", "right/3.png", "right/1.png", "right/logo.png"});
        QCOMPARE(redsOf(Scene(folder_, stereo).loadFrame(2)), (std::vector{80, 120}));
        VERIFY_CONTAINS(refusalOf([&] { Scene(folder_, stereo).loadFrame(1); }), "no image for right;");
        writeViews(folder_, {"Left/1700000000000.png", "right/1700000000040.png", "Left/1700000000083.png",
                             "right/1700000000123.png", "Left/1 (copy).png"});
        QCOMPARE(redsOf(Scene(folder_, stereo).loadFrame(4)), (std::vector{80, 120}));
        VERIFY_CONTAINS(refusalOf([&] { Scene(folder_, stereo).loadFrame(0); }), "more than one image for left");
        VERIFY_CONTAINS(refusalOf([&] { Scene(folder_, cardOf({"left", "top"})).loadFrame(0); }), "none for top");
    }
};

const bool HasSceneTest = addSuite<SceneTest>("scene/scene");

#include "core/errors.h"
#include "test_scene.moc"
#include <QRegularExpression>
