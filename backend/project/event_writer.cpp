#include "project/event_writer.h"

#include "project/packing.h"

#include <SQLiteCpp/SQLiteCpp.h>

namespace blindspot {

EventWriter::EventWriter(SQLite::Database &database, RunId run) : database_(database), run_(run) {
    if (database.execAndGet("SELECT count(*) FROM runs WHERE id = " + std::to_string(run)).getInt() == 0)
        throw MalformedMessage("a run that is being stored is gone");
    SQLite::Statement rows(database,
                           "SELECT id, json_extract(json, '$.index'), length(payload) FROM events WHERE run_id = ? "
                           "AND length(payload) > 0 AND json_extract(json, '$.event') = 'step' ORDER BY id");
    rows.bind(1, run);
    while (rows.executeStep()) {
        stride_ = std::gcd(stride_, pictured_.empty() ? 0 : pictured_.back().step); // The newest may lie between.
        pictured_.push_back({rows.getColumn(0).getInt64(), rows.getColumn(1).getInt(), rows.getColumn(2).getInt64()});
    }
    stride_ = std::max(stride_, 1);
}

void EventWriter::execute(const std::string &sql) const {
    SQLite::Statement statement(database_, sql);
    statement.bind(1, run_);
    statement.exec();
}

void EventWriter::write(const Event &event) {
    const bool isCheckpoint = std::holds_alternative<Checkpoint>(event);
    if (std::holds_alternative<Activations>(event))
        execute("DELETE FROM events WHERE run_id = ? AND json_extract(json, '$.event') = 'activations'");
    if (const auto *reopened = std::get_if<Reopened>(&event))
        reopen(*reopened);
    SQLite::Statement statement(database_, isCheckpoint
                                               ? "INSERT INTO checkpoints (json, payload, run_id) VALUES (?, ?, ?)"
                                               : "INSERT INTO events (json, payload, run_id) VALUES (?, ?, ?)");
    statement.bind(3, run_);
    const int64_t bytes = insertMessage(statement, encode(event));

    const auto *step = std::get_if<Step>(&event);
    const auto *ended = std::get_if<Ended>(&event);
    if (isCheckpoint) { // After the new one is in, or its pages would be reused and have to go through the journal.
        execute("DELETE FROM checkpoints WHERE run_id = ? AND id <> last_insert_rowid()");
    } else if (ended != nullptr && ended->outcome == Outcome::Finished) {
        execute("DELETE FROM checkpoints WHERE run_id = ?");
    } else if (step != nullptr && step->hasPictures()) {
        pictured_.push_back({database_.getLastInsertRowid(), step->index, bytes});
        thinPictures();
    }
}

void EventWriter::reopen(const Reopened &reopened) const {
    execute("DELETE FROM events WHERE run_id = ? AND (json_extract(json, '$.event') IN "
            "('result', 'rounded', 'noise', 'ended', 'reopened', 'activations', 'transferred') OR json_extract(json, "
            "'$.code') = '" +
            std::string(Warning::NoBetterThanNoise) + "')");
    SQLite::Statement spec(database_,
                           "UPDATE runs SET spec = json_set(spec, '$.continuations', json(json_extract(?1, "
                           "'$.continuations')), '$.device', json_extract(?1, '$.device'), '$.budget_bytes', "
                           "json_extract(?1, '$.budget_bytes')) WHERE id = ?2");
    spec.bind(1, encode(Event(reopened)).json);
    spec.bind(2, run_);
    spec.exec();
}

/// The newest step keeps its pictures, and so do evenly spread others, as in a Run.
void EventWriter::thinPictures() {
    while (true) {
        const int64_t newest = pictured_.back().row;
        int64_t bytes = 0;
        std::erase_if(pictured_, [&](const Pictured &old) {
            const bool isDropped = old.row != newest && old.step % stride_ != 0;
            if (isDropped)
                dropPictures(old.row);
            bytes += isDropped ? 0 : old.bytes;
            return isDropped;
        });
        if (pictured_.size() <= 2 || stride_ > INT_MAX / 2 ||
            (std::ssize(pictured_) <= MostPictures + 1 && bytes <= MostPictureBytes))
            return;
        stride_ *= 2;
    }
}

void EventWriter::dropPictures(int64_t row) const {
    SQLite::Statement stored(database_, "SELECT json FROM events WHERE id = ?");
    stored.bind(1, row);
    if (!stored.executeStep())
        return;
    const Message figures = encode(decode<Event>({stored.getColumn(0).getString(), {}}, Arrays::Skip));
    stored.reset();
    SQLite::Statement update(database_, "UPDATE events SET json = ?, payload = ? WHERE id = ?");
    update.bind(3, row);
    insertMessage(update, figures);
}

} // namespace blindspot
