#include "widgets/common/banner.h"
#include "widgets/panels/open_dialog.h"
#include "window/driver.h"

#include <QLabel>
#include <QProcess>

using namespace blindspot;

class FilesTest : public WindowDriver {
    Q_OBJECT

    static int realFrameScript(const QStringList &arguments) {
        return QProcess::execute(PYTHON, QStringList{SOURCE_ROOT "/tests/cli/real_frame.py"} + arguments);
    }

private Q_SLOTS:
    void badFilesGetABannerAndLoseNothing() {
        attack(1);
        const QString scene = QString::fromStdString(run().job.spec.scene);
        openInputs(folder->filePath("<b>gone.pt2"), scene);
        QTRY_VERIFY_WITH_TIMEOUT(banner().contains("<b>gone.pt2' does not exist"), Patience);
        QCOMPARE(find<Banner>()->findChild<QLabel *>()->textFormat(), Qt::PlainText);
        openInputs(TEST_MODELS "/checkpoint.pth", scene);
        QTRY_VERIFY_WITH_TIMEOUT(banner().contains("checkpoint from torch.save"), Patience);
        QVERIFY(run().result);
        attack(2);
        drop({SOURCE_ROOT "/README.md"}, find<QLabel>("cost"));
        QTRY_VERIFY_WITH_TIMEOUT(banner().contains("README.md"), Patience);
        click("remedy");
        QVERIFY(find<OpenDialog>() != nullptr);
    }

    void aProjectOfTheFirstFormatOpensInEveryLayer() {
        QVERIFY(QFile::copy(SOURCE_ROOT "/tests/project/format-1.blindspot", folder->filePath("old.blindspot")));
        drop({folder->filePath("old.blindspot")}, find<CameraGrid>());
        QTRY_VERIFY_WITH_TIMEOUT(workspace->viewer.shown() != nullptr, Patience);
        QList<QImage> drawn;
        for (const Qt::Key layer : {Qt::Key_1, Qt::Key_2, Qt::Key_3, Qt::Key_4, Qt::Key_5, Qt::Key_6}) {
            press(Qt::ALT | layer);
            QVERIFY(!drawn.contains(picture(view("CAM_BACK"))));
            drawn += picture(view("CAM_BACK"));
        }
        QVERIFY(!window->isWindowModified());
    }

    void anUnfinishedSweepOfTheSecondFormatIsKeptAndMadeAgain() {
        std::filesystem::copy(SOURCE_ROOT "/tests/project/study", pathOf("study").toStdString(),
                              std::filesystem::copy_options::recursive);
        writeFile(pathOf("study/model.json").toStdString(), R"({"output": {"class_axis": 1}})");
        reopen("study/format-2.blindspot");
        const RunId old = 4;
        const RunId next = workspace->queue.runs().rbegin()->first + 1;
        const size_t taken = runOf(old).steps.size();
        workspace->viewer.show(old);
        QTRY_VERIFY_WITH_TIMEOUT(workspace->viewer.shown()->id == old, Patience);
        trigger("resume");
        waitForBanner("starts from the first frame");
        waitForRuns();
        waitForDisk();
        const Project stored(pathOf("study/format-2.blindspot").toStdString(), Project::Mode::Read);
        QVERIFY(stored.loadRun(next).hasFinished() && stored.loadRun(next).job.spec.is<task::Sweep>());
        QVERIFY(stored.loadRun(old).steps.size() == taken && !stored.loadRun(old).canResume());
    }

    void foolsAPretrainedModelOnARealFrame() {
        const QString model = folder->filePath("resnet18.pt2");
        const QString scene = qEnvironmentVariable("BLINDSPOT_TEST_DATA") + "/folder-0003";
        if (!QFileInfo::exists(scene))
            QSKIP("BLINDSPOT_TEST_DATA does not name the real frames.");
        QCOMPARE(realFrameScript({"export", model}), 0);
        openInputs(model, scene);
        QTRY_VERIFY_WITH_TIMEOUT(run().job.frame.width() == 1600 && run().clean, Patience);
        attack(3);
        QVERIFY(QDir(folder->path()).mkdir("images"));
        press(Qt::CTRL | Qt::Key_E);
        chooseFile(folder->filePath("images"));
        QTRY_VERIFY_WITH_TIMEOUT(banner().contains("Wrote the attacked images"), Patience);
        QCOMPARE(realFrameScript({"confirm", scene, folder->filePath("images")}), 0);
    }
};

const bool HasFilesTest = addSuite<FilesTest, QApplication>("window/files");

#include "test_files.moc"
