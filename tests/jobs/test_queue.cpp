#include "core/sha256.h"
#include "core/text.h"
#include "jobs/options/frame_choice.h"
#include "jobs/options/inputs.h"
#include "jobs/options/restart.h"
#include "jobs/queue/job_queue.h"
#include "support.h"

#include <QElapsedTimer>
#include <QTemporaryDir>

#include <sys/resource.h>

#include <csignal>

namespace blindspot {

class QueueTest : public QObject {
    Q_OBJECT

    static Job demoAttack(std::vector<std::string> views, int frame = 0) {
        Job job = loadInputs({.frame = frame}).job;
        job.spec.task = task::Attack{};
        job.spec.attack.steps = 2;
        job.spec.selection.views = std::move(views);
        return job;
    }

    /// There is no deadline, since a busy machine may take any time. QTest's watchdog ends a test that hangs.
    static void waitUntil(const std::function<bool()> &isDone) {
        while (!isDone())
            QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
    }

    static Run finished(JobQueue &queue, RunId id) {
        waitUntil([&] { return queue.isIdle(); });
        return queue.find(id)->run;
    }

    static Array<float> resultOf(const Run &run) { return run.result ? run.result->values : Array<float>(); }

private Q_SLOTS:
    static void aWorkerThatHasRunOtherJobsGivesTheSameBits() {
        std::vector<Job> jobs{demoAttack({"CAM_FRONT"}), demoAttack({"CAM_FRONT"}), demoAttack({"CAM_FRONT"}, 1),
                              demoAttack({"CAM_BACK", "CAM_FRONT"}, 1), demoAttack({"CAM_FRONT"})};
        jobs[1].spec.attack.seed = 5;
        jobs[4].spec.card.input.channels = "bgr";
        JobQueue reused;
        for (const Job &job : jobs) {
            JobQueue fresh;
            const Array<float> expected = resultOf(finished(fresh, fresh.add(job)));
            QVERIFY(!expected.empty() && resultOf(finished(reused, reused.add(job))) == expected);
        }
    }

    static void theModelIsReadOnceUnlessItsFileChanges() {
        const QTemporaryDir folder;
        const std::filesystem::path model = folder.filePath("model.pt2").toStdString();
        Job job = demoAttack({"CAM_FRONT"});
        std::filesystem::copy_file(std::exchange(job.spec.model, model), model);
        JobQueue queue;
        QVERIFY(finished(queue, queue.add(job)).result);
        // With no window to yield to, the worker keeps its share of a busy machine.
        QCOMPARE(getpriority(PRIO_PROCESS, static_cast<id_t>(queue.workerProcessIds().at(0))),
                 getpriority(PRIO_PROCESS, 0));

        // Nothing but a loaded model could get past a file of zeros with the same size and date.
        const auto modified = std::filesystem::last_write_time(model);
        writeFile(model, QByteArray(contentsOf(model).size(), 0));
        std::filesystem::last_write_time(model, modified);
        QVERIFY(finished(queue, queue.add(job)).result);
        job.spec.selection.views = {"CAM_BACK"};
        QVERIFY(finished(queue, queue.add(job)).result);

        std::filesystem::last_write_time(model, modified + std::chrono::seconds(1));
        QCOMPARE(finished(queue, queue.add(job)).ended.value_or(Ended{}).outcome, Outcome::BadInput);
    }

    static void aSeriesKeepsToOneModel() {
        const QTemporaryDir folder;
        const std::filesystem::path model = folder.filePath("model.pt2").toStdString();
        Job job = demoAttack({"CAM_FRONT"});
        std::filesystem::copy_file(std::exchange(job.spec.model, model), model);
        const QByteArray first = contentsOf(model);
        JobQueue queue;
        connect(&queue, &JobQueue::turnEnded, &queue, [&](RunId id) {
            if (id == 1)
                writeFile(model, first + '\0');
        });
        queue.addSeries(epsSeries(job, "1/255, 2/255"));
        const Run second = finished(queue, 2);
        VERIFY_CONTAINS(QString::fromStdString(second.ended.value_or(Ended{}).message), "has changed");
        writeFile(model, first);
        queue.resume(2);
        QVERIFY(finished(queue, 2).hasFinished());
    }

    static void aJobOverADataSetThatBeganUnderOtherRulesIsMadeAnew() {
        Run stopped{.job = demoAttack({"CAM_BACK"}),
                    .provenance = {{sha256OfFile(demoPaths().model, "model")}},
                    .steps = {Step{}},
                    .ended = Ended{Outcome::Cancelled}};
        const Catalogue scene = loadInputs({}).scene->catalogue();
        stopped.job.spec.task = task::MeanGradient{chooseFrames("Frames", "0:2", "", scene).frames};
        JobQueue queue;
        queue.reset({{1, {1, stopped, RunState::Ended}}});
        queue.resume(1);
        QVERIFY(queue.isIdle());
        queue.restart(1, restarted(stopped));
        const Run anew = finished(queue, 2);
        QVERIFY(anew.hasFinished() && anew.steps.size() == 2 && !anew.job.spec.dataSet()->contentSha256.empty());
        QVERIFY(!queue.find(1)->canResume() && queue.find(1)->run.steps.size() == 1);
    }

    static void eachJobHasAPeakAndABudgetOfItsOwn() {
        JobQueue queue;
        const Run large = finished(queue, queue.add(demoAttack(Card().cameras)));
        Job job = demoAttack({"CAM_FRONT"});
        job.spec.task = task::Plan{};
        finished(queue, queue.add(job)); // Measuring the speed takes more than any of these.
        job.spec.task = task::Attack{};
        job.spec.budgetBytes = MiB;
        job.spec.budgetBytes = finished(queue, queue.add(job)).ended.value_or(Ended{}).enoughBytes;
        for (int again = 0; again < 3; ++again) {
            const Run small = finished(queue, queue.add(job));
            QVERIFY2(small.result, small.ended.value_or(Ended{}).message.c_str());
            QVERIFY(small.peakBytes() <= job.spec.budgetBytes && small.peakBytes() > large.peakBytes() / 2);
        }
    }

