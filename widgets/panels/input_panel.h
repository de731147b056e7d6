#pragma once

#include "jobs/inputs.h"

#include <QWidget>

class QLabel;
class QSpinBox;

namespace blindspot {

/// Which model and which frame are open.
class InputPanel : public QWidget {
    Q_OBJECT

public:
    InputPanel();

    void showInputs(const Inputs &inputs);
    void stepFrame(int by);

Q_SIGNALS:
    void openRequested();
    void frameChosen(int frame);

private:
    QLabel *model_;
    QLabel *scene_;
    QLabel *note_;
    QSpinBox *frame_;
};

} // namespace blindspot
