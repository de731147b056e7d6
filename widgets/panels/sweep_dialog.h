#pragma once

#include "jobs/sweep.h"

#include <QDialog>

namespace blindspot {

/// Asks what to vary. It stays open, and says why, until the answer makes a sweep.
class SweepDialog : public QDialog {
    Q_OBJECT

public:
    SweepDialog(const Job &job, QWidget *parent);

    const std::vector<SweepJob> &jobs() const { return jobs_; }

private:
    std::vector<SweepJob> jobs_;
};

} // namespace blindspot
