#include "widgets/panels/data_set_dialog.h"
#include "widgets/tables/run_table.h"
#include "widgets/views/run_side.h"
#include "window/known_driver.h"

#include <QFile>
#include <QHeaderView>
#include <QLineEdit>

using namespace blindspot;

class ComparingTest : public KnownDriver {
    Q_OBJECT

    RunTable *runs() const { return find<RunTable>("runTable"); }

    void hideCar(const QString &eps) const {
        type("eps", eps);
        clickRow("objectTable", "car 1");
        clickAttack("vanishIt");
        waitForAnswer();
    }

    void clickInTable(RunId id, Qt::KeyboardModifiers modifiers = {}) const {
        QCoreApplication::processEvents();
        const QPoint at = runs()->visualRect(runs()->indexOf(id, RunModel::Number)).center();
        QTest::mouseClick(window->windowHandle(), Qt::LeftButton, modifiers,
                          runs()->viewport()->mapTo(window.get(), at));
    }

    QList<int> listed() const {
        QList<int> ids;
        for (int row = 0; row < runs()->model()->rowCount(); ++row)
            ids += runs()->model()->index(row, 0).data(RunModel::IdRole).toInt();
        return ids;
    }

    QStringList firstColumnOf(const char *name) const {
        QStringList texts;
        for (const QString &key : table(name)->keys())
            texts += table(name)->indexOf(key).data().toString();
        return texts;
    }

private Q_SLOTS:
    void runsAreSortedFilteredRenamedAndDeletedWithUndo() {
        openKnown("detector");
        for (const char *eps : {"10/255", "2/255", "4/255"})
            hideCar(eps);
        saveWhenIdle("runs.blindspot");
        const Array<float> second = resultOf(runOf(2));
        clickTab("All runs");
        const int eps =
            RunModel::FirstCell + static_cast<int>(std::ranges::find(runColumns(), "Eps") - runColumns().begin());
        click(runs()->header()->viewport(), QPoint(runs()->header()->sectionViewportPosition(eps) + 12, 8));
        QCOMPARE(listed(), (QList{2, 3, 1}));
        type("runFilter", "4/255");
        QCOMPARE(listed(), QList{3});
        type("runFilter", "");

        clickInTable(2);
        press(Qt::Key_F2);
        QTest::keyClicks(QApplication::focusWidget(), "<b>weak</b>");
        press(Qt::Key_Return);
        QTRY_COMPARE_WITH_TIMEOUT(runOf(2).label.name, "<b>weak</b>", Patience);
        waitForDisk();
        clickInTable(3, Qt::ControlModifier);
        press(Qt::Key_Delete);
        QCOMPARE(listed(), QList{1});
        press(Qt::CTRL | Qt::Key_Z);
        QCOMPARE(listed(), (QList{2, 3, 1}));
        QTRY_VERIFY_WITH_TIMEOUT(workspace->viewer.shown() != nullptr && workspace->viewer.shown()->run.hasArrays,
                                 Patience);
        clickInTable(1);
        click("deleteRuns");
        press(Qt::CTRL | Qt::Key_S);
        QTRY_VERIFY_WITH_TIMEOUT(!window->isWindowModified() && !find<QAction>("undoRuns")->isEnabled(), Patience);

        reopen("runs.blindspot");
        clickTab("All runs");
        QCOMPARE(listed(), (QList{2, 3}));
        clickInTable(2);
        click("showRun");
        QTRY_COMPARE_WITH_TIMEOUT(run().label.name, "<b>weak</b>", Patience);
        QVERIFY(resultOf(run()) == second && !view("CAM_FRONT")->visibleRegion().isEmpty());
    }

    void twoModelsGoSideBySideLinked() {
        for (const char *model : {"detector", "sturdy"}) {
            openKnown(model);
            hideCar("4/255");
        }
        clickTab("All runs");
        clickInTable(1);
        clickInTable(2, Qt::ControlModifier);
        click("compareRuns");
        QCOMPARE(firstColumnOf("comparedSettings").filter("≠"), QStringList{"≠ Model"});
        QCOMPARE(firstColumnOf("comparedObjects"), (QStringList{"bus 1", "≠ car 1", "truck 1"}));
        QCOMPARE(cell("comparedObjects", "1", "Run 1") + "; " + cell("comparedObjects", "1", "Run 2"),
                 "lost, 95% → 25%; kept, 99.9% → 95%");

        auto *left = find<RunSide>("leftSide");
        auto *right = find<RunSide>("rightSide");
        auto *front = left->findChild<CameraView *>("CAM_FRONT");
        click(front, front->imageTransform().map(QPoint(32, 20)));
        QVERIFY(right->links().chosen() != nullptr && right->links().chosen()->key.name == "car 1");
        scroll(front, front->rect().center(), 3);
        QCOMPARE(right->findChild<CameraView *>("CAM_FRONT")->viewport().zoom, 2.0);
        auto *map = right->findChild<PredictionView *>("cleanPrediction");
        scroll(map, map->rect().center(), 3);
        QCOMPARE(left->findChild<PredictionView *>("attackedPrediction")->viewport().zoom, 2.0);

        waitForCheck();
        press(Qt::CTRL | Qt::SHIFT | Qt::Key_E);
        chooseFile(pathOf("both.html"));
        waitForBanner("Wrote the report");
        QFile report(pathOf("both.html"));
        QVERIFY(report.open(QIODevice::ReadOnly) && report.readAll().contains("Beside run 1"));
        clickTab("Cameras");
        QVERIFY(!table("objectTable")->visibleRegion().isEmpty());
    }

    void theWorstFrameComesFirstAndAClickRebuildsItsAttack() {
        openKnown("map");
        type("eps", "2/255");
        press(Qt::CTRL | Qt::SHIFT | Qt::Key_W);
        QVERIFY(comesUp(find<DataSetDialog>()));
        finishDialog(find<DataSetDialog>());
        QTRY_VERIFY_WITH_TIMEOUT(!workspace->queue.runs().empty() && runOf(1).hasFinished(), Patience);
        saveWhenIdle("frames.blindspot");
        reopen("frames.blindspot");
        clickTab("Frames");
        // Only in the darker frame does the car go, with 8 of the 1,600 cells.
        QTRY_COMPARE_WITH_TIMEOUT(firstColumnOf("frameTable"), (QStringList{"1", "0", "2"}), Patience);
        QCOMPARE(cell("frameTable", "1", "Damage"), "0.5%");

        clickRow("frameTable", "1");
        QTRY_VERIFY_WITH_TIMEOUT(run().isAttackOnFrame() && run().hasFinished(), Patience);
        QCOMPARE(workspace->open.inputs().job.spec.frame, 1);
        QCOMPARE(finalPrediction(run()).loss, runOf(1).steps[1].prediction.loss);
        QTRY_COMPARE_WITH_TIMEOUT(cell("objectTable", "car 1", "Fate"), "lost, now ground", Patience);
        clickRun(0);
        clickRow("frameTable", "1");
        QTRY_COMPARE_WITH_TIMEOUT(workspace->viewer.shown()->id, 2, Patience);
        QCOMPARE(workspace->queue.runs().size(), 2U);
    }
};

const bool HasComparingTest = addSuite<ComparingTest, QApplication>("window/comparing");

#include "test_comparing.moc"
