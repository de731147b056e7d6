#include "core/text.h"
#include "jobs/wording/run_text.h"
#include "widgets/plots/plot.h"
#include "window/driver.h"

#include <qcustomplot.h>

using namespace blindspot;

class PlotsTest : public WindowDriver {
    Q_OBJECT

    static QPoint placeOn(const QCustomPlot &canvas, double x) {
        return {qRound(canvas.xAxis->coordToPixel(x)), canvas.axisRect()->center().y()};
    }

    const QCPGraph &memoryCurve(const QString &name) const {
        const QCustomPlot &canvas = plot("memoryPlot");
        for (int index = 0; index < canvas.graphCount(); ++index) {
            if (canvas.graph(index)->name() == name)
                return *canvas.graph(index);
        }
        throw std::runtime_error("There is no curve " + name.toStdString());
    }

private Q_SLOTS:
    void lossAndMetricArePlottedWithRestartsMarked() {
        type("restarts", "3");
        attack(3);
        const QCustomPlot &canvas = plot("lossPlot");
        for (const Step &step : run().steps) {
            QCOMPARE(canvas.graph(0)->data()->findBegin(step.index, false)->value, step.prediction.loss);
            QCOMPARE(canvas.graph(1)->data()->findBegin(step.index, false)->value, step.prediction[figure::Miou]);
        }
        QList<double> marks;
        for (int index = 0; index < canvas.itemCount(); ++index) {
            if (const auto *line = qobject_cast<QCPItemStraightLine *>(canvas.item(index));
                line != nullptr && line->visible())
                marks += line->point1->key();
        }
        QCOMPARE(marks, (QList<double>{3, 6}));
        QCOMPARE(legendOf("lossPlot"), (QStringList{"Loss", "mIoU", "Restart"}));
    }

    void hoverZoomLogScaleAndClick() {
        attack(8);
        QCustomPlot &canvas = plot("lossPlot");
        hover(&canvas, placeOn(canvas, 5.2));
        VERIFY_CONTAINS(find<Plot>("lossPlot")->hoverText(),
                        QString::fromStdString("Steps taken: 5\nloss " + formatNumber(run().steps[5].prediction.loss)));
        scroll(&canvas, placeOn(canvas, 5), 5);
        const QCPRange zoomed = canvas.xAxis->range();
        QVERIFY(zoomed.size() < 4 && zoomed.contains(5));
        click(&canvas, placeOn(canvas, 4));
        QCOMPARE(textOf("place"), "Step 5 of 8");
        QCOMPARE(canvas.xAxis->range(), zoomed); // Drawing it anew keeps the zoom.
        drag(&canvas, {placeOn(canvas, 5), placeOn(canvas, 6)});
        QVERIFY(canvas.xAxis->range().lower < zoomed.lower - 0.5);
        click(find<Plot>("lossPlot")->findChild<QToolButton *>("fit"));
        QCOMPARE(canvas.xAxis->range(), QCPRange(0, 8));
        click(find<Plot>("lossPlot")->findChild<QToolButton *>("log"));
        QCOMPARE(canvas.yAxis->scaleType(), QCPAxis::stLogarithmic);
        QVERIFY(canvas.yAxis->range().lower > 0 && canvas.yAxis->range().contains(run().steps[0].prediction.loss));
    }

