#include "core/text.h"
#include "support.h"
#include "widgets/banner.h"
#include "widgets/camera_grid.h"
#include "widgets/camera_view.h"
#include "widgets/open_dialog.h"
#include "widgets/plots.h"
#include "widgets/prediction_view.h"
#include "widgets/theme.h"
#include "window/main_window.h"

#include <QFileDialog>
#include <QProcess>
#include <QTemporaryDir>
#include <qcustomplot.h>

#include <csignal>

using namespace blindspot;

/// Drives the real window, and through it the real worker, with the mouse and the keyboard.
class WindowTest : public QObject {
    Q_OBJECT

    static constexpr int Patience = 120000;

    std::unique_ptr<QTemporaryDir> folder_;
    std::unique_ptr<Workspace> workspace_;
    std::unique_ptr<MainWindow> window_;

    template <class Widget> Widget *find(const QString &name = {}) const { return window_->findChild<Widget *>(name); }
    const Run &run() const { return workspace_->run(); }
    const Selection &selection() const { return find<CameraGrid>()->selection(); }
    QString banner() const { return find<Banner>()->isVisible() ? find<Banner>()->text() : QString(); }
    QString status() const { return find<QLabel>("status")->text(); }
    bool endedAs(Outcome outcome) const { return run().ended && run().ended->outcome == outcome; }
    QImage picture(const char *camera) const { return find<CameraView>(camera)->grab().toImage(); }
    template <class Plot> int pointsOn() const {
        return find<Plot>()->template findChild<QCustomPlot *>()->graph(0)->dataCount();
    }

    QPushButton *button(const QString &text) const {
        const auto buttons = window_->findChildren<QPushButton *>();
        return *std::ranges::find(buttons, text, &QPushButton::text);
    }

    void click(const QString &text) const { QTest::mouseClick(button(text), Qt::LeftButton); }

    static void type(QWidget *field, const QString &text) {
        QTest::keyClick(field, Qt::Key_A, Qt::ControlModifier);
        QTest::keyClicks(field, text);
    }

    /// Between two points given in image pixels.
    void drag(const char *camera, QPointF from, QPointF to) const {
        auto *view = find<CameraView>(camera);
        QTest::mousePress(view, Qt::LeftButton, {}, view->imageTransform().map(from).toPoint());
        QTest::mouseMove(view, view->imageTransform().map((from + to) / 2).toPoint());
        QTest::mouseRelease(view, Qt::LeftButton, {}, view->imageTransform().map(to).toPoint());
    }

    void runToTheEnd(int steps) const {
        type(find<QSpinBox>("steps"), QString::number(steps));
        click("Run");
        QVERIFY(!button("Run")->isEnabled());
        QTRY_VERIFY_WITH_TIMEOUT(button("Run")->isEnabled(), Patience);
        QVERIFY2(endedAs(Outcome::Finished) && std::ssize(run().steps) == steps, qPrintable(banner()));
    }

    void startEndlessRun() const {
        type(find<QSpinBox>("steps"), "100000");
        click("Run");
        QTRY_VERIFY_WITH_TIMEOUT(status().contains("left"), Patience);
    }

    void openInputs(const QString &model, const QString &scene) const {
        click("Open…");
        auto *dialog = find<OpenDialog>();
        type(dialog->findChild<QLineEdit *>("model"), model);
        type(dialog->findChild<QLineEdit *>("scene"), scene);
        QTest::keyClick(dialog, Qt::Key_Return);
        QTRY_VERIFY(find<OpenDialog>() == nullptr);
    }

    void chooseFile(const char *action, const QString &path) const {
        QTRY_VERIFY(find<QAction>(action)->isEnabled());
        find<QAction>(action)->trigger();
        auto *name = find<QFileDialog>()->findChild<QLineEdit *>("fileNameEdit");
        name->setText(path);
        QTest::keyClick(name, Qt::Key_Return);
        QTRY_VERIFY(find<QFileDialog>() == nullptr);
    }

