#pragma once

#include "core/errors.h"

#include <filesystem>
#include <functional>
#include <memory>

namespace SQLite {
class Database;
}

namespace blindspot {

class ProjectLock;

/// Another program has the project open for writing.
class ProjectInUse : public BadInput {
public:
    using BadInput::BadInput;
};

/// The SQLite file under a Project: its format, its one writer, and what its failures mean to a user.
/// Throws BadInput for a file that is not a sound project, and std::runtime_error if the disk fails it.
class ProjectFile {
public:
    enum class Mode : uint8_t { Read, Write };

    /// Mode::Write keeps other writers out while this lives, and changes nothing until write() is called.
    ProjectFile(std::filesystem::path path, Mode mode);
    ProjectFile(const ProjectFile &) = delete;
    ProjectFile &operator=(const ProjectFile &) = delete;
    ~ProjectFile();

    const std::filesystem::path &path() const { return path_; }

    /// Each is one transaction. Both find the newest format's tables, since a write migrates the file first.
    void read(const std::function<void(SQLite::Database &)> &action) const;
    void write(const std::function<void(SQLite::Database &)> &action);
    /// Gives back the room of what was deleted, if the disk lets it.
    void shrink();

private:
    void explainingFailure(const std::function<void()> &action) const;
    int format() const;
    void checkFormat(Mode mode) const;

    std::filesystem::path path_;
    std::unique_ptr<ProjectLock> lock_; ///< Outlives the database: closing it drops the locks that SQLite holds.
    std::unique_ptr<SQLite::Database> database_;
};

} // namespace blindspot
