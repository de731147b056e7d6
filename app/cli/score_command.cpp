#include "cli/commands.h"
#include "cli/outcome.h"
#include "cli/terminal_indexing.h"
#include "core/files.h"
#include "core/text.h"
#include "jobs/scoring/results_score.h"
#include "jobs/wording/figure_table.h"
#include "jobs/wording/run_basis.h"
#include "jobs/wording/run_text.h"
#include "project/figure_json.h"

#include <iostream>

namespace blindspot {

int scoreCommand(const Arguments &arguments) {
    requireReadableFile(arguments.results, "results file");
    std::optional<NuScenesTruth> truth;
    indexInTerminal([&](const IndexProgress &progress) {
        truth.emplace(arguments.inputs.scene.empty() ? demoPaths().scene : arguments.inputs.scene, progress);
    });
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): indexInTerminal() has called what sets it.
    const ResultsScore score = scoreResults(arguments.results, *truth, arguments.split, arguments.frames);

    Run run{.warnings = score.warnings, .ended = Ended{Outcome::Finished}};
    for (const std::string &note : truth->catalogue().notes) // NOLINT(bugprone-unchecked-optional-access)
        run.notes.push_back({"tables", note});
    for (const Warning &warning : run.warnings)
        std::cerr << "Warning: " << warning.message << '\n';
    Json found = figuresOf(score.figures);
    found.erase(figure::Loss);
    found.erase(figure::ChangedShare);
    found["samples"] = score.samples;
    if (!score.split.empty())
        found["split"] = score.split;
    const std::string summary = "mAP " + formatNumber(score.figures[figure::Map]) + ", NDS " +
                                formatNumber(score.figures[figure::Nds]) + absentClassesText(score.figures) + ", in " +
                                counted(static_cast<size_t>(score.samples), "sample") +
                                (score.split.empty() ? "" : " of " + splitText({.split = score.split})) + ".\n";
    return reportRun(arguments, run, summary + plainText(detectionFigures(score.figures)), found);
}

} // namespace blindspot
