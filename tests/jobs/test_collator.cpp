#include "jobs/workers/sweep_collator.h"
#include "support.h"

namespace blindspot {

class CollatorTest : public QObject {
    Q_OBJECT

    /// Four frames at two eps, with both lanes planned.
    static SweepCollator collatorFrom(int firstStep) {
        Job job{{.task = task::Sweep{{.count = 4}, {0.1, 0.2}}}};
        job.start = Checkpoint{.steps = firstStep};
        SweepCollator collator(job, 2);
        for (const size_t lane : {0, 1})
            collator.take(lane, Planned{"cpu"});
        return collator;
    }

    /// The indices of the steps that are passed on.
    static QList<int> finish(SweepCollator &collator, size_t lane, int index) {
        QList<int> passed;
        for (const Event &event : collator.take(lane, Step{.index = index})) {
            if (const auto *step = std::get_if<Step>(&event))
                passed += step->index;
        }
        return passed;
    }

    static QList<int> claim(SweepCollator &collator, size_t lane) {
        const Claimed claimed = collator.claim(lane);
        return {claimed.firstStep, claimed.endStep};
    }

private Q_SLOTS:
    static void aSlowWorkerHoldsUpOneFrameAndStepsComeInOrder() {
        SweepCollator collator = collatorFrom(0);
        QCOMPARE(claim(collator, 0), QList({0, 2}));
        for (int first = 2; first < 8; first += 2) {
            QCOMPARE(claim(collator, 1), QList({first, first + 2}));
            QVERIFY(finish(collator, 1, first).isEmpty() && finish(collator, 1, first + 1).isEmpty());
        }
        QCOMPARE(claim(collator, 1), QList({8, 8}));
        QCOMPARE(finish(collator, 0, 0), QList({0}));
        QCOMPARE(finish(collator, 0, 1), QList({1, 2, 3, 4, 5, 6, 7}));
    }

    static void workersThatFindTwoModelsNeverBegin() {
        SweepCollator collator({{.task = task::Sweep{{.count = 4}, {0.1}}}}, 2);
        for (const size_t lane : {0, 1}) {
            QVERIFY(collator.take(lane, Provenance{lane == 0 ? "first" : "second"}).empty());
            QVERIFY(collator.take(lane, Planned{"cpu"}).empty());
        }
        collator.take(0, Ended{Outcome::Cancelled});
        const std::vector<Event> last = collator.take(1, Ended{Outcome::Cancelled});
        VERIFY_CONTAINS(QString::fromStdString(std::get<Ended>(last.back()).message), "second, not first");
    }

    static void aRunKeepsTheFirstNoteOfEachCodeFromAnyWorker() {
        SweepCollator collator = collatorFrom(0);
        Run run{.job = {.spec = {.task = task::Sweep{}}}};
        for (const auto &[lane, words] : {std::pair(1U, "Of one frame."), std::pair(0U, "Of another.")}) {
            for (const Event &event : collator.take(lane, Note{"output", words}))
                run.apply(event);
        }
        QCOMPARE(run.notes, std::vector({Note{"output", "Of one frame."}}));
    }

    static void aRestartedWorkerAndAResumedSweepGoOnWithinAFrame() {
        SweepCollator collator = collatorFrom(3);
        QCOMPARE(claim(collator, 0), QList({3, 4}));
        QCOMPARE(claim(collator, 1), QList({4, 6}));
        finish(collator, 1, 4);
        QCOMPARE(claim(collator, 1), QList({5, 6}));
    }
};

const bool HasCollatorTest = addSuite<CollatorTest>("jobs/collator");

} // namespace blindspot

#include "jobs/run/run.h"
#include "test_collator.moc"
