#pragma once

#include "jobs/options/inputs.h"

#include <QWidget>

class QLabel;
class QSpinBox;
class QToolButton;

namespace blindspot {

/// Which model and which frame are open.
class InputPanel : public QWidget {
    Q_OBJECT

public:
    InputPanel();

    void showInputs(const Inputs &inputs);
    void stepFrame(int by);
    /// Opens the list of the scene's frames, if it has several.
    void browse();

Q_SIGNALS:
    void openRequested();
    void frameChosen(int frame);

private:
    QLabel *model_;
    QLabel *scene_;
    QLabel *frameName_;
    QLabel *note_;
    QSpinBox *frame_;
    QToolButton *browse_;
    std::shared_ptr<const Catalogue> catalogue_;
};

} // namespace blindspot
