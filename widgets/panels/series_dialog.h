#pragma once

#include "jobs/options/series.h"

#include <QDialog>

namespace blindspot {

/// Asks what to vary. It stays open, and says why, until the answer makes a series.
class SeriesDialog : public QDialog {
    Q_OBJECT

public:
    SeriesDialog(const Job &job, QWidget *parent);

    const std::vector<SeriesJob> &jobs() const { return jobs_; }

private:
    std::vector<SeriesJob> jobs_;
};

} // namespace blindspot
