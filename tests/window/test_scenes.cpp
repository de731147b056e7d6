#include "widgets/panels/data_set_dialog.h"
#include "widgets/panels/scene_browser.h"
#include "window/driver.h"

#include <QAbstractButton>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QProcess>
#include <QSpinBox>
#include <QTreeView>

using namespace blindspot;

/// On the synthetic root of synthetic_nuscenes.py, whose car is at (32, 20) of CAM_FRONT, with a truck to its left and
/// a bus to its right.
class ScenesTest : public WindowDriver {
    Q_OBJECT

    QString writeRoot(int sweeps = 0) const {
        qputenv("XDG_CACHE_HOME", pathOf("cache").toUtf8());
        QProcess::execute(PYTHON,
                          {SOURCE_ROOT "/tests/scene/synthetic_nuscenes.py", pathOf("root"), QString::number(sweeps)});
        return pathOf("root");
    }

    bool comesToShow(const QString &frame) const {
        return QTest::qWaitFor([&] { return textOf("frameName") == frame && textOf("status") == "Ready"; }, Patience);
    }

    SceneBrowser *browse() const {
        press(Qt::CTRL | Qt::Key_F);
        auto *browser = find<SceneBrowser>();
        if (!comesUp(browser))
            throw std::runtime_error("Expected the browser");
        return browser;
    }

    /// On images this dark, the models' first class is too far behind for any attack to move the loss.
    void attackInVain() const {
        click("run");
        waitForRuns();
        waitForBanner("no better than random noise");
    }

    QString camerasWithRegions() const {
        QStringList cameras;
        for (const Region &region : selection().selection().regions)
            cameras += QString::fromStdString(region.camera);
        return cameras.join(' ');
    }

private Q_SLOTS:
    void theBrowserFindsAKeyframeByKeysOrMouse() {
        openInputs(TEST_MODELS "/ranker.pt2", writeRoot());
        QVERIFY(comesToShow("scene-0002/02k0"));
        SceneBrowser *browser = browse();
        QTest::keyClicks(browser->focusWidget(), "RAIN nigh");
        QCOMPARE(textOf("found"), "Frames: 2 of 5");
        QTest::keyClick(browser->focusWidget(), Qt::Key_Down);
        QTest::keyClick(browser->focusWidget(), Qt::Key_Down);
        finishDialog(browser);
        QVERIFY(comesToShow("scene-0010/10k1"));
        QCOMPARE(find<QSpinBox>("frame")->value(), 4);
        QCOMPARE(colourAt("CAM_FRONT", {32, 4}), QColor(10, 10, 10));

        browser = browse();
        QCOMPARE(browser->frame(), 4);
        QTest::keyClicks(browser->focusWidget(), "#1x");
        QTest::keyClick(browser->focusWidget(), Qt::Key_Return);
        QVERIFY(browser->isVisible());
        QTest::keyClick(browser->focusWidget(), Qt::Key_Backspace);
        const auto *list = find<QTreeView>("frames");
        const QRect row = list->visualRect(list->model()->index(0, 0, list->model()->index(0, 0)));
        QTest::mouseDClick(browser->windowHandle(), Qt::LeftButton, {}, list->viewport()->mapTo(browser, row.center()));
        QVERIFY(comesToShow("scene-0002/02k1"));
    }

