#include "report/plot_files.h"

#include "core/errors.h"
#include "core/text.h"
#include "report/comparison.h"
#include "widgets/common/theme.h"
#include "widgets/plots/loss_plot.h"
#include "widgets/plots/memory_plot.h"
#include "widgets/plots/plan_chart.h"
#include "widgets/plots/search_plot.h"
#include "widgets/plots/series_plot.h"

#include <QSvgGenerator>
#include <qcustomplot.h>

namespace blindspot::report {
namespace {

/// Beyond this, curves have no colours of their own.
constexpr size_t MostOverlaid = 8;

void print(QWidget &plot, QPaintDevice &device, QSize size, int scale = 1) {
    plot.setPalette(paletteOf(Theme::Light));
    const Legend &legend = *plot.findChild<Legend *>();
    const int legendHeight = legend.heightFor(size.width());
    QCPPainter painter(&device);
    painter.setModes(QCPPainter::pmVectorized | QCPPainter::pmNonCosmetic);
    painter.scale(scale, scale);
    painter.fillRect(QRect({}, size), Qt::white);
    painter.save();
    plot.findChild<QCustomPlot *>()->toPainter(&painter, size.width(), size.height() - legendHeight);
    painter.restore();
    painter.fillRect(-4, -4, 8, 8, Qt::white); // QCustomPlot marks a curve's gaps here, and Qt's SVG does not clip.
    painter.translate(0, size.height() - legendHeight);
    legend.draw(painter, size.width());
    plot.setPalette({});
}

template <class Belongs>
std::vector<const ListedRun *> among(const std::vector<ListedRun> &runs, const Belongs &belongs) {
    std::vector<const ListedRun *> chosen;
    for (const ListedRun &listed : runs) {
        if (belongs(listed.run))
            chosen.push_back(&listed);
    }
    return chosen;
}

} // namespace

std::unique_ptr<QWidget> makePlot(PlotKind kind, const std::vector<ListedRun> &runs) {
    const Run &subject = runs.front().run;
    if (kind == PlotKind::Loss && subject.isAttack() && subject.clean) {
        std::vector<const ListedRun *> attacks =
            among(runs, [&](const Run &run) { return &run == &subject || hasComparableLoss(subject, run); });
        if (attacks.size() > MostOverlaid)
            attacks.erase(attacks.begin() + 1, attacks.end() - (MostOverlaid - 1));
        auto plot = std::make_unique<LossPlot>();
        plot->showRuns(attacks, {});
        return plot;
    }
    if (kind == PlotKind::Memory && !subject.memory.empty()) {
        auto plot = std::make_unique<MemoryPlot>();
        plot->showRuns(subject, {});
        return plot;
    }
    if (kind == PlotKind::Series && subject.job.spec.is<task::Sweep>()) {
        auto plot = std::make_unique<SeriesPlot>();
        plot->showCurve(subject);
        return plot;
    }
    if (kind == PlotKind::Series && subject.label.series != 0) {
        auto swept = among(runs, [&](const Run &run) {
            return &run == &subject || (run.label.series == subject.label.series && areComparable(subject, run));
        });
        std::ranges::sort(swept, {}, &ListedRun::id);
        auto plot = std::make_unique<SeriesPlot>();
        plot->showSeries(swept);
        return plot;
    }
    if (kind == PlotKind::Search && !subject.trials.empty()) {
        auto plot = std::make_unique<SearchPlot>();
        plot->showRun(subject);
        return plot;
    }
    if (kind == PlotKind::Plan && subject.breakdown) {
        auto plot = std::make_unique<PlanChart>();
        plot->showPlan({}, subject.breakdown->modules);
        return plot;
    }
    return nullptr;
}

bool hasCurveByEps(const Run &run) {
    return run.job.spec.is<task::Sweep>() && infoOf(run.job.spec.attack.method).searches && run.effect();
}

std::unique_ptr<QWidget> makeCurvePlot(const Run &run, const std::vector<PaperRow> &rows) {
    auto plot = std::make_unique<SeriesPlot>();
    plot->showCurve(run);
    plot->addBasis(run, rows);
    return plot;
}

void checkPlotName(const std::filesystem::path &name) {
    if (const std::string ending = lowerCase(name.extension().string()); ending != ".png" && ending != ".pdf")
        throw BadInput("The plot " + inQuotes(name.string()) + " must end in .png or .pdf.");
}

QByteArray plotFile(QWidget &plot, const std::filesystem::path &name) {
    checkPlotName(name);
    if (plot.findChild<Legend *>()->names().isEmpty())
        throw BadInput("The plot has nothing in it yet.");
    const QSize size(640, std::max(400, plot.findChild<QCustomPlot *>()->minimumHeight() + 20));
    QBuffer bytes;
    bytes.open(QIODevice::WriteOnly);
    if (lowerCase(name.extension().string()) == ".png") {
        constexpr int Scale = 3;
        QImage image(size * Scale, QImage::Format_RGB32);
        print(plot, image, size, Scale);
        image.save(&bytes, "PNG");
    } else {
        QPdfWriter writer(&bytes);
        writer.setCreator("Blindspot");
        writer.setResolution(plot.logicalDpiX());
        const QPageSize page(QSizeF(size) / plot.logicalDpiX(), QPageSize::Inch, {}, QPageSize::ExactMatch);
        writer.setPageLayout({page, QPageLayout::Portrait, {}});
        print(plot, writer, size);
    }
    return bytes.data();
}

QByteArray plotSvg(QWidget &plot, QSize size) {
    QBuffer bytes;
    QSvgGenerator svg;
    svg.setOutputDevice(&bytes);
    svg.setResolution(plot.logicalDpiX());
    svg.setSize(size);
    svg.setViewBox(QRect({}, size));
    print(plot, svg, size);
    return bytes.data();
}

} // namespace blindspot::report
