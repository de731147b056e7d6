#include "fuzz.h"

#include "core/card_text.h"
#include "core/errors.h"
#include "jobs/merge/shards.h"
#include "jobs/replay/replay.h"
#include "jobs/scoring/results_score.h"
#include "jobs/wording/command_text.h"
#include "jobs/wording/figure_table.h"
#include "jobs/wording/run_text.h"
#include "project/exports.h"
#include "project/figure_files.h"
#include "project/project.h"
#include "scene/numpy_file.h"
#include "scene/scene.h"

#include <SQLiteCpp/SQLiteCpp.h>

#include <cstring>
#include <fstream>
#include <regex>

namespace blindspot::fuzz {
namespace {

namespace fs = std::filesystem;

void feedCard(std::string_view input) {
    const Card card = parseCard(std::string(input));
    if (parseCard(cardText(card)) != card)
        throw std::logic_error("A card changed when it was saved.");
}

void feedNumpy(std::string_view input) {
    const NumpyArray array(input);
    try {
        array.bytes();
    } catch (const BadInput &) {
        array.finiteFloats();
    }
}

/// The label names one table of a data root.
void feedTable(std::string_view input, const fs::path &folder, const fs::path &scratch) {
    if (!fs::exists(scratch / "root"))
        fs::copy(folder / "nuscenes", scratch / "root", fs::copy_options::recursive);
    const auto [table, text] = splitLabel(input);
    if (!std::regex_match(table, std::regex("[a-z_]{1,30}")) ||
        !fs::exists(folder / "nuscenes/v1.0-mini" / (table + ".json")))
        throw BadInput("There is no such part.");
    fs::copy(folder / "nuscenes/v1.0-mini", scratch / "root/v1.0-mini",
             fs::copy_options::recursive | fs::copy_options::overwrite_existing);
    fs::remove_all(scratch / "cache");
    std::ofstream(scratch / "root/v1.0-mini" / (table + ".json")) << text;
    for (int time = 0; time < 2; ++time) { // The second is from the index.
        const Scene scene(scratch / "root", Card{.output = {.kind = "boxes3d"}});
        scene.loadFrame(time * (scene.frameCount() - 1));
    }
}

void feedResults(std::string_view input, const fs::path &folder, const fs::path &scratch) {
    static const NuScenesTruth truth(folder / "drives", {});
    std::ofstream(scratch / "results.json") << input;
    const double map = scoreResults(scratch / "results.json", truth, {}, {}).figures[figure::Map];
    if (std::isnan(map) || map < 0 || map > 1 + 1e-9)
        throw std::logic_error("A results file gave an mAP that is no share.");
}

template <class T> bool decodesAs(const Message &message) try {
    decode<T>(encode(decode<T>(message)));
    return true;
} catch (const MalformedMessage &) {
    return false;
}

bool feedStream(std::string_view left) try {
    bool isUnderstood = false;
    for (MessageReader reader; !left.empty();) {
        const size_t count = std::min({left.size(), reader.space().size(), size_t{1000}});
        std::memcpy(reader.space().data(), left.data(), count);
        left.remove_prefix(count);
        if (!reader.advance(count))
            continue;
        const Message message = reader.take();
        isUnderstood = std::ranges::count(std::array{decodesAs<WorkerMessage>(message), decodesAs<Request>(message),
                                                     decodesAs<DeviceList>(message)},
                                          true) > 0;
    }
    return isUnderstood;
} catch (const MalformedMessage &) {
    return false;
}

/// A message's JSON and payload, with a line break between; and the same bytes as a stream.
bool feedMessage(std::string_view input) {
    feedStream(input);
    const auto [json, payload] = splitLabel(input);
    return feedStream(streamHeader({json, {{std::as_bytes(std::span(payload)), nullptr}}}) + payload);
}

void use(const Run &run) {
    figuresCsv({{1, run}});
    figuresJson({{1, run}});
    plainText(attackFigures(run));
    commandFor(run, "project", 1);
    progressText(run);
    jobText(run.job);
    exportWarnings(run);
    if (run.isAttack())
        perturbationSoFar(run);
    Replay::toVerify(run);
    if (isShard(run))
        mergedSweep({{"a run", run}});
}

/// The label is "TABLE COLUMN ROW RUN", and names a cell of a project and the run that it is part of.
void feedProject(std::string_view input, const fs::path &folder, const fs::path &scratch) {
    const auto [label, bytes] = splitLabel(input);
    std::smatch cell;
    if (!std::regex_match(
            label, cell,
            std::regex(R"((runs (?:spec|about)|(?:frames|events|checkpoints) (?:json|payload)) (\d{1,3}) (\d))")))
        throw BadInput("There is no such part.");
    fs::copy_file(folder / "project.blindspot", scratch / "project", fs::copy_options::overwrite_existing);
    {
        SQLite::Database database(scratch / "project", SQLite::OPEN_READWRITE);
        database.exec("PRAGMA synchronous = OFF");
        SQLite::Statement update(database, "UPDATE " + std::regex_replace(cell.str(1), std::regex(" "), " SET ") +
                                               " = ? WHERE id = " + cell.str(2));
        if (cell.str(1).ends_with("payload"))
            update.bind(1, bytes.data(), static_cast<int>(bytes.size()));
        else
            update.bind(1, bytes);
        update.exec();
    }
    const Project project(scratch / "project", Project::Mode::Read);
    project.loadRun(std::stoi(cell[3]), Arrays::Skip).outline();
    use(project.loadRun(std::stoi(cell[3])));
}

} // namespace

bool feed(const std::string &parser, std::string_view input, const fs::path &folder, const fs::path &scratch) try {
    if (parser == "card")
        feedCard(input);
    else if (parser == "npy")
        feedNumpy(input);
    else if (parser == "tables")
        feedTable(input, folder, scratch);
    else if (parser == "results")
        feedResults(input, folder, scratch);
    else if (parser == "protocol")
        return feedMessage(input);
    else if (parser == "project")
        feedProject(input, folder, scratch);
    else
        throw std::logic_error("There is no parser " + parser + " in this program.");
    return true;
} catch (const BadInput &) {
    return false;
}

} // namespace blindspot::fuzz
