#pragma once

#include "jobs/run/run.h"

#include <QObject>

namespace blindspot {

/// Whatever has something to tell the user emits one of these, and the banner shows it.
class Messages : public QObject {
    Q_OBJECT

Q_SIGNALS:
    void problem(const QString &message);
    /// Of inputs or a project. What was open stays open.
    void openingFailed(const QString &message);
    void warning(const QString &message);
    void runWarning(blindspot::RunId id, const QString &message);
    void notice(const QString &message);
};

} // namespace blindspot
