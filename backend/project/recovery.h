#pragma once

#include "project/project.h"

#include <set>

// A window keeps what it has not saved in a recovery file, which is a project too: it has the setup, and the runs of a
// project with no name yet. The window deletes it on closing, so one that nobody has locked was left by a crash.
namespace blindspot {

struct UnsavedChanges {
    struct Edit {
        std::string name;
        std::string notes;
        std::string model;
    };

    std::string project; ///< Empty if it has no name yet.
    std::map<RunId, Edit> edits;
    std::set<RunId> removed;
    std::map<RunId, std::string> created; ///< Of the project's runs, since another file may come to have its path.

    /// Forgets the changes to runs that are not among these.
    void keepThoseFor(const std::map<RunId, std::string> &creationTimes);
    std::string text() const;
    /// Nothing if the text is not of this kind.
    static std::optional<UnsavedChanges> from(const std::string &text);
};

struct RecoveryFile {
    std::filesystem::path path;
    std::string project;
    size_t runs = 0;
};

/// Those left by a crash, the newest first.
std::vector<RecoveryFile> findRecoveryFiles(const std::filesystem::path &folder);

/// In the user's own data folder, which outlasts a restart.
std::filesystem::path defaultRecoveryFolder();

} // namespace blindspot
