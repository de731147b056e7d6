#include "project/project.h"

#include "core/errors.h"
#include "core/files.h"
#include "core/text.h"
#include "project/output_file.h"
#include "project/stored_run_check.h"
#include "protocol/codec.h"

#include <QCryptographicHash>
#include <SQLiteCpp/SQLiteCpp.h>
#include <sqlite3.h>

namespace blindspot {
namespace {

constexpr int ApplicationId = 0x42535054; // "BSPT"
constexpr int FormatVersion = 1;
constexpr int BusyMilliseconds = 10000;

constexpr const char *Schema = R"(
    CREATE TABLE frames (id INTEGER PRIMARY KEY, sha256 TEXT NOT NULL UNIQUE, json TEXT NOT NULL, payload BLOB NOT NULL);
    CREATE TABLE runs (id INTEGER PRIMARY KEY, frame_id INTEGER NOT NULL REFERENCES frames, spec TEXT NOT NULL,
                       created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now')));
    CREATE TABLE events (id INTEGER PRIMARY KEY, run_id INTEGER NOT NULL REFERENCES runs,
                         json TEXT NOT NULL, payload BLOB NOT NULL);
    CREATE INDEX events_by_run ON events (run_id);
)";

/// Takes the write lock at its start, so that two writers wait for each other instead of failing half-way.
class WriteTransaction {
public:
    explicit WriteTransaction(SQLite::Database &database) : database_(database) { database.exec("BEGIN IMMEDIATE"); }
    WriteTransaction(const WriteTransaction &) = delete;
    WriteTransaction &operator=(const WriteTransaction &) = delete;
    ~WriteTransaction() { database_.tryExec("ROLLBACK"); } // Harmless after a commit.

