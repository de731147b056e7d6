#include "core/card.h"
#include "scene/scene.h"
#include "support.h"

#include <QTemporaryDir>
#include <opencv2/imgcodecs.hpp>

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

Frame load(const fs::path &folder, int frame = 0) { return Scene(folder, Card().cameras).loadFrame(frame); }

} // namespace

class SceneTest : public QObject {
    Q_OBJECT

    std::unique_ptr<QTemporaryDir> temporary_;
    fs::path folder_;

private Q_SLOTS:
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

    void refusesTwoImagesOrTwoSizes() {
        writeRig(folder_);
        writeImage(folder_ / "CAM_BACK.png", cv::Mat(8, 8, CV_8UC3, cv::Scalar()));
        VERIFY_CONTAINS(refusalOf([&] { load(folder_); }), "CAM_BACK.png' is 8x8");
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
};

QTEST_GUILESS_MAIN(SceneTest)
#include "test_scene.moc"
