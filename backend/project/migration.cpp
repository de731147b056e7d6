#include "project/migration.h"

#include "project/run_upgrade.h"
#include "protocol/message.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <SQLiteCpp/VariadicBind.h>

#include <array>
#include <map>

namespace blindspot {
namespace {

using nlohmann::json;

/// By formats 1 and 2. They are never changed, only added to.
constexpr std::array TablesAdded{
    R"(
    CREATE TABLE frames (id INTEGER PRIMARY KEY, sha256 TEXT NOT NULL UNIQUE, json TEXT NOT NULL, payload BLOB NOT NULL);
    CREATE TABLE runs (id INTEGER PRIMARY KEY, frame_id INTEGER NOT NULL REFERENCES frames, spec TEXT NOT NULL,
                       created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now')));
    CREATE TABLE events (id INTEGER PRIMARY KEY, run_id INTEGER NOT NULL REFERENCES runs,
                         json TEXT NOT NULL, payload BLOB NOT NULL);
    CREATE INDEX events_by_run ON events (run_id);
)",
    R"(
    ALTER TABLE runs ADD COLUMN about TEXT NOT NULL DEFAULT '{}';
    CREATE TABLE checkpoints (id INTEGER PRIMARY KEY, run_id INTEGER NOT NULL REFERENCES runs,
                              json TEXT NOT NULL, payload BLOB NOT NULL);
    CREATE TABLE setup (frame_id INTEGER NOT NULL REFERENCES frames, spec TEXT NOT NULL, about TEXT NOT NULL);
    CREATE TABLE recovery (json TEXT NOT NULL);
)",
};

/// Copying JSON is recursive, so its depth is limited.
json parsed(const std::string &text) {
    return json::parse(text, [](int depth, json::parse_event_t, json &) {
        if (depth > 32)
            throw MalformedMessage("its JSON is nested too deeply");
        return true;
    });
}

template <class Work> auto unlessDamaged(const Work &work) try { return work(); } catch (const json::exception &error) {
    throw MalformedMessage(error.what());
} catch (const std::out_of_range &) {
    throw MalformedMessage("its checkpoint does not match its images");
}

void update(SQLite::Database &database, const std::string &sql, const std::string &text, int64_t row) {
    SQLite::Statement statement(database, "UPDATE " + sql + " = ? WHERE rowid = ?");
    SQLite::bind(statement, text, row);
    statement.exec();
}

/// Read to the end before any is changed.
std::map<int64_t, std::string> textsOf(SQLite::Database &database, const std::string &sql) {
    std::map<int64_t, std::string> texts;
    for (SQLite::Statement rows(database, sql); rows.executeStep();)
        texts[rows.getColumn(0).getInt64()] = rows.getColumn(1).getString();
    return texts;
}

/// A run that is damaged keeps its bytes, and does not hold up the others.
void upgradeRuns(SQLite::Database &database) {
    const std::map<int64_t, std::string> frames = textsOf(database, "SELECT id, json FROM frames");
    std::map<int64_t, std::string> upgradedFrames;
    for (const std::string owner : {"runs", "setup"}) {
        for (const auto &[row, spec] : textsOf(database, "SELECT rowid, spec FROM " + owner)) {
            const int64_t frameId =
                database.execAndGet("SELECT frame_id FROM " + owner + " WHERE rowid = " + std::to_string(row))
                    .getInt64();
            database.exec("SAVEPOINT one_run");
            try {
                const CurrentJson current(database, spec, frames.contains(frameId) ? frames.at(frameId) : "");
                update(database, owner + " SET spec", current.spec, row);
                upgradedFrames[frameId] = current.frame;
                for (const std::string table : {"events", "checkpoints"}) {
                    for (const auto &[event, text] :
                         textsOf(database, "SELECT id, json FROM " + table +
                                               " WHERE run_id = " + (owner == "runs" ? std::to_string(row) : "NULL")))
                        update(database, table + " SET json", current.event(text), event);
                }
            } catch (const MalformedMessage &) {
                database.exec("ROLLBACK TO one_run");
                // Or a reader would take its old figures for missing ones.
                update(database, owner + " SET spec",
                       json{{"task", "damaged before format 4"}, {"stored", spec}}.dump(-1, ' ', false,
                                                                                        json::error_handler_t::replace),
                       row);
            }
            database.exec("RELEASE one_run");
        }
    }
    for (const auto &[id, frame] : upgradedFrames)
        update(database, "frames SET json", frame, id);
}

void dropStandIns(SQLite::Database &database) {
    for (const auto &[row, kindAndName] :
         textsOf(database, "SELECT rowid, type || ' temp.' || name FROM sqlite_temp_master"))
        database.exec("DROP " + kindAndName);
}

} // namespace

int formatOf(SQLite::Database &database) { return database.execAndGet("PRAGMA main.user_version").getInt(); }

void migrate(SQLite::Database &database) {
    dropStandIns(database);
    const int format = formatOf(database);
    if (format >= NewestFormat)
        return;
    for (auto next = static_cast<size_t>(format); next < TablesAdded.size(); ++next)
        database.exec(TablesAdded.at(next));
    upgradeRuns(database);
    database.exec("PRAGMA application_id = " + std::to_string(ApplicationId) +
                  "; PRAGMA user_version = " + std::to_string(NewestFormat));
}

void standInForMissingTables(SQLite::Database &database) {
    dropStandIns(database);
    const int format = formatOf(database);
    if (format >= 2)
        return;
    database.exec(format == 1 ? "CREATE TEMP TABLE runs AS SELECT *, '{}' AS about FROM main.runs"
                              : "CREATE TEMP TABLE runs (id, frame_id, spec, created, about); CREATE TEMP TABLE frames "
                                "(id, json, payload)");
    database.exec(
        "CREATE TEMP TABLE checkpoints (id, run_id, json, payload); CREATE TEMP TABLE setup (frame_id, spec, about);"
        "CREATE TEMP TABLE recovery (json)");
}

CurrentJson::CurrentJson(SQLite::Database &database, std::string storedSpec, std::string storedFrame)
    : spec(std::move(storedSpec)), frame(std::move(storedFrame)), event(std::identity()) {
    if (formatOf(database) >= NewestFormat)
        return;
    RunUpgrade upgrade = unlessDamaged([&] { return RunUpgrade(parsed(spec), parsed(frame)); });
    spec = upgrade.spec().dump();
    frame = upgrade.frame().dump();
    event = [upgrade](const std::string &stored) mutable {
        return unlessDamaged([&] { return upgrade.event(parsed(stored)).dump(); });
    };
}

} // namespace blindspot
