#include "project/project.h"

#include "core/errors.h"
#include "core/text.h"
#include "project/about.h"
#include "project/migration.h"
#include "project/packing.h"
#include "project/stored_run_check.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <SQLiteCpp/VariadicBind.h>

namespace blindspot {
namespace {

template <class... Values>
SQLite::Statement query(SQLite::Database &database, const std::string &sql, const Values &...values) {
    SQLite::Statement statement(database, sql);
    if constexpr (sizeof...(values) > 0)
        SQLite::bind(statement, values...);
    return statement;
}

int64_t storeFrame(SQLite::Database &database, const Frame &frame) {
    const Message message = encode(frame);
    const std::string digest = sha256Of(message);
    if (SQLite::Statement known = query(database, "SELECT id FROM frames WHERE sha256 = ?", digest);
        known.executeStep())
        return known.getColumn(0).getInt64();
    SQLite::Statement statement(database, "INSERT INTO frames (json, payload, sha256) VALUES (?, ?, ?)");
    statement.bind(3, digest);
    insertMessage(statement, message);
    return database.getLastInsertRowid();
}

bool hasMatches(const std::vector<CurvePoint> &points) {
    const auto isOfDetector = [](const Tally &tally) { return !tally.matches.empty(); };
    return std::ranges::any_of(points, [&](const CurvePoint &point) {
        return isOfDetector(point.clean) || std::ranges::any_of(point.clean.otherHeads, isOfDetector) ||
               hasMatches(point.transfers);
    });
}

void deleteRun(SQLite::Database &database, RunId id) {
    for (const char *sql : {"DELETE FROM events WHERE run_id = ?", "DELETE FROM checkpoints WHERE run_id = ?",
                            "DELETE FROM runs WHERE id = ?"})
        query(database, sql, id).exec();
}

void deleteUnusedFrames(SQLite::Database &database) {
    database.exec("DELETE FROM frames WHERE id NOT IN (SELECT frame_id FROM runs UNION SELECT frame_id FROM setup)");
}

} // namespace

void Project::write(const std::function<void(SQLite::Database &)> &action) {
    lastFrame_ = {}; // Its id may come to stand for another.
    try {
        file_.write(action);
    } catch (...) {
        writers_.clear();
        throw;
    }
}

std::map<RunId, std::string> Project::creationTimes() const {
    std::map<RunId, std::string> times;
    file_.read([&](SQLite::Database &database) {
        for (SQLite::Statement rows(database, "SELECT id, created FROM runs"); rows.executeStep();) {
            const int64_t id = rows.getColumn(0).getInt64();
            if (id < 1 || id > INT_MAX / 2)
                throw MalformedMessage("a run's number is not valid");
            times[static_cast<RunId>(id)] = rows.getColumn(1).getString();
        }
    });
    return times;
}

std::vector<RunId> Project::runs() const {
    std::vector<RunId> ids;
    for (const auto &[id, created] : creationTimes())
        ids.push_back(id);
    return ids;
}

Run Project::runIn(SQLite::Database &database, SQLite::Statement &row, Arrays arrays, const Glance &glance) const {
    const int64_t frameId = row.getColumn("frame_id").getInt64();
    const bool isFrameKnown = arrays == Arrays::Read && frameId == lastFrame_.first;
    const Arrays frameArrays = isFrameKnown ? Arrays::Skip : arrays;
    SQLite::Statement frameRow = query(database, "SELECT json, rowid FROM frames WHERE id = ?", frameId);
    if (!frameRow.executeStep())
        throw MalformedMessage("a run has no frame");
    const Message frame = messageIn(database, "frames", frameRow, frameArrays);
    const CurrentJson current(database, row.getColumn("spec").getString(), frame.json);

    Run run{.job = {decode<JobSpec>({current.spec, {}}),
                    isFrameKnown ? lastFrame_.second : decode<Frame>({current.frame, frame.payload}, arrays)},
            .created = row.getColumn("created").getString(),
            .hasArrays = arrays == Arrays::Read};
    applyAbout(row.getColumn("about").getString(), path(), run);
    if (run.hasArrays)
        lastFrame_ = {frameId, run.job.frame};
    const auto eventIn = [&](const char *table, SQLite::Statement &stored) {
        Message message = messageIn(database, table, stored, arrays);
        return decode<Event>({current.event(std::move(message.json)), message.payload}, arrays);
    };
    std::optional<int64_t> unreadResult;
    for (const char *table : {"events", "checkpoints"}) {
        SQLite::Statement rows =
            query(database, std::string("SELECT json, rowid FROM ") + table + " WHERE run_id = ? ORDER BY id",
                  row.getColumn("id").getInt64());
        while (rows.executeStep()) {
            const int64_t rowId = rows.getColumn(1).getInt64();
            const std::optional<Message> part =
                glance ? resultWithoutValues(database, rowId, current.event(rows.getColumn(0).getString()))
                       : std::nullopt;
            unreadResult = part ? rowId : unreadResult;
            run.apply(part ? decode<Event>(*part) : eventIn(table, rows));
        }
    }
    if (unreadResult && run.result && run.result->values.empty()) {
        checkStoredRun(run, /*hasResultValues=*/false);
        if (run.ended)
            glance(run);
        SQLite::Statement stored = query(database, "SELECT json, rowid FROM events WHERE rowid = ?", *unreadResult);
        stored.executeStep();
        const Result whole = std::get<Result>(eventIn("events", stored));
        run.result->values = whole.values; // The window knows the other arrays by their addresses.
        run.result->arrays = whole.arrays;
    }
    checkStoredRun(run);
    return run;
}

Run Project::loadRun(RunId id, Arrays arrays, const Glance &glance) const {
    Run run;
    file_.read([&](SQLite::Database &database) {
        SQLite::Statement row = query(database, "SELECT id, frame_id, spec, about, created FROM runs WHERE id = ?", id);
        if (!row.executeStep())
            throw BadInput("The project " + inQuotes(path().string()) + " has no run " + std::to_string(id) + ".");
        run = runIn(database, row, arrays, glance);
    });
    // A detector's figures over a data set are computed from arrays.
    if (arrays == Arrays::Skip && (hasMatches(run.curve()) || hasMatches(run.transferred)))
        return loadRun(id).outline();
    if (!run.ended)
        run.ended = Ended{Outcome::Interrupted};
    return run;
}

void Project::writeEvents(SQLite::Database &database, RunId id, const std::vector<Event> &events) {
    EventWriter &writer = writers_.try_emplace(id, database, id).first->second;
    for (const Event &event : events)
        writer.write(event);
}

RunId Project::putRun(const Run &run, std::optional<RunId> id) {
    RunId stored = 0;
    write([&](SQLite::Database &database) {
        stored = id ? *id : database.execAndGet("SELECT coalesce(max(id), 0) + 1 FROM runs").getInt();
        deleteRun(database, stored);
        query(database, "INSERT INTO runs (id, frame_id, spec, about, created) VALUES (?, ?, ?, ?, ?)", stored,
              storeFrame(database, run.job.frame), encode(run.job.spec).json, aboutText(run, path()),
              run.created.empty() ? timestamp() : run.created)
            .exec();
        deleteUnusedFrames(database);
        writers_.erase(stored);
        writeEvents(database, stored, run.events());
    });
    return stored;
}

void Project::addEvents(RunId id, const std::vector<Event> &events) {
    write([&](SQLite::Database &database) { writeEvents(database, id, events); });
    if (!events.empty() && std::holds_alternative<Ended>(events.back()))
        file_.shrink();
}

void Project::relabel(RunId id, const Run &run) {
    write([&](SQLite::Database &database) {
        query(database,
              "UPDATE setup SET spec = json_set(spec, '$.model', ?), about = json_set(about, '$.model', "
              "json(json_extract(?, '$.model'))) WHERE json_extract(spec, '$.model') = "
              "(SELECT json_extract(spec, '$.model') FROM runs WHERE id = ?)",
              run.job.spec.model, aboutText(run, path()), id)
            .exec();
        query(database,
              "UPDATE runs SET about = ?, spec = json_set(spec, '$.model', ?, '$.scene', ?, '$.host', ?) WHERE id = ?",
              aboutText(run, path()), run.job.spec.model, run.job.spec.scene, run.job.spec.host, id)
            .exec();
    });
}

void Project::removeRun(RunId id) {
    writers_.erase(id);
    write([&](SQLite::Database &database) {
        deleteRun(database, id);
        deleteUnusedFrames(database);
    });
    file_.shrink();
}

std::optional<Job> Project::setup() const {
    std::optional<Job> job;
    file_.read([&](SQLite::Database &database) {
        SQLite::Statement row(database, "SELECT 0 AS id, frame_id, spec, about, '' AS created FROM setup");
        if (row.executeStep())
            job = runIn(database, row, Arrays::Read).job;
    });
    return job;
}

RunId Project::lastRunBeforeSetup() const {
    RunId id = 0;
    file_.read([&](SQLite::Database &database) {
        id = database.execAndGet("SELECT max(json_extract(about, '$.after_run')) FROM setup").getInt();
    });
    return id;
}

void Project::putSetup(const std::optional<Job> &job) {
    write([&](SQLite::Database &database) {
        database.exec("DELETE FROM setup");
        if (job)
            query(database,
                  "INSERT INTO setup (frame_id, spec, about) VALUES "
                  "(?, ?, json_set(?, '$.after_run', (SELECT coalesce(max(id), 0) FROM runs)))",
                  storeFrame(database, job->frame), encode(job->spec).json, aboutText({*job}, path()))
                .exec();
        deleteUnusedFrames(database);
    });
}

std::string Project::recoveryText() const {
    std::string text;
    file_.read([&](SQLite::Database &database) {
        text = database.execAndGet("SELECT coalesce(max(json), '') FROM recovery").getString();
    });
    return text;
}

void Project::putRecoveryText(const std::string &text) {
    write([&](SQLite::Database &database) {
        database.exec("DELETE FROM recovery");
        query(database, "INSERT INTO recovery (json) VALUES (?)", text).exec();
    });
}

} // namespace blindspot
