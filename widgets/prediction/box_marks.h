#pragma once

#include "core/box3d.h"
#include "widgets/common/legend.h"
#include "widgets/prediction/class_maps.h"

// Which 3D boxes are shown, and as what. box_drawing.h draws them.
namespace blindspot {

struct BoxMark {
    /// In the order in which they are drawn. Those from Kept on are a box's Fate.
    enum class Role : uint8_t { Unscored, True, Clean, Kept, Moved, Lost, Invented };

    Role role = Role::Clean;
    Box3d box;
    std::optional<Box3d> before; ///< The clean box that a kept or moved one was.
    std::optional<int> number;   ///< If --objects can name it.
    QString name;                ///< As the table of objects has it. A true box has none.

    /// As far as they are drawn.
    bool operator==(const BoxMark &other) const;
    /// "car 2, 83%", and then shorter ones for where there is less room.
    QStringList labels() const;
    bool isTrue() const { return role <= Role::True; }
};

struct BoxStyle {
    const char *name;
    QColor colour;
    Qt::PenStyle line;
    double width;
    Legend::Mark sign; ///< Most boxes are too small for their line to tell them apart, so a changed one has a sign too.
};

BoxStyle styleOf(BoxMark::Role role);

/// One head's true boxes, and its predicted ones from the card's threshold on.
struct BoxMarks {
    OutputCard head;
    std::vector<BoxMark> all; ///< By role.
    bool hasFates = false;

    bool operator==(const BoxMarks &) const = default;
    int64_t count(BoxMark::Role role) const { return std::ranges::count(all, role, &BoxMark::role); }
    bool hasTruth() const { return !all.empty() && all.front().isTrue(); }
    BoxMarks withoutTruth() const;
    BoxMarks changesOnly() const;

    /// With counts. Empty unless these are of a head of 3D boxes.
    QList<Legend::Entry> legend() const;
    /// "Moved 1.2 m: car 83% → 61%, 14 m away, 3.1 m/s".
    QString textOf(const BoxMark &mark) const;
};

/// Both predictions are of `head` alone. If `attacked` has no picture, the clean boxes are marked as they are.
BoxMarks boxMarksOf(const Prediction &clean, const Prediction &attacked, const OutputCard &head);
/// Of the first of the predictions' heads that has 3D boxes, or none.
BoxMarks boxMarksOfAnyHead(const Prediction &clean, const Prediction &attacked, const Card &card);

} // namespace blindspot