    static void aContinuationThatDiesResumesToTheSameBits() {
        JobQueue queue;
        const RunId unbroken = queue.add(demoAttack({"CAM_FRONT"}));
        const RunId broken = queue.add(demoAttack({"CAM_FRONT"}));
        finished(queue, broken);
        queue.continueRun(broken, 30);
        waitUntil([&] { return queue.find(broken)->run.steps.size() > 3 || queue.isIdle(); });
        QCOMPARE(kill(static_cast<pid_t>(queue.workerProcessIds().at(0)), SIGKILL), 0);
        QVERIFY(finished(queue, broken).steps.size() > 3 && queue.find(broken)->canResume());
        queue.resume(broken);
        queue.continueRun(unbroken, 30);
        const Run run = finished(queue, broken);
        QVERIFY(run.hasFinished() && run.steps.size() == 32 && resultOf(run) == resultOf(queue.find(unbroken)->run));
    }

    static void aContinuationThatTakesNoStepLeavesTheRunAsItWas() {
        JobQueue queue;
        const RunId id = queue.add(demoAttack({"CAM_FRONT"}));
        const Run before = finished(queue, id);
        queue.edit(id, [](Run &run) { run.job.spec.model = TEST_MODELS "/classifier.pt2"; });
        QString refusal;
        connect(&queue, &JobQueue::turnEnded, [&](RunId, const Ended &ended) { refusal = ended.message.c_str(); });
        queue.continueRun(id, 5);
        const Run after = finished(queue, id);
        VERIFY_CONTAINS(refusal, "has changed since the run was made");
        QVERIFY(after.hasFinished() && resultOf(after) == resultOf(before) && after.job.spec.stepCount() == 2);
    }

    static void everyHistoryOfStopsAndContinuationsReplaysExactly() {
        JobQueue queue;
        QStringList verdicts;
        std::optional<RebuiltStep> rebuilt;
        connect(&queue, &JobQueue::replayEnded, [&](RunId id, const Replay &replay) {
            verdicts += replay.verifier().verdict(id).c_str();
            rebuilt = replay.rebuilt();
        });
        size_t stopAt = 0;
        connect(&queue, &JobQueue::runAdvanced, [&](RunId id, const Event &event) {
            if (std::holds_alternative<Step>(event) && queue.find(id)->run.steps.size() == stopAt)
                queue.cancel(id);
        });
        Job job = demoAttack({"CAM_FRONT"});
        job.spec.attack.restarts = 3;
        for (const size_t stop : {1U, 2U, 3U, 4U, 6U, 99U}) {
            stopAt = stop;
            const RunId id = queue.add(job);
            queue.replay(id, Replay::toVerify(finished(queue, id)));
            stopAt = finished(queue, id).steps.size() + 1;
            queue.continueRun(id, 50);
            finished(queue, id);
            queue.continueRun(id, 2);
            const Run run = finished(queue, id);
            queue.replay(id, Replay::toVerify(run));
            finished(queue, id);
            const auto last = static_cast<int>(run.steps.size());
            queue.replay(id, Replay::toRebuild(run, last - 1));
            finished(queue, id);
            const Replay next = Replay::toRebuild(run, last, rebuilt.value_or(RebuiltStep{}).checkpoint);
            QCOMPARE(next.run().steps.size(), run.steps.size() - 1);
            queue.replay(id, next);
            finished(queue, id);
            QVERIFY(rebuilt && rebuilt->result.values == resultOf(run));
        }
        QCOMPARE(verdicts.size(), 24);
        QCOMPARE(verdicts.filter("bit-identical"), verdicts);
    }

    static void theClockStandsStillDuringAPause() {
        JobQueue queue;
        Job job = demoAttack({"CAM_FRONT"});
        job.spec.attack.steps = 100000;
        QElapsedTimer wall;
        const RunId id = queue.add(job);
        const Run &run = queue.find(id)->run;
        const auto waitForStep = [&] {
            waitUntil([&, known = run.steps.size()] { return run.steps.size() > known || queue.isIdle(); });
        };
        waitForStep();
        QVERIFY(!queue.isIdle());
        wall.start();
        const double began = run.memory.back().seconds;
        const auto uncounted = [&] {
            return static_cast<double>(wall.elapsed()) / 1000 - (run.memory.back().seconds - began);
        };
        // Nothing says when a worker has come to a stop, so the pauses get longer until they add up.
        for (int pause = 2500; uncounted() < 2 && pause < 100000; pause *= 2) {
            queue.setPaused(true);
            QTest::qWait(pause);
            queue.setPaused(false);
            waitForStep();
        }
        QVERIFY(!queue.isIdle() && uncounted() >= 2);
    }

    static void aLongRunKeepsEveryFigureAndEvenlySpreadPictures() {
        Run run;
        for (int index = 0; index < 1000; ++index)
            run.apply(Step{.index = index,
                           .prediction = {.loss = 1.0 * index},
                           .gradient = {{{1, 1, 1}, std::vector<uint8_t>{9}}}});
        for (const Step &step : run.steps)
            QVERIFY(step.prediction.loss == step.index &&
                    step.hasPictures() == (step.index % 8 == 0 || step.index == 999));
    }
};

const bool HasQueueTest = addSuite<QueueTest>("jobs/queue");

} // namespace blindspot

#include "test_queue.moc"
