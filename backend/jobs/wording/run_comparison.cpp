#include "jobs/wording/run_comparison.h"

#include "core/text.h"
#include "jobs/options/settings.h"
#include "jobs/wording/object_text.h"
#include "jobs/wording/patch_text.h"
#include "jobs/wording/run_basis.h"
#include "jobs/wording/run_text.h"

#include <filesystem>

namespace blindspot {
namespace {

std::string sceneText(const JobSpec &spec) { return std::filesystem::path(spec.scene).filename().string(); }

std::string framesOfText(const JobSpec &spec) {
    const DataSet *frames = spec.dataSet();
    return frames == nullptr ? std::to_string(spec.frame)
                             : framesText(frames->size()) + " from " + std::to_string(frames->first);
}

std::string kindText(const JobSpec &spec) {
    if (spec.search)
        return spec.search->axis == Search::Axis::Pixels
                   ? "Fewest pixels"
                   : (spec.search->axis == Search::Axis::Eps ? "Least eps" : "Rising eps");
    if (spec.isGradient())
        return spec.isOnDataSet() ? "Mean gradient" : "Gradient";
    if (spec.trainsPatch())
        return "Patch";
    return spec.is<task::Sweep>() ? "Sweep" : (spec.is<task::Universal>() ? "Universal" : "Attack");
}

std::string aimCell(const std::optional<Aim> &aim) {
    return !aim ? ""
                : std::to_string(aim->map) + ':' +
                      joined({formatNumber(aim->left), formatNumber(aim->top), formatNumber(aim->right),
                              formatNumber(aim->bottom)},
                             ",");
}

std::string settingCell(const Setting &setting, const JobSpec &spec) {
    if (!setting.appliesTo(spec) || (spec.isGradient() && setting.group == Setting::Group::Attack))
        return {};
    if (setting.option == "--loss")
        return lossName(spec);
    const std::string text = setting.get(spec);
    if (setting.isFlag())
        return text.empty() == (setting.kind == Setting::Kind::Flag) ? "no" : "yes";
    const auto choice = std::ranges::find(setting.choices, text, [](const auto &of) { return of.first; });
    return choice != setting.choices.end() ? choice->second : text;
}

std::string epsListText(const JobSpec &spec) {
    std::vector<std::string> all;
    for (size_t point = 0; point < spec.epsList().size(); ++point) {
        const AttackSettings own = spec.atPoint(point).attack;
        all.push_back(own.isCorruption() ? amountLabel(own) : formatEps(own.eps, own.norm));
    }
    return joined(all, spec.attack.isCorruption() ? "; " : ", ");
}

std::string sweptHistoryText(const JobSpec &spec) {
    const auto *sweep = spec.card.hasHistory() ? spec.as<task::Sweep>() : nullptr;
    return sweep == nullptr ? ""
                            : std::string(choiceOf(sweep->history).label) +
                                  (sweep->attackedFrames > 0 ? ", for " + framesText(sweep->attackedFrames) : "");
}

} // namespace

const std::vector<std::string> &runColumns() {
    static const std::vector<std::string> columns{"Kind",   "Model", "Scene",  "Frame", "Attack",   "Eps",  "Steps",
                                                  "Pixels", "Loss",  "Figure", "Clean", "Attacked", "Time", "Peak"};
    return columns;
}

std::vector<RunCell> runCells(const Run &run) {
    const JobSpec &spec = run.job.spec;
    const bool hasEps = !spec.isGradient() && !spec.attack.isPatch && !spec.attack.isCorruption();
    const auto steps = spec.isOnDataSet() ? spec.attack.steps : static_cast<int>(run.steps.size());
    std::vector<RunCell> cells{
        {kindText(spec)},
        {modelName(spec)},
        {sceneText(spec)},
        {framesOfText(spec), 1.0 * spec.frame},
        {spec.isGradient() ? "" : (spec.attack.isCorruption() ? amountLabel(spec.attack) : methodName(spec.attack))},
        hasEps ? RunCell{formatEps(spec.attack.eps, spec.attack.norm), spec.attack.eps} : RunCell(),
        spec.isGradient() || spec.attack.isWorstCase() ? RunCell() : RunCell{std::to_string(steps), 1.0 * steps},
        {selectionText(spec.selection, run.job.frame)},
        {spec.object ? goalText(spec) : lossName(spec)}};
    if (const auto effect = run.effect()) {
        const Figure &lead = leadFigure(run, effect->second);
        cells.push_back({lead.label});
        for (const double value : {effect->first[lead.key], effect->second[lead.key]})
            cells.push_back({cellText(lead, value), value});
    }
    cells.resize(runColumns().size() - 2);
    cells.push_back(run.steps.empty() ? RunCell() : RunCell{formatDuration(run.seconds()), run.seconds()});
    cells.push_back(run.plan ? RunCell{formatBytes(run.peakBytes()), static_cast<double>(run.peakBytes())} : RunCell());
    return cells;
}

std::vector<ComparedRow> compareSettings(const Run &one, const Run &other) {
    const JobSpec &first = one.job.spec;
    const JobSpec &second = other.job.spec;
    std::vector<ComparedRow> rows;
    // Two files may share a name, and two selections a description.
    const auto add = [&](const std::string &label, const std::function<std::string(const Run &)> &text,
                         bool differsUnseen = false) {
        const ComparedRow row{label, text(one), text(other), text(one) != text(other) || differsUnseen};
        if (row.differs || !row.one.empty())
            rows.push_back(row);
    };
    const auto ofSpec = [](const auto &text) { return [text](const Run &run) { return text(run.job.spec); }; };
    add("Kind", ofSpec(kindText));
    add("Model", ofSpec(modelName), one.modelSha256() != other.modelSha256() || first.card != second.card);
    add("Scene", ofSpec(sceneText), first.scene != second.scene);
    add("Frame", ofSpec(framesOfText),
        first.isOnDataSet() && second.isOnDataSet() &&
            first.dataSet()->contentSha256 != second.dataSet()->contentSha256);
    add(
        "Pixels", [](const Run &run) { return selectionText(run.job.spec.selection, run.job.frame); },
        first.selection != second.selection);
    add("Goal", ofSpec(goalText));
    add("Aim", [](const Run &run) { return aimCell(run.job.spec.aim); }, first.aim != second.aim);
    for (const Setting &setting : settings())
        add(setting.label, [&](const Run &run) { return settingCell(setting, run.job.spec); });
    add(first.attack.isCorruption() ? "Corruptions" : "Values of eps", ofSpec(epsListText));
    add("History", ofSpec(sweptHistoryText));
    add("Texture's place", [](const Run &run) { return run.job.spec.patch ? patchText(*run.job.spec.patch) : ""; });
    add("Partners", [](const Run &run) { return partnersText(run.job.spec).erase(0, 2); });
    add("Overlay", [](const Run &run) { return run.job.spec.attack.overlay; });
    add("Steps taken", [](const Run &run) { return run.isAttackOnFrame() ? std::to_string(run.steps.size()) : ""; });
    add("Precision", [](const Run &run) { return precisionName(run.job.spec.precision); });
    add("Device", [](const Run &run) { return deviceLabel(run.device()); });
    add("Rules", [](const Run &run) { return run.plan && run.rules() < CurrentRules ? "earlier" : ""; });
    std::ranges::stable_partition(rows, &ComparedRow::differs);
    return rows;
}

std::vector<ComparedRow> compareFigures(const Run &one, const Run &other) {
    std::vector<ComparedRow> rows;
    for (const auto &[run, cell] : {std::pair(&one, &ComparedRow::one), std::pair(&other, &ComparedRow::other)}) {
        const auto effect = run->effect();
        for (const std::string &head : effect ? run->headNames() : std::vector<std::string>()) {
            const auto [clean, attacked] = effect.value_or(std::pair<Prediction, Prediction>());
            for (const Figure &figure : figureRows()) {
                const Prediction own = attacked.ofHead(head);
                if (figure.label == nullptr || figure.isOfPerturbation || !isShown(figure, *run, own))
                    continue;
                const std::string label = figure.label + (head.empty() ? "" : " (" + head + ")");
                auto row = std::ranges::find(rows, label, &ComparedRow::label);
                row = row != rows.end() ? row : rows.insert(row, {label});
                (*row).*cell =
                    cellText(figure, clean.ofHead(head)[figure.key]) + " → " + cellText(figure, own[figure.key]);
            }
        }
    }
    return rows;
}

bool showSameFrame(const Run &one, const Run &other) {
    return one.job.frame.hasRigOf(other.job.frame) && one.job.frame.pixels == other.job.frame.pixels;
}

std::vector<ObjectPair> pairObjects(const FrameObjects &one, const FrameObjects &other, bool areOfOneFrame) {
    const auto places = areOfOneFrame ? counterparts(one, other) : std::vector<std::optional<size_t>>(one.all.size());
    std::vector<ObjectPair> pairs;
    pairs.reserve(one.all.size() + other.all.size());
    for (size_t own = 0; const std::optional<size_t> &place : places)
        pairs.emplace_back(&one.all[own++], place ? &other.all[*place] : nullptr);
    for (size_t theirs = 0; theirs < other.all.size(); ++theirs) {
        if (std::ranges::count(places, std::optional(theirs)) == 0)
            pairs.emplace_back(nullptr, &other.all[theirs]);
    }
    return pairs;
}

ComparedRow compareObject(const ObjectPair &pair, const FrameObjects &one, const FrameObjects &other) {
    const auto cellOf = [](const FrameObject *object, const FrameObjects &all) -> std::string {
        if (object == nullptr)
            return {};
        const std::string before = scoreText(object->outcome.before);
        if (!all.hasFates || object->outcome.fate == ObjectFate::Unseen)
            return object->canBeChosen() ? before : fateText(*object, all.head);
        const std::string after = scoreText(object->outcome.after);
        return fateText(*object, all.head) + (after.empty() ? ", was " : ", ") + before +
               (before.empty() || after.empty() ? "" : " → ") + after;
    };
    const auto [own, theirs] = pair;
    std::string label = (own != nullptr ? own : theirs)->key.name;
    if (own != nullptr && theirs != nullptr && own->key.name != theirs->key.name)
        label += " / " + theirs->key.name;
    return {label, cellOf(own, one), cellOf(theirs, other),
            own != nullptr && theirs != nullptr && own->outcome.fate != theirs->outcome.fate};
}

std::vector<ComparedRow> compareObjects(const Run &one, const Run &other) {
    if (!showSameFrame(one, other))
        return {};
    const std::array objects{objectsOf(one), objectsOf(other)};
    std::vector<ComparedRow> rows;
    for (const ObjectPair &pair : pairObjects(objects[0], objects[1], /*areOfOneFrame=*/true))
        rows.push_back(compareObject(pair, objects[0], objects[1]));
    return rows;
}

FigureTable comparedTable(const std::string &title, const std::vector<ComparedRow> &rows, RunId one, RunId other) {
    FigureTable table{{title, "Run " + std::to_string(one), "Run " + std::to_string(other)}, {}, 3};
    for (const ComparedRow &row : rows)
        table.rows.push_back({(row.differs ? "* " : "") + row.label, row.one, row.other});
    return table;
}

} // namespace blindspot
