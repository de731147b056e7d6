#include "core/attacked_pixels.h"
#include "project/exports.h"
#include "project/run_recorder.h"
#include "support.h"

#include <QRandomGenerator>
#include <QTemporaryDir>
#include <SQLiteCpp/SQLiteCpp.h>

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

using namespace blindspot;
namespace fs = std::filesystem;

namespace {

Job tinyJob(int steps = 2) {
    Job job{{.task = task::Attack{}, .model = "it's; \"a\" model.pt2"},
            {{"front"}, {{1, 1, 2, 3}, std::vector<uint8_t>{0, 100, 255, 1, 100, 254}}, {}}};
    job.spec.card.cameras = job.frame.cameras;
    job.spec.attack.steps = steps;
    job.spec.selection.regions = {{"front", 1, 0, 1, 1}};
    return job;
}

Step stepAt(int index) {
    return {.index = index,
            .prediction = {.loss = index * 0.5},
            .gradient = {{{1, 1, 1}, std::vector<uint8_t>{9}}, 2},
            .cameras = {"front"}};
}

std::string asSent(const Event &event) {
    const Message message = encode(event);
    const SharedBytes payload = message.joinedPayload();
    return message.json + std::string(reinterpret_cast<const char *>(payload.bytes.data()), payload.bytes.size());
}

} // namespace

class ProjectTest : public QObject {
    Q_OBJECT

    std::unique_ptr<QTemporaryDir> temporary_;
    fs::path path_;

    void execute(const char *sql) const {
        SQLite::Database(path_.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE).exec(sql);
    }

    int number(const char *sql) const { return SQLite::Database(path_.string()).execAndGet(sql).getInt(); }

    Run firstRun() const {
        const Project project(path_, Project::Mode::Read);
        return project.loadRun(project.runs().at(0));
    }

    void killWhileWriting(int bytes) const {
        const pid_t child = fork();
        if (child == 0) {
            ProjectFile(path_, ProjectFile::Mode::Write).write([&](SQLite::Database &database) {
                database.exec("INSERT INTO frames VALUES (99, '', '', zeroblob(" + std::to_string(bytes) + "))");
                (void)raise(SIGKILL);
            });
        }
        QCOMPARE(waitpid(child, nullptr, 0), child);
    }

private Q_SLOTS:
    void init() {
        temporary_ = std::make_unique<QTemporaryDir>();
        path_ = temporary_->filePath("größe.blindspot").toStdString();
    }

    void eachStepIsStoredAsItEnds() {
        RunRecorder recorder(path_, {tinyJob()});
        recorder.record({MemorySample{0.1, 1, 2}});
        QVERIFY(!fs::exists(path_));
        recorder.record({Planned{"cpu"}});
        recorder.record({stepAt(0)});
        const Run run = firstRun();
        QCOMPARE(run.steps.size(), 1U);
        QCOMPARE(run.memory.size(), 1U);
        QCOMPARE(run.job.spec.model, tinyJob().spec.model);
        QCOMPARE(run.job.spec.selection, tinyJob().spec.selection);
        QVERIFY(run.ended && run.ended->outcome == Outcome::Interrupted);
    }

    void longRunsKeepEveryFigureAndEvenlySpreadPictures() {
        Project(path_, Project::Mode::Write).putRun({tinyJob(100000)});
        for (int attempt = 0; attempt < 6; ++attempt) {
            std::vector<Event> steps;
            for (int index = 100 * attempt; index < 100 * (attempt + 1); ++index)
                steps.emplace_back(stepAt(index));
            Project(path_, Project::Mode::Write).addEvents(1, steps);
        }
        QCOMPARE(number("SELECT count(*) FROM events WHERE length(payload) > 0"), 76);
        for (const Step &step : firstRun().steps)
            QVERIFY(step.prediction.loss == step.index * 0.5 &&
                    step.hasPictures() == (step.index % 8 == 0 || step.index == 599));
    }

    /// Noise does not pack, so this is the worst case.
    void aHundredFullSizeStepsStayWithin250MB() {
        QRandomGenerator random(1);
        const auto noise = [&]<class T>(const Shape &shape, T /*of*/) {
            std::vector<T> values(static_cast<size_t>(elementCount(shape)));
            random.fillRange(reinterpret_cast<quint32 *>(values.data()), std::ssize(values) * qsizetype{sizeof(T)} / 4);
            return Array<T>(shape, std::move(values));
        };
        Job job{{.task = task::Attack{}, .attack = {.steps = 100}},
                {Card().cameras, noise({6, 900, 1600, 3}, uint8_t{})}};
        job.spec.selection.views = job.frame.cameras;
        const std::vector<std::string> &cameras = job.frame.cameras;
        Checkpoint checkpoint;
        for (const std::string &camera : cameras)
            checkpoint.tensors.push_back({StateTensor::Parameters, camera, noise({900, 1600, 3}, float{})});
        Project project(path_, Project::Mode::Write);
        project.putRun({job});
        for (int index = 0; index < 100; ++index) {
            const auto heatmap = [&] { return Heatmap{noise({6, 225, 400}, uint8_t{}), 4}; };
            project.addEvents(1, {Step{.index = index,
                                       .prediction = {.classes = noise({200, 200}, int32_t{})},
                                       .gradient = heatmap(),
                                       .perturbation = heatmap(),
                                       .cameras = cameras}});
            if (index % 50 == 0)
                project.addEvents(1, {checkpoint});
        }
        project.addEvents(
            1, {Result{.values = noise({6, 3, 900, 1600}, float{}), .cameras = cameras}, Ended{Outcome::Finished}});
        QVERIFY2(fs::file_size(path_) <= 250'000'000, std::to_string(fs::file_size(path_)).c_str());
        QCOMPARE(std::ranges::count_if(firstRun().steps, &Step::hasPictures), 51);
    }

