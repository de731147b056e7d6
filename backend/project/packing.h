#pragma once

#include "protocol/codec.h"

namespace SQLite {
class Statement;
}

// How a message lies in a row: its JSON, and its payload, which is packed with Zstandard unless it is small.
namespace blindspot {

/// Binds the two to the statement's first two parameters, and runs it. Returns the size of the payload as stored.
int64_t insertMessage(SQLite::Statement &statement, const Message &message);

/// From the row's first two columns, or with Arrays::Skip from its first alone. Throws MalformedMessage.
Message messageIn(SQLite::Statement &row, Arrays arrays = Arrays::Read);

} // namespace blindspot