    void aJobOverTrainvalTakesValAndAFrameKeepsItsOwnSplit() {
        const std::filesystem::path root = writeRoot().toStdString();
        std::filesystem::rename(root / "v1.0-mini", root / "v1.0-trainval");
        const std::filesystem::path scenes = root / "v1.0-trainval/scene.json";
        writeFile(scenes, contentsOf(scenes).replace("\"scene-0010", "\"scene-0012").replace("Parked", "Arrival,"));
        openInputs(TEST_MODELS "/ranker.pt2", pathOf("root"));
        QVERIFY(comesToShow("scene-0002/02k0"));
        press(Qt::CTRL | Qt::SHIFT | Qt::Key_W);
        auto *dialog = find<DataSetDialog>();
        QVERIFY(dialog != nullptr && QTest::qWaitForWindowExposed(dialog));
        QCOMPARE(find<QComboBox>("split")->currentText(), "val: 2 frames");
        finishDialog(dialog);
        QTRY_VERIFY_WITH_TIMEOUT(workspace->queue.find(1) != nullptr && runOf(1).hasFinished(), Patience);
        const DataSet set = *runOf(1).job.spec.dataSet();
        QVERIFY(set.first == 3 && set.count == 2 && !set.contentSha256.empty());
        QCOMPARE(runOf(1).job.spec.split, "val");

        saveAs("val.blindspot");
        reopen("val.blindspot");
        attackInVain();
        QCOMPARE(runOf(2).job.spec.split, "train");

        QTRY_VERIFY(find<QAbstractButton>("browse")->isEnabled());
        const SceneBrowser *browser = browse();
        QTest::keyClicks(browser->focusWidget(), "val");
        QCOMPARE(textOf("found"), "Frames: 2 of 5");
        QCOMPARE(find<QTreeView>("frames")->model()->index(0, 2).data().toString(), "val");
    }

    void theBrowserReachesAnyOfTrainvalsFrames() {
        const auto catalogue = std::make_shared<Catalogue>();
        for (int frame = 0; frame < 34000; ++frame)
            catalogue->addFrame("scene-" + std::to_string(frame / 40), "token" + std::to_string(frame) + "x");
        SceneBrowser browser(catalogue, 20001, window.get());
        browser.show();
        QVERIFY(comesUp(&browser));
        const auto *list = find<QTreeView>("frames");
        QVERIFY(list->viewport()->rect().contains(list->visualRect(list->currentIndex()).center()));
        QCOMPARE(browser.frame(), 20001);
        QTest::keyClicks(browser.focusWidget(), "scene-84");
        for (const Qt::Key key : {Qt::Key_Down, Qt::Key_Right, Qt::Key_Down, Qt::Key_Down})
            QTest::keyClick(browser.focusWidget(), key);
        QCOMPARE(browser.frame(), 840 * 40 + 1);
        QTest::keyClicks(browser.focusWidget(), " token33999x");
        QCOMPARE(browser.frame(), 33999);
    }

    void aClickedBoxBecomesARegionInEveryViewThatSeesIt() {
        openTestModel("segmenter", Qt::gray);
        QVERIFY(!find<QAction>("objectTool")->isEnabled());
        openInputs(TEST_MODELS "/ranker.pt2", writeRoot());
        QVERIFY(comesToShow("scene-0002/02k0"));
        const QImage withBoxes = picture(view("CAM_FRONT"));
        press(Qt::Key_X);
        QVERIFY(picture(view("CAM_FRONT")) != withBoxes);
        press(Qt::Key_O);
        QCOMPARE(picture(view("CAM_FRONT")), withBoxes);

        const QImage unpointed = picture(view("CAM_FRONT_LEFT"));
        hover(view("CAM_FRONT"), placeOf("CAM_FRONT", {8, 18}));
        QVERIFY(picture(view("CAM_FRONT_LEFT")) != unpointed);
        doubleClick(view("CAM_FRONT"), placeOf("CAM_FRONT", {8, 18}));
        QCOMPARE(camerasWithRegions(), "CAM_FRONT CAM_FRONT_LEFT");
        QVERIFY(isSelected("CAM_FRONT_LEFT", {57, 18}) && !isSelected("CAM_FRONT", {32, 20}));

        click(view("CAM_FRONT"), placeOf("CAM_FRONT", {32, 20}));
        // 2 m wide and high and 10 m away, before a camera 1.5 m up with a focal length of 48 pixels.
        QVERIFY(selection().selection().regions.at(1) == (Region{"CAM_FRONT", 27, 15, 10, 11}));
        dragPixels("CAM_FRONT", {{32, 20}}, Qt::ControlModifier);
        QVERIFY(!isSelected("CAM_FRONT", {32, 20}) && isSelected("CAM_FRONT", {8, 18}));
        for (int undone = 0; undone < 3; ++undone)
            press(Qt::CTRL | Qt::Key_Z);
        QCOMPARE(selection().share(), 1);

        click(view("CAM_FRONT"), placeOf("CAM_FRONT", {60, 18}));
        QCOMPARE(camerasWithRegions(), "CAM_FRONT CAM_FRONT_RIGHT CAM_BACK");
        QVERIFY(selection().selection().hasWholeView("CAM_BACK_RIGHT"));
        QVERIFY(!isSelected("CAM_FRONT", {48, 18})); // The bus reaches behind the camera.
        attackInVain();
        QCOMPARE(run().job.spec.selection.regions.size(), 3U);

        saveAs("boxes.blindspot");
        reopen("boxes.blindspot");
        QVERIFY(find<QAction>("objectTool")->isEnabled());
        QTRY_VERIFY_WITH_TIMEOUT(find<QAbstractButton>("browse")->isEnabled(), Patience);
    }

