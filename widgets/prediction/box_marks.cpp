#include "widgets/prediction/box_marks.h"

#include "jobs/objects/frame_objects.h"
#include "jobs/wording/run_text.h"
#include "widgets/common/labels.h"
#include "widgets/common/named_moment.h"
#include "widgets/common/theme.h"

namespace blindspot {
namespace {

using Role = BoxMark::Role;

Role roleOf(Fate fate) { return static_cast<Role>(static_cast<int>(Role::Kept) + static_cast<int>(fate)); }

QString numberText(const BoxMark &mark) { return mark.number ? QString("#%1").arg(*mark.number) : QString(); }

QString tenths(double value) { return QString::number(value, 'f', 1); }

} // namespace

bool BoxMark::operator==(const BoxMark &other) const {
    const auto drawn = [](const BoxMark &of) {
        return std::tuple(of.role, of.number, of.name, of.box.centre, of.box.size, of.box.yaw, of.box.score,
                          of.box.label, of.before.value_or(of.box).centre);
    };
    return drawn(*this) == drawn(other);
}

BoxStyle styleOf(Role role) {
    using Mark = Legend::Mark;
    static constexpr auto Styles = std::to_array<BoxStyle>({
        {QT_TR_NOOP("not scored"), QColor(112, 116, 124), Qt::SolidLine, 1, Mark::Patch},
        {QT_TR_NOOP("true"), QColor(225, 228, 234), Qt::SolidLine, 1, Mark::Patch},
        {QT_TR_NOOP("found"), colours::Memory, Qt::SolidLine, 1.6, Mark::Line},
        {QT_TR_NOOP("kept"), colours::Memory, Qt::SolidLine, 1.6, Mark::Line},
        {QT_TR_NOOP("moved"), QColor(0xE8, 0xB0, 0x1E), Qt::DashLine, 1.6, Mark::Ring},
        {QT_TR_NOOP("lost"), colours::Attack, Qt::DotLine, 1.6, Mark::Cross},
        {QT_TR_NOOP("invented"), QColor(0xD0, 0x6C, 0xF0), Qt::DashDotLine, 1.6, Mark::Plus},
    });
    return Styles.at(static_cast<size_t>(role));
}

BoxMarks BoxMarks::withoutTruth() const {
    BoxMarks rest = *this;
    std::erase_if(rest.all, std::mem_fn(&BoxMark::isTrue));
    return rest;
}

BoxMarks BoxMarks::changesOnly() const {
    BoxMarks rest = *this;
    std::erase_if(rest.all, [](const BoxMark &mark) { return mark.role <= Role::Kept; });
    return rest;
}

QList<Legend::Entry> BoxMarks::legend() const {
    QList<Legend::Entry> entries;
    for (const Role role :
         {Role::Clean, Role::Kept, Role::Moved, Role::Lost, Role::Invented, Role::True, Role::Unscored}) {
        const bool applies = role <= Role::True ? count(role) > 0 : (role != Role::Clean) == hasFates;
        if (const BoxStyle style = styleOf(role); applies && head.isBoxes3d())
            entries += {QString("%1 %2").arg(count(role)).arg(QObject::tr(style.name)), style.colour, style.sign};
    }
    return entries;
}

QStringList BoxMark::labels() const {
    if (isTrue())
        return role == Role::True && number ? QStringList{numberText(*this)} : QStringList();
    // A lost box has no score any more.
    return {name + ", " + (role == Role::Lost ? QObject::tr("lost") : toQt(formatPercent(box.score))), name};
}

QString BoxMarks::textOf(const BoxMark &mark) const {
    const Box3d &box = mark.box;
    QString what = mark.role == Role::Unscored ? QObject::tr("true, not scored") : QObject::tr(styleOf(mark.role).name);
    what[0] = what[0].toUpper();
    if (mark.role == Role::Moved && mark.before)
        what += QObject::tr(" %1 m").arg(tenths(box.distanceTo(*mark.before)));
    QString score = mark.isTrue() ? QString() : toQt(formatPercent(box.score));
    if (mark.before)
        score.prepend(toQt(formatPercent(mark.before->score)) + " → ");
    const double speed = std::hypot(box.velocity[0], box.velocity[1]);
    return what + ": " +
           joinedParts({joinedParts({numberText(mark), className(head, box.label), score}, " "),
                        QObject::tr("%1 m away").arg(tenths(box.distanceTo({}))),
                        std::isnan(speed) ? QString() : QObject::tr("%1 m/s").arg(tenths(speed))});
}

BoxMarks boxMarksOf(const Prediction &clean, const Prediction &attacked, const OutputCard &head) {
    BoxMarks marks{.head = head, .hasFates = attacked.hasPicture()};
    // The objects are the boxes that the loss is against.
    for (const Box3d &box : boxesOfRows(clean.trueBoxes))
        marks.all.push_back({.role = box.score > 0 ? Role::True : Role::Unscored,
                             .box = box,
                             .number = clean.isAgainstLabels ? std::optional(box.number) : std::nullopt});
    std::vector<BoxFate> fates = fatesOf(boxesOfRows(clean.boxes3d), boxesOfRows(attacked.boxes3d), head.shownScore());
    std::ranges::stable_sort(fates, {},
                             [](const BoxFate &of) { return of.before ? of.before->distanceTo({}) : HUGE_VAL; });
    ObjectNames names(head);
    for (const BoxFate &of : fates) {
        BoxMark &mark = marks.all.emplace_back();
        mark.role = marks.hasFates ? roleOf(of.fate) : Role::Clean;
        mark.box = of.now.value_or(of.before.value_or(Box3d()));
        mark.before = of.now ? of.before : std::nullopt;
        mark.name = toQt(names.next(mark.box.label));
        if (!clean.isAgainstLabels && of.before)
            mark.number = of.before->number;
    }
    std::ranges::stable_sort(marks.all, {}, &BoxMark::role);
    return marks;
}

BoxMarks boxMarksOfAnyHead(const Prediction &clean, const Prediction &attacked, const Card &card) {
    const auto other = std::ranges::find_if(clean.otherHeads, &Prediction::isOfBoxes3d);
    const Prediction &own = clean.isOfBoxes3d() || other == clean.otherHeads.end() ? clean : *other;
    return drawingOf(own, card) == Drawing::Boxes3d ? boxMarksOf(own, attacked.ofHead(own.head), card.head(own.head))
                                                    : BoxMarks();
}

} // namespace blindspot
