#include "widgets/common/banner.h"
#include "window/driver.h"

#include <qcustomplot.h>

using namespace blindspot;

class DesktopTest : public WindowDriver {
    Q_OBJECT

    QDockWidget *dock(const char *name) const { return find<QDockWidget>(name); }

    /// Through the menu bar, by the letters that are underlined.
    void choose(Qt::Key menu, std::initializer_list<Qt::Key> keys) const {
        press(Qt::ALT | menu);
        for (const Qt::Key key : keys) {
            QTRY_VERIFY_WITH_TIMEOUT(QApplication::activePopupWidget() != nullptr, Patience);
            QTest::keyClick(QApplication::activePopupWidget(), key);
        }
        QCoreApplication::processEvents();
    }

private Q_SLOTS:
    void theLayoutIsSavedAndCanBeReset() {
        const QRect standard = dock("lossDock")->geometry();
        const int setupWidth = dock("setupDock")->width();
        click(dock("runsDock")->findChild<QAbstractButton *>("qt_dockwidget_closebutton"));
        const QPoint divider(dock("setupDock")->geometry().right() + 3, 300);
        drag(window.get(), {divider, divider + QPoint(30, 0), divider + QPoint(60, 0)});
        QTRY_COMPARE_WITH_TIMEOUT(dock("setupDock")->width(), setupWidth + 60, Patience);
        clickTab("Plan");
        press(Qt::CTRL | Qt::Key_Q);
        QVERIFY(window->isHidden());

        closeWindow();
        openWindow({900, 600});
        QCOMPARE(window->size(), QSize(1366, 740));
        QVERIFY(dock("runsDock")->isHidden() && !find<QWidget>("planChart")->visibleRegion().isEmpty());
        QCOMPARE(dock("setupDock")->width(), setupWidth + 60);
        choose(Qt::Key_P, {Qt::Key_R});
        QTRY_COMPARE_WITH_TIMEOUT(dock("lossDock")->geometry(), standard, Patience);
        QVERIFY(dock("runsDock")->isVisible() && find<QWidget>("planChart")->visibleRegion().isEmpty());
    }

    void anEmptyWindowSaysWhatToDoAndIgnoresKeys() {
        closeWindow();
        openWindow();
        for (const QAction *action : window->findChildren<QAction *>()) {
            if (!action->shortcut().isEmpty() && !action->objectName().startsWith("open") &&
                action->objectName() != "quit" && action->objectName() != "showKeys")
                press(action->shortcut()[0]);
            QVERIFY2(find<QDialog>() == nullptr, qPrintable(action->text()));
        }
        QVERIFY(workspace->queue.runs().empty());
        press(Qt::Key_F5);
        for (QWidget *pane : std::initializer_list<QWidget *>{find<CameraGrid>(), find<QListView>("runs")->viewport(),
                                                              &plot("lossPlot"), &plot("memoryPlot"),
                                                              find<QWidget>("attackedPrediction")}) {
            const QImage drawn = picture(pane);
            QImage blank = drawn;
            blank.fill(drawn.pixelColor(2, 2));
            QVERIFY(drawn != blank);
        }
    }

    void droppedFilesOpenAndComeBackAsRecent() {
        drop({TEST_MODELS "/ranker.pt2", writeScene(Qt::gray, {64, 36})}, view("CAM_FRONT"));
        QTRY_VERIFY_WITH_TIMEOUT(run().job.frame.width() == 64 && run().clean, Patience);
        drop({TEST_MODELS "/segmenter.pt2"}, find<QLabel>("cost"));
        QTRY_VERIFY_WITH_TIMEOUT(run().job.spec.model.ends_with("segmenter.pt2") && run().clean, Patience);
        attack(2);
        press(Qt::CTRL | Qt::Key_S);
        chooseFile(folder->filePath("R&D.study"));
        QTRY_VERIFY_WITH_TIMEOUT(banner().contains("Saved as"), Patience);

        closeWindow();
        openWindow();
        drop({folder->filePath("R&D.study")}, find<CameraGrid>());
        QTRY_COMPARE_WITH_TIMEOUT(run().steps.size(), 2U, Patience);
        QTest::qWait(400);
        QVERIFY(workspace->queue.workerProcessIds().empty()); // Looking at a project loads no model.
        choose(Qt::Key_F, {Qt::Key_R, Qt::Key_3});
        QTRY_VERIFY_WITH_TIMEOUT(run().job.spec.model.ends_with("ranker.pt2") && run().clean, Patience);
    }

