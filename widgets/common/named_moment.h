#pragma once

#include "jobs/replay/moment.h"

#include <QString>

namespace blindspot {

struct NamedMoment {
    Moment moment;
    QString name; ///< "Run 2", or empty for the open frame without a run.

    /// Where Moment::attacked() was predicted: "result", "before step 3".
    QString place() const;
    /// Whose figures the moment's are, as in "Run 2, before step 3, val split".
    QString frameCaption() const;
    /// Whose Run::effect() is, for a run on a data set: "Run 2, 40 frames, val split".
    QString dataSetCaption() const;
};

/// "val split", or empty if the spec has none.
QString splitLabel(const JobSpec &spec);

/// Those that are not empty.
QString joinedParts(QStringList parts, const QString &between = ", ");

} // namespace blindspot
