#include "project/recovery.h"

#include "core/json.h"

#include <QDir>
#include <QStandardPaths>

namespace blindspot {

using nlohmann::json;

void UnsavedChanges::keepThoseFor(const std::map<RunId, std::string> &creationTimes) {
    const auto isGone = [&](RunId id) { return !creationTimes.contains(id) || creationTimes.at(id) != created[id]; };
    std::erase_if(removed, isGone);
    std::erase_if(edits, [&](const auto &entry) { return isGone(entry.first); });
}

std::string UnsavedChanges::text() const {
    json object{{"project", project}, {"removed", removed}, {"created", created}, {"edits", json::array()}};
    for (const auto &[id, edit] : edits)
        object["edits"].push_back({{"run", id}, {"name", edit.name}, {"notes", edit.notes}, {"model", edit.model}});
    return object.dump(-1, ' ', false, json::error_handler_t::replace);
}

std::optional<UnsavedChanges> UnsavedChanges::from(const std::string &text) try {
    const json object = json::parse(text);
    UnsavedChanges changes{object.at("project"), {}, object.at("removed").get<std::set<RunId>>()};
    object.at("created").get_to(changes.created);
    for (const json &edit : object.at("edits"))
        changes.edits[edit.at("run").get<RunId>()] = {edit.at("name"), edit.at("notes"), edit.at("model")};
    return changes;
} catch (const json::exception &) {
    return {};
}

std::vector<RecoveryFile> findRecoveryFiles(const std::filesystem::path &folder) {
    std::vector<RecoveryFile> found;
    if (folder.empty())
        return found;
    for (const QFileInfo &file : QDir(folder).entryInfoList({"*.blindspot"}, QDir::Files, QDir::Time)) {
        try {
            const Project project(file.filesystemFilePath(), Project::Mode::Write);
            if (const std::optional<UnsavedChanges> changes = UnsavedChanges::from(project.recoveryText()))
                found.push_back({project.path(), changes->project, project.runs().size()});
        } catch (const std::runtime_error &) {
            continue; // A window has it, or it is a newer Blindspot's.
        }
    }
    return found;
}

std::filesystem::path defaultRecoveryFolder() {
    return QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation).toStdString() + "/blindspot/unsaved";
}

} // namespace blindspot