    void aDamagedArrayIsNoticed() {
        Job job = tinyJob();
        job.frame.pixels = {{1, 20, 20, 3}, std::vector<uint8_t>(1200, 7)};
        Project(path_, Project::Mode::Write).putRun({job});
        QVERIFY(firstRun().job.frame == job.frame);
        execute("UPDATE frames SET payload = substr(payload, 1, length(payload) - 4) || x'00000000'");
        VERIFY_CONTAINS(refusalOf([&] { firstRun(); }), "checksum");
    }

    void aProjectsOwnTriggersAndViewsDoNotRun() {
        Project(path_, Project::Mode::Write).putRun({tinyJob()});
        execute("CREATE TRIGGER spite AFTER INSERT ON runs BEGIN DELETE FROM runs WHERE id = 1; END");
        Project(path_, Project::Mode::Write).putRun({tinyJob()});
        QCOMPARE(number("SELECT count(*) FROM runs"), 2);
        execute("ALTER TABLE runs RENAME TO hidden; CREATE VIEW runs AS SELECT * FROM hidden");
        VERIFY_CONTAINS(refusalOf([&] { firstRun(); }), "damaged");
    }

    void onlyOneWritesAtATime() {
        auto first = std::make_unique<Project>(path_, Project::Mode::Write);
        first->putRun({tinyJob()});
        VERIFY_CONTAINS(refusalOf([&] { const Project second(path_, Project::Mode::Write); }), "in use by another");
        QCOMPARE(firstRun().job.spec.attack.steps, 2);
        first.reset();
        QCOMPARE(Project(path_, Project::Mode::Write).putRun({tinyJob()}), 2);
    }

    void removingARunGivesBackItsRoomAndItsFrame() {
        Project project(path_, Project::Mode::Write);
        project.putRun({tinyJob()});
        const uintmax_t before = fs::file_size(path_);
        Run other{tinyJob(), {.notes = std::string(200000, 'x')}};
        other.job.frame.pixels = {{1, 1, 2, 3}, std::vector<uint8_t>(6)};
        project.removeRun(project.putRun(other));
        QCOMPARE(fs::file_size(path_), before);
        QCOMPARE(number("SELECT count(*) FROM frames"), 1);
    }

    void runsShareTheirFrame() {
        Project(path_, Project::Mode::Write).putRun({tinyJob()});
        Project(path_, Project::Mode::Write).putRun({tinyJob(5)});
        QCOMPARE(Project(path_, Project::Mode::Read).runs().size(), 2U);
        QCOMPARE(number("SELECT count(*) FROM frames"), 1);
    }

    void aKillDuringTheFirstWriteBlocksNoRetry() {
        for (const int bytes : {10, 20'000'000}) { // The second is more than SQLite holds back.
            fs::remove(path_);
            killWhileWriting(bytes);
            QCOMPARE(fs::file_size(path_) > 0, bytes > 10);
            VERIFY_CONTAINS(refusalOf([&] { firstRun(); }), "give that command again");
            QCOMPARE(fs::file_size(path_), 0U);
            QCOMPARE(Project(path_, Project::Mode::Write).putRun({tinyJob()}), 1);
            QCOMPARE(number("PRAGMA page_size"), 16384);
        }
    }

    void aHeaderThatWasLeftAloneIsTakenOver() {
        execute("PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL");
        QCOMPARE(fs::file_size(path_), 16384U);
        QCOMPARE(Project(path_, Project::Mode::Write).putRun({tinyJob()}), 1);
        QCOMPARE(firstRun().job.spec.model, tinyJob().spec.model);
    }

