#pragma once

#include "jobs/run/run.h"

namespace SQLite {
class Database;
}

namespace blindspot {

/// Adds to one run's rows, and takes out what that outdates: the last checkpoint, the end of a run that goes on, and
/// pictures beyond its share. It remembers what it has written, so it must not outlive a transaction that fails.
class EventWriter {
public:
    /// With a frame and a result that do not pack at all, a run on six 1600x900 views is then still within 250 MB.
    static constexpr int64_t MostPictureBytes = 100'000'000;

    EventWriter(SQLite::Database &database, RunId run);

    void write(const Event &event);

private:
    struct Pictured {
        int64_t row = 0;
        int step = 0;
        int64_t bytes = 0;
    };

    void execute(const std::string &sql) const;
    void reopen(const Reopened &reopened) const;
    void thinPictures();
    void dropPictures(int64_t row) const;

    SQLite::Database &database_;
    RunId run_;
    std::vector<Pictured> pictured_;
    int stride_ = 0;
};

} // namespace blindspot
