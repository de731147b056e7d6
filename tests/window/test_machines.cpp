
#include "widgets/panels/host_dialog.h"
#include "widgets/panels/open_dialog.h"
#include "window/driver.h"

#include <QComboBox>
#include <QLineEdit>
#include <QMenu>
#include <QProcess>
#include <QPushButton>

using namespace blindspot;

/// Its GPUs are those of tests/stand_in, and its server is a real sshd on loopback.
class MachinesTest : public WindowDriver {
    Q_OBJECT

    QMenu *openDeviceMenu() const {
        QTest::keyClick(find<QLineEdit>("device"), Qt::Key_Down);
        auto *menu = find<QMenu>("deviceMenu");
        if (!QTest::qWaitFor([&] { return menu->actions().size() > 1; }, Patience))
            throw std::runtime_error("Expected a list of devices");
        return menu;
    }

    void pickDevice(int place) const {
        QMenu *menu = openDeviceMenu();
        menu->setActiveAction(menu->actions().at(place));
        QTest::keyClick(menu, Qt::Key_Return);
    }

    void addServer(OpenDialog *open) const {
        QTest::mouseClick(open->findChild<QPushButton *>("editHost"), Qt::LeftButton);
        auto *dialog = open->findChild<HostDialog *>();
        QVERIFY(comesUp(dialog));
        const auto fill = [&](const char *field, const QString &text) {
            QTest::keyClick(dialog->findChild<QLineEdit *>(field), Qt::Key_A, Qt::ControlModifier);
            QTest::keyClicks(dialog->findChild<QLineEdit *>(field), text);
        };
        fill("hostName", "a server");
        QTest::keyClick(dialog, Qt::Key_Return);
        VERIFY_CONTAINS(textOf("hostProblem"), "name takes letters");
        fill("hostName", "big");
        fill("hostDestination", "test-server");
        fill("hostProgram", QCoreApplication::applicationDirPath() + "/blindspot");
        fill("hostConfig", pathOf("ssh_config"));
        QTest::keyClick(dialog, Qt::Key_Return);
        QTRY_VERIFY_WITH_TIMEOUT(open->findChild<HostDialog *>() == nullptr, Patience);
        QCOMPARE(open->findChild<QComboBox *>("host")->currentText(), "big");
    }

private Q_SLOTS:
    void devicesArePickedByTheirFreeMemoryAndTheirMemoryIsPlotted() {
        QMenu *menu = openDeviceMenu();
        VERIFY_CONTAINS(menu->actions().at(2)->text(), "Stand-in B\t16.00 GiB free of 16.00 GiB");
        QVERIFY(menu->actions().at(0)->isChecked());
        QTest::keyClick(menu, Qt::Key_Escape);
        for (const auto &[place, chosen] :
             {std::pair(3, "cuda:2"), std::pair(1, "cuda:0,cuda:2"), std::pair(3, "cuda:0")}) {
            pickDevice(place);
            QCOMPARE(find<QLineEdit>("device")->text(), chosen);
        }
        QTRY_VERIFY_WITH_TIMEOUT(textOf("cost").contains("of GPU cuda:0 memory"), Patience);
        attack(1);
        clickTab("Memory");
        for (const char *line : {"Whole GPU", "Process", "Reserved", "Tensors", "CUDA context"})
            QTRY_VERIFY_WITH_TIMEOUT(legendOf("memoryPlot").contains(line), Patience);
        pickDevice(0);
        QCOMPARE(find<QLineEdit>("device")->text(), "cpu");
    }

    void anEmptyDeviceIsTheGpuWithTheMostFreeMemory() {
        closeWindow();
        qunsetenv("BLINDSPOT_DEVICE");
        qputenv("STAND_IN_BUSY_CARD", "2");
        const auto restore = qScopeGuard([] {
            qputenv("BLINDSPOT_DEVICE", "cpu");
            qunsetenv("STAND_IN_BUSY_CARD");
        });
        openWindow();
        workspace->open.openInputs({});
        QTRY_VERIFY_WITH_TIMEOUT(textOf("cost").contains("of GPU cuda:1 memory"), Patience);
        QCOMPARE(find<QLineEdit>("device")->placeholderText(), "cuda:1");
        QVERIFY(!window->isWindowModified());
        attack(1);
        QCOMPARE(run().device(), "cuda:1");
        type("device", "cpu");
        attack(1);
        QCOMPARE(run().device(), "cpu");
    }

