#pragma once

#include "jobs/queue/job_queue.h"
#include "jobs/wording/paper_rows.h"

#include <QWidget>

#include <filesystem>

// Plots as they are printed: in light colours, with their legends. All of this is for the GUI thread.
namespace blindspot::report {

enum class PlotKind : uint8_t { Loss, Memory, Series, Plan, Search };
constexpr std::array<std::string_view, 5> PlotNames{"loss", "memory", "sweep", "plan", "search"};

/// The first of `runs` is the subject. Those with a comparable loss are laid over its own, and those of its series make
/// that plot. Null if there is nothing to draw.
std::unique_ptr<QWidget> makePlot(PlotKind kind, const std::vector<ListedRun> &runs);

/// A PNG or a PDF, as the name's ending says. Throws BadInput for any other, or if the plot is empty.
QByteArray plotFile(QWidget &plot, const std::filesystem::path &name);
void checkPlotName(const std::filesystem::path &name);
QByteArray plotSvg(QWidget &plot, QSize size);

bool hasCurveByEps(const Run &run);

/// Such a sweep's curve for a paper: with the intervals of its `rows`, and a caption that says what it is of.
std::unique_ptr<QWidget> makeCurvePlot(const Run &run, const std::vector<PaperRow> &rows);

} // namespace blindspot::report
