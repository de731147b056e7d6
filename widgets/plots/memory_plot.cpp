#include "widgets/plots/memory_plot.h"

#include "core/text.h"
#include "jobs/wording/run_text.h"
#include "widgets/common/labels.h"
#include "widgets/common/theme.h"

#include <qcustomplot.h>

namespace blindspot {
namespace {

constexpr std::array PhaseColours{QColor(0, 0, 0, 0), QColor(0x5B, 0xAE, 0x4A), QColor(0xE0, 0x60, 0x9E),
                                  QColor(0x6B, 0x7C, 0x99)};

struct Line {
    QString name;
    int64_t MemorySample::*member;
    QColor colour;
};

std::array<Line, 5> lines() {
    return {{{MemoryPlot::tr("Whole GPU"), &MemorySample::deviceBytes, {0x9A, 0xA0, 0xA8}},
             {MemoryPlot::tr("Process"), &MemorySample::totalBytes, colours::Memory},
             {MemoryPlot::tr("Reserved"), &MemorySample::reservedBytes, {0xB0, 0x7C, 0xE8}},
             {MemoryPlot::tr("Tensors"), &MemorySample::tensorBytes, colours::Caution},
             {MemoryPlot::tr("CUDA context"), &MemorySample::contextBytes, {0xD8, 0x8F, 0xB0}}}};
}

QString nameOf(Phase phase) {
    const std::array names{MemoryPlot::tr("Between passes"), MemoryPlot::tr("Forward"), MemoryPlot::tr("Recompute"),
                           MemoryPlot::tr("Backward")};
    return names.at(static_cast<size_t>(phase));
}

const MemorySample &nearest(const std::vector<MemorySample> &samples, double seconds) {
    const auto after =
        std::ranges::lower_bound(samples.begin(), samples.end() - 1, seconds, {}, &MemorySample::seconds);
    return after != samples.begin() && seconds - (after - 1)->seconds < after->seconds - seconds ? *(after - 1)
                                                                                                 : *after;
}

} // namespace

/// Along the time axis. It is drawn by pixel, so that its cost does not grow with the run.
class MemoryPlot::PhaseStrip : public QCPLayerable {
public:
    PhaseStrip(QCustomPlot &plot, const std::vector<MemorySample> &samples) : QCPLayerable(&plot), samples_(samples) {}

protected:
    void applyDefaultAntialiasingHint(QCPPainter *painter) const override { painter->setAntialiasing(false); }