    void aGpuThatIsNotThereIsRefusedAndItsRunGoesOnWhereTheUserSays() {
        type("device", "cuda:0");
        startEndlessRun();
        press(Qt::Key_Escape);
        waitForRuns();
        saveAs("gpu.blindspot");
        qputenv("CUDA_VISIBLE_DEVICES", "");
        const auto restore = qScopeGuard([] { qunsetenv("CUDA_VISIBLE_DEVICES"); });
        reopen("gpu.blindspot");
        const size_t steps = runOf(1).steps.size();
        type("device", "cuda:0");
        click("run");
        waitForBanner("Run 2: --device cuda:0 cannot be used");
        QVERIFY(runOf(2).steps.empty());
        click("resume");
        waitForBanner("Run 1: --device cuda:0 cannot be used");
        QCOMPARE(find<QPushButton>("remedy")->text(), "Use the CPU");
        click("remedy");
        QTRY_VERIFY_WITH_TIMEOUT(runOf(1).steps.size() > steps, Patience);
        QCOMPARE(runOf(1).device(), "cpu");
    }

    void eachDeviceTakesARunOfTheQueue() {
        type("device", "cpu,cpu");
        startEndlessRun();
        click("run");
        QTRY_VERIFY_WITH_TIMEOUT(!runOf(2).steps.empty(), Patience);
        QTRY_VERIFY_WITH_TIMEOUT(textOf("status").contains("and 1 more running"), Patience);
        type("steps", "1");
        click("run");
        QCOMPARE(workspace->queue.find(3)->state, RunState::Waiting);
        press(Qt::Key_Escape); // The one that is shown.
        QTRY_VERIFY_WITH_TIMEOUT(runOf(3).hasFinished(), Patience);
        QVERIFY(endedAs(runOf(2), Outcome::Cancelled) && !runOf(1).ended);
        QCOMPARE(workspace->queue.workerProcessIds().size(), 2);
        QCOMPARE(runOf(3).steps.at(0).prediction.loss, runOf(1).steps.at(0).prediction.loss);
    }

    void workIsDoneOnAServerThatOnlyTheUserChooses() {
        QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, pathOf("config"));
        QProcess sshd;
        sshd.setWorkingDirectory(SOURCE_ROOT);
        sshd.start(PYTHON, {"-m", "tests.machines.sshd", folder->path()});
        const auto stop = qScopeGuard([&] {
            sshd.closeWriteChannel();
            sshd.waitForFinished();
        });
        QVERIFY2(sshd.waitForReadyRead(Patience), sshd.readAllStandardError());
        attack(1);
        const double firstLoss = run().steps.at(0).prediction.loss;

        press(Qt::CTRL | Qt::Key_O);
        auto *open = find<OpenDialog>();
        QVERIFY(comesUp(open));
        addServer(open);
        open->findChild<QLineEdit *>("model")->setFocus();
        finishDialog(open);
        QTRY_VERIFY_WITH_TIMEOUT(workspace->open.inputs().job.spec.host == "big" && run().clean, Patience);
        QMenu *menu = openDeviceMenu();
        QVERIFY(!menu->actions().at(1)->text().contains("Stand-in")); // The server has no stand-in.
        QTest::keyClick(menu, Qt::Key_Escape);

        startEndlessRun();
        sshd.write("drop the link\n");
        waitForBanner("dropped");
        const size_t steps = run().steps.size();
        QTRY_VERIFY_WITH_TIMEOUT(run().steps.size() > steps, Patience);
        QCOMPARE(run().steps.at(0).prediction.loss, firstLoss);
        press(Qt::Key_Escape);
        waitForRuns();
        press(Qt::ALT | Qt::Key_Right);
        QTRY_VERIFY_WITH_TIMEOUT(run().job.spec.frame == 1 && run().clean && run().job.spec.host == "big", Patience);
        saveAs("remote.blindspot");

        reopen("remote.blindspot");
        waitForBanner("does not connect to one by itself");
        click("run");
        waitForBanner("Run 3: The model and the scene are on the server 'big'");
        QVERIFY(workspace->queue.workerProcessIds().empty() && workspace->open.inputs().frameCount() == 0);
        click("remedy");
        QTRY_COMPARE_WITH_TIMEOUT(workspace->open.inputs().frameCount(), 9, Patience);
        attack(1);
        QCOMPARE(run().job.spec.host, "big");
    }
};

const bool HasMachinesTest = addSuite<MachinesTest, QApplication>("window/machines");

#include "test_machines.moc"