    void aPartialDownloadOpensWhereItHasImages() {
        const QString root = writeRoot();
        QDir fronts(root + "/samples/CAM_FRONT");
        for (const QString &image : fronts.entryList({"log+02*"}))
            fronts.remove(image);
        writeFile((root + "/lidarseg/v1.0-mini/10k0-0_lidarseg.bin").toStdString(), "short");
        drop({TEST_MODELS "/ranker.pt2", root + "/v1.0-mini"}, find<CameraGrid>());
        QVERIFY(comesToShow("scene-0010/10k0"));
        VERIFY_CONTAINS(banner(), "5 labels for 32 points");
        press(Qt::ALT | Qt::Key_Left);
        waitForBanner("which is missing");
        QCOMPARE(find<QSpinBox>("frame")->value(), 3);
    }

    void droppedImagesOpenAloneOrAsAFolder() {
        QVERIFY(QFile::copy(TEST_MODELS "/rig-1.pt2", pathOf("cardless.pt2")));
        const QString photos = writeScene(Qt::darkRed, {64, 36}, {"cat", "dog", "fox"});
        drop({pathOf("cardless.pt2"), photos + "/dog.png"}, find<CameraGrid>());
        QTRY_VERIFY_WITH_TIMEOUT(view("image") != nullptr && run().clean, Patience);
        QCOMPARE(workspace->open.inputs().frameCount(), 1);
        drop({photos + "/fox.png"}, view("image"));
        QTRY_VERIFY_WITH_TIMEOUT(run().job.frame.name == "fox.png" && run().clean, Patience);
        drop({photos}, view("image"));
        QVERIFY(comesToShow("cat.png"));
        attackInVain();
        saveAs("photos.blindspot");
        reopen("photos.blindspot");
        QTRY_COMPARE_WITH_TIMEOUT(workspace->open.inputs().frameCount(), 3, Patience);
        SceneBrowser *browser = browse();
        QTest::keyClicks(browser->focusWidget(), "fox");
        finishDialog(browser);
        QVERIFY(comesToShow("fox.png"));
    }

    void indexingShowsProgressAndStopsWhenToldOrOnQuitting() {
        const QString root = writeRoot(2'000'000);
        const auto startIndexing = [&] {
            drop({TEST_MODELS "/ranker.pt2", root}, find<CameraGrid>());
            return QTest::qWaitFor([this] { return textOf("status").startsWith("Indexing the tables"); }, Patience);
        };
        QVERIFY(startIndexing());
        click("stopIndexing");
        QVERIFY(comesToShow("street-0/frame-0"));
        QVERIFY(banner().isEmpty() && find<QAbstractButton>("stopIndexing")->isHidden());
        QVERIFY(startIndexing());
        closeWindow();
        QVERIFY(!QFileInfo::exists(pathOf("cache/blindspot")));
        openWindow();
        QVERIFY(startIndexing());
        QVERIFY(comesToShow("scene-0002/02k0"));
    }
};

const bool HasScenesTest = addSuite<ScenesTest, QApplication>("window/scenes");

#include "test_scenes.moc"
