#include "cli/commands.h"
#include "cli/drawer.h"
#include "cli/outcome.h"
#include "cli/run_json.h"
#include "core/errors.h"
#include "core/text.h"
#include "jobs/options/data_set_jobs.h"
#include "jobs/wording/command_text.h"
#include "jobs/wording/resilience.h"
#include "jobs/wording/run_text.h"
#include "project/exports.h"
#include "project/figure_files.h"
#include "project/figure_json.h"
#include "project/output_file.h"
#include "project/paper_tables.h"
#include "project/project.h"
#include "project/results_export.h"

#include <iostream>
#include <ranges>

namespace blindspot {
namespace {

/// So that one wrong name does not leave half of what was asked for.
void checkPlaces(const Arguments &arguments) {
    std::vector<std::string> files = arguments.reports;
    for (const std::string &report : arguments.reports)
        arguments.drawer->checkReport(report);
    for (const std::string &texture : arguments.textures)
        arguments.drawer->checkTexture(files.emplace_back(texture));
    for (const std::string &plot : arguments.plots)
        files.push_back(arguments.drawer->checkPlot(plot));
    for (const std::vector<std::string> &tables : {arguments.tables, arguments.matrices, arguments.corruptionTables}) {
        std::ranges::for_each(tables, checkTableName);
        files.insert(files.end(), tables.begin(), tables.end());
    }
    for (const std::string &file :
         {arguments.screenshot, arguments.csv, arguments.figures, arguments.gradient, arguments.results}) {
        if (!file.empty())
            files.push_back(file);
    }
    std::ranges::for_each(files, requireOutputPlace);
}

class Export {
public:
    explicit Export(const Arguments &arguments)
        : arguments_(arguments), project_(arguments.project, Project::Mode::Read) {
        for (const RunId id : project_.runs()) {
            try {
                outlines_[id] = project_.loadRun(id, Arrays::Skip);
            } catch (const BadInput &damage) {
                if (id == (arguments.run != 0 ? arguments.run : project_.runs().back()))
                    throw;
                warnings_.push_back({"run-skipped", "Run " + std::to_string(id) + " is left out. " + damage.what()});
            }
        }
        if (outlines_.empty())
            throw BadInput("The project " + inQuotes(arguments.project) + " has no runs.");
        chooseSubject();
        if (arguments.otherRun != 0)
            project_.loadRun(arguments.otherRun, Arrays::Skip); // Throws if there is none.
    }

    int run() {
        if (arguments_.writesTables() || arguments_.baseline != 0)
            writeTables();
        if (!arguments_.results.empty())
            writeResults();
        if (!arguments_.images.empty())
            writeImages();
        if (!arguments_.reports.empty() || !arguments_.plots.empty())
            writeDrawings();
        for (const std::string &path : arguments_.textures) {
            arguments_.drawer->writeTexture(subject_.run, path);
            std::ranges::copy(exportWarnings(subject_.run), std::back_inserter(warnings_));
            say("the patch of run " + std::to_string(subject_.id), path);
        }
        if (!arguments_.gradient.empty()) {
            exportGradient(subject_.run, arguments_.gradient);
            std::ranges::copy(exportWarnings(subject_.run), std::back_inserter(warnings_));
            say("the gradient", arguments_.gradient);
        }
        if (!arguments_.csv.empty()) {
            writeAtomically(arguments_.csv, figuresCsv(chosen(Arrays::Skip)));
            say("the figures", arguments_.csv);
        }
        if (!arguments_.figures.empty()) {
            writeAtomically(arguments_.figures, figuresJson(chosen(Arrays::Read)));
            say("the figures", arguments_.figures);
        }
        if (!arguments_.screenshot.empty()) {
            arguments_.drawer->writeScreenshot(arguments_.project, arguments_.run, arguments_.screenshot);
            say("the window", arguments_.screenshot);
        }
        return finish();
    }

private:
    bool suits(const Run &run) const {
        if (!arguments_.gradient.empty())
            return run.job.spec.isGradient();
        if (!arguments_.textures.empty())
            return run.job.spec.trainsPatch();
        if (!arguments_.results.empty() && !keepsBoxes3d(run))
            return false;
        return run.isAttack() || (run.job.spec.is<task::Sweep>() && arguments_.images.empty());
    }

    /// The run that was named, or else the newest that suits and has something to export, or else the newest run.
    void chooseSubject() {
        subject_.id = arguments_.run != 0 ? arguments_.run : outlines_.rbegin()->first;
        std::vector<Warning> skipped;
        for (const auto &[id, outline] : outlines_ | std::views::reverse) {
            if (arguments_.run != 0 || !suits(outline))
                continue;
            if (Run run = project_.loadRun(id); run.result || run.checkpoint) {
                subject_ = {id, std::move(run)};
                warnings_.insert(warnings_.end(), skipped.begin(), skipped.end());
                return;
            }
            skipped.push_back(
                {"run-skipped", "Run " + std::to_string(id) + " has no result, so an earlier one is exported."});
        }
        subject_.run = project_.loadRun(subject_.id);
    }