    void draw(QCPPainter *painter) override {
        const QRect area = parentPlot()->axisRect()->rect();
        const auto phaseAt = [&](int x) {
            const double seconds = parentPlot()->xAxis->pixelToCoord(x);
            const bool isSampled = x <= area.right() && seconds >= 0 && seconds <= samples_.back().seconds;
            return isSampled ? nearest(samples_, seconds).phase : Phase::Other;
        };
        // One rectangle for each stretch, since in a vector file neighbours would show their seams.
        for (int from = area.left(), x = from + 1; from <= area.right() && !samples_.empty(); ++x) {
            const Phase phase = phaseAt(from);
            if (x <= area.right() && phaseAt(x) == phase)
                continue;
            if (phase != Phase::Other)
                painter->fillRect(from, area.bottom() - 5, x - from, 6, PhaseColours.at(static_cast<size_t>(phase)));
            from = x;
        }
    }

private:
    const std::vector<MemorySample> &samples_;
};

MemoryPlot::MemoryPlot() : Plot("memoryPlot", tr("Memory by time"), tr("A run's memory\nwill show here")) {
    (new PhaseStrip(canvas(), samples_))->setLayer("axes");
    canvas().xAxis->setLabel(tr("Seconds"));
}

QCPGraph *MemoryPlot::addSamples(const Run &run, int64_t MemorySample::*member, QColor colour, Extent &extent) {
    QVector<QCPGraphData> points;
    for (const MemorySample &sample : run.memory) {
        points.append({sample.seconds, static_cast<double>(sample.*member) / unit_});
        extent.include(std::max(points.last().value, MiB / unit_));
        extent.right = std::max(extent.right, sample.seconds);
    }
    QCPGraph *curve = addCurve(colour, Legend::Mark::Line);
    curve->data()->set(points, /*alreadySorted=*/true);
    curve->setAntialiased(points.size() <= 1000);
    return curve;
}

/// A limit far above the curves would flatten them, so only the log scale reaches up to it.
void MemoryPlot::addLimit(const QString &name, int64_t bytes, Legend::Entry style, Extent &extent,
                          QList<Legend::Entry> &legend) {
    const double level = static_cast<double>(bytes) / unit_;
    QCPGraph *line = addCurve(style.colour, style.mark);
    line->setName(name);
    line->setData({0, extent.right}, {level, level});
    extent.logTop = std::max(extent.logTop, level);
    if (level <= 3 * extent.top)
        extent.limitsTop = std::max(extent.limitsTop, level);
    style.name = name + ' ' + toQt(formatBytes(bytes));
    legend += style;
}

void MemoryPlot::showRuns(const Run &run, const std::vector<const ListedRun *> &others) {
    std::vector<double> shown{run.memory.empty() ? 0 : run.memory.back().seconds, run.ended ? 1.0 : 0.0};
    for (const ListedRun *other : others)
        shown.insert(shown.end(), {1.0 * other->id, static_cast<double>(other->run.memory.size())});
    if (std::exchange(shown_, shown) == shown)
        return;
    canvas().clearGraphs();
    samples_ = run.memory;
    if (samples_.empty()) {
        redraw({}, {}, {});
        return;
    }
    const int64_t peak = run.peakBytes();
    unit_ = static_cast<double>(peak >= 2 * GiB ? GiB : MiB);
    canvas().yAxis->setLabel(peak >= 2 * GiB ? "GiB" : "MiB");

    Extent extent{.right = 0};
    QList<Legend::Entry> legend;
    const auto add = [&](const QString &name, const Run &of, int64_t MemorySample::*member, QColor colour) {
        if (std::ranges::none_of(of.memory, std::identity(), member)) // Some are a GPU's alone.
            return;
        addSamples(of, member, colour, extent)->setName(name);
        legend += {name, colour, Legend::Mark::Line};
    };
    for (const Line &line : lines())
        add(line.name, run, line.member, line.colour);
    for (const ListedRun *other : others)
        add(tr("Run %1").arg(other->id), other->run, &MemorySample::totalBytes, runColour(other->id));
    for (const Phase phase : {Phase::Forward, Phase::Recompute, Phase::Backward}) {
        if (std::ranges::find(samples_, phase, &MemorySample::phase) != samples_.end())
            legend += {nameOf(phase), PhaseColours.at(static_cast<size_t>(phase))};
    }
    if (run.plan)
        addLimit(tr("Budget"), run.plan->budgetBytes, {{}, colours::Selection, Legend::Mark::Dashes}, extent, legend);
    if (run.breakdown && !run.job.spec.is<task::Predict>())
        addLimit(tr("Plain autograd"), run.breakdown->plainPeakBytes(), {{}, colours::Attack, Legend::Mark::Dots},
                 extent, legend);
    redraw(extent, tr("%1 peak %2").arg(toQt(deviceLabel(run.device())), toQt(formatBytes(peak))), legend);
}

Plot::Hover MemoryPlot::hoverAt(double x) const {
    const MemorySample &sample = nearest(samples_, x);
    QString text = tr("%1 s: %2").arg(sample.seconds, 0, 'f', 2).arg(nameOf(sample.phase));
    for (const Line &line : lines()) {
        if (sample.*line.member > 0)
            text += '\n' + line.name + ' ' + toQt(formatBytes(sample.*line.member));
    }
    return {sample.seconds, text};
}

} // namespace blindspot
