#pragma once

#include "jobs/run/run.h"

#include <QDialog>

class QLineEdit;
class QPlainTextEdit;

namespace blindspot {

/// A run's name and notes.
class LabelDialog : public QDialog {
    Q_OBJECT

public:
    LabelDialog(RunId id, const RunLabel &label, QWidget *parent);

    std::string name() const;
    std::string notes() const;

private:
    QLineEdit *name_;
    QPlainTextEdit *notes_;
};

} // namespace blindspot