    void lightColoursReachThePlotsAndAreRemembered() {
        attack(1);
        QVERIFY(picture(&plot("lossPlot")).pixelColor(1, 1).lightness() < 60);
        choose(Qt::Key_V, {Qt::Key_H});
        QTRY_VERIFY_WITH_TIMEOUT(picture(&plot("lossPlot")).pixelColor(1, 1).lightness() > 200, Patience);
        QVERIFY(picture(window.get()).pixelColor(1300, 10).lightness() > 200);
        QVERIFY(settings->value("light").toBool());
    }

    void everyControlHasANameAndTabReachesTheWork() {
        attack(1);
        QSet<QString> reached;
        for (int presses = 0; presses < 100; ++presses) {
            press(Qt::Key_Tab);
            QWidget *focused = QApplication::focusWidget();
            reached += focused->objectName();
            QVERIFY2(!QAccessible::queryAccessibleInterface(focused)->text(QAccessible::Name).isEmpty() ||
                         !focused->accessibleName().isEmpty(),
                     focused->metaObject()->className());
        }
        for (const char *name : {"eps", "budget", "run", "CAM_FRONT", "CAM_BACK_RIGHT", "timeline", "runs", "clip",
                                 "log", "continue", "objectTable", "attackObject", "cleanPrediction", "pages"})
            QVERIFY2(reached.contains(name), name);
        VERIFY_CONTAINS(find<QLineEdit>("eps")->toolTip(), "eight grey levels");
        VERIFY_CONTAINS(find<QLineEdit>("budget")->toolTip(), "gradient stays exact");

        QSet<QString> buttons;
        for (const QAbstractButton *button : window->findChildren<QAbstractButton *>()) {
            const bool isOfPlot = button->objectName() == "log" || button->objectName() == "fit";
            if (button->isVisible() && !button->text().isEmpty() && !isOfPlot) {
                QVERIFY2(!buttons.contains(button->text()), qPrintable(button->text()));
                buttons += button->text();
            }
        }

        QSet<QString> keys;
        for (const QAction *action : window->findChildren<QAction *>()) {
            for (const QKeySequence &sequence : action->shortcuts()) {
                QVERIFY2(!keys.contains(sequence.toString()), qPrintable(sequence.toString()));
                keys += sequence.toString();
            }
        }
    }

    void helpListsTheKeys() {
        press(Qt::Key_F1);
        auto *dialog = find<QDialog>();
        QVERIFY(comesUp(dialog));
        QTest::keyClicks(dialog->findChild<QLineEdit *>("keyFilter"), "run the attack");
        const QAbstractItemModel *keys = dialog->findChild<QTreeView *>("keyTable")->model();
        QCOMPARE(keys->rowCount(), 1);
        QCOMPARE(keys->index(0, 1).data(), "Ctrl+R");
    }

    void aLongNameTakesMoreLines() {
        attack(1);
        const auto height = [this] { return find<QListView>("runs")->visualRect(runEntry(0)).height(); };
        const int before = height();
        workspace->project.edit(
            1, [](Run &run) { run.label.name = "A name that is far too long for one line of the list of runs"; });
        QTRY_VERIFY_WITH_TIMEOUT(height() >= before + window->fontMetrics().height(), Patience);
    }