    void otherFilesAreRefusedAndLeftAlone() {
        const auto verifyRefused = [&](const char *cause) {
            const QByteArray before = contentsOf(path_);
            VERIFY_CONTAINS(refusalOf([&] { Project(path_, Project::Mode::Write).putRun({tinyJob()}); }), cause);
            VERIFY_CONTAINS(refusalOf([&] { firstRun(); }), cause);
            QCOMPARE(contentsOf(path_), before);
            fs::remove(path_);
        };
        for (const char *text : {"My thesis, of which there is no other copy.", "x"}) {
            writeFile(path_, text);
            verifyRefused("not a Blindspot project");
        }
        for (const char *sql : {"CREATE TABLE recipes (name)", "PRAGMA page_size = 16384; CREATE VIEW pi AS SELECT 3",
                                "PRAGMA page_size = 16384; PRAGMA application_id = 7"}) {
            execute(sql);
            verifyRefused("not a Blindspot project");
        }
        Project(path_, Project::Mode::Write).putRun({tinyJob()});
        execute("PRAGMA user_version = 5");
        verifyRefused("newer Blindspot");
        Project(path_, Project::Mode::Write).putRun({tinyJob()});
        fs::resize_file(path_, fs::file_size(path_) / 2);
        verifyRefused("truncated or damaged");
        Project(path_, Project::Mode::Write).putRun({tinyJob()});
        fs::resize_file(path_, fs::file_size(path_) - 1);
        verifyRefused("truncated or damaged");
    }

    void aRunWhosePartsDoNotFitIsRefused() {
        Project(path_, Project::Mode::Write)
            .putRun({.job = tinyJob(),
                     .result = Result{.values = {{1, 3, 1, 1}, std::vector<float>(3)}, .cameras = {"front"}}});
        VERIFY_CONTAINS(refusalOf([&] { firstRun(); }), "result does not match");
        execute("UPDATE frames SET json = replace(json, 'front', '../front')");
        VERIFY_CONTAINS(refusalOf([&] { firstRun(); }), "names are not valid");
    }

    void aSpecThatCannotBeRightIsRefused() {
        for (const auto &[change, cause] : {std::pair("'$.card.cameras', json('[]')", "other cameras"),
                                            std::pair("'$.card.input.pad_to', json('[8]')", "card is not valid"),
                                            std::pair("'$.attack.steps', 0", "number of steps"),
                                            std::pair("'$.attack.restarts', 2147483647", "number of steps")}) {
            fs::remove(path_);
            Project(path_, Project::Mode::Write).putRun({tinyJob(2)});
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
        QCOMPARE(run.job.spec.loss.against, Reference::Clean);
        QCOMPARE(run.steps.size(), 3U);
        QVERIFY(run.clean && run.result && run.result->prediction && run.result->prediction->loss > run.clean->loss);
        QVERIFY(!run.steps.back().perturbation.levels.empty() && !run.memory.empty());
        QVERIFY(run.ended && run.ended->outcome == Outcome::Finished);
    }

    void formatOneIsMigratedByTheFirstWriteAndNotBefore() {
        fs::copy_file(SOURCE_ROOT "/tests/project/format-1.blindspot", path_);
        const Run before = firstRun();
        Project project(path_, Project::Mode::Write);
        QVERIFY(!project.setup());
        QCOMPARE(contentsOf(path_), contentsOf(SOURCE_ROOT "/tests/project/format-1.blindspot"));
        QCOMPARE(project.putRun(before), 2);
        QCOMPARE(number("PRAGMA user_version"), 4);
        for (const RunId id : {1, 2})
            QVERIFY(std::ranges::equal(project.loadRun(id).events(), before.events(), {}, asSent, asSent));
    }

    void aKillDuringAMigrationLeavesTheOldFile() {
        for (const char *old :
             {SOURCE_ROOT "/tests/project/format-1.blindspot", SOURCE_ROOT "/tests/project/format-2.blindspot"}) {
            fs::copy_file(old, path_, fs::copy_options::overwrite_existing);
            killWhileWriting(20'000'000);
            QVERIFY(contentsOf(path_) != contentsOf(old));
            QVERIFY(firstRun().hasFinished());
            QCOMPARE(contentsOf(path_), contentsOf(old));
        }
    }

    /// And this one.
    void opensFormatTwo() {
        fs::copy_file(SOURCE_ROOT "/tests/project/format-2.blindspot", path_);
        const Project project(path_, Project::Mode::Read);
        const Run finished = project.loadRun(1);
        QCOMPARE(finished.label, (RunLabel{"Größe 1", "Two\nlines"}));
        QVERIFY(finished.hasFinished() && finished.rounded && finished.modelSha256().size() == 64);
        QCOMPARE(finished.job.spec.selection.masks.size(), 1U);
        const Run interrupted = project.loadRun(2);
        QVERIFY(interrupted.canResume() && interrupted.checkpoint && !interrupted.result);
        QCOMPARE(perturbationSoFar(interrupted).shape(), (Shape{6, 3, 27, 38}));
    }

    static void roundingStaysInsideTheBall() {
        const auto level = [](double levels) { return static_cast<float>(levels / 255); };
        const Array<float> delta(
            {1, 3, 1, 2}, std::vector{level(-2.7), level(-2.7), level(2.7), level(0.6), level(2.7), level(-0.4)});
        QVERIFY(std::ranges::equal(attackedPixels(tinyJob().frame, delta, {wholeLevelsWithin(2.7 / 255)}).elements(),
                                   std::array{0, 102, 255, 0, 101, 254}));
    }
};

const bool HasProjectTest = addSuite<ProjectTest>("project/project");

#include "test_project.moc"
