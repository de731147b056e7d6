#include "jobs/attacked_pixels.h"
#include "project/exports.h"
#include "project/run_recorder.h"
#include "support.h"

#include <QTemporaryDir>
#include <SQLiteCpp/SQLiteCpp.h>

using namespace blindspot;
namespace fs = std::filesystem;

namespace {

Job tinyJob(int steps = 2) {
    Job job{{.task = Task::Attack, .model = "it's; \"a\" model.pt2"},
            {{"front"}, {{1, 1, 2, 3}, std::vector<uint8_t>{0, 100, 255, 1, 100, 254}}, {}}};
    job.spec.card.cameras = job.frame.cameras;
    job.spec.attack.steps = steps;
    job.spec.selection.regions = {{"front", 1, 0, 1, 1}};
    return job;
}

Step stepAt(int index) {
    return {.index = index, .prediction = {.loss = index * 0.5}, .gradient = {{{1, 1, 1}, std::vector<uint8_t>{9}}, 2}};
}

} // namespace

class ProjectTest : public QObject {
    Q_OBJECT

    std::unique_ptr<QTemporaryDir> temporary_;
    fs::path path_;

    void execute(const char *sql) const {
        SQLite::Database(path_.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE).exec(sql);
    }

    Run firstRun() const {
        const Project project(path_, Project::Mode::Read);
        return project.loadRun(project.runs().at(0));
    }

private Q_SLOTS:
    void init() {
        temporary_ = std::make_unique<QTemporaryDir>();
        path_ = temporary_->filePath("größe.blindspot").toStdString();
    }

    void eachStepIsStoredAsItEnds() {
        RunRecorder recorder(path_, tinyJob());
        recorder.record(MemorySample{0.1, 1, 2});
        QVERIFY(!fs::exists(path_));
        recorder.record(Planned{"cpu"});
        recorder.record(stepAt(0));
        const Run run = firstRun();
        QCOMPARE(run.steps.size(), 1U);
        QCOMPARE(run.memory.size(), 1U);
        QCOMPARE(run.job.spec.model, tinyJob().spec.model);
        QCOMPARE(run.job.spec.selection, tinyJob().spec.selection);
        QVERIFY(run.ended && run.ended->outcome == Outcome::Failed);
    }

    void longRunsKeepEveryFigureAndFewPictures() {
        RunRecorder recorder(path_, tinyJob(250));
        recorder.record(Planned{"cpu"});
        for (int index = 0; index < 250; ++index)
            recorder.record(stepAt(index));
        const Run run = firstRun();
        QCOMPARE(run.steps.at(248).prediction.loss, 124);
        QCOMPARE(std::ranges::count_if(run.steps, [](const Step &step) { return !step.gradient.levels.empty(); }), 84);
    }

    void runsShareTheirFrame() {
        Project(path_, Project::Mode::Write).addRun(tinyJob(), {});
        Project(path_, Project::Mode::Write).addRun(tinyJob(5), {});
        QCOMPARE(Project(path_, Project::Mode::Read).runs().size(), 2U);
        QCOMPARE(SQLite::Database(path_.string()).execAndGet("SELECT count(*) FROM frames").getInt(), 1);
    }

    void otherFilesAreRefusedAndLeftAlone() {
        const auto verifyRefused = [&](const char *cause) {
            const QByteArray before = contentsOf(path_);
            VERIFY_CONTAINS(refusalOf([&] { Project(path_, Project::Mode::Write).addRun(tinyJob(), {}); }), cause);
            VERIFY_CONTAINS(refusalOf([&] { Project::checkWritable(path_); }), cause);
            QCOMPARE(contentsOf(path_), before);
            fs::remove(path_);
        };
        for (const char *text : {"My thesis, of which there is no other copy.", "x"}) {
            writeFile(path_, text);
            verifyRefused("not a Blindspot project");
        }
        execute("CREATE TABLE recipes (name)");
        verifyRefused("not a Blindspot project");
        Project(path_, Project::Mode::Write).addRun(tinyJob(), {});
        execute("PRAGMA user_version = 2");
        verifyRefused("newer Blindspot");
        Project(path_, Project::Mode::Write).addRun(tinyJob(), {});
        fs::resize_file(path_, fs::file_size(path_) / 2);
        verifyRefused("truncated or damaged");
    }

    void aRunWhosePartsDoNotFitIsRefused() {
        Project(path_, Project::Mode::Write).addRun(tinyJob(), {Result{{{1, 3, 1, 1}, std::vector<float>(3)}, {}}});
        VERIFY_CONTAINS(refusalOf([&] { firstRun(); }), "result does not match");
        execute("UPDATE frames SET json = replace(json, 'front', '../front')");
        VERIFY_CONTAINS(refusalOf([&] { firstRun(); }), "names are not valid");
    }

    void aSpecThatCannotBeRightIsRefused() {
        for (const auto &[change, cause] : {std::pair("'$.card.cameras', json('[]')", "other cameras"),
                                            std::pair("'$.card.input.pad_to', json('[8]')", "input steps"),
                                            std::pair("'$.attack.steps', 0", "number of steps"),
                                            std::pair("'$.attack.restarts', 2147483647", "number of steps")}) {
            fs::remove(path_);
            Project(path_, Project::Mode::Write).addRun(tinyJob(2), {});
            execute(("UPDATE runs SET spec = json_set(spec, " + std::string(change) + ")").c_str());
            VERIFY_CONTAINS(refusalOf([&] { firstRun(); }), cause);
        }
    }

    /// Every later version must go on opening this file.
    void opensFormatOne() {
        fs::copy_file(SOURCE_ROOT "/tests/project/format-1.blindspot", path_);
        const Run run = firstRun();
        QCOMPARE(run.job.frame.pixels.shape(), (Shape{6, 27, 38, 3}));
        QCOMPARE(run.job.spec.selection, (Selection{{"CAM_BACK"}, {{"CAM_FRONT", 3, 4, 10, 5}}}));
        QCOMPARE(run.job.spec.attack.eps, 4.0 / 255);
        QCOMPARE(run.steps.size(), 3U);
        QVERIFY(run.clean && run.result && run.result->prediction && run.result->prediction->loss > run.clean->loss);
        QVERIFY(!run.steps.back().perturbation.levels.empty() && !run.memory.empty());
        QVERIFY(run.ended && run.ended->outcome == Outcome::Finished);
    }

    static void roundingStaysInsideTheBall() {
        const auto level = [](double levels) { return static_cast<float>(levels / 255); };
        const Array<float> delta(
            {1, 3, 1, 2}, std::vector{level(-2.7), level(-2.7), level(2.7), level(0.6), level(2.7), level(-0.4)});
        QVERIFY(std::ranges::equal(attackedPixels(tinyJob().frame, delta, 2.7 / 255).elements(),
                                   std::array{0, 102, 255, 0, 101, 254}));
    }
};

QTEST_GUILESS_MAIN(ProjectTest)
#include "test_project.moc"
