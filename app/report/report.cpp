#include "report/report.h"

#include "core/errors.h"
#include "core/text.h"
#include "jobs/options/inputs.h"
#include "jobs/wording/aftermath.h"
#include "jobs/wording/command_text.h"
#include "jobs/wording/run_basis.h"
#include "jobs/wording/run_text.h"
#include "project/exports.h"
#include "project/output_file.h"
#include "report/answers.h"
#include "report/comparison.h"
#include "report/detection.h"
#include "report/finding.h"
#include "report/tables.h"
#include "report/threat_model.h"
#include "report/wording.h"
#include "widgets/common/labels.h"

namespace blindspot::report {
namespace {

using Style = Paragraph::Style;

std::string endingOf(const std::filesystem::path &path) { return lowerCase(path.extension().string()); }

/// What lies in the project's folder is named from there, so that the command works wherever the folder is sent.
Run withPathsFrom(const std::string &project, Run run) {
    const std::filesystem::path folder =
        std::filesystem::absolute(project.empty() ? "." : project).lexically_normal().parent_path();
    for (const auto &[path, demo] :
         {std::pair(&run.job.spec.model, demoPaths().model), std::pair(&run.job.spec.scene, demoPaths().scene),
          std::pair(&run.job.spec.attack.overlay, std::string())}) {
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

std::vector<Block> reproducingBlocks(const ListedRun &listed, const std::string &projectPath) {
    const Run &run = listed.run;
    const std::string project = projectPath.empty() ? "PROJECT" : fileName(projectPath).toStdString();
    const std::string path = project.starts_with('-') ? "./" + project : project;
    const CommandText command = commandFor(withPathsFrom(projectPath, run), path, listed.id);
    const bool isCurrent = run.rules() >= CurrentRules;
    std::vector<Block> blocks{
        Heading{"Reproducing it"},
        Paragraph{isCurrent ? "In the project's folder, this makes the run again:"
                            : "In the project's folder, this makes the run again under today's rules, which may give "
                              "other figures:"},
        Paragraph{wrapped(command), Style::Code}};
    if (!command.caveat.empty())
        blocks.emplace_back(Paragraph{toQt(command.caveat)});
    if (isCurrent)
        blocks.insert(blocks.end(),
                      {Paragraph{QString("This needs %1, and compares every step with what is stored:")
                                     .arg(run.job.spec.isOnDataSet() ? "the project, the model and the data set"
                                                                     : "only the project and the model")},
                       Paragraph{toQt("blindspot replay " + shellWord(path) + " --run " + std::to_string(listed.id) +
                                      " --verify"),
                                 Style::Code}});
    return blocks;
}

QString titled(const QString &title, const std::string &head) {
    return head.empty() ? title : title + ": " + shortened(head);
}

std::vector<Block> byClassBlocks(const Run &run) {
    std::vector<Block> blocks;
    for (const std::string &head : run.headNames()) {
        const Run alone = run.ofHead(head);
        const Table classes = classTable(alone);
        const std::vector<Block> ofDetector = detectorClassBlocks(alone);
        if (!classes.rows.isEmpty() || !ofDetector.empty())
            blocks.emplace_back(Heading{titled("By class", head)});
        if (!classes.rows.isEmpty()) {
            blocks.emplace_back(classes);
            if (const QString caption = classTableCaption(alone, classes); !caption.isEmpty())
                blocks.emplace_back(Paragraph{caption, Style::Quiet});
        }
        blocks.insert(blocks.end(), ofDetector.begin(), ofDetector.end());
    }
    return blocks;
}

std::vector<Block> caveatBlocks(const std::vector<Warning> &warnings, const std::vector<Note> &notes) {
    std::vector<Block> blocks{Heading{"Warnings"}};
    for (const Warning &warning : warnings)
        blocks.emplace_back(Paragraph{toQt(warning.message + " (" + warning.code + ")"), Style::Caution});
    if (warnings.empty())
        blocks.emplace_back(Paragraph{"None."});
    if (!notes.empty())
        blocks.emplace_back(Heading{"Assumptions"});
    for (const Note &note : notes)
        blocks.emplace_back(Paragraph{toQt(note.message + " (" + note.code + ")")});
    return blocks;
}

QString titleOf(const Run &run) {
    return run.label.name.empty() ? "Robustness of " + shortModelName(run.job.spec) : toQt(run.label.name);
}

} // namespace

Report::Report(std::vector<ListedRun> runs, std::string project, RunId beside)
    : runs_(std::move(runs)), project_(std::move(project)), beside_(beside) {
    const Run &run = runs_.front().run;
    if (!run.effect())
        throw BadInput("Run " + std::to_string(runs_.front().id) +
                       " is not an attack that has taken a step or scored a frame, so there is nothing to report.");
    for (const std::string &head : run.headNames())
        predictions_[head] = predictionGallery(run, head);
    const JobSpec &spec = run.job.spec;
    const bool searches = infoOf(spec.attack.method).searches;
    if (searches)
        loss_ = plotGallery(PlotKind::Loss, {runs_.front()},
                            spec.isOnDataSet() ? "The loss on each step's batch of training frames."
                                               : "The loss, as the attack went on.");
    memory_ = plotGallery(PlotKind::Memory, runs_,
                          toQt("The worker's " + deviceLabel(run.device()) +
                               " memory. A limit far above the curves is named, but not drawn."));
    if (!spec.isOnDataSet())
        series_ = plotGallery(PlotKind::Series, runs_, "The series that this run is part of.");
    else if (searches && !spec.attack.isPatch) // The others have no eps to plot.
        series_ = plotGallery(PlotKind::Series, runs_, toQt("Over " + scoredFramesText(run) + ", by eps."));
    aftermath_ = aftermathGallery(run);
    search_ = plotGallery(PlotKind::Search, runs_, "What each trial was given, and whether it fooled the model.");
    if (std::any_of(runs_.begin() + 1, runs_.end(),
                    [&](const ListedRun &other) { return hasComparableLoss(run, other.run); }))
        overlaidLosses_ = plotGallery(PlotKind::Loss, runs_, "This run beside the newest of those with the same loss.");
}

Document Report::document() const {
    const RunId id = runs_.front().id;
    const Run &run = runs_.front().run;
    const Array<float> delta = perturbationSoFar(run);
    std::vector<Warning> warnings = run.warnings;
    std::ranges::copy(exportWarnings(run), std::back_inserter(warnings));

    Document document{titleOf(run),
                      QString("Blindspot report on run %1").arg(id) +
                          (project_.empty() ? "" : " of " + fileName(project_)) + ", made on " +
                          toQt(run.created.substr(0, 10)),
                      findingBlocks(run, warnings.size())};
    std::vector<Block> &blocks = document.blocks;
    const auto addSection = [&](QString title, std::initializer_list<std::optional<Block>> parts) {
        for (const std::optional<Block> &part : parts) {
            if (part && !title.isEmpty())
                blocks.emplace_back(Heading{std::exchange(title, {})});
            if (part)
                blocks.push_back(*part);
        }
    };
    const bool isSweep = run.job.spec.is<task::Sweep>();
    std::ranges::move(evaluationBlocks(run), std::back_inserter(blocks));
    std::ranges::move(searchBlocks(run, search_), std::back_inserter(blocks));
    std::ranges::move(moduleBlocks(run), std::back_inserter(blocks));
    std::ranges::move(worstFrameBlocks(run), std::back_inserter(blocks));
    if (aftermath_)
        addSection("After the attack",
                   {Paragraph{toQt(aftermathText(run.curve().back()))}, afterAttackTable(run), aftermath_});
    addSection("By eps", {isSweep ? series_ : std::nullopt});
    addSection("Threat model", {threatTable(run, delta)});
    addSection("Settings", {setupTable(run)});
    for (const std::string &head : run.headNames()) {
        addSection(titled("Predictions", head), {predictions_.at(head), boxGallery(run, head)});
        if (const Table likeliest = likeliestClassesTable(run.ofHead(head)); !likeliest.rows.isEmpty()) {
            addSection(titled("Predictions", head), {likeliest});
            if (run.job.spec.isOnDataSet())
                blocks.emplace_back(Paragraph{shownFrameText(run).trimmed(), Style::Quiet});
        }
    }
    if (!isSweep) {
        blocks.emplace_back(Heading{"Views"});
        std::ranges::move(viewGalleries(run, delta), std::back_inserter(blocks));
    }
    addSection(loss_ ? "Loss and memory" : "Memory", {loss_, memory_});
    std::ranges::move(byClassBlocks(run), std::back_inserter(blocks));
    std::ranges::move(caveatBlocks(warnings, run.notes), std::back_inserter(blocks));
    if (const std::optional<Table> comparison = comparisonTable(runs_)) {
        const Paragraph scope{
            toQt("These attacks are on the same model, under the same rules, and are scored on " +
                 (run.job.spec.isOnDataSet() ? "the same " + scoredFramesText(run) : "the same frame") +
                 ". Losses of different kinds cannot be compared."),
            Style::Quiet};
        addSection("Comparison", {comparison, scope, overlaidLosses_, isSweep ? std::nullopt : series_});
    }
    std::ranges::move(sideBySideBlocks(runs_, beside_), std::back_inserter(blocks));
    std::ranges::move(reproducingBlocks(runs_.front(), project_), std::back_inserter(blocks));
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
