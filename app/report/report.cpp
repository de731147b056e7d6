#include "report/report.h"

#include "core/errors.h"
#include "core/text.h"
#include "jobs/command_text.h"
#include "jobs/inputs.h"
#include "jobs/run_text.h"
#include "project/exports.h"
#include "project/output_file.h"
#include "report/tables.h"
#include "widgets/common/labels.h"

namespace blindspot::report {
namespace {

using Style = Paragraph::Style;

std::string endingOf(const std::filesystem::path &path) { return lowerCase(path.extension().string()); }

QString findingText(const Run &run) {
    const JobSpec &spec = run.job.spec;
    const auto [clean, attacked] = effectOf(run);
    const std::string pixels = selectedPixelsText(run.job).toStdString();
    std::string text = spec.attack.isPatch
                           ? "A patch over " + pixels
                           : "Moving the colour values of " + pixels + " by at most " +
                                 epsText(spec.attack).toStdString() + (spec.attack.norm == Norm::L2 ? " in L2" : "");
    if (spec.dataSet)
        text += ", in " + framesText(std::lround(run.curve().back().attacked.frames)) +
                (run.isAttack() ? " that the one perturbation was not trained on," : ",");
    text += attacked.isLossAlone() ? (spec.card.output.isLoss() ? " took the model's own loss from "
                                                                : " took the distance of its features from ") +
                                         formatNumber(clean.loss) + " to " + formatNumber(attacked.loss)
                                   : " changed " + formatPercent(attacked.changedShare) + " of the model's prediction";
    if (clean.miou && attacked.miou)
        text += ", and took its mIoU from " + formatNumber(*clean.miou) + " to " + formatNumber(*attacked.miou);
    return toQt(text + ".");
}

std::optional<Block> ifFilled(const Table &table) {
    return table.rows.isEmpty() ? std::nullopt : std::optional<Block>(table);
}

/// What lies in the project's folder is named from there, so that the command works wherever the folder is sent.
Run withPathsFrom(const std::string &project, Run run) {
    const std::filesystem::path folder =
        std::filesystem::absolute(project.empty() ? "." : project).lexically_normal().parent_path();
    for (const auto &[path, demo] :
         {std::pair(&run.job.spec.model, demoPaths().model), std::pair(&run.job.spec.scene, demoPaths().scene)}) {
        const std::filesystem::path whole = std::filesystem::path(*path).lexically_normal();
        const std::filesystem::path relative = whole.lexically_relative(folder);
        if (*path != demo && run.job.spec.host.empty())
            *path = project.empty() || relative.empty() || *relative.begin() == ".." ? whole : relative;
    }
    return run;
}

/// Broken between options, so that it can still be pasted.
QString wrapped(const CommandText &command) {
    constexpr qsizetype Columns = 88;
    QStringList lines;
    for (const std::string &part : command.parts) {
        if (lines.isEmpty() || lines.last().size() + std::ssize(part) > Columns)
            lines += (lines.isEmpty() ? "" : "    ") + toQt(part);
        else
            lines.last() += ' ' + toQt(part);
    }
    return lines.join(" \\\n");
}

std::vector<Block> findingBlocks(const Run &run, size_t warnings) {
    std::vector<Block> blocks{Heading{"Finding"}, Paragraph{findingText(run), Style::Lead}, findingTable(run)};
    const bool isBeforeUpdate = run.keptPrediction() == nullptr && !run.job.spec.dataSet;
    blocks.emplace_back(Paragraph{
        QString(isBeforeUpdate ? "The attacked figures are those before the last update. " : "") +
            (run.job.spec.dataSet ? "This is one attack." : "This is one attack on one frame.") +
            " A stronger attack may do more harm, so the figures bound the model's robustness there from above.",
        Style::Quiet});
    if (warnings > 0)
        blocks.emplace_back(
            Paragraph{warnings == 1 ? QString("There is a warning below that bears on this finding.")
                                    : QString("There are %1 warnings below that bear on this finding.").arg(warnings),
                      Style::Caution});
    if (!run.job.spec.card.note.empty())
        blocks.emplace_back(Paragraph{toQt(run.job.spec.card.note), Style::Caution});
    if (!run.label.notes.empty())
        blocks.insert(blocks.end(), {Heading{"Notes"}, Paragraph{toQt(run.label.notes)}});
    return blocks;
}

} // namespace

Report::Report(std::vector<ListedRun> runs, std::string project)
    : runs_(std::move(runs)), project_(std::move(project)) {
    const Run &run = runs_.front().run;
    if (!run.effect())
        throw BadInput("Run " + std::to_string(runs_.front().id) +
                       " is not an attack that has taken a step or scored a frame, so there is nothing to report.");
    if (run.clean)
        predictions_ = predictionGallery(run);
    loss_ = plotGallery(PlotKind::Loss, {runs_.front()}, "The loss, as the attack went on.");
    memory_ = plotGallery(PlotKind::Memory, runs_,
                          toQt("The worker's " + deviceLabel(run.device()) +
                               " memory. A limit far above the curves is named, but not drawn."));
    sweep_ = plotGallery(PlotKind::Sweep, runs_,
                         run.job.spec.dataSet ? "Over all frames, by eps." : "The sweep that this run is part of.");
    if (std::any_of(runs_.begin() + 1, runs_.end(), [&](const ListedRun &other) {
            return other.run.isAttack() && other.run.clean && other.run.job.spec.hasInputsOf(run.job.spec);
        }))
        overlaidLosses_ =
            plotGallery(PlotKind::Loss, runs_, "This run beside the newest others on the same model and frame.");
}

Document Report::document() const {
    const RunId id = runs_.front().id;
    const Run &run = runs_.front().run;
    const Array<float> delta = perturbationSoFar(run);
    std::vector<Warning> warnings = run.warnings;
    std::ranges::copy(exportWarnings(run), std::back_inserter(warnings));

    Document document{run.label.name.empty() ? "Robustness of " + shortModelName(run.job.spec) : toQt(run.label.name),
                      QString("Blindspot report on run %1").arg(id) +
                          (project_.empty() ? "" : " of " + fileName(project_)) + ", made on " +
                          toQt(run.created.substr(0, 10)),
                      findingBlocks(run, warnings.size())};
    std::vector<Block> &blocks = document.blocks;
    const auto addSection = [&](const char *title, std::initializer_list<std::optional<Block>> parts) {
        for (const std::optional<Block> &part : parts) {
            if (part && title != nullptr)
                blocks.emplace_back(Heading{std::exchange(title, nullptr)});
            if (part)
                blocks.push_back(*part);
        }
    };
    const bool isSweep = run.job.spec.task == Task::Sweep;
    addSection("By eps", {isSweep ? sweep_ : std::nullopt});
    addSection("Threat model", {threatTable(run, delta)});
    addSection("Settings", {setupTable(run)});
    addSection("Predictions", {predictions_, ifFilled(likeliestClassesTable(run))});
    if (!isSweep) {
        blocks.emplace_back(Heading{"Views"});
        std::ranges::move(viewGalleries(run, delta), std::back_inserter(blocks));
    }
    addSection(isSweep ? "Memory" : "Loss and memory", {loss_, memory_});
    if (const Table classes = classTable(run); run.job.spec.dataSet)
        addSection("By class", {ifFilled(classes)});
    else if (!classes.rows.isEmpty())
        addSection("By class", {classes, Paragraph{"Kept is the share of a class's cells in the clean prediction that "
                                                   "still have it after the attack.",
                                                   Style::Quiet}});
    blocks.emplace_back(Heading{"Warnings"});
    for (const Warning &warning : warnings)
        blocks.emplace_back(Paragraph{toQt(warning.message + " (" + warning.code + ")"), Style::Caution});
    if (warnings.empty())
        blocks.emplace_back(Paragraph{"None."});
    if (const Table comparison = comparisonTable(runs_); comparison.rows.size() > 1)
        addSection("Comparison", {comparison, overlaidLosses_, isSweep ? std::nullopt : sweep_});

    const std::string project = project_.empty() ? "PROJECT" : fileName(project_).toStdString();
    const std::string path = project.starts_with('-') ? "./" + project : project;
    const CommandText command = commandFor(withPathsFrom(project_, run), path, id);
    addSection("Reproducing it", {Paragraph{"In the project's folder, this makes the run again:"},
                                  Paragraph{wrapped(command), Style::Code}});
    if (!command.caveat.empty())
        blocks.emplace_back(Paragraph{toQt(command.caveat)});
    blocks.insert(blocks.end(),
                  {Paragraph{QString("This needs %1, and compares every step with what is stored:")
                                 .arg(run.job.spec.dataSet ? "the project, the model and the data set"
                                                           : "only the project and the model")},
                   Paragraph{toQt("blindspot replay " + shellWord(path) + " --run " + std::to_string(id) + " --verify"),
                             Style::Code}});
    return document;
}

void Report::checkName(const std::filesystem::path &path) {
    if (const std::string ending = endingOf(path); ending != ".pdf" && ending != ".html" && ending != ".htm")
        throw BadInput("The report " + inQuotes(path.string()) + " must end in .pdf or .html.");
}

void Report::write(const std::filesystem::path &path) const {
    checkName(path);
    writeAtomically(path, (endingOf(path) == ".pdf" ? toPdf(document()) : toHtml(document())).toStdString());
}

} // namespace blindspot::report
