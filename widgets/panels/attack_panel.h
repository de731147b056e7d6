#pragma once

#include "protocol/job.h"

#include <QWidget>

class QCheckBox;
class QLineEdit;
class QSpinBox;

namespace blindspot {

/// The settings of the next run.
class AttackPanel : public QWidget {
    Q_OBJECT

public:
    AttackPanel();

    void showSettings(const JobSpec &spec);
    /// Throws BadInput, naming the field, if one makes no sense.
    void readSettings(JobSpec &spec);
    /// Puts the cursor into the field that was last refused, or else the first.
    void edit();

Q_SIGNALS:
    void changed();

private:
    QLineEdit *eps_;
    QLineEdit *stepSize_;
    QSpinBox *steps_;
    QSpinBox *restarts_;
    QLineEdit *seed_;
    QCheckBox *randomStart_;
    QLineEdit *device_;
    QLineEdit *budget_;
    QCheckBox *bfloat16_;
    QLineEdit *toEdit_;
};

} // namespace blindspot