    static int realFrameScript(const QStringList &arguments) {
        return QProcess::execute(PYTHON, QStringList{SOURCE_ROOT "/tests/cli/real_frame.py"} + arguments);
    }

private Q_SLOTS:
    static void initTestCase() {
        QCoreApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
        applyTheme(Theme::Dark);
    }

    void init() {
        folder_ = std::make_unique<QTemporaryDir>();
        workspace_ = std::make_unique<Workspace>();
        window_ = std::make_unique<MainWindow>(*workspace_);
        window_->show();
        QVERIFY(QTest::qWaitForWindowExposed(window_.get()));
        workspace_->openInputs({});
        QTRY_COMPARE_WITH_TIMEOUT(status(), "Ready", Patience);
    }

    void cleanup() {
        window_.reset();
        workspace_.reset();
    }

    void opensOnTheDemoWithViewsAroundTheCar() {
        const auto place = [&](const char *camera) { return find<CameraView>(camera)->geometry(); };
        for (const auto &row : {std::array{"CAM_FRONT_LEFT", "CAM_FRONT", "CAM_FRONT_RIGHT"},
                                std::array{"CAM_BACK_LEFT", "CAM_BACK", "CAM_BACK_RIGHT"}}) {
            QVERIFY(place(row[0]).right() < place(row[1]).left() && place(row[1]).right() < place(row[2]).left());
            QVERIFY(place(row[0]).top() == place(row[1]).top() && place(row[1]).top() == place(row[2]).top());
        }
        QVERIFY(place("CAM_FRONT").bottom() < place("CAM_BACK").top());
        VERIFY_CONTAINS(find<QLabel>("note")->text(), "Synthetic");
        QCOMPARE(find<PredictionView>("cleanPrediction")->classes().shape(), (Shape{1, 128, 128}));
        QCOMPARE(selection().views.size(), 6U);
    }

    void theMouseSelects() {
        QTest::mouseClick(find<CameraView>("CAM_BACK"), Qt::LeftButton);
        QTest::mouseClick(find<CameraView>("CAM_BACK_LEFT")->findChild<QCheckBox *>(), Qt::LeftButton);
        QVERIFY(selection().views.size() == 4 && !selection().touches("CAM_BACK") &&
                !selection().touches("CAM_BACK_LEFT"));
        click("None");
        QVERIFY(!button("Run")->isEnabled());

        drag("CAM_FRONT", {500, 300}, {-80, -80}); // Backwards, and out of the image.
        QCOMPARE(selection().regions.size(), 1U);
        const Region region = selection().regions.front();
        QVERIFY(region.x == 0 && region.y == 0 && std::abs(region.width - 500) <= 2 &&
                std::abs(region.height - 300) <= 2);
        QVERIFY(button("Run")->isEnabled());
        QTest::mouseClick(find<CameraView>("CAM_FRONT"), Qt::LeftButton);
        QCOMPARE(selection(), (Selection{{}, {region}}));
        QTest::mouseClick(find<CameraView>("CAM_FRONT"), Qt::RightButton);
        QVERIFY(selection().empty());
    }

    void anAttackChangesExactlyWhatWasSelected() {
        click("None");
        QTest::mouseClick(find<CameraView>("CAM_BACK"), Qt::LeftButton);
        drag("CAM_FRONT", {200, 150}, {420, 300});
        runToTheEnd(4);
        const Run &finished = run();
        if (!finished.result || !finished.result->prediction || !finished.clean)
            QFAIL("the run has no result");
        for (size_t view = 0; view < 6; ++view) {
            const Array<uint8_t> mask =
                selectionMask(selection(), finished.job.frame, finished.job.frame.cameras[view]);
            const Array<float> green = finished.result->values.slice(view).slice(1);
            int64_t missed = 0;
            for (size_t pixel = 0; pixel < mask.elements().size(); ++pixel) {
                QVERIFY(mask.data()[pixel] == 1 || green.data()[pixel] == 0);
                missed += mask.data()[pixel] == 1 && green.data()[pixel] == 0 ? 1 : 0;
            }
            QVERIFY(missed * 20 <= std::ranges::count(mask.elements(), 1)); // White cannot get brighter.
        }
        QVERIFY(finished.result->prediction->loss > 2 * finished.clean->loss);
        QCOMPARE(pointsOn<LossPlot>(), 5);
        QVERIFY(!std::ranges::equal(find<PredictionView>("attackedPrediction")->classes().elements(),
                                    find<PredictionView>("cleanPrediction")->classes().elements()));
        QTRY_VERIFY(!workspace_->attackedPixels().empty());
        click("Clean");
        const QImage cleanBack = picture("CAM_BACK");
        const QImage cleanSide = picture("CAM_BACK_LEFT");
        click("Attacked");
        QVERIFY(picture("CAM_BACK") != cleanBack && picture("CAM_BACK_LEFT") == cleanSide);
    }

