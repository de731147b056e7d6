#include "window/export_menu.h"

#include "core/text.h"
#include "jobs/options/settings.h"
#include "jobs/wording/command_text.h"
#include "jobs/wording/resilience.h"
#include "jobs/wording/run_text.h"
#include "project/exports.h"
#include "project/figure_files.h"
#include "project/output_file.h"
#include "project/paper_tables.h"
#include "project/results_export.h"
#include "report/patch_files.h"
#include "report/report.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"
#include "widgets/common/path_dialog.h"
#include "widgets/plots/aftermath_rows.h"
#include "widgets/plots/loss_plot.h"
#include "widgets/plots/memory_plot.h"
#include "widgets/plots/plan_chart.h"
#include "widgets/plots/search_plot.h"
#include "widgets/plots/series_plot.h"
#include "window/result_panes.h"

#include <QClipboard>
#include <QGuiApplication>

namespace blindspot {
namespace {

QString endingOf(const QString &filter) { return filter.section("*.", 1).chopped(1); }

QString wroteText(const QString &what, const std::string &path) {
    return ExportMenu::tr("Wrote %1 to '%2'.").arg(what, toQt(path));
}

} // namespace

ExportMenu::ExportMenu(JobQueue &queue, ProjectDocument &project, OpenInputs &open, RunViewer &viewer,
                       Background &background, Messages &messages, ResultPanes &results, QWidget *window)
    : QMenu(tr("&Export"), window), queue_(queue), project_(project), open_(open), viewer_(viewer),
      background_(background), messages_(messages), results_(results), window_(window) {
    QAction *report = addCommand(*this, "exportReport", tr("&Report…"), {Qt::CTRL | Qt::SHIFT | Qt::Key_E},
                                 [this] { exportReport(); });
    QAction *images = addCommand(*this, "exportImages", tr("Attacked &images…"), {Qt::CTRL | Qt::Key_E},
                                 [this] { exportAttackedImages(); });
    QAction *gradient =
        addCommand(*this, "exportGradient", tr("&Gradient as .npz…"), {}, [this] { exportGradientArrays(); });
    QAction *boxes =
        addCommand(*this, "exportResults", tr("&Boxes as nuScenes results…"), {}, [this] { exportResults(); });
    QAction *figures = addCommand(*this, "exportFigures", tr("&Figures of all runs…"), {}, [this] { exportFigures(); });
    QAction *texture =
        addCommand(*this, "exportTexture", tr("The p&atch, at its size…"), {}, [this] { exportTexture(); });
    QMenu *tables = addMenu(tr("&Table for a paper"));
    explain(*addCommand(*tables, "exportTable", tr("The &runs…"), {},
                        [this] { exportTable(tr("Export the runs as a table"), runTableText); }),
            tr("The runs that are ticked, or else all, with intervals."));
    addCommand(*tables, "exportMatrix", tr("Their &transfer…"), {},
               [this] { exportTable(tr("Export the transfer matrix"), transferMatrixText); });
    explain(
        *addCommand(*tables, "exportCorruptions", tr("Their &corruptions…"), {}, [this] { exportCorruptionTable(); }),
        tr("If the shown run is a sweep over corruptions, mCE is against it."));
    addSeparator();
    const std::array<std::pair<QWidget *, QString>, report::PlotNames.size()> plots{
        {{results.loss, tr("&Loss plot…")},
         {results.memory, tr("&Memory plot…")},
         {results.series, tr("&Series plot…")},
         {results.plan, tr("&Plan chart…")},
         {results.search, tr("S&earch plot…")}}};
    for (size_t kind = 0; kind < plots.size(); ++kind) {
        const QString name = toQt(std::string(report::PlotNames.at(kind)));
        QAction *action = addAction(plots.at(kind).second, this,
                                    [this, name, plot = plots.at(kind).first] { exportPlot(*plot, name); });
        action->setObjectName("export-" + name);
        plots.at(kind).first->addAction(tr("Export as PDF or PNG…"), action, &QAction::trigger);
    }
    addSeparator();
    QAction *command = addCommand(*this, "copyCommand", tr("&Copy as command line"), {Qt::CTRL | Qt::SHIFT | Qt::Key_C},
                                  [this] { copyCommand(); });

    const auto updateActions = [=, this] {
        const Run none;
        const Run &run = viewer_.shown() != nullptr ? viewer_.shown()->run : none;
        report->setEnabled(run.effect().has_value());
        gradient->setEnabled(run.job.spec.isGradient() && run.result);
        images->setEnabled(run.isAttack() && (run.result || (run.ended && run.checkpoint && run.isAttackOnFrame()) ||
                                              viewer_.moment().rebuilt != nullptr));
        boxes->setEnabled(viewer_.shown() != nullptr && keepsBoxes3d(run) && !run.steps.empty());
        figures->setEnabled(!queue_.runs().empty());
        tables->setEnabled(figures->isEnabled());
        texture->setEnabled(report::trainedTexture(run) != nullptr);
        command->setEnabled(open_.hasInputs());
    };
    connect(&viewer_, &RunViewer::changed, this, updateActions);
    updateActions();
}

void ExportMenu::askWhere(const QString &title, const QString &name, const QStringList &filters,
                          const std::function<void(const std::string &)> &then) {
    QFileDialog *dialog = pathDialog(window_, title, [this, then](const std::string &path) {
        try {
            then(path);
        } catch (const BadInput &refusal) {
            Q_EMIT messages_.problem(QString::fromUtf8(refusal.what()));
        }
    });
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setNameFilters(filters);
    dialog->setDefaultSuffix(endingOf(filters.first()));
    connect(dialog, &QFileDialog::filterSelected, dialog,
            [dialog](const QString &filter) { dialog->setDefaultSuffix(endingOf(filter)); });
    if (const std::string &project = project_.path(); !project.empty())
        dialog->setDirectory(QFileInfo(toQt(project)).path());
    dialog->selectFile(name);
    dialog->open();
}

void ExportMenu::inBackground(const std::function<QString()> &write) {
    background_.run(write, [this](const QString &message) { Q_EMIT messages_.notice(message); });
}

// Each takes what it needs at once, since the list may have changed by the time that the user has chosen a place.
void ExportMenu::exportReport() {
    std::vector<ListedRun> runs{*viewer_.shown()};
    for (const auto &[id, listed] : queue_.runs()) {
        if (&listed != viewer_.shown())
            runs.push_back({id, listed.run});
    }
    const auto [left, right] = viewer_.sideBySide();
    const RunId beside = runs.front().id == left ? right : (runs.front().id == right ? left : 0);
    askWhere(tr("Export a report"), tr("run-%1").arg(runs.front().id), {"PDF (*.pdf)", "HTML (*.html)"},
             [this, runs, beside](const std::string &path) {
                 report::Report::checkName(path);
                 inBackground([path, report = report::Report(runs, project_.path(), beside)] {
                     report.write(path);
                     return wroteText(tr("the report"), path);
                 });
             });
}

void ExportMenu::exportAttackedImages() {
    Run run = viewer_.shown()->run;
    QString what = tr("the attacked images and delta.npy");
    if (const RebuiltStep *rebuilt = viewer_.moment().rebuilt) {
        run = {
            .job = run.job, .result = rebuilt->result, .rounded = rebuilt->rounded, .ended = Ended{Outcome::Finished}};
        what = tr("the images and delta.npy after step %1").arg(rebuilt->step.index + 1);
    }
    const auto write = [this, run, what](const std::string &folder) {
        inBackground([folder, run, what] {
            exportImages(run.job, perturbationSoFar(run), run.rounding(), folder);
            QString message = wroteText(what, folder);
            for (const std::string &figures : {effectText(run), roundedText(run)})
                message += figures.empty() ? QString() : ' ' + toQt(figures) + '.';
            for (const Warning &caution : exportWarnings(run))
                message += ' ' + toQt(caution.message);
            return message;
        });
    };
    QFileDialog *dialog = pathDialog(window_, tr("Export the attacked images to a folder"), write);
    dialog->setFileMode(QFileDialog::Directory);
    dialog->setOption(QFileDialog::ShowDirsOnly);
    dialog->open();
}

void ExportMenu::exportGradientArrays() {
    askWhere(tr("Export the gradient"), tr("gradient"), {"NumPy (*.npz)"},
             [this, run = viewer_.shown()->run](const std::string &path) {
                 inBackground([path, run] {
                     exportGradient(run, path);
                     return wroteText(tr("the gradient"), path);
                 });
             });
}

void ExportMenu::exportResults() {
    askWhere(tr("Export the attacked boxes"), tr("results"), {"JSON (*.json)"},
             [this, run = viewer_.shown()->run](const std::string &path) {
                 inBackground([path, run] {
                     const ResultsExport results(run, run.job.spec.pointCount() - 1);
                     results.write(path);
                     QString message = wroteText(tr("the boxes of %1 %2")
                                                     .arg(toQt(counted(results.sampleCount(), "sample")),
                                                          toQt(atAmountText(run.job.spec.attack))),
                                                 path);
                     for (const Warning &caution : results.warnings())
                         message += ' ' + toQt(caution.message);
                     return message;
                 });
             });
}

void ExportMenu::exportFigures() {
    askWhere(
        tr("Export the figures"), tr("figures"), {"CSV (*.csv)", "JSON (*.json)"}, [this](const std::string &path) {
            project_.withAllFigures([this, path](const std::map<RunId, Run> &runs) {
                inBackground([path, runs] {
                    writeAtomically(path, lowerCase(path).ends_with(".json") ? figuresJson(runs) : figuresCsv(runs));
                    return wroteText(tr("the figures"), path);
                });
            });
        });
}

void ExportMenu::exportTable(
    const QString &title, const std::function<std::string(const std::map<RunId, Run> &, const std::string &)> &text) {
    const auto write = [this, text, ticked = viewer_.overlaid()](const std::string &path) {
        checkTableName(path);
        project_.withAllFigures([this, text, ticked, path](std::map<RunId, Run> runs) {
            std::erase_if(runs, [&](const auto &entry) { return !ticked.empty() && !ticked.contains(entry.first); });
            inBackground([text, path, runs] {
                writeAtomically(path, text(runs, path));
                return wroteText(tr("the table"), path);
            });
        });
    };
    askWhere(title, tr("table"), {"LaTeX (*.tex)", "Markdown (*.md)", "CSV (*.csv)"}, write);
}

void ExportMenu::exportTexture() {
    askWhere(tr("Export the patch"), tr("patch"), {"PNG (*.png)", "PDF (*.pdf)"},
             [this, run = viewer_.shown()->run](const std::string &path) {
                 inBackground([path, run] {
                     writeAtomically(path, report::textureFile(run, path).toStdString());
                     return wroteText(tr("the patch"), path);
                 });
             });
}

void ExportMenu::exportCorruptionTable() {
    const Run shown = viewer_.shown() != nullptr ? viewer_.shown()->run.outline() : Run();
    exportTable(tr("Export the corruptions as a table"), [shown](const auto &runs, const std::string &path) {
        return corruptionTableText(runs, resilienceOf(shown).figure != nullptr ? &shown : nullptr, path);
    });
}

void ExportMenu::exportCurve(const ListedRun &sweep, const std::string &path) {
    report::checkPlotName(path);
    background_.run([sweep] { return paperRows(sweep.id, sweep.run); },
                    [this, sweep, path](const std::vector<PaperRow> &rows) {
                        inBackground([path, bytes = report::plotFile(*report::makeCurvePlot(sweep.run, rows), path)] {
                            writeAtomically(path, bytes.toStdString());
                            return wroteText(tr("the plot"), path);
                        });
                    });
}

void ExportMenu::exportPlot(QWidget &plot, const QString &name) {
    askWhere(tr("Export the plot"), name, {"PDF (*.pdf)", "PNG (*.png)"}, [this, &plot](const std::string &path) {
        results_.refresh(/*includesHidden=*/true);
        if (&plot == results_.series && viewer_.shown() != nullptr && report::hasCurveByEps(viewer_.run()) &&
            aftermathPoints(viewer_.run()).empty()) {
            exportCurve(*viewer_.shown(), path);
            return;
        }
        inBackground([path, bytes = report::plotFile(plot, path)] {
            writeAtomically(path, bytes.toStdString());
            return wroteText(tr("the plot"), path);
        });
    });
}

/// Of the shown run, or else of the one that is set up.
void ExportMenu::copyCommand() {
    const ListedRun *shown = viewer_.shown();
    const Run run = shown != nullptr ? shown->run : Run{project_.setup().value_or(Job{})};
    const RunId id = shown != nullptr ? shown->id : 0;
    if (run.job.spec.selection.empty()) {
        Q_EMIT messages_.problem(tr("Select some pixels to attack."));
    } else if (!run.job.spec.selection.masks.empty() && (id == 0 || !project_.holds(id) || !isWorthStoring(run))) {
        Q_EMIT messages_.problem(
            tr("A command takes painted pixels from a stored run. Run the attack and save the project first."));
    } else {
        const CommandText command = commandFor(run, project_.path(), id);
        QGuiApplication::clipboard()->setText(toQt(command.line()));
        Q_EMIT messages_.notice(
            ((id != 0 ? tr("Copied the command for run %1. ").arg(id) : tr("Copied the command for the next run. ")) +
             toQt(command.caveat))
                .trimmed());
    }
}

} // namespace blindspot
