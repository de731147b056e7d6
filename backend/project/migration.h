#pragma once

#include <functional>
#include <string>

namespace SQLite {
class Database;
}

// With run_upgrade.h, all that is known of earlier project formats.
namespace blindspot {

constexpr int ApplicationId = 0x42535054; // "BSPT"
constexpr int NewestFormat = 4;

/// 0 for a new project that nothing has been written to.
int formatOf(SQLite::Database &database);

/// Brings the file to the newest format, within the caller's transaction.
void migrate(SQLite::Database &database);

/// Lets the file be read with the newest format's tables and columns, and leaves it as it is.
void standInForMissingTables(SQLite::Database &database);

/// One run's JSON as the newest format has it, whichever the file is in.
struct CurrentJson {
    /// These throw MalformedMessage if it is too damaged to upgrade.
    CurrentJson(SQLite::Database &database, std::string storedSpec, std::string storedFrame);

    std::string spec;
    std::string frame;
    std::function<std::string(std::string)> event; ///< For each of its events and then its checkpoint, in order.
};

} // namespace blindspot
