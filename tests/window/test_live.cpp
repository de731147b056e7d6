#include "widgets/panels/live_model_dialog.h"
#include "widgets/panels/open_dialog.h"
#include "window/driver.h"

#include <QFile>
#include <QLineEdit>

using namespace blindspot;

class LiveWindowTest : public WindowDriver {
    Q_OBJECT

private Q_SLOTS:
    void aLiveModelIsAttackedAndItsProjectWaitsToBeGivenItAgain() {
        QVERIFY(QFile::copy(SOURCE_ROOT "/tests/python/live_models.py", pathOf("model.py")));
        QFile source(pathOf("model.py"));
        QVERIFY(source.open(QIODevice::Append));
        source.write("Path(__file__).with_name('ran').touch()\n");
        source.close();

        press(Qt::CTRL | Qt::Key_O);
        auto *open = find<OpenDialog>();
        QVERIFY(comesUp(open) && !find<QLineEdit>("python")->isVisible());
        QTest::keyClicks(find<QLineEdit>("model"), pathOf("model.py:unexportable"));
        QVERIFY(find<QLineEdit>("python")->isVisible());
        QTest::keyClicks(find<QLineEdit>("python"), PYTHON);
        QTest::keyClicks(find<QLineEdit>("scene"), writeScene(Qt::gray, {40, 30}));
        finishDialog(open);
        QTRY_VERIFY2_WITH_TIMEOUT(run().job.spec.model.ends_with(":unexportable") && run().clean, qPrintable(banner()),
                                  Patience);
        attack(3);
        QVERIFY2(endedAs(run(), Outcome::Finished), qPrintable(banner()));
        QVERIFY(finalPrediction(run()).loss > cleanPrediction(run()).loss);
        saveAs("live.blindspot");

        closeWindow();
        QVERIFY(QFile::remove(pathOf("ran")));
        openWindow();
        reopen("live.blindspot");
        waitForBanner("a project never runs code");
        trigger("verify");
        waitForBanner("Give the model again");
        click("run");
        waitForRuns();
        QVERIFY(endedAs(runOf(2), Outcome::BadInput) && !QFile::exists(pathOf("ran")));

        clickRun(0);
        QTRY_COMPARE_WITH_TIMEOUT(workspace->viewer.shownId(), 1, Patience);
        trigger("locateModel");
        auto *give = find<LiveModelDialog>();
        QVERIFY(comesUp(give));
        QTest::keyClicks(give->findChild<QLineEdit *>("python"), PYTHON);
        finishDialog(give);
        trigger("verify");
        waitForBanner("identical");
        QVERIFY(QFile::exists(pathOf("ran")));
    }
};

const bool HasLiveWindowTest = addSuite<LiveWindowTest, QApplication>("window/live");

#include "test_live.moc"