    void curvesAndHeatmapsMoveUntilCancelled() {
        startEndlessRun();
        for (const char *layer : {"Gradient", "Perturbation"}) {
            click(layer);
            const QImage before = picture("CAM_FRONT");
            const int losses = pointsOn<LossPlot>();
            const int samples = pointsOn<MemoryPlot>();
            QTRY_VERIFY_WITH_TIMEOUT(pointsOn<LossPlot>() > losses && pointsOn<MemoryPlot>() > samples, Patience);
            QVERIFY(picture("CAM_FRONT") != before);
        }
        VERIFY_CONTAINS(status(), "left");
        QCOMPARE(find<MemoryPlot>()->findChild<QLabel *>()->text(), "CPU memory");
        QVERIFY(run().memory.back().totalBytes > run().memory.back().tensorBytes &&
                run().memory.back().tensorBytes > MiB);
        QTest::mouseClick(find<CameraView>("CAM_BACK"), Qt::LeftButton);
        QCOMPARE(selection().views.size(), 6U);

        const auto worker = static_cast<pid_t>(workspace_->workerProcessId());
        click("Cancel");
        QCOMPARE(status(), "Cancelling");
        QTRY_VERIFY_WITH_TIMEOUT(status().startsWith("Cancelled after"), Patience);
        QVERIFY(endedAs(Outcome::Cancelled) && run().result && banner().isEmpty());
        QCOMPARE(kill(worker, 0), -1);
        runToTheEnd(1);
    }

    void cancellingAtOnceKeepsTheRunBefore() {
        runToTheEnd(2);
        click("Run");
        click("Cancel");
        QTRY_VERIFY_WITH_TIMEOUT(button("Run")->isEnabled(), Patience);
        QVERIFY(endedAs(Outcome::Finished) && run().steps.size() == 2);
    }

    void worksOnWhileTheWorkerHangs() {
        startEndlessRun();
        QCOMPARE(kill(static_cast<pid_t>(workspace_->workerProcessId()), SIGSTOP), 0);
        const QImage gradient = picture("CAM_FRONT");
        click("Clean");
        QVERIFY(picture("CAM_FRONT") != gradient);
        click("Cancel");
        click("Cancel");
        QTRY_VERIFY_WITH_TIMEOUT(endedAs(Outcome::Cancelled), Patience);
    }

    void outlivesItsWorkerAndSaysWhy() {
        for (const auto &[signal, cause] : {std::pair(SIGKILL, "out of memory"), std::pair(SIGSEGV, "signal 11")}) {
            startEndlessRun();
            QCOMPARE(kill(static_cast<pid_t>(workspace_->workerProcessId()), signal), 0);
            QTRY_VERIFY_WITH_TIMEOUT(button("Run")->isEnabled(), Patience);
            VERIFY_CONTAINS(banner(), cause);
            QVERIFY(endedAs(Outcome::Failed) && !run().steps.empty());
            runToTheEnd(1);
            QVERIFY(banner().isEmpty());
            QTRY_COMPARE(pointsOn<LossPlot>(), 2);
        }
    }

    void badSettingsGetABannerAndLoseNothing() {
        runToTheEnd(1);
        type(find<QLineEdit>("eps"), "8");
        click("Run");
        VERIFY_CONTAINS(banner(), "did you mean 8/255");
        type(find<QLineEdit>("eps"), "8/255");
        type(find<QLineEdit>("budget"), "10MiB");
        click("Run");
        QTRY_VERIFY_WITH_TIMEOUT(banner().contains("No plan fits"), Patience);
        QVERIFY(endedAs(Outcome::Finished) && run().result);
        click("Dismiss");
        QVERIFY(banner().isEmpty());
    }

