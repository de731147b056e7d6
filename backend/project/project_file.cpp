#include "project/project_file.h"

#include "core/errors.h"
#include "core/files.h"
#include "core/text.h"
#include "project/migration.h"
#include "project/output_file.h"
#include "project/project_lock.h"
#include "protocol/message.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <sqlite3.h>

namespace blindspot {
namespace {

namespace fs = std::filesystem;

constexpr int BusyMilliseconds = 10000;
constexpr int PageBytes = 16384;

/// A project may come from anywhere, so its triggers and views must not run.
void distrustSchema(SQLite::Database &database) {
    for (const auto &[option, isOn] :
         {std::pair(SQLITE_DBCONFIG_DEFENSIVE, 1), std::pair(SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0),
          std::pair(SQLITE_DBCONFIG_ENABLE_TRIGGER, 0), std::pair(SQLITE_DBCONFIG_ENABLE_VIEW, 0),
          std::pair(SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0)})
        sqlite3_db_config(database.getHandle(), option, isOn, nullptr);
}

} // namespace

ProjectFile::ProjectFile(fs::path path, Mode mode) : path_(std::move(path)) {
    if (mode == Mode::Read) {
        requireReadableFile(path_, "project");
    } else {
        requireWritablePlace(path_);
        lock_ = std::make_unique<ProjectLock>(path_);
    }
    explainingFailure([&] {
        // SQLite would take a file of one byte for an empty database, and overwrite it.
        if (std::error_code error; fs::file_size(path_, error) == 1)
            throw SQLite::Exception("too short", SQLITE_NOTADB);
        // Readers open it for writing too where they may, so that SQLite can undo what a crash left half done.
        // The path is absolute because SQLite gives names such as ":memory:" a meaning of their own.
        database_ =
            std::make_unique<SQLite::Database>(fs::absolute(path_).string(), SQLite::OPEN_READWRITE, BusyMilliseconds);
        distrustSchema(*database_);
        database_->exec("PRAGMA temp_store = MEMORY");
        database_->exec("PRAGMA secure_delete = OFF"); // Debian's default writes each old checkpoint twice more.
    });
    explainingFailure([&] {
        const SQLite::Transaction snapshot(*database_);
        checkFormat(mode);
    });
}

ProjectFile::~ProjectFile() = default;

int ProjectFile::format() const { return formatOf(*database_); }

void ProjectFile::checkFormat(Mode mode) const {
    const auto number = [&](const char *query) { return database_->execAndGet(query).getInt64(); };
    const int64_t id = number("PRAGMA application_id");
    const auto size = static_cast<int64_t>(fs::file_size(path_));
    // Version 0.1.0 stored the header page first and by itself, so a kill could leave just that.
    const bool isHeaderAlone = size == PageBytes && id == 0 && format() == 0 &&
                               number("PRAGMA page_size") == PageBytes &&
                               number("SELECT count(*) FROM sqlite_master") == 0;
    if (size == 0 || isHeaderAlone) {
        if (mode == Mode::Write)
            return;
        throw BadInput("The file " + inQuotes(path_.string()) +
                       " is empty, so it is not a Blindspot project. If the command that was to write it was killed, "
                       "give that command again.");
    }
    if (id != ApplicationId || format() < 1)
        throw SQLite::Exception("another program's database", SQLITE_NOTADB);
    if (format() > NewestFormat)
        throw BadInput("The project " + inQuotes(path_.string()) + " is in format " + std::to_string(format()) +
                       ", which needs a newer Blindspot.");
    // SQLite fills a last page that was cut short with zeros.
    if (size % number("PRAGMA page_size") != 0)
        throw SQLite::Exception("cut short", SQLITE_CORRUPT);
}

void ProjectFile::explainingFailure(const std::function<void()> &action) const {
    const std::string subject = "The project " + inQuotes(path_.string());
    try {
        action();
    } catch (const SQLite::Exception &error) {
        const int code = error.getErrorCode() & 0xFF;
        if (code == SQLITE_FULL)
            throw std::runtime_error(subject +
                                     " cannot grow, because the disk is full. What was stored before is whole.");
        if (error.getExtendedErrorCode() == SQLITE_IOERR_WRITE) // SQLite does not keep the cause.
            throw std::runtime_error(
                subject +
                " cannot grow: the disk is full or failing, or a quota is reached. What was stored before is whole.");
        if (code == SQLITE_BUSY || code == SQLITE_IOERR)
            requireLocks(path_);
        switch (code) {
        case SQLITE_NOTADB:
            throw BadInput("The file " + inQuotes(path_.string()) + " is not a Blindspot project.");
        case SQLITE_CORRUPT:
        case SQLITE_ERROR:
            throw BadInput(subject + " is truncated or damaged.");
        case SQLITE_BUSY:
            throw std::runtime_error(subject + " is locked by another program.");
        case SQLITE_READONLY:
            if (!lock_)
                throw BadInput(subject + " was being written when its program was killed, and is read-only here; "
                                         "copy it and its -journal file to a folder that you can write to.");
            throw std::runtime_error(subject + " has been moved, deleted or made read-only since it was opened.");
        default:
            throw std::runtime_error(subject + " could not be read or written: " + error.what() + ".");
        }
    } catch (const MalformedMessage &error) {
        throw BadInput(subject + " is damaged: " + error.what() + ".");
    }
}

void ProjectFile::read(const std::function<void(SQLite::Database &)> &action) const {
    explainingFailure([&] {
        const SQLite::Transaction snapshot(*database_);
        standInForMissingTables(*database_);
        action(*database_);
    });
}

void ProjectFile::write(const std::function<void(SQLite::Database &)> &action) {
    if (!lock_)
        throw std::logic_error("The project " + inQuotes(path_.string()) + " is open for reading only.");
    explainingFailure([&] {
        // Setting auto_vacuum writes the header page. It must be part of the transaction, so that a kill leaves a whole
        // project or an empty file, and it must begin the writing, so that transaction is deferred.
        const bool isNew = format() == 0;
        if (isNew)
            database_->exec("PRAGMA page_size = " + std::to_string(PageBytes));
        using enum SQLite::TransactionBehavior;
        SQLite::Transaction transaction(*database_, isNew ? DEFERRED : IMMEDIATE);
        if (isNew)
            database_->exec("PRAGMA auto_vacuum = INCREMENTAL");
        migrate(*database_);
        action(*database_);
        transaction.commit();
    });
}

void ProjectFile::shrink() { database_->tryExec("PRAGMA incremental_vacuum"); }

} // namespace blindspot