    /// With Arrays::Read they keep their figures by class, which are arrays too.
    std::map<RunId, Run> chosen(Arrays arrays) const {
        std::map<RunId, Run> runs;
        for (const auto &[id, outline] : outlines_) {
            if (arguments_.run == 0 || id == arguments_.run)
                runs[id] = arrays == Arrays::Skip ? outline : project_.loadRun(id).outline();
        }
        return runs;
    }

    void say(const std::string &what, const std::string &path) const {
        if (!arguments_.json)
            (arguments_.printsCommand ? std::cerr : std::cout) << "Wrote " << what << " to " << inQuotes(path) << ".\n";
    }

    void writeImages() {
        const Run &run = subject_.run;
        const Array<float> delta = perturbationSoFar(run);
        if (delta.empty())
            throw BadInput(arguments_.run != 0
                               ? "Run " + std::to_string(arguments_.run) + " has no perturbation to export."
                               : "The project " + inQuotes(arguments_.project) +
                                     " has no run with a result to export.");
        exportImages(run.job, delta, run.rounding(), arguments_.images);
        std::ranges::copy(exportWarnings(run), std::back_inserter(warnings_));
        say("run " + std::to_string(subject_.id) + " as " + std::to_string(run.job.frame.cameras.size()) +
                " PNGs and delta.npy",
            arguments_.images);
        if (!arguments_.json && !arguments_.printsCommand && run.rounded)
            std::cout << effectText(run) << ".\n" << roundedText(run) << ".\n";
    }

    void writeResults() {
        const Run &run = subject_.run;
        if (parseEpsList("--eps", arguments_.point.eps, run.job.spec.attack.norm).size() > 1)
            throw BadInput("A results file has the boxes of one eps; give --eps one.");
        const size_t point = choosePoint(run.job.spec, arguments_.point);
        const AttackSettings attack = run.job.spec.atPoint(point).attack;
        const ResultsExport results(run, point);
        results.write(arguments_.results);
        std::ranges::copy(results.warnings(), std::back_inserter(warnings_));
        more_["results"] = {{"eps", attack.isCorruption() ? Json() : Json(attack.eps)},
                            {"samples", results.sampleCount()}};
        say("run " + std::to_string(subject_.id) + "'s boxes in " + counted(results.sampleCount(), "sample") +
                (run.job.spec.epsList().size() > 1 ? ' ' + atAmountText(attack) : ""),
            arguments_.results);
    }

    /// All are made before any is written.
    void writeTables() {
        std::map<RunId, Run> runs = arguments_.tableRuns.empty() ? chosen(Arrays::Read) : std::map<RunId, Run>();
        for (const RunId id : arguments_.tableRuns)
            runs[id] = project_.loadRun(id).outline();
        const Run own = arguments_.baseline != 0 ? project_.loadRun(arguments_.baseline).outline() : Run();
        const Run *baseline = arguments_.baseline != 0 ? &own : nullptr;
        std::map<std::string, std::string> texts;
        for (const std::string &path : arguments_.tables)
            texts[path] = runTableText(runs, path);
        for (const std::string &path : arguments_.matrices)
            texts[path] = transferMatrixText(runs, path);
        for (const std::string &path : arguments_.corruptionTables)
            texts[path] = corruptionTableText(runs, baseline, path);
        if (baseline != nullptr && arguments_.corruptionTables.empty()) {
            more_.update(evaluationFigures(subject_.run, baseline));
            if (!arguments_.json)
                std::cout << plainText(resilienceTable(resilienceOf(subject_.run, *baseline)));
        }
        for (const auto &[path, text] : texts) {
            writeAtomically(path, text);
            say("the table", path);
        }
    }

    void writeDrawings() const {
        std::vector<ListedRun> runs{subject_};
        for (const auto &[id, outline] : outlines_) {
            if (id != subject_.id)
                runs.push_back({id, id == arguments_.otherRun ? project_.loadRun(id) : outline});
        }
        for (const std::string &path : arguments_.reports) {
            arguments_.drawer->writeReport(runs, arguments_.project, arguments_.otherRun, path);
            say("the report on run " + std::to_string(subject_.id), path);
        }
        for (const std::string &plot : arguments_.plots)
            say("the " + arguments_.drawer->writePlot(runs, plot) + " plot", arguments_.drawer->checkPlot(plot));
    }

    int finish() {
        const CommandText command =
            commandFor(subject_.run, std::filesystem::absolute(arguments_.project), subject_.id);
        if (arguments_.printsCommand && !command.caveat.empty())
            warnings_.push_back({"command-inexact", command.caveat});
        for (const Warning &warning : warnings_) {
            std::cerr << "Warning: " << warning.message << '\n';
            subject_.run.apply(warning);
        }
        Json object = runJson(subject_.run);
        object.update({{"run", subject_.id}, {"command", command.line()}});
        object.update(more_);
        if (arguments_.json)
            printJson(object);
        else if (arguments_.printsCommand)
            std::cout << command.line() << '\n';
        return 0;
    }

    const Arguments &arguments_;
    Project project_;
    std::map<RunId, Run> outlines_;
    ListedRun subject_;
    std::vector<Warning> warnings_;
    Json more_ = Json::object();
};

} // namespace

int exportCommand(const Arguments &arguments) {
    checkPlaces(arguments);
    return Export(arguments).run();
}

} // namespace blindspot