    void badFilesGetABannerAndLoseNothing() {
        runToTheEnd(1);
        const QString scene = QString::fromStdString(run().job.spec.scene);
        openInputs(folder_->filePath("<b>gone.pt2"), scene);
        QTRY_VERIFY(banner().contains("<b>gone.pt2' does not exist"));
        QCOMPARE(find<Banner>()->findChild<QLabel *>()->textFormat(), Qt::PlainText);
        openInputs(TEST_MODELS "/checkpoint.pth", scene);
        QTRY_VERIFY_WITH_TIMEOUT(banner().contains("checkpoint from torch.save"), Patience);
        QVERIFY(run().result);
        QTRY_VERIFY(button("Run")->isEnabled());
        runToTheEnd(2);
    }

    void theSelectionCarriesOverToAnotherFrame() {
        QTest::mouseClick(find<CameraView>("CAM_BACK"), Qt::LeftButton);
        const QImage before = picture("CAM_FRONT");
        QTest::keyClick(find<QSpinBox>("frame"), Qt::Key_Up);
        QTRY_VERIFY_WITH_TIMEOUT(run().job.spec.frame == 1 && run().clean, Patience);
        QVERIFY(picture("CAM_FRONT") != before && selection().views.size() == 5);
    }

    void aDeviceThatFailedDoesNotBlockOtherFrames() {
        type(find<QLineEdit>("device"), "cuda:63");
        click("Run");
        QTRY_VERIFY_WITH_TIMEOUT(banner().contains("cannot be used"), Patience);
        QTRY_VERIFY(find<QSpinBox>("frame")->isEnabled());
        QTest::keyClick(find<QSpinBox>("frame"), Qt::Key_Up);
        QTRY_VERIFY_WITH_TIMEOUT(run().job.spec.frame == 1 && run().clean, Patience);
    }

    void aSavedRunOpensAsItWas() {
        drag("CAM_FRONT", {200, 150}, {420, 300});
        type(find<QLineEdit>("eps"), "4/255");
        runToTheEnd(3);
        const QImage shown = picture("CAM_FRONT");
        const Selection selected = selection();
        chooseFile("saveRun", folder_->filePath("saved.blindspot"));
        QTRY_VERIFY_WITH_TIMEOUT(banner().contains("Added the run"), Patience);

        type(find<QLineEdit>("eps"), "1/255");
        click("All");
        runToTheEnd(1);
        chooseFile("openProject", folder_->filePath("saved.blindspot"));
        QTRY_COMPARE(pointsOn<LossPlot>(), 4);
        QCOMPARE(selection(), selected);
        QCOMPARE(find<QLineEdit>("eps")->text(), "4/255");
        QTRY_COMPARE(picture("CAM_FRONT"), shown);
    }

    void foolsAPretrainedModelOnARealFrame() {
        const QString model = folder_->filePath("resnet18.pt2");
        const QString scene = qEnvironmentVariable("BLINDSPOT_TEST_DATA") + "/folder-0003";
        if (!QFileInfo::exists(scene))
            QSKIP("BLINDSPOT_TEST_DATA does not name the real frames.");
        QCOMPARE(realFrameScript({"export", model}), 0);
        openInputs(model, scene);
        QTRY_VERIFY_WITH_TIMEOUT(run().job.frame.width() == 1600 && run().clean, Patience);
        runToTheEnd(3);
        QVERIFY(QDir(folder_->path()).mkdir("images"));
        chooseFile("exportImages", folder_->filePath("images"));
        QTRY_VERIFY_WITH_TIMEOUT(banner().contains("Wrote the attacked images"), Patience);
        QCOMPARE(realFrameScript({"confirm", scene, folder_->filePath("images")}), 0);
    }
};

QTEST_MAIN(WindowTest)
#include "test_window.moc"