    /// A desktop's panel and the title bar leave about this much of 1366x768.
    void everyPageFitsASmallScreen() {
        attack(1);
        attack(1);
        find<Banner>()->showProblem(QString("A long message. ").repeated(12));
        for (const Qt::Key layer : {Qt::Key_3, Qt::Key_6}) {
            for (const Qt::Key page : {Qt::Key_F6, Qt::Key_F7, Qt::Key_F8, Qt::Key_F5}) {
                press(page);
                press(Qt::ALT | layer);
                picture(window.get());
                const QSize least = window->minimumSizeHint();
                QVERIFY2(least.width() <= 1300 && least.height() <= 680,
                         qPrintable(QString("%1x%2").arg(least.width()).arg(least.height())));
            }
        }
    }

    void nothingIsCutOffOnASmallScreen() {
        attack(2);
        QCOMPARE(window->size(), QSize(1366, 740));
        for (const QWidget *control : window->findChildren<QWidget *>()) {
            const bool isControl = control->inherits("QAbstractButton") || control->inherits("QAbstractSpinBox") ||
                                   control->inherits("QLineEdit") || control->inherits("QComboBox");
            // Panels behind a tab are parked outside the window.
            if (isControl && control->isVisible() && control->mapTo(window.get(), QPoint()).x() >= 0)
                QVERIFY2(control->visibleRegion().boundingRect().size() == control->size() ||
                             control->inherits("QAbstractSpinBox"),
                         qPrintable(control->objectName() + control->metaObject()->className()));
        }
        QVERIFY(view("CAM_FRONT")->width() > 240); // The table of objects needs a quarter of this screen.
        for (const char *name : {"objectsDock", "modulesDock", "framesDock", "runsDock"})
            find<QDockWidget>(name)->close();
        QTRY_VERIFY_WITH_TIMEOUT(view("CAM_FRONT")->width() > 270, Patience);
    }

    void badSettingsGetABannerWithAWayOnAndLoseNothing() {
        attack(1);
        type("stepSize", "8");
        VERIFY_CONTAINS(textOf("cost"), "did you mean 8/255");
        click("run");
        VERIFY_CONTAINS(banner(), "did you mean 8/255");
        click("remedy");
        QVERIFY(banner().isEmpty() && find<QLineEdit>("stepSize")->hasFocus());
        type("stepSize", "2/255");
        type("device", "cuda:63");
        click("run");
        QTRY_VERIFY_WITH_TIMEOUT(banner().contains("cannot be used"), Patience);
        QCOMPARE(workspace->viewer.shown()->id, 1);
        press(Qt::ALT | Qt::Key_Right); // A device that failed does not block other frames.
        QTRY_VERIFY_WITH_TIMEOUT(run().job.spec.frame == 1 && run().clean, Patience);
    }

    void screenshotsGoToTheClipboardOrAFile() {
        attack(2);
        click(view("CAM_BACK"));
        find<QAction>("copy-view")->trigger();
        QCOMPARE(QApplication::clipboard()->image(), picture(view("CAM_BACK")));
        choose(Qt::Key_F, {Qt::Key_C, Qt::Key_Return});
        QCOMPARE(QApplication::clipboard()->image().size(), window->size());

        find<QAction>("save-loss")->trigger();
        chooseFile(folder->filePath("curve"));
        QTRY_VERIFY_WITH_TIMEOUT(banner().contains("Saved the screenshot"), Patience);
        const QImage saved(folder->filePath("curve.png"));
        QCOMPARE(saved.size(), find<QWidget>("lossPlot")->size());
        find<QAction>("copy-classes")->trigger(); // From behind its tab.
        QCOMPARE(QApplication::clipboard()->image().size(), find<QWidget>("classTable")->parentWidget()->size());
        QVERIFY(find<QTreeWidget>("classTable")->topLevelItemCount() == 7 &&
                QApplication::clipboard()->image().width() > 300);
    }
};

const bool HasDesktopTest = addSuite<DesktopTest, QApplication>("window/desktop");

#include "test_desktop.moc"
