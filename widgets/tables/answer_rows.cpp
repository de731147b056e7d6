#include "widgets/tables/answer_rows.h"

#include "jobs/wording/object_text.h"
#include "jobs/wording/run_text.h"
#include "jobs/wording/search_text.h"
#include "widgets/common/labels.h"
#include "widgets/common/theme.h"
#include "widgets/prediction/box_marks.h"

namespace blindspot {
namespace {

using Cell = TextTable::Cell;

Cell fateCell(const FrameObject &object, const FrameObjects &objects) {
    using Role = BoxMark::Role;
    constexpr std::array Roles{Role::Unscored, Role::Kept, Role::Moved, Role::Moved, Role::Invented, Role::Lost};
    if (!objects.hasFates && object.canBeChosen())
        return {};
    const auto fate = static_cast<size_t>(object.outcome.fate);
    const BoxStyle style = styleOf(Roles.at(fate));
    return {toQt(fateText(object, objects.head)), -static_cast<double>(fate), 0, style.colour,
            std::max(style.sign, Legend::Mark::Line)};
}

} // namespace

void showObjects(TextTable &table, const FrameObjects &objects, const Run &run, bool isOfBroken) {
    QList<TextTable::Row> rows;
    for (const FrameObject &object : objects.all) {
        const ObjectOutcome &outcome = object.outcome;
        if (isOfBroken && objects.hasFates && !outcome.hasFallen())
            continue;
        rows += {toQt(object.key.name),
                 {{toQt(object.key.name)},
                  fateCell(object, objects),
                  {toQt(amountText(run, object.fellAt)), object.fellAt},
                  {toQt(scoreText(outcome.before)), outcome.before},
                  {toQt(scoreText(outcome.after)), outcome.after},
                  {toQt(distanceText(object.distance)), object.distance},
                  {toQt(camerasText(object, run.job.frame))}}};
    }
    table.setRows({QObject::tr("Object"), QObject::tr("Fate"), QObject::tr("Fell at"),
                   objects.hasFates ? QObject::tr("Before") : QObject::tr("Score"), QObject::tr("After"),
                   QObject::tr("Distance"), QObject::tr("Cameras")},
                  rows);
}

void showModules(TextTable &table, const Run &run) {
    const std::span<const ModuleChange> modules =
        run.activations ? std::span(run.activations->modules) : std::span<const ModuleChange>();
    double least = HUGE_VAL;
    double most = 0;
    for (const ModuleChange &change : modules) {
        for (const double share : {change.attack, change.noise}) {
            least = share > 0 ? std::min(least, share / 2) : least;
            most = std::isfinite(share) ? std::max(most, share) : most;
        }
    }
    const auto barOf = [&](double share, const QColor &colour) {
        const double length = share > 0 ? std::log(share / least) / std::log(most / least) : 0;
        return Cell{toQt(changeShareText(share)), share, std::isfinite(length) ? length : 0, colour};
    };
    const ModuleChange *peak = peakModule(run);
    QList<TextTable::Row> rows;
    for (const ModuleChange &change : modules)
        rows += {toQt(change.name),
                 {{toQt(change.name)},
                  barOf(change.attack, colours::Attack),
                  barOf(change.noise, colours::Caution),
                  {toQt(gainText(change)), change.attack / change.noise}},
                 &change == peak};
    table.setRows({QObject::tr("Module"), QObject::tr("Attack"), QObject::tr("Noise"), QObject::tr("Ratio")}, rows);
}

void showFrames(TextTable &table, const FrameRanking &ranking) {
    QList<TextTable::Row> rows;
    for (const FrameDamage &frame : ranking.frames) {
        const auto cellOf = [&](double value) { return Cell{toQt(cellText(*ranking.figure, value)), value}; };
        Cell damage = cellOf(frame.damage);
        damage.bar = frame.damage > 0 ? frame.damage / ranking.frames.front().damage : 0;
        damage.colour = colours::Attack;
        rows += {QString::number(frame.step),
                 {{QString::number(frame.frame), 1.0 * frame.frame},
                  damage,
                  cellOf(frame.before),
                  cellOf(frame.after),
                  {toQt(frame.name)}}};
    }
    table.setRows({QObject::tr("Frame"), QObject::tr("Damage"), QObject::tr("Clean"), QObject::tr("Attacked"),
                   QObject::tr("Name")},
                  rows);
}

void showCompared(TextTable &table, const QStringList &header, const std::vector<ComparedRow> &rows) {
    QList<TextTable::Row> shown;
    for (const ComparedRow &row : rows)
        shown += {QString::number(shown.size()),
                  {{(row.differs ? "≠ " : "") + toQt(row.label)}, {toQt(row.one)}, {toQt(row.other)}},
                  row.differs};
    table.setRows(header, shown);
}

} // namespace blindspot
