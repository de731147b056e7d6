#include "widgets/common/banner.h"
#include "widgets/panels/open_dialog.h"
#include "widgets/prediction/prediction_view.h"
#include "window/driver.h"

#include <QAbstractButton>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMessageBox>
#include <QProcess>

using namespace blindspot;

class FilesTest : public WindowDriver {
    Q_OBJECT

    static int realFrameScript(const QStringList &arguments) {
        return QProcess::execute(PYTHON, QStringList{SOURCE_ROOT "/tests/cli/real_frame.py"} + arguments);
    }

    void save(const QString &name) const {
        press(Qt::CTRL | Qt::Key_S);
        chooseFile(folder->filePath(name));
        QTRY_VERIFY_WITH_TIMEOUT(banner().contains("Added the run"), Patience);
        find<Banner>()->dismiss();
    }

private Q_SLOTS:
    void badFilesGetABannerAndLoseNothing() {
        attack(1);
        const QString scene = QString::fromStdString(run().job.spec.scene);
        openInputs(folder->filePath("<b>gone.pt2"), scene);
        QTRY_VERIFY(banner().contains("<b>gone.pt2' does not exist"));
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

    void savedRunsOpenAsTheyWere() {
        attack(1);
        save("saved.blindspot");
        dragPixels("CAM_FRONT", {{200, 150}, {420, 300}});
        press(Qt::Key_B);
        dragPixels("CAM_BACK", {{200, 150}, {420, 300}});
        press(Qt::Key_V);
        drag(find<PredictionView>("cleanPrediction"), {{30, 10}, {120, 130}});
        type("eps", "4/255");
        attack(3);
        save("saved.blindspot");
        const QImage shown = picture(view("CAM_BACK"));
        const JobSpec spec = run().job.spec;

        closeWindow();
        openWindow();
        press(Qt::CTRL | Qt::SHIFT | Qt::Key_O);
        chooseFile(folder->filePath("saved.blindspot"));
        QTRY_COMPARE(run().steps.size(), 3U);
        QCOMPARE(runOf(1).steps.size(), 1U);
        QVERIFY(selection().selection() == spec.selection && spec.aim && selection().state().aim == spec.aim);
        QCOMPARE(find<QLineEdit>("eps")->text(), "4/255");
        QCOMPARE(picture(view("CAM_BACK")), shown);
        QVERIFY(legendOf("memoryPlot").last().startsWith("Plain autograd"));
        attack(3);
        QVERIFY(resultOf(runOf(3)) == resultOf(runOf(2)));
    }

    void quittingAsksAboutRunsThatWouldBeLost() {
        const auto answer = [&](const QString &text) {
            press(Qt::CTRL | Qt::Key_Q);
            const QPointer<QMessageBox> question = find<QMessageBox>();
            QVERIFY(question && QTest::qWaitForWindowExposed(question));
            for (QAbstractButton *button : question->buttons()) {
                if (button->text().remove('&') == text)
                    QTest::mouseClick(button, Qt::LeftButton);
            }
            QTRY_VERIFY(question.isNull());
        };
        attack(1);
        save("study.blindspot");
        attack(2);
        attack(3);
        answer("Cancel");
        window->activateWindow();
        QVERIFY(window->isVisible() && QTest::qWaitForWindowActive(window.get()));
        answer("Save…");
        QTRY_VERIFY(find<QFileDialog>() != nullptr);
        find<QFileDialog>()->findChild<QLineEdit *>("fileNameEdit")->setText(folder->filePath("study.blindspot"));
        QTest::keyClick(find<QFileDialog>()->findChild<QLineEdit *>("fileNameEdit"), Qt::Key_Return);
        QTRY_VERIFY_WITH_TIMEOUT(window->isHidden(), Patience);

        closeWindow();
        openWindow();
        drop({folder->filePath("study.blindspot")}, find<CameraGrid>());
        QTRY_COMPARE(workspace->queue().runs().size(), 3U);
        QVERIFY(workspace->unsavedRuns().empty());
        startEndlessRun();
        answer("Quit anyway");
        QTRY_VERIFY(window->isHidden());
    }

    void aProjectOfTheFirstFormatOpensInEveryLayer() {
        QVERIFY(QFile::copy(SOURCE_ROOT "/tests/project/format-1.blindspot", folder->filePath("old.blindspot")));
        drop({folder->filePath("old.blindspot")}, find<CameraGrid>());
        QTRY_VERIFY(workspace->shown() != nullptr);
        QList<QImage> drawn;
        for (const Qt::Key layer : {Qt::Key_1, Qt::Key_2, Qt::Key_3, Qt::Key_4, Qt::Key_5, Qt::Key_6}) {
            press(Qt::ALT | layer);
            QVERIFY(!drawn.contains(picture(view("CAM_BACK"))));
            drawn += picture(view("CAM_BACK"));
        }
        QVERIFY(banner().isEmpty());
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

QTEST_MAIN(FilesTest)
#include "test_files.moc"