    void memoryShowsPhasesLimitsAndThePlan() {
        openTestModel("deep-silu", Qt::gray, {320, 180});
        type("budget", "10MiB");
        type("steps", "4");
        click("run");
        QTRY_VERIFY_WITH_TIMEOUT(banner().contains("No plan fits"), Patience);
        click("remedy");
        waitForRuns();
        QVERIFY2(endedAs(run(), Outcome::Finished), qPrintable(banner()));
        const int64_t budget = run().job.spec.budgetBytes.value_or(0);
        QVERIFY(run().peakBytes() <= budget);
        const QString legend = legendOf("memoryPlot").join(", ");
        VERIFY_CONTAINS(legend, "Process, Reserved, Tensors, Forward, Recompute, Backward, Budget");
        QCOMPARE(memoryCurve("Budget").dataMainValue(0), static_cast<double>(budget) / MiB);
        QVERIFY(memoryCurve("Plain autograd").dataMainValue(0) > 1.5 * memoryCurve("Budget").dataMainValue(0));

        const auto sample = std::ranges::find(run().memory, Phase::Recompute, &MemorySample::phase);
        const auto index = static_cast<int>(sample - run().memory.begin());
        QCOMPARE(memoryCurve("Tensors").dataMainValue(index), static_cast<double>(sample->tensorBytes) / MiB);
        QVERIFY(memoryCurve("Process").dataMainValue(index) > memoryCurve("Reserved").dataMainValue(index));
        QCustomPlot &canvas = plot("memoryPlot");
        QVERIFY(canvas.yAxis->range().contains(static_cast<double>(budget) / MiB));
        canvas.xAxis->setRange(sample->seconds - 0.1, sample->seconds + 0.1);
        hover(&canvas, placeOn(canvas, sample->seconds));
        VERIFY_CONTAINS(find<Plot>("memoryPlot")->hoverText(), "Recompute\nProcess ");

        clickTab("Plan");
        auto *chart = find<QWidget>("planChart")->findChild<QCustomPlot *>();
        const std::vector<ModuleMemory> modules = run().breakdown.value_or(Breakdown{}).modules;
        QVERIFY(chart->isVisible() && modules.size() >= 12);
        const auto *plain = qobject_cast<QCPBars *>(chart->plottable(0));
        QCOMPARE(plain->dataCount(), std::ssize(modules));
        QCOMPARE(plain->dataMainValue(3), static_cast<double>(modules[3].plainBytes) / MiB);
    }

    void aResultFromAnEarlierStepStandsApartAndAnotherRunsCurveIsNamed() {
        attack(3);
        takeGradient();
        workspace->queue.edit(1, [](Run &run) {
            run.result = Result{
                .values = resultOf(run), .prediction = run.steps[1].prediction, .cameras = run.job.frame.cameras};
        });
        clickRun(0, /*onItsTick=*/true);
        QCOMPARE(legendOf("lossPlot").last(), "Run 1");
        QCustomPlot &canvas = plot("lossPlot");
        QVERIFY(canvas.accessibleDescription().isEmpty());
        QVERIFY(std::isnan(canvas.graph(0)->dataMainValue(3)));
        QCOMPARE(canvas.graph(0)->dataMainValue(4), runOf(1).steps[1].prediction.loss);
        click(&canvas, placeOn(canvas, 0));
        QVERIFY(workspace->viewer.moment().isAtResult());
    }

    void theCostAndTheBannerAgreeAboutTheBudget() {
        const auto comesToCost = [this](const char *start) {
            return QTest::qWaitFor([&] { return textOf("cost").startsWith(start); }, Patience);
        };
        QVERIFY(legendOf("memoryPlot").isEmpty()); // The clean prediction's budget is no run's.
        type("budget", "10MiB");
        QVERIFY(comesToCost("This does not fit"));
        // As if it had been estimated while there was more room.
        Run earlier{.job = workspace->open.inputs().job,
                    .plan = Planned{"cpu", 10 * MiB, 9 * MiB},
                    .ended = Ended{Outcome::Finished}};
        earlier.job.spec.task = task::Plan{};
        earlier.job.spec.selection = selection().touchedViews();
        earlier.job.spec.budgetBytes = 10 * MiB;
        Q_EMIT workspace->queue.backgroundJobAdvanced(earlier, Ended{Outcome::Finished});
        VERIFY_CONTAINS(textOf("cost"), "MiB of CPU memory");
        click("run");
        waitForBanner("No plan fits");
        QVERIFY(!textOf("cost").contains("MiB of CPU memory") && comesToCost("This does not fit"));
        VERIFY_CONTAINS(banner(), "No plan fits");
        type("budget", "");
        QVERIFY(comesToCost("Up to") && banner().isEmpty());
    }

    void curvesGrowWhileARunGoesOn() {
        startEndlessRun();
        const int losses = plot("lossPlot").graph(0)->dataCount();
        const int samples = memoryCurve("Tensors").dataCount();
        QTRY_VERIFY_WITH_TIMEOUT(
            plot("lossPlot").graph(0)->dataCount() > losses && memoryCurve("Tensors").dataCount() > samples, Patience);
    }
};

const bool HasPlotsTest = addSuite<PlotsTest, QApplication>("window/plots");

#include "test_plots.moc"
