#pragma once

#include "protocol/codec.h"

namespace SQLite {
class Database;
class Statement;
} // namespace SQLite

// How a message lies in a row: its JSON, and its payload, which is packed with Zstandard unless it is small.
namespace blindspot {

/// Binds the two to the statement's first two parameters, and runs it. Returns the size of the payload as stored.
int64_t insertMessage(SQLite::Statement &statement, const Message &message);

/// `row` has the JSON and the rowid of a row of `table`. Throws MalformedMessage.
Message messageIn(SQLite::Database &database, const char *table, SQLite::Statement &row, Arrays arrays);

/// A packed result's message without its values and named arrays, which are then not unpacked. None unless they come
/// last and are large. `json` is the row's, in today's form. The checksum is at the end, so this is only for a glance.
std::optional<Message> resultWithoutValues(SQLite::Database &database, int64_t eventRow, const std::string &json);

} // namespace blindspot