    void commit() { database_.exec("COMMIT"); }

private:
    SQLite::Database &database_;
};

/// Binds the JSON and the payload to the statement's first two parameters, and runs it.
void insert(SQLite::Statement &statement, const Message &message) {
    const SharedBytes payload = message.joinedPayload();
    if (payload.bytes.size() > INT_MAX)
        throw SQLite::Exception("a result is too large for SQLite", SQLITE_TOOBIG);
    statement.bind(1, message.json);
    const void *bytes = payload.bytes.empty() ? "" : static_cast<const void *>(payload.bytes.data());
    statement.bindNoCopy(2, bytes, static_cast<int>(payload.bytes.size()));
    statement.exec();
    statement.reset();
}

/// From the row's first two columns.
Message messageIn(SQLite::Statement &row) {
    const SQLite::Column column = row.getColumn(1);
    const auto *first = static_cast<const std::byte *>(column.getBlob());
    const auto payload = std::make_shared<std::vector<std::byte>>(first, first + column.getBytes());
    return {row.getColumn(0).getString(), {{*payload, payload}}};
}

} // namespace

template <class Action> auto Project::guarded(const Action &action) const {
    const std::string subject = "The project " + inQuotes(path_.string());
    try {
        return action();
    } catch (const SQLite::Exception &error) {
        switch (error.getErrorCode() & 0xFF) {
        case SQLITE_NOTADB:
            throw BadInput("The file " + inQuotes(path_.string()) + " is not a Blindspot project.");
        case SQLITE_CORRUPT:
        case SQLITE_ERROR:
            throw BadInput(subject + " is truncated or damaged.");
        case SQLITE_BUSY:
            throw std::runtime_error(subject + " is locked by another program.");
        default:
            throw std::runtime_error(subject + " could not be read or written: " + error.what() + ".");
        }
    } catch (const MalformedMessage &error) {
        throw BadInput(subject + " is damaged: " + error.what() + ".");
    }
}

Project::Project(std::filesystem::path path, Mode mode) : path_(std::move(path)) {
    if (mode == Mode::Read)
        requireReadableFile(path_, "project");
    else
        requireWritablePlace(path_);
    guarded([&] {
        // SQLite would take a file of one byte for an empty database, and overwrite it.
        if (std::error_code error; std::filesystem::file_size(path_, error) == 1)
            throw SQLite::Exception("too short", SQLITE_NOTADB);
        // Readers open it for writing too where they may, so that SQLite can undo what a crash left half done.
        // The path is absolute because SQLite gives names such as ":memory:" a meaning of their own.
        const int flags = SQLite::OPEN_READWRITE | (mode == Mode::Write ? SQLite::OPEN_CREATE : 0);
        database_ =
            std::make_unique<SQLite::Database>(std::filesystem::absolute(path_).string(), flags, BusyMilliseconds);
        checkFormat(mode);
    });
}

Project::~Project() = default;

void Project::checkWritable(const std::filesystem::path &path) {
    requireWritablePlace(path);
    if (std::filesystem::exists(path) && std::filesystem::file_size(path) > 0)
        const Project opened(path, Mode::Read);
}

void Project::checkFormat(Mode mode) {
    const auto number = [&](const char *query) { return database_->execAndGet(query).getInt(); };
    if (mode == Mode::Write) {
        WriteTransaction transaction(*database_);
        if (number("PRAGMA application_id") == 0 && number("SELECT count(*) FROM sqlite_master") == 0) {
            database_->exec(Schema);
            database_->exec("PRAGMA application_id = " + std::to_string(ApplicationId));
            database_->exec("PRAGMA user_version = " + std::to_string(FormatVersion));
            transaction.commit();
        }
    }
    if (number("PRAGMA application_id") != ApplicationId)
        throw SQLite::Exception("another program's database", SQLITE_NOTADB);
    if (const int version = number("PRAGMA user_version"); version > FormatVersion)
        throw BadInput("The project " + inQuotes(path_.string()) + " is in format " + std::to_string(version) +
                       ", which needs a newer Blindspot.");
}

Project::RunId Project::addRun(const Job &job, const std::vector<Event> &events) {
    return guarded([&] {
        WriteTransaction transaction(*database_);
        SQLite::Statement statement(*database_, "INSERT INTO runs (frame_id, spec) VALUES (?, ?)");
        statement.bind(1, storeFrame(job.frame));
        statement.bind(2, encode(job.spec).json);
        statement.exec();
        const RunId run = database_->getLastInsertRowid();
        storeEvents(run, events);
        transaction.commit();
        return run;
    });
}

void Project::addEvents(RunId run, const std::vector<Event> &events) {
    guarded([&] {
        WriteTransaction transaction(*database_);
        storeEvents(run, events);
        transaction.commit();
    });
}

int64_t Project::storeFrame(const Frame &frame) {
    const Message message = encode(frame);
    QCryptographicHash hash(QCryptographicHash::Sha256);
    hash.addData(QByteArray::fromStdString(message.json));
    for (const SharedBytes &part : message.payload)
        hash.addData(
            QByteArray::fromRawData(reinterpret_cast<const char *>(part.bytes.data()), std::ssize(part.bytes)));
    const std::string digest = hash.result().toHex().toStdString();

    SQLite::Statement known(*database_, "SELECT id FROM frames WHERE sha256 = ?");
    known.bind(1, digest);
    if (known.executeStep())
        return known.getColumn(0).getInt64();
    SQLite::Statement statement(*database_, "INSERT INTO frames (json, payload, sha256) VALUES (?, ?, ?)");
    statement.bind(3, digest);
    insert(statement, message);
    return database_->getLastInsertRowid();
}

void Project::storeEvents(RunId run, const std::vector<Event> &events) {
    SQLite::Statement statement(*database_, "INSERT INTO events (json, payload, run_id) VALUES (?, ?, ?)");
    statement.bind(3, run);
    for (const Event &event : events)
        insert(statement, encode(event));
}

std::vector<Project::RunId> Project::runs() const {
    return guarded([&] {
        std::vector<RunId> ids;
        for (SQLite::Statement rows(*database_, "SELECT id FROM runs ORDER BY id"); rows.executeStep();)
            ids.push_back(rows.getColumn(0).getInt64());
        return ids;
    });
}

Run Project::loadRun(RunId id) const {
    return guarded([&] {
        SQLite::Statement row(
            *database_, "SELECT json, payload, spec FROM runs JOIN frames ON frames.id = frame_id WHERE runs.id = ?");
        row.bind(1, id);
        if (!row.executeStep())
            throw MalformedMessage("a run has no frame");
        Run run{{decode<JobSpec>({row.getColumn(2).getString(), {}}), decode<Frame>(messageIn(row))}};
        SQLite::Statement rows(*database_, "SELECT json, payload FROM events WHERE run_id = ? ORDER BY id");
        rows.bind(1, id);
        while (rows.executeStep())
            run.apply(decode<Event>(messageIn(rows)));
        checkStoredRun(run);
        if (!run.ended)
            run.ended = Ended{Outcome::Failed, "This run has no end: it was interrupted, or is still going."};
        return run;
    });
}

} // namespace blindspot
