#pragma once

#include "protocol/job.h"

#include <QWidget>

class QCheckBox;
class QLineEdit;
class QPushButton;
class QSpinBox;

namespace blindspot {

/// The attack's settings, with Run and Cancel.
class AttackPanel : public QWidget {
    Q_OBJECT

public:
    AttackPanel();

    void showSettings(const JobSpec &spec);
    /// Throws BadInput, naming the field, if one makes no sense.
    void readSettings(JobSpec &spec) const;
    void setState(bool isRunning, bool canRun);

Q_SIGNALS:
    void runRequested();
    void cancelRequested();

private:
    QWidget *fields_;
    QLineEdit *eps_;
    QLineEdit *stepSize_;
    QSpinBox *steps_;
    QSpinBox *restarts_;
    QLineEdit *seed_;
    QCheckBox *randomStart_;
    QLineEdit *device_;
    QLineEdit *budget_;
    QCheckBox *bfloat16_;
    QPushButton *run_;
    QPushButton *cancel_;
};

} // namespace blindspot
